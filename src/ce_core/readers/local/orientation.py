"""Which way up a page is, found by trying: the right way is the one that the recogniser can read."""

from dataclasses import replace
from statistics import median

from ce_core.readers.local import networks
from ce_core.readers.local.box import Box
from ce_core.readers.local.networks import Pixels
from ce_core.readers.local.recognition import Recogniser

_SAMPLED_LINES, _SAMPLED_LENGTH = 4, 8
_PLAINLY_LEGIBLE = 0.98  # "Appendix" upside down is a fairly sure "xipueddy"
_FLIP_MARGIN = 0.1  # a script that the recogniser does not know is illegible both ways, and stays as it is


def quarter_turns(page: Pixels, boxes: list[Box], recogniser: Recogniser) -> int:
    """How often to turn the page anticlockwise. Vertical Chinese or Japanese gets one turn, and then reads as rows."""
    sideways = sum(box.length * (1 if box.is_vertical else -1) for box in boxes if box.is_long) > 0
    longest = sorted((box for box in boxes if box.is_vertical == sideways), key=lambda box: -box.length / box.height)
    sample = [replace(box, length=min(box.length, _SAMPLED_LENGTH * box.height)) for box in longest[:_SAMPLED_LINES]]
    downwards = [box.reversed() if sideways and box.angle < 0 else box for box in sample]
    return sideways + 2 * reads_backwards(page, downwards, recogniser)


def reads_backwards(page: Pixels, boxes: list[Box], recogniser: Recogniser) -> bool:
    def legibility(lines: list[Box]) -> float:
        return sum(networks.on_all_cores(lambda box: recogniser.legibility(page, box), lines)) / max(1, len(lines))

    forwards = legibility(boxes)
    if forwards >= _PLAINLY_LEGIBLE:
        return False
    backwards = legibility([box.reversed() for box in boxes])
    return backwards > forwards + _FLIP_MARGIN or backwards >= (1 + _PLAINLY_LEGIBLE) / 2


def tilt_of(boxes: list[Box]) -> float:
    """The direction of writing on a page that is roughly upright."""
    return median([box.angle for box in boxes if box.is_long and not box.is_vertical] or [0.0])
