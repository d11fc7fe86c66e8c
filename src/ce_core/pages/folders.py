"""Finding the pages' files in folders."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ce_core.model.text import one_line
from ce_core.pages.formats import HEAD_BYTES, SUFFIXES, format_of
from ce_core.pages.source import Source

log = logging.getLogger("ce_core")


def _warn(folder: str, remark: str) -> None:
    log.warning("In %r: %s", folder, remark)


def find_files(sources: Iterable[Source], *, on_others: Callable[[str, str], object] = _warn) -> Iterator[Source]:
    """Replace each folder by the files in it and below it, in natural order. Other sources pass through.

    A file counts if its content or its name says that it holds pages, so a damaged .pdf is reported when it is opened.
    Hidden files are ignored. If a folder has other files, `on_others` gets the folder and a sentence that counts them.
    """
    for source in sources:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112 (pathlib takes "" for ".")
            others: Counter[str] = Counter()
            yield from _walk(Path(source), set(), others)
            if total := others.total():
                kinds = one_line(", ".join(f"{count} {kind}" for kind, count in others.most_common()))
                on_others(os.fspath(source), f"Skipped {total} file(s) that are neither PDFs nor images: {kinds}")
        else:
            yield source


def _walk(folder: Path, seen: set[Path], others: Counter[str]) -> Iterator[Path]:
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
            yield from _walk(entry, seen, others)
        elif entry.suffix.lower() in SUFFIXES or (entry.is_file() and may_hold_pages(entry)):
            yield entry
        else:
            others[entry.suffix.lower() or "without a suffix"] += 1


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
