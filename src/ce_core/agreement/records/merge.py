"""Records in, one record out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from ce_core.agreement import entropy, families
from ce_core.agreement.arrays import Floats, Ints
from ce_core.agreement.records.aligning import Slot, align
from ce_core.agreement.records.confidence import DEFAULT_WEIGHTS, gather_evidence
from ce_core.agreement.records.repair import repaired
from ce_core.agreement.records.replies import Replies
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import is_blank
from ce_core.agreement.records.vote import Leaf, Tree, Vote, leaves, value_of
from ce_core.agreement.voting.confidence import Evidence
from ce_core.model.consensus import Alternative, Word
from ce_core.model.json_text import dumps, pointer, scalars, written
from ce_core.model.record import Record
from ce_core.storage.profile import Profile

THRESHOLD = 0.15
"""The default θ for records."""

_DECISIVE = 1e6
_WAYS_TO_ERR = 2  # few, since models make the same mistakes
_SMOOTHING = 0.5  # with less, the two readers that agree most on a short record would decide all of it


@dataclass(frozen=True)
class RecordMerge:
    """All that merging found. `record` is its public part.

    Attributes:
        decides: A reader, such as the expert, whose record is taken as it is and scored by the others.
    """

    replies: Replies
    merge_text: Callable[[Mapping[str, str]], str]
    schema: Schema | None = None
    profile: Profile | None = None
    decides: str | None = None

    @cached_property
    def names(self) -> list[str]:
        return list(self.replies.values)

    @cached_property
    def slot(self) -> Slot:
        return align(self.replies.values)

    @cached_property
    def answers(self) -> Ints:
        """For each reader and scalar, a number that is equal where readers agree, and 0 for nothing."""
        columns = []
        for leaf in self.slot.leaves():
            numbers = {"": 0}
            columns.append([numbers.setdefault(leaf.keys.get(name, ""), len(numbers)) for name in self.names])
        return np.array(columns, np.intp).reshape(len(columns), len(self.names)).T

    @cached_property
    def distances(self) -> Floats:
        """The share of the fields that either fills on which two readers differ."""
        a, b = self.answers[:, None], self.answers[None]
        return np.asarray((a != b).sum(axis=2) / np.maximum(1, (a + b > 0).sum(axis=2)))

    @cached_property
    def entropies(self) -> dict[str, float]:
        if len(self.names) < 2:
            return {}
        return dict(zip(self.names, entropy.entropies(self.distances, self.names).tolist(), strict=True))

    @cached_property
    def delta(self) -> float | None:
        return entropy.delta(self.distances, self.names, "mean_distance") if len(self.names) > 1 else None

    @cached_property
    def weights(self) -> dict[str, float]:
        """By each reader's error in the profile; without one, by its agreement with the others on this record."""
        if self.profile:
            own = vote_weights(np.array([self.profile.readers[families.family(name)] for name in self.names]))
        else:
            own = 1 / (np.array([self.entropies.get(name, 0) for name in self.names]) + _SMOOTHING)
        own *= families.shares(self.names)
        return dict(zip(self.names, (own / own.sum()).tolist(), strict=True))

    @cached_property
    def _voted(self) -> tuple[Tree, tuple[str, ...]]:
        """With notes on what validation changed."""
        tree = self._tree(self.decides)
        if not self.schema or self.decides or not (errors := self.schema.errors(value_of(tree))):
            return tree, ()
        because = f"since the record then passes validation ({errors[0]})"
        if swaps := repaired(tree, self.schema):
            places = dict(zip(leaves(tree), scalars(dumps(value_of(tree))), strict=True))
            return tree, tuple(
                f"{pointer(places[leaf].path)}: took {dumps(leaf.chosen.value)} for {dumps(was.value)}, {because}"
                for leaf, was in swaps
            )
        for name in sorted(self.names, key=lambda name: -self.weights[name]):  # as where most readers skip a row
            if not self.schema.errors(value_of(own := self._tree(name))):
                return own, (f"took the record of {name}, {because}",)
        return tree, ()

    def _tree(self, decides: str | None) -> Tree:
        weights = self.weights | ({decides: _DECISIVE} if decides else {})
        return Vote(weights, self.merge_text).on(self.slot, self.names)

    @cached_property
    def leaves(self) -> list[Leaf]:
        return list(leaves(self._voted[0]))

    @cached_property
    def evidence(self) -> Evidence | None:
        return None if self.delta is None or not self.leaves else gather_evidence(self.leaves, self.weights)

    @cached_property
    def record(self) -> Record:
        if not self.names:
            return Record(
                text="", delta=None, confidence=None, entropies={}, weights={}, words=(), readings=self.replies.readings
            )
        value = value_of(self._voted[0])
        text, chances = dumps(value), self._confidences()
        found = list(zip(scalars(text), self.leaves, strict=True))
        unclear = (
            f"{pointer(each.path)}: {dumps(each.value)} may be read in two ways"
            for each, leaf in found
            if leaf.is_ambiguous
        )
        return Record(
            text=text,
            delta=self.delta,
            confidence=fmean(chances) if chances else None,
            entropies=self.entropies,
            weights=self.weights,
            words=tuple(
                Word(text[start:end], start, end, chances[at] if chances else None, _alternatives(leaf))
                for at, ((_, start, end, _), leaf) in enumerate(found)
            ),
            readings=self.replies.readings,
            errors=self.schema.errors(value) if self.schema else (),
            notes=(*self._voted[1], *unclear),
        )

    def _confidences(self) -> list[float]:
        if not self.evidence:
            return []
        chances = self.evidence.confidences((self.profile and self.profile.confidence) or DEFAULT_WEIGHTS).round(3)
        return [
            leaf.ceiling if leaf.is_validated else each
            for leaf, each in zip(self.leaves, chances.tolist(), strict=True)
        ]


def vote_weights(errors: Floats) -> Floats:
    """The log odds that a reader with each error is right, and not wrong in one given way."""
    errors = errors.clip(0.01, 0.6)
    return np.asarray(np.log((1 - errors) / errors * _WAYS_TO_ERR))


def _alternatives(leaf: Leaf) -> tuple[Alternative, ...]:
    return tuple(
        Alternative("" if is_blank(other.value) else written(other.value), other.readers) for other in leaf.others
    )
