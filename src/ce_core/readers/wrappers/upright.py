"""Pages turned the right way up, since models read much worse sideways."""

from collections.abc import Callable
from dataclasses import replace

from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader, Wrapper


class Upright(Wrapper):
    """It sits inside the cache, so a page that was paid for as it lay is not asked for again."""

    def __init__(self, inner: Reader, *, quarter_turns: Callable[[PageImage], int]) -> None:
        super().__init__(inner)
        self._quarter_turns = quarter_turns

    def read(self, image: PageImage, prompt: str) -> Reading:
        if not (image.origin and (turns := self._quarter_turns(image))):  # one with no origin is made of upright crops
            return self.inner.read(image, prompt)
        reading = self.inner.read(image.turned(turns), prompt)
        return replace(reading, boxes=tuple(each._replace(box=each.box.turned(turns)) for each in reading.boxes))
