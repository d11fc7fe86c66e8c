"""Decimal points that have faded away. On a till roll they are the first thing to go."""

import re
from collections.abc import Iterator, Mapping

from ce_core.engines.line_box import LineBox
from ce_core.engines.recognition.view import Token, text_of

_AMOUNT = re.compile(r"\d([.,])\d\d(?![\d.,/:-])")
_POINTLESS = re.compile(r"(?<![\d.,/:-])\d{1,6}( )\d\d(?![\d.,/:%-])")
_INFERRED = 0.5
# In line heights.
_SAME_COLUMN, _WIDEST_GAP = 0.6, 1.0


def with_lost_points(lines: Mapping[LineBox, list[Token]]) -> dict[LineBox, list[Token]]:
    """Write "10 94" as 10.94 where it stands in a column of amounts. Nobody saw that point, so it is doubtful."""
    amounts = [(x, found[1]) for box, tokens in lines.items() for found, x in _find(_AMOUNT, box, tokens)]
    mended = {}
    for box, tokens in lines.items():
        mended[box] = list(tokens)
        for found, x in _find(_POINTLESS, box, tokens):
            at = _token_at(found.start(1), tokens)
            marks = [mark for other, mark in amounts if abs(other - x) < _SAME_COLUMN * box.height]
            if marks and (tokens[at + 1].start - tokens[at - 1].end) * box.length < _WIDEST_GAP * box.height:
                mended[box][at] = tokens[at]._replace(text=marks[0], probability=_INFERRED)
    return mended


def _find(pattern: re.Pattern[str], box: LineBox, tokens: list[Token]) -> Iterator[tuple[re.Match[str], float]]:
    """Each match, and how far across the page it ends."""
    for found in pattern.finditer(text_of(tokens)):
        end = tokens[_token_at(found.end() - 1, tokens)].end
        yield found, box.moved((end - 0.5) * box.length, 0).x


def _token_at(offset: int, tokens: list[Token]) -> int:
    return [at for at, token in enumerate(tokens) for _ in token.text][offset]
