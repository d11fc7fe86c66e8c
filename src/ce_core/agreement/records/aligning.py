"""Records side by side: fields by key, whatever their order, and rows by likeness."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rapidfuzz import fuzz, process

from ce_core.agreement.records.schema import Ambiguous
from ce_core.agreement.records.values import is_blank, key_of
from ce_core.model.json_text import Json

_ALIKE = 50  # in percent: rows that have less in common are different rows
_NEARBY = 3  # in the same percent: what standing in the same place adds, which pairs equal rows in order


@dataclass(frozen=True)
class Slot:
    """One place in the record, and what the readers that have it hold there.

    Attributes:
        fields: If most of them hold an object.
        rows: If most of them hold a list.
    """

    values: Mapping[str, Json]
    fields: Mapping[str, "Slot"] | None = None
    rows: "list[Slot] | None" = None

    @cached_property
    def keys(self) -> dict[str, str]:
        """What each scalar is compared by. An ambiguous one agrees with any of its meanings that a reader has."""
        keys = {name: key_of(value) for name, value in self.values.items() if not isinstance(value, Ambiguous)}
        plain = Counter(keys.values())
        for name, value in self.values.items():
            if isinstance(value, Ambiguous):
                meanings = sorted(map(key_of, value.meanings))
                best = max(meanings, key=plain.__getitem__)
                keys[name] = best if plain[best] else "|".join(meanings)
        return {name: keys[name] for name in self.values}

    def leaves(self) -> Iterator["Slot"]:
        if self.fields is None and self.rows is None:
            yield self
        for child in [*(self.fields or {}).values(), *(self.rows or [])]:
            yield from child.leaves()


def align(values: Mapping[str, Json]) -> Slot:
    shapes = Counter(
        type(value) if isinstance(value, dict | list) else None
        for value in values.values()
        if isinstance(value, dict | list) or not is_blank(value)
    )
    shape = shapes.most_common(1)[0][0] if shapes else None
    own: dict[str, Json] = {name: value for name, value in values.items() if shape and isinstance(value, shape)}
    if shape is dict:
        keys = dict.fromkeys(key for value in own.values() for key in value)
        return Slot(values, fields={key: align({n: v[key] for n, v in own.items() if key in v}) for key in keys})
    return Slot(values, rows=list(map(align, _paired_rows(own)))) if shape is list else Slot(values)


def _paired_rows(lists: Mapping[str, list[Json]]) -> list[dict[str, Json]]:
    """In the order of the list that is most like the others. A row that it lacks follows the one before it."""
    texts = {name: list(map(_text_of, rows)) for name, rows in lists.items()}
    shared = Counter(text for own in texts.values() for text in set(own))
    groups: list[dict[str, int]] = []
    for name in sorted(lists, key=lambda name: -sum(shared[text] - 1.5 for text in set(texts[name]))):
        known = [[texts[other][at] for other, at in group.items()] for group in groups]
        partners, ordered, after = _partners(texts[name], known), list(groups), None
        for at in range(len(texts[name])):
            if at in partners:
                after = groups[partners[at]]
            else:
                place = next((n + 1 for n, group in enumerate(ordered) if group is after), 0)
                ordered.insert(place, after := {})
            after[name] = at
        groups = ordered
    return [{name: lists[name][group[name]] for name in lists if name in group} for group in groups]


def _partners(rows: list[str], groups: list[list[str]]) -> dict[int, int]:
    """For a row, its group. The most alike pair first; then what is left alone between two pairs."""
    if not rows or not groups:
        return {}
    starts = np.cumsum([0, *map(len, groups[:-1])])
    likeness = np.maximum.reduceat(process.cdist(rows, [t for g in groups for t in g], scorer=fuzz.ratio), starts, 1)
    apart = np.abs(np.linspace(0, 1, len(rows))[:, None] - np.linspace(0, 1, len(groups)))
    partners: dict[int, int] = {}
    taken: set[int] = set()
    alike = np.argwhere(likeness >= _ALIKE)
    for row, group in alike[np.argsort((_NEARBY * apart - likeness)[likeness >= _ALIKE], kind="stable")].tolist():
        if row not in partners and group not in taken:
            partners[row] = group
            taken.add(group)
    bounds = {-1: -1, len(rows): len(groups)} | partners
    for row in range(len(rows)):
        if row not in partners and (group := bounds.get(row - 1, -3) + 1) == bounds.get(row + 1, -3) - 1:
            partners |= {} if group in taken else {row: group}
    return partners


def _text_of(row: Json) -> str:
    if isinstance(row, dict):
        return " ".join(filter(None, (_text_of(row[key]) for key in sorted(row))))
    if isinstance(row, Ambiguous):
        return key_of(row.meanings[0])
    return " ".join(map(_text_of, row)) if isinstance(row, list) else key_of(row)
