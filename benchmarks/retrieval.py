"""Does the index answer better with us than without? Answers found, and wrong values that reach the prompt unmarked.

Usage: python -m benchmarks.retrieval RECORDED RECEIPTS [--half 0|1] [--cache FOLDER] [--embeddings] [--panels N]

RECORDED holds russian_print.jsonl and dpbench.jsonl. RECEIPTS holds images, each with a .json of its `amounts`,
`company`, `date` and `total`. Needs the `bench` group. The index is BM25's, or with --embeddings that of a
small embedding model, which needs the `semantic` extra.
"""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import bm25s
import numpy as np
from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_text_splitters import RecursiveCharacterTextSplitter

import ce_core
from benchmarks.data import load, panels, print_table
from ce_langchain import ReliabilityFilter, ReliabilityReranker, ReliabilitySplitter, SearchTerms, to_documents

TOP = 4
SPLIT = ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=0))
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
AMOUNT = re.compile(r"(?<![\d.,])\d[\d,]*[.,]\d\d(?![\d.])")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
MARK = re.compile(r" \[uncertain[^\]]*\]|\n\[(?:uncertain|unverified)[^\]]*\]")

FIRST = RunnableLambda(lambda documents: documents[:TOP])
UNMARKED = ReliabilityReranker(top_n=TOP, mark_below=None)
POLICIES: dict[str, tuple[Runnable, Runnable]] = {  # before the index, and after the retriever
    "Our text": (SPLIT, FIRST),
    "drop below 0.8": (SPLIT | ReliabilityFilter(min_confidence=0.8), FIRST),
    "drop below 0.9": (SPLIT | ReliabilityFilter(min_confidence=0.9), FIRST),
    "drop for a number below 0.8": (SPLIT | ReliabilityFilter(min_number_confidence=0.8), FIRST),
    "trim below 0.3": (SPLIT | ReliabilityFilter(min_confidence=0.3, action="trim"), FIRST),
    "trim below 0.5": (SPLIT | ReliabilityFilter(min_confidence=0.5, action="trim"), FIRST),
    "search terms": (SPLIT | SearchTerms(), UNMARKED),
    "mark": (SPLIT, FIRST | ReliabilityReranker()),
}


class Page(NamedTuple):
    """`values` are the true ones, and each question has its answer."""

    merged: ce_core.PageResult | ce_core.Consensus
    values: set[str]
    questions: list[tuple[str, str]]


class Collection(NamedTuple):
    name: str
    pages: list[Page]
    value: re.Pattern[str]
    model: str


def digits(value: str) -> str:
    return re.sub(r"\D", "", value)


def receipts(folder: Path, cache_folder: Path | None) -> Collection:
    """Two questions a receipt: its total from its shop and date, and its date from its shop and total."""
    pipeline, pages = ce_core.Pipeline(cache=cache_folder), []
    for path in sorted(folder.glob("*.jpg")):
        truth = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        shop, date, total = truth["company"], truth["date"], re.sub(r"[^\d.,]", "", truth["total"])
        questions = [(f"What was the total at {shop} on {date}?", total), (f"When was {total} paid at {shop}?", date)]
        pages.append(Page(next(pipeline.read(path)), set(map(digits, truth["amounts"])), questions))
    return Collection("receipts", pages, AMOUNT, ENGLISH)


def recorded(folder: Path, name: str, model: str, draw: int = 0) -> Collection:
    items = load(folder, name)
    panel = panels(items, 3, draw + 1)[draw]
    truths = [re.sub(r"<[^<>]*>", " ", item["truth"]) for item in items]
    merged = [ce_core.consensus({reader: item["readings"][reader] for reader in panel}) for item in items]
    values = [set(map(digits, NUMBER.findall(truth))) for truth in truths]
    pages = list(map(Page, merged, values, (list(cloze(truth)) for truth in truths)))
    return Collection(f"{name} ({', '.join(panel)})", pages, NUMBER, model)


def cloze(truth: str) -> Iterator[tuple[str, str]]:
    """From each run of 40 words, ask for its first number, or else its longest word, by the three on either side."""
    words = re.findall(r"\w+(?:[.,]\d+)*", truth)
    for start in range(3, len(words) - 43, 40):
        run = range(start, start + 40)
        numbers = (at for at in run if NUMBER.fullmatch(words[at]) and len(words[at]) > 1)
        at = next(numbers, max(run, key=lambda at: len(words[at])))
        yield " ".join(words[at - 3 : at] + words[at + 1 : at + 4]), words[at]


