"""Running lines: the headers, footers and page numbers at the edges of pages.

A line leaves the text only if it is a bare page number, or if it repeats a line that stays. Likeness, small type and
a place in the margin never remove a line. They only show that it stands outside the flow, so that a sentence may go
on past it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal

from rapidfuzz import fuzz

from ce_core.documents.figures import opens_a_caption
from ce_core.documents.footnotes import opens_a_footnote
from ce_core.documents.sheet import FULL_LINE, Line, Part, Sheet, width_of
from ce_core.model.blocks import BlockKind

Side = Literal["header", "footer"]

_LABELS = ("header", "footer", "page_number")
_NEAR = 4  # pages before and after; facing pages often have different headers, and chapters change them
_DEEPEST = 4  # lines from the edge
_LONGEST = 200  # characters in a running line
_ALIKE, _COPIES = 70, 85  # the likeness, in percent, of two values of one field, and of two copies of one form
_MOSTLY_UNRIVALLED = 4  # a line stands so many times as often as it has a look-alike on a nearby page
_MARGIN = 0.2  # of the page
_DRIFT = 0.025  # of the page: how far a line moves from one scan to the next

_TAG = re.compile(r"</?\w+>|<!--.*?-->|\*\*")
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = ["x" * tens + units for tens in range(4) for units in _ROMAN_UNITS]  # each at the index of its value
_NUMBER = rf"(?P<number>\d{{1,4}}|\b(?:{'|'.join(reversed(_ROMAN[1:]))}))"
_PAGE_NUMBER = (
    r"(?P<named>(?:page|seite|p[aá]gina|pag|side|sida|strona|стр(?:аница)?|pg?)[.:]? ?|第 ?)?"
    rf"{_NUMBER}(?: ?[页頁])?(?P<total> ?(?:of|von|de|di|sur|van|из|/|\W*共) ?\d{{1,4}}(?: ?[页頁])?)?"
)
_BARE = re.compile(rf"(?P<dash>[-–—] ?)?[\[(|]? ?{_PAGE_NUMBER} ?[\])|]?(?(dash) ?[-–—])", re.I)
_AT_THE_ENDS = re.compile(rf"^{_PAGE_NUMBER}(?= )", re.I), re.compile(rf"(?<= ){_PAGE_NUMBER}$", re.I)
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(eq=False)
class _EdgeLine:
    """A line near the top or bottom edge of a page.

    Attributes:
        rank: 0 for the outermost line of its edge.
        depth: How far the line's middle lies from the edge, as a fraction of the page. None without boxes.
        counts_pages: The line holds a page number, as the same line on a nearby page shows.
        recurs: Enough nearby pages have this very line in its place.
        is_a_field: Another page has a line in its place that is alike, but not the same.
    """

    part: Part
    line: Line
    rank: int
    depth: float | None
    counts_pages: bool = False
    recurs: bool = False
    is_a_field: bool = False

    @property
    def page(self) -> int:
        return self.part.sheet.index

    @cached_property
    def text(self) -> str:
        return " ".join(_TAG.sub("", self.line.text).split())

    @cached_property
    def numbered(self) -> tuple[int, str] | None:
        """What may be the page's number, and the rest of the line. The 101 in "Room 101" is part of its text."""
        found = [_BARE.fullmatch(self.text), *(pattern.search(self.text) for pattern in _AT_THE_ENDS)]
        for each in filter(None, found):
            rest, number = self.text[: each.start()] + self.text[each.end() :], each["number"].lower()
            is_apart = not rest or "|" in (rest.strip()[0], rest.strip()[-1]) or self._has_a_wide_gap_beside(each[0])
            if each["named"] or (is_apart and self.part.kind != "heading" and not _YEAR.fullmatch(number)):
                return int(number) if number.isdecimal() else _ROMAN.index(number), rest.strip(" |")
        return None

    def _has_a_wide_gap_beside(self, number: str) -> bool:
        words, size = self.line.words, len(number.split())
        pair = words[size - 1 : size + 1] if self.text.startswith(number) else words[-size - 1 :][:2]
        boxes = [word.box.turned(self.part.sheet.turns) for word in pair if word.box]
        return len(boxes) == 2 and max(box.left for box in boxes) - min(box.right for box in boxes) > boxes[0].height

    @property
    def is_a_page_number(self) -> bool:
        if not self.numbered or self.numbered[1]:
            return False
        is_this_pages = self.text.strip("-–— ") in (self.part.sheet.label, str(self.page + 1))
        is_named = bool((found := _BARE.fullmatch(self.text)) and found["named"])
        return self.counts_pages or is_this_pages or is_named or self.part.kind == "page_number"

    @property
    def key(self) -> str:
        """Two lines are the same if their keys are. Only blanks and the page's number may differ."""
        return (self.numbered[1] if self.numbered and self.counts_pages else self.text).replace(" ", "")

    @property
    def is_labelled(self) -> bool:
        """Whether the readers took the line for a running one."""
        return self.part.kind in _LABELS

    def shares_a_place(self, other: "_EdgeLine") -> bool:
        if self.depth is None or other.depth is None:
            return self.rank == other.rank
        return abs(self.depth - other.depth) < _DRIFT


