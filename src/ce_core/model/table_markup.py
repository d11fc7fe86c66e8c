"""Finding the pipe tables and HTML tables in a text, with the offsets of every cell.

Readers write tables that a strict parser drops or truncates: pipe tables with no rule or with ragged rows, and HTML
that is cut off or lacks its closing tags. Here every character of such a table's text ends up in a cell.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from ce_core.model.blocks import Block, Cell, Passage, Table

_RULE = r"(?=[^\n]*\|)(?:\|[ \t]*)?:?-+:?[ \t]*(?:\|[ \t]*:?-+:?[ \t]*)*\|?[ \t]*(?=\r?$)"
_RULED_TABLE = rf"^[^\n|]*\|[^\n]*\n {{0,3}}{_RULE}(?:\r?\n[^\n|]*\|[^\r\n]*)*"
_BORDERED_ROW = r" {0,3}\|[^\n]*\|[ \t]*(?=\r?$)"
_PIPE_TABLE = re.compile(rf"{_RULED_TABLE}|^{_BORDERED_ROW}(?:\r?\n{_BORDERED_ROW})*", re.M)
_RULE_ROW = re.compile(_RULE)
_BAR = re.compile(r"(?<!\\)\|")

_TABLE_TAGS = "table|thead|tbody|tfoot|caption|colgroup|col|tr|th|td"
_TABLE_EDGE = re.compile(r"<(/?)table\b[^<>]*>", re.I)
_BROKEN_TAG = re.compile(r"</?(?:[tc][a-z]*\b[^<>\n]*)?\Z", re.I)
_MOST_SPANNED = 1000  # columns; the limit that HTML sets


class Tag(NamedTuple):
    """An HTML tag at `start:end`. The name of a closing tag starts with a slash."""

    name: str
    attributes: dict[str, str | None]
    start: int
    end: int


class _TagFinder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[int, str, dict[str, str | None]]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found.append((self.getpos()[1], tag, dict(attrs)))

    def handle_endtag(self, tag: str) -> None:
        self.found.append((self.getpos()[1], f"/{tag}", {}))


def find_tags(text: str, start: int, end: int, names: str) -> list[Tag]:
    """The tags in `text[start:end]` whose name matches the pattern `names`. Any other `<` is text, as in "a<b"."""
    # On one line, the parser's column is an offset.
    line = re.sub(rf"(?i)\n|<(?!/?(?:{names})(?:[\s/][^<>]*)?>)", " ", text[start:end])
    finder = _TagFinder()
    finder.feed(line)
    return [Tag(name, attributes, start + at, start + line.index(">", at) + 1) for at, name, attributes in finder.found]


def stripped(text: str, start: int, end: int) -> Passage:
    """`text[start:end]` without the blanks around it."""
    own = text[start:end].lstrip()
    start, own = end - len(own), own.rstrip()
    return Passage(text=own, start=start, end=start + len(own))


def find_tables(text: str, start: int = 0, end: int | None = None) -> list[Block]:
    """The tables of `text[start:end]` in order. A table within a cell is part of that cell's text."""
    found, end = [], len(text) if end is None else end
    for first, last in _html_spans(text, start, end):
        if (table := _html_table(text, first, last)).cells:
            found += _pipe_tables(text, start, first)
            found.append(Block(kind="table", table=table, **vars(stripped(text, first, last))))
            start = last
    return found + _pipe_tables(text, start, end)


def _pipe_tables(text: str, start: int, end: int) -> list[Block]:
    spans = [found.span() for found in _PIPE_TABLE.finditer(text, start, end)] if "|" in text[start:end] else []
    tables = [(_pipe_table(text, *span), stripped(text, *span)) for span in spans]
    return [Block(kind="table", table=table, **vars(source)) for table, source in tables if table.cells]


