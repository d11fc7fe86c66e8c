"""Records as one CSV table, whose cells a spreadsheet takes for neither formulas nor rounded numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ce_core.model.json_text import Json, Path, dumps, pointer, scalars
from ce_core.model.page import PageResult

_WOULD_CHANGE = re.compile(
    r"\s*[=+\-@＝＋－＠']|[\t\r]"  # a formula
    r"|\s*(?:0\d+|\d{12,}|(?:\d[.,]?){16,}|\d+(?:\.\d+)?[eE][+-]?\d+)\s*$"  # a number that would lose zeros or digits
)
_EXACT_BELOW = 10**15  # spreadsheets keep 15 digits

Row = dict[str, Json]


def write_csv(records: Sequence[PageResult]) -> bytes:
    """A row for each item of the records' main list, with their other fields repeated. Columns are JSON Pointers."""
    lists = Counter(_list_of(each.path) for record in records for each in scalars(record.text))
    main = next((path for path, _ in lists.most_common() if path is not None), None)
    rows = [row for record in records for row in _rows(record, main)]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, columns := list(dict.fromkeys(column for row in rows for column in row))))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")  # without the mark, Excel takes it for ANSI


def _list_of(path: Path) -> Path | None:
    """The path of the outermost list that it leads through."""
    return next((path[:at] for at, step in enumerate(path) if isinstance(step, int)), None)


def _rows(record: PageResult, main: Path | None) -> Iterator[Row]:
    shared: Row = {}
    items: dict[str | int, Row] = {}
    doubts: dict[str | int | None, list[str]] = {}
    for (path, _, _, value), word in zip(scalars(record.text), record.words, strict=True):
        item = path[len(main)] if main is not None and _list_of(path) == main else None
        column = pointer(path if item is None or main is None else (*main, *path[len(main) + 1 :])) or "/"
        (shared if item is None else items.setdefault(item, {}))[column] = value
        doubts.setdefault(item, []).extend([column] * word.doubtful)
    place = {"source": record.source, "page": record.index + 1, "status": str(record.status)}
    for item, own in items.items() or [("", {})]:
        yield place | {"doubtful": " ".join(doubts.get(None, []) + doubts.get(item, []))} | shared | own


def _cell(value: Json) -> Json:
    if isinstance(value, int) and abs(value) >= _EXACT_BELOW:
        return f"'{value}"
    if isinstance(value, str):
        return f"'{value}" if _WOULD_CHANGE.match(value) else value
    return "" if value is None else dumps(value) if isinstance(value, bool) else value
