"""The chance that a field is right: a logistic function of signals. A profile holds its own weight for each."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from rapidfuzz.distance import Indel

from ce_core.agreement import families
from ce_core.agreement.records.values import key_of
from ce_core.agreement.records.vote import Leaf
from ce_core.agreement.voting.confidence import Evidence
from ce_core.model.consensus import EVEN_CHANCE

DEFAULT_WEIGHTS = {
    "base": 0.45,
    "backers": 0.35,
    "support": 3.6,
    "disputed": -0.2,
    "rival": -2.8,
    "near miss": 0.3,
    "omitted": 0.65,
    "length": -0.4,
    "number": 0.35,
}
"""Rounded from a fit on the benchmarks' data: docs/records.md says how."""

_DISPUTED = 0.75  # a number that a reader disputes is always doubtful, and so is a blank that one fills


def gather_evidence(leaves: Sequence[Leaf], weights: Mapping[str, float]) -> Evidence:
    shares = dict(zip(weights, families.shares(list(weights)).tolist(), strict=True))
    rows = [_signals(leaf, weights, shares) for leaf in leaves]
    signals = {name: np.array([row[name] for row in rows], float) for name in DEFAULT_WEIGHTS}
    is_unsettled = (signals["support"] <= signals["rival"] + 1e-9) | [leaf.is_ambiguous for leaf in leaves]
    is_telling = (signals["disputed"] > 0) & ((signals["number"] > 0) | (signals["length"] == 0))
    limits = np.select([is_unsettled, is_telling], [EVEN_CHANCE, _DISPUTED], 1)
    return Evidence(signals, np.minimum(limits, [leaf.ceiling for leaf in leaves]))


def _signals(leaf: Leaf, weights: Mapping[str, float], shares: Mapping[str, float]) -> dict[str, float]:
    own, total = key_of(leaf.chosen.value), sum(weights.values())
    rivals = [
        (key_of(other.value), sum(weights.get(name, 0) for name in other.readers) / total) for other in leaf.others
    ]
    return {
        "base": 1,
        "backers": math.log(max(0.5, sum(shares.get(name, 0) for name in leaf.chosen.readers))),
        "support": sum(weights.get(name, 0) for name in leaf.chosen.readers) / total,
        "disputed": any(share for _, share in rivals),
        "rival": max((share for _, share in rivals), default=0),
        "near miss": sum(share * Indel.normalized_similarity(own, key) for key, share in rivals),
        "omitted": sum(share for key, share in rivals if not key),
        "length": math.log1p(len(own)),
        "number": 2 * sum(map(str.isdigit, own)) > len(own),
    }
