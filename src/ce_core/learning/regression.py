"""Softmax regression on named features, drawn towards prior weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from ce_core.agreement.arrays import Bools, Floats, Ints

_TOLERANCE = 1e-6  # the fit has converged once a step lowers the loss by less than this share
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Choices:
    """Groups of options, one of each group being right. The features are a sparse matrix, a row for each option."""

    names: Sequence[str]
    rows: Ints
    columns: Ints
    values: Floats
    groups: Ints
    is_right: Bools

    @classmethod
    def among(cls, groups: Iterable[Sequence[tuple[Mapping[str, float], bool]]]) -> Self:
        """From each option's features, and whether it is right."""
        options = [(at, features, right) for at, group in enumerate(groups) for features, right in group]
        numbers: dict[str, int] = {}
        columns = [numbers.setdefault(name, len(numbers)) for _, features, _ in options for name in features]
        return cls(
            names=list(numbers),
            rows=np.repeat(np.arange(len(options)), [len(features) for _, features, _ in options] or 0),
            columns=np.array(columns, np.intp),
            values=np.array([value for _, features, _ in options for value in features.values()], float),
            groups=np.array([at for at, _, _ in options], np.intp),
            is_right=np.array([right for _, _, right in options], bool),
        )

    @classmethod
    def yes_or_no(cls, features: Mapping[str, Floats], yes: Bools) -> Self:
        """Logistic regression: each "no" is an option without features."""
        table = np.array(list(features.values()), float)
        columns, cases = np.nonzero(table)
        groups, is_right = np.repeat(np.arange(len(yes)), 2), np.column_stack([yes, ~yes]).ravel()
        return cls(list(features), 2 * cases, columns, table[columns, cases], groups, is_right)


def fit(parts: Sequence[Choices], prior: Mapping[str, float], firmness: float) -> dict[str, float]:
    """`firmness` is the precision of the prior: the more of it, the more evidence it takes to move a weight."""
    parts = [part for part in parts if len(part.groups)]
    if not parts:
        return dict(prior)
    data = _joined(parts, list(prior))
    start = np.array([prior.get(name, 0.0) for name in data.names])
    features = csr_array((data.values, (data.rows, data.columns)), (len(data.groups), len(start)))

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        scores = (features @ weights).clip(-30, 30)
        odds, shift = np.exp(scores), weights - start
        totals = np.bincount(data.groups, odds)
        loss = np.log(totals).sum() - scores[data.is_right].sum() + firmness * shift @ shift / 2
        return float(loss), (odds / totals[data.groups] - data.is_right) @ features + firmness * shift

    weights = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": _TOLERANCE}).x
    return {name: round(w, 3) for name, w in zip(data.names, weights.tolist(), strict=True) if abs(w) > _NEGLIGIBLE}


def _joined(parts: Sequence[Choices], first_names: list[str]) -> Choices:
    names = list(dict.fromkeys([*first_names, *(name for part in parts for name in part.names)]))
    numbers = {name: at for at, name in enumerate(names)}
    first_rows = np.cumsum([0, *(len(part.groups) for part in parts[:-1])])
    first_groups = np.cumsum([0, *(part.groups[-1] + 1 for part in parts[:-1])])
    return Choices(
        names,
        np.concatenate([part.rows + first for part, first in zip(parts, first_rows, strict=True)]),
        np.concatenate([np.array([numbers[name] for name in part.names])[part.columns] for part in parts]),
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.groups + first for part, first in zip(parts, first_groups, strict=True)]),
        np.concatenate([part.is_right for part in parts]),
    )
