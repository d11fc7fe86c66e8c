"""What boxes and locating cost, as ratios of times taken in turn on each page.

Usage: python -m benchmarks.locating FOLDER_OF_SCANS
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from PIL import Image

import ce_core
from ce_core.agreement import merge
from ce_core.engines import transcript
from ce_core.pages.files import find_files

seconds = Counter[str]()


def timed(name: str, work: Callable) -> Callable:
    def run(*arguments):
        start = time.perf_counter()
        result = work(*arguments)
        seconds[name] += time.perf_counter() - start
        return result

    return run


class Told:
    """Gives a text without boxes, as a vision model does."""

    identity = None

    def __init__(self, name: str) -> None:
        self.name, self.text = name, ""

    def read(self, image: ce_core.PageImage, prompt: str) -> ce_core.Reading:
        return ce_core.Reading(self.text)


def main(folder: Path) -> None:
    readers = [Told("a"), Told("b")]
    pipelines = {
        "panel": ce_core.Pipeline(),
        "told": ce_core.Pipeline(readers),
        "located": ce_core.Pipeline(readers, locate=True),
    }
    from rapidocr import RapidOCR  # after ours, which turn off the runtime's telemetry

    stock = RapidOCR(params={"Global.log_level": "error"})
    placing = [(transcript, "boxes_of"), (merge, "word_boxes"), (merge.Merge, "spans_in")]
    for path in find_files([folder]):
        patches = [patch.object(owner, name, timed("boxes", getattr(owner, name))) for owner, name in placing]
        for name, pipeline in pipelines.items():
            for each in patches if name == "panel" else ():
                each.start()
            [page] = timed(name, list)(pipeline.read(path))
            patch.stopall()
            readers[0].text = readers[1].text = page.text
        timed("stock", stock)(Image.open(path).convert("RGB"))
    print(f"Boxes: {seconds['boxes'] / (seconds['panel'] - seconds['boxes']):.1%} of the local panel's time")
    print(f"Locating: {(seconds['located'] - seconds['told']) / seconds['stock']:.2f} of a stock RapidOCR pass")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