@dataclass(eq=False)
class _Edge:
    """One edge of a page. `candidates` are the outermost of its `lines`, as far as they could be running."""

    sheet: Sheet
    side: Side
    lines: list[_EdgeLine] = field(init=False)
    candidates: list[_EdgeLine] = field(init=False)

    def __post_init__(self) -> None:
        lines = [(part, line) for part in self.sheet.parts for line in part.lines if part.kind != "line_number"]
        lines = [(part, line) for part, line in lines if _TAG.sub("", line.text).strip()]
        is_top = self.side == "header"
        placed = [(line.box.centre[1] if is_top else 1 - line.box.centre[1], p, line) for p, line in lines if line.box]
        ordered: Sequence[tuple[float | None, Part, Line]] = sorted(placed, key=lambda each: each[0])
        if 2 * len(placed) <= len(lines):
            ordered = [(None, *each) for each in (lines if is_top else lines[::-1])]
        self.lines = [_EdgeLine(p, line, rank, depth) for rank, (depth, p, line) in enumerate(ordered[: _DEEPEST + 1])]
        self.candidates = list(takewhile(_may_run, self.lines[:_DEEPEST]))

    def running(self) -> list[_EdgeLine]:
        """The outermost lines that stand outside the flow, as far as white space parts them from the rest."""
        found = list(
            takewhile(lambda it: it.recurs or it.is_a_field or it.is_labelled or it.is_a_page_number, self.candidates)
        )
        while found and not self._is_set_off(found[-1]):
            found.pop()
        return found

    def _is_set_off(self, outer: _EdgeLine) -> bool:
        if outer is self.lines[-1] or outer.is_labelled or (outer.is_a_page_number and outer.counts_pages):
            return True
        inner = self.lines[outer.rank + 1]
        if outer.depth is not None and inner.depth is not None and outer.line.size and inner.line.size:
            space = inner.depth - outer.depth - (outer.line.size + inner.line.size) / 2
            return space > (self.sheet.body_size or inner.line.size) / 2
        return inner.part is not outer.part or (outer.recurs and width_of(outer.text) < 2 * FULL_LINE)


def _may_run(each: _EdgeLine) -> bool:
    is_text = each.part.kind in ("paragraph", "heading", "figure") and not each.text.startswith("![")
    return each.is_labelled or (is_text and len(each.text) <= _LONGEST and (each.depth or 0) < _MARGIN)


def set_running_lines_aside(sheets: Sequence[Sheet]) -> None:
    fewest_repeats = 1 if len(sheets) <= _NEAR else 2
    for side in ("header", "footer"):
        edges = [_Edge(sheet, side) for sheet in sheets]
        _find_page_numbers(edges)
        _find_repeats(edges, fewest_repeats)
        _find_fields(edges)
        _set_aside(edges)
    for sheet in sheets:  # a reader's label alone removes no text
        sheet.parts = [part.turned_into("paragraph") if part.kind in _LABELS else part for part in sheet.parts]


def _nearby_pairs(edges: Sequence[_Edge]) -> Iterator[tuple[_EdgeLine, _EdgeLine]]:
    for at, edge in enumerate(edges):
        for later in edges[at + 1 : at + 1 + _NEAR]:
            yield from ((ours, theirs) for ours in edge.candidates for theirs in later.candidates)


def _find_page_numbers(edges: Sequence[_Edge]) -> None:
    for ours, theirs in _nearby_pairs(edges):
        if ours.numbered and theirs.numbered:
            step, pages = theirs.numbered[0] - ours.numbered[0], theirs.page - ours.page
            if step in (pages, 2 * pages):  # a scan may hold two pages of a book
                ours.counts_pages = theirs.counts_pages = True


