"""From the results of a file's pages to its document."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import median

from ce_core.documents.document import RUNNING, Document
from ce_core.documents.figures import with_figures
from ce_core.documents.footnotes import Footnotes
from ce_core.documents.outline import (
    Heading,
    depths_of,
    may_be_a_heading,
    numbering_of,
    titles_in_contents,
    with_missed_headings,
)
from ce_core.documents.prose import Spellings, goes_on, is_finished, joined, with_lines_joined
from ce_core.documents.running import set_running_lines_aside
from ce_core.documents.sheet import Part, Sheet
from ce_core.documents.tables import OpenTable, says_continued, without_lone_column
from ce_core.model.blocks import Block
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import ConfigurationError
from ce_core.model.markdown import write_blocks
from ce_core.model.page import PageResult, Status, status_of

_LINK = re.compile(r"\[\^([^\]\s]+)\]")
_SAME_MARGIN = 0.012  # of the page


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
        return Document(
            source=self._source,
            total_pages=self._total_pages,
            blocks=tuple(blocks),
            doubts=doubts,
            status=Status.BLANK if statuses == {Status.BLANK} and not gaps else status,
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
    lines = (line.text.lstrip("# ") for sheet in sheets for line in sheet.lines)
    numbers = {number for line in lines if (number := numbering_of(line)[1]) and may_be_a_heading(line)}
    flow = _Flow(Spellings(sheet.text for sheet in sheets), titles_in_contents(sheets))
    footnotes, gaps = Footnotes(), gaps[::-1]
    sheets.reverse()
    while sheets or gaps:
        if gaps and (not sheets or (gaps[-1].page or 0) < sheets[-1].index):
            flow.add_gap(gaps.pop())
            continue
        sheet = sheets.pop()
        parts = footnotes.separated([without_lone_column(part) for part in sheet.parts()])
        flow.add_page(sheet, with_missed_headings(with_figures(sheet, parts), numbers))
    return _with_sections(_with_notes_in_place(flow.finish())), footnotes.doubts


def _usual_size(sheet: Sheet) -> float | None:
    sizes = [line.size for line in sheet.lines if line.size for _ in line.words]
    return median(sizes) if sizes else None


@dataclass
class _OpenText:
    """A paragraph, list item or footnote that a later part may go on with. `at` is its place among the blocks."""

    at: int
    parts: list[Part]
    is_interrupted: bool = False


class _Flow:
    """Takes the parts of pages in order. A block that goes on keeps its place, so what interrupted it follows it."""

    def __init__(self, spellings: Spellings, contents: set[str]) -> None:
        self._spellings, self._contents = spellings, contents
        self._blocks: list[Block] = []
        self._headings: dict[int, Heading] = {}
        self._text: _OpenText | None = None
        self._note: _OpenText | None = None
        self._table: tuple[int, OpenTable] | None = None
        self._items: list[Part] = []  # the latest item at each depth of the open list

    def add_gap(self, gap: Block) -> None:
        self._close_all()
        self._blocks.append(gap)

    def add_page(self, sheet: Sheet, parts: Sequence[Part]) -> None:
        first = min((part.block.start for part in parts if part.block.text), default=len(sheet.text))
        opening = [block for block in sheet.aside if block.kind == "header" or block.start < first]
        self._blocks += opening
        is_announced, shift = False, None
        for at, part in enumerate(parts):
            if self._table and says_continued(part):
                following = parts[at + 1].block.table if at + 1 < len(parts) else None
                if following and self._extend_table(parts[at + 1], is_announced=True):
                    is_announced = True
                if is_announced or at == len(parts) - 1:
                    self._blocks.append(part.turned_into("header" if is_announced else "footer").block)
                    continue
            if is_announced:  # the table after the announcement, which is added already
                is_announced = False
                continue
            if part.kind == "item":
                shift = self._shift_of(part) if shift is None else shift
                part = Part(replace(part.block, level=max(1, part.block.level + shift)), sheet)
            elif part.kind == "heading" or (part.kind == "paragraph" and at > 0):
                shift = 0
            self._add(part)
        self._blocks += (block for block in sheet.aside if not any(block is each for each in opening))

    def finish(self) -> list[Block]:
        self._close_all()
        for at, depth in zip(self._headings, depths_of(list(self._headings.values())), strict=True):
            self._blocks[at] = replace(self._blocks[at], level=depth)
        return self._blocks

    def _add(self, part: Part) -> None:
        if part.kind in RUNNING:
            self._blocks.append(part.block)
        elif part.kind == "footnote":
            self._add_footnote(part)
        elif not self._extend_table(part, is_announced=False) and not self._extend_text(part):
            self._open(part)

    def _add_footnote(self, part: Part) -> None:
        if self._text:
            self._text.is_interrupted = True
        if self._note and not part.block.label:
            self._note.parts.append(part)
        else:
            self._close(self._note)
            self._note = _OpenText(len(self._blocks), [part])
            self._blocks.append(part.block)

    def _extend_table(self, part: Part, *, is_announced: bool) -> bool:
        repeated = self._table[1].extend(part, is_announced=is_announced) if self._table else None
        self._blocks += repeated or []
        return repeated is not None

    def _extend_text(self, part: Part) -> bool:
        if not (self._text and goes_on(self._text.parts[-1], part, is_interrupted=self._text.is_interrupted)):
            return False
        if self._table and not part.block.text[0].islower():
            return False
        self._close_table()
        self._text.parts.append(part)
        self._text.is_interrupted = False
        return True

    def _open(self, part: Part) -> None:
        self._close_table()
        at, is_a_float = len(self._blocks), part.kind in ("table", "figure", "caption")
        # A table or figure may float into the middle of a sentence.
        if self._text and is_a_float and not is_finished(self._text.parts[-1].block.text):
            self._text.is_interrupted = True
        else:
            self._close(self._text)
            self._text = _OpenText(at, [part]) if part.kind in ("paragraph", "item") else None
        self._items = [*self._items[: part.block.level - 1], part] if part.kind == "item" else []
        if part.block.table:
            self._table = at, OpenTable.of(part, part.block.table)
        elif part.kind == "heading":
            self._headings[at] = Heading.of(part, self._contents)
        is_whole = part.kind in ("heading", "caption")
        self._blocks.append(with_lines_joined(part.block, self._spellings) if is_whole else part.block)

    def _shift_of(self, first: Part) -> int:
        """A page counts the depth of its items from 1. The first item takes the depth of its like on the last page."""

        def is_like(item: Part) -> bool:
            ours, theirs = (numbering_of(each.block.text)[0] for each in (first, item))
            if ours == theirs and first.box and item.box:
                return abs(first.box.left - item.box.left) < _SAME_MARGIN or ours is not None
            return ours == theirs

        return next((item.block.level - first.block.level for item in self._items if is_like(item)), 0)

    def _close(self, text: _OpenText | None) -> None:
        if text:
            self._blocks[text.at] = joined(text.parts, self._spellings)

    def _close_table(self) -> None:
        if self._table:
            block = with_lines_joined(self._table[1].closed(), self._spellings)
            text, words, _ = write_blocks([block])
            self._blocks[self._table[0]], self._table = replace(block, text=text, words=words), None

    def _close_all(self) -> None:
        self._close(self._text)
        self._close(self._note)
        self._close_table()
        self._text, self._note, self._items = None, None, []


def _with_notes_in_place(blocks: Sequence[Block]) -> list[Block]:
    """Each footnote follows the block that refers to it. Nothing comes between the items of a list."""
    notes = {block.label: block for block in blocks if block.kind == "footnote" and block.label}
    own: dict[int, list[Block]] = defaultdict(list)
    for at, block in enumerate(blocks):
        if notes and block.kind not in ("footnote", "code", *RUNNING):
            own[at] += (notes.pop(label) for label in _LINK.findall(block.text) if label in notes)
    moved = {id(note) for each in own.values() for note in each}
    result, waiting = list[Block](), list[Block]()
    for at, block in enumerate(blocks):
        if block.kind == "footnote" or block.kind in RUNNING:
            waiting += [block] if id(block) not in moved else []
            continue
        if not (block.kind == "item" and result and result[-1].kind == "item"):
            result += waiting
            waiting = []
        result.append(block)
        waiting += own.get(at, [])
    return result + waiting


def _with_sections(blocks: Sequence[Block]) -> list[Block]:
    result, path, section = [], list[Block](), tuple[str, ...]()
    for block in blocks:
        if block.kind == "heading":
            path = [*(heading for heading in path if heading.level < block.level), block]
            section = tuple(_LINK.sub("", heading.text).strip("*_ ") for heading in path)
        result.append(replace(block, section=section))
    return result
