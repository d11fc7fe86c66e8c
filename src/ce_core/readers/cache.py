"""Readings on disk, so that no page is paid for twice."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import diskcache
from pydantic import TypeAdapter, ValidationError

from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader, Wrapper

FORMAT_VERSION = 1

_READING = TypeAdapter(Reading)


class _TextOnly(diskcache.Disk):  # type: ignore[misc]
    """Keeps each value in its database row, and never unpickles one: a cache folder may be shared."""

    def store(self, value: str, read: bool, key: object = None) -> tuple[int, int, None, str]:
        return 0, diskcache.core.MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        return value


class ReadingStore:
    """Readings as JSON in SQLite, under `FOLDER/v1`. Safe across threads, processes and kills; never evicts."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._folder = Path(folder).expanduser() / f"v{FORMAT_VERSION}"
        self._lock = Lock()
        with self._in_use():
            self._rows = diskcache.Cache(str(self._folder), disk=_TextOnly, eviction_policy="none")

    def get(self, key: str) -> Reading | None:
        with self._in_use():
            row = self._rows.get(key, retry=True)
        with suppress(ValidationError):  # a damaged row is read again, and overwritten
            return None if row is None else _READING.validate_json(row)
        return None

    def put(self, key: str, reading: Reading) -> None:
        with self._in_use():
            self._rows.set(key, _READING.dump_json(reading).decode(), retry=True)

    def delete(self, key: str) -> None:
        with self._in_use():
            self._rows.delete(key, retry=True)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """A cache that fails stops the run: going on would pay for readings that can't be kept."""
        try:
            with self._lock:
                yield
                self._rows.close()  # connections are per thread, and our threads are short-lived
        except (OSError, sqlite3.Error) as error:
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
