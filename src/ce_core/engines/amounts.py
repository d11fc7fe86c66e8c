"""Mending amounts by the look of the page's other amounts. What nobody saw is left doubtful."""

import re
from collections.abc import Iterator, Mapping

from ce_core.engines.line_box import LineBox
from ce_core.engines.recognition.view import Token, text_of
from ce_core.model.numbers import CENTS

_POINTLESS = re.compile(r"(?<![\d.,/:-])\d{1,6}( )\d\d(?![\d.,/:%-])")
_PREFIX = re.compile(r"(?<!\S)([^\s\d]{1,3})\d+[.,]\d\d(?!\d)")
_LIKE_ZERO = "[OoDCQ]"
_LAST_ZERO = re.compile(rf"\d[.,]\d({_LIKE_ZERO})(?!\w)")
_INFERRED = 0.5
# In line heights.
_SAME_COLUMN, _WIDEST_GAP = 0.6, 1.0


def mend_amounts(lines: Mapping[LineBox, list[Token]]) -> dict[LineBox, list[Token]]:
    """In a column of amounts, "10 94" has lost its point and "18.0C" a zero. So has "RMO.17" beside "RM3.00"."""
    amounts = [(x, found[1]) for box, tokens in lines.items() for found, x in _find(CENTS, box, tokens)]
    prefixes = {prefix for tokens in lines.values() for prefix in _PREFIX.findall(text_of(tokens))}
    first_zero = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, prefixes))})({_LIKE_ZERO})[.,]\d\d(?!\d)")
    mended = {}
    for box, tokens in lines.items():
        changes = {found.start(1): "0" for found in first_zero.finditer(text_of(tokens)) if amounts}
        for found, x in [*_find(_POINTLESS, box, tokens), *_find(_LAST_ZERO, box, tokens)]:
            marks = [mark for other, mark in amounts if abs(other - x) < _SAME_COLUMN * box.height]
            if marks and found[1] != " ":
                changes[found.start(1)] = "0"
            elif marks and _width_of_gap(found.start(1), box, tokens) < _WIDEST_GAP * box.height:
                changes[found.start(1)] = marks[0]
        mended[box] = _changed(tokens, changes)
    return mended


def _changed(tokens: list[Token], changes: Mapping[int, str]) -> list[Token]:
    """With other characters at some offsets of their text."""
    changed, start = [], 0
    for token in tokens:
        text = "".join(changes.get(at, character) for at, character in enumerate(token.text, start))
        changed.append(token if text == token.text else token._replace(text=text, probability=_INFERRED))
        start += len(text)
    return changed


def _width_of_gap(offset: int, box: LineBox, tokens: list[Token]) -> float:
    at = _token_at(offset, tokens)
    return (tokens[at + 1].start - tokens[at - 1].end) * box.length


def _find(pattern: re.Pattern[str], box: LineBox, tokens: list[Token]) -> Iterator[tuple[re.Match[str], float]]:
    """Each match, and how far across the page it ends."""
    for found in pattern.finditer(text_of(tokens)):
        end = tokens[_token_at(found.end() - 1, tokens)].end
        yield found, box.moved((end - 0.5) * box.length, 0).x


def _token_at(offset: int, tokens: list[Token]) -> int:
    return [at for at, token in enumerate(tokens) for _ in token.text][offset]
