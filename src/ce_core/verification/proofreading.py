"""A text's words with the confidence that the print gives them, and the doubts about what it adds or leaves out."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from textwrap import wrap
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Ints
from ce_core.agreement.body import may_be_running
from ce_core.agreement.editing import words_in
from ce_core.agreement.placing.pairing import Pair, letters_of, say_the_same
from ce_core.agreement.placing.witness import PRINT
from ce_core.documents.document import Document
from ce_core.formats.inline import find_markup, without_unprinted
from ce_core.formats.markdown import parse_blocks
from ce_core.model.blocks import RUNNING, Block, Passage
from ce_core.model.box import Box
from ce_core.model.direction import quarter_turns
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.numbers import MINUS_SIGNS, has_digit
from ce_core.model.text import LONGEST_QUOTE
from ce_core.model.word import EVEN_CHANCE, Alternative, Word
from ce_core.verification.cells import PlacedCell, misplaced
from ce_core.verification.paging import anchors_of, homes_of, pair_across_pages

_REFUTED = 0.05  # the confidence of a word where the print clearly shows another
_SHORTEST_INVENTION = 16  # letters and digits; a shorter unprinted passage is doubted, but holds no page back
_MOST_REPLACED = 3  # words that are taken for a misreading of the printed words between the same neighbours
_UNKNOWN_LENGTH = 200  # in words: the room that a page gets whose print could not be read
_MOST_QUOTES = 4  # of a missing passage


class PrintedWord(NamedTuple):
    """`is_optional`: a parser may rightly leave the word out, as it may a running line or a chart's label."""

    word: Word
    block: Block
    is_optional: bool


class Proofread(NamedTuple):
    """The text's words and bare blocks, and the doubts, each with its page.

    Attributes:
        homes: For each word, the page to which its part of the text belongs, ascending. A moved word is on another.
        errors: For each page, the share of its letters that are wrong, added or missing.
    """

    words: list[Word]
    blocks: tuple[Block, ...]
    homes: Ints
    doubts: list[Doubt]
    errors: dict[int, float]


def proofread(text: str, print_: Document, pages: Sequence[int]) -> Proofread:
    """Check Markdown or HTML against our own document of the file's `pages`. Form feeds may part the text's pages."""
    shown = without_unprinted(text)
    blocks, words = parse_blocks(shown), [word for word in words_in(shown) if letters_of(word.text) or _is_a_sign(word)]
    printed = sorted(_printed_words(print_), key=lambda each: each.word.page or 0)
    ours, theirs = [word.text for word in words], [each.word.text for each in printed]
    printed_pages = np.array([each.word.page or 0 for each in printed], np.intp)
    feeds = [found.start() for found in re.finditer("\f", text)]
    is_paged = len(pages) in (len(feeds) + 1, len(feeds) * (not text.rpartition("\f")[2].strip()))
    anchors = anchors_of(ours, theirs)
    if is_paged:
        homes = np.array(pages)[np.searchsorted(feeds, [word.start for word in words])]
    else:
        homes = homes_of(anchors, printed_pages, pages[0])
    pairs = pair_across_pages(ours, theirs, printed_pages, homes, anchors)
    if not is_paged:
        partners = np.full(len(words), -1)
        partners[[pair.ours[0] for pair in pairs]] = [pair.printed[0] for pair in pairs]
        homes = homes_of(partners, printed_pages, pages[0])
    check = _Check(
        shown, blocks, [replace(word, page=page) for word, page in zip(words, homes.tolist(), strict=True)], printed
    )
    doubts = check.run(pairs)
    sizes = defaultdict[int, int](int)
    for each in printed:
        sizes[each.word.page or 0] += len(letters_of(each.word.text))
    errors = {page: min(1.0, check.wrong_letters[page] / max(1, sizes[page])) for page in pages}
    # A dash that is no number's sign is punctuation. As a word, it would make its page's confidence unknown.
    kept = [at for at, word in enumerate(check.words) if at in check.partners or not _is_a_sign(word)]
    return Proofread([check.words[at] for at in kept], blocks, homes[kept], doubts, errors)


def _is_a_sign(word: Word) -> bool:
    return word.text in tuple(MINUS_SIGNS)


def _printed_words(print_: Document) -> Iterator[PrintedWord]:
    running = {re.sub(r"\d+", "", block.text) for block in print_.blocks if block.kind in RUNNING} - {""}
    for block in print_.blocks:
        if block.label == "failed":
            yield from [PrintedWord(Word("", 0, 0, None, page=block.page), block, True)] * _UNKNOWN_LENGTH
        is_optional = block.kind in (*RUNNING, "figure") or (
            not block.table and re.sub(r"\d+", "", block.text) in running
        )
        for word in block.words:
            is_a_mark = word.start == word.end or (block.kind == "item" and word.start == 0 and word.text[-1] in ".)")
            if letters_of(word.text) or (_is_a_sign(word) and not is_a_mark):
                # A footnote's label gets a suffix in our Markdown, which is not printed.
                own = (
                    replace(word, text=re.sub(r"\[\^([^\]-]+)[^\]]*\]", r" \1", word.text))
                    if "[^" in word.text
                    else word
                )
                yield PrintedWord(own, block, is_optional or is_a_mark)


