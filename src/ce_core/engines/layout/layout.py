"""What all local readers share about a page."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.layout.order import Paragraph
from ce_core.engines.layout.other_ink import Overprint
from ce_core.engines.line_box import LineBox, Symbol
from ce_core.engines.networks import Pixels


@dataclass(frozen=True)
class Layout:
    """An upright page, its lines in reading order, and its ink.

    Attributes:
        quarter_turns: How often the page image was turned anticlockwise to be upright.
        overprint: Stamps and watermarks, which `page` is rid of. Their lines are the last paragraphs.
        strikes: The struck stretches of a line, from 0 to 1 along it.
        indents: By how many characters a line of code is set in.
        tilt: The angle at which the lines run on `page`.
    """

    page: Pixels
    paragraphs: list[Paragraph]
    components: Components
    quarter_turns: int = 0
    overprint: Overprint | None = None
    strikes: Mapping[LineBox, list[tuple[float, float]]] = field(default_factory=dict)
    indents: Mapping[LineBox, int] = field(default_factory=dict)
    tilt: float = 0
    _ink: dict[LineBox, Components] = field(default_factory=dict)

    def on_image(self, x: float, y: float) -> tuple[float, float]:
        """A pixel of the upright page, in fractions of the page image as it was given."""
        x, y = (x + 0.5) / self.page.shape[1], (y + 0.5) / self.page.shape[0]
        for _ in range(self.quarter_turns):
            x, y = 1 - y, x
        return x, y

    @property
    def boxes(self) -> list[LineBox]:
        """The lines that are for the engines to read."""
        return [box for paragraph in self.paragraphs for row in paragraph for box in row if not isinstance(box, Symbol)]

    def ink_in(self, box: LineBox) -> Components:
        """What a line holds. The main text's ink is none of a stamp's."""
        if box not in self._ink:
            self._ink[box] = self.components[np.arange(0)] if self.is_overprint(box) else self.components.inside(box)
        return self._ink[box]

    def is_overprint(self, box: LineBox) -> bool:
        return self.overprint is not None and box in self.overprint.lines

    def page_of(self, box: LineBox) -> Pixels:
        """The picture in which a line is read."""
        return self.overprint.page if self.overprint and self.is_overprint(box) else self.page
