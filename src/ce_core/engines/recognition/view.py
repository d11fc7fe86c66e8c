"""The ways in which a line is shown to an engine, and the tokens that it answers with."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Pixels

_FEWEST_CHARACTERS = 0.8  # to a line's height of its length, in any script
_LONGEST_STROKE = 6  # in line heights: the bar over a Devanagari word is no underline


class Token(NamedTuple):
    """A character or word, the engine's probability for it, and where it lies: from 0 to 1 along its line."""

    text: str
    probability: float
    start: float
    end: float

    def within(self, start: float, end: float) -> "Token":
        """For a token that was read in a stretch of a line, its place in the whole line."""
        return self._replace(start=start + self.start * (end - start), end=start + self.end * (end - start))


def text_of(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens)


def words_of(tokens: list[Token]) -> list[list[Token]]:
    """The runs of tokens between blanks."""
    return [list(run) for is_blank, run in groupby(tokens, lambda token: token.text.isspace()) if not is_blank]


def mean_probability(box: LineBox, tokens: list[Token]) -> float:
    """The mean probability of the box's characters. Those that were skipped count, or a few look-alikes would do."""
    found = [token.probability for token in tokens for _ in token.text.strip()]
    return sum(found) / max(len(found), _FEWEST_CHARACTERS * box.length / box.height)


@dataclass(frozen=True, kw_only=True)
class View:
    """One picture of a line. Clear print reads the same in every view, and doubtful print does not.

    Attributes:
        height: In pixels.
        stretch: Of the width. The recogniser's time goes with the width, and it reads narrowed print well.
        margin: The share of the box's height that is shown.
        clean: Drop colour, shadows and underlines, and show black print on white.
        blur: In pixels. A little closes the gaps in dot-matrix and broken letters.
    """

    height: int = 48
    stretch: float = 1.0
    margin: float = 1.0
    clean: bool = False
    blur: float = 0

    def crop(self, page: Pixels, box: LineBox) -> Pixels:
        stretch = self.stretch if box.is_long else self.margin  # a few characters have no width to spare
        box = replace(box, height=box.height * self.margin)
        strip = box.crop(page, max(1, round(box.length / box.height * self.height * stretch)), self.height)
        if self.blur:
            strip = np.asarray(cv2.GaussianBlur(strip, (0, 0), self.blur))
        return _cleaned(strip) if self.clean else strip


def _cleaned(strip: Pixels) -> Pixels:
    grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    if np.median(grey) < grey.mean():  # most of a strip is paper, so this is light print on dark
        grey = 255 - grey
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((1, _LONGEST_STROKE * len(grey) + 1), np.uint8))
    depth = cv2.divide(paper - grey, paper, scale=255)
    return np.asarray(cv2.cvtColor(255 - cv2.normalize(depth, depth, 0, 255, cv2.NORM_MINMAX), cv2.COLOR_GRAY2RGB))
