"""Short answers, which are the same or different rather than near or far."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from ce_core.agreement.fold import Folded

_ANY_DIFFERENCE = 0.7  # 2590 is no better for being close to 2580
_PART = 0.7  # of the distance, where one answer only says more than the other
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def gist(answer: Folded) -> str:
    """An answer is the same in any case and spacing, and with or without its full stop."""
    written = answer.plain.casefold().replace(" ", "")
    return written.rstrip(".。") or written


def distance(a: str, b: str) -> float:
    """Between two gists."""
    if a == b:
        return 0
    apart = _ANY_DIFFERENCE + (1 - _ANY_DIFFERENCE) * Levenshtein.normalized_distance(a, b)
    return apart * _PART if contains(a, b) or contains(b, a) else apart


def standing(answer: str, answers: Sequence[str], shares: Sequence[float]) -> tuple[float, float, float]:
    """A sort key, best first: how many give this gist, how many give a part of it, and how near the rest are."""
    votes = list(zip(answers, shares, strict=True))
    return (
        -sum(share for other, share in votes if other == answer),
        -sum(share for other, share in votes if contains(answer, other)),
        sum(share * Levenshtein.distance(answer, other) for other, share in votes),
    )


def contains(whole: str, part: str) -> bool:
    """100 does not contain 10."""
    return bool(part) and part in whole and set(_NUMBER.findall(part)) <= set(_NUMBER.findall(whole))
