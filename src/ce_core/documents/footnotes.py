"""Footnotes: parted from the text that they interrupt, and linked to their marks as Markdown's `[^1]`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import NamedTuple

from ce_core.documents.sheet import Line, Part, with_edits
from ce_core.model.blocks import Block, Passage
from ce_core.model.doubts import Cause, Doubt

_SMALL = 0.88  # of the body's type
_RAISED = (
    r"\[\^(?P<mark>[^\]\s]{1,12})\]|<sup>\(?(?P<tagged>[^<>\s()]{1,3})\)?</sup>"
    r"|\$ ?(?:\{\})?\^\{?\(?(?P<latex>\d{1,3})\)?\}? ?\$|⁽?(?P<raised>[⁰¹²³⁴-⁹]{1,3})⁾?"
)
_SIGN = r"(?P<sign>[†‡§¶]{1,2}|(?<![*\\])\\?\*(?!\*))"
_REFERENCE = re.compile(rf"(?<=\S) ?(?:{_RAISED})|(?<=[^\s*]){_SIGN}(?!\w)")
_OPENING = re.compile(rf"(?:(?:{_RAISED}):?|{_SIGN}|[(\[（]?(?P<bare>\d{{1,3}})[.)\]）]?(?= |[^\W\d]{{2}})) *(?=\S)")
_UNIT_BEFORE = re.compile(r"(?:(?<![^\W\d])(?:[kcdm]?m|ft|in|[a-zA-Z])|\b10)$")  # m² and 10³ are powers


def opens_a_footnote(line: str, *, needs_a_mark: bool = False) -> bool:
    """Whether a line starts with a raised mark or a sign such as †, or else with a plain number."""
    found = _OPENING.match(line)
    return bool(found and not (needs_a_mark and found["bare"]))


def _mark_in(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[found.lastgroup or 0]).lstrip("\\")


class _Reference(NamedTuple):
    """A place in a page's text that may refer to a footnote. `part` and `passage` are positions in their lists."""

    part: int
    passage: int
    start: int
    end: int


@dataclass
class Footnotes:
    """Takes a file's pages in order, and gives each footnote a label that no other in the file has."""

    doubts: list[Doubt] = field(default_factory=list)
    _uses: Counter[str] = field(default_factory=Counter)
    _table_marks: set[str] = field(default_factory=set)  # of the table whose notes may come next

    def separated(self, parts: Sequence[Part]) -> list[Part]:
        """One page's parts, with its footnotes as parts of their own. The rest of an earlier one has no label."""
        marks = {_mark_in(found) for part in parts for found in _REFERENCE.finditer(part.block.text)}
        prose = (part.block.text for part in parts if not part.block.table and not _OPENING.match(part.block.text))
        in_prose = {_mark_in(found) for text in prose for found in _REFERENCE.finditer(text)}
        result: list[Part] = []
        for part in parts:
            if self._is_a_tables_note(part, in_prose, opens_page=part is parts[0]):
                result.append(part)
            elif part.kind in ("paragraph", "item", "footnote") and not part.block.label:
                result += _split(part, marks)
            else:
                result.append(part)
        return self._linked(result)

    def _is_a_tables_note(self, part: Part, in_prose: set[str], *, opens_page: bool) -> bool:
        """The notes right under a table stay there as they are printed. Each table numbers its own from 1."""
        text = part.block.text
        if part.block.table:
            own = {_mark_in(found) for found in _REFERENCE.finditer(text) if found["raised"]}
            self._table_marks = own | (self._table_marks if opens_page else set())
            return False
        if not self._table_marks:
            return False
        opening = _OPENING.match(text)
        is_small = bool(part.size and part.size < _SMALL)
        if opening:
            is_a_note = _mark_in(opening) in self._table_marks or _mark_in(opening) not in in_prose
        else:  # the rest of a note, or a label such as "Notes:"
            is_a_note = part.kind != "heading" and (is_small or (text.endswith((":", "：")) and len(text) < 10))
        if not is_a_note:
            self._table_marks = set()
        return is_a_note

    def _linked(self, parts: list[Part]) -> list[Part]:
        notes = [at for at, part in enumerate(parts) if part.kind == "footnote" and part.block.label]
        if not notes:
            return parts
        body = {at: part.block.passages for at, part in enumerate(parts) if part.kind not in _UNLINKED}
        raised: dict[str, list[_Reference]] = {}
        for at, passages in body.items():
            for number, passage in enumerate(passages):
                for found in _REFERENCE.finditer(passage.text):
                    if not _is_a_power(found):
                        raised.setdefault(_mark_in(found), []).append(_Reference(at, number, *found.span()))
        links: dict[_Reference, str] = {}
        for at in notes:
            note, mark = parts[at], parts[at].block.label
            self._uses[mark] += 1
            label = mark if self._uses[mark] == 1 else f"{mark}-{self._uses[mark]}"
            parts[at] = Part(replace(note.block, label=label), note.sheet)
            # Where a page has two notes with one mark, as under two tables, each takes the marks above it.
            own = [each for each in raised.get(mark, []) if each not in links]
            links |= dict.fromkeys([each for each in own if each.part < at] or own, label)
            if not own:
                self._doubt_numbers(mark, chain.from_iterable(body.values()), note.sheet.index)
        for reference in sorted(links, reverse=True):
            part, edit = parts[reference.part], (reference.start, reference.end, f"[^{links[reference]}]")
            parts[reference.part] = Part(_edited(part.block, reference.passage, edit), part.sheet)
        return parts

    def _doubt_numbers(self, mark: str, passages: Iterable[Passage], page: int) -> None:
        """A note has no raised mark in the text. "2201" may be 220 with the mark 1, but only a person can cut it."""
        ending = re.compile(rf"(\d|[^\W\d][.,;)”]?){re.escape(mark)}[.,;:)]?$")
        holders = [(word, found[1]) for each in passages for word in each.words if (found := ending.search(word.text))]
        if mark.isdigit() and holders and all(before.isdigit() for _, before in holders):
            self.doubts.append(Doubt(Cause.FOOTNOTE_MARK, mark, tuple(word.text for word, _ in holders), page=page))


