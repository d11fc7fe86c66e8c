"""The print as a witness. Readers that agree can all skip a passage, or all make one up, and δ is then 0."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from ce_core.agreement.arrays import Bools, Floats, stretches
from ce_core.agreement.body import is_prose_or_amount, may_be_running
from ce_core.agreement.editing import edited, restructured
from ce_core.agreement.placing.boxes import joined
from ce_core.agreement.placing.matching import Matching, Words
from ce_core.agreement.placing.pairing import letters_of, pair_words, say_the_same
from ce_core.model.blocks import Block
from ce_core.model.box import Box, Placed
from ce_core.model.consensus import Consensus
from ce_core.model.correction import Edit
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.numbers import CENTS, has_digit, is_numeric
from ce_core.model.page import PageResult
from ce_core.model.reading import Reading, Span
from ce_core.model.word import Alternative, Word, mean_confidence

Text = TypeVar("Text", bound=Consensus)

MIN_COVERAGE = 0.9
"""The share of a page's ink that an engine must have read, for its reading to stand for the whole page."""

PRINT = ("print",)
"""The readers that an alternative is credited to if only the print has it."""

_NO_PRINT = 0.2  # the highest confidence of a word with no print under it
_SETTLED = 0.97  # the highest confidence of a doubted word that the print confirms
_BEYOND_THE_LETTERS = (Cause.OTHER_CELL, Cause.STRUCK_OUT)  # doubts that the same word in print does not settle
_CLEAR = 0.9  # the engine's own probability from which a printed word counts as evidence
_SHORTEST_PASSAGE = 16  # in letters and digits; a shorter one is a page number or a logo, unless it is an amount
_FORMULA = re.compile(r"[\\^{}]")
_MOST_DOUBTS = 3  # of each cause


