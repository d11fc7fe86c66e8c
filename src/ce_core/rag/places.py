"""Where a document's words stand, and from that where a chunk does. Both are short strings that survive any store.

`ce_boxes` is `1:PAGE,LEFT,TOP,RIGHT,BOTTOM;...`, with the page's index and thousandths of its size.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ce_core.model.box import Box
from ce_core.model.page import PageResult
from ce_core.rag.packing import pack, unpack

VERSION = 1
MAX_PLACES_CHARS = 3000
MOST_BOXES = 12  # some 250 characters
_STEPS = 1000
_BOXES = re.compile(rf"{VERSION}:\d+(?:,\d+){{4}}(?:;\d+(?:,\d+){{4}})*")


class Place(NamedTuple):
    """Where `text[start:end]` stands: a word, unless the text is too long for that to fit."""

    start: int
    end: int
    page: int
    box: Box


def places_of(page: PageResult, offset: int) -> list[Place]:
    return [Place(offset + word.start, offset + word.end, page.index, word.box) for word in page.words if word.box]


def pack_places(text: str, places: Sequence[Place]) -> str | None:
    """None if there are none, or if even one place a page is too much."""
    while places and len(packed := pack(text, _rows(places))) > MAX_PLACES_CHARS:
        fewer = _fewer(places, int(0.9 * len(places) * MAX_PLACES_CHARS / len(packed)))
        places = fewer if len(fewer) < len(places) else []
    return packed if places else None


def unpack_places(text: str, packed: object) -> list[Place]:
    places, end, right, top, height = [], 0, 0, 0, 0
    for gap, length, page, step, width, drop, growth in unpack(text, packed):
        left, top, height = right + step, top + drop, height + growth
        start, end, right = end + gap, end + gap + length, left + width
        places.append(Place(start, end, page, Box(*(at / _STEPS for at in (left, top, right, top + height)))))
    return places


def boxes_string(places: Sequence[Place]) -> str | None:
    """A box for each line, or for several where there are many."""
    boxes = _fewer(_merged(places, [_on_one_line(a, b) for a, b in pairwise(places)]), MOST_BOXES)
    if not 0 < len(boxes) <= MOST_BOXES:
        return None
    return f"{VERSION}:" + ";".join(",".join(map(str, (each.page, *_steps(each.box)))) for each in boxes)


def parse_boxes(boxes: object) -> list[tuple[int, Box]] | None:
    """Each box with its page's index; None if the string is not of this version."""
    if not isinstance(boxes, str) or not _BOXES.fullmatch(boxes):
        return None
    rows = (list(map(int, row.split(","))) for row in boxes.partition(":")[2].split(";"))
    return [(page, Box.around([(a / _STEPS, b / _STEPS), (c / _STEPS, d / _STEPS)])) for page, a, b, c, d in rows]


def _on_one_line(a: Place, b: Place) -> bool:
    """Whether they share both edges, roughly: top and bottom, or on a page that lies sideways, left and right."""

    def share_edges(first: int, second: int) -> bool:
        size = max(box[second] - box[first] for box in (a.box, b.box))
        return all(abs(a.box[edge] - b.box[edge]) < size / 2 for edge in (first, second))

    stand_upright = all(box.bottom - box.top > box.right - box.left for box in (a.box, b.box))
    return a.page == b.page and (share_edges(1, 3) or (stand_upright and share_edges(0, 2)))


def _fewer(places: Sequence[Place], count: int) -> list[Place]:
    """Join the neighbours that lie closest, a few at a time, but never across pages."""
    fewer = list(places)
    while len(fewer) > count:
        added = [
            Box.union([a.box, b.box]).area - a.box.area - b.box.area if a.page == b.page else math.inf
            for a, b in pairwise(fewer)
        ]
        cheapest = sorted(range(len(added)), key=added.__getitem__)[: max(1, (len(fewer) - count) // 2)]
        if not (chosen := {at for at in cheapest if added[at] < math.inf}):
            break
        fewer = _merged(fewer, [at in chosen for at in range(len(added))])
    return fewer


def _merged(places: Sequence[Place], joins: Iterable[bool]) -> list[Place]:
    merged = list(places[:1])
    for place, joins_the_last in zip(places[1:], joins, strict=True):
        if joins_the_last:
            merged[-1] = merged[-1]._replace(end=place.end, box=Box.union([merged[-1].box, place.box]))
        else:
            merged.append(place)
    return merged


def _steps(box: Box) -> tuple[int, int, int, int]:
    """Rounded outwards."""
    left, top, right, bottom = (round(at * _STEPS, 6) for at in box)
    return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)


def _rows(places: Sequence[Place]) -> Iterator[tuple[int, ...]]:
    """Each as its difference from the last, which compresses far better."""
    end = last_right = last_top = last_height = 0
    for place in places:
        left, top, right, bottom = _steps(place.box)
        text = place.start - end, place.end - place.start
        yield *text, place.page, left - last_right, right - left, top - last_top, bottom - top - last_height
        end, last_right, last_top, last_height = place.end, right, top, bottom - top
