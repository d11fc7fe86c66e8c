"""Which markup the merged text gets. It is taken whole from one reading, so it stays well formed."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Ints
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.markup import Kind, Markup
from ce_core.agreement.voting.ballot import Ballot

_OUTERMOST_FIRST: tuple[Kind, ...] = ("table", "heading", "bullet", "emphasis", "formula")


class Claim(NamedTuple):
    """A row's markup, and the columns that it spans."""

    row: int
    markup: Markup
    span: slice

    def overlaps(self, other: "Claim") -> bool:
        return bool(self.span.start < other.span.stop and other.span.start < self.span.stop)


def claims_of(ballot: Ballot, kind: Kind) -> list[Claim]:
    """The most trusted rows' first."""
    rows, columns = ballot.alignment.rows, ballot.alignment.columns
    return [
        Claim(row, markup, slice(columns[row][markup.start], columns[row][markup.end - 1] + 1))
        for row in ballot.ranking
        for markup in rows[row].markup
        if markup.kind == kind and ballot.aligned[row]
    ]


def adopt(ballot: Ballot, keys: Ints, unwanted: Collection[str]) -> list[Claim]:
    """The markup for the winning `keys`, outermost first."""
    kinds = [kind for kind in _OUTERMOST_FIRST if kind not in unwanted]
    claims = [claim for kind in kinds for claim in _adopt_kind(ballot, keys, kind)]
    tables = [claim for claim in claims if claim.markup.kind == "table"]
    return [claim for claim in claims if all(claim.row == table.row or not claim.overlaps(table) for table in tables)]


def _adopt_kind(ballot: Ballot, keys: Ints, kind: Kind) -> Iterator[Claim]:
    """Markup that most witnesses have, from the row whose content there is closest to the winners'.

    A table or formula says more than emphasis does, so the most trusted row's word is enough for one.
    """
    alignment, claims = ballot.alignment, claims_of(ballot, kind)
    if not claims:
        return
    marked = np.zeros(alignment.keys.shape, bool)
    for claim in claims:
        marked[claim.row, claim.span] = True
    first_wins_a_tie = 1e-6 * (np.arange(len(marked)) == 0)
    witnesses = (alignment.keys > BLANK) * (ballot.shares + first_wins_a_tie)[:, None]
    wanted = (witnesses * marked).sum(axis=0) * 2 > witnesses.sum(axis=0)
    if kind in ("table", "formula"):
        wanted |= marked[ballot.ranking[0]]
    wanted &= keys > BLANK

    def fit(claim: Claim) -> int:
        """The graphemes that it has right and that call for it, less all the others."""
        own, won = alignment.keys[claim.row, claim.span], keys[claim.span]
        return int(2 * ((own == won) & wanted[claim.span]).sum() - (np.maximum(own, won) > BLANK).sum())

    taken = np.zeros(alignment.width, bool)
    for score, claim in sorted(((fit(claim), claim) for claim in claims), key=lambda scored: -scored[0]):
        if score > 0 and not taken[claim.span].any():
            taken[claim.span] = True
            yield claim
