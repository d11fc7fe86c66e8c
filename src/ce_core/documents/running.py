"""Running lines: headers, footers and page numbers, which recur at the edge of pages; and line numbers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Literal

import regex
from rapidfuzz import fuzz

from ce_core.documents.document import RUNNING
from ce_core.documents.sheet import FULL_LINE, Line, Sheet, width_of
from ce_core.model.blocks import Block
from ce_core.model.numbers import CENTS
from ce_core.model.role import BlockKind
from ce_core.model.table_markup import find_tables

Side = Literal["header", "footer"]

_NEAR = 4  # pages before and after; facing pages often have different headers, and chapters change them
_DEEPEST = 4  # lines from the edge
_LONGEST = 200  # letters in a running line
_FEWEST_PROSE_LINES = 3
_FEWEST_NUMBERED, _FEWEST_FIFTHS = 10, 3  # line numbers, on every line or on every fifth
_ALIKE = 85  # in percent, which leaves room for misread letters
# In fractions of the page.
_MARGIN, _LONE_MARGIN, _OUTER_MARGIN = 0.2, 0.11, 0.07
_DRIFT = 0.025  # how far a line moves from one scan to the next
# In heights of the body's type.
_GAP, _LONE_GAP = 0.5, 1.0
_SMALL, _PROMINENT = 0.95, 1.2

_TAG = re.compile(r"</?\w+>|<!--.*?-->")
_PAGE_WORD = r"(?:page|seite|p[aá]gina|pag|side|sida|strona|стр(?:аница)?|pg?)"
_PAGE_NUMBER = re.compile(
    rf"[^\w§$€£¥]*(?:(?P<named>{_PAGE_WORD}\W*|第\s*)?(?P<number>\d{{1,4}})\s*[页頁]?"
    r"(?:\s*(?:of|von|de|di|sur|van|из|/|\W*共)\s*\d{1,4}\s*[页頁]?)?|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))[^\w%]*",
    re.I,
)
_SECTION_PAGE = re.compile(r"(?:[A-Z]{1,3}|\d{1,2}) ?[-–] ?\d{1,3}")  # as in A-6
_LETTERED = re.compile(r"\b(?:[A-Z]|[IVX]+)\b")
_LEADING_NUMBER = re.compile(r"(?:\| *)?(\d{1,4})(?:[ |]+(.*))?")
_FIELD = re.compile(r"(?P<label>[^\d:：]{2,30})[:：] *(?P<value>\S.*)")
_DATE = re.compile(r"(?<!\d)(?:\d{1,4}[./-]\d{1,2}[./-]\d{2,4}|(?:1[5-9]|20)\d\d)(?!\d)")
_MONEY = regex.compile(r"\p{Sc} ?\d|\d ?\p{Sc}|\d,\d{3}\b")
_COUNTS_SHEETS = re.compile(rf"(?:\b(?:{_PAGE_WORD}|sheet|blatt|folio|slide)\b|[页頁])", re.I)
_SCALE = re.compile(  # without such a remark, every amount would seem a thousand times too small
    r"\b(?:in|en) (?:\S+ )?(?:thousands|millions?|billions|tausend|millionen|milliers|miles|millones)\b|['’]000s?\b"
    r"|\b(?:TEUR|Tsd|Mio|тыс|млн)\b|[单單]位[:：]",
    re.I,
)
_BUSINESS_WORD = re.compile(
    r"\b(?:invoice|receipt|bill|order|account|(?:sub)?total|balance|due|rechnung|beleg|summe|betrag|fa[ck]?t+ur|сч[её]т"
    r"|итого)|发票|發票|請求書|合[计計]",
    re.I,
)


def _has_role(line: Line, *kinds: BlockKind) -> bool:
    return any(word.role and word.role.kind in kinds for word in line.words)


@dataclass(eq=False)
class _Candidate:
    """A line near the top or bottom edge of a page.

    Attributes:
        twins: The nearby pages that have the same line at the same edge.
        counts_pages: A number in the line goes up with the page.
        is_news: The line is a field, such as "Test result: passed", whose value differs from the pages before.
    """

    line: Line
    sheet: Sheet
    is_in_a_table: bool
    twins: set[int] = field(default_factory=set)
    counts_pages: bool = False
    is_news: bool = False

    @property
    def text(self) -> str:
        return _TAG.sub("", self.line.text)

    @property
    def is_business(self) -> bool:
        """Whether the line has an amount, or a number such as an invoice's. Such a line is never left out."""
        undated = re.sub(rf"(?i)\b{_PAGE_WORD}\W*\d+(?:\s*\w*/?\s*\d+)?", "", _DATE.sub("", self.text))
        has_amount = _MONEY.search(undated) or any(self._is_an_amount(word) for word in undated.split())
        return bool(has_amount or (_BUSINESS_WORD.search(undated) and re.search(r"\d", undated)))

    @staticmethod
    def _is_an_amount(word: str) -> bool:
        return bool(CENTS.search(word)) and "/" not in word

    @property
    def is_prominent(self) -> bool:
        """Whether the line is set as a heading or letterhead is."""
        line = self.line
        is_a_heading = line.text.startswith("#") or _has_role(line, "heading")
        if line.height and self.sheet.body_size:
            return line.height > (1 if is_a_heading else _PROMINENT) * self.sheet.body_size
        return is_a_heading

    @property
    def is_worth_keeping_once(self) -> bool:
        has_a_reference = not self.counts_pages and re.search(r"\d{4}", _DATE.sub("", self.text))
        is_needed = self.is_prominent or has_a_reference or _SCALE.search(self.text)
        return bool(is_needed) and not _PAGE_NUMBER.fullmatch(self.text)

    @property
    def is_a_measurement(self) -> bool:
        """Whether the line is a field such as "Dose: 1 mg", whose number may go up with the pages by chance."""
        found = _FIELD.fullmatch(self.text)
        return bool(found and re.fullmatch(r"\d+\D*", found["value"]) and not _COUNTS_SHEETS.search(found["label"]))


