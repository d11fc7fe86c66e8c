"""From a consensus to a result: the doubts that hold a page back, and the `PageResult` that states them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any, NamedTuple, Self

from ce_core.agreement.editing import restructured
from ce_core.agreement.placing.witness import MIN_COVERAGE
from ce_core.agreement.records.merge import THRESHOLD
from ce_core.model.box import Box
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt, notes_of
from ce_core.model.page import PageResult, Status, status_of
from ce_core.model.reading import Outcome, Reading
from ce_core.model.record import Field, Record
from ce_core.model.word import DOUBTFUL, EVEN_CHANCE, Word, mean_confidence
from ce_core.pipeline.options import Settings
from ce_core.pipeline.values import doubted_values

_QUOTED = 200  # characters of a doubted block that its doubt keeps
UNREAD = Consensus(text="", delta=None, confidence=None, entropies={}, weights={}, words=(), readings={})

_RELEASE = version("consensus-ocr")
_FEW_UNSETTLED = 0.1  # of a page's words


class PageId(NamedTuple):
    """Which page of which file."""

    source: str
    page: int
    label: str
    total_pages: int

    @classmethod
    def unlabelled(cls, source: str, page: int, total_pages: int) -> Self:
        return cls(source, page, str(page + 1), total_pages)

    @classmethod
    def of(cls, result: PageResult) -> Self:
        return cls(result.source, result.index, result.label, result.total_pages)


@dataclass(frozen=True)
class Verdict:
    """A page's standing before any expert. `threshold` is the θ that was applied."""

    panel: Consensus = UNREAD
    doubts: tuple[Doubt, ...] = ()
    threshold: float | None = None
    is_blank: bool = False

    @classmethod
    def failed(cls, cause: str) -> Self:
        return cls(doubts=(Doubt(Cause.NO_READING, cause),))

    @classmethod
    def on_blank_page(cls, claimed: Consensus) -> Self:
        """Any text that someone has for a page without ink is made up."""
        if not claimed.text.strip():
            return cls(replace(UNREAD, text=claimed.text), is_blank=True)
        panel = replace(UNREAD, text=claimed.text, words=claimed.words, confidence=0.0)
        return cls(panel, (Doubt(Cause.NO_PRINT, words=(claimed.text,)),))

    @classmethod
    def of(cls, page: PageResult) -> Self:
        """The standing of a stored page that no expert has rewritten."""
        facts = page.model_dump(include={"text", "delta", "confidence", "entropies", "weights"})
        panel = Consensus(**facts, words=page.words, readings=page.readings, structure=page.structure)
        return cls(panel, page.doubts, page.threshold)

    @property
    def status(self) -> Status:
        return Status.BLANK if self.is_blank else status_of(self.doubts)

    @property
    def is_settled(self) -> bool:
        """Whether more readers could add nothing: these all finished, and differ in formatting at most."""
        complete = all(reading.outcome is Outcome.COMPLETE for reading in self.panel.readings.values())
        return complete and self.panel.delta == 0 and self.status is Status.ACCEPTED


@dataclass(frozen=True)
class ExpertReply:
    """`correction` is the expert's text, scored against the panel; None if the expert's text can't be used."""

    name: str
    reading: Reading
    correction: Consensus | None = None
    doubts: tuple[Doubt, ...] = ()


def judge(panel: Consensus, settings: Settings) -> Verdict:
    """Gather every doubt on a text or a record. Where the user's `route` decides, it also decides on single values."""
    threshold, readers = settings.theta, sum(reading.usable for reading in panel.readings.values())
    if isinstance(panel, Record):
        threshold = settings.theta_or(settings.record_profile.threshold if settings.record_profile else THRESHOLD)
        doubts = [*invalidities(panel.errors), *doubted_fields({} if settings.route else panel.fields), *panel.doubts]
    else:
        values = [] if settings.route else doubted_values(panel.text, panel.words, panel.structure, panel.readings)
        doubts = [*_shared_faults(panel), *panel.doubts, *values, *_doubted_blocks(panel, may_hold=not settings.route)]
    if panel.delta is None or not readers:
        doubts.append(Doubt(Cause.ONE_READING if readers else Cause.NO_READING))
    elif settings.route(panel) if settings.route else panel.delta > (threshold or 0):
        doubts.append(Doubt(Cause.DISAGREEMENT, holds=not _is_settled_by_the_vote(panel, settings)))
    return Verdict(panel, tuple(doubts), threshold)


def _is_settled_by_the_vote(panel: Consensus, settings: Settings) -> bool:
    """Whether δ is high only because of an outvoted reader. A θ that the user chose or calibrated is kept strictly."""
    is_default = settings.threshold is None and not (settings.route or settings.method.profile or settings.method.raw)
    unsettled = sum((word.confidence or 0) <= EVEN_CHANCE for word in panel.words)
    is_a_page = settings.method.task.covers_page and not isinstance(panel, Record)
    return is_default and is_a_page and unsettled < _FEW_UNSETTLED * len(panel.words)


