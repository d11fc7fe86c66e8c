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


# numpy's `diff`, `append` and `roll` spend longer on their options than on a page's worth of units.


def stretches(mask: Bools) -> Ints:
    """Each `[start, end]` of a run of True."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    bounds: Ints = (padded[1:] != padded[:-1]).nonzero()[0]
    return bounds.reshape(-1, 2)


def count_in(spans: Ints, marks: Bools) -> Ints:
    """How many places in each `[start, end]` are marked; for each row, if `marks` has several."""
    running = np.zeros((*marks.shape[:-1], marks.shape[-1] + 1), np.intp)
    running[..., 1:] = marks
    return lengths(np.add.accumulate(running, axis=-1).take(spans, axis=-1))


def any_in(spans: Ints, marks: Bools) -> Bools:
    """Like `count_in(spans, marks) > 0`, but faster. The spans are in order, not empty, and end before `marks` does."""
    found: Bools = np.logical_or.reduceat(marks, spans.ravel(), axis=-1)[..., ::2]
    return found


def lengths(spans: Ints) -> Ints:
    """The length of each `[start, end]`."""
    return spans[..., 1] - spans[..., 0]


def rolled(mask: Bools, by: int) -> Bools:
    """Each value so many places further on, and round the end."""
    return np.concatenate((mask[-by:], mask[:-by]))