@dataclass(frozen=True)
class _Run:
    """One line or two. Readers differ on whether the left and right part of a header are one line."""

    members: Sequence[_Candidate]
    letters: str
    numbers: list[int]

    @classmethod
    def of(cls, members: Sequence[_Candidate]) -> "_Run":
        text = " ".join(each.text for each in sorted(members, key=lambda each: each.line.start))
        return cls(members, "".join(filter(str.isalpha, text)).casefold(), list(map(int, re.findall(r"\d{1,9}", text))))


class _Edge:
    """The lines at one edge of a page, from the outside in."""

    def __init__(self, sheet: Sheet, side: Side) -> None:
        self.sheet, self.side = sheet, side
        lines = [
            line
            for line in sheet.lines
            if any(map(str.isalnum, _TAG.sub("", line.text))) and not _has_role(line, *RUNNING)
        ]
        placed = [line for line in lines if line.box]
        self.has_boxes = 2 * len(placed) > len(lines)
        self.lines = sorted(placed, key=self.depth) if self.has_boxes else lines[:: 1 if side == "header" else -1]
        tables = [] if sheet.has_roles else find_tables(sheet.text)

        def may_run(line: Line) -> bool:
            is_markup = any(table.start < line.end and line.start < table.end for table in tables)
            return len(line.text) <= _LONGEST and self.depth(line) < _MARGIN and not is_markup

        self.candidates = [
            _Candidate(line, sheet, _has_role(line, "table")) for line in takewhile(may_run, self.lines[:_DEEPEST])
        ]
        self.runs = [_Run.of(run) for run in (*zip(self.candidates), *pairwise(self.candidates))]
        self.found: list[_Candidate] = []

    def depth(self, line: Line) -> float:
        """How far the line's middle lies from the edge; 0 on a page without boxes."""
        if not (self.has_boxes and line.box):
            return 0
        return line.box.centre[1] if self.side == "header" else 1 - line.box.centre[1]

    def is_set_off(self, count: int, gap: float) -> bool:
        """Whether white space parts the outermost `count` lines from the rest. A page number needs none."""
        innermost = self.candidates[count - 1]
        if count == len(self.lines) or (innermost.counts_pages and _PAGE_NUMBER.fullmatch(innermost.text)):
            return True
        outer, inner = self.lines[count - 1 : count + 1]
        if self.has_boxes and outer.size and inner.size:
            space = self.depth(inner) - self.depth(outer) - (outer.size + inner.size) / 2
            return space > gap * (self.sheet.body_size or inner.size)
        between = self.sheet.text[min(outer.end, inner.end) : max(outer.start, inner.start)]
        return between.count("\n") > 1 or width_of(outer.text) < 2 * FULL_LINE

    def take(self, is_running: Callable[[_Candidate], bool], gap: float) -> None:
        """Take the outermost lines that pass the test, as far as they are set off from the rest."""
        most = len(list(takewhile(is_running, self.candidates)))
        self.found = self.candidates[: next((count for count in range(most, 0, -1) if self.is_set_off(count, gap)), 0)]


