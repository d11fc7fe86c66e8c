"""Time and memory of `assemble` on long files. The pages are made up, and come one at a time, as stored results do.

Usage: python -m benchmarks.assembling
"""

import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import ce_core
from benchmarks.data import print_table
from tests.support.typeset import footer, header, heading, page, prose, small, table

LENGTHS = (250, 2000)
_DISTINCT = 50  # pages are typeset once, and then loaded anew from their JSON for each use


def report(n: int) -> list:
    """About 450 words, with a heading, a footnote and a sentence that goes on."""
    body = [prose(5 * n + at, 8) for at in range(5)]
    return [
        "of the port.",
        heading(f"{n + 1} {prose(n, 1)[:20]}"),
        *body[:4],
        f"Dues¹ {body[4][:-1]}",
        small("¹ Net.", 0.93),
    ]


def one_paragraph(n: int) -> list:
    return [prose(n, 44).lower()[:-1]]


def one_table(n: int) -> list:
    return [table("Port|Ships|Dues|Fines", *(f"{prose(n + at, 1)[:12]}|{n}|{at}.50|{n}.{at}" for at in range(40)))]


def pages(layout: Callable[[int], list], count: int) -> Iterator[ce_core.PageResult]:
    sheets = ([header("Harbour Board"), *layout(n), footer("Confidential")] for n in range(_DISTINCT))
    stored = [page(sheet).model_dump_json() for sheet in sheets]
    for index in range(count):
        loaded = ce_core.PageResult.model_validate_json(stored[index % _DISTINCT])
        yield loaded.model_copy(update={"index": index, "total_pages": count})


def measure(layout: Callable[[int], list], count: int) -> tuple[float, float, int]:
    """CPU seconds without those for making the pages, the process's peak in MB, and the number of words."""
    making = 0.0

    def timed(source: Iterator[ce_core.PageResult]) -> Iterator[ce_core.PageResult]:
        nonlocal making
        while (start := time.process_time()) and (each := next(source, None)):
            making += time.process_time() - start
            yield each

    start = time.process_time()
    document = ce_core.assemble(timed(pages(layout, count)))
    assert document.markdown.count("Harbour Board") == 1
    seconds = time.process_time() - start - making
    words = sum(len(block.words) for block in document.blocks)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, words


def main() -> None:
    rows = []
    for layout in (report, one_paragraph, one_table):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            (short, _, _), (long, peak, words) = pool.map(measure, [layout] * 2, LENGTHS)
        each = long / LENGTHS[1]
        rows.append([layout.__name__, words, f"{1000 * each:.0f}", f"{each / (short / LENGTHS[0]):.2f}", f"{peak:.0f}"])
    print_table([f"{LENGTHS[1]} pages of", "Words", "ms a page", f"Relative to {LENGTHS[0]} pages", "Peak, MB"], rows)


if __name__ == "__main__":
    main()
