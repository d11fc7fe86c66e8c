"""Readings on disk, so that no page is paid for twice."""

import hashlib
import json
from dataclasses import replace
from threading import Lock
from weakref import WeakValueDictionary

from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.model.text import storable
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import BROKEN_OFF, Reader, Wrapper
from ce_core.storage.readings import ReadingStore


class Cached(Wrapper):
    """Keeps readings that have text, by image content, reader identity, prompt and sample number."""

    def __init__(self, inner: Reader, *, store: ReadingStore, sample: int, former_identity: str | None) -> None:
        super().__init__(inner)
        self._store, self._sample, self._former_identity = store, sample, former_identity
        self._turns: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._turns_lock = Lock()

    def read(self, image: PageImage, prompt: str) -> Reading:
        key = self._key(image, prompt, self.identity)
        with self._turns_lock:
            turn = self._turns.setdefault(key, Lock())
        with turn:  # a copy of a page in flight waits for the original's reading
            if stored := self.stored(image, prompt):
                return replace(stored, text=storable(stored.text), usage=Usage(cache_hits=1, cost=0.0))
            self._store.check_room(key)
            reading = self.inner.read(image, prompt)
            if _would_recur(reading):
                self._store.put(key, reading)
            return reading

    def forget(self, image: PageImage, prompt: str) -> None:
        for identity in filter(None, (self.identity, self._former_identity)):
            self._store.delete(self._key(image, prompt, identity))

    def stored(self, image: PageImage, prompt: str) -> Reading | None:
        stored = self._store.get(self._key(image, prompt, self.identity))
        if stored or not self._former_identity:
            return stored
        former = self._store.get(self._key(image, prompt, self._former_identity))
        return former if former and former.outcome is Outcome.COMPLETE else None

    def _key(self, image: PageImage, prompt: str, identity: str | None) -> str:
        return hashlib.sha256(json.dumps([image.digest, identity, prompt, self._sample]).encode()).hexdigest()


def _would_recur(reading: Reading) -> bool:
    """Whether it is this model's answer to this page, and not an accident of the moment."""
    return reading.usable and not reading.fallback and not (reading.reason or "").startswith(BROKEN_OFF)