_UNLINKED = ("footnote", "code", "formula", "figure")


def _is_a_power(found: re.Match[str]) -> bool:
    return not found["mark"] and bool(_UNIT_BEFORE.search(found.string[max(0, found.start() - 4) : found.start()]))


def _split(part: Part, marks: set[str]) -> Iterator[Part]:
    """A part cut before each line that opens a footnote. `marks` are those that the page's text refers to."""
    body_size, is_a_note = part.sheet.body_size or 0, part.kind == "footnote"

    def opening(line: Line, above: Line | None) -> re.Match[str] | None:
        if not (found := _OPENING.match(part.block.text, line.start, line.end)):
            return None
        mark, starts_a_sentence = _mark_in(found), not part.block.text[found.end()].islower()
        if not (found["bare"] or found["sign"]):
            return found if starts_a_sentence or mark in marks else None
        if above and not (starts_a_sentence and above.text[-1] in ".。)”"):
            return None
        is_small = is_a_note or bool(line.size and line.size < _SMALL * body_size and mark in marks)
        is_an_item = part.kind == "item" and not is_small and not found[0].startswith(("(", "（"))
        return found if is_small or (mark in marks and not is_an_item) else None

    openings = [found for above, line in pairwise([None, *part.lines]) if line and (found := opening(line, above))]
    starts = [*(found.start() for found in openings), len(part.block.text)]
    if not openings:
        yield part
        return
    unspanned = [word for word in part.block.words if word.start == word.end]
    if starts[0]:
        yield Part(_trimmed(part.block, 0, starts[0]).with_marks(unspanned), part.sheet)
        unspanned = []
    for found, end in zip(openings, starts[1:], strict=True):
        own = [word for word in part.block.words if found.start() < word.end <= found.end()]
        note = _trimmed(part.block, found.end(), end).with_marks([*unspanned, *own])
        yield Part(replace(note, kind="footnote", level=0, label=_mark_in(found)), part.sheet)
        unspanned = []


def _trimmed(block: Block, start: int, end: int) -> Block:
    return block.excerpt(start, start + len(block.text[start:end].rstrip()))


def _edited(block: Block, position: int, edit: tuple[int, int, str]) -> Block:
    """With an edit in one of the block's passages."""
    target = block.passages[position]
    return with_edits(block, lambda passage: [edit] if passage is target else [])
