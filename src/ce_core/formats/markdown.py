"""A model's Markdown or HTML as blocks. Only marks are in no block."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from ce_core.formats.tables import find_tables, find_tags, stripped
from ce_core.model.blocks import Block, BlockKind
from ce_core.model.text import BULLETS

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Code and display formulas hide any markup within them. A fence that is never closed runs to the end.
_VERBATIM = re.compile(
    r"^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}(?=\w*\r?$))(?P<label>[^\n]*)\n"
    r"(?P<code>.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)"
    r"|^[ \t]*(?:\$\$(?:(?!\$\$).){1,4000}\$\$|\\\[(?:(?!\\[][]).){1,4000}\\\])[ \t\r]*$",
    re.M | re.S,
)
_MAY_BE_MARKED = re.compile(rf"^[ \t]*(?:[-*_#<{BULLETS}]|!\[|\[\^|\d+[.)](?!\S))|\r", re.M)
_PARAGRAPH = re.compile(r"\S(?:[^\n]*\S)?(?:[^\S\n]*\n[^\S\n]*\S(?:[^\n]*\S)?)*")
_PRINTED_BULLET = re.compile(rf"^([ \t]*)[{BULLETS}](?= )", re.M)
_SIGN = re.compile(r"^([ \t]*)(?:\+|-(?= +[^\w\s]?\d[\d.,]*[^\w\n]*$))", re.M)  # "- 5.00" is no list item
_HEADING = re.compile(r"#+\s*(?P<text>.*?)(?:(?<!\s)\s+#+)?", re.S)
_FOOTNOTE = re.compile(r"^[ \t]*\[\^(?P<label>[^\]\s]+)\]:", re.M)
_FIGURE = re.compile(r"!\[[^\]]*\](?:\([^\n)]*\))?|<!-- image -->|<img\b[^<>]*>")
_HTML_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6"], "heading"),
    "li": "item",
    "pre": "code",
    "figure": "figure",
    "figcaption": "caption",
    "header": "header",
    "footer": "footer",
    "page_number": "page_number",
}
_HTML_BLOCKS = "|".join([*_HTML_KINDS, "html|body|main|article|section|div|center|p|ul|ol|hr"])


@lru_cache(maxsize=16)  # a cascade and the expert merge the same readings again
def parse_blocks(text: str) -> tuple[Block, ...]:
    """The bare blocks in order. An item's span includes its bullet, which may be a printed dash or asterisk.

    Indentation does not make code, nor a line of dashes a heading: print has both.
    """
    blocks, done = list[Block](), 0
    for found in _VERBATIM.finditer(text):
        blocks += _tables_and_prose(text, done, found.start())
        if not found["fence"]:
            blocks.append(Block(kind="formula", spans=stripped(text, *found.span())))
        elif code := found["code"].rstrip():
            spans = ((found.start("code"), found.start("code") + len(code)),)
            blocks.append(Block(kind="code", spans=spans, label=found["label"].strip()))
        done = found.end()
    blocks += _tables_and_prose(text, done, len(text))
    return tuple(block for block in blocks if block.spans)


def _tables_and_prose(text: str, start: int, end: int) -> Iterator[Block]:
    for block in find_tables(text, start, end):
        opening = find_tags(text, start, block.start, "table")[-1].start if block.kind == "caption" else block.start
        yield from _prose(text, start, opening)
        yield block
        start = block.end
    yield from _prose(text, start, end)


@cache
def _parser() -> "MarkdownIt":
    """For blocks only, and without the rules that drop text or take plain print for markup."""
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import paragraph

    parser = MarkdownIt().disable(["inline", "code", "lheading", "reference", "blockquote"])
    deepest = parser.options["maxNesting"] - 3  # the parser would skip all text after a list that nests deeper
    parser.block.ruler.before("list", "too_deep", lambda state, *at: state.level > deepest and paragraph(state, *at))
    return parser


def _prose(text: str, start: int, end: int) -> Iterator[Block]:
    source = text[start:end]
    if not _MAY_BE_MARKED.search(source):  # the parser is slow, and most print needs none
        yield from (Block(kind="paragraph", spans=(each.span(),)) for each in _PARAGRAPH.finditer(text, start, end))
        return
    lines = [start, *(start + found.end() for found in re.finditer(r"\r\n?|\n", source)), end]
    tokens = _parser().parse(_PRINTED_BULLET.sub(r"\1-", _SIGN.sub(r"\1x", source)))
    items = {token.map[0]: token for token in reversed(tokens) if token.map and token.type == "list_item_open"}
    leaves = {token.map[0]: token for token in tokens if token.map and not token.type.endswith(("list_open", "inline"))}
    for first, token in leaves.items():
        is_empty_item = token.type == "list_item_open"
        last = token.map[1] if token.map and not is_empty_item else first + 1
        for span in stripped(text, lines[first], lines[last]):
            if first in items:
                yield Block(kind="item", level=items[first].level // 2 + 1, spans=(span,))
            elif token.type == "heading_open" and (found := _HEADING.fullmatch(text, *span)) and found["text"]:
                yield Block(kind="heading", level=len(token.markup), spans=(found.span("text"),))
            elif token.type == "html_block" or text.startswith("<page_number>", span[0]):
                yield from _html_blocks(text, *span)
            elif not re.fullmatch(r"-{3,}|\*{3,}", text[lines[first] : span[1]]):  # a rule; "* * *" may be printed
                yield from _paragraphs(text, *span)


def _paragraphs(text: str, start: int, end: int) -> Iterator[Block]:
    """A paragraph or a figure, and the footnotes whose lines follow."""
    notes = list(_FOOTNOTE.finditer(text, start, end))
    stops = [*(note.start() for note in notes), end]
    kind: BlockKind = "figure" if _FIGURE.fullmatch(text[start : stops[0]].strip()) else "paragraph"
    yield Block(kind=kind, spans=stripped(text, start, stops[0]))
    for note, stop in zip(notes, stops[1:], strict=True):
        yield Block(kind="footnote", label=note["label"], spans=stripped(text, note.end(), stop))


def _html_blocks(text: str, start: int, end: int) -> Iterator[Block]:
    """The text between block tags. The innermost open tag that has a kind decides the kind."""
    open_tags = list[str]()
    for tag in [*find_tags(text, start, end, _HTML_BLOCKS), None]:
        stop = tag.start if tag else end
        if name := next((name for name in reversed(open_tags) if name in _HTML_KINDS), None):
            kind, depth = _HTML_KINDS[name], max(1, open_tags.count("ul") + open_tags.count("ol"))
            level = int(name[1]) if kind == "heading" else depth if kind == "item" else 0
            yield Block(kind=kind, level=level, spans=stripped(text, start, stop))
        else:
            yield from _paragraphs(text, start, stop)
        if tag:
            start = tag.end
            if not tag.name.startswith("/"):
                open_tags.append(tag.name)
            elif tag.name[1:] in open_tags:
                while open_tags.pop() != tag.name[1:]:
                    pass
