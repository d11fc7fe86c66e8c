"""A reader of the local panel: one engine, reading one view of each line of a page."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ce_core.engines.languages import foreign_letters
from ce_core.engines.layout.protocol import Layout, LayoutFinder
from ce_core.engines.layout.raised_marks import with_raised
from ce_core.engines.lines import LineBox, Token
from ce_core.engines.scanned_page import ScannedPage
from ce_core.engines.transcript import transcribe
from ce_core.engines.views import Engine, View
from ce_core.model.consensus import DOUBTFUL
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage


@dataclass(frozen=True)
class SharedWork:
    """The results for a page that several readers of one panel need. Each is computed once, and kept with the page."""

    finder: LayoutFinder
    right_to_left: bool = False

    def __hash__(self) -> int:
        return hash(self.finder.identity)  # a user's finder need not be hashable

    def layout(self, image: PageImage) -> Layout:
        return image.once(self, lambda: self.finder.find(np.asarray(image.pixels)))

    def tokens(self, image: PageImage, engine: Engine, view: View) -> dict[LineBox, list[Token]]:
        layout = self.layout(image)

        def read() -> dict[LineBox, list[Token]]:
            lines = zip(layout.boxes, engine.read(layout.lines, view), strict=True)
            return {box: with_raised(tokens, layout.raised.get(box, ())) for box, tokens in lines}

        return image.once((self, engine, view), read)

    def structure(self, image: PageImage, guide: Engine) -> ScannedPage:
        layout, tokens = self.layout(image), self.tokens(image, guide, guide.views[0])
        return image.once((self, guide), lambda: ScannedPage(layout, tokens, right_to_left=self.right_to_left))


@dataclass(frozen=True)
class LocalReader:
    """One engine reading one view of every line.

    Attributes:
        other_engine: The panel's other engine, if it knows scripts that this one does not. An engine that is shown
            an unknown script answers with look-alikes from its own, which must not outvote the right letters.
        guide: The engine from whose first view the page's structure is found; None to find no structure.
    """

    name: str
    identity: str
    shared: SharedWork
    engine: Engine
    view: View
    other_engine: Engine | None = None
    guide: Engine | None = None
    kind: ClassVar = "engine"
    local: ClassVar = True

    def read(self, image: PageImage, prompt: str) -> Reading:
        foreign = self._foreign_lines(image)
        if foreign is None:
            return Reading(outcome=Outcome.SKIPPED, reason="the page is in a script that it can't read")
        lines = {
            box: [token._replace(probability=0) for token in tokens] if box in foreign else tokens
            for box, tokens in self.shared.tokens(image, self.engine, self.view).items()
        }
        structure = self.shared.structure(image, self.guide) if self.guide else None
        return transcribe(self.shared.layout(image), lines, structure)

    def _foreign_lines(self, image: PageImage) -> set[LineBox] | None:
        """The lines that the other engine reads in a script that this one lacks; None if the whole page is."""
        if not (self.other_engine and (scripts := self.engine.scripts)):
            return set()
        lines = self.shared.tokens(image, self.other_engine, self.other_engine.views[0])
        texts = {box: "".join(t.text for t in tokens if t.probability >= DOUBTFUL) for box, tokens in lines.items()}

        def is_foreign(text: str) -> bool:
            return 5 * foreign_letters(text, scripts) > sum(map(str.isalpha, text))

        return None if is_foreign("".join(texts.values())) else {box for box, text in texts.items() if is_foreign(text)}