@dataclass(frozen=True)
class Witness:
    """A local engine's reading of a page, or a PDF's own text. It has no vote: results are only held against it.

    Attributes:
        can_read: Whether the engine knows the script of a word.
        is_exact: The words are a PDF's own, so they may refute a number on which all readers agree.
    """

    engine: Reading
    can_read: Callable[[str], bool]
    is_exact: bool = False

    @cached_property
    def words(self) -> list[str]:
        return [self.engine.text[start:end] for start, end, _ in self.engine.boxes]

    @classmethod
    def of_words(cls, text: str, words: Iterable[Word], *, coverage: float, blocks: tuple[Block, ...] = ()) -> Self:
        """The words that have boxes. One whose confidence is unknown still confirms a reader that has the same."""
        placed = [(word, word.box) for word in words if word.box]
        boxes = tuple(Placed(word.start, word.end, box) for word, box in placed)
        chances = tuple(Span(w.start, w.end, _CLEAR if w.confidence is None else w.confidence) for w, _ in placed)
        reading = Reading(text, probabilities=chances, coverage=coverage, boxes=boxes, blocks=blocks)
        return cls(reading, lambda word: True)

    @classmethod
    def of_page(cls, page: Consensus | PageResult, *, is_exact: bool = False) -> Self:
        """A digital page's own text, or the local panel's result."""
        coverage = max((reading.coverage or 0 for reading in page.readings.values()), default=1)
        words = page.words if is_exact else (replace(word, confidence=word.confidence or 0) for word in page.words)
        return replace(cls.of_words(page.text, words, coverage=coverage, blocks=page.structure), is_exact=is_exact)

    @cached_property
    def probabilities(self) -> Floats:
        """For each printed word, the engine's probability that it is right."""
        probabilities = np.ones(len(self.engine.text))
        for start, end, probability in self.engine.probabilities:
            probabilities[start:end] = probability
        return np.array([probabilities[start:end].min() for start, end, _ in self.engine.boxes])

    @cached_property
    def is_clear(self) -> Bools:
        return self.probabilities >= _CLEAR

    @property
    def has_read_the_page(self) -> bool:
        return self.engine.usable and (self.engine.coverage or 0) >= MIN_COVERAGE

    def box_of(self, first: int, last: int) -> Box:
        return Box.union(each.box for each in self.engine.boxes[first:last])

    def located(self, words: tuple[Word, ...]) -> tuple[Word, ...]:
        """The words, with a box for each that had none and is in the print."""
        return _Comparison(self, "", words).located()

    def ceilings(self, words: tuple[Word, ...]) -> dict[int, float]:
        """By position, the engine's probability for each of the words that are in the print."""
        pieces = Matching([word.text for word in words], self.words).pieces()
        return {at: float(self.probabilities[found].min()) for at, found in enumerate(pieces) if found}

    def checked(self, text: Text) -> Text:
        """The text with its boxes, and with doubts on the passages that it makes up or leaves out."""
        comparison = _Comparison(self, text.text, text.words)
        invented, words = list(comparison.invented()), text.words
        skipped = [self._doubt_on_skipping(first, last) for first, last in comparison.skipped()]
        skipped.sort(key=lambda doubt: not doubt.holds)
        # An outvoted passage is not printed if the text already accounts for all the print.
        outvoted = " ".join(passage for d in text.doubts if d.cause is Cause.LEFT_OUT for passage in d.words)
        if outvoted and self.has_read_the_page and self.can_read(outvoted) and not any(d.holds for d in skipped):
            text = replace(text, doubts=tuple(d.as_remark() if d.cause is Cause.LEFT_OUT else d for d in text.doubts))
        made_up = [Doubt(Cause.NO_PRINT, words=(text.text[words[a].start : words[b - 1].end],)) for a, b in invented]
        return with_unprinted(
            replace(text, words=comparison.located()),
            {at for first, last in invented for at in range(first, last)},
            [*skipped[:_MOST_DOUBTS], *made_up[:_MOST_DOUBTS]],
        )

    def _doubt_on_skipping(self, first: int, last: int) -> Doubt:
        """Models often leave out running lines and a chart's labels. Only a text layer's blocks show the latter."""
        passage, box, start = " ".join(self.words[first:last]), self.box_of(first, last), self.engine.boxes[first].start
        block = next((block for block in self.engine.blocks if block.start <= start < block.end), None)
        is_a_label = (
            self.is_exact and block and not block.table and not is_prose_or_amount(passage) and has_digit(passage)
        )
        holds = not (may_be_running(passage, box) or is_a_label)
        return Doubt(Cause.SKIPPED_PRINT, words=(passage,), box=box, holds=holds)

    def settled(self, text: Text) -> Text:
        """The text without the doubts on words that clear print decides, and with doubts on numbers that it refutes.

        Where the print has what an outvoted reader wrote, that reader's word takes the place of the vote's.
        """
        words, edits = list(text.words), list[Edit]()
        for ours, printed in pair_words([word.text for word in words], self.words):
            if not self.is_clear[printed].all():
                continue
            theirs, word = [self.words[at] for at in printed], words[ours[0]]
            chance = min(float(self.probabilities[printed].min()), _SETTLED)
            if say_the_same([words[at].text for at in ours], theirs):
                for at in (at for at in ours if words[at].doubtful and words[at].cause not in _BEYOND_THE_LETTERS):
                    words[at] = replace(words[at], confidence=chance, cause=None)
            elif len(ours) == 1 and (backed := [o for o in word.alternatives if say_the_same(o.text.split(), theirs)]):
                if self.is_exact or word.doubtful:
                    edits.append(Edit(start=word.start, end=word.end, text=backed[0].text))
            elif self.is_exact and _have_other_digits([words[at].text for at in ours], theirs):
                for at in ours:
                    others = (*words[at].alternatives, Alternative(" ".join(theirs), PRINT))
                    words[at] = replace(words[at], confidence=_NO_PRINT, cause=Cause.OTHER_WORD, alternatives=others)
        text = _rewritten(replace(text, words=tuple(words)), edits) if edits else replace(text, words=tuple(words))
        return replace(text, confidence=mean_confidence(text.words))


def _have_other_digits(ours: list[str], printed: list[str]) -> bool:
    """Models style numbers as they like, and write formulas in their own way. Only other digits refute one."""
    ours_digits, printed_digits = (re.sub(r"\D", "", "".join(map(letters_of, side))) for side in (ours, printed))
    is_a_number = any(map(is_numeric, ours)) and not _FORMULA.search("".join(ours))
    return is_a_number and printed_digits not in ("", ours_digits)


def _rewritten(text: Text, edits: list[Edit]) -> Text:
    """With words that a reader and the print both have. The vote's word stays among the alternatives."""
    new_text, words = edited(text.text, text.words, edits)
    settled = tuple(
        replace(word, confidence=_CLEAR, alternatives=(Alternative(replaces or "", ("vote",)),)) if is_edited else word
        for word, is_edited, replaces in words
    )
    remark = Doubt(Cause.CONFIRMED, words=tuple(edit.text for edit in edits), holds=False)
    structure = restructured(text.structure, text.text, new_text)
    return replace(text, text=new_text, words=settled, structure=structure, doubts=(*text.doubts, remark))


