"""The three readers that `choose_panel` picks with no truth, beside panels of three that are drawn at random.

Usage: python -m benchmarks.choosing FOLDER
"""

import sys
from statistics import median

import ce_core
from benchmarks.data import Item, load, panels, print_table

DRAWN = 15


def error_of(items: list[Item], panel: list[str], profile: ce_core.Profile | None = None) -> float:
    cases = (({model: item["readings"][model] for model in panel}, item["truth"]) for item in items)
    return ce_core.evaluate(cases, profile=profile).ensemble


def measure(items: list[Item]) -> dict[str, object]:
    """Every third page is the sample, and the others are scored."""
    models = sorted(set.intersection(*(set(item["readings"]) for item in items)))
    sample = [{model: item["readings"][model] for model in models} for item in items[::3]]
    rest = [item for at, item in enumerate(items) if at % 3]
    advice = ce_core.choose_panel(sample, size=3)
    best, *_, weak, weakest = (each.readers[0] for each in advice.models)
    unequal = [best, weak, weakest]
    profile = ce_core.choose_panel(sample, prices=dict.fromkeys(unequal, 0), max_price=0, size=3).profile
    errors = {
        "The median panel of three": median(error_of(rest, panel) for panel in panels(items, 3, DRAWN)),
        "The chosen three": error_of(rest, advice.readers),
        "With their profile": error_of(rest, advice.readers, advice.profile),
        "The best reader and the two worst": error_of(rest, unequal),
        "With a profile for them": error_of(rest, unequal, profile),
        "That best reader alone": error_of(rest, [best]),
    }
    return {"Chosen": ", ".join(advice.readers)} | {name: f"{value:.2%}" for name, value in errors.items()}


if __name__ == "__main__":
    found = {name: measure(load(sys.argv[1], name)) for name in ("russian_print", "dpbench")}
    print_table(["", *found], [[row, *(each[row] for each in found.values())] for row in found["dpbench"]])
