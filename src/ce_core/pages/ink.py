"""How much of a page is ink, measured before any reader is paid to look at it.

Ink has sharp edges that run both ways and come in clusters. Show-through and shadows are soft, a sheet's edge
runs one way, and dust is too small. When in doubt the page has ink: a wasted call costs less than lost text.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_MEASURED_PIXELS = 1_000_000  # about 100 dpi, which averages grain away and keeps strokes
_MOST_REDUCTION = 3
_TILE = 8
# Steps between neighbouring pixels, in grey levels. Above the upper one a step is an edge however grainy the page.
_FAINTEST_EDGE, _CERTAIN_EDGE = 10, 32
_GRAIN_MARGIN = 2
_LETTER_EDGES = 8  # the least that a lone letter has in each direction
_RIM = 0.04  # where scanners leave the sheet's outline
_EDGES_PER_CHAR = 4  # ordinary print has ten times as many
_SPARE_CHARS = 200  # for markup


@dataclass(frozen=True)
class Ink:
    is_blank: bool
    text_capacity: int


def measure_ink(page: Image.Image) -> Ink:
    reduction = min(max(1, round(math.sqrt(page.width * page.height / _MEASURED_PIXELS))), _MOST_REDUCTION)
    grey = np.asarray(page.convert("L").reduce(reduction), dtype=np.int16)
    grey = np.pad(grey, [(0, -side % _TILE + 1) for side in grey.shape], mode="edge")
    across, down = np.abs(grey[:-1, 1:] - grey[:-1, :-1]), np.abs(grey[1:, :-1] - grey[:-1, :-1])
    grain = np.percentile(_per_tile(np.maximum, across), 25)
    threshold = int(np.clip(_GRAIN_MARGIN * grain, _FAINTEST_EDGE, _CERTAIN_EDGE))
    upright, level = (_per_tile(np.add, (steps >= threshold).view(np.uint8)) for steps in (across, down))
    inner = ~_outline(upright + level > 0)
    lettered = np.minimum(_with_neighbours(upright * inner), _with_neighbours(level * inner)) >= _LETTER_EDGES
    edges = int(upright.sum()) + int(level.sum())
    return Ink(is_blank=not lettered.any(), text_capacity=_SPARE_CHARS + edges // _EDGES_PER_CHAR)


def _per_tile(combine: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    for _ in range(2):
        values = np.ascontiguousarray(combine.reduce(values.reshape(-1, _TILE, values.shape[1]), axis=1).T)
    return values


def _with_neighbours(counts: NDArray[Any]) -> NDArray[Any]:
    """Sums over 2 x 2 tiles, since a letter may lie on their corner."""
    padded = np.pad(counts, (0, 1))
    return np.asarray(padded[:-1, :-1] + padded[1:, :-1] + padded[:-1, 1:] + padded[1:, 1:])


def _outline(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rim's tiles, on each side where a mark runs along nearly all of it."""
    outline = np.zeros_like(marked)
    for turns in range(4):
        side = np.rot90(marked, turns)
        depth = int(_RIM * len(side))
        if side[:depth].any(axis=0).mean() > 1 - 2 * _RIM:
            np.rot90(outline, turns)[:depth] = True
    return outline
