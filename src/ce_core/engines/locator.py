"""The local engine as one who finds words and turns pages, for readers that can do neither."""

from collections.abc import Sequence
from dataclasses import replace

from ce_core.engines.languages import BUNDLED, HAN, foreign_letters
from ce_core.engines.lineup import line_up
from ce_core.engines.reader import LocalReader, RapidOCR
from ce_core.engines.recognition.view import View
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader

_QUICK = View(stretch=0.5, margin=0.8)  # the text is only matched, so a slip costs little


class Locator:
    """The panel's first local reader, whose work is then shared. Failing that, one quick view of RapidOCR's."""

    def __init__(self, panel: Sequence[Reader]) -> None:
        own = [reader for reader in panel if isinstance(reader, LocalReader)]
        self.reader = own[0] if own else _quick_reader()

    def quarter_turns(self, image: PageImage) -> int:
        """How often the page must be turned anticlockwise to be upright."""
        turns = self.reader.analyser.layout(image).quarter_turns
        if turns == 1:  # so must Chinese or Japanese that is set in columns, but that is upright for a model
            text = self.reader.read(image, "").text
            return 0 if 2 * len(HAN.findall(text)) > len(text) else turns
        return turns

    def can_read(self, word: str) -> bool:
        return word.isascii() or not foreign_letters(word, self.reader.engine.scripts or BUNDLED.scripts)


def _quick_reader() -> LocalReader:
    [reader, *_] = line_up(use_tesseract=False, languages=None, model_folder=None)
    engine = RapidOCR(reader.analyser, BUNDLED.scripts, looks_again=False)
    identity = f"{_QUICK} of {reader.identity}"
    return replace(reader, name="locator", identity=identity, engine=engine, view=_QUICK, guide=None)
