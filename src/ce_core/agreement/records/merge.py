"""Readers' replies in, one record out, with a confidence for each field."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
from rapidfuzz.distance import Indel

from ce_core.agreement import entropy, families
from ce_core.agreement.arrays import Floats, Ints
from ce_core.agreement.records.replies import Replies
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import Unclear, is_blank, key_of
from ce_core.agreement.records.vote import Leaf, Slot, Tree, Vote, align, leaves, repair, value_of
from ce_core.agreement.voting.confidence import DISPUTED_VALUE, Evidence
from ce_core.model.doubts import Cause, Doubt, notes_of
from ce_core.model.json_text import Path, dumps, pointer, scalars, written
from ce_core.model.record import Record
from ce_core.model.word import EVEN_CHANCE, Alternative, Word
from ce_core.storage.profile import Profile

THRESHOLD = 0.15
"""The default θ for records."""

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
"""Rounded from a fit on every other record of the sets in `benchmarks/records.py`, which measures on the rest."""

_DECISIVE = 1e6  # a weight that outvotes all others
_WAYS_TO_ERR = 2  # how many wrong values a field is taken to have: few, since models make the same mistakes
_SMOOTHING = 0.5  # evens out the weights, or the two readers that agree most would decide all of a short record


@dataclass(frozen=True)
class RecordMerge:
    """The vote on several readers' records, step by step. `record` is the result.

    Attributes:
        decides: A reader, such as the expert, whose record is taken as it is and scored by the others.
    """

    replies: Replies
    merge_text: Callable[[Mapping[str, str]], str]
    schema: Schema | None = None
    profile: Profile | None = None
    decides: str | None = None
    aggregate: entropy.Aggregate = "mean_distance"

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
        """For each two readers, the share of fields on which they differ. Fields that both leave empty don't count."""
        a, b = self.answers[:, None], self.answers[None]
        return np.asarray((a != b).sum(axis=2) / np.maximum(1, (a + b > 0).sum(axis=2)))

    @cached_property
    def entropies(self) -> dict[str, float]:
        if len(self.names) < 2:
            return {}
        return dict(zip(self.names, entropy.entropies(self.distances, self.names).tolist(), strict=True))

    @cached_property
    def delta(self) -> float | None:
        return entropy.delta(self.distances, self.names, self.aggregate) if len(self.names) > 1 else None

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
    def _voted(self) -> tuple[Tree, list[Doubt]]:
        """The merged record, and a remark on each change that validation made to it."""
        tree = self._tree(self.decides)
        if not self.schema or self.decides or not (errors := self.schema.errors(value_of(tree))):
            return tree, []
        because = f"since the record then passes validation ({errors[0]})"
        if swaps := repair(tree, self.schema):
            places = dict(zip(leaves(tree), scalars(dumps(value_of(tree))), strict=True))
            return tree, [
                Doubt(
                    Cause.REPAIRED,
                    f"took {dumps(leaf.chosen.value)} for {dumps(was.value)}, {because}",
                    fields=(pointer(places[leaf].path),),
                    holds=False,
                )
                for leaf, was in swaps
            ]
        # No swap of values brings back a row that most readers skipped, but one reader's whole record may.
        for name in sorted(self.names, key=lambda name: -self.weights[name]):
            if not self.schema.errors(value_of(own := self._tree(name))):
                return own, [Doubt(Cause.REPAIRED, f"took the record of {name}, {because}", holds=False)]
        return tree, []

    def _tree(self, decides: str | None) -> Tree:
        weights = self.weights | ({decides: _DECISIVE} if decides else {})
        return Vote(weights, self.merge_text).on(self.slot, self.names)

    @cached_property
    def leaves(self) -> list[Leaf]:
        return list(leaves(self._voted[0]))

    @cached_property
    def evidence(self) -> Evidence | None:
        return None if self.delta is None or not self.leaves else _evidence(self.leaves, self.weights)

    @cached_property
    def record(self) -> Record:
        if not self.names:
            return Record(
                text="", delta=None, confidence=None, entropies={}, weights={}, words=(), readings=self.replies.readings
            )
        value = value_of(self._voted[0])
        text, chances = dumps(value), self._confidences()
        found = list(zip(scalars(text), self.leaves, strict=True))
        doubts = (*self._voted[1], *(_doubt_on(leaf.unclear, each.path) for each, leaf in found if leaf.unclear))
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
            doubts=doubts,
            notes=notes_of(doubts),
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


def _doubt_on(value: Unclear, path: Path) -> Doubt:
    """Only a remark: the field's low confidence is what holds the record back."""
    fault = "may be read in two ways" if value.meanings else "can't be read as a value of its type"
    return Doubt(Cause.UNCLEAR_FIELD, f"{dumps(value.written)[:80]} {fault}", fields=(pointer(path),), holds=False)


def _alternatives(leaf: Leaf) -> tuple[Alternative, ...]:
    return tuple(
        Alternative("" if is_blank(other.value) else written(other.value), other.readers) for other in leaf.others
    )


def _evidence(leaves: Sequence[Leaf], weights: Mapping[str, float]) -> Evidence:
    """The signals from which a logistic function gives the chance that each field is right."""
    shares = dict(zip(weights, families.shares(list(weights)).tolist(), strict=True))
    rows = [_signals(leaf, weights, shares) for leaf in leaves]
    signals = {name: np.array([row[name] for row in rows], float) for name in DEFAULT_WEIGHTS}
    is_tied = signals["support"] <= signals["rival"] + 1e-9
    is_disputed_value = (signals["disputed"] > 0) & ((signals["number"] > 0) | (signals["length"] == 0))
    limits = np.select([is_tied, is_disputed_value], [EVEN_CHANCE, DISPUTED_VALUE], 1)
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
