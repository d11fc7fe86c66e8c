"""The pictures of a line that are shown to an engine, and the protocol of engines."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from ce_core.engines.lines import LineBox, Pixels, Token


class LineImage(NamedTuple):
    """A line to be read: its box, and the picture of the page in which the box lies."""

    page: Pixels
    box: LineBox


@dataclass(frozen=True, kw_only=True)
class View:
    """One way to picture a line. Clear print reads the same in every view, and damaged print does not.

    Attributes:
        height: In pixels.
        stretch: A factor on the width. The recogniser's time grows with the width, and it reads narrowed print well.
        margin: The share of the box's height that is shown.
        clean: Drop colour, shadows and underlines, and show black print on white.
        blur: In pixels. A little blur closes the gaps in dot-matrix and broken letters.
        is_quick: The engine may trade a little precision for speed.
    """

    height: int = 48
    stretch: float = 1.0
    margin: float = 1.0
    clean: bool = False
    blur: float = 0
    is_quick: bool = field(default=False, repr=False)  # no reader's view has it, so no cache key needs it

    def crop(self, page: Pixels, box: LineBox) -> Pixels:
        stretch = self.stretch if box.is_long else self.margin  # narrowing a few characters saves no time
        box = replace(box, height=box.height * self.margin)
        strip = crop(page, box, max(1, round(box.length / box.height * self.height * stretch)), self.height)
        if self.blur:
            strip = np.asarray(cv2.GaussianBlur(strip, (0, 0), self.blur))
        return _cleaned(strip) if self.clean else strip


class Engine(Protocol):
    """Reads single lines."""

    @property
    def scripts(self) -> frozenset[str] | None:
        """The scripts that the engine can write; None if they are unknown."""

    @property
    def views(self) -> tuple[View, ...]:
        """The views that suit the engine, the best one first."""

    def read(self, lines: Sequence[LineImage], view: View) -> list[list[Token]]:
        """The tokens in each line of one page."""


def crop(page: Pixels, box: LineBox, width: int, height: int) -> Pixels:
    """The box's pixels, straightened and scaled to the given size."""
    # Remapping does not average, so sample at the page's own resolution and shrink afterwards.
    columns, rows = max(width, round(box.length)), max(height, round(box.height))
    along = ((np.arange(columns, dtype=np.float32) + 0.5) / columns - 0.5) * box.length
    below = ((np.arange(rows, dtype=np.float32)[:, None] + 0.5) / rows - 0.5) * box.height
    xs, ys = box.point(along, below)
    left, top = (int(np.clip(at.min() - 2, 0, side - 1)) for at, side in ((xs, page.shape[1]), (ys, page.shape[0])))
    nearby = page[top : max(top, int(ys.max())) + 3, left : max(left, int(xs.max())) + 3]
    strip = cv2.remap(nearby, xs - left, ys - top, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(strip, (width, height), interpolation=cv2.INTER_AREA))


def _cleaned(strip: Pixels) -> Pixels:
    grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    if np.median(grey) < grey.mean():  # most of a strip is paper, so this is light print on dark
        grey = 255 - grey
    # Only a stroke that is six line heights long counts as an underline: the bar over a Devanagari word is shorter.
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((1, 6 * len(grey) + 1), np.uint8))
    depth = cv2.divide(paper - grey, paper, scale=255)
    return np.asarray(cv2.cvtColor(255 - cv2.normalize(depth, depth, 0, 255, cv2.NORM_MINMAX), cv2.COLOR_GRAY2RGB))
