"""Samples of one model, named `model`, `model#2`, are one family."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ce_core.agreement.arrays import Bools, Floats


def family(name: str) -> str:
    stem, mark, number = name.rpartition("#")
    return stem if mark and number.isdigit() else name


def shares(names: Sequence[str]) -> Floats:
    """Each reading's part of one vote. A family shares its vote, unless it is the whole panel."""
    sizes = Counter(map(family, names))
    return np.array([1 / sizes[family(name)] if len(sizes) > 1 else 1.0 for name in names])


def independent_pairs(names: Sequence[str]) -> Bools:
    """Which pairs of readings check each other. In a mixed panel, two of one family do not."""
    families = np.array([family(name) for name in names], object)
    apart: Bools = families[:, None] != families
    return apart if apart.any() else ~np.eye(len(names), dtype=bool)
