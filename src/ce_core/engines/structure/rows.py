"""A table's rows. Rules part them where there are any; elsewhere a line of figures, or a new label, starts one."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from ce_core.engines.structure.columns import Entry
from ce_core.engines.structure.rules import Rule

Line = list[Entry]
Row = list[Entry]

_TALLEST_HEADER = 5  # in lines
_FEWEST_BANDS = 4  # with fewer, the rules only set off a header and a total


def rows_of(lines: Sequence[Line], rules: Sequence[Rule], *, has_walls: bool) -> list[Row]:
    """`rules` are the level ones, from top to bottom."""
    rules = [rule for rule in rules if not _is_an_underline(rule, lines)]
    heights = [rule.at for rule in rules]
    bands = [list(band) for _, band in groupby(lines, lambda line: bisect_left(heights, _y(line)))]
    is_grid = len(bands) >= _FEWEST_BANDS or (has_walls and len(bands) > 2)
    rows: list[Row] = []
    is_header = len(bands) > 1
    for at, band in enumerate(bands):
        figures = sum(map(_has_figures, band))
        is_header &= at < len(bands) - 1 and len(band) <= _TALLEST_HEADER and (figures < 2 or not _is_labelled(band))
        if is_header or (is_grid and figures < 2):
            row = [entry for line in band for entry in line]
            rows.append(_without_spanning(row, rows, rules) if has_walls or is_header else row)
        else:
            rows += _unruled_rows(band)
        is_header &= not any(line[0].column == 0 for line in band)
    return [row for row in rows if row]


def _y(line: Line) -> float:
    return line[0].phrase.y


def _has_figures(line: Line) -> bool:
    values = [entry.phrase.is_number for entry in line if entry.column > 0]
    return 3 * sum(values) >= len(values) > 0


def _is_labelled(band: Sequence[Line]) -> bool:
    return sum(line[0].column == 0 and _has_figures(line) for line in band) > 1


def _is_an_underline(rule: Rule, lines: Sequence[Line]) -> bool:
    above = lines[max(0, bisect_left(lines, rule.at, key=_y) - 1)]
    return any(
        entry.phrase.left - entry.phrase.size / 4 < rule.start and rule.end < entry.phrase.right + entry.phrase.size / 4
        for entry in above
    )


def _without_spanning(row: Row, rows: list[Row], rules: Sequence[Rule]) -> Row:
    """Hand to a row above what goes on from a cell there, with no rule in between."""
    own = []
    for entry in row:
        x, y = entry.phrase.words[0].x, entry.phrase.y
        above = next(((r, e) for r in reversed(rows) for e in reversed(r) if e.column <= entry.column <= e.last), None)
        is_open = above and not any(above[1].phrase.y < rule.at < y and rule.covers(x) for rule in rules)
        if (
            above
            and is_open
            and above[1][1:] == entry[1:]
            and not (entry.phrase.is_number and above[1].phrase.is_number)
        ):
            above[0].append(entry)
        else:
            own.append(entry)
    return own


def _unruled_rows(lines: Sequence[Line]) -> list[Row]:
    has_figures = 3 * sum(map(_has_figures, lines)) >= len(lines)
    rows: list[Row] = []
    for at, line in enumerate(lines):
        if at and _continues(line, lines[at - 1], rows[-1], has_figures):
            rows[-1] += line
        else:
            rows.append(list(line))
    return rows


def _continues(line: Line, above: Line, row: Row, has_figures: bool) -> bool:
    """Whether a line belongs to the row above it. A row has one line of figures at most."""
    step = (_y(line) - _y(above)) / line[0].phrase.size
    filled = {entry.column for entry in row if entry.phrase.is_number and entry.column > 0}
    if step > 1.5 or any(entry.column in filled for entry in line):
        return False
    if step < 0.7:  # cells that are centred beside a taller one
        return True
    label = line[0].phrase.text if line[0].column == 0 else ""
    if filled and _has_figures(line):
        return False
    if label:
        return label[0].islower() or label[0] == "("
    return not has_figures or not (_has_figures(line) or any(entry.last > entry.column for entry in above))
