"""The one place where a `PageResult` is made."""

from dataclasses import dataclass, replace
from typing import Self

from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Reading
from ce_core.pipeline.expert import ExpertReply
from ce_core.pipeline.verdict import Verdict


@dataclass(frozen=True)
class PagePlace:
    """Which page of which file."""

    source: str
    index: int
    label: str
    total_pages: int

    @classmethod
    def unlabelled(cls, source: str, index: int, total_pages: int) -> Self:
        return cls(source, index, str(index + 1), total_pages)


def page_result(
    place: PagePlace, verdict: Verdict, expert: ExpertReply | None = None, *, question: str | None = None
) -> PageResult:
    panel, correction = verdict.panel, expert.correction if expert else None
    final = correction or panel
    is_confirmed = verdict.status is Status.ACCEPTED and final.text == panel.text
    return PageResult(
        source=place.source,
        index=place.index,
        label=place.label,
        total_pages=place.total_pages,
        question=question,
        status=Status.CORRECTED if correction and not is_confirmed else verdict.status,
        text=final.text,
        delta=None if verdict.status is Status.FAILED else panel.delta,  # with `raw`, empty readings would agree
        threshold=verdict.threshold,
        confidence=final.confidence,
        words=final.words,
        readings={name: _without_places(reading) for name, reading in panel.readings.items()},
        entropies=dict(panel.entropies),
        weights=dict(panel.weights),
        expert_name=expert.name if expert else None,
        expert=_without_places(expert.reading) if expert else None,
        ensemble=panel.text if correction and not is_confirmed else None,
        notes=verdict.notes + (expert.notes if expert else ()),
    )


def _without_places(reading: Reading) -> Reading:
    """The words have them. Once more for each reader would double a result's size."""
    return replace(reading, boxes=(), roles=())
