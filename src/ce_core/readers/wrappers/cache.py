"""Readings on disk, so that no page is paid for twice."""

import hashlib
import json
from dataclasses import replace
from threading import Lock
from weakref import WeakValueDictionary

from ce_core.model.reading import Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader, Wrapper
from ce_core.storage.readings import ReadingStore


class Cached(Wrapper):
    """Keeps readings that have text, by image content, reader identity, prompt and sample number."""

    def __init__(self, inner: Reader, *, store: ReadingStore, sample: int) -> None:
        super().__init__(inner)
        self._store, self._sample = store, sample
        self._turns: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._turns_lock = Lock()

    def read(self, image: PageImage, prompt: str) -> Reading:
        key = self._key(image, prompt)
        with self._turns_lock:
            turn = self._turns.setdefault(key, Lock())
        with turn:  # a copy of a page in flight waits for the original's reading
            if stored := self._store.get(key):
                return replace(stored, usage=Usage(cache_hits=1))
            reading = self.inner.read(image, prompt)
            if reading.usable:
                self._store.put(key, reading)
            return reading

    def holds(self, image: PageImage, prompt: str) -> bool:
        return self._store.get(self._key(image, prompt)) is not None

    def forget(self, image: PageImage, prompt: str) -> None:
        self._store.delete(self._key(image, prompt))

    def _key(self, image: PageImage, prompt: str) -> str:
        return hashlib.sha256(json.dumps([image.digest, self.identity, prompt, self._sample]).encode()).hexdigest()