def with_unprinted(text: Text, unprinted: Collection[int], doubts: Collection[Doubt]) -> Text:
    """The text with more doubts, and with next to no confidence in the words at the `unprinted` positions."""
    words = tuple(
        replace(
            word, box=None, confidence=_NO_PRINT if word.confidence is None else word.confidence, cause=Cause.NO_PRINT
        )
        if at in unprinted
        else word
        for at, word in enumerate(text.words)
    )
    return with_ceilings(
        replace(text, words=words, doubts=(*text.doubts, *doubts)), dict.fromkeys(unprinted, _NO_PRINT)
    )


def with_ceilings(text: Text, ceilings: Mapping[int, float]) -> Text:
    """The text, with the words at some positions no surer than their ceilings. An unknown confidence stays unknown."""

    def lowered(word: Word, ceiling: float) -> Word:
        word = replace(word, confidence=word.confidence and min(word.confidence, ceiling))
        return replace(word, cause=word.cause or Cause.UNSURE_ENGINE) if word.doubtful else word

    words = tuple(lowered(word, ceilings[at]) if at in ceilings else word for at, word in enumerate(text.words))
    return replace(text, words=words, confidence=text.confidence and mean_confidence(words)) if ceilings else text


@dataclass(frozen=True)
class _Comparison:
    """A text's words, paired with the printed ones. Passages are given as their `[first, last)` words."""

    witness: Witness
    text: str
    words: tuple[Word, ...]

    @cached_property
    def _matching(self) -> Matching:
        return Matching([word.text for word in self.words], self.witness.words)

    @cached_property
    def _pieces(self) -> list[list[int]]:
        return self._matching.pieces()

    @cached_property
    def _is_beyond_the_engine(self) -> Bools:
        """For each word of the text, whether it is in a script that the engine lacks, or is written as a formula."""
        return np.array([not self.witness.can_read(w.text) or bool(_FORMULA.search(w.text)) for w in self.words], bool)

    def located(self) -> tuple[Word, ...]:
        printed = self.witness.engine.boxes
        boxes = [joined([printed[at] for at in found]) if found else None for found in self._pieces]
        return tuple(replace(word, box=word.box or box) for word, box in zip(self.words, boxes, strict=True))

    def skipped(self) -> Iterator[tuple[int, int]]:
        """The clear print that the text lacks. A foreign script is read as look-alikes, which prove nothing."""
        ours, printed = self._matching.ours, self._matching.printed
        excused = _letters(ours, self._is_beyond_the_engine & ~ours.is_found)
        for first, last in stretches(_missing(printed, ours)).tolist():
            clear = " ".join(self.witness.words[at] for at in range(first, last) if self.witness.is_clear[at])
            size = sum(map(str.isalnum, clear))
            if (size >= _SHORTEST_PASSAGE or CENTS.search(clear)) and size > 2 * excused:
                yield first, last

    def invented(self) -> Iterator[tuple[int, int]]:
        """The text's passages that are not in the print, and are too long to be in the ink that the engine missed."""
        ours, printed, engine = self._matching.ours, self._matching.printed, self.witness.engine
        if not (engine.usable and engine.coverage):
            return
        misread = _letters(printed, ~printed.is_found & ~self.witness.is_clear)
        unread = len(printed.string) * (1 / engine.coverage - 1) + misread
        for first, last in stretches(_missing(ours, printed) & ~self._is_beyond_the_engine).tolist():
            size = sum(map(str.isalnum, "".join(ours.words[first:last])))
            if size >= _SHORTEST_PASSAGE and (size >= 1.5 * unread or self._has_no_room(first, last)):
                yield first, last

    def _has_no_room(self, first: int, last: int) -> bool:
        """Whether a passage stands within a line of the text, between two words that follow each other in print."""
        words, pieces = self.words, self._pieces
        if first == 0 or last == len(words) or "\n" in self.text[words[first - 1].end : words[last].start]:
            return False
        return bool(pieces[first - 1] and pieces[last]) and pieces[last][0] == pieces[first - 1][-1] + 1


def _missing(side: Words, other: Words) -> Bools:
    """The words that the other side lacks. A word that both sides have left over was merely hard to pair."""
    spare = Counter(word for word, is_found in zip(other.words, other.is_found, strict=True) if not is_found)
    is_missing = ~side.is_found
    for at in np.flatnonzero(is_missing).tolist():
        if spare[side.words[at]]:
            spare[side.words[at]] -= 1
            is_missing[at] = False
    # A short word between two missing words was found by chance, and is missing too.
    is_missing[1:-1] |= is_missing[:-2] & is_missing[2:] & np.array([len(word) <= 3 for word in side.words[1:-1]], bool)
    return is_missing


def _letters(side: Words, chosen: Bools) -> int:
    return int(np.diff(side.spans[chosen]).sum())
