"""Readings that end by repeating themselves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ce_core.agreement.alphabet import as_numbers

_PROBE = 24
_FEWEST_REPEATS = 4
_SHORTEST = 100
_LONGEST_REAL = 1500  # leaders, form blanks and equal cells do repeat, but not for longer than this


@dataclass(frozen=True)
class _Repetition:
    start: int
    period: int
    text: str

    @property
    def fragment(self) -> str:
        return self.text[self.start : self.start + self.period]

    @property
    def length(self) -> int:
        return len(self.text) - self.start

    @property
    def is_filler(self) -> bool:
        return not any(map(str.isalpha, self.fragment)) or "|" in self.fragment or "</td>" in self.fragment


def sound_lengths(texts: Mapping[str, str], cut_off: set[str]) -> dict[str, int]:
    """For each reading that loops, the length of what comes before the loop."""
    found = {name: repetition for name, text in texts.items() if (repetition := _final_repetition(text))}
    lengths = {}
    for name, repetition in found.items():
        others = [text for key, text in texts.items() if key != name]
        if name in cut_off or not _is_on_the_page(repetition, others):
            before = [text[: found[key].start] if key in found else text for key, text in texts.items() if key != name]
            # The line that a model got stuck on is often a real one.
            once = not others or any(repetition.fragment.strip() in text for text in before)
            lengths[name] = repetition.start + repetition.period * once
    return lengths


def _is_on_the_page(repetition: _Repetition, others: list[str]) -> bool:
    if repetition.is_filler and repetition.length <= _LONGEST_REAL:
        return True
    fragment, *squeezed = ("".join(text.split()) for text in (repetition.fragment, repetition.text, *others))
    own, *counts = (text.count(fragment) for text in squeezed)
    alike = [abs(count - own) <= 1 + 0.1 * own * (repetition.length <= _LONGEST_REAL) for count in counts]
    return any(alike) if repetition.length <= _LONGEST_REAL else bool(alike) and all(alike)


def _final_repetition(text: str) -> _Repetition | None:
    """The longest repeating stretch that reaches the end of the text, or nearly."""
    best = None
    for end in (len(text), len(text) - 3 * _PROBE):
        probe = text[max(0, end - _PROBE) : max(0, end)]
        if len(probe) < _PROBE or text.count(probe) < _FEWEST_REPEATS - 1:
            continue
        points, before = as_numbers(text[:end]), end - _PROBE
        for _ in range(8):  # the probe may recur inside the fragment too
            if (before := text.rfind(probe, 0, before + _PROBE - 1)) < 0:
                break
            period = end - _PROBE - before
            breaks = np.flatnonzero(points[period:] != points[:-period])
            start = int(breaks[-1]) + 1 if len(breaks) else 0
            if end - start >= max(_SHORTEST, _FEWEST_REPEATS * period) and (best is None or start < best.start):
                best = _Repetition(_word_start(text, start, period), period, text)
    return best


def _word_start(text: str, start: int, period: int) -> int:
    """A repetition often begins with the end of the sound text, such as its full stop. Leave that alone."""
    for separator in "\n ":
        if start and (found := text.find(separator, start - 1, start + min(period, _PROBE))) >= 0:
            return found + 1
    return start
