"""One page of another program's output, word by word."""

import math
from dataclasses import dataclass, field

from ce_core.model.box import Box, Placed
from ce_core.model.reading import Reading, Span
from ce_core.model.text import UNSPACED, storable

Corners = list[tuple[float, float]]


@dataclass
class OcrPage:
    """`width` and `height` are in the file's own units. Without them, its boxes mean nothing."""

    width: float = 0
    height: float = 0
    _text: str = ""
    _gap: str = ""
    _boxes: list[Placed] = field(default_factory=list)
    _probabilities: list[Span] = field(default_factory=list)

    def new_paragraph(self) -> None:
        self._gap = "\n\n"

    def new_line(self) -> None:
        self._gap = self._gap or "\n"

    def add(
        self, word: str, corners: Corners | None = None, confidence: float | None = None, *, attached: bool = False
    ) -> None:
        """`confidence` is from 0 to 1. Files use other values to say that they have none."""
        if not (word := " ".join(storable(word).split())):
            return
        is_unspaced = UNSPACED.match(word) and UNSPACED.match(self._text[-1:])
        if self._text:
            self._text += self._gap or ("" if attached or is_unspaced else " ")
        start, self._text, self._gap = len(self._text), self._text + word, ""
        if corners and self.width > 0 and self.height > 0 and all(map(math.isfinite, sum(corners, ()))):
            box = Box.around((x / self.width, y / self.height) for x, y in corners)
            self._boxes += [Placed(start, len(self._text), box)] if box.area else []
        if confidence is not None and 0 <= confidence <= 1:
            self._probabilities.append(Span(start, len(self._text), round(confidence, 3)))

    def reading(self) -> Reading:
        return Reading(self._text, probabilities=tuple(self._probabilities), boxes=tuple(self._boxes))


def rectangle(left: float, top: float, width: float, height: float) -> Corners:
    return [(left, top), (left + width, top + height)]
