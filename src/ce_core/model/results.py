"""Stored results: JSON Lines, one `PageResult` a line, or Parquet with that line in a column."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from ce_core.model.errors import InputError, needs_extra
from ce_core.model.page import PageResult

Record = TypeVar("Record", bound=BaseModel)


def save_results(pages: Iterable[PageResult], path: str | PathLike[str]) -> None:
    """Write each page as it arrives, so that an interrupted run keeps what it had read."""
    with Path(path).open("w", encoding="utf-8", buffering=1) as file:
        file.writelines(page.model_dump_json() + "\n" for page in pages)


def load_results(path: str | PathLike[str]) -> Iterator[PageResult]:
    """Stored pages, lazily: a file from `save_results` or `ce-ocr read`, or a folder from `read_on_ray`."""
    path = Path(path)
    files = sorted([*path.glob("*.jsonl"), *path.glob("*.parquet")]) if path.is_dir() else [path]
    if not files:
        raise InputError(str(path), "the folder holds no .jsonl or .parquet files")
    for file in files:
        yield from _load_parquet(file) if file.suffix == ".parquet" else load_lines(file, PageResult)


def _load_parquet(path: Path) -> Iterator[PageResult]:
    with needs_extra("ray"):
        from pyarrow import ArrowException, parquet
    try:
        results = parquet.read_table(path, columns=["result"])["result"]
    except (OSError, ArrowException) as error:
        raise InputError(str(path), "not a Parquet file of results, with a `result` column") from error
    for number, json in enumerate(results, 1):
        yield parse(json.as_py(), PageResult, f"{path}, row {number}")


def load_lines(path: str | PathLike[str], kind: type[Record]) -> Iterator[Record]:
    """The records of a JSON Lines file. A bad one raises an `InputError` that names its line."""
    with reading_text(path) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield parse(line, kind, f"{path}, line {number}")


@contextmanager
def reading_text(path: str | PathLike[str]) -> Iterator[TextIO]:
    """A user's text file, with any failure to read it raised as an `InputError`."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(str(path), error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        raise InputError(str(path), "not UTF-8 text; save it as UTF-8") from error


def parse(json: str, kind: type[Record], where: str) -> Record:
    """One stored record, or an `InputError` that names a fault."""
    try:
        return kind.model_validate_json(json)
    except ValidationError as error:
        # Of a union's branches, the one that got furthest has the real fault.
        fault = max(error.errors(), key=lambda fault: (fault["loc"] == ("version",), len(fault["loc"])))
        if fault["loc"] == ("version",) and isinstance(fault["input"], int):
            cause = f"format version {fault['input']!r} is unknown to this release; upgrade consensus-ocr"
        else:
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(where, cause) from error
