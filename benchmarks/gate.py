"""How many more pages the rule on numbers sends to the expert, on recorded readings.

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
        before, after = (fmean(judge(m, s).status != "accepted" for m in merges) for s in (by_delta, Settings.of({})))
        print(f"| `{name}` | {before:.0%} | {after:.0%} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
