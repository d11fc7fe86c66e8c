"""Are answers found where a page break cuts a sentence or a table? `mode="document"` beside the other modes.

Usage: python -m benchmarks.crossing REPORTS [--results FOLDER] [--skip NAME=PAGES ...]

Each folder in REPORTS holds a PDF and its `truth.md`, whose paragraphs and tables are whole. The questions come from
the truth and from the pages' own texts, so `assemble` has no say in them. Needs the `bench` group.
"""

import argparse
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import bm25s
from langchain_text_splitters import RecursiveCharacterTextSplitter

from benchmarks.data import pages_of, print_table
from benchmarks.structure import blocks_in
from ce_core.model.blocks import Table
from ce_core.model.text import UNSPACED
from ce_langchain import ReliabilitySplitter, to_documents

TOP = 4
CONTEXT, ANSWER = 20, 10  # letters of a sentence
MODES = ("page", "document")
SPLIT = ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=0))
KINDS = (
    "Sentence across a page break",
    "Row of a continued table",
    "Sentence on one page",
    "Row on its table's first page",
)


class Question(NamedTuple):
    """It is answered if one retrieved chunk has all that is `needed`: a value is no use without its labels."""

    kind: str
    text: str
    needed: tuple[str, ...]


def letters(text: str) -> str:
    return re.sub(r"<[^<>\n]*>|\[\^[^\]]*\]|[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def terms(text: str) -> list[str]:
    """Words; and pairs of characters in scripts without blanks, as search engines index those."""
    found = []
    for word in re.findall(r"\w+", re.sub(r"<[^<>\n]*>", " ", unicodedata.normalize("NFKC", text).casefold())):
        found += [word[at : at + 2] for at in range(max(1, len(word) - 1))] if UNSPACED.search(word) else [word]
    return found


def questions(truth: str, pages: Sequence[str]) -> Iterator[Question]:
    """`pages` are the letters of each page."""
    for block in blocks_in(truth):
        if block.table:
            yield from about_rows(block.table, pages)
        elif block.kind == "paragraph":
            yield from about_sentences(block.text, pages)


def about_sentences(text: str, pages: Sequence[str]) -> Iterator[Question]:
    """Ask for the letters after a page break, or else after the paragraph's middle, by the letters before."""
    places = [at for at, character in enumerate(text) if letters(character)]
    whole = "".join(letters(text[at])[0] for at in places)
    if len(whole) < 2 * CONTEXT:
        return
    if any(whole in page for page in pages):
        kind, cut = KINDS[2], len(whole) // 2
    else:
        # The longest start of the paragraph that one page has, where the next page has what follows.
        starts = [at for at, page in enumerate(pages[:-1]) if whole[:CONTEXT] in page]
        cuts = ((at, max(n for n in range(CONTEXT, len(whole)) if whole[:n] in pages[at])) for at in starts)
        rests = ((at, n, whole[n : n + ANSWER]) for at, n in cuts)
        kind, cut = KINDS[0], next((n for at, n, rest in rests if rest in pages[at + 1] and rest not in pages[at]), 0)
    if cut:
        yield Question(
            kind, text[places[cut - CONTEXT] : places[cut]], (whole[cut - CONTEXT : cut], whole[cut : cut + ANSWER])
        )


def about_rows(table: Table, pages: Sequence[str]) -> Iterator[Question]:
    """Ask for each row's first long number, by the row's label and the column's."""
    rows = [row for row in table.rows if row]
    texts = [letters("".join(cell.text for cell in row)) for row in rows]
    homes = [[at for at, page in enumerate(pages) if text in page] for text in texts]
    first = next((own[0] for own, text in zip(homes, texts, strict=True) if len(own) == 1 and len(text) > ANSWER), None)
    for row, own in zip(rows[1:], homes[1:], strict=True):
        value = next((cell for cell in row[1:] if re.fullmatch(r"\d{4,}", letters(cell.text))), None)
        if first is None or len(own) != 1 or own[0] < first or not value or not letters(row[0].text):
            continue
        above = (cell for cell in rows[0] if cell.column <= value.column < cell.column + cell.column_span)
        if (header := next(above, None)) and letters(header.text):
            needed = tuple(letters(cell.text) for cell in (row[0], header, value))
            yield Question(KINDS[1] if own[0] > first else KINDS[3], f"{row[0].text} {header.text}", needed)


def report(reports: Path, results: Path | None = None, skipped: Mapping[str, int] | None = None) -> None:
    """Each report has an index of its own, which is searched with BM25. `skipped` pages get no questions."""
    answered: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for folder in sorted(path.parent for path in reports.glob("*/truth.md")):
        pages = pages_of(folder, results)
        texts = [letters(page.text) if page.index >= (skipped or {}).get(folder.name, 0) else "" for page in pages]
        asked = list(questions((folder / "truth.md").read_text(encoding="utf-8"), texts))
        for mode in MODES:
            chunks = [each.page_content for each in SPLIT.invoke(to_documents(pages, mode=mode))]
            index, contents = bm25s.BM25(), list(map(letters, chunks))
            index.index(list(map(terms, chunks)), show_progress=False)
            hits = index.retrieve([terms(each.text) for each in asked], k=min(TOP, len(chunks)), show_progress=False)
            for question, own in zip(asked, hits.documents, strict=True):
                is_found = any(all(part in contents[at] for part in question.needed) for at in own)
                answered[question.kind, mode].append(is_found)
    rows = [[kind, len(answered[kind, "page"]), *(sum(answered[kind, mode]) for mode in MODES)] for kind in KINDS]
    print_table(["The answer is in a", "Questions", *(f"Found, `{mode}`" for mode in MODES)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reports", type=Path)
    parser.add_argument("--results", type=Path, help="keeps each report's results between runs")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME=PAGES", help="a report's pages used for tuning")
    given = parser.parse_args()
    report(given.reports, given.results, {name: int(pages) for name, pages in (each.split("=") for each in given.skip)})


if __name__ == "__main__":
    main()
