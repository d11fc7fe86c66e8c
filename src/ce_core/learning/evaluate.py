"""Measuring a panel on corrected pages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel

from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.comparison import Metric
from ce_core.agreement.entropy import Aggregate
from ce_core.agreement.method import Method
from ce_core.agreement.records.replies import is_a_record
from ce_core.agreement.semantic import Embed
from ce_core.agreement.tasks import TEXT, task_named
from ce_core.learning.labelled import Attempt, LabelledPage, LabelledRecord, Pairs, labelled_pages, labelled_records
from ce_core.model.consensus import TaskName
from ce_core.storage.profile import CurvePoint, Evaluation, Profile


def evaluate(
    pairs: Pairs,
    *,
    task: TaskName | Literal["record"] = "transcribe",
    metric: Metric = "edit",
    embed: Embed | None = None,
    aggregate: Aggregate = "mean_distance",
    profile: Profile | None = None,
) -> Evaluation:
    """Each reader, selection and the ensemble side by side, and what each θ would do. No model is called.

    Args:
        pairs: For each page, its readings or stored result, and its right text or record.
        profile: Best one that was learned from other pages; its own carry cross-validated figures.
    """
    if are_for_records(pairs := list(pairs), task, profile):
        records = labelled_records(pairs)
        return summarise(records, [record.attempt(profile) for record in records], with_profile=profile is not None)
    pages = labelled_pages(
        pairs, Method(task=task_named(task), metric=metric, embed=embed, aggregate=aggregate, profile=profile)
    )
    return summarise(pages, [page.attempt(profile) for page in pages], with_profile=profile is not None)


def are_for_records(pairs: Sequence[tuple[object, object]], task: str, profile: Profile | None = None) -> bool:
    """As the task or the profile says, or else as the truths show."""
    if task == "record" or isinstance(profile, Profile):
        return task == "record" or (profile is not None and profile.task == "record")
    return task == TEXT.name and bool(pairs) and all(_is_a_record(truth) for _, truth in pairs)


def _is_a_record(truth: object) -> bool:
    if isinstance(truth, list):
        return any(isinstance(each, Mapping) for each in truth)
    return is_a_record(truth) if isinstance(truth, str) else isinstance(truth, Mapping | BaseModel)


def summarise(
    pages: Sequence[LabelledPage | LabelledRecord], attempts: Sequence[Attempt], *, with_profile: bool
) -> Evaluation:
    is_right = np.concatenate([attempt.is_right for attempt in attempts])
    confidences = np.concatenate([attempt.confidences for attempt in attempts])
    return Evaluation(
        pages=len(pages),
        readers=means([page.reader_errors for page in pages]),
        selection=fmean(page.selection_error() for page in pages),
        ensemble=fmean(attempt.error for attempt in attempts),
        without_profile=fmean(page.attempt(None).error for page in pages) if with_profile else None,
        word_auroc=_auroc(is_right, confidences),
        calibration_error=_calibration_error(is_right, confidences),
        curve=_curve(attempts),
    )


def means(records: Sequence[Mapping[str, float]]) -> dict[str, float]:
    values = defaultdict(list)
    for record in records:
        for name, value in record.items():
            values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}


def _curve(attempts: Sequence[Attempt]) -> tuple[CurvePoint, ...]:
    """A page without a δ is accepted at no θ."""
    known = sorted((attempt.delta, attempt.error) for attempt in attempts if attempt.delta is not None)
    totals = np.cumsum([error for _, error in known]).tolist()
    points = {
        delta: CurvePoint(threshold=delta, coverage=count / len(attempts), error=total / count)
        for count, ((delta, _), total) in enumerate(zip(known, totals, strict=True), 1)
    }
    return tuple(points.values())


def _auroc(is_right: Bools, confidences: Floats) -> float | None:
    if is_right.all() or not is_right.any():
        return None
    wrong, right = np.sort(confidences[~is_right]), confidences[is_right]
    below = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
    return float(below.mean() / 2 / len(wrong))


def _calibration_error(is_right: Bools, confidences: Floats) -> float | None:
    if not len(is_right):
        return None
    tenths = np.minimum(confidences * 10, 9).astype(int)
    return float(np.abs(np.bincount(tenths, confidences - is_right)).sum() / len(is_right))
