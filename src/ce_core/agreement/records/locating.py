"""Finding each field's value in the print. One that is nowhere on the page is doubted."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from statistics import fmean

from rapidfuzz import fuzz

from ce_core.agreement.placing.witness import NO_PRINT
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import is_blank, read_date
from ce_core.model.box import Box
from ce_core.model.json_text import Json, Path, Scalar, dumps, pointer, scalars
from ce_core.model.numbers import read_number
from ce_core.model.reading import Reading
from ce_core.model.record import Record

_ALIKE = 80  # in percent: the engine makes slips of its own
_MOST_WORDS = 4  # that a number or a date takes
_LEGIBLE_PAGE = 0.9  # of the ink; where the engine read less, a value may be in the rest
_DIGITS = re.compile(r"\d[\d.,]*\d|\d")
_MOST_PLACES = 20


@dataclass(frozen=True)
class Print:
    """An engine's reading. `can_read` says whether it knows the script of a word."""

    engine: Reading
    can_read: Callable[[str], bool]

    def checked(self, record: Record, schema: Schema) -> tuple[Record, tuple[str, ...]]:
        """The record with its boxes, and a note on each value that the page does not have."""
        fields = list(scalars(record.text))
        printable = [each for each in fields if _is_printable(each, schema)]
        places = {each.path: self._places(each.value, schema.kinds_at(each.path)) for each in printable}
        boxes = _chosen(places, self._line_at)
        can_tell = self.engine.usable and (self.engine.coverage or 0) >= _LEGIBLE_PAGE
        missing = {e.path: e for e in printable if can_tell and not places[e.path] and self.can_read(str(e.value))}
        words = tuple(
            replace(word, confidence=min(NO_PRINT, NO_PRINT if word.confidence is None else word.confidence))
            if each.path in missing
            else replace(word, box=boxes.get(each.path))
            for each, word in zip(fields, record.words, strict=True)
        )
        confidence = record.confidence and fmean(word.confidence or 0 for word in words)
        notes = tuple(f"{pointer(path)}: {dumps(each.value)[:80]} is not on the page" for path, each in missing.items())
        return replace(record, words=words, confidence=confidence), notes

    @cached_property
    def _words(self) -> list[str]:
        return [self.engine.text[start:end] for start, end, _ in self.engine.boxes]

    def _places(self, value: Json, kinds: set[str]) -> list[Box]:
        if not isinstance(value, str):
            found = self._values.get(abs(Decimal(str(value))), [])
        elif "date" in kinds:
            found = [span for each in read_date(value) for span in self._values.get(each, [])]
        else:
            found = list(self._spans_like(value))
        shortest = min((last - first for first, last in found), default=0)
        spans = [span for span in dict.fromkeys(found) if span[1] - span[0] == shortest]
        return [Box.union(each.box for each in self.engine.boxes[first:last]) for first, last in spans]

    @cached_property
    def _values(self) -> dict[Decimal | date, list[tuple[int, int]]]:
        """The `[first, last)` words of each number and date that is printed. A sign may stand anywhere."""
        found: dict[Decimal | date, list[tuple[int, int]]] = defaultdict(list)
        for first, word in enumerate(self._words):
            for number in (number for part in _DIGITS.findall(word) for number in read_number(part)):
                found[abs(number)].append((first, first + 1))
            for last in range(first + 1, min(first + _MOST_WORDS, len(self._words)) + 1):
                if _DIGITS.search(text := " ".join(self._words[first:last])):
                    bare = re.sub(r"^[^\W\d]+:|[,;]$", "", text)  # as in "Date:03/04/2021"
                    values: list[Decimal | date] = [*map(abs, read_number(text)), *read_date(bare)]
                    for value in values:
                        found[value].append((first, last))
        return found

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        """All of the print without blanks or punctuation, and the word that each letter is from."""
        words = list(map(_bare, self._words))
        return "".join(words), [at for at, word in enumerate(words) for _ in word]

    def _spans_like(self, value: str) -> Iterator[tuple[int, int]]:
        (letters, owners), wanted = self._letters, _bare(value)
        starts = [found.start() for found in re.finditer(re.escape(wanted), letters)][:_MOST_PLACES]
        spans = [(start, start + len(wanted)) for start in starts]
        if not spans and (near := fuzz.partial_ratio_alignment(wanted, letters, score_cutoff=_ALIKE)):
            digits = (re.sub(r"\D", "", each) for each in (wanted, letters[near.dest_start : near.dest_end]))
            is_whole = near.src_end - near.src_start == len(wanted)
            is_an_id = 2 * sum(map(str.isdigit, wanted)) > len(wanted)  # and then a digit makes all the difference
            spans += [(near.dest_start, near.dest_end)] * (is_whole and not (is_an_id and len(set(digits)) > 1))
        return ((owners[start], owners[end - 1] + 1) for start, end in spans)

    def _line_at(self, box: Box) -> str:
        beside = zip(self._words, self.engine.boxes, strict=True)
        return _bare("".join(word for word, each in beside if box.top < each.box.centre[1] < box.bottom))


def _is_printable(field: Scalar, schema: Schema) -> bool:
    """A yes, a no or a choice among the schema's words is inferred, and not copied."""
    is_inferred = isinstance(field.value, bool) or "enum" in schema.kinds_at(field.path)
    return not (is_inferred or is_blank(field.value)) and bool(_bare(str(field.value)))


def _chosen(places: dict[Path, list[Box]], line_at: Callable[[Box], str]) -> dict[Path, Box]:
    """Of several places: one that no other field has, on the line of the field's name, nearest to its siblings."""
    chosen: dict[Path, Box] = {}
    for path, boxes in sorted(places.items(), key=lambda item: len(item[1])):
        is_in_a_row = any(isinstance(step, int) for step in path)
        siblings = [box.centre[1] for other, box in chosen.items() if is_in_a_row and other[:-1] == path[:-1]]
        name, taken = _bare(str(path[-1]) if path else ""), set(chosen.values())
        ranks = [
            (
                min((round(abs(box.centre[1] - y), 2) for y in siblings), default=0),
                box in taken,
                not line_at(box).startswith(name),
            )
            for box in boxes[:_MOST_PLACES]
        ]
        if boxes:
            chosen[path] = boxes[ranks.index(min(ranks))]
    return chosen


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