def _shared_faults(panel: Consensus) -> Iterator[Doubt]:
    """Reasons why readers that agree may all be wrong."""
    usable = [reading for reading in panel.readings.values() if reading.usable]
    if usable and all(reading.outcome is not Outcome.COMPLETE for reading in usable):
        yield Doubt(Cause.CUT_OFF)
    coverage = max((reading.coverage for reading in usable if reading.coverage is not None), default=1.0)
    if coverage < MIN_COVERAGE:
        yield Doubt(Cause.UNREAD_INK, f"{coverage:.0%}")
    notes = Counter(note for reading in usable for note in reading.notes)
    yield from (Doubt(Cause.READERS_NOTE, note) for note, readers in notes.items() if 2 * readers > len(usable))


def _doubted_blocks(panel: Consensus, *, may_hold: bool) -> Iterator[Doubt]:
    """A number in the wrong column is a wrong fact, so a table holds its page back. A heading is only remarked on."""
    doubted = {"table": (Cause.DOUBTED_TABLE, EVEN_CHANCE), "heading": (Cause.DOUBTED_HEADING, DOUBTFUL)}
    for block in panel.structure:
        cause, least = doubted.get(block.kind, (None, 0))
        if cause and block.structure_confidence is not None and block.structure_confidence < least:
            filled = block.filled(panel.text, panel.words)
            boxes, text = [word.box for word in filled.words if word.box], " ".join(filled.text.split())
            box, holds = Box.union(boxes) if boxes else None, may_hold and block.kind == "table"
            yield Doubt(cause, words=(text[:_QUOTED],), box=box, holds=holds)


def doubted_fields(fields: Mapping[str, Field]) -> list[Doubt]:
    """Every field matters, so one tied vote holds the record back."""
    tied = tuple(at for at, field in fields.items() if field.confidence is not None and field.confidence <= EVEN_CHANCE)
    return [Doubt(Cause.DOUBTED_FIELD, fields=tied)] if tied else []


def invalidities(errors: Sequence[str]) -> list[Doubt]:
    return [Doubt(Cause.INVALID, error) for error in errors]


def page_result(
    page: PageId,
    verdict: Verdict,
    expert: ExpertReply | None = None,
    *,
    question: str | None = None,
    json_schema: dict[str, Any] | None = None,
) -> PageResult:
    """Only the doubts on the text that is used can hold it back. Those on the other text stay as remarks."""
    panel, correction = verdict.panel, expert.correction if expert else None
    final, on_panel, on_expert = correction or panel, verdict.doubts, expert.doubts if expert else ()
    if correction:
        doubts = (*map(Doubt.as_remark, on_panel), *on_expert)
    else:
        doubts = (*on_panel, *map(Doubt.as_remark, on_expert))
    is_rewritten = correction is not None and not (verdict.status is Status.ACCEPTED and final.text == panel.text)
    result = PageResult(
        release=_RELEASE,
        source=page.source,
        index=page.page,
        label=page.label,
        total_pages=page.total_pages,
        question=question,
        status=Status.BLANK if verdict.is_blank else status_of(doubts, is_rewritten=is_rewritten),
        text=final.text,
        delta=None if verdict.status is Status.FAILED else panel.delta,  # with `raw`, empty readings would agree
        threshold=verdict.threshold,
        confidence=final.confidence,
        words=final.words,
        structure=final.structure,
        readings={name: _without_places(reading) for name, reading in panel.readings.items()},
        entropies=dict(panel.entropies),
        weights=dict(panel.weights),
        expert_name=expert.name if expert else None,
        expert=_without_places(expert.reading) if expert else None,
        ensemble=panel.text if is_rewritten else None,
        doubts=tuple(dict.fromkeys(doubts)),
        notes=notes_of(doubts),
    )
    return result.model_copy(update={"json_schema": json_schema})  # validation would make it a plain dict


def _without_places(reading: Reading) -> Reading:
    """The merged text keeps the boxes and blocks. A copy for each reader would double a result's size."""
    return replace(reading, boxes=(), blocks=())


def settled(
    page: PageResult, text: str, words: Sequence[Word], doubts: Sequence[Doubt], *, is_whole: bool
) -> PageResult:
    """A result after a person's work, with the doubts that are left. `is_whole` if the person checked all of it."""
    if page.status in (Status.BLANK, Status.FAILED) and not is_whole:
        if not words:
            return page
        # Nobody vouches for the rest of the page.
        doubts = [*(doubt.as_remark() for doubt in doubts), Doubt(Cause.ONE_READING)]
    if is_whole:
        is_rewritten = page.status is not Status.ACCEPTED or text != page.text
    else:  # a few settled words don't make an accepted page the person's own
        is_rewritten = page.status is Status.CORRECTED or (page.status is not Status.ACCEPTED and text != page.text)
    changes = {
        "text": text,
        "words": tuple(words),
        "structure": restructured(page.structure, page.text, text),
        "confidence": mean_confidence(words),
        "status": Status.BLANK if is_whole and not text.strip() else status_of(doubts, is_rewritten=is_rewritten),
        "reviewed": is_whole or page.reviewed,
    }
    return page.with_doubts(doubts).model_copy(update=changes)
