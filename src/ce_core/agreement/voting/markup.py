"""Which markup the merged text gets. It is taken whole from one reading, so it stays well formed."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Ints
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.markup import Markup, MarkupKind
from ce_core.agreement.voting.aligned import AlignedReadings

_OUTERMOST_FIRST: tuple[MarkupKind, ...] = ("heading", "bullet", "strike", "emphasis", "formula")


class AlignedMarkup(NamedTuple):
    """A row's markup, and the columns that it spans."""

    row: int
    markup: Markup
    span: slice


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
    return [mark for kind in kinds for mark in _choose_kind(aligned, keys, kind)]


def _choose_kind(aligned: AlignedReadings, keys: Ints, kind: MarkupKind) -> Iterator[AlignedMarkup]:
    """Markup that most readings have, from the row whose content there is closest to the winners'.

    A formula says more than emphasis does, so the most trusted row's word is enough for one.
    """
    alignment, marks = aligned.alignment, markup_of(aligned, kind)
    if not marks:
        return
    marked = marked_columns(aligned, marks)
    first_wins_a_tie = 1e-6 * (np.arange(len(marked)) == 0)
    votes = (alignment.keys > BLANK) * (aligned.shares + first_wins_a_tie)[:, None]
    wanted = (votes * marked).sum(axis=0) * 2 > votes.sum(axis=0)
    if kind == "formula":
        wanted |= marked[aligned.ranking[0]]
    wanted &= keys > BLANK

    def fit(mark: AlignedMarkup) -> int:
        """The graphemes that it has right and that call for it, less all the others."""
        own, won = alignment.keys[mark.row, mark.span], keys[mark.span]
        return int(2 * ((own == won) & wanted[mark.span]).sum() - (np.maximum(own, won) > BLANK).sum())

    taken = np.zeros(alignment.width, bool)
    for score, mark in sorted(zip(map(fit, marks), marks, strict=True), key=lambda scored: -scored[0]):
        if score > 0 and not taken[mark.span].any():
            taken[mark.span] = True
            yield mark
