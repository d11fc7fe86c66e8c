"""Which markup the merged text gets. It is taken whole from one reading, so it stays well formed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Ints
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.markup import Markup, MarkupKind
from ce_core.agreement.voting.aligned import AlignedReadings

_OUTERMOST_FIRST: tuple[MarkupKind, ...] = ("table", "heading", "bullet", "strike", "emphasis", "formula")


class AlignedMarkup(NamedTuple):
    """A row's markup, and the columns that it spans."""

    row: int
    markup: Markup
    span: slice

    def overlaps(self, other: "AlignedMarkup") -> bool:
        return bool(self.span.start < other.span.stop and other.span.start < self.span.stop)


def markup_of(aligned: AlignedReadings, kind: MarkupKind) -> list[AlignedMarkup]:
    """The most trusted rows' first."""
    rows, columns = aligned.alignment.rows, aligned.alignment.columns
    return [
        AlignedMarkup(row, markup, slice(columns[row][markup.start], columns[row][markup.end - 1] + 1))
        for row in aligned.ranking
        for markup in rows[row].markup
        if markup.kind == kind and aligned.can_vote[row]
    ]


def marked_columns(aligned: AlignedReadings, marks: list[AlignedMarkup]) -> Bools:
    """For each row, the columns that its marks span."""
    marked = np.zeros(aligned.alignment.keys.shape, bool)
    for mark in marks:
        marked[mark.row, mark.span] = True
    return marked


def choose_markup(aligned: AlignedReadings, keys: Ints, unwanted: Collection[str]) -> list[AlignedMarkup]:
    """The markup for the winning `keys`, outermost first."""
    kinds = [kind for kind in _OUTERMOST_FIRST if kind not in unwanted]
    marks = [mark for kind in kinds for mark in _choose_kind(aligned, keys, kind)]
    tables = [mark for mark in marks if mark.markup.kind == "table"]
    return [mark for mark in marks if all(mark.row == table.row or not mark.overlaps(table) for table in tables)]


def _choose_kind(aligned: AlignedReadings, keys: Ints, kind: MarkupKind) -> Iterator[AlignedMarkup]:
    """Markup that most readings have, from the row whose content there is closest to the winners'.

    A table or formula says more than emphasis does, so the most trusted row's word is enough for one.
    """
    alignment, marks = aligned.alignment, markup_of(aligned, kind)
    if not marks:
        return
    marked = marked_columns(aligned, marks)
    first_wins_a_tie = 1e-6 * (np.arange(len(marked)) == 0)
    votes = (alignment.keys > BLANK) * (aligned.shares + first_wins_a_tie)[:, None]
    wanted = (votes * marked).sum(axis=0) * 2 > votes.sum(axis=0)
    if kind in ("table", "formula"):
        wanted |= marked[aligned.ranking[0]]
    wanted &= keys > BLANK

    def fit(mark: AlignedMarkup) -> int:
        """The graphemes that it has right and that call for it, less all the others."""
        own, won = alignment.keys[mark.row, mark.span], keys[mark.span]
        return int(2 * ((own == won) & wanted[mark.span]).sum() - (np.maximum(own, won) > BLANK).sum())

    taken = np.zeros(alignment.width, bool)
    fitting = [(_backing(aligned, mark, marks), score, mark) for mark in marks if (score := fit(mark)) > 0]
    for *_, mark in sorted(fitting, key=lambda scored: scored[:2], reverse=True):
        if not taken[mark.span].any():
            taken[mark.span] = True
            yield mark


def _backing(aligned: AlignedReadings, mark: AlignedMarkup, marks: list[AlignedMarkup]) -> tuple[float, int]:
    """For a table, how far the other readings agree on which of its cells are neighbours; and how many it has."""
    if mark.markup.kind != "table":
        return 0, 0
    own, theirs = (
        aligned.grid(mark.row, mark.markup).neighbours,
        defaultdict[int, Counter[tuple[str, str, str]]](Counter),
    )
    for other in marks:
        if other.row != mark.row and other.overlaps(mark):
            theirs[other.row] += aligned.grid(other.row, other.markup).neighbours
    alike = (aligned.shares[row] * (own & each).total() / max(1, (own + each).total()) for row, each in theirs.items())
    return round(sum(alike), 9), own.total()
