"""Replies made safe to compare and to store."""

from dataclasses import replace

from ce_core.model.reading import Outcome, Reading
from ce_core.model.text import storable
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader, Wrapper


class Sanitised(Wrapper):
    """Turns away endless replies, and replaces NUL and the half characters that a cut-off JSON escape leaves."""

    def __init__(self, inner: Reader, *, max_chars: int) -> None:
        super().__init__(inner)
        self._max_chars = max_chars

    def read(self, image: PageImage, prompt: str) -> Reading:
        reading = self.inner.read(image, prompt)
        if len(reading.text) > self._max_chars:
            reason = f"{len(reading.text):,} characters; Limits.max_reading_chars is {self._max_chars:,}"
            return Reading(outcome=Outcome.IMPLAUSIBLE, reason=reason, usage=reading.usage)
        return replace(reading, text=storable(reading.text), reason=reading.reason and storable(reading.reason))
