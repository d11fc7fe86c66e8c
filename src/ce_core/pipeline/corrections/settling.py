"""A page after a person's edits."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from ce_core.agreement.editing import EditedWord, edited
from ce_core.model.consensus import Alternative, Word
from ce_core.model.correction import Edit
from ce_core.model.page import PageResult, Status
from ce_core.model.text import storable
from ce_core.pipeline.verdict import LIKELY_WRONG, doubted_values


def with_edits(page: PageResult, edits: Sequence[Edit]) -> PageResult:
    """A page that was held back only by its numbers is released once those are settled."""
    text, words = _settled(page, edits)
    readers = sum(reading.usable for reading in page.readings.values())
    notes = tuple(note for note in page.notes if not note.startswith(LIKELY_WRONG))
    if was_held := notes != page.notes:
        notes += doubted_values(words, readers)
    status = page.status
    if status is Status.DISPUTED and was_held and not notes and (page.delta or 0) <= (page.threshold or 0):
        status = Status.ACCEPTED if text == page.text else Status.CORRECTED
    elif status in (Status.BLANK, Status.FAILED) and words:
        status = Status.UNVERIFIED  # nobody vouches for the rest of it
    confidences = [word.confidence for word in words if word.confidence is not None]
    confidence = fmean(confidences) if confidences and len(confidences) == len(words) else None
    return page.model_copy(
        update={"text": text, "words": words, "notes": notes, "status": status, "confidence": confidence}
    )


def with_truth(page: PageResult, truth: str) -> PageResult:
    text, words = _settled(page, [Edit(start=0, end=len(page.text), text=truth)])
    is_confirmed = page.status is Status.ACCEPTED and text == page.text
    status = Status.BLANK if not text.strip() else Status.ACCEPTED if is_confirmed else Status.CORRECTED
    changes = {"text": text, "words": words, "notes": (), "status": status, "confidence": 1.0 if words else None}
    return page.model_copy(update=changes | {"reviewed": True})


def _settled(page: PageResult, edits: Sequence[Edit]) -> tuple[str, tuple[Word, ...]]:
    text, words = edited(
        page.text, page.words, [edit.model_copy(update={"text": storable(edit.text)}) for edit in edits]
    )
    return text, tuple(_reviewed(each) if each.is_edited else each.word for each in words)


def _reviewed(each: EditedWord) -> Word:
    """What it replaces stays among its alternatives."""
    others = tuple(other for other in each.word.alternatives if other.text not in (each.word.text, each.replaces))
    before = (Alternative(each.replaces, ()),) if each.replaces else ()
    return replace(each.word, confidence=1.0, reviewed=True, alternatives=before + others)
