"""Whole annual reports: other parsers' Markdown, our vote of those, and our own reading of the PDF.

Usage: python -m benchmarks.reports REPORTS [--results FOLDER]

Each folder in REPORTS holds a PDF, its `truth.md`, and each parser's Markdown as NAME.md. Tables are paired one to one,
so a table that stays in two pieces at a page break loses, as a false join does.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Indel
from scipy.optimize import linear_sum_assignment

import ce_core
from benchmarks.data import pages_of, print_table
from benchmarks.structure import blocks_in, f1, letters, units
from ce_core.model.blocks import Block


def table_score(ours: list[Block], truth: list[Block]) -> float:
    found, true = ([pairs for block in side if (pairs := units([block], "table"))] for side in (ours, truth))
    scores = np.array([[0 if set(a).isdisjoint(b) else f1(a, b, "table") for b in true] for a in found])
    return 2 * scores[linear_sum_assignment(scores, maximize=True)].sum() / (len(found) + len(true))


def steps(blocks: list[Block]) -> list[str]:
    """Each two headings in a row, and whether the second is deeper, level or higher."""
    headings = (block for block in blocks if block.kind == "heading")
    return [f"{letters(a.text)} {np.sign(b.level - a.level)} {letters(b.text)}" for a, b in pairwise(headings)]


def scores(markdown: str, true_markdown: str) -> list[float]:
    sides = blocks_in(markdown), blocks_in(true_markdown)
    prose = ("".join(letters(each.text) for each in side if each.kind not in ("table", "figure")) for side in sides)
    headings = ([letters(each.text) for each in side if each.kind == "heading"] for side in sides)
    return [table_score(*sides), f1(*headings, ""), f1(*map(steps, sides), ""), Indel.normalized_similarity(*prose)]


def main(reports: Path, results: Path | None) -> None:
    by_name: dict[str, list[list[float]]] = {}
    for folder in sorted(path.parent for path in reports.glob("*/truth.md")):
        texts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.md"))}
        truth = texts.pop("truth")
        texts["Our vote of those"] = ce_core.consensus(texts).text
        texts["Our own reading"] = ce_core.assemble(pages_of(folder, results)).markdown
        for name, text in texts.items():
            by_name.setdefault(name, []).append(scores(text, truth))
    rows = [[name, *(f"{mean:.3f}" for mean in np.mean(own, axis=0))] for name, own in by_name.items()]
    print_table(["", "Tables", "Headings", "Outline", "Text"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reports", type=Path)
    parser.add_argument("--results", type=Path, help="keeps each report's results between runs")
    main(**vars(parser.parse_args()))
