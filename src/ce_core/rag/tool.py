"""Reading scans for an agent, which may reach one folder and nothing else."""

import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, Field

from ce_core.model.checks import is_count
from ce_core.model.consensus import DOUBTFUL
from ce_core.model.errors import ConfigurationError, InputError
from ce_core.model.page import PageResult
from ce_core.model.text import one_line, without_controls
from ce_core.pages.files import find_files
from ce_core.rag.documents import DocumentBuilder
from ce_core.rag.ingestion import Ingestion
from ce_core.rag.metadata import Root
from ce_core.rag.search import with_marks

TOOL_NAME = "read_scan"
TOOL_DESCRIPTION = (
    "Read a scanned PDF or image as Markdown, or list the scans in a folder. Start with the path '.' to see them all. "
    "A word followed by [uncertain] may be misread: say so if your answer rests on it."
)
MAX_PAGES = 5
_MOST_LISTED = 200
# The bracket that opens a page's header. In a page's own text or a file's name, it would forge a status.
_HEADER_BRACKET = re.compile(r"[\[［](?=[^\w\[［]*+page\W*\d)", re.I)


class ToolArguments(BaseModel):
    path: str = Field(description="A file or folder, relative to the archive, such as 'invoices/march.pdf' or '.'")
    first_page: int = Field(1, ge=1, description="The page to start at, counted from 1")


@dataclass(frozen=True)
class ScanTool:
    """Each call reads `max_pages` at most, so that an agent can't run up a bill with one long file."""

    ingestion: Ingestion
    root: Path
    max_pages: int
    password: str | None = None

    @classmethod
    def of(cls, ingestion: Ingestion, root: Root, max_pages: int, password: str | None = None) -> "ScanTool":
        root = ingestion.root if root is None else root
        if not (isinstance(root, str | os.PathLike) and str(root) and Path(root).is_dir()):
            raise ConfigurationError(f"give the tool root=, the one folder that it may read; {root!r} is no folder")
        if not is_count(max_pages, 1):
            raise ConfigurationError(f"max_pages must be 1 or more, and whole, not {max_pages!r}")
        return cls(ingestion, Path(root).resolve(), max_pages, password)

    def read(self, path: str, first_page: int = 1) -> str:
        """An `InputError` from here is shown to the agent, so its message names nothing outside the folder."""
        if not is_count(first_page, 1):
            raise InputError(path, "first_page must be a whole number, from 1")
        if "\0" in path or not self._holds(target := self.root / path):
            raise InputError(path, "it is outside the archive; give a relative path, or '.' to list the scans")
        if os.path.isdir(target):  # noqa: PTH112 (pathlib raises for a name that is too long)
            return self._listing(target)
        wanted, errors = range(first_page - 1, first_page - 1 + self.max_pages), list[InputError]()
        results = self.ingestion.pipeline.read_many(
            [target], pages=wanted, password=self.password, on_error=errors.append
        )
        pages = list(map(self.ingestion.shown, results))
        if not pages:
            raise InputError(path, errors[0].cause if errors else "it has no pages")
        last = pages[-1]
        more = [f"Call again with first_page={last.index + 2} for the rest."] * (last.index + 1 < last.total_pages)
        return "\n\n".join([*map(_described, pages), *more])

    def _holds(self, path: Path) -> bool:
        """Whether the path is below the root, once symbolic links are followed."""
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def _listing(self, folder: Path) -> str:
        remarks: list[str] = []
        found = find_files([os.path.realpath(folder)], on_others=lambda _, remark: remarks.append(remark))
        files = (Path(file) for file in found if isinstance(file, str | Path))
        names = [
            file.relative_to(self.root).as_posix() for file in islice(filter(self._holds, files), _MOST_LISTED + 1)
        ]
        more = ["There are more: list a folder within."] * (len(names) > _MOST_LISTED)
        lines = [*(names[:_MOST_LISTED] or ["This folder has no scans."]), *more, *remarks]
        return "\n".join(_inert(one_line(line)) for line in lines)


def _described(page: PageResult) -> str:
    documents = DocumentBuilder(format="markdown").documents([page])
    text = "".join(with_marks(document.text, document.metadata, DOUBTFUL) for document in documents)
    return f"[page {page.index + 1} of {page.total_pages}: {page.status}]\n{_inert(text)}".rstrip()


def _inert(text: str) -> str:
    """Text from a file, without terminal controls or anything that passes for a page's header."""
    return _HEADER_BRACKET.sub("(", without_controls(text))
