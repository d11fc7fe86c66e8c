"""Readings that end by repeating themselves."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ce_core.agreement.aligning.anchors import gram_hashes
from ce_core.agreement.arrays import Ints, as_numbers
from ce_core.agreement.screening.overlap import overlap

_GRAM = 16
_FEWEST_REPEATS = 3
_SHORTEST = 80
_LONGEST_REAL = 1500  # leaders, form blanks and equal cells do repeat, but not for longer than this
_NOVELTY = 0.25  # the share of a loop that may be new
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class _Grams:
    """A text without its blanks. Taken `loosely`, it has no bars either, and 1906, 1907, 1908 repeats."""

    text: str
    loosely: bool

    @cached_property
    def places(self) -> Ints:
        points = as_numbers(self.text)
        digits = (points >= ord("0")) & (points <= ord("9"))
        skipped = (digits & np.roll(digits, 1)) | (points == ord("|"))
        return np.flatnonzero((points > ord(" ")) & ~(skipped & self.loosely))

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        points = as_numbers(self.text)[self.places]
        if self.loosely:
            points[(points >= ord("0")) & (points <= ord("9"))] = ord("0")
        return gram_hashes(points, _GRAM)


@dataclass(frozen=True)
class _Repetition:
    """From `start` on, the text has little that it has not had since `first`."""

    grams: _Grams
    first: int
    start: int
    repeated: NDArray[np.uint64]

    @property
    def fragment(self) -> str:
        return self.grams.text[self.first : self.start]

    def is_confirmed_by(self, other: str) -> bool:
        """Whether `other` has the fragment too; a short one, in the same place."""
        if len(self.fragment) > 2 * _GRAM:
            return overlap(self.fragment, other) > 0.5
        return overlap(self.grams.text[max(0, self.first - _GRAM // 2) : self.start], other) == 1

    def stands_in_place_of(self, other: str) -> bool:
        """Whether `other` has the text before the repetition, and ends in words that this reading never gets to."""
        before = self.grams.text[: self.first][-2 * _GRAM :]
        return overlap(before, other) > 0.5 and overlap(other[-2 * _GRAM :], self.grams.text) < 0.25

    def size_in(self, text: str) -> int:
        """How much of `text` goes to repeating the same."""
        hashes = _Grams(text, self.grams.loosely).hashes
        found = hashes[np.isin(hashes, self.repeated)]
        return len(found) - len(np.unique(found))


def sound_lengths(texts: Mapping[str, str], cut_off: set[str]) -> dict[str, int]:
    """For each reading that loops, the length of what comes before the loop."""
    loops: dict[str, _Repetition] = {}
    for name in filter(lambda name: _ends_in_repeats(texts[name]), texts):
        others = [text for key, text in texts.items() if key != name]
        found = filter(None, (_final_repetition(_Grams(texts[name], loosely)) for loosely in (False, True)))
        if looping := [each for each in found if not _is_on_the_page(each, others, name in cut_off)]:
            loops[name] = min(looping, key=lambda loop: loop.start + _LONGEST_REAL * loop.grams.loosely)
    lengths = {}
    for name, loop in loops.items():
        others = [text[: loops[key].start] if key in loops else text for key, text in texts.items() if key != name]
        # The line that a model got stuck on is often a real one.
        is_real = not others or len(loop.fragment) > _LONGEST_REAL or any(loop.is_confirmed_by(text) for text in others)
        lengths[name] = loop.start if is_real else loop.first
    return lengths


def _ends_in_repeats(text: str) -> bool:
    """A cheap test that spares most readings the search for a loop. A model that closed its table was not stuck."""
    if text.rstrip().endswith("</table>"):
        return False
    tail = _NUMBER.sub("0", text[-1000:])
    ends = [end for end in range(0, 200, 40) if end + _GRAM < len(tail)]
    return sum(any(t.count(t[-end - _GRAM : len(t) - end]) > 1 for t in (text, tail)) for end in ends) > 1


def _final_repetition(grams: _Grams) -> _Repetition | None:
    _, firsts, kinds, counts = np.unique(grams.hashes, return_index=True, return_inverse=True, return_counts=True)
    shortest, repeats = (_LONGEST_REAL, 1) if grams.loosely else (_SHORTEST - _GRAM, _FEWEST_REPEATS)
    is_old = (firsts[kinds] < np.arange(len(kinds))) & (counts[kinds] >= repeats)
    if not is_old.any():
        return None
    start = int(np.cumsum((is_old - (1 - _NOVELTY))[::-1])[::-1].argmax())
    repeated = np.unique(grams.hashes[start:][is_old[start:]])
    if len(kinds) - start < max(shortest, repeats * len(repeated)):
        return None
    earlier = np.flatnonzero(kinds[:start] == kinds[start])
    first, start = (_word_start(grams.text, int(grams.places[at])) for at in (earlier.max(initial=0), start))
    return _Repetition(grams, first, start, repeated)


def _word_start(text: str, at: int) -> int:
    """A repetition often begins with the end of the sound text, such as its full stop. Leave that alone."""
    gap = re.compile(r"\s+").search(text, at - 1, at + _GRAM) if at else None
    return gap.end() if gap else at


def _is_on_the_page(repetition: _Repetition, others: list[str], cut_off: bool) -> bool:
    own, sizes = repetition.size_in(repetition.grams.text), [repetition.size_in(text) for text in others]
    if repetition.grams.loosely:  # real lists count too, so any sign of it in another reading will do
        enough = min(2 * _SHORTEST + len(repetition.repeated) / 4, own / 2)
        return any(size > enough for size in sizes) or not (others or cut_off)
    alike = [size >= 0.9 * own and (size <= 1.1 * own or cut_off) for size in sizes]
    if own > _LONGEST_REAL:
        return bool(others) and all(alike) and not cut_off
    fragment = repetition.fragment
    is_filler = not any(map(str.isalpha, fragment)) or "|" in fragment or "</td>" in fragment
    if is_filler:
        return any(alike) or not cut_off
    sound = [text for text, size in zip(others, sizes, strict=True) if size < own / 10]
    return any(alike) and not any(map(repetition.stands_in_place_of, sound))
