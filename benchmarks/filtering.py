"""The error of the indexed text against the share kept, when filtering by chunk, by page and not at all.

Usage: python -m benchmarks.filtering FOLDER [--scans CLEAN_SCANS] [--plot FILE.png]
"""

import argparse
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from langchain_text_splitters import RecursiveCharacterTextSplitter
from rapidfuzz.distance import Levenshtein

import ce_core
from benchmarks.data import load, panels
from ce_core.rag.rules import MIN_CONFIDENCE
from ce_langchain import ConsensusOCR, ReliabilitySplitter, to_documents

SETS = ("russian_print", "dpbench")
PANEL_SIZE, PANELS = 3, 10
SHARES = (0.95, 0.9, 0.8, 0.7, 0.5)
THRESHOLDS = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9)
SOUND = 0.02  # a chunk with no more error than this is a loss if it is dropped

SPLITTER = ReliabilitySplitter(RecursiveCharacterTextSplitter(chunk_size=500, chunk_overlap=0))
CHUNK = np.dtype([("length", int), ("edits", int), ("chunk", float), ("page", float)])


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def edits_by_chunk(chunks: list[str], truth: str) -> np.ndarray:
    """The edits from a page's text to its truth that fall in each chunk; at most one for each character."""
    lengths = np.array([len(chunk) + 1 for chunk in chunks])
    places = [edit.src_pos for edit in Levenshtein.editops(" ".join(chunks), truth, score_hint=64)]
    counts = np.bincount(np.searchsorted(lengths.cumsum(), places, "right"), minlength=len(chunks))
    return np.minimum(counts, lengths - 1)


def chunks_of(readings: dict[str, str], truth: str) -> Iterator[tuple[int, int, float, float]]:
    """One page, from its readings through the splitter. An unknown confidence ranks last, as the filter drops it."""
    merged = ce_core.consensus(readings)
    scores = {"text": merged.text, "words": merged.words, "confidence": merged.confidence}
    page = ce_core.PageResult(source="page", index=0, label="1", total_pages=1, status="accepted", **scores)
    if chunks := SPLITTER.split_documents(to_documents([page], format="text")):
        texts = [plain(chunk.page_content) for chunk in chunks]
        for chunk, text, edits in zip(chunks, texts, edits_by_chunk(texts, plain(truth)), strict=True):
            yield len(text), edits, chunk.metadata.get("ce_confidence", 0), merged.confidence or 0


def measure(folder: Path, name: str) -> list[np.ndarray]:
    """The chunks of each panel."""
    items = load(folder, name)
    pages = (
        [({m: item["readings"][m] for m in panel}, item["truth"]) for item in items]
        for panel in panels(items, PANEL_SIZE, PANELS)
    )
    return [np.array([chunk for page in each for chunk in chunks_of(*page)], CHUNK) for each in pages]


def error_at(shares: np.ndarray | tuple[float, ...], chunks: np.ndarray, level: str) -> np.ndarray:
    """The error of the most confident share of the characters. Texts with equal confidence are kept pro rata."""
    _, rank = np.unique(-chunks[level], return_inverse=True)
    kept, edits = (np.append(0, np.bincount(rank, chunks[column]).cumsum()) for column in ("length", "edits"))
    wanted = np.multiply(shares, kept[-1])
    return np.interp(wanted, kept, edits) / wanted


def mean_error_at(shares: np.ndarray | tuple[float, ...], by_panel: list[np.ndarray], level: str) -> np.ndarray:
    return np.mean([error_at(shares, chunks, level) for chunks in by_panel], axis=0)


def error_of(chunks: np.ndarray) -> float:
    return chunks["edits"].sum() / chunks["length"].sum() if len(chunks) else np.nan


def report(name: str, by_panel: list[np.ndarray]) -> None:
    print(f"\n{name}: error with no filter {mean_error_at((1,), by_panel, 'page')[0]:.2%}")
    print("share kept", *(f"{share:7.0%}" for share in SHARES))
    for level in ("page", "chunk"):
        print(f"by {level:7}", *(f"{error:7.2%}" for error in mean_error_at(SHARES, by_panel, level)))
    wins = sum(error_at((0.8,), chunks, "chunk")[0] < error_at((0.8,), chunks, "page")[0] for chunks in by_panel)
    print(f"with 80% kept, chunks beat pages for {wins} of {len(by_panel)} panels")

    chunks = np.concatenate(by_panel)
    sound = chunks["edits"] <= SOUND * chunks["length"]
    print("min_confidence    kept   error  error of dropped  sound text lost")
    for threshold in THRESHOLDS:
        kept = chunks["chunk"] >= threshold
        share = np.average(kept, weights=chunks["length"])
        lost = np.average(~kept[sound], weights=chunks["length"][sound])
        print(f"{threshold:14} {share:7.1%} {error_of(chunks[kept]):7.2%} {error_of(chunks[~kept]):17.1%} {lost:16.1%}")


def report_scans(folder: Path) -> None:
    chunks = (ConsensusOCR(format="text") | SPLITTER).invoke(folder)
    scores = [chunk.metadata.get("ce_confidence", 0) for chunk in chunks]
    dropped = sum(score < MIN_CONFIDENCE for score in scores)
    print(f"\n{folder.name}: the default drops {dropped} of {len(scores)} chunks; the lowest has {min(scores):.3f}")


def plot(results: dict[str, list[np.ndarray]], output: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure, shares = Figure((9, 3.6), layout="constrained"), np.linspace(0.3, 1, 141)
    for axes, (name, by_panel) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        by_page, by_chunk = (mean_error_at(shares, by_panel, level) for level in ("page", "chunk"))
        axes.axhline(by_page[-1], color="grey", linestyle=":", label="no filter")
        axes.plot(shares, by_page, color="tab:orange", linestyle="--", label="by page")
        axes.plot(shares, by_chunk, color="tab:blue", label="by chunk")
        axes.set(title=name, xlabel="text kept", ylabel="character error of the kept text", xlim=(0.3, 1), ylim=0)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(output, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds " + " and ".join(f"{name}.jsonl" for name in SETS))
    parser.add_argument("--scans", type=Path, help="clean scans, which the local panel reads")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    results = {name: measure(arguments.folder, name) for name in SETS}
    for name, by_panel in results.items():
        report(name, by_panel)
    if arguments.plot:
        plot(results, arguments.plot)
    if arguments.scans:
        report_scans(arguments.scans)


if __name__ == "__main__":
    main()
