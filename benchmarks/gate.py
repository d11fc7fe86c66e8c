"""The share of pages that go to the expert: by δ alone, with outvoted passages, and with doubted numbers too.

Usage: python -m benchmarks.gate FOLDER
"""

import json
import random
import sys
from pathlib import Path
from statistics import fmean

import ce_core
from ce_core.pipeline.gate import judge
from ce_core.pipeline.options import Settings

PANELS = 3


def main(folder: Path) -> None:
    by_delta = Settings.of({"route": lambda merged: merged.delta > Settings.of({}).theta})
    for name in ("russian_print", "dpbench", "pressmint"):
        pages = [json.loads(line)["readings"] for line in (folder / f"{name}.jsonl").read_text("utf-8").splitlines()]
        draw = random.Random(0).sample
        merges = [ce_core.consensus(dict(draw(sorted(page.items()), 3))) for page in pages * PANELS if len(page) >= 3]
        held = [[merged.delta is None or merged.delta > Settings.of({}).theta for merged in merges]]
        held += (
            [judge(merged, each).status != "accepted" for merged in merges] for each in (by_delta, Settings.of({}))
        )
        print(f"| `{name}` |", " | ".join(f"{fmean(each):.0%}" for each in held), "|", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
