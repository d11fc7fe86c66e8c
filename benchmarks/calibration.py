"""What a profile gains, how good word confidence is, and what each θ does, by `ce_core.evaluate`.

Usage: python -m benchmarks.calibration FOLDER [--plot FILE.png]
"""

import argparse
from statistics import fmean

import ce_core
from benchmarks.data import Item, load, panels, print_table

SETS = ("russian_print", "dpbench", "pressmint")
PANEL_SIZE, PANELS = 3, 8
CORRECTED = 20
THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5)

Pair = tuple[dict[str, str], str]


def pairs_of(items: list[Item], panel: list[str]) -> list[Pair]:
    return [({model: item["readings"][model] for model in panel}, item["truth"]) for item in items]


def before_and_after(pairs: list[Pair]) -> list[float]:
    """Learn from pages spread evenly over the set, and measure on the others."""
    seen = {at * len(pairs) // CORRECTED for at in range(CORRECTED)}
    profile = ce_core.calibrate(pairs[at] for at in sorted(seen))
    rest = [pair for at, pair in enumerate(pairs) if at not in seen]
    plain, learned = ce_core.evaluate(rest), ce_core.evaluate(rest, profile=profile)
    return [
        *(min(plain.readers.values()), plain.ensemble, learned.ensemble),
        *(plain.word_auroc, learned.word_auroc, plain.calibration_error, learned.calibration_error),
    ]


def effect(evaluation: ce_core.Evaluation, threshold: float) -> str:
    if (point := evaluation.at(threshold)) is None:
        return "0%"
    return f"{point.coverage:.0%} at {point.error:.1%}"


def plot(evaluations: dict[str, ce_core.Evaluation], path: str) -> None:
    from matplotlib import pyplot, ticker

    figure, axes = pyplot.subplots(1, len(evaluations), figsize=(10, 3), layout="constrained")
    for axis, (name, evaluation) in zip(axes, evaluations.items(), strict=True):
        curve = [point for point in evaluation.curve if point.coverage >= 0.1]
        axis.plot([point.coverage for point in curve], [point.error for point in curve])
        for threshold in (0.05, 0.15, 0.5):
            if point := evaluation.at(threshold):
                axis.plot(point.coverage, point.error, "ko", markersize=4)
                axis.annotate(f"θ {threshold} ", (point.coverage, point.error), ha="right", va="bottom")
        axis.set(title=name, xlabel="pages accepted", xlim=(0, 1.03), ylim=(0, 1.2 * max(p.error for p in curve)))
        for side in (axis.xaxis, axis.yaxis):
            side.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
        axis.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5]))
    axes[0].set_ylabel("their character error")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    sets = {name: load(arguments.folder, name) for name in SETS}
    groups = {
        name: [pairs_of(items, panel) for panel in panels(items, PANEL_SIZE, PANELS)] for name, items in sets.items()
    }

    pooled = {name: ce_core.evaluate(pair for pairs in group for pair in pairs) for name, group in groups.items()}
    rows = [[theta, *(effect(evaluation, theta) for evaluation in pooled.values())] for theta in THRESHOLDS]
    rows.append(["all pages", *(f"{evaluation.ensemble:.1%}" for evaluation in pooled.values())])
    print_table(["θ", *(f"`{name}`" for name in pooled)], rows)
    if arguments.plot:
        plot(pooled, arguments.plot)

    rows = []
    for name, group in groups.items():
        if len(sets[name]) >= 3 * CORRECTED:
            best, plain, learned, *words = map(fmean, zip(*map(before_and_after, group), strict=True))
            changes = ["{:.3f} → {:.3f}".format(*pair) for pair in (words[:2], words[2:])]
            rows.append([f"`{name}`", f"{best:.2%}", f"{plain:.2%} → {learned:.2%}", *changes])
    print_table(["Set", "Best member", "Error", "Word AUROC", "Calibration error"], rows)


if __name__ == "__main__":
    main()
