"""The cache's files."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Reading

FORMAT_VERSION = 1

_READING = TypeAdapter(Reading)


class ReadingStore:
    """One JSON file a reading, under `FOLDER/v1`. A file appears whole or not at all, so nobody needs a lock."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._folder = Path(folder).expanduser().absolute() / f"v{FORMAT_VERSION}"
        with self._in_use():
            self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, key: str) -> Reading | None:
        """None for a damaged file too, so that the page is read again. Only readings with text are ever stored."""
        with self._in_use(), suppress(FileNotFoundError, ValidationError):
            reading = _READING.validate_json(self._path(key).read_bytes())
            return reading if reading.usable else None
        return None

    def check_room(self, key: str) -> None:
        """Raise now, before a reading is paid for, if it could not be stored."""
        with self._draft(key, b"{}") as draft:
            draft.unlink()

    def put(self, key: str, reading: Reading) -> None:
        with self._draft(key, _READING.dump_json(reading)) as draft:
            draft.replace(self._path(key))

    def delete(self, key: str) -> None:
        with self._in_use():
            self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.json"

    @contextmanager
    def _draft(self, key: str, content: bytes) -> Iterator[Path]:
        draft = self._path(key).with_name(f"{uuid.uuid4().hex}.tmp")
        with self._in_use():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            yield draft

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """A cache that fails stops the run: going on would pay for readings that can't be kept."""
        try:
            yield
        except OSError as error:
            raise ConfigurationError(f"the cache in {self._folder} can't be used: {error}") from error
