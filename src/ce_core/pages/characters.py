"""The characters of a PDF page, as a table. An object for each would keep the garbage collector busy."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ce_core.model.box import Box

Mask = NDArray[np.bool_]
Boxes = NDArray[np.float64]
"""A row for each box: its left, top, right and bottom, in fractions of the page."""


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


class Shape(NamedTuple):
    """A glyph with its text. Equal shapes that have an outline are the same glyph, even in different files.

    Attributes:
        bounds: The four edges of the glyph's ink, packed.
        outline: A fingerprint of the glyph's outline; None if PDFium has none.
    """

    text: str
    bounds: bytes
    outline: bytes | None


@dataclass(frozen=True)
class Characters:
    """Each array has a row for each glyph or blank. Places are in fractions of the page.

    Attributes:
        texts: A ligature's text has several letters.
        boxes: Around the glyph's ink.
        cells: As wide as the glyph's advance, and as high as its font.
        origins: Where the glyph starts on its baseline.
        owners: The address of the text object that draws the character. 0 for a blank that PDFium inferred.
        typefaces: A `Typeface`, or None for such a blank.
        shapes: A `Shape`.
    """

    texts: NDArray[np.object_]
    boxes: Boxes
    cells: Boxes
    origins: NDArray[np.float64]
    owners: NDArray[np.int64]
    typefaces: NDArray[np.object_]
    shapes: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Mask | NDArray[np.intp]) -> "Characters":
        return Characters(*(column[rows] for column in self._columns))

    def __add__(self, other: "Characters") -> "Characters":
        return Characters(*map(np.concatenate, zip(self._columns, other._columns, strict=True)))

    @property
    def _columns(self) -> list[NDArray[Any]]:
        return [getattr(self, column.name) for column in fields(self)]

    @cached_property
    def is_blank(self) -> Mask:
        return np.fromiter(map(str.isspace, self.texts), bool)

    @cached_property
    def has_typeface(self) -> Mask:
        return self.typefaces.astype(bool)

    def box(self, row: int) -> Box:
        return Box(*self.boxes[row].tolist())

    def cell(self, row: int) -> Box:
        return Box(*self.cells[row].tolist())

    def are_of(self, owners: Collection[int]) -> Mask:
        """Whether each character is drawn by one of these text objects."""
        return np.isin(self.owners, list(owners))
