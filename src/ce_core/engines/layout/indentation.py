"""The indentation of code, which is part of its meaning."""

import math
from itertools import groupby, pairwise
from statistics import median

import numpy as np

from ce_core.engines.ink import Components
from ce_core.engines.lines import Floats, LineBox, Paragraph

_PITCHES = np.geomspace(0.28, 0.7, 900)  # the widths of a character that are tried, in line heights
_FEWEST_LETTERS = 16  # fewer fit some pitch by chance


def with_indents(
    paragraphs: list[Paragraph], components: Components, tilt: float
) -> tuple[list[Paragraph], dict[LineBox, int]]:
    """The paragraphs, with code split at blank lines only, and the indent of each line of code in characters."""

    def letters(rows: Paragraph) -> list[Floats]:
        """For each row, the x of its letters on the levelled page."""
        found = [components.inside(row[0]) for row in rows]
        return [each.x * math.cos(tilt) + each.y * math.sin(tilt) for each in found]

    def may_be_code(rows: Paragraph) -> bool:
        if any(len(row) > 1 or row[0].is_vertical for row in rows):
            return False
        sample = np.concatenate(letters(rows[:3]))
        return len(sample) < 2 * _FEWEST_LETTERS or _pitch(sample, rows) is not None

    result: list[Paragraph] = []
    indents: dict[LineBox, int] = {}
    for is_candidate, group in groupby(paragraphs, may_be_code):
        run = list(group)
        rows = [row for paragraph in run for row in paragraph]
        if is_candidate and (found := _indents(letters(rows), rows)):
            indents |= {row[0]: indent for row, indent in zip(rows, found, strict=True)}
            run = _parted_at_blank_lines(rows, tilt)
        result += run
    return result, indents


def _pitch(middles: Floats, rows: Paragraph) -> float | None:
    """The width of a character if the letters stand on one grid, as in a fixed-pitch font; otherwise None."""
    pitches = _PITCHES * median(row[0].height for row in rows)
    fit = np.abs(np.exp(2j * np.pi * (middles[:200, None] / pitches).astype(np.float32)).mean(axis=0))
    return float(pitches[fit.argmax()]) if len(middles) >= _FEWEST_LETTERS and fit.max() >= 0.75 else None


def _indents(letters: list[Floats], rows: Paragraph) -> list[int] | None:
    """Each row's indent, if all are whole steps of one size. That rules out the centred heading of a receipt."""
    if not all(map(len, letters)) or not (pitch := _pitch(np.concatenate(letters), rows)):
        return None
    starts = np.array([row.min() for row in letters])
    indents: list[int] = ((starts - starts.min()) / pitch).round().astype(int).tolist()
    steps = [below - above for above, below in pairwise(indents) if below > above]
    return indents if steps and math.gcd(*indents) in range(2, 9) and min(steps) == math.gcd(*indents) else None


def _parted_at_blank_lines(rows: Paragraph, tilt: float) -> list[Paragraph]:
    steps = np.diff([row[0].turned(-tilt).y for row in rows])
    starts = np.flatnonzero(steps > 1.4 * np.percentile(np.abs(steps), 30)) + 1
    return [rows[start:end] for start, end in pairwise([0, *starts.tolist(), len(rows)])]
