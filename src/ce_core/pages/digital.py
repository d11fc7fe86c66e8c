"""What a PDF knows of a digital page: its characters with their type, its rules, and the ink that is not text.

Nothing here loads PDFium. `pdf_text.py` gives the characters, and the rest is found in the page's pixels once its text
is taken away. So a rule is whatever shows as one, be it a line, a fill's edge or part of a picture.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ce_core.model.blocks import Tag
from ce_core.model.box import Box
from ce_core.pages.characters import Characters

_FAINTEST_EDGE = 8  # in grey levels; the edge of a light fill is spread over two pixels
_MOST_RULES = 400  # each way
# In points.
_SHORTEST_RULE = 16  # a tick box and the strokes of ordinary letters are shorter
_THICKEST_RULE = 2.5
_SMALLEST_BOX = 6.5  # to tick; a smaller square is a bullet
_SMALLEST_MARK = 2.5  # dots, dashes and the ends of rules are smaller in one direction
_MARK_GAP = 3  # ink that lies this close belongs to one mark


class Bookmark(NamedTuple):
    """An entry of the PDF's outline. `depth` counts from 1."""

    title: str
    depth: int


@dataclass(frozen=True)
class DigitalPage:
    """A PDF page that shows text of its own.

    Attributes:
        characters: The visible ones, in the file's order, with a blank wherever a word ends.
        size: The page's width and height as it is shown, in points.
        shown: The page's pixels, in grey.
        grey: The same without those characters.
        stray_ink: The flat indices of the pixels of other glyphs: those that are cut off, or that the file omits.
        bookmarks: Those that point to this page.
        memory: Shared by the pages of one open file, for work that need be done only once for the file.
        tags: By a character's owner, if the file is tagged.
        body_size: Of the whole file's body text, in points, if it is known.
        is_first: The page opens its file.
    """

    characters: Characters
    size: tuple[float, float]
    shown: NDArray[np.uint8]
    grey: NDArray[np.uint8]
    stray_ink: NDArray[np.intp]
    bookmarks: Sequence[Bookmark] = ()
    memory: dict[object, Any] = field(default_factory=dict)
    tags: Mapping[int, Tag] = field(default_factory=dict)
    body_size: float | None = None
    is_first: bool = False

    @property
    def scale(self) -> float:
        """Pixels per point."""
        return float(self.grey.shape[1] / self.size[0])

    @cached_property
    def text_alone(self) -> NDArray[np.uint8]:
        """The characters in dark on white, whatever their colour and ground."""
        return ~difference(self.shown, self.grey)

    @cached_property
    def rules(self) -> list[Box]:
        """The straight lines and the edges of fills, level and upright."""
        height, width = self.grey.shape
        shortest, thickest = _SHORTEST_RULE * self.scale, _THICKEST_RULE * self.scale
        (rows, columns), (rows_down, columns_down) = self._outside(self._squares, self._edges)
        order = np.argsort(columns_down, kind="stable")
        level = _lines(self.grey, rows, columns, shortest, thickest)
        upright = _lines(self.grey.T, columns_down[order], rows_down[order], shortest, thickest)
        for lines in level, upright:  # a map has thousands, which belong to its picture
            lines[:] = (
                sorted(lines, key=lambda line: line[2] - line[3])[:_MOST_RULES] if len(lines) > _MOST_RULES else lines
            )
        return [
            *(Box(start / width, first / height, end / width, last / height) for first, last, start, end in level),
            *(Box(first / width, start / height, last / width, end / height) for first, last, start, end in upright),
        ]

    @cached_property
    def marks(self) -> list[Box]:
        """The ink that is neither text nor a line: pictures, charts, tick boxes, and text that is drawn as curves."""
        return [*self._squares, *(blot for blot in self._blots if min(self._in_points(blot)) >= _SMALLEST_MARK)]

    @cached_property
    def dashes(self) -> list[Box]:
        """The lines that are too short for rules, such as a drawn minus, or the strike through one digit."""
        sizes = map(self._in_points, self._blots)
        return [blot for blot, size in zip(self._blots, sizes, strict=True) if min(size) < _SMALLEST_MARK <= max(size)]

    def _in_points(self, box: Box) -> tuple[float, float]:
        return box.width * self.size[0], box.height * self.size[1]

    @cached_property
    def unruled_edges(self) -> NDArray[np.intp]:
        """The rows and columns of the edges of all ink that is neither text nor a rule."""
        return np.concatenate(self._outside([*self.rules, *self._squares], self._edges), axis=1)

    @cached_property
    def _blots(self) -> list[Box]:
        return self.gathered(self.unruled_edges + 1, _MARK_GAP)

    def gathered(self, pixels: NDArray[np.intp], gap: float) -> list[Box]:
        """The boxes around the groups of pixels, given as rows and columns, that lie within about `gap` points."""
        if not pixels.size:
            return []
        from scipy import ndimage  # slow to import, and most pages have no such ink

        height, width = self.grey.shape
        tiles = (pixels - pixels.min(axis=1, keepdims=True)) // max(1, round(gap * self.scale))
        is_inked = np.zeros(tiles.max(axis=1) + 1, bool)
        is_inked[*tiles] = True
        owners = ndimage.label(is_inked, np.ones((3, 3)))[0][*tiles]
        order = np.argsort(owners, kind="stable")
        points, firsts = pixels[::-1, order].T, np.flatnonzero(np.diff(owners[order], prepend=0))
        edges = np.hstack([np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)])
        return [Box(*each) for each in (edges / ((width, height) * 2)).tolist()]

    def _outside(self, boxes: Sequence[Box], edges: list[NDArray[np.intp]]) -> list[NDArray[np.intp]]:
        is_within = np.zeros(self.grey.shape, bool)
        for box in boxes:
            is_within[area_of(box, self.grey.shape, margin=2)] = True
        return [each[:, ~is_within[*each]] for each in edges] if boxes else edges

    @cached_property
    def _squares(self) -> list[Box]:
        """Small squares with plain paper on both sides. The sides of a column of tick boxes would pass for rules."""
        (rows, columns), (height, width), found = self._edges[0], self.grey.shape, list[Box]()
        runs = _runs(rows, columns, gap=1)
        sides = runs[:, 2] - runs[:, 1] + 1
        is_short = (_SMALLEST_BOX * self.scale < sides) & (sides < _SHORTEST_RULE * self.scale)
        rows, starts, sides = runs[is_short, 0], runs[is_short, 1], sides[is_short]
        keys = (starts * width + sides) * 2 * height + rows
        has_twin = np.isin((keys + sides)[:, None] + (-1, 0, 1), keys).any(axis=1) & (starts > 3)
        for top, left, side in np.stack([rows + 1, starts, sides], axis=1)[has_twin].tolist():
            band = (
                self.grey[top + 1 : top + side - 1, left - 3 : left + side + 3].astype(int) - self.grey[top, left - 3]
            )
            is_inked = np.abs(band) >= _FAINTEST_EDGE
            box = Box(left / width, top / height, (left + side) / width, (top + side) / height)
            is_framed = is_inked[:, [3, -4]].all() and not is_inked[:, [0, 1, -2, -1]].any()
            if is_framed and not any(other.holds(*box.centre) for other in found[-20:]):
                found.append(box)
        return found

    @cached_property
    def _edges(self) -> list[NDArray[np.intp]]:
        """The rows and columns of the pixels that differ from the one below, and from the one to the right."""
        width, flat, edges = self.grey.shape[1], self.grey.ravel(), []
        for step in (width, 1):
            at = np.flatnonzero(flat[step:] != flat[:-step])  # few pixels differ at all, so this comes first
            at = at[np.abs(flat[at + step].astype(np.int16) - flat[at]) >= _FAINTEST_EDGE]
            edges.append(np.array(np.divmod(at[at % width < width - 1], width)))
        return edges


