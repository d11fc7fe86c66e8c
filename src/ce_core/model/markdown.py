"""Markdown and HTML to blocks, and blocks to Markdown. Words keep all that is known of them either way."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ce_core.model.blocks import Block, Cell, Passage, Table, blocks_from_roles
from ce_core.model.consensus import Word
from ce_core.model.role import BlockKind
from ce_core.model.table_markup import find_tables, find_tags, stripped

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Code and display formulas hide any markup within them. A fence that is never closed runs to the end.
_VERBATIM = re.compile(
    r"^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}(?=\w*\r?$))(?P<label>[^\n]*)\n"
    r"(?P<code>.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)"
    r"|^[ \t]*(?:\$\$(?:(?!\$\$).){1,4000}\$\$|\\\[(?:(?!\\[][]).){1,4000}\\\])[ \t\r]*$",
    re.M | re.S,
)
_PRINTED_BULLET = re.compile(r"^([ \t]*)[•·●○◦▪■◆►➢](?= )", re.M)
_MINUS_SIGN = re.compile(r"^([ \t]*)[-+](?= +[^\w\s]?\d[\d.,]*[^\w\n]*$)", re.M)  # "- 5.00" is an amount
_ITEM = re.compile(r"(?:[-+*•·●○◦▪■◆►➢](?:\s+|$))?(?P<text>.*)", re.S)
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

_INLINE_MARK = r"[\\`*|]|(?<!\w)_|_(?!\w)|<(?=[A-Za-z/!?])|&(?=#?\w+;)|\](?=[(\[:])"
_FOOTNOTE_LINK = r"(?P<link>\[\^[\w*†‡§¶-]+\](?![(:]))"
_BLOCK_MARK = r"^ *(?P<first>#(?=#*(?:\s|$))|>|[-+](?= |$)|-(?=[- ]*$)|=(?==*$)|~(?=~~))|^ *\d+(?P<dot>[.)])(?= |$)"
_ITEM_NUMBER = re.compile(r"\d{1,9}[.)](?: |$)")


class Markdown(NamedTuple):
    """A text that was written from blocks. `spans` has each block's `(start, end)` in it, marks included."""

    text: str
    words: tuple[Word, ...]
    spans: tuple[tuple[int, int], ...]


def parse_blocks(text: str, words: Sequence[Word] = ()) -> list[Block]:
    """The blocks of a reader's Markdown or HTML, in order, each with its share of the text's `words`.

    Only marks are in no block. Indentation does not make code, nor a line of dashes a heading: print has both.
    """
    blocks, done = list[Block](), 0
    for found in _VERBATIM.finditer(text):
        blocks += _tables_and_prose(text, done, found.start())
        if found["fence"]:
            code, start = found["code"].rstrip("\r\n"), found.start("code")
            blocks.append(
                Block(kind="code", text=code, start=start, end=start + len(code), label=found["label"].strip())
            )
        else:
            blocks.append(Block(kind="formula", **vars(stripped(text, *found.span()))))
        done = found.end()
    blocks += _tables_and_prose(text, done, len(text))
    return [block.with_words(words) if words else block for block in blocks if block.text]


