"""How much of a page is ink, measured before any reader is paid to look at it.

Ink has sharp edges that run both ways and come in clusters. Show-through and shadows are soft, a sheet's edge
runs one way, and dust is too small. When in doubt the page has ink: a wasted call costs less than lost text.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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

_FAINTEST_PRINT = 24  # in grey levels between ink and paper
_FADED = 0.4  # of the page's usual contrast: a word with less is blurred or painted over
_THICKEST_STROKE = 0.4  # of the line's height
_BLACK = 100
_MOST_ASTRAY, _FEW_WORDS = 0.2, 10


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


class _Marks(NamedTuple):
    """What a scan has in one small area."""

    contrast: int
    is_blacked_out: bool
    are_strokes: bool


def lie_on_print(scan: NDArray[np.uint8], words: Sequence[Sequence[tuple[slice, slice]]]) -> list[bool]:
    """For each word of an OCR layer, given as areas of a grey scan, whether all of its areas hold print.

    Print is thin strokes on even paper. A black bar, an erased place, a blur and a photograph are not print.
    """
    darkest, paper, lightest = np.percentile(scan[::3, ::3], [0, 80, 100])
    if paper - darkest < lightest - paper:  # a negative
        scan = 255 - scan
    marks = [[_marks_in(scan[area]) for area in word] for word in words]
    contrasts = [each.contrast for word in marks for each in word if each.contrast >= _FAINTEST_PRINT]
    faintest = max(_FAINTEST_PRINT, _FADED * float(np.median(contrasts or [0])))
    on_print = [all(each.contrast >= faintest and each.are_strokes for each in word) for word in marks]
    # Over a photograph or another page's scan, some words lie on strokes by chance. Many others then lie astray.
    astray = len(words) - sum(on_print) - sum(any(each.is_blacked_out for each in word) for word in marks)
    is_this_scans = astray <= min(sum(on_print), max(_FEW_WORDS, _MOST_ASTRAY * len(words)))
    return on_print if is_this_scans else [False] * len(words)


def _marks_in(patch: NDArray[np.uint8]) -> _Marks:
    levels = np.sort(patch, axis=None)
    ink, middle, paper = (int(levels[int(share * len(levels))]) for share in (0, 0.7, 0.95))
    solid = patch <= (ink + paper) // 2
    side = math.ceil(_THICKEST_STROKE * min(patch.shape))
    for axis in (0, 1):  # leaves the places where a whole square is dark
        solid = sliding_window_view(solid, side, axis).all(-1)
    is_solid, is_paper_even = bool(solid.any()), paper - middle < (paper - ink) / 4
    return _Marks(paper - ink, is_solid and ink < _BLACK, is_paper_even and not is_solid)
