"""Readings on disk, so that no page is paid for twice."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from pydantic import TypeAdapter, ValidationError

from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader, Wrapper

FORMAT_VERSION = 1

_READING = TypeAdapter(Reading)


class ReadingStore:
    """One JSON file a reading, under `FOLDER/v1`. A file appears whole or not at all, so nobody needs a lock."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._folder = Path(folder).expanduser().absolute() / f"v{FORMAT_VERSION}"
        with self._in_use():
            self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> Reading | None:
        with self._in_use(), suppress(FileNotFoundError, ValidationError):  # a damaged file is read again
            return _READING.validate_json(self._path(key).read_bytes())
        return None

    def put(self, key: str, reading: Reading) -> None:
        path = self._path(key)
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        with self._in_use():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_READING.dump_json(reading))
            draft.replace(path)

    def delete(self, key: str) -> None:
        with self._in_use():
            self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.json"

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """A cache that fails stops the run: going on would pay for readings that can't be kept."""
        try:
            yield
        except OSError as error:
            raise ConfigurationError(f"the cache in {self._folder} can't be used: {error}") from error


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
