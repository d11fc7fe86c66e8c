"""Finding the pages' files in folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ce_core.pages.formats import HEAD_BYTES, SUFFIXES, format_of
from ce_core.pages.source import Source


def find_files(sources: Iterable[Source]) -> Iterator[Source]:
    """Replace each folder by the files in it and below it, in natural order. Other sources pass through.

    Hidden files are left out, and so are files that are neither pages by content nor named like pages:
    a damaged .pdf is still reported by whoever opens it, and a .txt is not.
    """
    for source in sources:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112 (pathlib takes "" for ".")
            yield from _walk(Path(source), seen=set())
        else:
            yield source


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:  # a link back to a folder already read
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir(), key=_natural_key)
    except OSError:
        yield folder  # opening it reports the cause, and the batch goes on
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _walk(entry, seen)
        elif entry.suffix.lower() in SUFFIXES or (entry.is_file() and may_hold_pages(entry)):
            yield entry


def may_hold_pages(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return format_of(file.read(HEAD_BYTES)) is not None
    except OSError:
        return True  # reported when it is opened, rather than lost


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sorts page2 before page10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], path.name
