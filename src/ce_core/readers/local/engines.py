"""The readers of the local panel."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage
from ce_core.readers.local import networks, tesseract
from ce_core.readers.local.layout import layout_of
from ce_core.readers.local.recognition import Recogniser, View
from ce_core.readers.local.transcript import assemble

VIEWS = (View(0.8), View(0.65, 1.1, grey=True), View(0.7, 0.9, grey=True))


@dataclass(frozen=True)
class RapidReader:
    name: str
    view: View
    detector: Path
    recogniser: Path
    local: ClassVar[bool] = True
    identity: ClassVar[None] = None

    def read(self, image: PageImage, prompt: str) -> Reading:
        layout = layout_of(image, self.detector, self.recogniser)
        recogniser = Recogniser(self.recogniser)
        return assemble(
            layout, networks.on_all_cores(lambda box: recogniser.read(layout.page, box, self.view), layout.boxes)
        )


@dataclass(frozen=True)
class TesseractReader:
    name: str
    detector: Path
    recogniser: Path
    local: ClassVar[bool] = True
    identity: ClassVar[None] = None

    def read(self, image: PageImage, prompt: str) -> Reading:
        layout = layout_of(image, self.detector, self.recogniser)
        strips = [View(margin=1.1, grey=True).crop(layout.page, box, 56) for box in layout.boxes]
        return assemble(layout, tesseract.read_lines(strips, "eng"))
