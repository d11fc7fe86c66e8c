"""List items, known by a bullet or a number before their first line."""

import re
from collections.abc import Sequence

import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.structure.words import Phrase

_BULLET = re.compile(r"[•·●○◦▪■◆►➢*]|[-–—](?= +[^\W\d])")
_NUMBER = re.compile(r"(?:\d{1,3}[.)]|\(\d{1,3}\)|\(?[a-z]\))(?= +\S|[^\W\d]{2})")
# In line heights.
_BULLET_SIZES, _BULLET_REACH = (0.14, 0.5), 2.5
_INDENT = 0.5


def is_marker(word: str) -> bool:
    return any((found := pattern.match(f"{word} a")) and found.end() == len(word) for pattern in (_BULLET, _NUMBER))


def find_items(
    lines: Sequence[Phrase], paragraph_starts: set[Phrase], ink: Components
) -> list[tuple[int, list[Phrase]]]:
    """Each item's depth and lines. `ink` is levelled, and shows the bullets that the engines pass over."""
    items: list[tuple[int, list[Phrase]]] = []
    margins: list[float] = []  # of the open lists, outermost first
    is_open = False
    for above, line in zip([None, *lines], lines, strict=False):
        margin = _marker_at(line, ink)
        if margin is not None and (is_open or line in paragraph_starts or not (above and _runs_on(above, line))):
            margins = [
                *(each for each in margins if is_open and 0 < margin - each - _INDENT * line.size < 4 * line.size),
                margin,
            ]
            items.append((len(margins), [line]))
            is_open = True
        elif is_open and above and _goes_on(line, above, margins[-1], line in paragraph_starts):
            items[-1][1].append(line)
        else:
            is_open = False
    return items


def _marker_at(line: Phrase, ink: Components) -> float | None:
    if _BULLET.match(line.text) or _NUMBER.match(line.text):
        return line.left
    gap = (line.left - ink.x) / line.size
    before = ink[(np.abs(ink.y - line.y) < line.size / 2) & (gap > 0) & (gap < _BULLET_REACH + 1)]
    if len(before) != 1 or line.is_number:
        return None
    x, y, width, height = (float(each[0]) for each in (before.x, before.y, before.width, before.height))
    is_round = _BULLET_SIZES[0] < height / line.size < _BULLET_SIZES[1] and 0.75 < width / height < 1.33
    is_placed = abs(y - line.y) < 0.2 * line.size and 0.3 < (line.left - x) / line.size < _BULLET_REACH
    return x if is_round and is_placed else None


def _runs_on(above: Phrase, line: Phrase) -> bool:
    """A sentence may break before a dash or a number."""
    return above.width > line.width - line.size and above.left > line.left - line.size / 4 and above.text[-1:].islower()


def _goes_on(line: Phrase, above: Phrase, margin: float, starts_paragraph: bool) -> bool:
    is_hanging = _INDENT * line.size < line.left - margin < 4 * line.size
    is_close = 0 < line.y - above.y < 1.6 * line.size
    return (is_hanging and (is_close or not starts_paragraph)) or (is_close and line.text[:1].islower())
