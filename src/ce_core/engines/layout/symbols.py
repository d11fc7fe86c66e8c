"""Tick boxes and lone minus signs. They change what a line means, and the engines pass over them."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.layout.ink import Ink
from ce_core.engines.line_box import LineBox, Symbol
from ce_core.engines.networks import Pixels
from ce_core.engines.recognition.recogniser import Recogniser
from ce_core.engines.recognition.view import Token
from ce_core.model.consensus import EVEN_CHANCE
from ce_core.model.text import CROSSED, TICKED, UNSPACED, UNTICKED

_CLEAR, _UNCLEAR = 0.99, 0.4
_SURE = 0.9
# In line heights.
_SMALLEST_BOX, _LARGEST_BOX = 0.33, 1.6
_DASH_LENGTHS, _THICKEST_DASH = (0.15, 0.9), 0.15
_ALONE = 0.6  # from a lone dash to the middle of the next letter
# Shares of the inside of a box.
_EMPTY, _MARKED = 0.02, 0.08
_RULED = 0.2  # more straight strokes in it make it a character, or part of a code
_SQUARE = 0.92  # less, and its corners are round
_TICKS = frozenset("xXvV×✓✔√/\\yY")
_DASHES = frozenset("-–—−_一")


def with_symbols(
    lines: list[LineBox], page: Pixels, ink: Ink, components: Components, recogniser: Recogniser
) -> list[LineBox]:
    """The lines with the symbols among them. A line that holds one is cut in two. `ink` is levelled."""
    if not (level := [line for line in lines if not line.is_vertical]):
        return lines
    height = median(line.height for line in level)

    def read_at(place: LineBox) -> Iterator[tuple[Token, list[Token]]]:
        """What the recogniser makes of a place in passing, and of the lines that hold it."""
        for line in (line for line in level if line.holds(place.x, place.y)):
            tokens, at = recogniser.glance(page, line), line.share_along(place.x, place.y)
            reach = max(place.length, line.height / 2) / 2 / line.length
            yield from ((token, tokens) for token in tokens if token.start - reach < at < token.end + reach)

    def is_a_character(box: Symbol) -> bool:
        """Such as a square O, a Chinese character among others, or a digit written in a box."""
        inside = replace(box, length=0.75 * box.length, height=0.75 * box.height)
        written = recogniser.glance(page, inside) if box.text != UNTICKED else []
        return any(_is_sure_letter(token) and token.text not in _TICKS for token in written) or any(
            _is_sure_letter(token) and (not UNSPACED.match(token.text) or _has_more_unspaced(tokens))
            for token, tokens in read_at(box)
        )

    def is_read_in_context(dash: Symbol) -> bool:
        """As a dash, or as part of a letter. Alone, the recogniser makes an equals sign of it, or a Chinese one."""
        return any(len(line) > 1 and (token.text in _DASHES or _is_sure_letter(token)) for token, line in read_at(dash))

    def has_a_number(row: list[LineBox]) -> bool:
        return any(
            token.text.isdigit() and _is_sure_letter(token) for line in row for token in recogniser.glance(page, line)
        )

    sideways = [line for line in lines if line.is_vertical and line.is_long]
    squares = (box for box in _tick_boxes(ink, height) if not any(line.holds(box.x, box.y) for line in sideways))
    symbols = [box for box in squares if not (_is_within_a_word(box, components) or is_a_character(box))]
    dashes = _lone_dashes(ink, components.outside(list(symbols)), level, height)
    symbols += [dash for dash, row in dashes if has_a_number(row) and not is_read_in_context(dash)]
    for symbol in symbols:
        lines = [part for line in lines for part in _around(symbol, line, components)]
    return [*lines, *(replace(symbol, height=max(symbol.height, height)) for symbol in symbols)]


def _is_within_a_word(box: Symbol, components: Components) -> bool:
    along, below = box.locate(components.x, components.y)
    is_close = (np.abs(below) < box.height / 2) & (np.abs(along) - components.width / 2 < 0.85 * box.length)
    return bool((along[is_close] < -box.length / 2).any() and (along[is_close] > box.length / 2).any())


def _is_sure_letter(token: Token) -> bool:
    return token.text.isalnum() and token.probability >= _SURE


def _has_more_unspaced(tokens: list[Token]) -> bool:
    return sum(bool(UNSPACED.match(token.text)) for token in tokens) > 1


def _around(symbol: Symbol, line: LineBox, components: Components) -> list[LineBox]:
    if line.is_vertical or not replace(line, length=line.length + symbol.length).holds(symbol.x, symbol.y):
        return [line]
    at, half = (line.share_along(symbol.x, symbol.y) - 0.5) * line.length, symbol.length / 2 + line.height / 10
    parts = [line.part(start, end) for start, end in [(-line.length / 2, at - half), (at + half, line.length / 2)]]
    return [part for part in parts if part.length > line.height / 4 and len(components.inside(part))]


def _tick_boxes(ink: Ink, line_height: float) -> Iterator[Symbol]:
    """Square holes in straight strokes. A tick may stand out of its box, but the walls of a table go much further."""
    shortest, longest = (share * line_height * ink.scale for share in (_SMALLEST_BOX, _LARGEST_BOX))
    hairlines = ink.with_hairlines()
    straight = hairlines.strokes(1, shortest) | hairlines.strokes(shortest, 1)
    outlines, tree = cv2.findContours(straight, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for hole, (*_, parent) in zip(outlines, tree[0].tolist() if outlines else [], strict=True):
        left, top, width, height = cv2.boundingRect(hole)
        shorter, longer = sorted((width, height))
        if parent < 0 or not max(8, shortest) <= shorter <= longer <= min(longest, 1.2 * shorter):
            continue
        outer, inset = cv2.boundingRect(outlines[parent]), round(width / 6)
        within = np.s_[top + inset : top + height - inset, left + inset : left + width - inset]
        is_square = cv2.contourArea(cv2.convexHull(hole)) >= _SQUARE * (width - 1) * (height - 1)
        if is_square and max(outer[2:]) <= 1.5 * longer and straight[within].mean() < _RULED:
            yield Symbol.at(ink.on_page(*outer), *_mark(ink.mask[within]))


def _mark(inside: Pixels) -> tuple[str, float]:
    if (share := inside.mean()) < _MARKED:
        return UNTICKED, _CLEAR if share < _EMPTY else _UNCLEAR
    square = cv2.dilate(cv2.resize(inside, (12, 12)), np.ones((3, 3), np.uint8))
    is_cross = min(square.diagonal().mean(), square[::-1].diagonal().mean()) > 0.9
    return CROSSED if is_cross else TICKED, _CLEAR


def _lone_dashes(
    ink: Ink, components: Components, lines: list[LineBox], height: float
) -> Iterator[tuple[Symbol, list[LineBox]]]:
    """Short strokes at half the height of a row and as dark as its print, each with that row."""
    shortest, longest = (share * height for share in _DASH_LENGTHS)
    is_flat = (components.width >= 1.6 * components.height) & (components.height <= _THICKEST_DASH * height)
    flat = components[is_flat & (components.width >= shortest) & (components.width <= longest)]
    found = {}
    for x, y, width in zip(flat.x.tolist(), flat.y.tolist(), flat.width.tolist(), strict=True):
        dash = LineBox(x, y, width, height, ink.tilt)
        if len(components.inside(replace(dash, length=width + 2 * _ALONE * height))) > 1:
            continue
        row = [line for line in lines if abs(line.turned(-ink.tilt).y - dash.turned(-ink.tilt).y) < line.height / 5]
        if row and ink.depth_at(dash) > 0.6 * ink.depth_at(min(row, key=dash.gap_to)):
            found[dash] = row
    columns = np.array([dash.turned(-ink.tilt).x for dash in found])
    for (dash, row), x in zip(found.items(), columns, strict=True):
        has_company = np.count_nonzero(np.abs(columns - x) < height / 4) > 1  # one may be dirt; a column of them is not
        yield Symbol.at(dash, "-", _CLEAR if has_company else EVEN_CHANCE), row
