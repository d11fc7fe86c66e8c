"""Reading each doubted number again on its own, in other crops and scales. Words have their context; numbers don't."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean

from ce_core.engines.line_box import LineBox
from ce_core.engines.recognition.view import Token, View, text_of, words_of
from ce_core.model.numbers import CENTS

_SURE = 0.97
_AMOUNT_PRIOR = 2  # "21.00" is printed more often than "21.0C" or "21 00"


def look_again(
    tokens: list[Token], box: LineBox, view: View, read: Callable[[LineBox, View], list[Token]]
) -> list[Token]:
    """The line, with each doubted number as most looks at it have it. Its probability is their mean."""
    # Blur closes the gaps in dotted and faded digits, which are the ones that get misread.
    views = replace(view, stretch=1, blur=1.5), replace(view, stretch=1.1, margin=0.85, clean=not view.clean, blur=1)
    for first, last in reversed(list(_doubted_numbers(tokens))):
        start = (tokens[first - 1].start + tokens[first - 1].end) / 2 if first else 0
        end = (tokens[last].start + tokens[last].end) / 2 if last < len(tokens) else 1
        close_up = box.part((start - 0.5) * box.length, (end - 0.5) * box.length)
        looks = [[token.within(start, end) for token in read(close_up, each)] for each in views]
        run_together = text_of([token for token in tokens[first:last] if token.text != " "])
        if len(run_together) < last - first:  # a look that closes the gap has lost the last trace of a faded point
            looks = [look for look in looks if text_of(look) != run_together]
        tokens = [*tokens[:first], *_settled([tokens[first:last], *looks]), *tokens[last:]]
    return tokens


def _doubted_numbers(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """The `[first, last)` of their tokens. Two digits after a blank may be cents that lost their point."""
    text = "".join(token.text[0] for token in tokens)
    for found in re.finditer(r"(?<!\S)\S*\d(?: \d\d(?!\S)|\S*)", text):
        if " " in found[0] or min(token.probability for token in tokens[slice(*found.span())]) < _SURE:
            yield found.span()


def _settled(looks: list[list[Token]]) -> list[Token]:
    alike = defaultdict(list)
    for look in filter(words_of, looks):
        alike[text_of(look)].append(look)
    support = {
        text: sum(min(token.probability for token in look) for look in same) * _AMOUNT_PRIOR ** bool(CENTS.search(text))
        for text, same in alike.items()
    }
    best = max(support, key=support.__getitem__)
    share = support[best] / sum(support.values()) if support[best] else 0
    return [
        same[0]._replace(probability=min(fmean(token.probability for token in same), share))
        for same in zip(*alike[best], strict=True)
    ]
