"""Reading one line with RapidOCR's recogniser."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ce_core.readers.local import networks
from ce_core.readers.local.box import Box
from ce_core.readers.local.networks import Floats, Pixels

_HEIGHT = 48
_STEP = 8


class Piece(NamedTuple):
    """A character or word, the engine's probability for it, and where it lies: 0 to 1 along its line."""

    text: str
    probability: float
    start: float
    end: float


@dataclass(frozen=True)
class View:
    """One way of showing a line to an engine."""

    stretch: float = 1.0
    margin: float = 1.0
    grey: bool = False

    def crop(self, page: Pixels, box: Box, height: int) -> Pixels:
        box = replace(box, height=box.height * self.margin)
        stretch = self.stretch if box.length > 3 * box.height else max(1, self.stretch)
        strip = box.crop(page, max(_STEP, round(box.length / box.height * height * stretch)), height)
        if self.grey:
            grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
            strip = np.asarray(cv2.cvtColor(cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX), cv2.COLOR_GRAY2RGB))
        return strip


class Recogniser:
    def __init__(self, model: Path) -> None:
        self._network = networks.load(model)
        self._alphabet = ["", *self._network.metadata["character"].splitlines(), " "]

    def read(self, page: Pixels, box: Box, view: View) -> list[Piece]:
        strip = view.crop(page, box, _HEIGHT)
        padded = np.pad(strip, ((0, 0), (0, _STEP + -strip.shape[1] % _STEP), (0, 0)), constant_values=128)
        return self._decode(self._network(padded), _STEP / strip.shape[1])

    def _decode(self, frames: Floats, step: float) -> list[Piece]:
        best = frames.argmax(axis=1)
        sure = frames[np.arange(len(best)), best]
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        pieces = []
        for start, end in zip(starts.tolist(), [*starts[1:].tolist(), len(best)], strict=True):
            if best[start]:
                pieces.append(
                    Piece(self._alphabet[best[start]], float(sure[start:end].max()), start * step, end * step)
                )
        return pieces