@dataclass
class _Check:
    """`words` are changed in place as they are judged. `partners` has the printed words of each that has any."""

    text: str
    blocks: Sequence[Block]
    words: list[Word]
    printed: Sequence[PrintedWord]

    def __post_init__(self) -> None:
        self.partners: dict[int, list[int]] = {}
        self.wrong_letters = defaultdict[int, int](int)
        self.unread = {each.word.page for each in self.printed if each.block.kind == "gap"}
        self.starts = [word.start for word in self.words]
        formulas = (each for each in find_markup(self.text)[0] if each.kind == "formula")
        self.in_formulas = {at for each in formulas for at in self._words_of(Passage(spans=((each.start, each.end),)))}

    def run(self, pairs: list[Pair]) -> list[Doubt]:
        for pair in [*pairs, *self._misreadings(pairs)]:
            self._judge(pair)
        for block in self.blocks:
            if block.table:
                self._check_cells(block)
                self._allow_repeated_labels(block)
        return [*self._invented(), *self._missing()]

    def _words_of(self, passage: Passage) -> range:
        return range(bisect_left(self.starts, passage.start), bisect_left(self.starts, passage.end))

    def _misreadings(self, pairs: list[Pair]) -> Iterator[Pair]:
        """A few free words on each side between the same neighbours, however unlike they are."""
        taken, paired = {at for pair in pairs for at in pair.printed}, {at for pair in pairs for at in pair.ours}
        edges = [Pair([-1], [-1]), *pairs, Pair([len(self.words)], [len(self.printed)])]
        for before, after in pairwise(edges):
            ours, gap = range(before.ours[-1] + 1, after.ours[0]), range(before.printed[-1] + 1, after.printed[0])
            theirs = [at for at in gap if not self.printed[at].is_optional] or gap if ours else gap
            is_short = 0 < len(ours) <= _MOST_REPLACED and 0 < len(theirs) <= _MOST_REPLACED
            if is_short and taken.isdisjoint(theirs) and paired.isdisjoint(ours):
                own = [at for at in ours if not _is_a_sign(self.words[at])]
                others = [at for at in theirs if letters_of(self.printed[at].word.text)]
                yield from [Pair(own, others)] if own and others else ()

    def _judge(self, pair: Pair) -> None:
        theirs = [self.printed[at].word for at in pair.printed]
        ours_said = [*self._sign_before(pair.ours[0]), *(self.words[at].text for at in pair.ours)]
        theirs_said = [*self._printed_sign_before(pair.printed[0]), *(word.text for word in theirs)]
        is_right, page = say_the_same(ours_said, theirs_said), theirs[0].page
        boxes = [word.box for word in theirs if word.box and word.page == page]
        box = None if not boxes else Box.union(boxes) if len(boxes) > 1 and _on_one_line(boxes) else boxes[0]
        sureness = (
            None if any(word.confidence is None for word in theirs) else min(word.confidence or 0 for word in theirs)
        )
        sign = [pair.ours[0] - 1] * (len(ours_said) > len(pair.ours))
        for at in [*sign, *pair.ours]:
            self.partners[at] = pair.printed
            self.words[at] = word = replace(self.words[at], page=page, box=box, confidence=sureness)
            if not is_right:
                self._doubt(at, Cause.OTHER_WORD, " ".join(theirs_said), sureness)
            elif word.doubtful:  # the print itself is unclear, but the text is one more reader that agrees
                chance = max(word.confidence or 0, EVEN_CHANCE)
                self.words[at] = replace(
                    word, confidence=chance, cause=theirs[0].cause, alternatives=theirs[0].alternatives
                )

    def _sign_before(self, at: int) -> list[str]:
        """A minus that stands apart from its number, in the same cell and line."""
        before, word = self.words[max(0, at - 1)], self.words[at]
        return (
            ["-"] if _is_a_sign(before) and word.text[0].isdigit() and self.text[before.end : word.start] == " " else []
        )

    def _printed_sign_before(self, at: int) -> list[str]:
        before, word = self.printed[max(0, at - 1)].word, self.printed[at].word
        is_close = before.box and word.box and abs(word.box.left - before.box.right) < word.box.height / 2
        return ["-"] if _is_a_sign(before) and word.text[0].isdigit() and is_close else []

    def _doubt(self, at: int, cause: Cause, printed: str, sureness: float | None = 1) -> None:
        """The surer the print's reading is, the less likely the word is right. LaTeX can't be held against print."""
        word, is_open = self.words[at], sureness is None or at in self.in_formulas
        chance = EVEN_CHANCE if is_open else round(min(max(1 - (sureness or 0), _REFUTED), EVEN_CHANCE), 3)
        self.words[at] = replace(word, confidence=chance, cause=cause, alternatives=(Alternative(printed, PRINT),))
        self.wrong_letters[word.page or 0] += len(letters_of(word.text)) * (not is_open)

    def _check_cells(self, block: Block) -> None:
        by_page: dict[int, list[PlacedCell]] = defaultdict(list)
        words = [self.words[at] for at in self._words_of(block)]
        turns = quarter_turns(self.text, words)
        for cell in block.table.cells if block.table else ():
            placed = [at for at in self._words_of(cell) if self.words[at].box]
            for page, own in groupby(placed, lambda at: self.words[at].page or 0):
                boxes = {at: box.turned(-turns) for at in own if (box := self.words[at].box)}
                by_page[page].append(PlacedCell(cell, boxes))
        for page, cells in by_page.items():
            values = {at for each in cells for at in each.boxes if self.words[at].is_number}
            boxes = {at: box for each in cells for at, box in each.boxes.items()}
            for at, crossing in misplaced(cells, {at for at in values if not self.words[at].doubtful}):
                there = [other for other, box in boxes.items() if crossing and _overlap(box, crossing)]
                printed = [self.printed[each].word for other in there for each in self.partners[other]]
                if equal := [word for word in printed if say_the_same([self.words[at].text], [word.text])]:
                    self.words[at] = replace(self.words[at], box=equal[0].box, page=page)  # it was paired with its twin
                else:
                    self._doubt(at, Cause.OTHER_CELL, " ".join(word.text for word in printed))

    def _allow_repeated_labels(self, block: Block) -> None:
        """A pipe table can't merge cells, so parsers repeat a label in each column or row that it covers."""
        assert block.table
        alike: dict[str, list[range]] = defaultdict(list)
        for cell in block.table.cells:
            text = self.text[cell.start : cell.end]
            if cell.row < block.table.header_rows or any(map(str.isalpha, text)):
                alike[text].append(self._words_of(cell))
        for copies in alike.values():
            for same in zip(*copies, strict=False) if len(copies) > 1 else ():
                if (found := next((at for at in same if at in self.partners), None)) is not None:
                    for at in (at for at in same if at not in self.partners):
                        self.partners[at] = self.partners[found]
                        self.words[at] = replace(self.words[found], start=self.words[at].start, end=self.words[at].end)

    def _invented(self) -> Iterator[Doubt]:
        for is_paired, group in groupby(range(len(self.words)), self.partners.__contains__):
            run = [] if is_paired else [at for at in group if self.words[at].page not in self.unread]
            for at in run:
                if not _is_a_sign(self.words[at]):
                    self._doubt(at, Cause.NO_PRINT, "")
            own = [self.words[at] for at in run if at not in self.in_formulas]
            if sum(len(letters_of(word.text)) for word in own) >= _SHORTEST_INVENTION:
                yield Doubt(Cause.NO_PRINT, words=(self.text[own[0].start : own[-1].end],), page=own[0].page)

    def _missing(self) -> Iterator[Doubt]:
        """A doubt for each passage of the print that the text lacks. It holds unless it may be a running line."""
        taken = {at for own in self.partners.values() for at in own}
        with_formulas = {self.words[at].page for at in self.in_formulas}
        needed = [
            (at, each.word) for at, each in enumerate(self.printed) if not (each.is_optional or _is_a_sign(each.word))
        ]
        for (is_taken, page), group in groupby(needed, lambda each: (each[0] in taken, each[1].page)):
            positions, words = zip(*group, strict=True)
            sure = "" if is_taken else "".join(letters_of(word.text) for word in words if not word.doubtful)
            if len(sure) < 2 and not has_digit(sure):
                continue
            boxes = [word.box for word in words if word.box]
            box, block = Box.union(boxes) if boxes else None, self.printed[positions[0]].block
            is_in_the_margin = not block.table and may_be_running(" ".join(word.text for word in words), box)
            is_in_a_formula = (
                page in with_formulas
                and (block.kind == "formula" or len(sure) < _SHORTEST_INVENTION)
                and not block.table
            )
            holds = not (is_in_the_margin or is_in_a_formula)
            self.wrong_letters[page or 0] += len(sure) * holds
            quotes = wrap(" ".join(word.text for word in words), LONGEST_QUOTE, max_lines=_MOST_QUOTES, placeholder="…")
            yield Doubt(Cause.SKIPPED_PRINT, words=tuple(quotes), page=page, box=box, holds=holds)


def _on_one_line(boxes: Sequence[Box]) -> bool:
    return all(box.top < boxes[0].centre[1] < box.bottom for box in boxes)


def _overlap(a: Box, b: Box) -> bool:
    return a.shares_a_column(b) and b.top < a.centre[1] < b.bottom
