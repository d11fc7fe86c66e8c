"""What all local readers share about a page: where its lines are, which way up, and in what order."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ce_core.pages.image import PageImage
from ce_core.readers.local import networks
from ce_core.readers.local.box import Box
from ce_core.readers.local.detection import detect
from ce_core.readers.local.marks import Marks, find_marks
from ce_core.readers.local.networks import Pixels
from ce_core.readers.local.order import Paragraph, arrange
from ce_core.readers.local.recognition import Recogniser, View

_LETTER_SIZE = 11
_MOST_PIXELS = 12_000_000


@dataclass(frozen=True)
class Layout:
    page: Pixels
    paragraphs: list[Paragraph]
    marks: Marks

    @property
    def boxes(self) -> list[Box]:
        return [box for paragraph in self.paragraphs for row in paragraph for box in row]


def layout_of(image: PageImage, detector: Path, recogniser: Path) -> Layout:
    return image.once(
        (Layout, recogniser), lambda: _analyse(np.asarray(image.pixels), detector, Recogniser(recogniser))
    )


def _analyse(page: Pixels, detector: Path, recogniser: Recogniser) -> Layout:
    network = networks.load(detector, threads=networks.CORES)
    marks = find_marks(page)
    area = page.shape[0] * page.shape[1]
    scale = min(_LETTER_SIZE / marks.letter_size if len(marks) else 1, 2, math.sqrt(_MOST_PIXELS / area))
    boxes = detect(network, page, scale)
    turns = _quarter_turns(page, boxes, recogniser)
    if turns:
        page = np.ascontiguousarray(np.rot90(page, turns))
        marks, boxes = find_marks(page), detect(network, page, scale)
    level = [box for box in boxes if not box.is_vertical and box.length > 4 * box.height]
    tilt = float(np.median([box.angle for box in level])) if level else 0.0
    boxes = [replace(box, angle=tilt) if box.length < 3 * box.height and not box.is_vertical else box for box in boxes]
    boxes = [
        max(box, box.reversed(), key=lambda b: _legibility(page, [b], recogniser)) if box.is_vertical else box
        for box in boxes
    ]
    return Layout(page, arrange(boxes, tilt), marks)


def _quarter_turns(page: Pixels, boxes: list[Box], recogniser: Recogniser) -> int:
    sideways = sum(box.length * (1 if box.is_vertical else -1) for box in boxes if box.length > 2 * box.height) > 0
    lines = sorted((box for box in boxes if box.is_vertical == sideways), key=lambda box: -box.length / box.height)[:4]
    lines = [replace(box, length=min(box.length, 8 * box.height)) for box in lines]
    lines = [box.reversed() if sideways and box.angle < 0 else box for box in lines]
    flipped = _legibility(page, [box.reversed() for box in lines], recogniser) > 1.1 * _legibility(
        page, lines, recogniser
    )
    return sideways + 2 * flipped


def _legibility(page: Pixels, boxes: list[Box], recogniser: Recogniser) -> float:
    lines = networks.on_all_cores(lambda box: recogniser.read(page, box, View(stretch=0.8)), boxes)
    return sum(piece.probability**4 for line in lines for piece in line if not piece.text.isspace())
