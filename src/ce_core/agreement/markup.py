"""Where a text has Markdown, HTML or LaTeX markup."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["table", "heading", "bullet", "emphasis", "formula"]


class Markup(NamedTuple):
    """Content at `start:end`, with the marks before and after it."""

    kind: Kind
    start: int
    end: int
    opener: str = ""
    closer: str = ""


_BODY = r"(?P<body>[^\s{0}](?:[^{0}]{{0,2000}}?[^\s{0}])??)"
# Each kind's pattern, after a string without which it need not be tried. Formulas come first: they hide the rest.
_INLINE: list[tuple[Kind, str, re.Pattern[str]]] = [
    ("formula", "$$", re.compile(r"\$\$\s*" + _BODY.format("$") + r"\s*\$\$")),
    ("formula", "\\[", re.compile(r"\\\[\s*(?=[^\]]{0,200}[\\^_=])" + _BODY.format("$") + r"\s*\\\]")),
    ("formula", "\\(", re.compile(r"\\\(\s*" + _BODY.format(r"$\n") + r"\s*\\\)")),
    # Not "$5 to $6": a formula's dollars hug it, or it has a command.
    ("formula", "$", re.compile(r"(?<![\\$])\$" + _BODY.format(r"$\n|") + r"(?<!\\)\$(?!\d)")),
    ("formula", "$", re.compile(r"(?<![\\$])\$ (?=[^$\n]*\\[a-z])" + _BODY.format(r"$\n|") + r" \$(?!\d)")),
    ("heading", "# ", re.compile(r"^#{1,6} +(?P<body>\S(?:.*\S)?)", re.M)),
    ("bullet", " ", re.compile(r"(?<![^\n]) {0,12}(?P<open>[-*+•·●▪]) +(?![-*] )(?P<body>\S(?:.*\S)?)")),
    ("emphasis", "**", re.compile(r"(?<![*\\])(\*\*\*?)" + _BODY.format(r"*\n") + r"\1(?!\*)")),
    ("emphasis", "*", re.compile(r"(?<![\w*\\])\*" + _BODY.format(r"*\n") + r"(?<!\\)\*(?![\w*])")),
    ("emphasis", "_", re.compile(r"(?<![\w\\])(__?)" + _BODY.format(r"_\n") + r"(?<!\\)\1(?!\w)")),
    ("emphasis", "</", re.compile(r"<(b|i|u|em|strong|sub|sup)>\s*" + _BODY.format("<") + r"\s*</\1>")),
]

_HTML_TABLE = r"<table\b[^<>]*>(?:(?!<table\b).)*?</table>"
_RULE_ROW = r"(?:\|[ \t]*)?:?-+:?[ \t]*(?:\|[ \t]*:?-+:?[ \t]*)*\|?"
_PIPE_TABLE = rf"(?m:^[^\n]*\|[^\n]*\n(?=[^\n]*\|){_RULE_ROW}\r?$(?:\n[^\n]*\|[^\n]*)*|^\|[^\n]*\|[ \t\r]*$)"
_TABLES = re.compile(rf"(?:{_HTML_TABLE}|{_PIPE_TABLE})(?:\s*(?:{_HTML_TABLE}|{_PIPE_TABLE}))*", re.S)
_FRAME = re.compile(
    rf"(?:(?m:^(?=[^\n]*\|){_RULE_ROW}\r?$)|</?(?:table|thead|tbody|tfoot|caption|tr|th|td|br)\b[^<>]*>|(?<!\\)\||\s)+"
)
_RULE = re.compile(r"<br ?/?>|(?<![^\n])(?:-{3,}|\*{3,}|={3,})(?![^\r\n])")


def find_inline(text: str) -> Iterator[Markup]:
    """Formulas, headings, bullets and emphasis. No two share a mark."""
    for kind, sign, pattern in _INLINE:
        if sign not in text:
            continue
        rest = list(text) if pattern.search(text) else []
        for found in pattern.finditer(text) if rest else ():
            start, end = found.span("body")
            first = found.start("open") if kind == "bullet" else found.start()
            marks = text[first:start] + text[end : found.end()]
            if "\0" in marks:
                continue
            yield Markup(kind, start, end, text[first:start], text[end : found.end()])
            hidden = [(first, found.end())] if kind == "formula" else [(first, start), (end, found.end())]
            for left, right in hidden:
                rest[left:right] = "\0" * (right - left)
        text = "".join(rest) or text


def find_tables(text: str) -> list[Markup]:
    """Pipe and HTML tables. Neighbours count as one, since they share the gap between them."""
    if "|" not in text and "<table" not in text:
        return []
    return [Markup("table", *found.span()) for found in _TABLES.finditer(text)]


def find_frames(text: str, tables: list[Markup]) -> Iterator[tuple[int, int]]:
    """What only stands between words: the borders of tables, rules across the page, and `<br>`."""
    for table in tables:
        yield from (found.span() for found in _FRAME.finditer(text, table.start, table.end))
    yield from (found.span() for found in _RULE.finditer(text))