def _tables_and_prose(text: str, start: int, end: int) -> Iterator[Block]:
    for table in find_tables(text, start, end):
        yield from _prose(text, start, table.start)
        yield table
        start = table.end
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
    lines = [start, *(start + found.end() for found in re.finditer(r"\r\n?|\n", source)), end]
    tokens = _parser().parse(_PRINTED_BULLET.sub(r"\1-", _MINUS_SIGN.sub(r"\1x", source)))
    items = {token.map[0]: token for token in reversed(tokens) if token.map and token.type == "list_item_open"}
    leaves = {token.map[0]: token for token in tokens if token.map and not token.type.endswith(("list_open", "inline"))}
    for first, token in leaves.items():
        is_empty_item = token.type == "list_item_open"
        last = token.map[1] if token.map and not is_empty_item else first + 1
        whole = stripped(text, lines[first], lines[last])
        if first in items:
            yield _without_marks(whole, _ITEM, "item", level=items[first].level // 2 + 1)
        elif token.type == "heading_open":
            yield _without_marks(whole, _HEADING, "heading", level=len(token.markup))
        elif token.type == "html_block" or whole.text.startswith("<page_number>"):
            yield from _html_blocks(text, whole)
        elif token.type != "hr":
            yield from _paragraphs(text, whole)


def _without_marks(whole: Passage, pattern: re.Pattern[str], kind: BlockKind, level: int) -> Block:
    start, end = found.span("text") if (found := pattern.fullmatch(whole.text)) else (0, len(whole.text))
    return Block(kind=kind, level=level, text=whole.text[start:end], start=whole.start + start, end=whole.start + end)


def _paragraphs(text: str, whole: Passage) -> Iterator[Block]:
    """A paragraph or a figure, and the footnotes whose lines follow."""
    notes = list(_FOOTNOTE.finditer(text, whole.start, whole.end))
    stops = [*(note.start() for note in notes), whole.end]
    first = stripped(text, whole.start, stops[0])
    yield Block(kind="figure" if _FIGURE.fullmatch(first.text) else "paragraph", **vars(first))
    for note, stop in zip(notes, stops[1:], strict=True):
        yield Block(kind="footnote", label=note["label"], **vars(stripped(text, note.end(), stop)))


def _html_blocks(text: str, whole: Passage) -> Iterator[Block]:
    """The text between block tags. The innermost open tag that has a kind decides the kind."""
    open_tags, done = list[str](), whole.start
    for tag in [*find_tags(text, whole.start, whole.end, _HTML_BLOCKS), None]:
        content = stripped(text, done, tag.start if tag else whole.end)
        if name := next((name for name in reversed(open_tags) if name in _HTML_KINDS), None):
            kind, depth = _HTML_KINDS[name], max(1, open_tags.count("ul") + open_tags.count("ol"))
            level = int(name[1]) if kind == "heading" else depth if kind == "item" else 0
            yield Block(kind=kind, level=level, **vars(content))
        else:
            yield from _paragraphs(text, content)
        if tag:
            done = tag.end
            if not tag.name.startswith("/"):
                open_tags.append(tag.name)
            elif tag.name[1:] in open_tags:
                while open_tags.pop() != tag.name[1:]:
                    pass


def write_blocks(blocks: Sequence[Block]) -> Markdown:
    """The blocks as Markdown. A table with merged cells is written in HTML, since a pipe table has none."""
    writer, spans, last_kind = _Writer(), [], None
    for block in blocks:
        is_in_a_list = block.kind == last_kind == "item"
        writer.put("" if not last_kind else "\n" if is_in_a_list else "\n\n")
        start, last_kind = writer.length, block.kind
        writer.margins = writer.margins[: max(0, block.level - 1)] if is_in_a_list else []
        writer.block(block)
        spans.append((start, writer.length))
    return Markdown("".join(writer.pieces), tuple(writer.words), tuple(spans))


def write_table(table: Table, *, as_html: bool) -> str:
    """A table alone, in as few characters as its notation allows."""
    writer = _Writer(is_compact=True)
    (writer.html_table if as_html or table.has_spans else writer.pipe_table)(table, is_plain=False)
    return "".join(writer.pieces)


def to_markdown(text: str, words: Sequence[Word], *, is_plain: bool) -> tuple[str, tuple[Word, ...]]:
    """A text written anew from its words' roles, and the words at their new places. Without roles, nothing changes."""
    if not any(word.role for word in words):
        return text, tuple(words)
    written = write_blocks(blocks_from_roles(text, words, is_plain=is_plain))
    return written.text, written.words


@dataclass
class _Writer:
    is_compact: bool = False  # tables get no blank or line break that they can do without
    pieces: list[str] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)
    length: int = 0
    margins: list[int] = field(default_factory=list)  # the indentation of the text of each open list item

    def put(self, *pieces: str | Passage) -> None:
        for piece in pieces:
            if isinstance(piece, Passage):
                self.words += (replace(w, start=w.start + self.length, end=w.end + self.length) for w in piece.words)
                piece = piece.text
            self.pieces.append(piece)
            self.length += len(piece)

    def block(self, block: Block) -> None:
        if block.table and block.table.has_spans:
            self.html_table(block.table, block.is_plain)
        elif block.table:
            self.pipe_table(block.table, block.is_plain)
        elif block.kind == "code":
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", block.text)), default=0))
            self.put(f"{fence}{block.label}\n", block, f"\n{fence}")
        elif block.kind == "heading":
            self.put("#" * min(max(block.level, 1), 6), " ", _one_line(block, block.is_plain))
        elif block.kind == "item":
            number, indent = _ITEM_NUMBER.match(block.text), self.margins[-1] if self.margins else 0
            self.margins.append(indent + (len(number[0]) if number else 2))
            self.put(" " * indent, "" if number else "- ", _one_line(block, block.is_plain))
        elif block.kind == "footnote" and block.label:
            self.put(f"[^{block.label}]: ", _one_line(block, block.is_plain))
        else:
            self.put(_escaped(block, f"{_BLOCK_MARK}|{_INLINE_MARK}") if block.is_plain else block)

    def pipe_table(self, table: Table, is_plain: bool) -> None:
        if table.caption:
            self.put(_one_line(table.caption, is_plain), "\n\n")
        for number, row in enumerate(table.rows if table.header_rows else [[], *table.rows]):
            cells = {cell.column: _escaped(_one_line(cell, is_plain), r"(?<!\\)\|") for cell in row}
            self.put("\n|" if number else "|")
            for column in range(table.width):
                cell = cells.get(column, Passage())
                self.put(" " if cell.text or not self.is_compact else "", cell, " |")
            self.put("" if number else "\n|" + ("---|" if self.is_compact else " --- |") * table.width)

    def html_table(self, table: Table, is_plain: bool) -> None:
        line_break = "" if self.is_compact else "\n"
        self.put("<table>")
        if table.caption:
            self.put("<caption>", _in_html(table.caption, is_plain), "</caption>")
        covered_until: dict[int, int] = {}  # for a column, the first row in which it is free again
        for number, row in enumerate(table.rows):
            tag, cells = "th" if number < table.header_rows else "td", {cell.column: cell for cell in row}
            self.put(line_break, "<tr>")
            for column in range(table.width):
                if column in cells or covered_until.get(column, 0) <= number:
                    cell = cells.get(column) or Cell(row=number, column=column)
                    covered_until |= dict.fromkeys(range(column, column + cell.column_span), number + cell.row_span)
                    self.put(f"<{tag}{_span_attributes(cell)}>", _in_html(cell, is_plain), f"</{tag}>")
            self.put("</tr>")
        self.put(line_break, "</table>")


def _span_attributes(cell: Cell) -> str:
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    return "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)


def _escaped(passage: Passage, marks: str) -> Passage:
    """With a backslash before each match of `marks`, or before the match's named group. Links to footnotes stay."""
    matches = re.finditer(f"{_FOOTNOTE_LINK}|{marks}", passage.text, re.M)
    places = (found.start(found.lastgroup or 0) for found in matches if not found["link"])
    return passage.edited((at, at, "\\") for at in places)


def _one_line(passage: Passage, is_plain: bool) -> Passage:
    passage = passage.edited((*gap.span(), " ") for gap in re.finditer(r"\s+", passage.text) if "\n" in gap[0])
    return _escaped(passage, _INLINE_MARK) if is_plain else passage


def _in_html(passage: Passage, is_plain: bool) -> Passage:
    """Markdown's backslash escapes mean nothing within HTML, so they become the character or its entity."""
    passage = _one_line(passage, is_plain=False)
    found = re.finditer(r"([<>&])" if is_plain else r"\\([|*<>&])", passage.text)
    return passage.edited((*each.span(), html.escape(each[1])) for each in found)
