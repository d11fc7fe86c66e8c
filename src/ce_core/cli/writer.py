"""Results, to stdout or a file."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TextIO

from rich.text import Text

from ce_core.cli.terminal import out, plain, plain_json
from ce_core.model.consensus import Word
from ce_core.model.page import PageResult
from ce_core.review.display import pieces

DOUBT_STYLE = "black on yellow"


class Writer(ExitStack):
    """Writes each page as it arrives. In text, a form feed ends each page, as with pdftotext and Tesseract.

    The file is opened with the first page, so that a run that can't start leaves earlier results alone.
    """

    def __init__(self, path: Path | None, format: str | None, *, brackets: bool = False) -> None:
        super().__init__()
        self._path, self._brackets = path, brackets
        self._as_json = format == "jsonl" if format else bool(path and path.suffix.lower() == ".jsonl")

    def write(self, page: PageResult) -> None:
        if self._as_json:
            self._file.write(plain_json(page.model_dump_json()) + "\n")
        elif self._path is None and out.is_terminal:
            out.print(_highlighted(page), end="\n\n")
        else:
            self._file.write((_bracketed(page) if self._brackets else plain(page.text)) + "\n\f")
        self._file.flush()

    @cached_property
    def _file(self) -> TextIO:
        return self.enter_context(self._path.open("w", encoding="utf-8")) if self._path else sys.stdout


def _highlighted(page: PageResult) -> Text:
    return Text.assemble(*((plain(text), DOUBT_STYLE if word else "") for text, word in _doubts(page)))


def _bracketed(page: PageResult) -> str:
    return plain("".join(f"⟦{text}⟧" if word else text for text, word in _doubts(page)))


def _doubts(page: PageResult) -> Iterator[tuple[str, Word | None]]:
    return pieces(page.text, (word for word in page.words if word.doubtful))