def set_running_lines_aside(sheets: Sequence[Sheet]) -> None:
    """Repetition is the evidence. In a file that is too short to show any, a line's place and type decide."""
    fewest_twins = 1 if len(sheets) <= _NEAR else 2
    for side in ("header", "footer"):
        edges = [_Edge(sheet, side) for sheet in sheets]
        for at, edge in enumerate(edges):
            for later in edges[at + 1 : at + 1 + _NEAR]:
                _find_twins(edge, later)
        _find_news([each for edge in edges for each in edge.candidates])
        for edge in edges:
            edge.take(lambda each: _recurs(each, fewest_twins), _GAP)
        slots = [[(edge.depth(each.line), each.line.size) for each in edge.found] for edge in edges]
        for at, edge in enumerate(edges):
            nearby = slots[max(0, at - _NEAR) : at + 1 + _NEAR]
            if edge.has_boxes and not edge.found:
                _take_by_place(edge, nearby, is_lone=len(sheets) <= 2)
            if not edge.found and edge.candidates and _is_a_lone_page_number(edge):
                edge.found = edge.candidates[:1]
            _set_aside(edge)
    _set_logos_aside(sheets, fewest_twins)
    for sheet in sheets:
        for start, end in _line_numbers(sheet):
            sheet.set_aside(start, end, "line_number")


def _find_twins(edge: _Edge, later: _Edge) -> None:
    step, pairs = later.sheet.index - edge.sheet.index, []
    for ours in edge.runs:
        for theirs in later.runs:
            if len(ours.numbers) != len(theirs.numbers) or len(ours.members) + len(theirs.members) > 3:
                continue
            steps = {b - a for a, b in zip(ours.numbers, theirs.numbers, strict=True)} - {0}
            drift = abs(edge.depth(ours.members[0].line) - later.depth(theirs.members[0].line))
            is_level = drift < _DRIFT or not (edge.has_boxes and later.has_boxes)
            # A table's header recurs too, and so may the number of a row.
            are_rows = ours.members[0].is_in_a_table and theirs.members[0].is_in_a_table
            is_page_step = steps <= {step, 2 * step}  # a scan may hold two pages of a book
            if is_page_step and is_level and not are_rows and _are_alike(ours, theirs):
                pairs.append((ours, theirs, bool(steps)))
    # Copies of one form have all their lines in common, so they don't show which lines are running.
    if pairs and not _are_copies(edge.sheet, later.sheet):
        for ours, theirs, counts_pages in pairs:
            for run, other in ((ours, later), (theirs, edge)):
                for candidate in run.members:
                    candidate.twins.add(other.sheet.index)
                    candidate.counts_pages |= counts_pages


