"""Moving the cuts that a splitter made in a table to between its rows, and repeating its header in each part."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

Span = tuple[int, int]

_PIPE_TABLE = r"(?P<head>^\|.*\n\|[ :|-]*-[ :|-]*\r?$)(?P<rows>(?:\n\|.*)+)"
_HTML_TABLE = r"(?s:(?P<html_head><table\b(?:(?!<table\b).)*?</tr>)(?P<html_rows>(?:(?!<table\b).)*</tr>).*?</table>)"
_TABLE = re.compile(f"{_PIPE_TABLE}|{_HTML_TABLE}", re.M)
_PIPE_ROW, _HTML_ROW = re.compile(r"\n.*"), re.compile(r".*?</tr>", re.S)
_SHARED_HEADING = re.compile(r"\| *[^|\s][^|]*\| *\|")
_AMOUNT = re.compile(r"\d[.,]\d|\d%")


class _Table(NamedTuple):
    """Its header is what comes before the first of its rows, and any closing tags come after the last."""

    start: int
    end: int
    rows: Sequence[Span]


def between_rows(text: str, chunks: Sequence[Span | None]) -> Iterator[list[Span] | None]:
    """The stretches that make up each chunk; none if its neighbours took all of it. None stays None."""
    tables, taken = list(_tables(text)), set[Span]()
    for chunk in chunks:
        if chunk is None:
            yield None
            continue
        (start, end), spans = chunk, []
        first, last = (
            bisect_right(tables, start, key=attrgetter("end")),
            bisect_left(tables, end, key=attrgetter("start")),
        )
        for table in tables[first:last]:
            # A row goes to the chunk in which it starts; one character of it is the line break before it.
            rows = [row for row in table.rows if row[0] + 1 < end and start < row[1]]
            rows = [row for row in rows if start <= row[0] + 1 or row not in taken]
            taken.update(rows)
            spans.append((start, table.start))
            if rows:
                spans += [(table.start, table.rows[0][0]), (rows[0][0], rows[-1][1]), (table.rows[-1][1], table.end)]
            start = table.end
        yield _joined([span for span in [*spans, (start, end)] if span[0] < span[1]], text)


def _tables(text: str) -> Iterator[_Table]:
    for table in _TABLE.finditer(text):
        name, row = ("rows", _PIPE_ROW) if table["rows"] else ("html_rows", _HTML_ROW)
        rows = [found.span() for found in row.finditer(text, *table.span(name))]
        has_second_header = table["rows"] and len(rows) > 1 and _SHARED_HEADING.search(table["head"])
        if has_second_header and not _AMOUNT.search(text, *rows[0]):  # as under one heading for several columns
            rows.pop(0)
        yield _Table(*table.span(), rows)


def _joined(spans: list[Span], text: str) -> list[Span]:
    """Those that touch as one, and without blanks at either end."""
    joined = spans[:1]
    for (_, before), (start, end) in pairwise(spans):
        joined += [(joined.pop()[0] if before == start else start, end)]
    if not any(text[start:end].strip() for start, end in joined):
        return []
    joined[0] = joined[0][1] - len(text[slice(*joined[0])].lstrip()), joined[0][1]
    joined[-1] = joined[-1][0], joined[-1][0] + len(text[slice(*joined[-1])].rstrip())
    return joined
