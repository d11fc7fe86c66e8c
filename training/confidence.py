"""Fitting the confidence, and reporting on the model. Both use pages that the trees never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from ce_core.structure.blocks import find_blocks
from ce_core.structure.cells import agreement, neighbours_in
from ce_core.structure.model import Cases, Features, Model, Question, as_matrix
from ce_core.structure.page import PrintedCell, PrintedWord
from training.document import Truth
from training.examples import Example
from training.teacher import Lesson

_RIGHT = 0.8  # the F1, over a table's neighbouring cells or a heading's words, from which it counts as right


class Verdict(NamedTuple):
    """A block that the model found, or a true block, which has no confidence. `sort` is table, heading or other."""

    sort: str
    is_scan: bool
    is_right: bool = True
    confidence: float | None = None


def _is_right(kind: str, words: Iterable[PrintedWord], cells: Sequence[PrintedCell], example: Example) -> bool | None:
    """Whether a block has the true kind, and as a heading or a table also the true words or cells. None if unknown."""
    truths = example.truths
    if not (known := {word for word in words if word in truths}):
        return None
    # Sorted, so that a tie between two blocks ends alike in every run.
    block = Counter(sorted(truths[word][:2] for word in known)).most_common(1)[0][0]
    if block[0] != kind.replace("footer", "header") or kind not in ("table", "heading"):
        return block[0] == kind.replace("footer", "header")
    true = {word: truth for word, truth in truths.items() if truth[:2] == block}
    if kind == "heading":
        return agreement(known, set(true)) >= _RIGHT
    ours = (PrintedCell(own, each.first, each.last) for each in cells if (own := [*known.intersection(each.words)]))
    return agreement(neighbours_in(ours), neighbours_in(_true_cells(true))) >= _RIGHT


def _true_cells(truths: Mapping[PrintedWord, Truth]) -> Iterator[PrintedCell]:
    cells = defaultdict(list)
    for word, truth in truths.items():
        cells[truth.rows, truth.columns].append(word)
    return (PrintedCell(words, *np.array(place).T) for place, words in cells.items())


def lessons_on_confidence(example: Example, trees: Model) -> Iterator[tuple[Question, Lesson]]:
    """Each block that the trees put forward, with whether it is right. Those that then lose to a rival count too."""
    asked = []

    def judge(question: Question, features: Features, cases: Cases) -> NDArray[np.float64]:
        if not question.startswith("right_"):
            return trees(question, features, cases)
        asked.append((question, features, cases))
        return np.full(len(cases), 1.0 if question == "right_rules" else -1.0)

    found = find_blocks(example.page, judge)
    kinds = {id(passage): block.kind for block in found.blocks for passage in block.passages}
    for question, features, cases in asked:
        if question in ("right_table", "right_rules", "right_grid"):
            answers = [
                _is_right("table", (w for c in each.cells for w in c.words), each.cells, example) for each in cases
            ]
        else:
            own = ("heading" if question == "right_heading" else kinds[id(found.owners[each[0]])] for each in cases)
            answers = [_is_right(kind, words, (), example) for kind, words in zip(own, cases, strict=True)]
        if known := [at for at, each in enumerate(answers) if each is not None]:
            matrix = as_matrix(features, list(features), len(cases)).T[known]
            yield question, Lesson(list(features), matrix, np.array(answers)[known, None] == 1, np.ones(len(known)))


def verdicts_on(example: Example, model: Model) -> Iterator[Verdict]:
    found = find_blocks(example.page, model)
    owned, is_scan = defaultdict(list), example.is_scan
    for word, owner in found.owners.items():
        owned[id(owner)].append(word)
    for block in found.blocks:
        cells = [
            PrintedCell(
                owned[id(c)], np.array([c.row, c.column]), np.array([c.row + c.row_span, c.column + c.column_span]) - 1
            )
            for c in (block.table.cells if block.table else ())
        ]
        words = (word for passage in block.passages for word in owned[id(passage)])
        if block.structure_confidence and (is_right := _is_right(block.kind, words, cells, example)) is not None:
            yield Verdict(_sort(block.kind), is_scan, is_right, block.structure_confidence)
    yield from (Verdict(_sort(kind), is_scan) for kind, _ in {truth[:2] for truth in example.truths.values()})


def _sort(kind: str) -> str:
    return kind if kind in ("table", "heading") else "other"


def print_report(verdicts: Iterable[Verdict]) -> None:
    by_sort = defaultdict(list)
    for each in verdicts:
        by_sort[each.sort, each.is_scan].append(each)
    for (sort, is_scan), own in sorted(by_sort.items()):
        is_right, confidence = map(np.array, zip(*(each[2:] for each in own if each.confidence), strict=True))
        auroc = mannwhitneyu(confidence[is_right], confidence[~is_right]).statistic / is_right.sum() / (~is_right).sum()
        print(
            f"{sort}, {'scans' if is_scan else 'digital'}: {len(is_right)} found,",
            f"F1 {2 * is_right.sum() / len(own):.3f}, right {is_right.mean():.3f},",
            f"mean confidence {confidence.mean():.3f}, AUROC {auroc:.3f},",
            f"right of those under 0.5: {is_right[confidence < 0.5].sum()} of {(confidence < 0.5).sum()}",
        )
