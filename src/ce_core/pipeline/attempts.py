"""Counting the attempts at a piece of work whose process may die."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Attempts:
    """Each attempt leaves a byte in a file until it ends, so the file's size counts those that never did."""

    def __init__(self, folder: Path, *work: object) -> None:
        self._marker = folder / hashlib.sha256(json.dumps(work).encode()).hexdigest()

    @property
    def deaths(self) -> int:
        return self._marker.stat().st_size if self._marker.exists() else 0

    @contextmanager
    def one_more(self) -> Iterator[None]:
        with self._marker.open("ab") as file:
            file.write(b".")
        yield
        self._marker.unlink(missing_ok=True)
