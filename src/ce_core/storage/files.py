"""Reading users' text and JSON files, with errors that name the file and the line."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from ce_core.model.errors import InputError

Stored = TypeVar("Stored", bound=BaseModel)


def load_lines(path: str | PathLike[str], kind: type[Stored]) -> Iterator[Stored]:
    """The records of a JSON Lines file. A bad record raises an `InputError` that names its line."""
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


def parse(json: str, kind: type[Stored], where: str) -> Stored:
    """One stored record, or an `InputError` that names a fault."""
    try:
        return kind.model_validate_json(json)
    except ValidationError as error:
        # pydantic reports a fault for each branch of a union. The deepest fault is the informative one.
        fault = max(error.errors(), key=lambda fault: (fault["loc"] == ("version",), len(fault["loc"])))
        if fault["loc"] == ("version",) and isinstance(fault["input"], int):
            cause = f"format version {fault['input']!r} is unknown to this release; upgrade consensus-ocr"
        else:
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        raise InputError(where, cause) from error
