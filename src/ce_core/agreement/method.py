"""Readings in, verdict out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import regex
from rapidfuzz.distance import Levenshtein

from ce_core.model.consensus import Alternative, Consensus, Task, Word
from ce_core.model.errors import ConfigurationError
from ce_core.model.profile import Profile
from ce_core.model.reading import Outcome, Reading

Merge = Literal["vote", "select"]
Metric = Literal["edit", "semantic"]
Aggregate = Literal["mean_distance", "sum", "max", "mean"]
Embed = Callable[[list[str]], Any]
Readings = Mapping[str, str | Reading] | Sequence[str | Reading]

THRESHOLDS = {"transcribe": 0.1, "answer": 0.5}


@dataclass(frozen=True, kw_only=True)
class Method:
    """The options of `consensus`, validated once."""

    task: Task = "transcribe"
    merge: Merge = "vote"
    metric: Metric = "edit"
    embed: Embed | None = None
    aggregate: Aggregate = "mean_distance"
    raw: bool = False
    profile: Profile | None = None

    def __post_init__(self) -> None:
        for option, kind in {"task": Task, "merge": Merge, "metric": Metric, "aggregate": Aggregate}.items():
            if getattr(self, option) not in get_args(kind):
                raise ConfigurationError(f"{option} must be one of {', '.join(get_args(kind))}")

    @property
    def threshold(self) -> float:
        return self.profile.threshold if self.profile else THRESHOLDS[self.task]

    def check_readers(self, names: Iterable[str]) -> None:
        if self.profile and (unknown := [name for name in names if name not in self.profile.readers]):
            raise ConfigurationError(f"the profile does not know {', '.join(unknown)}")

    def consensus(self, readings: Readings) -> Consensus:
        return self._judge(None, readings)

    def verify(self, text: str, references: Readings) -> Consensus:
        return self._judge(text, references)

    def correct(self, panel: Consensus, expert: Reading) -> Consensus:
        return replace(self._judge(expert.text, panel.readings), readings=_screen({"expert": expert}))

    def _judge(self, text: str | None, given: Readings) -> Consensus:
        readings = _screen(given)
        texts = {name: " ".join(r.text.split()) for name, r in readings.items() if r.usable}
        sums = {n: sum(Levenshtein.normalized_distance(a, b) for b in texts.values()) for n, a in texts.items()}
        entropies = {name: total / (len(texts) - 1) for name, total in sums.items() if len(texts) > 1}
        known = len(texts) > (text is None)
        if text is None:
            text = readings[min(sums, key=sums.__getitem__)].text if texts else ""
        elif texts:
            entropies = {n: Levenshtein.normalized_distance(" ".join(text.split()), t) for n, t in texts.items()}
        found = list(regex.finditer(r"\S+", text))
        others: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name, other in texts.items():
            theirs = other.split()
            for tag, at, to in Levenshtein.editops([m[0] for m in found], theirs).as_list():
                if tag != "insert":
                    others[at][theirs[to] if tag == "replace" else ""].append(name)
        words = tuple(
            Word(
                m[0],
                *m.span(),
                1 - sum(map(len, others[at].values())) / len(texts) if known else None,
                tuple(Alternative(seen, tuple(names)) for seen, names in others[at].items()),
            )
            for at, m in enumerate(found)
        )
        return Consensus(
            text=text,
            delta=sum(entropies.values()) / len(entropies) if entropies else None,
            confidence=sum(word.confidence or 0 for word in words) / len(words) if known and words else None,
            entropies=entropies,
            weights=dict.fromkeys(texts, 1 / max(1, len(texts))),
            words=words,
            readings=readings,
        )


def _screen(given: Readings) -> dict[str, Reading]:
    named = given if isinstance(given, Mapping) else {str(at): reading for at, reading in enumerate(given)}
    readings = {name: Reading(r) if isinstance(r, str) else r for name, r in named.items()}
    return {
        n: replace(r, outcome=Outcome.EMPTY) if r.outcome.votes and not r.usable else r for n, r in readings.items()
    }


def consensus(readings: Readings, **options: Any) -> Consensus:
    """Merge several readings of one page, and say how far to trust the result."""
    return Method(**options).consensus(readings)


def verify(text: str, references: Readings, **options: Any) -> Consensus:
    """Score `text` against reference readings, leaving it unchanged."""
    return Method(**options).verify(text, references)
