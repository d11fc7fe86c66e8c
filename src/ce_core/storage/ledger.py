"""Which chunks a vector store holds for each page. Stores have no common way to be asked."""

import sqlite3
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from ce_core.model.errors import InputError

FORMAT_VERSION = 1

_TABLE = """CREATE TABLE IF NOT EXISTS chunks (
    source TEXT, question TEXT, page INTEGER, id TEXT, digest TEXT, PRIMARY KEY (source, question, page, id)
)"""


class Slot(NamedTuple):
    """The place of one document. `question` is empty for a transcription, and `page` is -1 for a joined file."""

    source: str
    question: str
    page: int


class Ledger:
    """An SQLite file. A chunk's digest is empty while the store may or may not have it."""

    def __init__(self, path: str | PathLike[str]) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            self._db = sqlite3.connect(path)
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    str(path), f"format version {version} is unknown to this release; upgrade consensus-ocr"
                )
            self._db.executescript(f"{_TABLE}; PRAGMA user_version = {FORMAT_VERSION}")
        except sqlite3.Error as error:
            raise InputError(str(path), f"it can't be used as a ledger: {error}") from error

    def digests(self, slot: Slot) -> dict[str, str]:
        """By the chunks' ids."""
        return dict(self._db.execute("SELECT id, digest FROM chunks WHERE (source, question, page) = (?, ?, ?)", slot))

    def slots(self, source: str | None = None) -> list[Slot]:
        query = "SELECT DISTINCT source, question, page FROM chunks"
        rows: Iterable[tuple[str, str, int]]
        rows = self._db.execute(query) if source is None else self._db.execute(f"{query} WHERE source = ?", [source])
        return [Slot(*row) for row in rows]

    def replace(self, slot: Slot, digests: Mapping[str, str]) -> None:
        with self._db:
            self._db.execute("DELETE FROM chunks WHERE (source, question, page) = (?, ?, ?)", slot)
            self._db.executemany(
                "INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", [(*slot, *row) for row in digests.items()]
            )

    def close(self) -> None:
        self._db.close()
