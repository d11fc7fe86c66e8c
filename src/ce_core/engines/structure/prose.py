"""The blocks of running text: headings, which stand out from the body, and list items, which start with a marker."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

import numpy as np

from ce_core.engines.structure.page import Phrase, PrintedPage, Style

_LARGER, _BOLDER = 1.25, 1.18  # the ratios of size and of stroke at which a style differs from another
_COLOURED = 60  # the same for colour, in levels
_LONGEST_HEADING = 40  # in line heights, over all of its lines

_SENTENCE_END = re.compile(r"[.,;。，；、]\W?$")
_SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.? +\w|[IVX]{1,4}\. |[一二三四五六七八九十]{1,3} ?[、，]")
CAPTION = re.compile(r"(?:Tab|Fig|Abb|Exhibit|Chart|Табл|Рис|[图圖図表])\S* ?[A-Z]{0,2}-?\d", re.I)
_BULLET = re.compile(r"[•·●○◦▪■◆►➢*]|[-–—](?= +[^\W\d])")
_ITEM_NUMBER = re.compile(r"(?:\d{1,3}[.)]|\(\d{1,3}\)|\(?[a-z]\))(?= +\S|[^\W\d]{2})")


def find_headings(lines: Sequence[Phrase], page: PrintedPage) -> list[tuple[int, list[Phrase]]]:
    """The rank and the lines of each heading among `lines`. The largest type has rank 1, and the lowest rank is 4."""
    if not lines:
        return []
    lengths = [1 + round(sum(word.right - word.left for word in line.words) / line.size) for line in page.lines]
    body = Style(*np.median(np.repeat([line.style for line in page.lines], lengths, axis=0), axis=0))
    groups: list[list[Phrase]] = []
    for above, line in zip([None, *lines], lines, strict=False):
        is_close = above and 0 < line.y - above.y < 1.5 * line.size and not _SECTION_NUMBER.match(line.text)
        if not (above and is_close and _are_alike(line.style, above.style)):
            groups.append([])
        groups[-1].append(line)
    found = [
        group
        for group, following in zip_longest(groups, groups[1:])
        if _has_the_form(group, page.height)
        and not (following and _leads_into(group[-1], following[0]))
        and _stands_out(group[0], body, group[0] in page.paragraph_starts)
    ]
    sizes: list[float] = []
    for size in sorted((group[0].style.size for group in found), reverse=True):
        sizes += [size] if not sizes or size < sizes[-1] / 1.15 else []
    return [(min(4, sum(size >= group[0].style.size for size in sizes)), group) for group in found]


def _are_alike(one: Style, other: Style) -> bool:
    ratios = one.size / other.size, one.stroke / other.stroke
    return all(1 / _BOLDER < ratio < _BOLDER for ratio in ratios) and _colour_distance(one, other) < _COLOURED


def _colour_distance(one: Style, other: Style) -> float:
    return abs(one.red - other.red) + abs(one.blue - other.blue)


def _has_the_form(group: Sequence[Phrase], page_height: float) -> bool:
    """A heading is short, has no wide gaps, is made of words, stands above the footer, and is no sentence."""
    text = " ".join(line.text for line in group)
    letters = sum(map(str.isalpha, text))
    return (
        len(group) <= 3
        and sum(line.width / line.size for line in group) <= _LONGEST_HEADING
        and all(b.left - a.right < 2 * a.size for line in group for a, b in pairwise(line.words[1:]))
        and letters >= max(2, len(text.replace(" ", "")) / 4)
        and group[0].y < 0.92 * page_height
        and not (text[0].islower() or _SENTENCE_END.search(text) or CAPTION.match(text) or "=" in text)
    )


def _leads_into(line: Phrase, below: Phrase) -> bool:
    """Whether a full line's sentence goes on below, as in a paragraph whose first words are bold."""
    is_full = line.width > max(below.width - 3 * line.size, _LONGEST_HEADING / 2 * line.size)
    return is_full and below.text[:1].islower()


def _stands_out(line: Phrase, body: Style, starts_paragraph: bool) -> bool:
    size, stroke = line.style.size / body.size, line.style.stroke / body.stroke
    is_marked = _SECTION_NUMBER.match(line.text) or (starts_paragraph and line.text.isupper() and size > 1.1)
    is_coloured = _colour_distance(line.style, body) > _COLOURED
    return size > 0.85 and bool(size > _LARGER or stroke > _BOLDER or is_coloured or is_marked)


def is_marker(word: str) -> bool:
    """Whether a word is a list item's bullet or number."""
    found = (pattern.match(f"{word} a") for pattern in (_BULLET, _ITEM_NUMBER))
    return any(each and each.end() == len(word) for each in found)


def find_items(lines: Sequence[Phrase], page: PrintedPage) -> list[tuple[int, list[Phrase]]]:
    """The depth and the lines of each list item among `lines`."""
    items: list[tuple[int, list[Phrase]]] = []
    margins: list[float] = []  # the x of the markers of the open lists, outermost first
    for above, line in zip([None, *lines], lines, strict=False):
        marker = line.left if _BULLET.match(line.text) or _ITEM_NUMBER.match(line.text) else page.bullets.get(line)
        starts_paragraph = line in page.paragraph_starts
        if marker is not None and (margins or starts_paragraph or not (above and _wraps_into(above, line))):
            margins = [*(margin for margin in margins if _is_indented(marker, margin, line)), marker]
            items.append((len(margins), [line]))
        elif margins and above and _continues_item(line, above, margins[-1], starts_paragraph):
            items[-1][1].append(line)
        else:
            margins = []
    return items


def _is_indented(x: float, margin: float, line: Phrase) -> bool:
    return line.size / 2 < x - margin < 4 * line.size


def _wraps_into(above: Phrase, line: Phrase) -> bool:
    """Whether a sentence wraps from the line above. The dash or number that starts `line` is then no marker."""
    return above.width > line.width - line.size and above.left > line.left - line.size / 4 and above.text[-1:].islower()


def _continues_item(line: Phrase, above: Phrase, margin: float, starts_paragraph: bool) -> bool:
    is_close = 0 < line.y - above.y < 1.6 * line.size
    if _is_indented(line.left, margin, line):
        return is_close or not starts_paragraph
    return is_close and line.text[:1].islower()
