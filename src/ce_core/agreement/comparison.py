"""The options of a merge; and the usable readings, the distances between them, and which to trust most."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement import entropy, families
from ce_core.agreement.aligning.alignment import align
from ce_core.agreement.arrays import Floats
from ce_core.agreement.entropy import Aggregate
from ce_core.agreement.families import family
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import fold
from ce_core.agreement.semantic import Embed, as_function, semantic_distances
from ce_core.agreement.tasks import TEXT, Task
from ce_core.agreement.tasks.task import FoldedReadings, pairwise_distances
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Outcome, Reading
from ce_core.storage.profile import Profile

MergeMode = Literal["vote", "select"]
Metric = Literal["edit", "semantic"]


@dataclass(frozen=True, kw_only=True)
class Options:
    task: Task = TEXT
    merge: MergeMode = "vote"
    metric: Metric = "edit"
    embed: Embed | None = None
    aggregate: Aggregate = "mean_distance"
    raw: bool = False
    profile: Profile | None = None

    def __post_init__(self) -> None:
        for option, kind in {"merge": MergeMode, "metric": Metric, "aggregate": Aggregate}.items():
            if (value := getattr(self, option)) not in get_args(kind):
                raise ConfigurationError(f"{option} must be one of {', '.join(get_args(kind))}, not {value!r}")
        if self.raw not in (True, False, None):
            raise ConfigurationError(f"raw must be True or False, not {self.raw!r}")
        if self.embed is not None:
            as_function(self.embed)
            if self.metric != "semantic":
                raise ConfigurationError('embed is only used with metric="semantic"')
        if self.profile is not None:
            self._check_profile(self.profile)

    def _check_profile(self, profile: Profile) -> None:
        if not isinstance(profile, Profile):
            raise ConfigurationError("profile must be a Profile; Profile.load(path) reads a saved one")
        if profile.task == "record":
            raise ConfigurationError("the profile was learned from records, and these readings are text")
        if self.raw:
            raise ConfigurationError("a profile is learned on tidied readings, so it can't be used with raw=True")
        for option, value in {"task": self.task.name, "metric": self.metric, "aggregate": self.aggregate}.items():
            if (learned := getattr(profile, option)) != value:
                raise ConfigurationError(f'the profile was calibrated with {option}="{learned}"; pass that here too')

    @property
    def threshold(self) -> float:
        """θ, unless the caller has one."""
        return self.profile.threshold if self.profile else self.task.threshold

    def check_readers(self, names: Iterable[str]) -> None:
        if self.profile and (unknown := [name for name in names if family(name) not in self.profile.readers]):
            known = ", ".join(self.profile.readers)
            raise ConfigurationError(f"the profile does not know {', '.join(unknown)}; it was calibrated for {known}")


@dataclass(frozen=True)
class Comparison:
    """Arrays have a row for each of `texts`, which are the sound parts of `readings`."""

    options: Options
    texts: Mapping[str, str]
    readings: Mapping[str, Reading]
    _aligned: dict[tuple[int, ...], AlignedReadings] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return list(self.texts)

    @cached_property
    def folded(self) -> FoldedReadings:
        alphabet, readings = Alphabet(raw=self.options.raw), [self.readings[name] for name in self.names]
        rows = [fold(text, alphabet, reading) for text, reading in zip(self.texts.values(), readings, strict=True)]
        return FoldedReadings(self.names, rows, np.array([each.outcome is Outcome.COMPLETE for each in readings]))

    @cached_property
    def distances(self) -> Floats:
        texts = list(self.texts.values())
        if self.options.metric == "semantic":
            plain = texts if self.options.raw else [row.plain for row in self.folded.rows]
            return semantic_distances(plain, self.options.embed)
        if self.options.raw:
            return pairwise_distances(texts, partial(Levenshtein.normalized_distance, score_hint=0.05))
        return self.options.task.distances(self.folded)

    @cached_property
    def entropies(self) -> Floats:
        return entropy.entropies(self.distances, self.names)

    @cached_property
    def weights(self) -> Floats:
        return entropy.weights(self.entropies, self.names)

    @cached_property
    def delta(self) -> float:
        return entropy.delta(self.distances, self.names, self.options.aggregate)

    def ranking(self, profile: Profile | None) -> tuple[int, ...]:
        """The rows, best first. Those that were cut off come last, and the one listed first wins a tie."""
        errors = np.array([profile.readers.get(families.family(name), 1) if profile else 0 for name in self.names])
        costs: list[tuple[float, ...]]
        if self.options.raw or self.options.metric == "semantic":
            costs = [(cost,) for cost in self.entropies + errors]
        else:
            costs = self.options.task.costs(self.folded, self.distances, errors)
        cut_off = ~self.folded.complete & (not self.options.raw)
        rounded = np.round(costs, 9).tolist()
        return tuple(sorted(range(len(costs)), key=lambda row: (cut_off[row], *rounded[row])))

    def aligned(self, ranking: tuple[int, ...]) -> AlignedReadings:
        """Kept for each ranking, since calibration merges one page with many profiles."""
        if ranking not in self._aligned:
            is_alone = len(self.names) == 1
            self._aligned[ranking] = AlignedReadings(
                task=self.options.task,
                readings={name: self.readings[name] for name in self.names},
                alignment=align(self.folded.rows, ranking),
                ranking=ranking,
                weights=np.ones(1) if is_alone else self.weights,
                delta=0 if is_alone else self.delta,
                may_stop_early=not self.options.raw,
            )
        return self._aligned[ranking]
