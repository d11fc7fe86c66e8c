"""The error of our merge beside other ways to combine readings. Needs the `semantic` extra and the `bench` group.

Usage: python -m benchmarks.merging FOLDER
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from statistics import fmean

import pandas as pd
from crowdkit.aggregation import ROVER

import ce_core
from benchmarks.data import Item, error, is_right, load, print_table

CASES = [("russian_print", 3), ("russian_print", 5), ("dpbench", 3), ("pressmint", 3), ("ocrbench", 3)]
DRAWS = 200  # at least; each page is drawn equally often, with a panel of its own each time
ROVER_WORDS = 1000  # on longer pages it takes minutes each


def rover(texts: list[str], task: str) -> str:
    frame = pd.DataFrame({"task": 0, "worker": range(len(texts)), "text": texts})
    return ROVER(str.split, " ".join).fit_predict(frame)[0]


MERGES: dict[str, Callable[[list[str], str], str]] = {
    "Majority of whole answers": lambda texts, task: Counter(texts).most_common(1)[0][0],
    "ROVER": rover,
    "Semantic selection": lambda texts, task: (
        ce_core.consensus(texts, merge="select", metric="semantic", raw=True).text
    ),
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
    is_long = fmean(len(str(item["truth"]).split()) for item in items) > ROVER_WORDS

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
            if not (merge is rover and is_long):
                errors[name].append(wrongness(merge(texts, task), item))
    return {name: fmean(values) for name, values in errors.items()}


if __name__ == "__main__":
    columns = {f"`{name}` ×{size}": measure(load(sys.argv[1], name), size) for name, size in CASES}
    rows = [
        [name, *(f"{column[name]:.2%}" if name in column else "not run" for column in columns.values())]
        for name in next(iter(columns.values()))
    ]
    print_table(["Error of", *columns], rows)