def _are_alike(ours: _Run, theirs: _Run) -> bool:
    """Misread letters are forgiven, but "Exhibit A" is not "Exhibit B", and titles must be equal."""
    if ours.letters == theirs.letters:
        return True
    if fuzz.ratio(ours.letters, theirs.letters) < _ALIKE:
        return False
    a, b, *others = *ours.members, *theirs.members  # a pair of lines could pass on the strength of the longer alone
    return not (others or a.is_prominent or b.is_prominent) and _LETTERED.findall(a.text) == _LETTERED.findall(b.text)


def _are_copies(a: Sheet, b: Sheet) -> bool:
    return fuzz.ratio(a.text, b.text, score_cutoff=_ALIKE) > 0


def _find_news(candidates: Sequence[_Candidate]) -> None:
    """A label that has several values in one file heads data, so no value of it may be lost."""
    fields: dict[str, list[tuple[_Candidate, str]]] = {}
    for each in candidates:
        is_a_page_number = (each.counts_pages and not each.is_a_measurement) or _PAGE_NUMBER.fullmatch(each.text)
        if (found := _FIELD.fullmatch(each.text)) and not is_a_page_number:
            fields.setdefault(found["label"], []).append((each, "".join(filter(str.isalnum, found["value"]))))
    for own in fields.values():
        for (_, before), (each, value) in pairwise(own):
            if value != before:
                own[0][0].is_news = each.is_news = True


def _recurs(candidate: _Candidate, fewest_twins: int) -> bool:
    is_numbered_content = re.match(r"#|\W*(?:[Tt]ab|[Ff]ig|\[\^)|\d+[.)] ", candidate.line.text)
    if candidate.counts_pages and is_numbered_content:
        return False  # one heading, caption or footnote to a page
    return len(candidate.twins) >= (1 if candidate.counts_pages else fewest_twins)


def _take_by_place(edge: _Edge, nearby: Sequence[list[tuple[float, float | None]]], *, is_lone: bool) -> None:
    """Take lines whose text does not recur: in the slot where most nearby pages have theirs, or in a lone margin."""

    def is_running(candidate: _Candidate) -> bool:
        depth, size = edge.depth(candidate.line), candidate.line.size or 0
        if candidate.is_prominent or candidate.is_in_a_table or candidate.is_business:
            return False
        if is_lone:
            return _has_prose(edge.sheet) and _looks_running(candidate, depth)
        fits = (
            any(abs(at - depth) < size and abs((own or 0) - size) < size / 4 for at, own in slot) for slot in nearby
        )
        return 2 * sum(fits) >= len(nearby)

    edge.take(is_running, _LONE_GAP)


def _looks_running(candidate: _Candidate, depth: float) -> bool:
    """Small type or a page's number shows it. A line without either must lie further out than a body reaches."""
    line, body_size = candidate.line, candidate.sheet.body_size
    if re.match(r"[*†‡¹²³⁴-⁹]|(?i:tab|fig|source|note)", line.text):
        return False
    if line.text.endswith((".", "。", ":", "-")) and not re.search(r"©|(?i:copyright|reserved)", line.text):
        return False  # a footnote, or the end of a paragraph
    if _SECTION_PAGE.fullmatch(line.text) or (line.size and body_size and line.size < _SMALL * body_size):
        return depth < _LONE_MARGIN
    if _has_role(line, "heading") or line.text[0].islower():
        return False
    return depth < (_LONE_MARGIN if re.search(r"^\d{1,3} | \d{1,3}$", line.text) else _OUTER_MARGIN)


def _has_prose(sheet: Sheet) -> bool:
    """Receipts and forms have none, and every line of theirs is content."""
    return sum(width_of(re.sub(r"[\W\d]", "", line.text)) >= FULL_LINE for line in sheet.lines) >= _FEWEST_PROSE_LINES


