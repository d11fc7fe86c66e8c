"""Doubts: each reason why a result may be wrong, as a value. A result's status and notes are made from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ce_core.model.box import Box
from ce_core.model.text import quoted

_MOST_LISTED = 20


class Cause(StrEnum):
    """Why a result, or a word in it, is doubted. The values are stored."""

    NO_READING = "no_reading"
    ONE_READING = "one_reading"
    DISAGREEMENT = "disagreement"
    CUT_OFF = "cut_off"
    UNREAD_INK = "unread_ink"
    READERS_NOTE = "readers_note"
    DOUBTED_VALUE = "doubted_value"
    SKIPPED_PRINT = "skipped_print"
    NO_PRINT = "no_print"
    LEFT_OUT = "left_out"
    DISPUTED_HEADING = "disputed_heading"
    DISPUTED_TABLE = "disputed_table"
    DOUBTED_HEADING = "doubted_heading"
    DOUBTED_TABLE = "doubted_table"

    OTHER_WORD = "other_word"
    OTHER_CELL = "other_cell"
    LONE_WORD = "lone_word"
    STRUCK_OUT = "struck_out"
    UNSURE_ENGINE = "unsure_engine"
    HARD_PAGE = "hard_page"
    CONFIRMED = "confirmed"
    TRUSTED_TEXT = "trusted_text"
    UNSOUND_TEXT = "unsound_text"

    DOUBTED_FIELD = "doubted_field"
    UNPRINTED_FIELD = "unprinted_field"
    UNCLEAR_FIELD = "unclear_field"
    INVALID = "invalid"
    REPAIRED = "repaired"
    UNCHECKED_FIELD = "unchecked_field"

    MISSING_PAGE = "missing_page"
    BOUNDARY = "boundary"
    CONFLICT = "conflict"
    MAYBE_CARRIED = "maybe_carried"
    DROPPED_ROW = "dropped_row"
    FOOTNOTE_MARK = "footnote_mark"

    EXPERT_OMISSION = "expert_omission"
    EXPERT_INVALID = "expert_invalid"
    STALE_CORRECTION = "stale_correction"
    TAKEN_BACK = "taken_back"
    UNVALIDATED = "unvalidated"
    EARLIER_RUN = "earlier_run"
    OTHER = "other"

    @property
    def summary(self) -> str:
        """The cause in a few words, for a list of causes."""
        return _WORDING[self][0]


# Each cause's summary, and the template of its note. A cause that the status and δ already tell has no note.
_WORDING = {
    Cause.NO_READING: ("No reader could read the page", "{detail}"),
    Cause.ONE_READING: ("Only one reader could read the page", ""),
    Cause.DISAGREEMENT: ("The readers disagree too much", ""),
    Cause.CUT_OFF: ("Every reading was cut off", "no reading reaches the end of the page"),
    Cause.UNREAD_INK: ("Some ink was not read", "the local readings account for only {detail} of the ink"),
    Cause.READERS_NOTE: ("The readers reported a problem", "{detail}"),
    Cause.DOUBTED_VALUE: ("A number or tick is probably wrong", "more likely wrong than right: {words}{detail}"),
    Cause.SKIPPED_PRINT: ("Printed text is missing", "no text accounts for the print {words}"),
    Cause.NO_PRINT: ("Some text is not in the print", "there is no print under {words}"),
    Cause.CONFIRMED: ("The print settled a doubt", "the print decided against the vote, for {words}"),
    Cause.TRUSTED_TEXT: ("The text is the PDF's own", "taken from the PDF's own text: {detail}"),
    Cause.UNSOUND_TEXT: ("The PDF's own text was not used", "the PDF's own text was not used: {detail}"),
    Cause.LEFT_OUT: ("A passage was outvoted", "left out, since most readers lack it: {words}, read by {detail}"),
    Cause.DISPUTED_HEADING: ("The readers differ on a heading", "a heading to some readers only: {words}"),
    Cause.DISPUTED_TABLE: ("The readers differ on a table's edge", "a table starts or ends for some only: {words}"),
    Cause.DOUBTED_HEADING: ("A heading may be none", "this may not be a heading: {words}"),
    Cause.DOUBTED_TABLE: (
        "A table's rows or columns are probably wrong",
        "the cells may be mixed up in the table {words}",
    ),
    Cause.OTHER_WORD: ("A reader has something else here", ""),
    Cause.OTHER_CELL: ("A reader has this in another cell", ""),
    Cause.LONE_WORD: ("Only one reading reaches this place", ""),
    Cause.STRUCK_OUT: ("Only some readers see this struck out", ""),
    Cause.UNSURE_ENGINE: ("The engine is unsure of this", ""),
    Cause.HARD_PAGE: ("The readers agree here, but such words are often wrong on such a page", ""),
    Cause.DOUBTED_FIELD: ("The vote on a field is open", "no more likely right than wrong: {fields}{detail}"),
    Cause.UNPRINTED_FIELD: ("A value is not in the print", "{fields}: {detail} is not on the page"),
    Cause.UNCLEAR_FIELD: ("A value has no single meaning", "{fields}: {detail}"),
    Cause.INVALID: ("The record fails a check", "the record is not valid: {detail}"),
    Cause.REPAIRED: ("A check decided against the vote", "{fields}: {detail}"),
    Cause.UNCHECKED_FIELD: ("A value could not be checked", "not checked against the print: {fields}"),
    Cause.MISSING_PAGE: ("A page could not be read", "{detail}"),
    Cause.BOUNDARY: ("It is unclear where the record starts or ends", "a record may or may not start here: {detail}"),
    Cause.CONFLICT: ("The pages give different values", "{fields}: the pages differ: {detail}"),
    Cause.MAYBE_CARRIED: ("A row may be a carried subtotal", "{fields}: this row equals the sum of the rows before it"),
    Cause.DROPPED_ROW: ("A row was left out", "left out as a repeated header or a carried subtotal: {detail}"),
    Cause.FOOTNOTE_MARK: (
        "A number may hold a footnote's mark",
        "the mark of footnote {detail} may be part of {words}",
    ),
    Cause.EXPERT_OMISSION: ("The expert left text out", "the expert left out {words}, which most readers have"),
    Cause.EXPERT_INVALID: ("The expert's record fails a check", "the expert's record is not valid: {detail}"),
    Cause.STALE_CORRECTION: ("A correction no longer fits", "a correction was not applied: {detail}"),
    Cause.TAKEN_BACK: (
        "A correction was taken back",
        "these results hold a correction that was taken back; apply the files to the results as they were read",
    ),
    Cause.UNVALIDATED: (
        "The record's validators did not run",
        "the record was changed, and its validators did not run; give its pydantic model with --schema or schema=",
    ),
    Cause.EARLIER_RUN: ("Kept from an earlier run", "kept from an earlier run, since the page could not be read again"),
    Cause.OTHER: ("See the notes", "{detail}"),
}


@dataclass(frozen=True, slots=True)
class Doubt:
    """One reason why a result may be wrong.

    Attributes:
        detail: What the note says beyond the cause and its subject, such as a validator's message.
        words: The words or passages that the doubt is about.
        fields: The JSON Pointers of the fields that the doubt is about.
        page: The index of the doubt's page, in a result that covers several.
        box: Where the doubt lies on its page, if that is known.
        holds: The doubt keeps the result from being accepted. Otherwise it is a remark, or the expert has settled it.
        is_the_experts: The doubt is about the expert's text, not the panel's.
    """

    cause: Cause
    detail: str = ""
    words: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    page: int | None = None
    box: Box | None = None
    holds: bool = True
    is_the_experts: bool = False

    @property
    def note(self) -> str:
        """The doubt as a sentence; empty if the status says it all."""
        template = _WORDING[self.cause][1] if self.fields else _WORDING[self.cause][1].removeprefix("{fields}: ")
        words = _listed(list(map(quoted, self.words)))
        note = template.format(detail=self.detail, words=words, fields=_listed(self.fields))
        if self.is_the_experts:
            note = f"in the expert's {'record' if self.fields else 'text'}, {note}"
        return f"page {self.page + 1}: {note}" if note and self.page is not None else note

    def as_remark(self) -> "Doubt":
        return replace(self, holds=False)


def notes_of(doubts: Iterable[Doubt]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (doubt.note for doubt in doubts))))


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
