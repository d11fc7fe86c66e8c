"""Writing out the winners of a vote, with the readings' lines, tables, formulas and emphasis."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ce_core.agreement.alphabet import BLANK, NOTHING, Ints, stretches
from ce_core.agreement.ballot import Ballot
from ce_core.agreement.markup import Kind, Markup

_OUTERMOST_FIRST: tuple[Kind, ...] = ("table", "heading", "bullet", "emphasis", "formula")
_PADDING = re.compile(r"(?<=---)-+|(?<=[ \t])[ \t]+")


class Draft(NamedTuple):
    """A text, and for each column its key there and where that stands in the text."""

    text: str
    keys: Ints
    starts: Ints
    ends: Ints


class _Claim(NamedTuple):
    """A row's markup, with `start` and `end` counted in columns."""

    row: int
    markup: Markup


def verbatim(ballot: Ballot, row: int) -> Draft:
    reading, columns = ballot.alignment.rows[row], ballot.alignment.columns[row]
    starts, ends = np.zeros((2, ballot.alignment.width), np.intp)
    starts[columns], ends[columns] = reading.starts, reading.ends
    return Draft(reading.text, ballot.alignment.keys[row], starts, ends)


def write(ballot: Ballot, winners: Ints, unwanted: Collection[str] = ()) -> Draft:
    """Markup is taken whole from one reading, never voted on mark by mark, so it stays well formed."""
    alignment = ballot.alignment
    glyphs = alignment.glyphs[winners, np.arange(alignment.width)]
    adopted = [claim for kind in _OUTERMOST_FIRST if kind not in unwanted for claim in _adopt(ballot, kind, glyphs)]
    for row, markup in adopted:
        if markup.kind == "formula":  # a splice of two formulas may not parse
            glyphs[markup.start : markup.end] = alignment.glyphs[row, markup.start : markup.end]
    _lay_out(ballot, glyphs, adopted)
    _join_gaps(ballot, glyphs)

    keys, pieces = alignment.alphabet.keys(glyphs), alignment.alphabet.write(glyphs)
    if "table padding" in unwanted or len({row for row, markup in adopted if markup.kind == "table"}) > 99:
        pieces = [_PADDING.sub("", piece) if "|" in piece else piece for piece in pieces]
    sizes = np.fromiter(map(len, pieces), np.intp, len(pieces))
    opened = np.zeros_like(sizes)
    for _, markup in sorted(adopted, key=lambda claim: (claim.markup.end - claim.markup.start, -_depth(claim.markup))):
        content = markup.start + np.flatnonzero(keys[markup.start : markup.end] > BLANK)
        if len(content):
            pieces[content[0]] = markup.opener + pieces[content[0]]
            pieces[content[-1]] += markup.closer
            opened[content[0]] += len(markup.opener)
    written = np.fromiter(map(len, pieces), np.intp, len(pieces)) if adopted else sizes
    starts = np.cumsum(written) - written + opened
    return Draft("".join(pieces), keys, starts, starts + sizes)


def _depth(markup: Markup) -> int:
    return _OUTERMOST_FIRST.index(markup.kind)


def _adopt(ballot: Ballot, kind: Kind, glyphs: Ints) -> Iterator[_Claim]:
    """Markup that most witnesses have, from the row whose content there is closest to the winners'.

    A table or formula says more than emphasis does, so the most trusted row's word is enough for one.
    """
    alignment = ballot.alignment
    claims = [
        _Claim(
            row, m._replace(start=int(alignment.columns[row][m.start]), end=int(alignment.columns[row][m.end - 1]) + 1)
        )
        for row in ballot.ranking
        for m in alignment.rows[row].markup
        if m.kind == kind and ballot.aligned[row]
    ]
    if not claims:
        return
    keys = alignment.alphabet.keys(glyphs)
    marked = np.zeros(alignment.keys.shape, bool)
    for row, markup in claims:
        marked[row, markup.start : markup.end] = True
    witnesses = (alignment.keys > BLANK) * (ballot.shares + 1e-6 * (np.arange(len(marked)) == 0))[:, None]
    wanted = (witnesses * marked).sum(axis=0) * 2 > witnesses.sum(axis=0)
    if kind in ("table", "formula"):
        wanted |= marked[ballot.ranking[0]]
    wanted &= keys > BLANK

    def fit(claim: _Claim) -> float:
        span = slice(claim.markup.start, claim.markup.end)
        own = alignment.keys[claim.row, span]
        right = ((own == keys[span]) & wanted[span]).sum()
        return float(2 * right - (np.maximum(own, keys[span]) > BLANK).sum())

    taken = np.zeros(alignment.width, bool)
    for score, claim in sorted(((fit(claim), claim) for claim in claims), key=lambda scored: -scored[0]):
        start, end = claim.markup.start, claim.markup.end
        if score > 0 and not taken[start:end].any():
            taken[start:end] = True
            yield claim


