"""The options of `consensus` and `verify`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from ce_core.agreement.entropy import Aggregate
from ce_core.agreement.families import family
from ce_core.agreement.semantic import Embed, as_function
from ce_core.agreement.tasks import TEXT, Task
from ce_core.model.errors import ConfigurationError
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
