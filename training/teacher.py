"""Stands in for the model while the product finds a page's blocks, and notes each question with its true answer.

So the model is trained on the very features that it is later asked with.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ce_core.structure.kinds import KINDS
from ce_core.structure.model import Cases, Features, Question, as_matrix
from ce_core.structure.page import PrintedWord
from training.document import Dice, Truth

_SURE = 8.0  # log odds
_RARE = 6  # the weight of a link between two tables, which is rare, and costly to get wrong
_MANY = 60  # cases on a page, beyond which each counts less, or dense pages would outweigh the rest


class Lesson(NamedTuple):
    """The cases of one question. `matrix` has a row for each case, and `answers` a column for each answer."""

    names: list[str]
    matrix: NDArray[np.float16]
    answers: NDArray[np.bool_]
    weights: NDArray[np.float32]

    @classmethod
    def joined(cls, lessons: Sequence["Lesson"]) -> "Lesson":
        return cls(lessons[0].names, *(np.concatenate(parts) for parts in [*zip(*lessons, strict=True)][1:]))


@dataclass
class Teacher:
    truths: Mapping[PrintedWord, Truth]
    weight: float = 1
    dice: Dice = field(default_factory=lambda: Dice(0))
    lessons: list[tuple[str, Lesson]] = field(default_factory=list)

    def __call__(self, question: Question, features: Features, cases: Cases) -> NDArray[np.float64]:
        if question.startswith("right_") or not cases:
            return np.full(len(cases), -_SURE)  # so no grid takes the place of a true table
        truths = [[truth for word in words if (truth := self.truths.get(word))] for words in cases]
        answers = np.array(list(_answers(question, truths, features)), float).reshape(len(cases), -1)
        if (is_known := ~np.isnan(answers[:, 0])).any():
            matrix = as_matrix(features, list(features), len(cases)).T[is_known].clip(-6e4, 6e4).astype(np.float16)
            weights = np.full(len(matrix), self.weight * min(1, (_MANY / len(matrix)) ** 0.5), np.float32)
            if question == "link":
                weights *= np.where([_parts_tables(own) for own in truths], _RARE, 1)[is_known]
            self.lessons.append((question, Lesson(list(features), matrix, answers[is_known] > 0, weights)))
        odds = np.nan_to_num(answers * 2 - 1, nan=-0.01) * _SURE
        if question == "link":
            odds[self._slips(features, truths)] = -_SURE
        return odds if question == "kind" else odds[:, 0]

    def _slips(self, pair: Features, truths: Sequence[Sequence[Truth]]) -> list[bool]:
        """The links to break as the model may, mostly at a change of style or a wide gap.

        The model must also tell the kind of a line that it has wrongly parted from its paragraph.
        """
        is_odd = (abs(np.log(pair["size"])) > 0.14) | (abs(np.log(pair["stroke"])) > 0.14) | (pair["gap_along"] > 1)
        return [
            bool(own) and own[0].kind not in ("table", "heading") and self.dice.chance(0.3 if odd else 0.015)
            for own, odd in zip(truths, is_odd, strict=True)
        ]


def _parts_tables(pair: Sequence[Truth]) -> bool:
    return len(pair) == 2 and pair[0].kind == pair[1].kind == "table" and pair[0].block != pair[1].block


def _answers(question: Question, truths: Sequence[Sequence[Truth]], features: Features) -> Iterator[object]:
    """For each case, whether the answer is yes. NaN if that is unknown."""
    axis = "columns" if question.startswith("column") else "rows"
    starts = [max((getattr(truth, axis)[0] for truth in own), default=-1) for own in truths]
    for at, (own, reached) in enumerate(zip(truths, accumulate(starts, max, initial=-1), strict=False)):
        if question == "kind":
            yield _kind_of(own, features, at)
        elif not own or (len(own) < 2 and question in ("link", "cut", "row_span", "column_span")):
            yield np.nan
        elif question == "table":
            yield own[0].kind == "table"
        elif question == "link":
            yield own[0].block == own[1].block
        elif question == "cut":
            yield own[0] != own[1]
        elif question in ("row", "column"):
            yield starts[at] > reached if at else np.nan
        elif question == "header":
            yield starts[at] < own[0].header_rows if at < 8 else np.nan
        else:
            first, last = getattr(own[0], axis)
            yield first <= max(getattr(truth, axis)[0] for truth in own[1:]) <= last


def _kind_of(truths: Sequence[Truth], features: Features, at: int) -> list[float]:
    kind = Counter(truth.kind for truth in truths).most_common(1)[0][0] if truths else None
    if kind == "item" and not any(features[name][at] for name in ("has_marker", "numbering", "drawn_bullet")):
        kind = "paragraph"  # the rest of an item that began in another column
    if kind == "heading" and not features["all_alphabetic"][at]:
        kind = "paragraph"  # a bare number or date can't be told from any other
    return [kind == each if kind in KINDS else np.nan for each in KINDS]
