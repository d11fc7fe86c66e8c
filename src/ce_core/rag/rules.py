"""The filter's rules: which texts are reliable enough for an index, and which of a text's lines to trim."""

import logging
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypedDict

from pydantic import BaseModel

from ce_core.formats.tables import find_tables, find_tags
from ce_core.model.checks import check_choice
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import Status
from ce_core.rag import metadata as keys
from ce_core.rag.codec import GROUPS, WordGroup
from ce_core.rag.locate import overlapping
from ce_core.rag.metadata import MAX_CHARS, Metadata, is_scored, score_in, updated
from ce_core.rag.search import decode_doubts, encode_doubts

log = logging.getLogger(__name__)

Action = Literal["drop", "flag", "trim"]
_DONE = {"drop": "Dropped", "trim": "Dropped", "flag": "Flagged"}

MIN_CONFIDENCE = 0.7
"""The highest setting that loses under 2% of the sound text in each set of `benchmarks/filtering.py`."""

_LINE = re.compile(r"\S(?:.*\S)?")


class RuleOptions(TypedDict, total=False):
    """The keywords of the filters in both adapters. `FilterRules` describes them."""

    min_confidence: float | None
    min_number_confidence: float | None
    max_delta: float | None
    statuses: Collection[str] | None
    keep_unknown: bool


@dataclass(frozen=True, kw_only=True)
class FilterRules:
    """A text must pass every rule that is not None. Reviewed text passes, and so do other loaders' items.

    Attributes:
        min_confidence: The lowest estimated share of right words.
        min_number_confidence: The lowest confidence of any one number. A text without numbers passes.
        max_delta: The greatest δ of the page. Corrected pages pass, since their δ is from before the correction.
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
            # Sorted, since the statuses are part of LlamaIndex's cache key.
            object.__setattr__(self, "statuses", tuple(sorted(map(str, statuses))))

    def rejection_reason(self, metadata: Mapping[str, Any]) -> str | None:
        """The first rule that an item fails, in words. None if the item passes."""
        if not is_scored(metadata) or metadata.get(keys.REVIEWED) == 1:
            return None
        if (status := metadata.get(keys.STATUS)) == Status.UNVERIFIED:
            metadata = {}  # any scores are stale ones, kept by a store that merges on upsert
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
        return _without_lines(text, metadata, lambda line: for_lines.rejection_reason(line.metadata()) is not None)

    def rejection_reasons(self, items: Sequence[Mapping[str, Any]], *, action: str) -> list[str | None]:
        """Why each item is rejected, or None. One log record sums them up, as a warning if no item passes."""
        found = [self.rejection_reason(metadata) for metadata in items]
        if counts := Counter(filter(None, found)):
            reasons = ", ".join(f"{count} for {reason}" for reason, count in counts.most_common())
            level = logging.WARNING if counts.total() == len(found) else logging.INFO
            log.log(level, "%s %d of %d texts: %s", _DONE[action], counts.total(), len(found), reasons)
        return found


class FilterResult(NamedTuple):
    """An item's text after the filter, the changes to its metadata, and whether the item passed."""

    text: str
    changes: Metadata
    passes: bool


class RuleFields(BaseModel):
    """The base of the filters in both adapters. As fields, the rules can be serialised, or set for one call."""

    min_confidence: float | None
    min_number_confidence: float | None
    max_delta: float | None
    statuses: tuple[str, ...] | None
    keep_unknown: bool
    action: Action

    def _judge(self, items: Sequence[tuple[str, Mapping[str, Any]]]) -> list[FilterResult]:
        """Apply the rules to each text and its metadata."""
        rules = FilterRules(**{option: getattr(self, option) for option in RuleOptions.__annotations__})
        edits = [rules.trimmed(text, metadata) if self.action == "trim" else (text, {}) for text, metadata in items]
        edited = [updated(metadata, changes) for (_, metadata), (_, changes) in zip(items, edits, strict=True)]
        judged, reasons = [], rules.rejection_reasons(edited, action=self.action)
        for (text, changes), metadata, reason in zip(edits, edited, reasons, strict=True):
            if self.action == "flag" and is_scored(metadata):  # 0 or 1: stores can't filter on booleans or absence
                changes = {keys.REJECTED: int(reason is not None), keys.REASON: reason}
            judged.append(FilterResult(text, changes, reason is None))
        return judged


def rule_fields(action: Action, rules: RuleOptions) -> dict[str, Any]:
    """Validate the options, and return them as the values for `RuleFields`."""
    check_choice("action", action, Action)
    return asdict(FilterRules(**rules)) | {"action": action}


def encode_lines(text: str, groups: Sequence[WordGroup]) -> str | None:
    """The value of `ce_lines`: a group for each line, whose `start` is the line's number.

    None unless at least two lines have words, all their scores are known, and the table fits.
    """
    scores = []
    for number, line in enumerate(_LINE.finditer(text)):
        first, last = (bisect_left(groups, at, key=attrgetter("start")) for at in line.span())
        if own := groups[first:last]:
            scores.append(WordGroup.merged(own)._replace(start=number, end=number + 1))
    if len(scores) < 2 or any(each.confidence is None for each in scores):
        return None
    return GROUPS.encode(_without_spacing(text), scores, MAX_CHARS[keys.LINES])


def _without_spacing(text: str) -> str:
    """The text without the spaces and empty lines that splitters may change."""
    return "\n".join("".join(line.split()) for line in _LINE.findall(text))


def _without_lines(text: str, metadata: Mapping[str, Any], fails: Callable[[WordGroup], bool]) -> tuple[str, Metadata]:
    """The text without the lines that fail, and the changes to its metadata. Nothing changes if all lines fail."""
    lines, scores = list(_LINE.finditer(text)), GROUPS.decode(_without_spacing(text), metadata.get(keys.LINES))
    tables = find_tables(text)
    header_cells = [
        cell
        for block in tables
        if block.table
        for cell in block.table.cells
        if cell.row < block.table.header_rows and cell.spans
    ]

    def is_table_header_or_tag(line: re.Match[str]) -> bool:
        return bool(overlapping(header_cells, *line.span()) or find_tags(text, *line.span(), "table|tr"))

    cut = {each.start for each in scores if fails(each) and not is_table_header_or_tag(lines[each.start])}
    if not 0 < len(cut) < len(scores):
        return text, {}

    pieces, starts = [], [0, *(line.end() for line in lines)]  # a piece is a line and the whitespace before it
    for number, line in enumerate(lines):
        piece = text[starts[number] : line.end()]
        if number in cut:
            # A mark in place of a row would end the table. A chunk may also hold a row that was cut short.
            is_a_row = line[0].startswith("|") or ("|" in line[0] and overlapping(tables, *line.span()))
            piece = "" if number - 1 in cut or is_a_row else piece.replace(line[0], "[…]")
        pieces.append(piece)
    rest, new_starts = "".join(pieces), [0, *accumulate(map(len, pieces))]
    doubts, more = decode_doubts(text, metadata)
    numbered = ((bisect_left(starts, doubt.start + 1) - 1, doubt) for doubt in doubts)
    moved = [d._replace(start=d.start + new_starts[at] - starts[at]) for at, d in numbered if at not in cut]
    kept = [each._replace(start=new_starts[each.end] - 1) for each in scores if each.start not in cut]
    return rest, WordGroup.merged(kept).metadata() | {
        keys.DOUBTS: encode_doubts(rest, moved, more),
        keys.LINES: encode_lines(rest, kept),
        keys.TRIMMED: len(cut) + int(metadata.get(keys.TRIMMED) or 0),
    }