def _find_repeats(edges: Sequence[_Edge], fewest: int) -> None:
    pages: dict[_EdgeLine, set[int]] = defaultdict(set)
    for ours, theirs in _nearby_pairs(edges):
        is_level = ours.depth is None or theirs.depth is None or ours.shares_a_place(theirs)
        # Copies of one form have all their lines in common, so they don't show which lines are running.
        if ours.key == theirs.key and is_level and not _are_copies(ours.part.sheet, theirs.part.sheet):
            pages[ours].add(theirs.page)
            pages[theirs].add(ours.page)
    for each, others in pages.items():
        each.recurs = len(others) >= fewest


def _are_copies(a: Sheet, b: Sheet) -> bool:
    return fuzz.ratio(a.text, b.text, score_cutoff=_COPIES) > 0


def _find_fields(edges: Sequence[_Edge]) -> None:
    """Mark lines such as "Blood group A+" and "Blood group A-". A value that repeats still says something new."""
    by_key: dict[str, list[_EdgeLine]] = defaultdict(list)
    for each in (each for edge in edges for each in edge.candidates if not each.is_a_page_number):
        by_key[each.key].append(each)
    beside_a_rival: dict[str, set[_EdgeLine]] = defaultdict(set)
    for ours, theirs in _nearby_pairs(edges):
        if ours.key != theirs.key and ours.shares_a_place(theirs) and _are_alike(ours.key, theirs.key):
            beside_a_rival[ours.key].add(ours)
            beside_a_rival[theirs.key].add(theirs)
    for key, lines in beside_a_rival.items():
        # One stray look-alike must not keep a long report's header on every page.
        for each in lines if len(by_key[key]) > _MOSTLY_UNRIVALLED * len(lines) else [*lines, *by_key[key]]:
            each.is_a_field = True


def _are_alike(a: str, b: str) -> bool:
    labels = [re.match(r"\D+[:：]", text) for text in (a, b)]
    return bool(labels[0] and labels[1] and labels[0][0] == labels[1][0]) or fuzz.ratio(a, b) >= _ALIKE


def _set_aside(edges: Sequence[_Edge]) -> None:
    """Take each edge's running lines out of its page's flow. Those of the kind "paragraph" stay in the text."""
    latest: dict[str, _EdgeLine] = {}  # for each running line so far, where it last stood, in the order of that
    for edge in edges:
        running, kinds = edge.running(), list[tuple[Part, Line, BlockKind]]()
        for each in running:
            before = latest.get(each.key)
            if each.is_a_page_number:
                kinds.append((each.part, each.line, "page_number"))
            elif before and not each.is_a_field and not _comes_back(each, before, running, latest):
                kinds.append((each.part, each.line, edge.side))
            elif each.part.kind not in ("heading", "figure") and not _belongs_to_the_body(each, edge.side):
                kinds.append((each.part, each.line, "paragraph"))
                edge.sheet.has_new_field |= each.is_a_field and not (before and before.page == each.page - 1)
        for each in running:
            if not each.is_a_page_number:
                latest.pop(each.key, None)
                latest[each.key] = each
        edge.sheet.set_aside(kinds, at_the_top=edge.side == "header")


def _comes_back(line: _EdgeLine, before: _EdgeLine, beside: list[_EdgeLine], latest: dict[str, _EdgeLine]) -> bool:
    """Whether something else has held the line's place since it last stood there, so that it must be said again.

    The headers of left and right pages take turns, and a line that stands only once interrupts no running header.
    """
    if opens_a_footnote(line.text, needs_a_mark=True):
        return True  # each page's mark needs its note
    if line.part.kind == "heading":
        return before.page < line.page - 1
    since = takewhile(lambda other: other.page > before.page, reversed(latest.values()))
    rivals = (other for other in since if other.recurs and all(other.key != own.key for own in beside))
    return before.page < line.page - 2 and any(rivals)


def _belongs_to_the_body(line: _EdgeLine, side: Side) -> bool:
    """Captions and footnotes look alike from page to page, but they belong to a figure or a mark."""
    is_a_footnote = side == "footer" and not line.counts_pages and opens_a_footnote(line.text)
    return is_a_footnote or opens_a_caption(line.text)