def difference(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(np.maximum(one, other) - np.minimum(one, other))


def area_of(box: Box, shape: Sequence[int], margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns of a box, in an array of the whole page."""
    height, width, *_ = shape
    return (
        slice(max(0, round(box.top * height) - margin), round(box.bottom * height) + margin),
        slice(max(0, round(box.left * width) - margin), round(box.right * width) + margin),
    )


def _runs(across: NDArray[np.intp], along: NDArray[np.intp], gap: float) -> NDArray[np.intp]:
    """For each run of sorted pixels: its place `across`, its first and last place `along`, and its number of pixels."""
    firsts = np.flatnonzero((np.diff(across, prepend=-1) != 0) | (np.diff(along, prepend=0) > gap))
    lasts = np.append(firsts, len(across))[1:] - 1
    return np.stack([across[firsts], along[firsts], along[lasts], lasts - firsts + 1], axis=1)


def _lines(
    grey: NDArray[np.uint8], across: NDArray[np.intp], along: NDArray[np.intp], shortest: float, thickest: float
) -> list[list[int]]:
    """Long runs of edge pixels, each as its first and last place `across`, and its start and end `along`.

    The pixels are sorted by `across`, which counts the rows of `grey`, and then by `along`.
    The two edges of a printed line give one run.
    """
    runs = _runs(across, along, gap=thickest)  # a rule that crosses this one leaves a gap in its edges
    runs = runs[runs[:, 2] - runs[:, 1] + 1 >= shortest]
    done: list[list[int]] = []
    near: list[list[int]] = []
    for at, start, end, pixels in runs.tolist():
        # A run with gaps is a dotted rule if it has plain paper on both sides, and else a cut through a row of letters.
        beside = (grey[min(max(0, at + round(side * thickest)), len(grey) - 1), start:end] for side in (-1, 1))
        if pixels < 0.9 * (end - start) and sum(np.count_nonzero(np.diff(row)) for row in beside) > (end - start) / 8:
            continue
        done += (line for line in near if at + 1 - line[0] > thickest)
        near = [line for line in near if at + 1 - line[0] <= thickest]
        if twin := next((line for line in near if start < line[3] and line[2] < end), None):
            twin[1:] = at + 1, min(twin[2], start), max(twin[3], end + 1)
        else:
            near.append([at + 1, at + 1, start, end + 1])
    return done + near
