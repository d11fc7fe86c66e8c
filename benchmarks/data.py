"""Recorded outputs of real models: JSON Lines with `truth` and `readings`, by model name."""

import json
import random
import re
import unicodedata
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

import ce_core

Item = dict[str, Any]


def load(folder: Path | str, name: str) -> list[Item]:
    with (Path(folder) / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def pages_of(folder: Path, results: Path | None) -> list[ce_core.PageResult]:
    """The results for a folder's one PDF. They are kept in the folder `results`, if that is given."""
    stored = results and results / f"{folder.name}.jsonl"
    if stored and stored.exists():
        return list(ce_core.load_results(stored))
    pages = list(ce_core.Pipeline().read(next(folder.glob("*.pdf"))))
    if stored:
        stored.parent.mkdir(parents=True, exist_ok=True)
        ce_core.save_results(pages, stored)
    return pages


def panels(items: list[Item], size: int, count: int) -> list[list[str]]:
    """Seeded draws from the models that read every item."""
    models = sorted(set.intersection(*(set(item["readings"]) for item in items)))
    draw = random.Random(0)
    return [draw.sample(models, size) for _ in range(count)]


def error(text: str, truth: str) -> float:
    """The character error rate with blanks collapsed, capped at 1 so that one loop can't decide a mean."""
    text, truth = (" ".join(unicodedata.normalize("NFC", each).split()) for each in (text, truth))
    return min(1.0, Levenshtein.distance(text, truth, score_hint=64) / max(1, len(truth)))


def is_right(answer: str, item: Item) -> bool:
    """OCRBench's rule: an accepted answer occurs in the reply. Its formulas go by case, and not by blanks."""
    if "Math" in item["category"]:
        return any(re.sub(r"\s", "", accepted) in re.sub(r"\s", "", answer) for accepted in item["truth"])
    reply = answer.lower().replace("\n", " ")
    return any(accepted.lower().strip().replace("\n", " ") in reply for accepted in item["truth"])


def print_table(header: list[str], rows: list[list[object]]) -> None:
    """As Markdown, ready for the docs."""
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print()
