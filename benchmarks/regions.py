"""How much less an expert writes on regions than on whole pages. No model is called.

Usage: python -m benchmarks.regions FOLDER_OF_SCANS ...

A stand-in expert confirms the panel's text. Tokens are counted as words, signs and runs of up to three digits.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import ce_core


def tokens(text: str) -> int:
    return len(re.findall(r"[^\W\d]+|\d{1,3}|\S|\n", text))


class Confirming:
    name, identity = "expert", None

    def read(self, image: ce_core.PageImage, prompt: str) -> ce_core.Reading:
        if merged := re.search(r"<merged-\w+>\n(.*)\n</merged-", prompt, re.S):
            return ce_core.Reading(merged[1])
        firsts = re.findall(r'(?m)^Strip (\d+) was read as ("(?:[^"\\]|\\.)*")', prompt)
        return ce_core.Reading("\n".join(f"{number}: {json.loads(text)}" for number, text in firsts))


def main(folder: Path) -> None:
    counts = Counter[str]()
    with TemporaryDirectory() as cache:
        for scope in ("page", "regions"):
            for page in ce_core.Pipeline(expert=Confirming(), expert_scope=scope, cache=cache).read_many([folder]):
                if page.expert:
                    counts.update(
                        {scope: tokens(page.expert.text), f"{scope} calls": 1, f"{scope} whole": tokens(page.text)}
                    )
    share = counts["regions"] / max(1, counts["regions whole"])
    cells = [
        folder.name,
        counts["page calls"],
        counts["page"],
        counts["regions calls"],
        counts["regions"],
        f"{share:.0%}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        main(Path(argument))
