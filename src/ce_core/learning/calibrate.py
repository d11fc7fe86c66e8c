"""Learning a profile from corrected pages."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

from ce_core.agreement.comparison import Metric
from ce_core.agreement.entropy import Aggregate
from ce_core.agreement.method import Method
from ce_core.agreement.records.merge import DEFAULT_WEIGHTS as RECORD_WEIGHTS
from ce_core.agreement.semantic import Embed
from ce_core.agreement.tasks import task_named
from ce_core.agreement.voting.confidence import DEFAULT_WEIGHTS
from ce_core.learning import training
from ce_core.learning.evaluate import are_for_records, summarise
from ce_core.learning.labelled import (
    Attempt,
    LabelledPage,
    LabelledRecord,
    Pairs,
    labelled_pages,
    labelled_records,
    record_profile,
)
from ce_core.model.checks import is_number
from ce_core.model.consensus import TaskName
from ce_core.model.errors import ConfigurationError
from ce_core.storage.profile import Evaluation, Profile

_FOLDS = 5
_FEWEST_RECORDS = 15


def calibrate(
    pairs: Pairs,
    *,
    task: TaskName | Literal["record"] = "transcribe",
    metric: Metric = "edit",
    embed: Embed | None = None,
    aggregate: Aggregate = "mean_distance",
    target_error: float | None = None,
    expert_share: float | None = None,
) -> Profile:
    """Learn how far to trust each reader, from about 20 corrected pages. No model is called.

    Args:
        pairs: For each page, its readings or stored result, and its right text or record.
        target_error: Choose the highest θ at which the accepted pages' mean error is at most this.
        expert_share: Or the lowest θ that sends at most this share of the pages to the expert.
            With neither, θ keeps its default.
    """
    _check_aims(target_error, expert_share)
    if are_for_records(pairs := list(pairs), task):
        records = labelled_records(pairs)
        _check_enough(records, _FEWEST_RECORDS)
        pages: Sequence[LabelledPage | LabelledRecord] = records
        profile_from: Callable[[Sequence[int]], Profile] = partial(record_profile, records)
        prior = RECORD_WEIGHTS
    else:
        method = Method(task=task_named(task), metric=metric, embed=embed, aggregate=aggregate)
        pages = texts = labelled_pages(pairs, method)
        _check_enough(texts, method.task.fewest_pages)
        profile_from, prior = vote_learner(method, texts), DEFAULT_WEIGHTS

    # Confidence is fitted on pages that the vote has not seen: it errs less on its own, which would make it too high.
    held_out = [profile_from(rest) for rest in _training_sets(len(pages))]
    attempts = [page.attempt(held_out[at % _FOLDS]) for at, page in enumerate(pages)]
    evaluation = summarise(pages, _with_held_out_confidences(attempts, prior), with_profile=True)
    profile = profile_from(range(len(pages)))
    learned = {
        "confidence": training.confidence_weights(attempts, prior),
        "evaluation": evaluation,
        "threshold": _threshold(evaluation, profile.threshold, target_error, expert_share),
    }
    return profile.model_copy(update=learned)


def vote_learner(method: Method, pages: Sequence[LabelledPage]) -> Callable[[Sequence[int]], Profile]:
    """A function from some of the pages, by position, to a profile for the vote alone."""
    disputes = [training.disputes(page) for page in pages]

    def profile_from(chosen: Sequence[int]) -> Profile:
        return Profile(
            task=method.task.name,
            metric=method.metric,
            aggregate=method.aggregate,
            threshold=method.threshold,
            readers=training.reader_errors([pages[at] for at in chosen]),
            unwanted_markup=training.unwanted_markup([pages[at] for at in chosen]),
            vote=training.vote_weights([disputes[at] for at in chosen]),
        )

    return profile_from


def _check_enough(pages: Sequence[LabelledPage | LabelledRecord], fewest: int) -> None:
    if (contested := sum(page.is_contested for page in pages)) < 2:
        raise ConfigurationError(
            f"calibration needs 2 or more pages with two usable readings each, and has {contested}"
        )
    if contested < fewest:
        advice = f"the profile and its figures are rough with fewer than {fewest}"
        warnings.warn(
            f"too little data: only {contested} corrected pages have two usable readings; {advice}", stacklevel=3
        )


def _with_held_out_confidences(attempts: Sequence[Attempt], prior: Mapping[str, float]) -> list[Attempt]:
    weights = [
        training.confidence_weights([attempts[at] for at in rest], prior) for rest in _training_sets(len(attempts))
    ]
    return [
        attempt._replace(confidences=attempt.evidence.confidences(weights[at % _FOLDS]))
        if attempt.evidence
        else attempt
        for at, attempt in enumerate(attempts)
    ]


def _training_sets(count: int) -> list[list[int]]:
    return [[at for at in range(count) if at % _FOLDS != fold] for fold in range(min(count, _FOLDS))]


def _check_aims(target_error: float | None, expert_share: float | None) -> None:
    if target_error is not None and expert_share is not None:
        raise ConfigurationError("θ can follow target_error or expert_share, not both")
    for name, value in {"target_error": target_error, "expert_share": expert_share}.items():
        if value is not None and not is_number(value, 0, 1):
            raise ConfigurationError(f"{name} must be between 0 and 1, not {value!r}")


def _threshold(evaluation: Evaluation, default: float, target_error: float | None, expert_share: float | None) -> float:
    curve = evaluation.curve
    if target_error is not None:
        if meeting := [point.threshold for point in curve if point.error <= target_error]:
            return max(meeting)
        lowest = min(point.error for point in curve)
        warnings.warn(f"no θ brings the error down to {target_error:g}, at best to {lowest:.3g}; θ is 0", stacklevel=3)
        return 0.0
    if expert_share is not None:
        if meeting := [point.threshold for point in curve if 1 - point.coverage <= expert_share + 1e-9]:
            return min(meeting)
        lacking = f"{1 - curve[-1].coverage:.0%} of the pages lack two usable readings"
        warnings.warn(f"{lacking}, and go to the expert at any θ; θ is 1", stacklevel=3)
        return 1.0
    return default
