"""The vote of three document parsers on DP-Bench, by the scores of its leaderboard. Needs the `bench` group.

Usage: python -m benchmarks.parsers FOLDER

A page's score is the mean of three similarities to its truth: of the text in order (NID), of its first table as a tree
(TEDS), and of its sections as a tree (MHS). The last two count only where the truth has a table or a heading.
"""

import html
import re
import sys
from statistics import fmean
from typing import NamedTuple

import lxml.html
from apted import APTED, Config
from rapidfuzz.distance import Indel, Levenshtein

import ce_core
from benchmarks.data import load, print_table

PANEL = ("docling", "marker", "mineru")
PIPE_TABLE = re.compile(r"^(.*\|.*)\n[ :|-]*\|[ :|-]*$((?:\n.*\|.*)*)", re.M)


class Node(NamedTuple):
    kind: object
    text: str
    children: list["Node"]


class Costs(Config):
    valuecls = float

    def rename(self, one: Node, other: Node) -> float:
        return Levenshtein.normalized_distance(one.text, other.text) if one.kind == other.kind else 1


def size(node: Node) -> int:
    return 1 + sum(map(size, node.children))


def collapsed(text: str) -> str:
    return " ".join(text.split())


def as_html(table: re.Match[str]) -> str:
    lines = [table[1], *table[2].splitlines()[1:]]
    rows = [[cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")] for line in lines]
    rows = [(row + [""] * len(rows[0]))[: len(rows[0])] for row in rows[not any(rows[0]) :]]
    tags = ["th", *["td"] * len(rows)]
    cells = (
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=False)
    )
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def first_table(text: str) -> Node | None:
    def cell(element: lxml.html.HtmlElement) -> Node:
        source = lxml.html.tostring(element, encoding=str, with_tail=False)
        inner = html.unescape(html.unescape(source.partition(">")[2].rpartition("<")[0]))
        spans = element.get("rowspan", "1"), element.get("colspan", "1")
        return Node(spans, collapsed(re.sub(r"<br\s*/?>", " ", inner)), [])

    if not (found := re.search(r"<table.*?</table>", text, re.S)):
        return None
    rows = lxml.html.fromstring(found[0]).iter("tr")
    return Node("table", "", [Node("row", "", list(map(cell, row.iter("td", "th")))) for row in rows])


def sections(text: str) -> Node | None:
    def content(body: str) -> list[Node]:
        return [Node("content", collapsed(body), [])] if body.strip() else []

    opening, *rest = re.split(r"^#{1,6}[ \t]+(.*)$", text, flags=re.M)
    headed = [Node("heading", collapsed(rest[at]), content(rest[at + 1])) for at in range(0, len(rest), 2)]
    return Node("page", "", content(opening) + headed) if headed else None


def score(text: str, truth: str) -> float:
    text, truth = (PIPE_TABLE.sub(as_html, each) for each in (text, truth))
    scores = [Indel.normalized_similarity(collapsed(text), collapsed(truth))]
    for tree, uncounted in ((first_table, 1), (sections, 0)):  # TEDS leaves the root out of a tree's size
        ours, true = tree(text), tree(truth)
        if true and ours:
            distance = APTED(true, ours, Costs()).compute_edit_distance()
            scores.append(max(0, 1 - distance / (max(size(true), size(ours)) - uncounted)))
        elif true:
            scores.append(0)
    return fmean(scores)


def main(folder: str) -> None:
    items = load(folder, "dpbench")
    texts = {name: [item["readings"][name] for item in items] for name in PANEL}
    texts["Our vote"] = [ce_core.consensus({name: item["readings"][name] for name in PANEL}).text for item in items]
    rows = []
    for name, own in texts.items():
        scores = [score(text, item["truth"]) for text, item in zip(own, items, strict=True)]
        rows.append([name, f"{fmean(scores):.3f}", f"{fmean(scores[1::2]):.3f}"])
    print_table(["", "All pages", "Held-out half"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
