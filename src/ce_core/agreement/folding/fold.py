"""A reading as a row of units, with its formatting set aside and nothing lost."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import regex
from rapidfuzz.distance import Indel

from ce_core.agreement.arrays import Bools, Floats, Ints, as_numbers, as_string, rolled, stretches
from ce_core.agreement.folding.alphabet import BLANK, NOTHING, Alphabet
from ce_core.agreement.folding.markup import Markup, breaks_line, find_markup
from ce_core.agreement.folding.notations import find_notations
from ce_core.model.blocks import Block, Cell
from ce_core.model.reading import MAX_PROBABILITY, Reading
from ce_core.model.text import UNSPACED

USUAL_PROBABILITY = 0.98
"""Stands in where an engine gives none."""

_JOINS = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=CR}\p{GCB=LV}\p{GCB=LVT}]")
_GRAPHEME = regex.compile(r"(?=\S)\X")


@dataclass(frozen=True)
class Folded:
    """A unit is a grapheme, or the gap between two words. The first and last are gaps, even if empty.

    Attributes:
        glyphs: Each unit as it was written.
        keys: Each unit as it is compared.
        starts: Where each unit starts in `text`.
        ends: Where each ends.
        markup: All but the tables, with `start` and `end` counted in units.
        tables: With their offsets in `text`.
        probabilities: The engine's own for each unit, NaN where it gave none.
    """

    text: str
    alphabet: Alphabet
    glyphs: Ints
    keys: Ints
    starts: Ints
    ends: Ints
    markup: tuple[Markup, ...]
    tables: tuple[Block, ...]
    probabilities: Floats

    @cached_property
    def string(self) -> str:
        return as_string(self.keys)

    @cached_property
    def plain(self) -> str:
        """The text without its formatting."""
        return "".join(self.alphabet.write(self.keys[1:-1]))

    @cached_property
    def cell_units(self) -> list[Ints]:
        """For each table, the `[start, end]` of each cell's units. It is empty for a cell without text."""
        content = np.flatnonzero(self.keys > BLANK)
        content = content[np.argsort(self.starts[content], kind="stable")]
        offsets, found = self.starts[content], []
        for table in self.tables:
            first, last = np.searchsorted(offsets, [(cell.start, cell.end) for cell in cells_of(table)]).T
            spans = np.column_stack([content.take(first, mode="clip"), content[last - 1] + 1])
            found.append(spans * ((first < last) & (spans[:, 0] < spans[:, 1]))[:, None])
        return found

    @cached_property
    def in_table(self) -> Bools:
        """For each unit, whether it stands in a table."""
        edges = [offset for table in self.tables for offset in (table.start, table.end)]
        return np.asarray(np.searchsorted(edges, self.starts, "right") % 2 == 1)

    @cached_property
    def line_breaks(self) -> Bools:
        """The gaps at which a line starts. A table's row is one line, however its HTML is laid out."""
        breaks = self.alphabet.having(breaks_line)[self.glyphs]
        if self.tables:
            breaks &= ~(rolled(self.in_table, 1) & rolled(self.in_table, -1))
            for table, spans in zip(self.tables, self.cell_units, strict=True):
                filled = np.flatnonzero(spans[:, 1])
                _, firsts = np.unique([cells_of(table)[at].row for at in filled.tolist()], return_index=True)
                breaks[spans[filled[firsts], 0] - 1] = True
            breaks &= self.keys == BLANK
        breaks[[0, -1]] = True
        return breaks

    @cached_property
    def idle_gaps(self) -> Bools:
        """The gaps that mean nothing: in formulas, and beside scripts that need none."""
        idle = self.alphabet.having(UNSPACED.match)[self.glyphs]
        idle = rolled(idle, 1) | rolled(idle, -1)
        for formula in (markup for markup in self.markup if markup.kind == "formula"):
            idle[formula.start : formula.end] = True
        idle &= self.keys == BLANK
        return idle

    @cached_property
    def content(self) -> str:
        """What distances are measured on."""
        return as_string(self.keys[1:-1][~self.idle_gaps[1:-1]])

    @cached_property
    def mean_probability(self) -> float:
        """The engine's mean probability."""
        known = self.probabilities[~np.isnan(self.probabilities)]
        return float(known.mean()) if len(known) else USUAL_PROBABILITY

    def reordered(self, order: Ints) -> Self:
        """Markup that the new order tears apart is left behind."""
        place = np.argsort(order)
        markup = tuple(
            m._replace(start=int(place[m.start]), end=int(place[m.end - 1]) + 1)
            for m in self.markup
            if (np.diff(place[m.start : m.end]) == 1).all()
        )
        moved = {name: getattr(self, name)[order] for name in ("glyphs", "keys", "starts", "ends", "probabilities")}
        return replace(self, markup=markup, **moved)


