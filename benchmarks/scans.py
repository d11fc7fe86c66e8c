"""The local panel on real scans, beside RapidOCR and Tesseract as they come.

Usage: python -m benchmarks.scans FOLDER

FOLDER holds a folder for each set, with page images and a .txt of the right text beside each.
"""

import os
import re
import subprocess
import sys
import time
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

import ce_core
from benchmarks.data import error
from ce_core.pages.files import find_files

PANELS = {"panel": True, "panel, no Tesseract": False}
Engine = Callable[[Path], str | ce_core.PageResult]


def engines() -> dict[str, Engine]:
    def panel(tesseract: bool) -> Engine:
        pipeline = ce_core.Pipeline(ce_core.local_readers(tesseract=tesseract))
        return lambda path: next(iter(pipeline.read(path)))

    ours = {name: panel(tesseract) for name, tesseract in PANELS.items()}
    from rapidocr import RapidOCR  # after ours, which turn off the runtime's telemetry

    stock, one_thread = RapidOCR(params={"Global.log_level": "error"}), os.environ | {"OMP_THREAD_LIMIT": "1"}
    return {
        "RapidOCR": lambda path: "\n".join(stock(Image.open(path).convert("RGB")).txts or []),
        "Tesseract": lambda path: subprocess.check_output(
            ["tesseract", path, "-"], stderr=subprocess.DEVNULL, encoding="utf-8", env=one_thread
        ),
        **ours,
    }


def bare(text: str) -> str:
    """Without what transcribers treat differently: case, blanks, kinds of quote and dash, a line's last hyphen."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, plain in {r"\b-\n\s*\b|\s": "", "[“”]": '"', "[‘’]": "'", "[–—]": "-"}.items():
        text = re.sub(pattern, plain, text)
    return text


def auroc(pages: list[ce_core.PageResult], truths: list[str]) -> float:
    """How often a wrong word is less confident than a right one. A word is right if its page's truth holds it."""
    confidences: dict[bool, list[float]] = {True: [], False: []}
    for page, truth in zip(pages, truths, strict=True):
        for word in page.words:
            confidences[bare(word.text).rstrip("-") in truth].append(word.confidence or 0)
    lead = np.subtract.outer(confidences[True], confidences[False])
    return float((np.sign(lead).mean() + 1) / 2)


def main(folder: Path) -> None:
    rivals, seconds = engines(), Counter[str]()
    columns = ["Set", "Pages", *rivals, *(f"AUROC, {name}" for name in PANELS)]
    print("|", " | ".join(columns), "|\n|" + "---|" * len(columns))
    for collection in sorted(path for path in folder.iterdir() if path.is_dir()):
        results, truths = {name: [] for name in rivals}, []
        for path in find_files([collection]):
            truths.append(bare(path.with_suffix(".txt").read_text(encoding="utf-8")))
            for name, read in rivals.items():  # in turn on each page, so that other load falls on all alike
                start = time.perf_counter()
                results[name].append(read(path))
                seconds[name] += time.perf_counter() - start
        texts = ([bare(getattr(result, "text", result)) for result in pages] for pages in results.values())
        errors = [f"{fmean(map(error, each, truths)):.2%}" for each in texts]
        rankings = [f"{auroc(results[name], truths):.2f}" for name in PANELS]
        print("|", " | ".join([collection.name, str(len(truths)), *errors, *rankings]), "|", flush=True)
    for name, spent in seconds.items():
        print(f"{name}: {spent:.0f} s, {spent / seconds['RapidOCR']:.2f} of RapidOCR's time")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
