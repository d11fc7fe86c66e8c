"""The structure model on digital PDFs: its headings, tables, list items and code, its confidence, and its time.

Usage: python -m benchmarks.structure FOLDER

FOLDER holds PDFs at any depth, each with its reference Markdown beside it as NAME.md. An F1 is the mean over the files
whose reference has such blocks. A table is scored by which cell neighbours which, and is wrong below an F1 of 0.8.
"""

import argparse
import re
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
from rapidfuzz import fuzz, process

import ce_core
from benchmarks.data import print_table
from ce_core.formats.markdown import parse_blocks
from ce_core.model.blocks import Block, Table
from ce_core.structure import blocks as structure
from ce_core.structure.model import MODEL_FILE

SORTS = {"heading": "Headings", "table": "Tables", "item": "List items", "code": "Lines of code"}
ALIKE = 90  # of 100; two headings or items that are so alike are the same
ITEM_START = 30  # letters, by which an item is known


def letters(text: str, others: str = r"[\W_]") -> str:
    return re.sub(rf"<[^<>]*>|\\[a-zA-Z]+|{others}", "", unicodedata.normalize("NFKC", text).casefold())


def neighbours(table: Table) -> Iterator[str]:
    """Each filled cell's text with that of the next one in its row, and in its column."""
    lanes = defaultdict(list)
    for cell in sorted(table.cells, key=lambda cell: (cell.row, cell.column)):
        if text := letters(cell.text):
            for row in range(cell.row, cell.row + cell.row_span):
                lanes[">", row].append((cell.column, text))
            for column in range(cell.column, cell.column + cell.column_span):
                lanes["v", column].append((cell.row, text))
    yield from (f"{a} {way} {b}" for (way, _), lane in lanes.items() for (_, a), (_, b) in pairwise(sorted(lane)))


def units(blocks: Iterable[Block], kind: str) -> list[str]:
    """What is counted of the blocks of one kind. Headings and items go without their numbers."""
    own = [block for block in blocks if block.kind == kind]
    if kind == "table":
        return [pair for block in own if block.table for pair in neighbours(block.table)]
    if kind == "code":
        return [text for block in own for line in block.text.splitlines() if (text := letters(line))]
    texts = (letters(block.text, r"\b\w\b|[\W\d_]") for block in own)
    return [text[: ITEM_START if kind == "item" else None] for text in texts if text]


def f1(ours: list[str], true: list[str], kind: str) -> float:
    if kind in ("heading", "item"):
        ours = [(process.extractOne(each, true, scorer=fuzz.ratio, score_cutoff=ALIKE) or [each])[0] for each in ours]
    return 2 * (Counter(ours) & Counter(true)).total() / max(1, len(ours) + len(true))


def is_right(block: Block, reference: list[Block]) -> bool:
    return any(f1(units([block], block.kind), units([each], block.kind), block.kind) >= 0.8 for each in reference)


def blocks_in(markdown: str) -> list[Block]:
    return [block.filled(markdown, ()) for block in parse_blocks(markdown)]


def main(folder: Path) -> None:
    pipeline, scores, confidences, seconds = ce_core.Pipeline(), defaultdict(list), defaultdict(list), []

    def timed(*arguments, really=structure.find_blocks):
        start, found = time.thread_time(), really(*arguments)
        seconds.append(time.thread_time() - start)
        return found

    for path in sorted(folder.rglob("*.pdf")):
        with patch("ce_core.engines.digital.text.find_blocks", timed):
            document = ce_core.assemble(pipeline.read(path))
        ours, reference = blocks_in(document.markdown), blocks_in(path.with_suffix(".md").read_text(encoding="utf-8"))
        for kind in SORTS:
            if true := units(reference, kind):
                scores[kind].append(f1(units(ours, kind), true, kind))
        for block in document.body:
            if block.kind in ("heading", "table") and block.structure_confidence is not None:
                confidences[block.kind, is_right(block, reference)].append(block.structure_confidence)
    print_table(
        ["", "Files", "F1"], [[SORTS[k], len(scores[k]), f"{np.mean(scores[k]):.3f}"] for k in SORTS if scores[k]]
    )
    rows = []
    for kind in ("heading", "table"):
        right, wrong = (np.array(confidences[kind, each]) for each in (True, False))
        auroc = (np.sign(np.subtract.outer(right, wrong)).mean() + 1) / 2
        low = f"{(wrong < 0.5).sum()} of {(wrong < 0.5).sum() + (right < 0.5).sum()}"
        rows.append(
            [SORTS[kind], len(right) + len(wrong), len(wrong), f"{np.mean([*right, *wrong]):.2f}", f"{auroc:.2f}", low]
        )
    print_table(["", "Found", "Wrong", "Mean confidence", "AUROC", "Wrong among those under 0.5"], rows)
    print(f"{np.mean(seconds):.3f} s of CPU time a page. The model takes {MODEL_FILE.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
