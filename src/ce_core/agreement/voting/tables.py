"""The vote on a table. One reading lends its grid; all vote on its rows, and on what stands in each cell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ce_core.agreement.arrays import Ints, as_string
from ce_core.agreement.folding.alphabet import BLANK, NOTHING
from ce_core.agreement.folding.markup import empty_cells, is_frame
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.cells import Stretch, find_stretches, place
from ce_core.agreement.voting.grid import Cell, Grid, Row
from ce_core.agreement.voting.markup import AlignedMarkup, markup_of

_SCRAP = 0.6  # of the shortest reading of a cell
_TELLING = 12  # so many graphemes are not the same by chance
_PLAIN_ROW_END = re.compile(r"\s*(?:\|\s*|</t[dh]>\s*</tr>\s*)?")


def frame(aligned: AlignedReadings, glyphs: Ints, table: AlignedMarkup, free: range) -> AlignedMarkup:
    """Put the table's borders into `glyphs`, and return it as far as it now reaches, within the `free` columns."""
    grid = aligned.grid(table.row, table.markup)
    marks = [mark for mark in markup_of(aligned, "table") if mark.row != table.row and mark.overlaps(table)]
    others = [aligned.grid(mark.row, mark.markup) for mark in marks]
    stretches = find_stretches(grid, others, aligned.shares, free)
    _keep_agreed_cells(aligned, glyphs, stretches, [grid, *others])
    keys = aligned.alignment.alphabet.keys(glyphs)
    won = [each for each in stretches if _is_a_cell(each, keys, grid)]
    rows, content = place(grid, others, won, aligned.shares)
    rows = [row for row in rows if not _lost_the_vote(row, content)]
    return _written(aligned, glyphs, table, rows, content, grid) if content else table


def _keep_agreed_cells(
    aligned: AlignedReadings, glyphs: Ints, stretches: Sequence[Stretch], grids: Sequence[Grid]
) -> None:
    """A cell that most readings have stands whole, even where they are misaligned, so that its letters lost."""
    alignment, readers = aligned.alignment, defaultdict(set)
    # A short text is the same cell only beside the same neighbour.
    names = {
        cell: cell.text if len(cell.text) >= _TELLING else (before.text, cell.text)
        for grid in grids
        for before, cell in pairwise([grid.filled[-1], *grid.filled])
    }
    for grid in grids:
        for cell in grid.filled:
            readers[names[cell]].add(grid.reader)
    keys = alignment.alphabet.keys(glyphs)
    written = as_string(keys[keys > BLANK])
    for each in stretches:
        (reader, cell), span = next(iter(each.cells.items())), slice(each.span.start, each.span.stop)
        is_agreed = 2 * aligned.shares[list(readers[names[cell]])].sum() > aligned.shares.sum()
        is_whole = each.span.stop >= cell.span.stop
        if is_agreed and is_whole and (reader == grids[0].reader or cell.text not in written):
            own = np.where(np.isin(each.span, cell.span), alignment.glyphs[reader, span], NOTHING)
            glyphs[span] = np.where(keys[span] == alignment.alphabet.keys(own), glyphs[span], own)
            if not glyphs[span.start - 1] and alignment.keys[reader, span.start - 1] == BLANK:
                glyphs[span.start - 1] = BLANK


def _is_a_cell(stretch: Stretch, keys: Ints, grid: Grid) -> bool:
    """Otherwise what won there is a scrap of its neighbour, and joins that."""
    text = stretch.span.start + np.flatnonzero(keys[stretch.span.start : stretch.span.stop] > BLANK)
    if len(text) < max(1, _SCRAP * stretch.shortest):
        return False
    own = stretch.cells.get(grid.reader)
    before = next(key for key in keys[text[0] - 1 :: -1] if key != NOTHING or own)
    return own is grid.filled[0] or bool(before <= BLANK)


def _lost_the_vote(row: Row, content: dict[Cell, range]) -> bool:
    """A row that had text and has none now goes, unless the table's shape hangs on it."""
    is_plain = _PLAIN_ROW_END.fullmatch(row.after) and not any(cell.extent("rowspan") > 1 for cell in row.cells)
    return (
        bool(is_plain)
        and any(cell.span or cell.row < 0 for cell in row.cells)
        and not any(cell in content for cell in row.cells)
    )


def _written(
    aligned: AlignedReadings,
    glyphs: Ints,
    table: AlignedMarkup,
    rows: list[Row],
    content: dict[Cell, range],
    grid: Grid,
) -> AlignedMarkup:
    """Text that won between two cells joins the first of them."""
    alphabet, own = aligned.alignment.alphabet, aligned.alignment.glyphs[grid.reader]
    keys, borders, starts = alphabet.keys(glyphs), [grid.before], []
    for row in rows:
        for cell in row.cells:
            borders[-1] += cell.before
            if span := content.get(cell):
                starts.append(span.start + int(np.argmax(keys[span.start : span.stop] > BLANK)))
                borders.append("")
        borders[-1] += row.after + (grid.rule if row is rows[0] else "")
    stop = max(span.stop for span in content.values())
    stop -= int(np.argmax(keys[:stop][::-1] > BLANK))
    for gap in (starts[0] + np.flatnonzero(keys[starts[0] : stop] == BLANK)).tolist():
        written = alphabet.glyphs[own[gap]]
        is_own = aligned.alignment.keys[grid.reader, gap] == BLANK and not is_frame(written)
        glyphs[gap] = own[gap] if is_own and (grid.is_html or "\n" not in written) else BLANK
    for start, border in zip(starts[1:], borders[1:], strict=False):
        gap = start - 1
        while keys[gap - 1] <= BLANK and keys[gap] <= BLANK:
            glyphs[gap], gap = NOTHING, gap - 1
        glyphs[gap] = alphabet.gap(border)
    if not grid.is_html:
        glyphs[starts[0] : stop][glyphs[starts[0] : stop] == alphabet.number("|")] = alphabet.number(r"\|")
    markup = table.markup._replace(opener=borders[0].removeprefix("\n"), closer=borders[-1] + grid.after)
    return AlignedMarkup(table.row, markup, slice(starts[0], stop))


def cell_shifts(aligned: AlignedReadings) -> Ints:
    """At the start of each cell, how many empty ones stand right before it; elsewhere -1."""
    alignment = aligned.alignment
    shifts = np.full(alignment.keys.shape, -1)
    for row, markup, _ in markup_of(aligned, "table"):
        reading, columns = alignment.rows[row], alignment.columns[row]
        shifts[row, columns[markup.start]] = empty_cells(markup.opener)
        is_border = alignment.alphabet.having(is_frame)[reading.glyphs[markup.start : markup.end]]
        for unit in (markup.start + np.flatnonzero(is_border)).tolist():
            in_this_row = re.split("\n|</tr>", alignment.alphabet.glyphs[reading.glyphs[unit]])[-1]
            shifts[row, columns[unit + 1]] = empty_cells(in_this_row)
    return shifts
