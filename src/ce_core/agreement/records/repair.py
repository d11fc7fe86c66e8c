"""A schema's validators as evidence: where the merged record fails them and an alternative passes, that is taken."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.vote import Choice, Leaf, Tree, leaves, value_of
from ce_core.model.consensus import EVEN_CHANCE

_MOST_TRIES = 300
_BY_VALIDATION = 0.75  # the record adds up, but most readers saw something else

Swap = tuple[Leaf, Choice]


def repaired(tree: Tree, schema: Schema) -> list[Swap]:
    """Make the fewest swaps that pass, and return each with the choice that it replaced."""
    swaps = [
        (leaf, other)
        for leaf in leaves(tree)
        for other in leaf.others
        if other.readers and not isinstance(other.value, dict | list)
    ]
    swaps.sort(key=lambda swap: len(swap[0].chosen.readers) - len(swap[1].readers))
    for count in (1, 2):
        tries = (each for each in combinations(swaps, count) if len({leaf for leaf, _ in each}) == count)
        if passing := list(_passing(tree, schema, islice(tries, _MOST_TRIES))):
            undone = _swap(passing[0])
            for leaf, _ in (swap for each in passing for swap in each):
                leaf.is_validated, leaf.ceiling = (
                    len(passing) == 1,
                    _BY_VALIDATION if len(passing) == 1 else EVEN_CHANCE,
                )
            return undone
    return []


def _passing(tree: Tree, schema: Schema, tries: Iterator[Sequence[Swap]]) -> Iterator[Sequence[Swap]]:
    for swaps in tries:
        undo = _swap(swaps)
        passes = not schema.errors(value_of(tree))
        _swap(undo)
        if passes:
            yield swaps


def _swap(swaps: Sequence[Swap]) -> list[Swap]:
    undo = [(leaf, leaf.chosen) for leaf, _ in swaps]
    for leaf, other in swaps:
        leaf.others[leaf.others.index(other)], leaf.chosen = leaf.chosen, other
    return undo
