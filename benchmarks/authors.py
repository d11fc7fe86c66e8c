"""Our code beside the paper's authors': their published results, and their package's speed. Needs the `bench` group.

Usage: python -m benchmarks.authors FOLDER
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from statistics import fmean

from consensus_entropy import get_best_ocr_result

import ce_core
from benchmarks.data import Item, is_right, load, panels, print_table

PUBLISHED_PRECISION = 1e-4
PAGES_JOINED = (1, 10, 40)


def reproduce(items: list[Item]) -> None:
    right, gaps = 0, []
    for item in items:
        chosen = ce_core.consensus(item["readings"], task="answer", merge="select", raw=True)
        right += is_right(chosen.text, item)
        gaps += [abs(chosen.entropies[model] - value) for model, value in item["published_entropy"].items()]
    print(f"{sum(gap < PUBLISHED_PRECISION for gap in gaps)} of {len(gaps)} entropies match; {right} right answers\n")


def milliseconds(merge: Callable[[list[str]], object], cases: list[list[str]]) -> float:
    return 1000 * fmean(min(timeit.repeat(partial(merge, texts), number=1, repeat=3)) for texts in cases)


def race(items: list[Item]) -> None:
    rows = []
    for count in PAGES_JOINED:
        cases = [
            ["\n".join(item["readings"][model] for item in items[start : start + count]) for model in panel]
            for start, panel in zip(range(0, 50, 5), panels(items, 3, 10), strict=True)
        ]
        ours, theirs = milliseconds(ce_core.consensus, cases), milliseconds(get_best_ocr_result, cases)
        length = fmean(len(text) for texts in cases for text in texts)
        rows.append([f"{round(length, -2):,.0f}", f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{ours / theirs:.2f}"])
    print_table(["Characters a reading", "Our vote, δ and words", "Their selection", "Ratio"], rows)


if __name__ == "__main__":
    reproduce(load(sys.argv[1], "ocrbench"))
    race(load(sys.argv[1], "russian_print"))
