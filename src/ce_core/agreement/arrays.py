"""Names for arrays, and the few operations on them that numpy lacks."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def as_string(numbers: Ints) -> str:
    """Numbers as the characters of a string, which is what rapidfuzz compares fastest."""
    return numbers.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def as_numbers(string: str) -> Ints:
    return np.frombuffer(string.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)


def stretches(mask: Bools) -> Ints:
    """Each `[start, end]` of a run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def count_in(spans: Ints, marks: Bools) -> Ints:
    """How many places in each `[start, end]` are marked."""
    running = np.append(0, np.cumsum(marks))
    counts: Ints = running[spans[:, 1]] - running[spans[:, 0]]
    return counts
