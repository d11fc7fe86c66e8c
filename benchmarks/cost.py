"""What the cascade saves, and what each expert call buys. Recorded readings are replayed; no model runs.

Usage: python -m benchmarks.cost FOLDER [--plot FILE.png]
"""

import argparse
from itertools import permutations
from statistics import fmean

import numpy as np
from PIL import Image, ImageDraw

import ce_core
from benchmarks.data import Item, error, is_right, load, panels, print_table

SHARES = (0, 0.1, 0.2, 0.3, 0.5, 1)
PANEL_SIZE, PANELS = 3, 12


class Replay:
    """Gives one model's recorded answer. The question is the item's position."""

    identity = None

    def __init__(self, name: str, items: list[Item]) -> None:
        self.name, self.items = name, items

    def read(self, image: ce_core.PageImage, prompt: str) -> ce_core.Reading:
        return ce_core.Reading(self.items[int(prompt.split()[0])]["readings"][self.name], usage=ce_core.Usage(calls=1))


def score_and_calls(items: list[Item], order: tuple[str, ...], cascade: bool) -> tuple[int, float]:
    image = Image.new("L", (120, 40), "white")
    ImageDraw.Draw(image).text((10, 10), "any ink", "black", font_size=20)
    pipeline = ce_core.Pipeline([Replay(name, items) for name in order], cascade=cascade)
    score = sum(is_right(next(pipeline.read(image, question=str(at))).text, item) for at, item in enumerate(items))
    return score, sum(usage.calls for usage in pipeline.usage.values()) / len(items)


def routing(items: list[Item]) -> tuple[str, np.ndarray, np.ndarray]:
    """The expert, and the mean error with 0, 1, 2... pages sent to it: by δ, and at random."""
    errors = {model: [error(i["readings"].get(model, ""), i["truth"]) for i in items] for model in items[0]["readings"]}
    expert = min(errors, key=lambda model: fmean(errors[model]))
    others = [{**item, "readings": {m: t for m, t in item["readings"].items() if m != expert}} for item in items]
    curves = []
    for panel in panels(others, PANEL_SIZE, PANELS):
        merged = [ce_core.consensus([item["readings"][model] for model in panel]) for item in items]
        own = np.array([error(result.text, item["truth"]) for result, item in zip(merged, items, strict=True)])
        worst_first = np.argsort([-1 if result.delta is None else -result.delta for result in merged])
        curves.append((own.sum() + np.append(0, np.cumsum((errors[expert] - own)[worst_first]))) / len(items))
    by_delta = np.mean(curves, axis=0)
    return expert, by_delta, np.linspace(by_delta[0], by_delta[-1], len(by_delta))


def plot(curves: dict[str, np.ndarray], path: str) -> None:
    from matplotlib import pyplot, ticker

    figure, axis = pyplot.subplots(figsize=(5.5, 3), layout="constrained")
    for label, curve in curves.items():
        axis.plot(np.linspace(0, 1, len(curve)), curve, label=label)
    axis.set(xlabel="pages sent to the replayed expert", ylabel="character error")
    axis.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    axis.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=1))
    axis.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--plot")
    arguments = parser.parse_args()

    items, rows = load(arguments.folder, "ocrbench"), []
    for label, cascade in {"Full panel": False, "Cascade": True}.items():
        runs = [score_and_calls(items, order, cascade) for order in permutations(items[0]["readings"])]
        score, calls = map(fmean, zip(*runs, strict=True))
        rows.append([label, f"{score:.1f}", f"{calls:.2f}"])
    print_table(["", "Right answers", "Calls an item"], rows)

    expert, by_delta, at_random = routing(load(arguments.folder, "russian_print"))
    curves = {"Highest δ first": by_delta, "At random": at_random}
    rows = [[label, *(f"{c[round(share * (len(c) - 1))]:.2%}" for share in SHARES)] for label, c in curves.items()]
    print(f"Replayed as the expert: {expert}\n")
    print_table(["Share routed", *(f"{share:.0%}" for share in SHARES)], rows)
    if arguments.plot:
        plot(curves, arguments.plot)


if __name__ == "__main__":
    main()
