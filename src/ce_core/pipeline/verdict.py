"""The gate: from a consensus to a page's status."""

from typing import Any

from ce_core.model.consensus import Consensus
from ce_core.model.page import Status
from ce_core.model.reading import Outcome
from ce_core.pipeline.options import Settings

MIN_COVERAGE = 0.9


def verdict(merged: Consensus, settings: Settings) -> dict[str, Any]:
    """The fields of a `PageResult` that the panel decides."""
    status = _status(merged, settings)
    return {
        "status": status,
        "delta": None if status is Status.FAILED else merged.delta,  # with `raw`, empty readings would agree
        "threshold": settings.theta,
        "readings": merged.readings,
        "entropies": merged.entropies,
        "weights": merged.weights,
        "notes": _doubts(merged),
        **scored_text(merged),
    }


def scored_text(merged: Consensus) -> dict[str, Any]:
    return {"text": merged.text, "words": merged.words, "confidence": merged.confidence}


def is_settled(merged: Consensus, settings: Settings) -> bool:
    """Whether more readers could add nothing: these all finished, and differ in formatting at most."""
    complete = all(reading.outcome is Outcome.COMPLETE for reading in merged.readings.values())
    return complete and merged.delta == 0 and _status(merged, settings) is Status.ACCEPTED


def _status(merged: Consensus, settings: Settings) -> Status:
    if not any(reading.usable for reading in merged.readings.values()):
        return Status.FAILED
    if merged.delta is None:
        return Status.UNVERIFIED
    hard = settings.route(merged) if settings.route else merged.delta > (settings.theta or 0)
    return Status.DISPUTED if hard or _doubts(merged) else Status.ACCEPTED


def _doubts(merged: Consensus) -> tuple[str, ...]:
    """Reasons why readers that agree may all be wrong."""
    usable = [reading for reading in merged.readings.values() if reading.usable]
    coverage = max((reading.coverage for reading in usable if reading.coverage is not None), default=1.0)
    doubts = []
    if usable and all(reading.outcome is not Outcome.COMPLETE for reading in usable):
        doubts.append("no reading reaches the end of the page")
    if coverage < MIN_COVERAGE:
        doubts.append(f"the local readings account for only {coverage:.0%} of the ink")
    return tuple(doubts)