def _pipe_table(text: str, start: int, end: int) -> Table:
    rows: list[list[Passage]] = []
    header_rows = None
    for found in re.compile(r"[^\n]+").finditer(text, start, end):
        line = stripped(text, *found.span())
        # Below the header, a row of single dashes is a row of nil amounts.
        if _RULE_ROW.fullmatch(line.text) and ("--" in line.text or (header_rows is None and len(rows) == 1)):
            if header_rows is None:
                rows = rows if any(cell.text for row in rows for cell in row) else []  # an empty header is none
                header_rows = len(rows)
            continue
        bars = [bar.start() for bar in _BAR.finditer(text, line.start, line.end)]
        borders = sorted({line.start - (line.start not in bars[:1]), *bars, line.end - (line.end - 1 in bars[-1:])})
        if len(borders) > 1:
            rows.append([stripped(text, left + 1, right) for left, right in pairwise(borders)])
    cells = (Cell(row=r, column=c, **vars(cell)) for r, row in enumerate(rows) for c, cell in enumerate(row))
    return Table(tuple(cells), header_rows or 0)


def _html_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The outermost tables. A table that is never closed ends at the first blank line after its last tag."""
    open_tables: list[int] = []
    ends: dict[int, int | None] = {}
    for edge in _TABLE_EDGE.finditer(text, start, end):
        if not edge[1]:
            open_tables.append(edge.start())
            ends[edge.start()] = None
        elif open_tables:
            ends[open_tables.pop()] = edge.end()
    done = 0
    for first, following in pairwise([*ends, end]):
        if first >= done:
            done = ends[first] or _end_of_open_table(text, first, following)
            yield first, done


def _end_of_open_table(text: str, start: int, limit: int) -> int:
    last = max((tag.end for tag in find_tags(text, start, limit, _TABLE_TAGS)), default=start)
    blank_line = re.compile(r"\n\s*\n").search(text, last, limit)
    return blank_line.start() if blank_line else limit


def _html_table(text: str, start: int, end: int) -> Table:
    broken = _BROKEN_TAG.search(text, max(start, text.rfind("<", start, end)), end)
    tags = list(_outer_tags(find_tags(text, start, end, _TABLE_TAGS)))
    stops = [*(tag.start for tag in tags[1:]), broken.start() if broken else end]
    rows: list[list[tuple[Tag, Passage]]] = [[]]
    caption, in_head, head_rows = None, False, 0
    for tag, stop in zip(tags, stops, strict=False):
        content = stripped(text, tag.end, stop)
        in_head = tag.name == "thead" or (in_head and tag.name not in ("/thead", "tbody"))
        # A row without cells of its own counts only when `</tr>` confirms it: merged cells above may fill it.
        if tag.name == "/tr" or (tag.name == "tr" and rows[-1]):
            rows.append([])
        if tag.name == "caption" and content.text and not caption and not any(rows):
            caption = content
        elif tag.name in ("td", "th") or content.text:  # text outside any cell gets a cell of its own
            rows[-1].append((tag, content))
            head_rows = len(rows) if in_head else head_rows
    while rows and not rows[-1]:
        rows.pop()
    while head_rows < len(rows) and _is_header(rows[head_rows]):
        head_rows += 1
    return Table(tuple(_placed(rows)), head_rows, caption)


def _outer_tags(tags: list[Tag]) -> Iterator[Tag]:
    """Without the tags of nested tables."""
    depth = 0
    for tag in tags:
        depth += tag.name == "table"
        if depth == 1:
            yield tag
        depth -= tag.name == "/table"


def _is_header(row: list[tuple[Tag, Passage]]) -> bool:
    return any(tag.name == "th" for tag, _ in row) and all(tag.name == "th" or not cell.text for tag, cell in row)


def _placed(rows: list[list[tuple[Tag, Passage]]]) -> Iterator[Cell]:
    """Each cell in the first column that no merged cell from above covers."""
    covered_until: dict[int, int] = {}  # for a column, the first row in which it is free again
    for row, cells in enumerate(rows):
        column = 0
        for tag, content in cells:
            while covered_until.get(column, 0) > row:
                column += 1
            cell = Cell(row=row, column=column, **vars(content))
            if "rowspan" in tag.attributes or "colspan" in tag.attributes:
                height, width = _span(tag, "rowspan", len(rows) - row), _span(tag, "colspan", _MOST_SPANNED)
                cell = replace(cell, row_span=height, column_span=width)
                covered_until |= dict.fromkeys(range(column, column + width), row + height)
            column += cell.column_span
            yield cell


def _span(tag: Tag, attribute: str, most: int) -> int:
    digits = re.search(r"[0-9]{1,6}", tag.attributes.get(attribute) or "")
    return min(max(int(digits[0]), 1), most) if digits else 1
