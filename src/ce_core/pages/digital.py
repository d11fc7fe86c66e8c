"""What a PDF knows of a digital page: its characters with their type, its rules, and the ink that is not text.

Nothing here loads PDFium. `pdf_text.py` gives the characters, and the rest is found in the page's pixels once its text
is taken away. So a rule is whatever shows as one, be it a line, a fill's edge or part of a picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ce_core.model.box import Box

_FAINTEST_EDGE = 8  # in grey levels; the edge of a light fill is spread over two pixels
# In points.
_SHORTEST_RULE = 16  # a tick box and the strokes of ordinary letters are shorter
_THICKEST_RULE = 2.5
_SMALLEST_MARK = 2.5  # dots, dashes and the ends of rules are smaller in one direction
_MARK_GAP = 3  # ink that lies this close belongs to one mark


class Typeface(NamedTuple):
    """How one text object is set.

    Attributes:
        font: The font's name, with the length of its data: the names of two fonts in one file may be equal.
        size, width: The height and the width of an em, in points. They differ in condensed type.
        angle: The direction of writing on the page as it is shown, in degrees clockwise from left-to-right.
        weight: 400 is regular and 700 is bold.
        colour: As 0xRRGGBB.
    """

    font: str
    size: float
    width: float
    angle: int
    weight: int
    is_italic: bool
    colour: int


class Character(NamedTuple):
    """One character of a page's text. Its places are in fractions of the page.

    Attributes:
        box: Around the glyph's ink.
        cell: As wide as the glyph's advance, and as high as its font.
        origin: Where the glyph starts on its baseline.
        owner: Identifies the text object that draws the character. None for a blank that PDFium inferred.
        typeface: None for such a blank too.
    """

    text: str
    box: Box
    cell: Box
    origin: tuple[float, float]
    owner: int | None
    typeface: Typeface | None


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
        rest: The page's pixels without those characters.
        bookmarks: Those that point to this page.
        memory: Shared by the pages of one open file, for work that need be done only once for the file.
    """

    characters: Sequence[Character]
    size: tuple[float, float]
    rest: Image.Image
    bookmarks: Sequence[Bookmark] = ()
    memory: dict[object, Any] = field(default_factory=dict)

    @property
    def scale(self) -> float:
        """Pixels per point."""
        return self.rest.width / self.size[0]

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        return np.asarray(self.rest.convert("L"))

    @cached_property
    def rules(self) -> list[Box]:
        """The straight lines and the edges of fills, level and upright."""
        height, width = self.grey.shape
        shortest, thickest = _SHORTEST_RULE * self.scale, _THICKEST_RULE * self.scale
        (rows, columns), (rows_down, columns_down) = self._edges
        order = np.argsort(columns_down, kind="stable")
        level = _lines(self.grey, rows, columns, shortest, thickest)
        upright = _lines(self.grey.T, columns_down[order], rows_down[order], shortest, thickest)
        return [
            *(Box(start / width, first / height, end / width, last / height) for first, last, start, end in level),
            *(Box(first / width, start / height, last / width, end / height) for first, last, start, end in upright),
        ]

    @cached_property
    def marks(self) -> list[Box]:
        """The ink that is neither text nor a line: pictures, charts, tick boxes, and text that is drawn as curves."""
        return [blot for blot in self._blots if min(self._in_points(blot)) >= _SMALLEST_MARK]

    @cached_property
    def dashes(self) -> list[Box]:
        """The lines that are too short for rules, such as a drawn minus, or the strike through one digit."""
        sizes = map(self._in_points, self._blots)
        return [blot for blot, size in zip(self._blots, sizes, strict=True) if min(size) < _SMALLEST_MARK <= max(size)]

    def _in_points(self, box: Box) -> tuple[float, float]:
        return box.width * self.size[0], box.height * self.size[1]

    @cached_property
    def _blots(self) -> list[Box]:
        """All the ink that is neither text nor a rule."""
        height, width = self.grey.shape
        is_ruled = np.zeros(self.grey.shape, bool)
        for rule in self.rules:
            is_ruled[area_of(rule, self.grey.shape, margin=2)] = True
        rows, columns = np.concatenate(self._edges, axis=1)
        is_left = ~is_ruled[rows, columns]
        if not is_left.any():
            return []
        from scipy import ndimage  # slow to import, and most pages have no such ink

        rows, columns, tile = rows[is_left], columns[is_left], max(1, round(_MARK_GAP * self.scale))
        tiles = np.zeros((height // tile + 1, width // tile + 1), bool)
        tiles[rows // tile, columns // tile] = True
        labels, count = ndimage.label(tiles, np.ones((3, 3)))
        points, owners = np.stack([columns, rows], axis=1) + 1, labels[rows // tile, columns // tile] - 1
        starts, ends = np.full((count, 2), max(height, width)), np.zeros((count, 2), int)
        np.minimum.at(starts, owners, points)
        np.maximum.at(ends, owners, points)
        return [Box(*edges) for edges in (np.hstack([starts, ends]) / ((width, height) * 2)).tolist()]

    @cached_property
    def _edges(self) -> list[NDArray[np.intp]]:
        """The rows and columns of the pixels that differ from the one below, and from the one to the right."""
        width, flat, edges = self.grey.shape[1], self.grey.ravel(), []
        for step in (width, 1):
            at = np.flatnonzero(flat[step:] != flat[:-step])  # few pixels differ at all, so this comes first
            at = at[np.abs(flat[at + step].astype(np.int16) - flat[at]) >= _FAINTEST_EDGE]
            edges.append(np.array(np.divmod(at[at % width < width - 1], width)))
        return edges


def area_of(box: Box, shape: Sequence[int], margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns of a box, in an array of the whole page."""
    height, width, *_ = shape
    return (
        slice(max(0, round(box.top * height) - margin), round(box.bottom * height) + margin),
        slice(max(0, round(box.left * width) - margin), round(box.right * width) + margin),
    )


def _lines(
    grey: NDArray[np.uint8], across: NDArray[np.intp], along: NDArray[np.intp], shortest: float, thickest: float
) -> list[list[int]]:
    """Long runs of edge pixels, each as its first and last place `across`, and its start and end `along`.

    The pixels are sorted by `across`, which counts the rows of `grey`, and then by `along`.
    The two edges of a printed line give one run.
    """
    if not len(across):
        return []
    # A rule that crosses this one leaves a gap in its edges.
    cuts = np.flatnonzero((np.diff(across) != 0) | (np.diff(along) > thickest)) + 1
    firsts, lasts = np.append(0, cuts), np.append(cuts, len(across)) - 1
    lengths = along[lasts] - along[firsts] + 1
    runs = np.stack([across[firsts], along[firsts], along[lasts], lasts - firsts + 1], axis=1)[lengths >= shortest]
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