def bm25(texts: list[str], questions: list[str], model: str) -> np.ndarray:
    index = bm25s.BM25()
    index.index([re.findall(r"\w+", text.casefold()) for text in texts], show_progress=False)
    asked = [re.findall(r"\w+", question.casefold()) for question in questions]
    return index.retrieve(asked, k=min(TOP, len(texts)), show_progress=False).documents


def embedding(texts: list[str], questions: list[str], model: str) -> np.ndarray:
    encoder, known = _encoder(model)
    if new := sorted({*texts, *questions} - known.keys()):
        known |= zip(new, encoder.encode(new, normalize_embeddings=True), strict=True)
    likeness = np.array([known[each] for each in questions]) @ np.array([known[each] for each in texts]).T
    return np.argsort(-likeness, axis=1)[:, :TOP]


@cache
def _encoder(model: str) -> tuple[Any, dict[str, np.ndarray]]:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model, device="cpu"), {}


def measure(data: Collection, chunks: list[Document], after: Runnable, search: Callable, half: slice) -> np.ndarray:
    """Answers in the text of a retrieved chunk of the right page, and wrong values without a mark in the prompts."""
    asked = [(number, *each) for number, page in list(enumerate(data.pages))[half] for each in page.questions]
    found = wrong = 0
    texts = [chunk.page_content for chunk in chunks]
    for (number, _, answer), hits in zip(asked, search(texts, [each[1] for each in asked], data.model), strict=True):
        prompt = [(hit.metadata["number"], hit.page_content) for hit in after.invoke([chunks[at] for at in hits])]
        whole_word = re.compile(rf"(?<!\d){re.escape(answer)}(?!\d)", re.I)
        found += any(page == number and whole_word.search(MARK.sub("", text)) for page, text in prompt)
        for page, text in prompt:
            unmarked = " ".join(word for word in MARK.sub("\0", text).split() if "\0" not in word)
            wrong += sum(digits(value) not in data.pages[page].values for value in data.value.findall(unmarked))
    return np.array([found, wrong])


def plain(texts: list[str]) -> list[Document]:
    return [Document(text, metadata={"number": number}) for number, text in enumerate(texts)]


def selected(data: Collection) -> list[Document]:
    return plain([ce_core.consensus(page.merged.readings, merge="select", raw=True).text for page in data.pages])


def voted(data: Collection) -> list[Document]:
    return [
        each
        for at, page in enumerate(data.pages)
        for each in to_documents(page.merged, metadata={"number": at}, format="text")
    ]


def compare_panels(folder: Path, count: int) -> None:
    """One panel says little, so our text and selection are searched with BM25 for several."""
    rows = []
    for name in ("russian_print", "dpbench"):
        found = []
        for data in (recorded(folder, name, "", draw) for draw in range(count)):
            found.append([measure(data, SPLIT.invoke(m(data)), FIRST, bm25, slice(None))[0] for m in (selected, voted)])
        theirs, ours = np.array(found).T
        rows.append([name, round(theirs.mean()), round(ours.mean()), f"{(ours >= theirs).sum()} of {count}"])
    print_table(["Found", "Selection", "Our text", "Panels where ours finds no fewer"], rows)


def report(data: Collection, half: slice, search: Callable) -> None:
    def row(documents: list[Document], before: Runnable = SPLIT, after: Runnable = FIRST) -> np.ndarray:
        return measure(data, before.invoke(documents), after, search, half)

    readings = [page.merged.readings for page in data.pages]
    singles = [row(plain([each[name].text for each in readings])) for name in readings[0]]
    ours = voted(data)
    rows = {
        "A single reader, on average": np.mean(singles, axis=0).round(),
        "The reader that finds most": max(singles, key=lambda each: each[0]),
        "The paper's selection": row(selected(data)),
    } | {name: row(ours, *steps) for name, steps in POLICIES.items()}
    print(f"{data.name}: {sum(len(page.questions) for page in data.pages[half])} questions\n", flush=True)
    print_table(["", "Found", "Wrong"], [[name, *map(int, counts)] for name, counts in rows.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recorded", type=Path)
    parser.add_argument("receipts", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), nargs="+", help="ask about every other page only")
    parser.add_argument("--cache", type=Path, help="for the receipts' readings")
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--panels", type=int, help="only compare with selection, over so many panels")
    given = parser.parse_args()
    if given.panels:
        compare_panels(given.recorded, given.panels)
        return
    for data in (
        receipts(given.receipts, given.cache),
        recorded(given.recorded, "russian_print", MULTILINGUAL),
        recorded(given.recorded, "dpbench", ENGLISH),
    ):
        for half in given.half or [None]:
            report(data, slice(half, None, None if half is None else 2), embedding if given.embeddings else bm25)


if __name__ == "__main__":
    main()