def _is_a_lone_page_number(edge: _Edge) -> bool:
    outermost = edge.candidates[0]
    if not (found := _PAGE_NUMBER.fullmatch(outermost.text)) or outermost.is_business or len(edge.lines) == 1:
        return False
    if found["named"]:
        return True
    is_plausible = found["number"] in (edge.sheet.label, str(edge.sheet.index + 1)) or len(found["number"] or "") < 4
    is_in_the_margin = edge.has_boxes and edge.depth(outermost.line) < _LONE_MARGIN and edge.is_set_off(1, _LONE_GAP)
    is_beside_words = not _is_bare(edge.lines[1])  # or it is one of a chart's labels
    stands_alone = is_in_the_margin or (_has_prose(edge.sheet) and is_beside_words and edge.is_set_off(1, _GAP))
    return is_plausible and stands_alone and not (outermost.is_in_a_table or outermost.is_prominent)


def _set_aside(edge: _Edge) -> None:
    for candidate in sorted(edge.found, key=lambda each: each.line.start):
        line, sheet = candidate.line, candidate.sheet
        is_first = all(twin > sheet.index for twin in candidate.twins)
        is_taken = any(block.start <= line.start < block.end for block in sheet.aside)
        is_data = candidate.is_business or candidate.is_news
        is_content = is_data or (candidate.counts_pages and candidate.is_prominent and not _is_bare(line))
        if is_taken or (is_first and candidate.twins and candidate.is_worth_keeping_once):
            continue
        kind: BlockKind = "page_number" if _PAGE_NUMBER.fullmatch(candidate.text) else edge.side
        if not is_content:
            sheet.set_aside(line.start, line.end, kind)
        elif is_data and not (is_first or candidate.counts_pages or candidate.is_in_a_table):
            sheet.set_aside(line.start, line.end, "paragraph")  # it stays in the text, but interrupts nothing


def _set_logos_aside(sheets: Sequence[Sheet], fewest_twins: int) -> None:
    """A figure that nearby pages have at the same place in their margin is part of a running header or footer."""
    figures = [sheet.figures for sheet in sheets]
    for at, sheet in enumerate(sheets):
        nearby = [box for own in figures[max(0, at - _NEAR) : at + 1 + _NEAR] for box in own]
        for box in figures[at]:
            twins = sum(all(abs(a - b) < _DRIFT for a, b in zip(box, other, strict=True)) for other in nearby) - 1
            upright = box.turned(sheet.turns)
            if twins >= fewest_twins and (upright.bottom < _MARGIN or upright.top > 1 - _MARGIN):
                sheet.figures = [other for other in sheet.figures if other != box]
                sheet.aside.append(Block(kind="header" if upright.top < 0.5 else "footer", box=box, page=sheet.index))


def _is_bare(line: Line) -> bool:
    return not any(map(str.isalpha, line.text))


def _line_numbers(sheet: Sheet) -> Iterator[tuple[int, int]]:
    """The spans of numbers that count every line of running text, or every fifth. A table's rows don't run on."""
    taken = {block.start for block in sheet.aside if block.text}
    lines = [line for line in sheet.lines if line.start not in taken and not _has_role(line, "line_number")]
    matches = [(at, found) for at, line in enumerate(lines) if (found := _LEADING_NUMBER.fullmatch(line.text))]
    rests = {at: (found[2] or "").strip(" |") for at, found in matches}
    texts = [text for at, line in enumerate(lines) if (text := rests.get(at, line.text))]
    if 5 * sum(text[0].islower() for text in texts) < len(texts) or 2 * sum(t[-1].isdigit() for t in texts) > len(
        texts
    ):
        return
    for step, fewest in ((1, _FEWEST_NUMBERED), (5, _FEWEST_FIFTHS)):
        chains: dict[int, list[tuple[int, re.Match[str]]]] = {}  # the longest that ends with each number
        for at, found in matches:
            if (number := int(found[1])) % step == 0:
                earlier = max((chains.get(number - skip * step, []) for skip in (1, 2, 3)), key=len)
                chains[number] = max(chains.get(number, []), [*earlier, (at, found)], key=len)
        chain = max(chains.values(), key=len, default=[])
        if len(chain) >= fewest and step * len(chain) >= 0.7 * len(texts):
            yield from ((lines[at].start + found.start(1), lines[at].start + found.end(1)) for at, found in chain)
            return
