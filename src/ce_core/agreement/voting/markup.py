"""The vote on markup: headings and their depth, bullets, emphasis, strikes and formulas.

Each piece of markup is taken whole from one reading, so that it stays well formed.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Ints
from ce_core.agreement.folding.alphabet import BLANK
from ce_core.agreement.folding.markup import Markup, MarkupKind, breaks_line
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.model.doubts import Cause, Doubt

_OUTERMOST_FIRST: tuple[MarkupKind, ...] = ("heading", "bullet", "strike", "emphasis", "formula")
_LEVELS = np.arange(1, 7)


class AlignedMarkup(NamedTuple):
    """A row's markup, and the columns that it spans."""

    row: int
    markup: Markup
    span: slice


def markup_of(aligned: AlignedReadings, kind: MarkupKind) -> list[AlignedMarkup]:
    """All markup of one kind, the most trusted row's first."""
    rows, columns = aligned.alignment.rows, aligned.alignment.columns
    return [
        AlignedMarkup(row, markup, slice(columns[row][markup.start], columns[row][markup.end - 1] + 1))
        for row in aligned.voters
        for markup in rows[row].markup
        if markup.kind == kind
    ]


def marked_columns(aligned: AlignedReadings, marks: list[AlignedMarkup]) -> Bools:
    """For each row, the columns that its marks span."""
    marked = np.zeros(aligned.alignment.keys.shape, bool)
    for mark in marks:
        marked[mark.row, mark.span] = True
    return marked


def choose_markup(aligned: AlignedReadings, keys: Ints, unwanted: Collection[str]) -> list[AlignedMarkup]:
    """The markup for the winning `keys`, outermost first."""
    chosen = []
    for kind in _OUTERMOST_FIRST:
        if kind not in unwanted and (marks := markup_of(aligned, kind)):
            won = list(_choose_among(aligned, keys, marks))
            chosen += _with_voted_levels(aligned, won, marks) if kind == "heading" and won else won
    return chosen


def _choose_among(aligned: AlignedReadings, keys: Ints, marks: list[AlignedMarkup]) -> Iterator[AlignedMarkup]:
    """The marks that most readings have, each from the row whose text there is closest to the winners."""
    alignment, kind, marked = aligned.alignment, marks[0].markup.kind, marked_columns(aligned, marks)
    first_wins_a_tie = 1e-6 * (np.arange(len(marked)) == 0)
    # Leaving a line out says that it is no heading, but nothing about its emphasis.
    voters = aligned.covers & aligned.can_vote[:, None] if kind == "heading" else alignment.keys > BLANK
    votes = voters * (aligned.shares + first_wins_a_tie)[:, None]
    wanted = (votes * marked).sum(axis=0) * 2 > votes.sum(axis=0)
    if kind == "formula":
        # LaTeX is unreadable without its dollar signs, so a formula in the most trusted reading needs no majority.
        own = [mark for mark in marks if mark.row == aligned.ranking[0] and not _is_a_plain_number(aligned, mark)]
        wanted |= marked_columns(aligned, own).any(axis=0)
    wanted &= keys > BLANK

    def fit(mark: AlignedMarkup) -> int:
        """The graphemes that the mark's row has right and that call for the mark, less all the others."""
        own, won = alignment.keys[mark.row, mark.span], keys[mark.span]
        return int(2 * ((own == won) & wanted[mark.span]).sum() - (np.maximum(own, won) > BLANK).sum())

    taken = np.zeros(alignment.width, bool)
    line_ends = _voted_line_ends(aligned) if kind == "heading" else np.zeros(alignment.width, bool)

    def preference(score: int, mark: AlignedMarkup) -> tuple[bool, int, bool]:
        """The sort key. A heading that runs past the end of a line comes last.

        Of marks that fit equally, `*` comes before `_`, which many search indexes take for part of the word.
        """
        return bool(line_ends[mark.span].any()), -score, "_" in mark.markup.opener

    for score, mark in sorted(zip(map(fit, marks), marks, strict=True), key=lambda scored: preference(*scored)):
        if score > 0 and not taken[mark.span].any():
            taken[mark.span] = True
            yield mark


def _voted_line_ends(aligned: AlignedReadings) -> Bools:
    """The columns in which most readings break the line."""
    alignment = aligned.alignment
    is_line_break = alignment.alphabet.having(breaks_line)[alignment.glyphs] & (alignment.keys == BLANK)
    return np.asarray(2 * aligned.shares @ is_line_break > aligned.shares.sum())


def _is_a_plain_number(aligned: AlignedReadings, formula: AlignedMarkup) -> bool:
    r"""Some parsers write 62% as `$6 2 \%$`, in which no search finds the number."""
    source = "".join(aligned.alignment.alphabet.write(aligned.alignment.glyphs[formula.row, formula.span]))
    return not any(sign.isalpha() or sign in "^_" for sign in source)


def _with_voted_levels(
    aligned: AlignedReadings, headings: list[AlignedMarkup], marks: list[AlignedMarkup]
) -> list[AlignedMarkup]:
    """The headings at the levels that agree best with the readings, found by the Viterbi algorithm.

    Readers count depth from different levels. So the vote is on each step, deeper, level or higher, from one heading to
    the next. The readers' own levels only choose among outlines that are equally good.
    """
    headings = sorted(headings, key=lambda mark: mark.span.start)
    written = np.zeros(aligned.alignment.keys.shape, np.int8)
    for row, markup, span in marks:
        written[row, span] = markup.opener.count("#")
    levels = np.array([written[:, mark.span].max(axis=1) for mark in headings], np.intp)  # 0 for no heading
    tie_break = 0.01 / len(headings)  # so small that all of them together weigh less than one step
    own_costs = tie_break * (np.abs(levels[:, None] - _LEVELS[:, None]) * (levels > 0)[:, None]) @ aligned.shares
    steps, costs, came_from = np.sign(_LEVELS - _LEVELS[:, None]), own_costs[0], []
    for (before, after), own_cost in zip(pairwise(levels), own_costs[1:], strict=True):
        votes = aligned.shares * (before > 0) * (after > 0)
        totals = costs[:, None] + np.abs(steps[..., None] - np.sign(after - before)) @ votes
        came_from.append(totals.argmin(axis=0))
        costs = totals.min(axis=0) + own_cost
    path = [costs.argmin()]
    for previous in reversed(came_from):
        path.append(previous[path[-1]])
    return [
        mark._replace(markup=mark.markup._replace(opener="#" * level + mark.markup.opener.lstrip("#")))
        for mark, level in zip(headings, _LEVELS[path[::-1]].tolist(), strict=True)
    ]


def disputed_headings(aligned: AlignedReadings, keys: Ints) -> Iterator[Doubt]:
    """One remark on the winning lines that are a heading to one reading, and not to another that has headings."""
    if not (marks := markup_of(aligned, "heading")):
        return
    marked, lines = marked_columns(aligned, marks), dict[str, None]()
    is_plain = (aligned.alignment.keys > BLANK) & ~marked & marked.any(axis=1, keepdims=True)
    for _, _, span in marks:
        if 2 * is_plain[:, span].sum(axis=1).max() > np.count_nonzero(keys[span] > BLANK) > 0:
            lines["".join(aligned.alignment.alphabet.write(keys[span])).strip()] = None
    if lines:
        yield Doubt(Cause.DISPUTED_HEADING, words=tuple(lines), holds=False)