def _lay_out(ballot: Ballot, glyphs: Ints, adopted: list[_Claim]) -> None:
    """Fill the gaps as the row with the usual number of lines does, and as adopted markup needs."""
    alignment, alphabet = ballot.alignment, ballot.alignment.alphabet
    rows = [row for row in ballot.ranking if ballot.aligned[row]]
    lines = [int(alignment.rows[row].line_breaks.sum()) for row in rows]
    model = rows[lines.index(sorted(lines)[len(lines) // 2])]
    gaps = np.flatnonzero(alphabet.keys(glyphs) == BLANK)
    for row in [*reversed(rows), model]:
        own = gaps[(alignment.keys[row, gaps] == BLANK)]
        glyphs[own] = alignment.glyphs[row, own]
    for column in np.flatnonzero(alphabet.having(_is_frame)[glyphs] & (alphabet.keys(glyphs) == BLANK)).tolist():
        frame = alphabet.glyphs[glyphs[column]]
        is_break = "\n" in frame or "</tr>" in frame
        glyphs[column] = alphabet.gap("" if column in (0, len(glyphs) - 1) else "\n" if is_break else " ")

    for row, markup in reversed(adopted):
        own = alignment.columns[row]
        first, last = np.searchsorted(own, [markup.start, markup.end])
        around = own[first - 1 : last + 1]
        if markup.kind == "table":
            around = around[(alignment.keys[row, around] == BLANK)]
            inside = np.arange(markup.start, markup.end)
            for column in inside[alphabet.keys(glyphs[inside]) == BLANK]:
                glyphs[column] = BLANK
            around = around[(alignment.glyphs[row, around] != BLANK)]
            glyphs[around] = alignment.glyphs[row, around]
        elif markup.kind != "emphasis":
            edges = around[[0, -1]] if markup.kind != "bullet" else around[:1]
            for column in edges[alignment.rows[row].line_breaks[np.searchsorted(own, edges)]].tolist():
                if "\n" not in alphabet.glyphs[glyphs[column]] and 0 < column < len(glyphs) - 1:
                    glyphs[column] = alphabet.gap("\n")


def _is_frame(glyph: str) -> bool:
    return "|" in glyph or "<t" in glyph or "</t" in glyph


def _join_gaps(ballot: Ballot, glyphs: Ints) -> None:
    """Where the words between two gaps lost, one gap is left. Tables keep all their frame."""
    alphabet = ballot.alignment.alphabet
    written = np.flatnonzero(glyphs != NOTHING)
    runs = stretches(alphabet.keys(glyphs[written]) == BLANK)
    for start, end in runs[runs[:, 1] - runs[:, 0] > 1].tolist():
        columns = written[start:end].tolist()
        gaps = [alphabet.glyphs[glyph] for glyph in glyphs[columns]]
        outer = [gap for gap, column in zip(gaps, columns, strict=True) if column in (0, len(glyphs) - 1)]
        joined = "".join(filter(_is_frame, gaps)) or (outer or [max(gaps, key=lambda gap: gap.count("\n"))])[0]
        glyphs[columns] = NOTHING
        glyphs[columns[0]] = alphabet.gap(joined)
