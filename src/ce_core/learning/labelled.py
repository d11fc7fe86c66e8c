"""One corrected page: its readings, its right text, and how well they merge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.comparison import Comparison
from ce_core.agreement.method import Method, Readings
from ce_core.agreement.voting.confidence import Evidence
from ce_core.model.errors import ConfigurationError
from ce_core.model.json_text import Json
from ce_core.model.page import PageResult
from ce_core.storage.profile import Profile

Pairs = Iterable[tuple[Readings | Mapping[str, Json] | PageResult, Json]]


class Attempt(NamedTuple):
    """A page's merged text, marked. With fewer than two readings there is no δ, and no evidence on any word."""

    error: float
    delta: float | None = None
    evidence: Evidence | None = None
    is_right: Bools = np.zeros(0, bool)
    confidences: Floats = np.zeros(0)


@dataclass(frozen=True)
class LabelledPage:
    method: Method
    comparison: Comparison
    truths: Sequence[str]

    @cached_property
    def reader_errors(self) -> dict[str, float]:
        """A reading that can't be used is all wrong."""
        texts, error = self.comparison.texts, self.method.task.error
        return {name: error(texts[name], self.truths) if name in texts else 1.0 for name in self.comparison.readings}

    @property
    def is_contested(self) -> bool:
        return len(self.comparison.texts) > 1

    def selection_error(self) -> float:
        if not self.is_contested:
            return self.attempt(None).error
        return self.reader_errors[self.comparison.names[self.comparison.ranking(None)[0]]]

    def attempt(self, profile: Profile | None) -> Attempt:
        merge, task = replace(self.method, profile=profile).combine(self.comparison), self.method.task
        error = task.error(merge.merged.text, self.truths)
        if merge.evidence is None:
            return Attempt(error, merge.delta)
        is_right = task.right_words(merge.merged.text, merge.words.texts, self.truths)
        confidences = merge.evidence.confidences(profile.confidence if profile else {})
        return Attempt(error, merge.delta, merge.evidence, is_right, confidences)


def labelled_pages(pairs: Pairs, method: Method) -> list[LabelledPage]:
    pages = []
    for number, (given, truth) in enumerate(pairs, 1):
        truths = [truth] if isinstance(truth, str) else list(truth) if isinstance(truth, Sequence) else []
        if not truths or not all(isinstance(each, str) for each in truths) or (method.task.covers_page and truths[1:]):
            raise ConfigurationError(f"page {number}: the truth must be a string, or for an answer a list of them")
        comparison = method.compare(given.readings if isinstance(given, PageResult) else given)
        if comparison.readings:  # a blank page was shown to no reader
            pages.append(LabelledPage(method, comparison, truths))
    if not pages:
        raise ConfigurationError("there are no corrected pages with readings")
    return pages
