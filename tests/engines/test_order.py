"""Reading order, from boxes alone. Each page lists its lines in the order in which a person reads them."""

import math
import random

import pytest

from ce_core.engines.layout.order import arrange
from ce_core.engines.lines import LineBox

HEIGHT, PITCH = 30, 36


def line(left, top, length):
    return LineBox(left + length / 2, top, length, HEIGHT)


def column(left, top, count, length=400, pitch=PITCH):
    return [line(left, top + pitch * number, length) for number in range(count)]


def table(top, count, *cells):
    return [line(left, top + PITCH * number, length) for number in range(count) for left, length in cells]


def arranged(boxes, tilt=0.0, **options):
    return arrange(random.Random(0).sample(boxes, len(boxes)), tilt, **options)


def order(boxes, tilt=0.0, **options):
    return [box for paragraph in arranged(boxes, tilt, **options) for row in paragraph for box in row]


TWO_COLUMNS = column(0, 0, 8) + column(440, 0, 8)
PAGES = {
    "two columns": TWO_COLUMNS,
    "three columns, the last short": TWO_COLUMNS + column(880, 0, 4),
    "three full lines each": column(0, 0, 3, 500) + column(560, 0, 3, 500),
    "a heading between two articles": [*TWO_COLUMNS, line(100, 330, 640), *column(0, 400, 5), *column(440, 400, 5)],
    "a running head and foot": [line(0, -120, 200), line(790, -120, 50), *TWO_COLUMNS, line(0, 400, 50)],
    "a receipt": table(0, 8, (0, 300), (500, 90)),
    "a form": table(0, 6, (0, 120), (200, 500)),
    "columns above a table": [*TWO_COLUMNS, line(0, 330, 840), *table(380, 5, (0, 100), (300, 60), (600, 80))],
}


@pytest.mark.parametrize("tilt", [0, math.radians(4)])
@pytest.mark.parametrize("kind", PAGES)
def test_lines_come_in_reading_order(kind, tilt):
    boxes = [box.turned(tilt) for box in PAGES[kind]]
    assert order(boxes, tilt) == boxes


def test_right_to_left_starts_with_the_right_column():
    assert order(TWO_COLUMNS, right_to_left=True) == TWO_COLUMNS[8:] + TWO_COLUMNS[:8]


@pytest.mark.parametrize(
    ("boxes", "lengths"),
    [
        (column(0, 0, 3) + column(0, 4 * PITCH, 2), [3, 2]),
        ([*column(0, 0, 3), line(40, 3 * PITCH, 360), *column(0, 4 * PITCH, 2)], [3, 3]),
        (column(0, 0, 6, pitch=2.5 * HEIGHT), [6]),
        (column(0, 0, 6, pitch=3.2 * HEIGHT), [6]),
        (column(0, 0, 3, pitch=3 * HEIGHT) + column(0, 12 * HEIGHT, 3, pitch=3 * HEIGHT), [3, 3]),
        (column(0, 0, 3, pitch=8 * HEIGHT), [1, 1, 1]),
        ([], []),
    ],
    ids=["blank line", "indent", "loose", "very loose", "loose with a blank line", "far apart", "nothing"],
)
def test_paragraphs(boxes, lengths):
    assert [len(paragraph) for paragraph in arranged(boxes)] == lengths
