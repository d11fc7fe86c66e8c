"""Which way up a page is, found by trying: the right way is the one that can be read."""

from dataclasses import dataclass, replace
from statistics import fmean, median

from ce_core.engines import networks
from ce_core.engines.line_box import LineBox
from ce_core.engines.networks import Pixels
from ce_core.engines.recognition import tesseract
from ce_core.engines.recognition.recogniser import Recogniser
from ce_core.engines.recognition.view import View, mean_probability

_SAMPLED_LINES, _SAMPLED_LENGTH = 4, 8
_PLAINLY_LEGIBLE = 0.98  # "Appendix" upside down is a fairly sure "xipueddy"
_LEGIBLE, _FLIP_MARGIN = 0.7, 0.1  # a script that no engine knows is illegible both ways, and stays as it is


@dataclass(frozen=True)
class OrientationDetector:
    """Tells directions of writing.

    Attributes:
        languages: Tesseract's, where the page may be in a script that the recogniser does not know.
    """

    recogniser: Recogniser
    languages: tuple[str, ...]

    def quarter_turns(self, page: Pixels, boxes: list[LineBox]) -> int:
        """How often to turn the page anticlockwise. Vertical Chinese or Japanese gets one turn, to read as rows."""
        sideways = sum(box.length * (1 if box.is_vertical else -1) for box in boxes if box.is_long) > 0
        lines = sorted((box for box in boxes if box.is_vertical == sideways), key=lambda box: -box.length / box.height)
        sample = [replace(box, length=min(box.length, _SAMPLED_LENGTH * box.height)) for box in lines[:_SAMPLED_LINES]]
        downwards = [box.reversed() if sideways and box.angle < 0 else box for box in sample]
        return sideways + 2 * self.reads_backwards(page, downwards)

    def reads_backwards(self, page: Pixels, boxes: list[LineBox]) -> bool:
        if not boxes or (forwards := self._legibility(page, boxes)) >= _PLAINLY_LEGIBLE:
            return False
        backwards = self._legibility(page, [box.reversed() for box in boxes])
        return backwards > min(max(forwards + _FLIP_MARGIN, _LEGIBLE), (1 + _PLAINLY_LEGIBLE) / 2)

    def _legibility(self, page: Pixels, boxes: list[LineBox]) -> float:
        """By the engine that makes most of the boxes."""
        readings = [networks.on_all_cores(lambda box: self.recogniser.glance(page, box), boxes)]
        if self.languages:
            readings.append(tesseract.read_lines([View(clean=True).crop(page, box) for box in boxes], self.languages))
        return max(fmean(map(mean_probability, boxes, lines)) for lines in readings)


def tilt_of(boxes: list[LineBox]) -> float:
    """The direction of writing on a page that is roughly upright."""
    return median([box.angle for box in boxes if box.is_long and not box.is_vertical] or [0.0])
