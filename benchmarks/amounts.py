"""Whether the local panel's amounts on receipts are right or doubted, and what `accepted` is worth.

Usage: python -m benchmarks.amounts FOLDER

FOLDER holds receipts as .jpg, each with a .json beside it whose `amounts` lists the printed ones.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import ce_core

AMOUNT = re.compile(r"(?<![\d.,])\d[\d,]*[.,]\d\d(?![\d.])")


def digits(amount: str) -> str:
    return re.sub(r"\D", "", amount)


def tally(page: ce_core.PageResult, truth: list[str]) -> Counter[str]:
    printed = Counter(map(digits, truth))
    read = [(digits(amount), word.doubtful) for word in page.words for amount in AMOUNT.findall(word.text)]
    counts = Counter(f"{'right' if amount in printed else 'wrong'}{' doubted' * doubted}" for amount, doubted in read)
    is_accepted, has_wrong = page.status == "accepted", any(amount not in printed for amount, _ in read)
    found = (Counter(amount for amount, _ in read) & printed).total()
    return counts + Counter(
        pages=1, printed=printed.total(), found=found, accepted=is_accepted, silent=is_accepted * has_wrong
    )


def main(folder: Path) -> None:
    pipeline, halves = ce_core.Pipeline(), [Counter[str](), Counter[str]()]
    for number, path in enumerate(sorted(folder.glob("*.jpg"))):
        [page] = pipeline.read(path)
        halves[number % 2] += tally(page, json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["amounts"])
    for name, n in {"Odd": halves[0], "Even": halves[1], "All": halves[0] + halves[1]}.items():
        cells = [
            f"{n['found'] / n['printed']:.1%} of {n['printed']}",
            f"{n['wrong']} of {n['wrong'] + n['right']}",
            f"{n['right doubted'] / (n['right'] + n['right doubted']):.1%}",
            f"{n['accepted']} of {n['pages']}",
            str(n["silent"]),
        ]
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
