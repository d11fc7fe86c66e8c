"""The borders of a merged table. Its rows may come from several readings, so each border does too."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ce_core.agreement.arrays import Ints
from ce_core.agreement.folding.alphabet import BLANK, NOTHING
from ce_core.agreement.folding.markup import breaks_line, empty_cells, is_frame
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.agreement.voting.markup import AlignedMarkup, markup_of


def frame(aligned: AlignedReadings, glyphs: Ints, table: AlignedMarkup) -> AlignedMarkup:
    """Put the table's borders into `glyphs`, and return it as far as it now reaches."""
    alphabet = aligned.alignment.alphabet
    versions = [table, *(mark for mark in markup_of(aligned, "table") if _is_same_table(mark, table))]
    start, stop = min(mark.span.start for mark in versions), max(mark.span.stop for mark in versions)
    content = start + np.flatnonzero(alphabet.keys(glyphs[start:stop]) > BLANK)
    if not len(content):
        return table
    has_gap = (aligned.alignment.keys[[mark.row for mark in versions]] == BLANK).any(axis=0) | (glyphs != NOTHING)
    for before, after in pairwise(content.tolist()):
        if after - before > 1 and has_gap[before + 1 : after].any():
            gap = _border(aligned, versions, before, after) or " " * bool(glyphs[before + 1 : after].any())
            glyphs[before + 1 : after] = NOTHING
            glyphs[before + 1] = alphabet.gap(gap) if gap else NOTHING

    first, last = int(content[0]), int(content[-1])
    opener = _commonest([mark.markup.opener for mark in versions if mark.span.start == first] or [table.markup.opener])
    closers = [mark.markup.closer for mark in versions if mark.span.stop == last + 1] or [table.markup.closer]
    closer = _commonest([closer for closer in closers if closer.endswith(("</table>", "|"))] or closers)
    return AlignedMarkup(table.row, table.markup._replace(opener=opener, closer=closer), slice(first, last + 1))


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


def _is_same_table(mark: AlignedMarkup, table: AlignedMarkup) -> bool:
    """Another reading of the same table, in the same notation."""
    same_notation = mark.markup.opener.startswith("<") == table.markup.opener.startswith("<")
    sizes = sorted(each.span.stop - each.span.start for each in (mark, table))
    return mark.row != table.row and same_notation and mark.overlaps(table) and sizes[1] <= 3 * sizes[0]


def _border(aligned: AlignedReadings, versions: Sequence[AlignedMarkup], before: int, after: int) -> str:
    """What stands between two columns in the readings that have both as neighbours; failing those, in any."""
    alignment, offers = aligned.alignment, []
    for row, _, span in versions:
        keys = alignment.keys[row, before : after + 1]
        if span.start <= before and after < span.stop and min(keys[0], keys[-1]) > BLANK >= keys[1:-1].max():
            offers.append("".join(alignment.alphabet.glyphs[g] for g in alignment.glyphs[row, before + 1 : after]))
    if not offers:
        between = alignment.glyphs[[mark.row for mark in versions], before + 1 : after].tolist()
        written = ([alignment.alphabet.glyphs[glyph] for glyph in row] for row in between)
        return next(filter(None, ("".join(gap for gap in gaps if is_frame(gap)) for gaps in written)), "")
    border = _commonest(offers)
    return "" if border == " " else border


def _commonest(frames: list[str]) -> str:
    """By the cells that they open, whatever their padding. The first wins a tie."""
    shapes = [(is_frame(frame), empty_cells(frame), breaks_line(frame)) for frame in frames]
    return frames[shapes.index(Counter(shapes).most_common(1)[0][0])]
