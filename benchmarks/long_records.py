"""How the time and memory of a record's vote grow with its rows, and those of a whole statement with its pages.

Usage: python -m benchmarks.long_records
"""

import io
import json
import random
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image, ImageDraw

import ce_core
from benchmarks.data import print_table


def rows_with_faults(count: int, reader: int) -> list[dict]:
    """Similar rows. Each reader skips one in 50 and misreads one in 50, and never the same one as another reader."""
    draw = random.Random(0)
    rows = [{"description": f"Hex bolt M{at}", "amount": draw.randrange(100, 999)} for at in range(count)]
    misread = [row | {"amount": 1} if at % 50 == 10 + reader else row for at, row in enumerate(rows)]
    return [row for at, row in enumerate(misread) if at % 50 != reader]


def similar_rows(count: int) -> Callable[[], object]:
    readings = [{"items": rows_with_faults(count, reader)} for reader in range(3)]
    return lambda: ce_core.consensus_record(readings)


def equal_values(count: int) -> Callable[[], object]:
    return lambda: ce_core.consensus_record([[0] * (count - reader) for reader in range(3)])


@dataclass
class Replay:
    name: str
    text: str
    identity = None

    def read(self, image: ce_core.PageImage, prompt: str) -> ce_core.Reading:
        return ce_core.Reading(self.text)


def statement(pages: int) -> Callable[[], object]:
    """Thirty rows a page, and a total that they don't add up to, so that every way of mending the record is tried."""
    image = Image.new("L", (300, 100), 255)
    ImageDraw.Draw(image).text((10, 30), "Statement", font_size=40)
    image.save(file := io.BytesIO(), "PDF", save_all=True, append_images=[image] * (pages - 1), resolution=200)
    readers = [Replay(str(at), json.dumps({"items": rows_with_faults(30, at), "total": 1})) for at in range(3)]
    pipeline = ce_core.Pipeline(readers, locate=False)
    return lambda: list(pipeline.extract(file.getvalue(), ce_core.Receipt, per="document"))


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def megabytes(work: Callable[[], object]) -> float:
    """The peak of Python's own memory."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    table = []
    for case, size, measure in (
        (similar_rows, 100, seconds),
        (similar_rows, 100, megabytes),
        (equal_values, 300, seconds),
        (equal_values, 300, megabytes),
        (statement, 20, seconds),
    ):
        case(3)()  # so that no import is measured
        short, long = measure(case(size)), measure(case(10 * size))
        name = f"{case.__name__.replace('_', ' ')}, {size:,} and {10 * size:,}"
        table.append([name, measure.__name__, f"{short:.2f}", f"{long:.2f}", f"{long / short:.1f}"])
    print_table(["Case", "Unit", "Short", "Ten times as long", "Ratio"], table)


if __name__ == "__main__":
    main()
