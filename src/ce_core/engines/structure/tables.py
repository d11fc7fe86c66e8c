"""Finding a page's tables: first within frames of rules, then among the lines that have wide gaps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from ce_core.engines.structure.grid import Columns, Entry, Line, Row, is_wide, rows_of
from ce_core.engines.structure.page import Frame, Phrase, PrintedWord, Rules, lines_of
from ce_core.engines.structure.prose import is_marker

Places = dict[PrintedWord, tuple[int, int]]
"""The row and column of each word of a table, as a `Role` has them. Row 0 is the header."""

_FEWEST_ROWS = 3
_LEAST_FILLED = 0.4  # the share of a framed table's cells that hold text; the labels of a chart fill fewer
_MOST_MISFITS = 0.12  # the share of cells that may fit no single column
# In line heights.
_CLEAR_GAP = 1.2  # the spaces of justified prose are narrower
_PROSE = 14  # a line of this width may be running text


def find_tables(lines: Sequence[Phrase], rules: Rules) -> list[Places]:
    """`lines` are in reading order."""
    if not lines:
        return []
    free, tables = [word for line in lines for word in line.words], []
    for frame in rules.frames(median(line.size for line in lines)):
        inside = [word for word in free if frame.holds(word.x, word.y)]
        outside = {word.run for word in free if not frame.holds(word.x, word.y)}
        cuts_no_text = 4 * sum(word.run in outside for word in inside) < len(inside)
        if cuts_no_text and (table := _table(lines_of(inside), rules.within(frame), is_framed=True)):
            tables.append(table)
            free = [word for word in free if word not in table]
    left = set(free)
    rest = [Phrase(words) for line in lines if (words := [word for word in line.words if word in left])]
    return tables + [table for run in _runs(rest) for table in _unframed(run, rules)]


def _unframed(run: Sequence[Phrase], rules: Rules) -> list[Places]:
    """Lines that share no columns may be several tables, as on a receipt. They are split at the largest gap."""
    around = Frame(min(line.left for line in run), run[0].y, max(line.right for line in run), run[-1].y)
    if table := _table(run, rules.within(around), is_framed=False):
        return [table]
    if len(run) <= _FEWEST_ROWS:
        return []
    cut = max(
        range(1, len(run)), key=lambda at: (round((run[at].y - run[at - 1].y) / run[0].size, 1), min(at, len(run) - at))
    )
    return [table for part in (run[:cut], run[cut:]) for each in _runs(part) for table in _unframed(each, rules)]


def _runs(lines: Sequence[Phrase]) -> Iterator[list[Phrase]]:
    """The stretches of lines that have several cells, with no running text between them."""
    run: list[Phrase] = []
    between: list[Phrase] = []
    for line in lines:
        last = (between or run or [line])[-1]
        is_split = _is_split(line)
        is_far = not -line.size < line.y - last.y < 3.2 * line.size
        # A few lines of one cell, such as the label of a group of rows, do not end a table.
        if run and (is_far or len(between) > 4 or (not is_split and _runs_across(line, run))):
            yield run + _ends_of_cells(between)
            run, between = [], []
        if is_split:
            run, between = [*run, *between, line], []
        elif run:
            between.append(line)
    if run:
        yield run + _ends_of_cells(between)


def _is_split(line: Phrase) -> bool:
    """Whether a line has several cells. Figures may be set as tightly as prose, so smaller gaps count there."""
    gaps = list(pairwise(line.words))
    if gaps and is_marker(line.words[0].text):
        gaps.pop(0)
    figures = sum(word.is_number for word in line.words)
    least = 0 if 2 * figures > len(line.words) else _CLEAR_GAP * line.size
    return any(is_wide(before, after) and after.left - before.right > least for before, after in gaps)


def _runs_across(line: Phrase, run: Sequence[Phrase]) -> bool:
    left, right = min(each.left for each in run), max(each.right for each in run)
    return line.left < left + 3 * line.size and line.right > left + 0.65 * (right - left)


def _ends_of_cells(lines: Sequence[Phrase]) -> list[Phrase]:
    """The first of the lines after a table, if it looks like the wrapped end of a cell."""
    return list(lines[:1]) if lines and lines[0].text[:1].islower() and lines[0].width < _PROSE * lines[0].size else []


def _table(lines: Sequence[Phrase], rules: Rules, *, is_framed: bool) -> Places:
    """The places of the lines' words; empty if the lines form no table."""
    columns = Columns.of(lines, rules.down)
    has_walls = any(gutter.is_ruled for gutter in columns.gutters)
    if not columns.gutters or (is_framed and not has_walls):
        return {}
    body = _without_captions([columns.entries(line) for line in lines])
    rows = rows_of(body, rules.across, has_walls=has_walls) if body else []
    if not _is_a_table(rows, is_framed):
        return {}
    numbers = {column: at for at, column in enumerate(sorted({entry.column for row in rows for entry in row}))}
    return {
        word: (at, numbers[entry.column])
        for at, row in enumerate(rows, 0 if _is_a_header(rows[0]) else 1)
        for entry in row
        for word in entry.phrase.words
    }


def _without_captions(lines: list[Line]) -> list[Line]:
    """The lines without a title above or a note below. Both run across the columns, and may be inside the frame."""
    split = [at for at, line in enumerate(lines) if len(line) > 1]
    if not split:
        return []
    across = [at for at, (entry, *_) in enumerate(lines) if entry.column == 0 < entry.last]
    start = max((at + 1 for at in across if at < split[0]), default=0)
    return lines[start : min((at for at in across if at > split[-1]), default=len(lines))]


def _is_a_table(rows: Sequence[Row], is_framed: bool) -> bool:
    filled = [{entry.column for entry in row} for row in rows]
    full = [columns for columns in filled if len(columns) > 1]
    used = Counter(column for columns in full for column in columns)
    if len(full) < 2 or 3 * len(full) < len(rows):
        return False
    share_filled, entries = used.total() / (len(full) * len(used)), [entry for row in rows for entry in row]
    misfits = sum(map(_is_a_misfit, entries)) / len(entries)
    is_prose = all(_is_prose([entry for entry in entries if entry.column == column]) for column in used)
    if is_framed:
        return share_filled >= _LEAST_FILLED and misfits <= 2 * _MOST_MISFITS and (not is_prose or len(full) > 2)
    is_long = len(full) >= _FEWEST_ROWS or (len(used) > 2 and share_filled == 1)
    return is_long and share_filled >= 1.5 * _LEAST_FILLED and misfits <= _MOST_MISFITS and not is_prose


def _is_a_misfit(entry: Entry) -> bool:
    """Whether an entry runs across columns, or has a gap that makes it look like two cells."""
    words = entry.phrase.words
    return entry.last > entry.column or any(
        b.left - a.right > _CLEAR_GAP * a.size for a, b in pairwise(words[1:] if len(words[0].text) == 1 else words)
    )


def _is_prose(entries: Sequence[Entry]) -> bool:
    return median(entry.phrase.width / entry.phrase.size for entry in entries) > _PROSE


def _is_a_header(row: Row) -> bool:
    """A row of amounts, such as a receipt's first line, is no header. A row of years or ranks is one."""
    values = [entry.phrase for entry in row if entry.column > 0]
    return 2 * sum(each.is_number and not each.text.replace("-", "").isdigit() for each in values) <= len(values)
