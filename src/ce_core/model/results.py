"""Stored results: JSON Lines, one `PageResult` a line."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ce_core.model.errors import InputError
from ce_core.model.page import PageResult

Record = TypeVar("Record", bound=BaseModel)


def save_results(pages: Iterable[PageResult], path: str | PathLike[str]) -> None:
    """Write each page as it arrives, so that an interrupted run keeps what it had read."""
    with Path(path).open("w", encoding="utf-8", buffering=1) as file:
        file.writelines(page.model_dump_json() + "\n" for page in pages)


def load_results(path: str | PathLike[str]) -> Iterator[PageResult]:
    """The pages in a file from `save_results` or `ce-ocr read --format jsonl`, lazily."""
    return load_lines(path, PageResult)


def load_lines(path: str | PathLike[str], kind: type[Record]) -> Iterator[Record]:
    """The records of a JSON Lines file. A bad one raises an `InputError` that names its line."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield parse(line, kind, f"{path}, line {number}")
    except OSError as error:
        raise InputError(str(path), error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        raise InputError(str(path), "not UTF-8 text") from error


def parse(json: str, kind: type[Record], where: str) -> Record:
    """One stored record, or an `InputError` that names its first fault."""
    try:
        return kind.model_validate_json(json)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("version",):
            cause = f"format version {fault['input']!r} is unknown to this release; upgrade consensus-ocr"
        else:
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(where, cause) from error
