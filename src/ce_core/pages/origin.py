"""Where a page image came from, and the way back to its file's own coordinates."""

from dataclasses import dataclass
from typing import NamedTuple, Self

Point = tuple[float, float]

# The corners of the stored pixels, clockwise from their top left. EXIF orientations 2 to 8 show them in other places.
_UNIT_SQUARE = ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0))
_SHOWN_CORNERS = {2: (1, 0, 2), 3: (2, 3, 1), 4: (3, 2, 0), 5: (0, 3, 1), 6: (3, 0, 2), 7: (2, 1, 3), 8: (1, 2, 0)}


class Frame(NamedTuple):
    """Three corners of the page as a viewer shows it, in the file's own coordinates.

    Those are points for a PDF, and for an image fractions of its stored pixels, before any EXIF turn.
    """

    top_left: Point
    top_right: Point
    bottom_left: Point

    @classmethod
    def of_image(cls, orientation: int | None) -> Self:
        return cls(*(_UNIT_SQUARE[corner] for corner in _SHOWN_CORNERS.get(orientation or 1, (0, 1, 3))))

    @classmethod
    def of_pdf_page(cls, box: tuple[float, float, float, float], rotation: int) -> Self:
        """From the page's visible box, and its `/Rotate` in degrees clockwise."""
        left, bottom, right, top = box
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
        return cls(*(corners[(corner - rotation // 90) % 4] for corner in (0, 1, 3)))

    def to_file(self, x: float, y: float) -> Point:
        """A point given in fractions of the shown page, from its top left."""
        (x0, y0), (x1, y1), (x2, y2) = self
        return x0 + x * (x1 - x0) + y * (x2 - x0), y0 + x * (y1 - y0) + y * (y2 - y0)

    def from_file(self, x: float, y: float) -> Point:
        """The reverse of `to_file`. The frame's sides are at right angles."""
        (x0, y0), *ends = self
        across, down = (
            ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2) for x1, y1 in ends
        )
        return across, down


@dataclass(frozen=True)
class Origin:
    source: str
    index: int
    total_pages: int
    frame: Frame
