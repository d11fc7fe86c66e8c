"""A page's words as invisible text."""

from collections.abc import Sequence
from itertools import groupby
from statistics import median

import regex

from ce_core.agreement.placing.direction import RIGHT_TO_LEFT, is_right_to_left
from ce_core.export.lines import Line, Sheet, turned_point
from ce_core.export.pdf.font import ADVANCE, DESCENT, InvisibleFont
from ce_core.model.box import Box
from ce_core.pages.image import Frame

_KEEPS_ITS_ORDER = regex.compile(r"[\p{Bidi_Class=L}\d](?:[\p{Bidi_Class=L}\d.,:/-]*[\p{Bidi_Class=L}\d])?|.", regex.S)
_SMALLEST = 0.002  # of the page
_SAME_LINE = 0.3  # in word heights


def text_layer(sheet: Sheet, frame: Frame, font: InvisibleFont, name: str, taken: Sequence[Box]) -> bytes:
    """The content stream. A word is left out where the page has text already, in one of the `taken` boxes."""
    lines = [line for paragraph in sheet.paragraphs for line in paragraph]
    operators = ["q BT 3 Tr", f"{name} 1 Tf"]
    below = 0.0
    for line in lines:
        words = [entry.word for entry in line]
        turns = sheet.turns_of(line)
        boxes = _filled_in(
            [entry.word.box and entry.word.box.turned(-turns) for entry in line], line, below, len(lines)
        )
        below = boxes[-1].bottom
        placed = [
            (box, entry.text, entry.is_spaced)
            for entry, box in zip(line, _levelled(boxes), strict=True)
            if not (taken and (entry.word.box is None or any(_overlap(entry.word.box, other) for other in taken)))
        ]
        # A PDF holds text in the order in which it is seen, and its readers turn right-to-left text round.
        for box, text, is_spaced in sorted(placed) if is_right_to_left(words) else placed:
            shown = "".join(_KEEPS_ITS_ORDER.findall(text)[::-1]) if RIGHT_TO_LEFT.search(text) else text
            operators.append(f"{_matrix(box, len(text), turns, frame)} Tm {font.encode(shown + ' ' * is_spaced)} Tj")
    return "\n".join([*operators, "ET Q\n"]).encode()


def _filled_in(boxes: list[Box | None], line: Line, below: float, lines: int) -> list[Box]:
    """A word with no place must still be found by a search. It goes after its neighbour, or under the last line."""
    filled: list[Box] = []
    for is_known, run in groupby(range(len(boxes)), lambda at: boxes[at] is not None):
        places = list(run)
        if is_known:
            filled += filter(None, boxes[places[0] : places[-1] + 1])
            continue
        following = next(filter(None, boxes[places[-1] :]), None)
        height = min(0.012, (1 - below) / (lines + 1))
        beside = filled[-1] if filled else following or Box(1, below + height / 4, 1, below + height)
        lengths = [len(line[at].text) + 1 for at in places]
        wanted = sum(lengths) * (beside.bottom - beside.top) / 2
        left = beside.right if filled else max(0, beside.left - wanted) if following else 0.05
        right = following.left if following and following.left > left else min(1, left + wanted)
        step = (right - left) / (sum(lengths) + 1)
        for length in lengths:
            filled.append(Box(left + step, beside.top, left + step * length, beside.bottom))
            left += step * length
    return filled


def _levelled(boxes: list[Box]) -> list[Box]:
    """Words of about one height get the same, or a PDF's readers would see a new line wherever that changes."""
    top, bottom = median(box.top for box in boxes), median(box.bottom for box in boxes)
    slack = _SAME_LINE * (bottom - top)
    return [
        box._replace(top=top, bottom=bottom) if box.top > top - slack and box.bottom < bottom + slack else box
        for box in boxes
    ]


def _overlap(a: Box, b: Box) -> bool:
    return a.holds(*b.centre) or b.holds(*a.centre)


def _matrix(box: Box, characters: int, turns: int, frame: Frame) -> str:
    """The text matrix that stretches so many characters of size 1 over a box of the upright page."""

    def in_file(x: float, y: float) -> tuple[float, float]:
        return frame.to_file(*turned_point(x, y, turns))

    width, height = max(box.right - box.left, _SMALLEST), max(box.bottom - box.top, _SMALLEST)
    baseline = box.bottom + height * DESCENT / 1000
    x, y = in_file(box.left, baseline)
    along = in_file(box.left + width / (characters * ADVANCE / 1000), baseline)
    up = in_file(box.left, baseline - height)
    return " ".join(f"{number:.3f}" for number in (along[0] - x, along[1] - y, up[0] - x, up[1] - y, x, y))
