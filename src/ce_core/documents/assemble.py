"""From the results of a file's pages to its document."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import median

from ce_core.documents.document import Document
from ce_core.documents.figures import with_figures
from ce_core.documents.flow import Flow
from ce_core.documents.footnotes import Footnotes
from ce_core.documents.line_numbers import set_line_numbers_aside
from ce_core.documents.outline import titles_in_contents
from ce_core.documents.prose import Spellings
from ce_core.documents.running import set_running_lines_aside
from ce_core.documents.sheet import Sheet
from ce_core.model.blocks import Block
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult, Status, status_of


def assemble(pages: Iterable[PageResult]) -> Document:
    """One document from the results of one file's pages, fresh or stored, in any order. No model is called.

    Running headers and footers are set apart. Paragraphs and tables that cross a page become one block, and the
    headings get one outline. A page that failed or is not among the results is a block of the kind "gap".

    Raises:
        ConfigurationError: There are no pages, or they are answers, records, or of several files.
    """
    assembler = Assembler()
    for page in pages:
        assembler.add(page)
    return assembler.document()


@dataclass
class Assembler:
    """Takes a file's pages one at a time, and keeps only what the document needs of each."""

    _source: str | None = None
    _total_pages: int = 0
    _statuses: dict[int, Status] = field(default_factory=dict)
    _sheets: list[Sheet] = field(default_factory=list)
    _doubts: list[Doubt] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self._statuses

    @property
    def is_whole(self) -> bool:
        """Whether every page of the file has come."""
        return 0 < len(self._statuses) == self._total_pages

    def takes(self, page: PageResult) -> bool:
        """Whether a page is of the same file, and has not come yet."""
        return self._source in (None, page.source) and page.index not in self._statuses

    def add(self, page: PageResult) -> None:
        if not isinstance(page, PageResult):
            raise ConfigurationError(f"assemble takes the results of pages, not {type(page).__name__}")
        if page.question is not None or page.json_schema is not None:
            raise ConfigurationError("a document is made of transcribed pages, not of answers or records")
        if self._source not in (None, page.source):
            raise ConfigurationError(f"a document is made of one file, not of {self._source!r} and {page.source!r}")
        if page.index in self._statuses:
            raise ConfigurationError(f"page {page.index + 1} of {page.source!r} is given twice")
        self._source, self._total_pages = page.source, max(self._total_pages, page.total_pages, page.index + 1)
        self._statuses[page.index] = page.status
        self._doubts += (replace(doubt, page=page.index) for doubt in page.doubts)
        if page.status is not Status.FAILED and (page.text.strip() or page.figures):
            self._sheets.append(Sheet.of(page))

    def document(self) -> Document:
        """The document of the pages so far. It can be asked for once."""
        if self._source is None:
            raise ConfigurationError("there are no pages to make a document of")
        sheets, self._sheets = sorted(self._sheets, key=lambda sheet: sheet.index), []
        gaps = list(self._gaps())
        blocks, found = _blocks_of(sheets, gaps)
        missing = [Doubt(Cause.MISSING_PAGE, gap.text.strip("[]").lower()) for gap in gaps if gap.label == "missing"]
        doubts = (*sorted([*self._doubts, *found], key=lambda doubt: doubt.page or 0), *missing)
        statuses = set(self._statuses.values())
        status = status_of(doubts, is_rewritten=Status.CORRECTED in statuses)
        by_page = {
            index: [Doubt(Cause.NO_READING)] * (index not in self._statuses) for index in range(self._total_pages)
        }
        for doubt in (*self._doubts, *found):
            by_page[doubt.page or 0].append(doubt)
        return Document(
            source=self._source,
            total_pages=self._total_pages,
            blocks=tuple(blocks),
            doubts=doubts,
            status=Status.BLANK if statuses == {Status.BLANK} and not gaps else status,
            page_statuses={
                index: status_of(own, is_rewritten=self._statuses.get(index) is Status.CORRECTED)
                for index, own in by_page.items()
                if self._statuses.get(index) is not Status.BLANK
            },
        )

    def _gaps(self) -> Iterator[Block]:
        """A block for each failed page, and one for each run of missing pages."""
        for status, run in groupby(range(self._total_pages), self._statuses.get):
            first, *rest = indices = list(run)
            if status is Status.FAILED:
                for index in indices:
                    yield Block(kind="gap", text=f"[Page {index + 1} could not be read]", page=index, label="failed")
            elif status is None:
                pages = f"Pages {first + 1} to {rest[-1] + 1} are" if rest else f"Page {first + 1} is"
                yield Block(kind="gap", text=f"[{pages} missing]", page=first, label="missing")


def _blocks_of(sheets: list[Sheet], gaps: list[Block]) -> tuple[list[Block], list[Doubt]]:
    """Empties both lists as it goes, so that a long file's words are not held twice."""
    sizes = [sheet.body_size for sheet in sheets if sheet.body_size]
    for sheet in sheets:
        if not sheet.body_size:
            sheet.body_size = median(sizes) if sizes else _usual_size(sheet)
    set_running_lines_aside(sheets)
    for sheet in sheets:
        set_line_numbers_aside(sheet)
    flow = Flow(Spellings(sheet.text for sheet in sheets), titles_in_contents(sheets))
    footnotes, gaps = Footnotes(), gaps[::-1]
    sheets.reverse()
    while sheets or gaps:
        if gaps and (not sheets or (gaps[-1].page or 0) < sheets[-1].index):
            flow.add_gap(gaps.pop())
            continue
        sheet = sheets.pop()
        flow.add_page(sheet, with_figures(sheet, footnotes.separated(sheet.parts)))
        sheet.parts = []  # they refer back to the sheet, and would wait for the garbage collector
    return flow.finish(), footnotes.doubts


def _usual_size(sheet: Sheet) -> float | None:
    sizes = [line.size for line in sheet.lines if line.size for _ in line.text.split()]
    return median(sizes) if sizes else None
