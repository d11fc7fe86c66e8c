"""Finding one model's wrong answers with one other model as the reference.

Usage: python -m benchmarks.verification FOLDER
"""

import sys
from itertools import permutations

import numpy as np

import ce_core
from benchmarks.data import Item, is_right, load, print_table

GATES = {"raw, δ ≤ 0.1": (True, 0.1), "default, δ ≤ 0.5": (False, 0.5)}


def figures(items: list[Item], model: str, reference: str) -> list[str]:
    right = np.array([is_right(item["readings"][model], item) for item in items])
    cells = [f"{right.mean():.3f}"]
    for raw, threshold in GATES.values():
        verdicts = (
            ce_core.verify(item["readings"][model], [item["readings"][reference]], task="answer", raw=raw)
            for item in items
        )
        kept = np.array([verdict.delta is not None and verdict.delta <= threshold for verdict in verdicts])
        f1 = 2 * (~kept & ~right).sum() / ((~kept).sum() + (~right).sum())
        cells += [f"{right[kept].mean():.3f} on {kept.mean():.0%}", f"{f1:.2f}"]
    return cells


if __name__ == "__main__":
    answers = load(sys.argv[1], "ocrbench")
    header = ["Model", "Reference", "Accuracy", *(title for gate in GATES for title in (f"Kept ({gate})", "F1"))]
    print_table(header, [[*pair, *figures(answers, *pair)] for pair in permutations(answers[0]["readings"], 2)])
