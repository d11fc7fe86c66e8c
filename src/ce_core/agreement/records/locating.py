"""Finding a record's fields among the witness's words. Numbers and dates are found by value, in any notation."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property

from ce_core.agreement.placing.matching import Words
from ce_core.agreement.placing.witness import Text, Witness, with_ceilings, with_unprinted
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import is_blank, read_date
from ce_core.model.box import Box
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.json_text import Path, Scalar, dumps, pointer, scalars
from ce_core.model.numbers import has_digit, read_number

_MOST_WORDS = 4  # in a printed number or date
_MOST_PLACES = 20  # that are weighed for one field
_DIGITS = re.compile(r"\d[\d.,]*\d|\d")


@dataclass(frozen=True)
class FieldLocator:
    """Places are given as their `[first, last)` words of the witness."""

    witness: Witness
    schema: Schema

    def checked(self, record: Text, from_text: Container[int] = ()) -> Text:
        """The record with its boxes, and with a doubt on each value that is nowhere on the page.

        Args:
            from_text: The positions of the fields that were taken from the witness's words, and not from the image.
                Such a field is no surer than its words, and it is made up if it is not among them.
        """
        witness, fields = self.witness, _copied_fields(record, self.schema)
        places = {field.path: {witness.box_of(*at): at for at in self._places(field)} for field in fields.values()}
        chosen = self._chosen({path: list(boxes) for path, boxes in places.items()})
        boxes = {at: chosen[field.path] for at, field in fields.items() if field.path in chosen}
        ceilings = {
            at: float(witness.probabilities[slice(*places[fields[at].path][box])].min())
            for at, box in boxes.items()
            if at in from_text
        }
        absent = {at: field for at, field in fields.items() if at not in boxes}
        unprinted = {
            at: Doubt(Cause.UNPRINTED_FIELD, dumps(field.value)[:80], fields=(pointer(field.path),))
            for at, field in absent.items()
            if at in from_text or (witness.has_read_the_page and witness.can_read(str(field.value)))
        }
        doubts = [*unprinted.values(), *_unchecked(field for at, field in absent.items() if at not in unprinted)]
        record = replace(record, words=tuple(replace(word, box=boxes.get(at)) for at, word in enumerate(record.words)))
        return with_unprinted(with_ceilings(record, ceilings), unprinted.keys(), doubts)

    def _places(self, field: Scalar) -> list[tuple[int, int]]:
        """The shortest runs of words that say the field's value."""
        if not isinstance(field.value, str):
            found = self._values.get(abs(Decimal(str(field.value))), [])
        elif "date" in self.schema.kinds_at(field.path):
            found = [span for each in read_date(field.value) for span in self._values.get(each, [])]
        else:
            found = self._letters.find(_bare(field.value), _MOST_PLACES)
        shortest = min((last - first for first, last in found), default=0)
        return [span for span in dict.fromkeys(found) if span[1] - span[0] == shortest][:_MOST_PLACES]

    @cached_property
    def _letters(self) -> Words:
        return Words(map(_bare, self.witness.words))

    @cached_property
    def _values(self) -> dict[Decimal | date, list[tuple[int, int]]]:
        """The places of each printed number and date. Numbers are unsigned, since a sign may stand anywhere."""
        words, found = self.witness.words, defaultdict[Decimal | date, list[tuple[int, int]]](list)
        for first, word in enumerate(words):
            for number in (number for part in _DIGITS.findall(word) for number in read_number(part)):
                found[abs(number)].append((first, first + 1))
            for last in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1):
                if has_digit(text := " ".join(words[first:last])):
                    unlabelled = re.sub(r"^[^\W\d]+:|[,;]$", "", text)  # as in "Date:03/04/2021,"
                    values: list[Decimal | date] = [*map(abs, read_number(text)), *read_date(unlabelled)]
                    for value in values:
                        found[value].append((first, last))
        return found

    def _chosen(self, places: dict[Path, list[Box]]) -> dict[Path, Box]:
        """Of a field's places: the nearest to the rest of its row, then a free one, then one on its name's line."""
        chosen: dict[Path, Box] = {}
        for path, boxes in sorted(places.items(), key=lambda item: len(item[1])):
            is_in_a_row = any(isinstance(step, int) for step in path)
            siblings = [box.centre[1] for other, box in chosen.items() if is_in_a_row and other[:-1] == path[:-1]]
            name, taken = _bare(str(path[-1]) if path else ""), set(chosen.values())
            ranks = [
                (
                    min((round(abs(box.centre[1] - y), 2) for y in siblings), default=0),
                    box in taken,
                    not self._line_at(box).startswith(name),
                )
                for box in boxes
            ]
            if boxes:
                chosen[path] = boxes[ranks.index(min(ranks))]
        return chosen

    def _line_at(self, box: Box) -> str:
        beside = zip(self.witness.words, self.witness.engine.boxes, strict=True)
        return _bare("".join(word for word, each in beside if box.top < each.box.centre[1] < box.bottom))


def unchecked(record: Text, schema: Schema) -> Text:
    """The record, with a remark that no witness has seen its values."""
    return replace(record, doubts=(*record.doubts, *_unchecked(_copied_fields(record, schema).values())))


def _unchecked(fields: Iterable[Scalar]) -> list[Doubt]:
    pointers = tuple(pointer(field.path) for field in fields)
    return [Doubt(Cause.UNCHECKED_FIELD, fields=pointers, holds=False)] if pointers else []


def _copied_fields(record: Consensus, schema: Schema) -> dict[int, Scalar]:
    """The fields that must be printed, by position. A yes, a no or a choice among the schema's words is inferred."""
    return {
        at: field
        for at, field in enumerate(scalars(record.text))
        if not (isinstance(field.value, bool) or "enum" in schema.kinds_at(field.path) or is_blank(field.value))
        and _bare(str(field.value))
    }


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
