"""Where a text has Markdown, HTML or LaTeX markup."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from ce_core.model.blocks import Block
from ce_core.model.table_markup import find_tables

MarkupKind = Literal["table", "heading", "bullet", "strike", "emphasis", "formula"]


class Markup(NamedTuple):
    """Content at `start:end`, with the marks before and after it."""

    kind: MarkupKind
    start: int
    end: int
    opener: str
    closer: str
    table: Block | None = None


def _body(without: str) -> str:
    return rf"(?P<body>[^\s{without}](?:[^{without}]{{0,2000}}?[^\s{without}])??)"


_LINE = r"(?P<body>\S(?:.*\S)?)"
# Each pattern comes after strings without one of which it need not be tried. Formulas are first: they hide the rest.
_INLINE: list[tuple[MarkupKind, list[str], str]] = [
    ("formula", ["$$"], r"\$\$\s*" + _body("$") + r"\s*\$\$"),
    ("formula", ["\\["], r"\\\[\s*(?=[^\]]{0,200}[\\^_=])" + _body("$") + r"\s*\\\]"),
    ("formula", ["\\("], r"\\\(\s*" + _body(r"$\n") + r"\s*\\\)"),
    # Not "$5 to $6": a formula's dollars hug it, or it has a command or a script.
    ("formula", ["$"], r"(?<!\$)\$" + _body(r"$\n|") + r"\$(?!\d)"),
    ("formula", ["$"], r"(?<!\$)\$ (?=[^$\n]*(?:\\[a-z]|[\^_] ?\{))" + _body(r"$\n|") + r" \$(?!\d)"),
    (
        "formula",
        ["\\begin"],
        r"(?s)(?P<body>\\begin(\{(?:equation|align|gather|multline)\*?\}).{0,4000}?\\end\2)",
    ),
    ("heading", ["# "], r"(?m)^#{1,6} +" + _LINE),
    ("bullet", ["- ", "* ", *"•·●▪"], r"(?m)^ {0,12}(?P<bullet>[-*•·●▪]) +(?![-*] |\W?\d[\d.,]*\W*$)" + _LINE),
    ("strike", ["~~"], r"(?<![~\\])~~" + _body("~") + r"~~(?!~)"),
    ("strike", ["</"], r"<(del|s|strike)>\s*(?P<body>\S(?s:.{0,2000}?\S)??)\s*</\1>"),
    ("emphasis", ["**"], r"(?<![*\\])(\*\*\*?)" + _body(r"*\n") + r"\1(?!\*)"),
    ("emphasis", ["*"], r"(?<![\w*\\])\*" + _body(r"*\n") + r"(?<!\\)\*(?![\w*])"),
    ("emphasis", ["_"], r"(?<![\w\\])(__?)" + _body(r"_\n") + r"(?<!\\)\1(?!\w)"),
    ("emphasis", ["</"], r"<(b|i|u|em|strong)>\s*" + _body("<") + r"\s*</\1>"),
]

_BORDER = r"(?i:</?(?:table|thead|tbody|tfoot|caption|tr|th|td)\b[^<>]*>)|(?<!\\)\|"
_RULE = re.compile(r"<br ?/?>|&(?:nbsp|e[mn]sp|#160);|^(?:-{3,}|\*{3,}|={3,})(?=\r?$)", re.M)
_RULE_SIGNS = ("<br", "sp;", "&#160;", "---", "***", "===")
_BREAK_IN_A_CELL = re.compile(r"\\n(?![a-z])")  # as PaddleOCR-VL writes one; `\nu` is LaTeX
_PADDING = re.compile(r'(?<=---)-+|(?<= ) +| (?:row|col)span="?1\b"?')
_TAKEN = "\0"


def find_markup(text: str) -> tuple[list[Markup], list[tuple[int, int]]]:
    """The markup, no two sharing a mark; and what only stands between words: borders, rules and `<br>`."""
    found = []
    frames = [rule.span() for rule in _RULE.finditer(text)] if _has_any(text, _RULE_SIGNS) else []
    for table in find_tables(text) if _has_any(text, ["|", "<t", "<T"]) else ():
        if filled := [passage for passage in table.passages if passage.text]:
            start, end = filled[0].start, filled[-1].end
            found.append(Markup("table", start, end, text[table.start : start], text[end : table.end], table))
            frames += [(left.end, right.start) for left, right in pairwise(filled)]
            frames += [each.span() for each in _BREAK_IN_A_CELL.finditer(text, start, end)]
    rest = _without(text, [*frames, *(mark for table in found for mark in _marks(table))])
    rest = rest.replace("\\$", "\\¤")  # an escaped dollar neither opens nor ends a formula
    for kind, signs, pattern in _INLINE:
        if _has_any(text, signs) and (more := [*_find_inline(kind, pattern, rest, text)]):
            found += more
            whole = [(marks[0][0], marks[1][1]) for marks in map(_marks, more)]
            rest = _without(rest, whole if kind == "formula" else [mark for each in more for mark in _marks(each)])
    return found, frames


def is_frame(gap: str) -> bool:
    return re.search(_BORDER, gap) is not None


def has_padding(text: str) -> bool:
    return any(_PADDING.search(frame) for frame in re.findall(rf"[- ]{{0,4}}(?:{_BORDER})[- ]{{0,4}}", text))


def breaks_line(gap: str) -> bool:
    return "\n" in gap or "</tr>" in gap


def _has_any(text: str, signs: Iterable[str]) -> bool:
    """Whether `text` holds any of `signs`. A search for one character is much faster, so it rules most out first."""
    return any(sign[0] in text and sign in text for sign in signs)


def _find_inline(kind: MarkupKind, pattern: str, rest: str, text: str) -> Iterator[Markup]:
    for match in re.finditer(pattern, rest):
        (start, end), first = match.span("body"), match.start("bullet" if kind == "bullet" else 0)
        if rest[first:start] + rest[end : match.end()] == text[first:start] + text[end : match.end()]:
            yield Markup(kind, start, end, text[first:start], text[end : match.end()])


def _marks(markup: Markup) -> tuple[tuple[int, int], tuple[int, int]]:
    return (markup.start - len(markup.opener), markup.start), (markup.end, markup.end + len(markup.closer))


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces += [text[done:start], _TAKEN * (end - max(start, done))]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
