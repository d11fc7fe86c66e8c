"""The print as a witness. Readers that agree can all skip a passage, or all make one up, and δ is then 0."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from ce_core.agreement.arrays import Bools, stretches
from ce_core.agreement.placing.boxes import joined
from ce_core.agreement.placing.matching import Matching, Words
from ce_core.model.consensus import Consensus
from ce_core.model.numbers import CENTS
from ce_core.model.reading import Reading
from ce_core.model.text import quoted

NO_PRINT = 0.2
"""The confidence of a word with no print under it, at most."""

_SURE = 0.9
_SHORTEST_PASSAGE = 16  # in letters and digits; less is a page number or a logo, unless it is an amount
_FORMULA = re.compile(r"[\\^{}]")
_MOST_NOTES = 3


@dataclass(frozen=True)
class Witness:
    """A text held against an engine's reading, which has no vote.

    Attributes:
        can_read: Whether the engine knows the script of a word.
    """

    text: Consensus
    engine: Reading
    can_read: Callable[[str], bool]

    @cached_property
    def _printed(self) -> list[str]:
        return [self.engine.text[start:end] for start, end, _ in self.engine.boxes]

    @cached_property
    def _matching(self) -> Matching:
        return Matching([word.text for word in self.text.words], self._printed)

    @cached_property
    def _pieces(self) -> list[list[int]]:
        return self._matching.pieces()

    def located(self) -> Consensus:
        """The text, with a box for each word that had none and was found."""
        boxes = [joined([self.engine.boxes[at] for at in found]) if found else None for found in self._pieces]
        words = (replace(word, box=word.box or box) for word, box in zip(self.text.words, boxes, strict=True))
        return replace(self.text, words=tuple(words))

    def checked(self) -> tuple[Consensus, tuple[str, ...]]:
        """The located text with its made-up passages doubted, and notes on those and on the print that it lacks."""
        text, invented = self.located(), list(self._invented())
        words = list(text.words)
        for at in (at for first, last in invented for at in range(first, last)):
            confidence = words[at].confidence
            words[at] = replace(
                words[at], confidence=NO_PRINT if confidence is None else min(confidence, NO_PRINT), box=None
            )
        if invented and text.confidence is not None:
            text = replace(text, confidence=fmean(word.confidence or 0 for word in words))
        passages = (text.text[words[first].start : words[last - 1].end] for first, last in invented)
        notes = [
            *[f"no text accounts for the print {quoted(passage)}" for passage in self._skipped()][:_MOST_NOTES],
            *[f"there is no print under {quoted(passage)}" for passage in passages][:_MOST_NOTES],
        ]
        return replace(text, words=tuple(words)), tuple(notes)

    @cached_property
    def _is_sure(self) -> Bools:
        """For each printed word."""
        probabilities = np.ones(len(self.engine.text))
        for start, end, probability in self.engine.probabilities:
            probabilities[start:end] = probability
        return np.array([probabilities[start:end].min() >= _SURE for start, end, _ in self.engine.boxes], bool)

    @cached_property
    def _is_beyond_the_engine(self) -> Bools:
        """For each word of the text: it is in another script, or is written as a formula."""
        return np.array([not self.can_read(w.text) or bool(_FORMULA.search(w.text)) for w in self.text.words], bool)

    def _skipped(self) -> Iterator[str]:
        """The clear print that is not in the text. Another script reads as look-alikes, and those prove nothing."""
        ours, printed = self._matching.ours, self._matching.printed
        excused = _letters(ours, self._is_beyond_the_engine & ~ours.is_found)
        is_missing = _missing(printed, ours)
        for first, last in stretches(is_missing).tolist():
            sure = " ".join(self._printed[at] for at in range(first, last) if self._is_sure[at])
            size = sum(map(str.isalnum, sure))
            if (size >= _SHORTEST_PASSAGE or CENTS.search(sure)) and size > 2 * excused:
                yield " ".join(self._printed[first:last])

    def _invented(self) -> Iterator[tuple[int, int]]:
        """The `[first, last)` words of passages that are not in the print, nor could be in the ink left unread."""
        ours, printed = self._matching.ours, self._matching.printed
        if not (self.engine.usable and self.engine.coverage):
            return
        unread = len(printed.string) * (1 / self.engine.coverage - 1) + _letters(
            printed, ~printed.is_found & ~self._is_sure
        )
        for first, last in stretches(_missing(ours, printed) & ~self._is_beyond_the_engine).tolist():
            size = sum(map(str.isalnum, "".join(ours.words[first:last])))
            if size >= _SHORTEST_PASSAGE and (size >= 1.5 * unread or self._has_no_room(first, last)):
                yield first, last

    def _has_no_room(self, first: int, last: int) -> bool:
        """Whether a passage stands within a line of the text, between two words that follow each other in print."""
        words, pieces = self.text.words, self._pieces
        if first == 0 or last == len(words) or "\n" in self.text.text[words[first - 1].end : words[last].start]:
            return False
        return bool(pieces[first - 1] and pieces[last]) and pieces[last][0] == pieces[first - 1][-1] + 1


def _missing(side: Words, other: Words) -> Bools:
    """The words that the other side lacks. One that both have several times over may merely be hard to pair."""
    spare = Counter(word for word, is_found in zip(other.words, other.is_found, strict=True) if not is_found)
    is_missing = ~side.is_found
    for at in np.flatnonzero(is_missing).tolist():
        if spare[side.words[at]]:
            spare[side.words[at]] -= 1
            is_missing[at] = False
    is_missing[1:-1] |= is_missing[:-2] & is_missing[2:] & np.array([len(word) <= 3 for word in side.words[1:-1]], bool)
    return is_missing  # with the short words in the midst of it, which match by chance


def _letters(side: Words, chosen: Bools) -> int:
    return int(np.diff(side.spans[chosen]).sum())
