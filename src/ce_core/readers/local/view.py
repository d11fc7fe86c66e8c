"""The ways in which a line is shown to an engine, and the pieces that it answers with."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ce_core.readers.local.box import Box
from ce_core.readers.local.networks import Pixels


class Piece(NamedTuple):
    """A character or word, the engine's probability for it, and where it lies: from 0 to 1 along its line."""

    text: str
    probability: float
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class View:
    """One picture of a line. Clear print reads the same in every view, and doubtful print does not.

    Attributes:
        height: In pixels.
        stretch: Of the width. The recogniser's time goes with the width, and it reads narrowed print well.
        margin: The share of the box's height that is shown.
        grey: Drop the colour, and spread the contrast over the whole range.
    """

    height: int = 48
    stretch: float = 1.0
    margin: float = 1.0
    grey: bool = False
    flat: bool = False
    blur: float = 0

    def crop(self, page: Pixels, box: Box) -> Pixels:
        stretch = self.stretch if box.is_long else 1  # a few characters have no width to spare
        box = replace(box, height=box.height * self.margin)
        strip = box.crop(page, max(1, round(box.length / box.height * self.height * stretch)), self.height)
        if not self.grey:
            return strip
        grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
        if self.flat:
            if np.median(grey) < grey.mean():
                grey = 255 - grey
            grey = cv2.divide(
                grey, cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((1, 6 * self.height + 1), np.uint8)), scale=255
            )
        if self.blur:
            grey = cv2.GaussianBlur(grey, (0, 0), self.blur)
        return np.asarray(cv2.cvtColor(cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX), cv2.COLOR_GRAY2RGB))
