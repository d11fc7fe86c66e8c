"""A merged record. Its text is its JSON and its words are its scalars, so it is stored and reviewed as a page is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ce_core.model.box import Box
from ce_core.model.consensus import DOUBTFUL, Alternative, Consensus, Word
from ce_core.model.json_text import Json, loads, pointer, scalars


@dataclass(frozen=True, slots=True)
class Field:
    """One scalar of a record.

    Attributes:
        alternatives: What other readers have, as it would be written in the JSON. Empty text means nothing.
        box: Where the value is printed; None if that is unknown.
        reviewed: A person wrote or confirmed it.
    """

    value: Json
    confidence: float | None
    alternatives: tuple[Alternative, ...] = ()
    box: Box | None = None
    reviewed: bool = False

    @property
    def doubtful(self) -> bool:
        return self.confidence is not None and self.confidence < DOUBTFUL


def fields_of(text: str, words: Sequence[Word]) -> dict[str, Field]:
    found = zip(scalars(text), words, strict=False)
    return {pointer(s.path): Field(s.value, w.confidence, w.alternatives, w.box, w.reviewed) for s, w in found}


@dataclass(frozen=True, kw_only=True)
class Record(Consensus):
    """Several readers' JSON, merged field by field. δ is the mean share of fields on which two readers differ.

    Attributes:
        errors: Why the value does not pass its schema; none if it does.
        notes: What besides the vote decided a field, in words.
    """

    errors: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def value(self) -> Json:
        """None if no reading was usable."""
        return loads(self.text) if self.text else None

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Each scalar, by its JSON Pointer."""
        return fields_of(self.text, self.words)
