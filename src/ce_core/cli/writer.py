"""Results, to stdout or a file."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from rich.text import Text

from ce_core.cli.terminal import out, plain_json
from ce_core.model.consensus import Word
from ce_core.model.display import pieces
from ce_core.model.errors import InputError
from ce_core.model.json_text import dumps
from ce_core.model.page import PageResult, Status
from ce_core.model.text import without_controls
from ce_core.storage.earlier import EarlierResults
from ce_core.storage.output import Output

DOUBT_STYLE = "black on yellow"
_BY_SUFFIX = {".jsonl": "jsonl", ".md": "markdown"}


class Writer(ExitStack):
    """Writes each page as it arrives. In text, a form feed ends each page, as with pdftotext and Tesseract.

    What an earlier output has on the pages and files that can't be read now is never lost: results are carried over,
    and text, whose pages can't be told apart, is not replaced.
    """

    def __init__(self, path: Path | None, format: str | None, *, brackets: bool = False) -> None:
        super().__init__()
        self._brackets, self._is_whole, self._pages = brackets, True, 0
        format = format or _BY_SUFFIX.get(path.suffix.lower() if path else "")
        self._as_json, self._as_markdown = format == "jsonl", format == "markdown"
        self._as_values = format == "values"  # of records
        self._page_end = "\n\n" if self._as_markdown else "\n\f"
        self._output = self.enter_context(Output(path)) if path else None
        self._earlier = EarlierResults(self._output.earlier if self._output else None)

    def write(self, page: PageResult) -> None:
        self._pages += 1
        self._is_whole &= page.status is not Status.FAILED
        page = page.as_markdown() if self._as_markdown else page
        if self._as_json:
            self._put(plain_json(self._earlier.unless_failed(page).model_dump_json()) + "\n")
        elif self._as_values:
            self._put(plain_json(dumps(page.value, indent=None)) + "\n")
        elif self._output is None and out.is_terminal:
            out.print(_highlighted(page), end="\n\n")
        else:
            self._put((_bracketed(page) if self._brackets else without_controls(page.text)) + self._page_end)

    def bad_file(self, error: InputError) -> None:
        self._is_whole = False
        for page in self._earlier.of_file(error.source) if self._as_json else ():
            self.write(page)

    def finish(self) -> None:
        if self._output and self._pages and (self._as_json or self._is_whole):
            self._output.commit()

    def _put(self, text: str) -> None:
        if self._output:
            self._output.write(text)
        else:
            print(text, end="", flush=True)


def _highlighted(page: PageResult) -> Text:
    return Text.assemble(*((without_controls(text), DOUBT_STYLE if word else "") for text, word in _doubts(page)))


def _bracketed(page: PageResult) -> str:
    return without_controls("".join(f"⟦{text}⟧" if word else text for text, word in _doubts(page)))


def _doubts(page: PageResult) -> Iterator[tuple[str, Word | None]]:
    return pieces(page.text, (word for word in page.words if word.doubtful))
