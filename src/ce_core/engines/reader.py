"""The engines of the local panel, and the reader that shows one of them one view of a page."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import ClassVar, Protocol

from ce_core.engines import networks
from ce_core.engines.languages import HAN, foreign_letters
from ce_core.engines.layout.analyser import LayoutAnalyser
from ce_core.engines.layout.layout import Layout
from ce_core.engines.recognition import tesseract
from ce_core.engines.recognition.recogniser import Recogniser
from ce_core.engines.recognition.second_look import look_again
from ce_core.engines.recognition.view import Token, View
from ce_core.engines.structure.structure import Structure
from ce_core.engines.transcript import assemble
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage

_SURE, _CERTAIN = 0.8, 0.98
_FOREIGN_PAGE = 0.2  # the share of letters in other scripts at which an engine stands aside


class Engine(Protocol):
    @property
    def scripts(self) -> frozenset[str] | None:
        """The scripts that it can write, if we know them."""

    @property
    def views(self) -> tuple[View, ...]: ...

    def read(self, layout: Layout, view: View) -> list[list[Token]]:
        """What it reads in each of the layout's boxes."""


@dataclass(frozen=True)
class RapidOCR:
    """`expects_han` says that Chinese or Japanese was asked for. Otherwise the page must show that it has them."""

    analyser: LayoutAnalyser
    scripts: frozenset[str]
    expects_han: bool = False
    looks_again: bool = True
    views: ClassVar = (
        View(stretch=0.8),
        View(stretch=0.55, margin=0.8, clean=True),
        View(stretch=0.68, margin=0.95, clean=True, blur=0.7),
    )

    def read(self, layout: Layout, view: View) -> list[list[Token]]:
        recogniser, boxes = Recogniser(self.analyser.recogniser), layout.boxes
        lines = networks.on_all_cores(lambda box: recogniser.read(layout.page_of(box), box, view), boxes)
        if not self.looks_again:
            return lines
        # Stars, rules and scribbles look like Chinese characters.
        without_han = not (self.expects_han or any(map(_has_han_word, lines)))

        def finish(at: int) -> list[Token]:
            box, line = boxes[at], lines[at]
            read = partial(recogniser.read, layout.page_of(box), without_han=without_han)
            return look_again(read(box, view) if without_han and _has_stray_han(line) else line, box, view, read)

        return networks.on_all_cores(finish, range(len(boxes)))


def _has_han_word(line: list[Token]) -> bool:
    sure = [token.text if token.probability >= _CERTAIN and HAN.match(token.text) else "" for token in line]
    return any(first and second and first != second for first, second in pairwise(sure))


def _has_stray_han(line: list[Token]) -> bool:
    """One sure character may be quoted in a sentence. A run of them is a row of stars."""
    han = [token.probability for token in line if HAN.match(token.text)]
    return len(han) > 1 or min(han, default=1) < _CERTAIN


@dataclass(frozen=True)
class Tesseract:
    languages: tuple[str, ...]
    scripts: frozenset[str] | None
    views: ClassVar = (
        View(clean=True, blur=0.8),
        View(height=40, margin=0.9, clean=True),
        View(height=64, stretch=0.9, margin=1.1, clean=True),
    )

    def read(self, layout: Layout, view: View) -> list[list[Token]]:
        return tesseract.read_lines([view.crop(layout.page_of(box), box) for box in layout.boxes], self.languages)


@dataclass(frozen=True)
class LocalReader:
    """One engine reading one view of every line.

    Attributes:
        other_engine: The panel's other engine, if it knows scripts that this one does not. An engine that is shown
            such a script answers with look-alikes from its own, which must not outvote the right letters.
        guide: The engine from whose first view the page's structure is found; None to find none.
    """

    name: str
    identity: str
    analyser: LayoutAnalyser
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
        lines = [
            [token._replace(probability=0) for token in line] if at in foreign else line
            for at, line in enumerate(self._lines(image, self.engine, self.view))
        ]
        return assemble(self.analyser.layout(image), lines, self._structure(image, self.guide) if self.guide else None)

    def _structure(self, image: PageImage, guide: Engine) -> Structure:
        layout, lines = self.analyser.layout(image), self._lines(image, guide, guide.views[0])
        right_to_left = self.analyser.right_to_left
        return image.once((self.analyser, guide), lambda: Structure.of(layout, lines, right_to_left=right_to_left))

    def _lines(self, image: PageImage, engine: Engine, view: View) -> list[list[Token]]:
        return image.once((self.analyser, engine, view), lambda: engine.read(self.analyser.layout(image), view))

    def _foreign_lines(self, image: PageImage) -> set[int] | None:
        """The lines in which the other engine is sure of another script; None if that goes for the page as a whole."""
        if not (self.other_engine and (scripts := self.engine.scripts)):
            return set()
        lines = self._lines(image, self.other_engine, self.other_engine.views[0])
        texts = ["".join(token.text for token in line if token.probability >= _SURE) for line in lines]

        def is_foreign(text: str) -> bool:
            return foreign_letters(text, scripts) > _FOREIGN_PAGE * sum(map(str.isalpha, text))

        return None if is_foreign("".join(texts)) else {at for at, text in enumerate(texts) if is_foreign(text)}
