"""The error of our merge beside other ways to combine readings.

Usage: python -m benchmarks.merging FOLDER
       python -m benchmarks.merging --growth   (how the time grows with the rows of a table)
"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from statistics import fmean

import ce_core
from benchmarks.data import Item, error, is_right, load, print_table

CASES = [("russian_print", 3), ("russian_print", 5), ("dpbench", 3), ("pressmint", 3), ("ocrbench", 3)]
DRAWS = 200  # at least; each page is drawn equally often, with a panel of its own each time

MERGES: dict[str, Callable[[list[str], str], str]] = {
    "Selection": lambda texts, task: ce_core.consensus(texts, merge="select", raw=True).text,
    "Our vote": lambda texts, task: ce_core.consensus(texts, task=task).text,
}


def draws(items: list[Item], size: int) -> Iterator[tuple[Item, list[str]]]:
    models, draw = sorted(set.intersection(*(set(item["readings"]) for item in items))), random.Random(0)
    for item in items:
        if len(models) == size:  # only the order can vary, and it settles ties
            yield from ((item, list(order)) for order in permutations(models))
        else:
            yield from ((item, draw.sample(models, size)) for _ in range(-(-DRAWS // len(items))))


def measure(items: list[Item], size: int) -> dict[str, float]:
    task = "answer" if isinstance(items[0]["truth"], list) else "transcribe"

    def wrongness(text: str, item: Item) -> float:
        return float(not is_right(text, item)) if task == "answer" else error(text, item["truth"])

    overall = {
        model: fmean(wrongness(item["readings"].get(model, ""), item) for item in items)
        for model in items[0]["readings"]
    }
    errors = defaultdict(list)
    for item, panel in draws(items, size):
        texts = [item["readings"][model] for model in panel]
        errors["Average member"] += [wrongness(text, item) for text in texts]
        errors["Best member, in hindsight"].append(wrongness(item["readings"][min(panel, key=overall.get)], item))
        for name, merge in MERGES.items():
            errors[name].append(wrongness(merge(texts, task), item))
    return {name: fmean(values) for name, values in errors.items()}


def table_seconds(size: int) -> float:
    """The CPU time to merge three readings of a table, each of which skips every twentieth of its similar rows."""
    times = []
    for draw in map(random.Random, range(3)):
        rows = [f"| Item {at} | {draw.randrange(1, 4)} | {draw.randrange(10, 99)}.50 |" for at in range(size)]
        kept = ([row for at, row in enumerate(rows) if at % 20 != skipped] for skipped in (0, 1, 10))
        readings = ["\n".join(["| Item | Count | Price |", "|---|---|---|", *own]) for own in kept]
        start = time.process_time()
        merged = ce_core.consensus(readings)
        times.append(time.process_time() - start)
        assert merged.text.splitlines()[2:] == rows
    return min(times)


def print_growth() -> None:
    seconds = {size: table_seconds(size) for size in (100, 1000, 3000)}
    print_table(["Rows", "Time over that of 100"], [[size, f"{t / seconds[100]:.1f}"] for size, t in seconds.items()])


def print_errors(folder: str) -> None:
    columns = {f"`{name}` ×{size}": measure(load(folder, name), size) for name, size in CASES}
    rows = [[name, *(f"{column[name]:.2%}" for column in columns.values())] for name in next(iter(columns.values()))]
    print_table(["Error of", *columns], rows)


if __name__ == "__main__":
    if sys.argv[1] == "--growth":
        print_growth()
    else:
        print_errors(sys.argv[1])
