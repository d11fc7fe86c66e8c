"""Headings: short lines that stand out from the body by size, weight or colour."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import cv2
import numpy as np

from ce_core.engines.networks import Pixels
from ce_core.engines.structure.words import Phrase

_LARGER, _BOLDER, _COLOURED = 1.25, 1.18, 60  # than the body: by size, by stroke, and in levels of a colour
_MOST_LINES = 3
_LONGEST, _MEASURED = 40, 10  # in line heights
_SAMPLE = 30  # lines show what the body looks like
_FOOT = 0.08  # of the page, where no heading stands
_DEEPEST = 4
_SENTENCE_END = re.compile(r"[.,;。，；、]\W?$")
_NUMBERED = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.? +\w|[IVX]{1,4}\. |[一二三四五六七八九十]{1,3} ?[、，]")
_CAPTION = re.compile(r"(?:Tab|Fig|Abb|Exhibit|Chart|Табл|Рис|[图圖図表])\S* ?[A-Z]{0,2}-?\d", re.I)


class Type(NamedTuple):
    """How a line is printed: the size of its letters, the width of their strokes, and how far from grey they are."""

    size: float
    stroke: float
    red: float
    blue: float

    def is_like(self, other: "Type") -> bool:
        ratios = self.size / other.size, self.stroke / other.stroke
        return all(1 / 1.18 < ratio < 1.18 for ratio in ratios) and self.tint_from(other) < _COLOURED

    def tint_from(self, other: "Type") -> float:
        return abs(self.red - other.red) + abs(self.blue - other.blue)


def find_headings(
    lines: Sequence[Phrase], paragraph_starts: set[Phrase], page: Pixels, all_lines: Sequence[Phrase]
) -> list[tuple[int, list[Phrase]]]:
    """The rank and the lines of each heading among `lines`. The largest type has rank 1."""
    if not lines:
        return []
    types = {line: _type_of(line, page) for line in lines}
    sample = all_lines[:: 1 + len(all_lines) // _SAMPLE]
    lengths = [1 + round(sum(word.right - word.left for word in line.words) / line.size) for line in sample]
    body = Type(*np.median(np.repeat([types.get(line) or _type_of(line, page) for line in sample], lengths, 0), 0))
    groups: list[list[Phrase]] = []
    for above, line in zip([None, *lines], lines, strict=False):
        is_close = above and 0 < line.y - above.y < 1.5 * line.size and not _NUMBERED.match(line.text)
        if not (above and is_close and types[line].is_like(types[above])):
            groups.append([])
        groups[-1].append(line)
    found = [
        group
        for group, following in zip_longest(groups, groups[1:])
        if _has_the_form(group, len(page))
        and not (following and _runs_on(group[-1], following[0]))
        and _stands_out(group, types[group[0]], body, group[0] in paragraph_starts)
    ]
    sizes: list[float] = []
    for size in sorted((types[group[0]].size for group in found), reverse=True):
        sizes += [size] if not sizes or size < sizes[-1] / 1.15 else []
    return [(min(_DEEPEST, sum(size >= types[group[0]].size for size in sizes)), group) for group in found]


def _has_the_form(group: Sequence[Phrase], page_height: int) -> bool:
    text = " ".join(line.text for line in group)
    letters = sum(map(str.isalpha, text))
    return (
        len(group) <= _MOST_LINES
        and sum(line.width / line.size for line in group) <= _LONGEST
        and all(b.left - a.right < 2 * a.size for line in group for a, b in pairwise(line.words[1:]))
        and letters >= max(2, len(text.replace(" ", "")) / 4)
        and group[0].y < (1 - _FOOT) * page_height
        and not (text[0].islower() or _SENTENCE_END.search(text) or _CAPTION.match(text) or "=" in text)
    )


def _runs_on(line: Phrase, below: Phrase) -> bool:
    """As a paragraph does whose first words are bold."""
    return (
        below.text[:1].islower() and line.width > below.width - 3 * line.size and line.width > _LONGEST / 2 * line.size
    )


def _stands_out(group: Sequence[Phrase], own: Type, body: Type, starts_paragraph: bool) -> bool:
    size, stroke = own.size / body.size, own.stroke / body.stroke
    is_marked = _NUMBERED.match(group[0].text) or (starts_paragraph and group[0].text.isupper() and size > 1.1)
    return size > 0.85 and bool(size > _LARGER or stroke > _BOLDER or own.tint_from(body) > _COLOURED or is_marked)


def _type_of(line: Phrase, page: Pixels) -> Type:
    """Measured at the start of the line's longest box. A stroke's width is its ink over half of its outline."""
    box = max((word.line for word in line.words), key=lambda box: box.length)
    box = box.part(-box.length / 2, min(box.length, _MEASURED * box.height) - box.length / 2)
    strip = box.crop(page, max(2, round(box.length)), max(2, round(box.height)))
    grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY).astype(np.float32)
    depth = np.abs(grey - np.median(grey[::2, ::2]))
    ink = np.clip(depth / max(1.0, float(np.percentile(depth[::2, ::2], 98))), 0, 1)
    outline = np.hypot(np.diff(ink, axis=0)[:, 1:], np.diff(ink, axis=1)[1:]).sum()
    red, green, blue = strip[ink >= min(0.8, ink.max())].mean(axis=0).tolist()
    return Type(box.height, max(0.1, float(2 * ink.sum() / max(outline, 1))), red - green, blue - green)
