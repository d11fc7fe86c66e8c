"""Extra care for numbers. A misread word is plain from its context, but a misread amount looks like any other.

`look_again` reads each doubted number again on its own. `mend_amounts` repairs an amount by its neighbours' form.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

from ce_core.engines.lines import GUESS, LineBox, Token, text_of, words_of
from ce_core.engines.views import View
from ce_core.model.numbers import CENTS
from ce_core.model.text import UNSPACED

_SURE_NUMBER = 0.97  # a number whose characters are all this probable is not read again

# These patterns describe how engines misread an amount. A sound amount is known by `CENTS`.
_LOST_POINT = re.compile(r"(?<![\d.,/:-])\d{1,6}( )\d\d(?![\d.,/:%-])")
_LETTER_FOR_ZERO = "([OoDCQ])"
_LOST_LAST_ZERO = re.compile(rf"\d[.,]\d{_LETTER_FOR_ZERO}(?!\w)")
_CURRENCY = re.compile(rf"(?<!\S)([^\s\d]{{1,3}})\d+{CENTS.pattern}")


def look_again(
    tokens: list[Token], box: LineBox, view: View, read: Callable[[LineBox, View], list[Token]]
) -> list[Token]:
    """The line after two close-up looks at each doubted number, or one if that confirms it. The looks then vote."""
    # Blur closes the gaps in dotted and faded digits, which are the ones that get misread.
    views = replace(view, stretch=1, blur=1.5), replace(view, stretch=1.1, margin=0.85, clean=not view.clean, blur=1)
    for first, last in reversed(list(_doubted_numbers(tokens))):
        start = _border(tokens[first - 1], tokens[first]) if first else 0
        end = _border(tokens[last], tokens[last - 1]) if last < len(tokens) else 1
        close_up = box.between(start, end)
        looks = []
        for each in views:
            looks.append(look := [token.within(start, end) for token in read(close_up, each)])
            if (
                text_of(look) == text_of(tokens[first:last])
                and min(token.probability for token in look) >= _SURE_NUMBER
            ):
                break
        run_together = text_of([token for token in tokens[first:last] if token.text != " "])
        if len(run_together) < last - first:  # the gap in "2 40" is the last trace of a faded point, so it must stay
            looks = [look for look in looks if text_of(look) != run_together]
        tokens = [*tokens[:first], *_voted([tokens[first:last], *looks]), *tokens[last:]]
    return tokens


def _border(neighbour: Token, digit: Token) -> float:
    """Where a number's close-up ends: in the blank beside it, or else between its digit and a Chinese character.

    That character is wider than the digit, so the border lies a little nearer to the digit's middle.
    """
    return neighbour.middle if neighbour.text.isspace() else (3 * neighbour.middle + 4 * digit.middle) / 7


def _doubted_numbers(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """The `[first, last)` tokens of each. Two digits after a blank may be cents that lost their point."""
    text = "".join(token.text[0] for token in tokens)
    text = UNSPACED.sub("\n", text)  # Chinese has no blanks, so each of its characters ends a number
    for found in re.finditer(r"(?<!\S)\S*\d(?: \d\d(?!\S)|\S*)", text):
        if " " in found[0] or min(token.probability for token in tokens[slice(*found.span())]) < _SURE_NUMBER:
            yield found.span()


def _voted(looks: list[list[Token]]) -> list[Token]:
    """The text with most support. A character's probability is its mean in those looks, at most their share."""
    alike = defaultdict(list)
    for look in filter(words_of, looks):
        alike[text_of(look)].append(look)
    # A well-formed amount counts double, since "21.00" is printed more often than "21.0C" or "21 00".
    support = {
        text: sum(min(token.probability for token in look) for look in same) * (2 if CENTS.search(text) else 1)
        for text, same in alike.items()
    }
    best = max(support, key=support.__getitem__)
    share = support[best] / sum(support.values()) if support[best] else 0
    return [
        same[0]._replace(probability=min(fmean(token.probability for token in same), share))
        for same in zip(*alike[best], strict=True)
    ]


def mend_amounts(lines: Mapping[LineBox, list[Token]]) -> dict[LineBox, list[Token]]:
    """Repair "10 94" and "18.0C" in a column of amounts, and "RMO.17" on a page with "RM3.00".

    No engine saw the repaired character, so it is marked as a guess.
    """
    amounts = [(x, found[1]) for box, tokens in lines.items() for found, x in _find(CENTS, box, tokens)]
    currencies = {found[1] for tokens in lines.values() for found in _CURRENCY.finditer(text_of(tokens))}
    lost_first_zero = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, currencies))}){_LETTER_FOR_ZERO}[.,]\d\d(?!\d)")
    mended = {}
    for box, tokens in lines.items():
        changes = {found.start(1): "0" for found in lost_first_zero.finditer(text_of(tokens)) if amounts}
        for found, x in [*_find(_LOST_POINT, box, tokens), *_find(_LOST_LAST_ZERO, box, tokens)]:
            marks_in_column = [mark for other, mark in amounts if abs(other - x) < 0.6 * box.height]
            if marks_in_column and found[1] != " ":
                changes[found.start(1)] = "0"
            elif marks_in_column and _width_of_gap(found.start(1), box, tokens) < box.height:
                changes[found.start(1)] = marks_in_column[0]
        mended[box] = _changed(tokens, changes)
    return mended


def _changed(tokens: list[Token], changes: Mapping[int, str]) -> list[Token]:
    """The tokens with new characters at some offsets of their text."""
    changed, start = [], 0
    for token in tokens:
        text = "".join(changes.get(at, character) for at, character in enumerate(token.text, start))
        changed.append(token if text == token.text else token._replace(text=text, probability=GUESS))
        start += len(text)
    return changed


def _width_of_gap(offset: int, box: LineBox, tokens: list[Token]) -> float:
    at = _token_at(offset, tokens)
    return (tokens[at + 1].start - tokens[at - 1].end) * box.length


def _find(pattern: re.Pattern[str], box: LineBox, tokens: list[Token]) -> Iterator[tuple[re.Match[str], float]]:
    """Each match in a line, and the x on the page at which the match ends."""
    for found in pattern.finditer(text_of(tokens)):
        yield found, box.at_share(tokens[_token_at(found.end() - 1, tokens)].end)[0]


def _token_at(offset: int, tokens: list[Token]) -> int:
    return [at for at, token in enumerate(tokens) for _ in token.text][offset]
