"""The vote on records, beside the readers, the paper's selection, and k-llms if that is installed.

Usage: python -m benchmarks.records FOLDER
"""

import json
import sys
from collections.abc import Callable
from statistics import fmean
from unittest.mock import MagicMock

import ce_core
from benchmarks.data import Item, load, panels, print_table

SETS = ("records_library_cards", "records_company_lists")
PANELS = 12


def selection(records: list) -> object:
    texts = [json.dumps(record, ensure_ascii=False) for record in records]
    return json.loads(ce_core.consensus(texts, merge="select", raw=True).text)


def k_llms() -> Callable[[list], object] | None:
    """With edit distance in place of its default, which asks OpenAI for embeddings. Its rows are aligned first."""
    # It imports retab for its client only, and no release of that which we tried loads beside it.
    for module in ("", ".utils", ".utils.json_schema", ".types", ".types.documents", ".types.documents.extractions"):
        sys.modules[f"retab{module}"] = MagicMock()
    try:
        from k_llms.utils import consensus_utils as peer
    except ImportError:
        return None
    settings = peer.ConsensusSettings(string_similarity_method="levenshtein")

    def no_embeddings(texts: list[str]) -> None:
        raise RuntimeError("k-llms asked for embeddings")

    def merge(records: list) -> object:
        objects = [record for record in records if isinstance(record, dict)] or [{}]
        aligned, _ = peer.recursive_list_alignments(objects, "levenshtein", None, settings.min_support_ratio)
        return peer.consensus_values(aligned, settings, no_embeddings)[0]

    return merge


def figures(items: list[Item], panel: list[str], rivals: dict[str, Callable]) -> dict[str, float]:
    cases = [({model: item["readings"][model] for model in panel}, item["truth"]) for item in items]
    ours = ce_core.evaluate(cases, task="record")
    merged = [({name: merge(list(each.values())) for name, merge in rivals.items()}, truth) for each, truth in cases]
    return {
        "Average member": fmean(ours.readers.values()),
        "Best member, in hindsight": min(ours.readers.values()),
        **ce_core.evaluate(merged, task="record").readers,
        "Our vote": ours.ensemble,
        "Our field AUROC": ours.word_auroc,
    }


def main(folder: str) -> None:
    rivals = {"Selection": selection} | ({"k-llms": peer} if (peer := k_llms()) else {})
    columns = {}
    for name in SETS:
        items = load(folder, name)[1::2]  # the defaults were chosen on the others
        for size in (3, 5):
            columns[f"{name} ×{size}"] = [figures(items, panel, rivals) for panel in panels(items, size, PANELS)]
    rows = next(iter(columns.values()))[0]
    means = {row: [fmean(each[row] for each in column) for column in columns.values()] for row in rows}
    print_table(
        ["", *columns], [[row, *(f"{v:.2f}" if "AUROC" in row else f"{v:.1%}" for v in means[row])] for row in rows]
    )


if __name__ == "__main__":
    main(sys.argv[1])