def fold(text: str, alphabet: Alphabet, source: Reading | None = None) -> Folded:
    """Cut `text` into units. It was tidied from `source`, whose probabilities it inherits."""
    markup, frames = ([], []) if alphabet.raw else find_markup(text)
    shown, framing = np.ones(len(text), bool), np.zeros(len(text), bool)
    for _, start, end, opener, closer, _ in markup:
        shown[start - len(opener) : start] = shown[end : end + len(closer)] = False
    tables, markup = tuple(each.table for each in markup if each.table), [each for each in markup if not each.table]
    for start, end in frames:
        framing[start:end] = True
    origin = np.flatnonzero(shown)
    bounds, glyphs = _units(
        as_string(as_numbers(text)[origin]) if markup or tables else text, framing[origin], alphabet
    )
    keys = alphabet.keys(glyphs)

    starts = np.concatenate((origin, [len(text)]))[bounds[:-1]]
    ends = np.concatenate(([0], origin + 1))[bounds[1:]]
    probabilities = np.full(len(keys), np.nan)
    if source and source.probabilities:
        probabilities[keys != BLANK] = _probabilities(text, source)[starts[keys != BLANK]]
    in_units = tuple(_in_units(markup, starts, keys))
    tables = tables if (keys > BLANK).any() else ()
    return Folded(text, alphabet, glyphs, keys, starts, ends, in_units, tables, probabilities)


def cells_of(block: Block) -> tuple[Cell, ...]:
    return block.table.cells if block.table else ()


def find_words(keys: Ints, alphabet: Alphabet) -> tuple[Ints, Ints, Ints]:
    """Each word's first and last column, and its `[start, end]` of columns with what lost the vote around it."""
    written = np.flatnonzero(keys != NOTHING)
    is_gap, alone = keys[written] == BLANK, alphabet.having(UNSPACED.match)[keys[written]]
    parted = is_gap | alone
    begins = np.flatnonzero(~is_gap & (alone | rolled(parted, 1)))
    ends = np.flatnonzero(~is_gap & (alone | rolled(parted, -1)))
    stops = np.where(is_gap[ends + 1], written[ends + 1], written[ends] + 1)
    return written[begins], written[ends], np.column_stack([written[begins - 1] + 1, stops])


def offsets_in(source: str, text: str) -> Ints:
    """For each character of `text`, which was tidied from `source`, its place there; -1 if tidying wrote it."""
    offsets = np.full(len(text), -1)
    for was, now, size in Indel.editops(source, text).as_matching_blocks():
        offsets[now : now + size] = np.arange(was, was + size)
    return offsets


def _units(plain: str, framing: Bools, alphabet: Alphabet) -> tuple[Ints, Ints]:
    """The bounds between units, and their glyphs. `framing` marks table borders, which count as gaps.

    "é  &amp;", with é as two code points, gives the bounds 0, 0, 2, 4, 9, 9 and the glyphs "", "é", "  ", "&amp;", "".
    Each code point starts as a unit. Then runs of blanks, graphemes and notations are joined, and only the joined
    ones are looked up one by one. A blank added at each end makes sure of a gap there.
    """
    points = as_numbers(f" {plain} ")
    numbers = np.zeros(points.max() + 1, np.intp)
    present = np.bincount(points).nonzero()[0]
    numbers[present] = [alphabet.number(character) for character in as_string(present)]
    glyphs = numbers[points]
    is_gap = alphabet.keys(glyphs) == BLANK
    notations = [] if alphabet.raw else find_notations(plain)
    for start, end in notations:  # the blank in "[ ]" parts no words
        is_gap[start + 1 : end + 1] = False
    is_gap[1:-1] |= framing
    begins = ~(is_gap & rolled(is_gap, 1))
    begins[0] = True
    joins = alphabet.having(_JOINS.match)[glyphs]
    near_joins = stretches((joins | rolled(joins, 1) | rolled(joins, -1))[1:-1]).tolist() if joins.any() else []
    spans = [found.span() for start, end in near_joins for found in _GRAPHEME.finditer(plain, start, end)]
    for start, end in spans + notations:
        if end - start > 1 and not is_gap[start + 1 : end + 1].any():
            begins[start + 2 : end + 1] = False

    at = np.flatnonzero(begins) if begins[1:].any() else np.array([0, len(points) - 1])
    bounds = np.concatenate(([0], at[1:] - 1, [len(plain)]))
    glyphs, is_gap = glyphs[at], is_gap[at]
    unusual = (bounds[1:] - bounds[:-1] != 1) | (is_gap & (alphabet.keys(glyphs) != BLANK))
    unusual[[0, -1]] = True
    for unit in np.flatnonzero(unusual).tolist():
        glyph = plain[bounds[unit] : bounds[unit + 1]]
        glyphs[unit] = alphabet.gap(glyph) if is_gap[unit] else alphabet.number(glyph)
    return bounds, glyphs


def _in_units(found: list[Markup], starts: Ints, keys: Ints) -> list[Markup]:
    """Markup from its first grapheme to its last."""
    if not found:
        return []
    placed = []
    content = np.flatnonzero(keys != BLANK)
    spans = np.searchsorted(starts[content], [(markup.start, markup.end) for markup in found]).tolist()
    for markup, (first, last) in zip(found, spans, strict=True):
        if first < last:
            placed.append(markup._replace(start=int(content[first]), end=int(content[last - 1]) + 1))
    return placed


def _probabilities(text: str, source: Reading) -> Floats:
    given = np.full(len(source.text) + 1, np.nan)  # the offset -1 finds the spare NaN
    for start, end, probability in source.probabilities:
        given[:-1][start:end] = min(max(probability, 0), 1) if probability <= MAX_PROBABILITY else np.nan
    return given[offsets_in(source.text, text)]
