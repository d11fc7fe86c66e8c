"""The trained model, which answers questions on a page with log odds. `make train` writes its file.

Most questions have boosted trees. Those on how sure a whole block is have a logistic regression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ce_core.agreement.arrays import Floats
from ce_core.structure.page import PrintedTable, PrintedWord

MODEL_FILE = Path(__file__).with_name("model.npz")
_AT_ONCE = 128  # cases; so many stay in the processor's cache

Question = Literal[
    "table",  # Is a segment part of a table?
    "link",  # Are two neighbouring segments in one block?
    "kind",  # Is a block of this kind? There is an answer for each of `kinds.KINDS`.
    "cut",  # Does the gap between two words of a table part two cells?
    "column",  # Does a track of a table start a new column?
    "row",  # Does it start a new row?
    "column_span",  # Does a cell reach into a place beside it?
    "row_span",  # Or into a place above or below it?
    "header",  # Does a row label the columns?
    "right_table",  # Is a finished table right?
    "right_rules",  # Or the cells that a grid of rules shows?
    "right_grid",  # The same, given also how far the model agrees with them
    "right_heading",  # Or a heading?
    "right_prose",  # Or any other block?
]
Features: TypeAlias = dict[str, Any]
"""By name, an array with a value for each case, or one value for all."""
Cases: TypeAlias = Sequence[Sequence[PrintedWord] | PrintedTable]
"""For each case of a question, the words or the table that it is about."""


class Judge(Protocol):
    """Gives the log odds of "yes" for each case. That is the model, or in training the known truth."""

    def __call__(self, question: Question, features: Features, cases: Cases) -> Floats: ...


def chance(log_odds: Any) -> Floats:
    return np.asarray((1 + np.tanh(np.asarray(log_odds) / 2)) / 2)


def as_matrix(features: Features, names: Sequence[str], count: int) -> NDArray[np.float32]:
    """A row for each name, and a column for each case."""
    matrix = np.empty((len(names), count), np.float32)
    for row, name in zip(matrix, names, strict=True):
        row[:] = features[name]
    return matrix


def taken(features: Features, at: Any, prefix: str = "", names: Sequence[str] = ()) -> Features:
    """The features of some of the cases, with a prefix before their names. All features unless `names` are given."""
    own = ((name, features[name]) for name in names or features)
    return {prefix + name: values[at] if isinstance(values, np.ndarray) else values for name, values in own}


@dataclass(frozen=True)
class Model:
    """The arrays of each question, under names such as "table.leaves".

    Trees are stored as in QuickScorer (Lucchese and others, 2015), so that NumPy can run all of them at once. Each
    split has a bit for every leaf on its left. A case that goes right at a split can't reach those leaves, and it ends
    in the first leaf that no split has ruled out.
    """

    arrays: Mapping[str, NDArray[Any]]

    def __call__(self, question: Question, features: Features, cases: Cases) -> Floats:
        return self.answers(question, as_matrix(features, self.arrays[f"{question}.names"].tolist(), len(cases)))

    def answers(self, question: str, matrix: NDArray[np.float32]) -> Floats:
        if (weights := self.arrays.get(f"{question}.weights")) is not None:
            return np.asarray(weights[:-1] @ matrix + weights[-1])
        # The first three are by split, answer and tree. The leaves are by answer, tree and leaf.
        parts = ("features", "thresholds", "left_leaves", "leaves")
        features, thresholds, left_leaves, leaves = (self.arrays[f"{question}.{part}"] for part in parts)
        sums = np.zeros((matrix.shape[1], len(leaves)))
        offsets = np.arange(0, leaves.size, leaves.shape[2]).reshape(*leaves.shape[:2], 1)
        for start in range(0, len(sums), _AT_ONCE):
            cases = np.ascontiguousarray(matrix[:, start : start + _AT_ONCE])
            ruled_out = np.zeros((*leaves.shape[:2], cases.shape[1]), np.uint32)
            for feature, threshold, left in zip(features, thresholds, left_leaves, strict=True):
                ruled_out |= (cases.take(feature, axis=0) > threshold[..., None]) * left[..., None]
            first_open = np.frexp((~ruled_out & (ruled_out + 1)).astype(np.float32))[1] - 1
            sums[start : start + _AT_ONCE] = leaves.take(offsets + first_open).sum(axis=1).T
        return sums if len(leaves) > 1 else sums[:, 0]


@cache
def trained_model() -> Model:
    with np.load(MODEL_FILE) as arrays:
        return Model(dict(arrays))


@cache
def model_identity() -> str:
    """Changes with the model, so that readings which an older model gave blocks to are not taken from a cache."""
    return sha256(MODEL_FILE.read_bytes()).hexdigest()[:8]
