"""Which texts are reliable enough for the index."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

from pydantic import BaseModel

from ce_core.model.errors import ConfigurationError
from ce_core.model.page import Status
from ce_core.rag import metadata as keys
from ce_core.rag.lines import trimmed
from ce_core.rag.metadata import Metadata, is_scored
from ce_core.rag.packing import words_metadata

log = logging.getLogger(__name__)

Action = Literal["drop", "flag", "trim"]
_DONE = {"drop": "Dropped", "trim": "Dropped", "flag": "Flagged", "downweight": "Down-weighted"}

MIN_CONFIDENCE = 0.7
"""The default. docs/filtering.md says how it was chosen."""


class RuleOptions(TypedDict, total=False):
    """The keywords of the filters in both adapters. `Rules` describes them."""

    min_confidence: float | None
    min_number_confidence: float | None
    max_delta: float | None
    statuses: Collection[str] | None
    keep_unknown: bool


@dataclass(frozen=True, kw_only=True)
class Rules:
    """A text must pass every rule that is not None. What a person checked passes, and so do other loaders' items.

    Attributes:
        min_confidence: The lowest estimated share of right words.
        min_number_confidence: The lowest confidence of any one number. A text without numbers passes.
        max_delta: The greatest δ of its page. Corrected pages pass, since δ describes the text before the expert's.
        statuses: The page statuses to keep.
        keep_unknown: Pass a text where the score that a rule needs is unknown, as after a single reading.
    """

    min_confidence: float | None = MIN_CONFIDENCE
    min_number_confidence: float | None = None
    max_delta: float | None = None
    statuses: Collection[str] | None = None
    keep_unknown: bool = False

    def __post_init__(self) -> None:
        for option in ("min_confidence", "min_number_confidence", "max_delta"):
            value = getattr(self, option)
            if value is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
                raise ConfigurationError(f"{option} must be between 0 and 1, or None, not {value!r}")
        if self.keep_unknown not in (True, False):
            raise ConfigurationError(f"keep_unknown must be True or False, not {self.keep_unknown!r}")
        if self.statuses is not None:
            statuses = {self.statuses} if isinstance(self.statuses, str) else set(self.statuses)
            if not statuses or not statuses <= set(Status):
                raise ConfigurationError(f"statuses must be some of {', '.join(Status)}, not {self.statuses!r}")
            # In order, since LlamaIndex makes a cache key of them.
            object.__setattr__(self, "statuses", tuple(sorted(map(str, statuses))))

    def objection(self, metadata: Mapping[str, Any]) -> str | None:
        """The first rule that an item fails, in words; None if it passes."""
        if not is_scored(metadata) or metadata.get(keys.REVIEWED) == 1:
            return None
        if (status := metadata.get(keys.STATUS)) == Status.UNVERIFIED:
            metadata = {}  # it has no scores, but a store that merges on upsert may have kept earlier ones
        confidence = score_in(metadata, keys.CONFIDENCE)
        if self.statuses is not None and status not in self.statuses:
            return f"status {status}"
        number = score_in(metadata, keys.NUMBER_CONFIDENCE)
        has_no_number = number is None and confidence is not None
        for name, score, limit, side in (
            ("confidence", confidence, self.min_confidence, "below"),
            ("number confidence", number, None if has_no_number else self.min_number_confidence, "below"),
            ("delta", score_in(metadata, keys.DELTA), None if status == Status.CORRECTED else self.max_delta, "above"),
        ):
            if limit is None or (score is None and self.keep_unknown):
                continue
            if score is None:
                return f"{name} unknown"
            if score < limit if side == "below" else score > limit:
                return f"{name} {side} {limit:g}"
        return None

    def trimmed(self, text: str, metadata: Mapping[str, Any]) -> tuple[str, Metadata]:
        """The text without the lines that fail a rule on confidence, and the changes to its metadata."""
        for_lines = replace(self, max_delta=None, statuses=None)
        return trimmed(text, metadata, lambda line: for_lines.objection(words_metadata(line)) is not None)

    def objections(self, items: Sequence[Mapping[str, Any]], *, action: str) -> list[str | None]:
        """Each item's objection, with one log record for them all: a warning if nothing passes."""
        found = [self.objection(metadata) for metadata in items]
        if counts := Counter(filter(None, found)):
            reasons = ", ".join(f"{count} for {reason}" for reason, count in counts.most_common())
            level = logging.WARNING if counts.total() == len(found) else logging.INFO
            log.log(level, "%s %d of %d texts: %s", _DONE[action], counts.total(), len(found), reasons)
        return found


class RuleFields(BaseModel):
    """The rules as a component's own fields, which its framework can serialise, or set for one call."""

    min_confidence: float | None
    min_number_confidence: float | None
    max_delta: float | None
    statuses: tuple[str, ...] | None
    keep_unknown: bool

    def _rules(self) -> Rules:
        return Rules(**{option: getattr(self, option) for option in RuleFields.model_fields})


def flag_changes(metadata: Mapping[str, Any], objection: str | None) -> Metadata:
    """The mark for one item. It is 0 or 1 and on all our items, since stores can't filter on booleans or absence."""
    return {keys.REJECTED: int(objection is not None), keys.REASON: objection} if is_scored(metadata) else {}


def score_in(metadata: Mapping[str, Any], key: str) -> float | None:
    """Some stores turn a missing number into an empty string or NaN."""
    value = metadata.get(key)
    return value if isinstance(value, int | float) and math.isfinite(value) else None
