"""From the distances between readings to their entropies, their weights and δ."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement import families
from ce_core.agreement.arrays import Floats

Aggregate = Literal["mean_distance", "sum", "max", "mean"]

_GRID = np.linspace(-0.8, 0.8, 64)  # readings lie within √½ of their centre
_BANDWIDTH = 0.1


def entropies(distances: Floats, names: Sequence[str]) -> Floats:
    """Each reading's mean distance to the others."""
    say = _say(tuple(names))
    result: Floats = (distances * say).sum(axis=1) / say.sum(axis=1)
    return result


@lru_cache(maxsize=16)  # every page of a run has the same panel
def _say(names: tuple[str, ...]) -> Floats:
    """At `[i, j]`, how much the distance to reading `j` counts for reading `i`."""
    return families.independent_pairs(names) * families.shares(names)


def weights(entropies: Floats, names: Sequence[str]) -> Floats:
    """In proportion to 1/E. If some have E = 0, they share everything, as they do in the limit."""
    inverse = families.shares(names) * (1 / entropies if entropies.all() else entropies == 0)
    result: Floats = inverse / inverse.sum()
    return result


def delta(distances: Floats, names: Sequence[str], aggregate: Aggregate) -> float:
    each, shares = entropies(distances, names), families.shares(names)
    if aggregate == "mean_distance":
        value = float((each * shares).sum() / shares.sum())
    else:
        # With more than three readings the projection is not unique, so they go in by a rule of their own.
        order = np.lexsort(np.sort(distances).T)
        kernels = _kernels(_in_the_plane(distances[np.ix_(order, order)]))
        weighted = (weights(each, names) if aggregate == "mean" else shares)[order, None]
        value = _grid_entropy(kernels.max(axis=0) if aggregate == "max" else (weighted * kernels).sum(axis=0))
    return round(min(max(value, 0.0), 1.0), 12)


def _in_the_plane(distances: Floats) -> Floats:
    """Classical multidimensional scaling."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    points: Floats = vectors[:, -2:] * np.sqrt(values[-2:].clip(0))
    return points


def _kernels(points: Floats) -> Floats:
    across, down = np.exp(-(((_GRID - points.T[..., None]) / _BANDWIDTH) ** 2) / 2)
    kernels: Floats = np.einsum("ni,nj->nij", across, down).reshape(len(points), -1)
    return kernels


def _grid_entropy(density: Floats) -> float:
    """0 for the kernel of one point, 1 for a uniform grid."""
    point = _entropy(_kernels(np.zeros((1, 2)))[0])
    return float((_entropy(density) - point) / (np.log(density.size) - point))


def _entropy(masses: Floats) -> float:
    shares = masses[masses > 0] / masses.sum()
    return float(-(shares * np.log(shares)).sum())


def positional_entropy(tokens: Sequence[str]) -> list[float]:
    """For each reader's token at one position, the entropy of its similarities to all of them.

    A diagnostic only: it *falls* as disagreement grows, and is 0 by definition where all agree.
    """
    if len(set(tokens)) < 2:
        return [0.0] * len(tokens)
    return [_entropy(np.array([Levenshtein.normalized_similarity(a, b) for b in tokens])) for a in tokens]
