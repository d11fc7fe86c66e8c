"""Finding a record's fields in the print. Numbers and dates are found by value, in any notation."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cache, cached_property, partial

from babel.numbers import get_currency_symbol, is_currency

from ce_core.agreement.placing.witness import Text, Witness, with_ceilings, with_unprinted
from ce_core.agreement.records.dates import read_date
from ce_core.agreement.records.letters import Letters, WordPlace, bare
from ce_core.agreement.records.schema import Schema, shape_of
from ce_core.agreement.records.values import is_blank
from ce_core.model.box import Box
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.json_text import Path, Scalar, dumps, pointer, scalars
from ce_core.model.numbers import MINUS_SIGNS, has_digit, read_number
from ce_core.model.word import EVEN_CHANCE

_MOST_WORDS = 4  # in a printed number
_MOST_PARTS = 6  # runs of letters or digits in a printed date
_MOST_PLACES = 20  # that are weighed for one field
_INFERRED = 0.75  # the highest confidence of a date's order, or a number's sign, that only the readers vouch for
_NUMERIC_DATE = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)\2\d\d")
_DIGITS = re.compile(r"\d[\d.,]*\d|\d")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?=$|[T ]\d\d:)")


def checked(record: Text, schema: Schema, witnesses: Iterable[Witness], from_text: Container[int] = ()) -> Text:
    """The record with its boxes, and with a doubt on each value that is nowhere on the page.

    A value that no witness has, and that none could be expected to have, only gets a remark.

    Args:
        witnesses: Each is asked only about the values that those before it lack.
        from_text: The positions of the fields that were taken from the witness's words, and not from the image.
            Such a field is no surer than its words, and it is made up if it is not among them.
    """
    absent, boxes, ceilings, refuted, unclear = _copied_fields(record, schema), {}, {}, set(), []
    for witness in witnesses if absent else ():
        locator = _Locator(witness, schema)
        places = locator.places(absent)
        for at, doubt in locator.doubts_on_meaning({at: (absent.pop(at), place) for at, place in places.items()}):
            unclear.append(doubt)
            ceilings[at] = EVEN_CHANCE if doubt.holds else _INFERRED
        for at, place in places.items():
            boxes[at] = locator.box_of(place)
            if at in from_text:
                ceilings[at] = min(ceilings.get(at, 1), float(witness.probabilities[list(place)].min()))
        if not absent:
            break
        refuted |= {at for at, field in absent.items() if locator.would_have_read(str(field.value))}
    unprinted = {
        at: Doubt(Cause.UNPRINTED_FIELD, dumps(field.value)[:80], fields=(pointer(field.path),))
        for at, field in absent.items()
        if at in from_text or at in refuted
    }
    unchecked = tuple(pointer(field.path) for at, field in absent.items() if at not in unprinted)
    doubts = [*unprinted.values(), *unclear]
    doubts += [Doubt(Cause.UNCHECKED_FIELD, fields=unchecked, holds=False)] if unchecked else []
    record = replace(record, words=tuple(replace(word, box=boxes.get(at)) for at, word in enumerate(record.words)))
    return with_unprinted(with_ceilings(record, ceilings), unprinted.keys(), doubts)


@dataclass(frozen=True)
class _Locator:
    witness: Witness
    schema: Schema

    def box_of(self, place: WordPlace) -> Box:
        return Box.union(self.witness.engine.boxes[at].box for at in place)

    def would_have_read(self, value: str) -> bool:
        """Whether the witness's lack of a value shows that it is not printed."""
        return self.witness.has_read_the_page and self.witness.can_read(value) and not self._letters.may_hide(value)

    def places(self, fields: dict[int, Scalar]) -> dict[int, WordPlace]:
        """Of each field's places: the nearest to the rest of its row, then a free one, then one on its name's line."""
        found = {at: places for at, field in fields.items() if (places := self._places_of(field))}
        chosen, taken, rows = dict[int, WordPlace](), set[WordPlace](), defaultdict[Path, list[float]](list)

        def rank(path: Path, row: list[float], place: WordPlace) -> tuple[float, bool, bool]:
            box = self.box_of(place)
            is_unnamed = not row and not self._line_at(box).startswith(bare(str(path[-1]) if path else ""))
            return min((round(abs(box.centre[1] - y), 2) for y in row), default=0), place in taken, is_unnamed

        for at, places in sorted(found.items(), key=lambda item: len(item[1])):
            path = fields[at].path
            row = rows[path[:-1]] if any(isinstance(step, int) for step in path) else []
            chosen[at] = places[0] if len(places) == 1 else min(places, key=partial(rank, path, row))
            taken.add(chosen[at])
            row.append(self.box_of(chosen[at]).centre[1])
        return chosen

    def doubts_on_meaning(self, found: Mapping[int, tuple[Scalar, WordPlace]]) -> Iterator[tuple[int, Doubt]]:
        """Doubts on the fields whose digits are printed, but may mean another date or have another sign.

        A schema may want a sign that is not printed, as for a debit, or none where one is, as for a discount. So a
        sign holds the record back only if other rows show that the field copies the page's minus signs.
        """
        printed = {at: self._is_negative(*each) for at, each in found.items() if not isinstance(each[0].value, str)}
        copies_signs = {shape_of(found[at][0].path) for at in printed if printed[at] and found[at][0].value < 0}
        for at, (field, _) in found.items():
            if printed.get(at) is not None and printed[at] != (field.value < 0):
                if (holds := shape_of(field.path) in copies_signs) or printed[at]:
                    detail = f"{field.value} is printed with the opposite sign"
                    yield at, Doubt(Cause.UNCLEAR_FIELD, detail, fields=(pointer(field.path),), holds=holds)
            elif doubt := self._doubt_on_order(field):
                yield at, doubt

    def _is_negative(self, field: Scalar, place: WordPlace) -> bool | None:
        """Whether a number is printed as negative. None if a dash beside it may be its sign, or may be none."""
        words, size = self.witness.words, abs(Decimal(str(field.value)))
        own = "".join(words[at] for at in place)
        if size and -size in read_number(own):
            return True
        before, after = "".join(words[: place[0]][-1:]), "".join(words[place[-1] + 1 : place[-1] + 2])
        may_be_signed = before.startswith((*MINUS_SIGNS, "(")) and not has_digit(before)
        return False if size in read_number(own) and not (may_be_signed or after in tuple(MINUS_SIGNS)) else None

    def _doubt_on_order(self, field: Scalar) -> Doubt | None:
        """A model that gives 03/04/2021 as an ISO date has chosen which is the month. The page's other dates may tell.

        Where they don't, that is only a remark, since the readers saw the page's language and country too.
        """
        iso = _ISO_DATE.match(field.value) if isinstance(field.value, str) else None
        if not (iso and (days := read_date(iso[0]))) or days[0].day > 12 or days[0].day == days[0].month:
            return None
        words = self.witness.words
        printed = [_NUMERIC_DATE.search("".join(words[at] for at in place)) for place in self._dates(days[0])]
        if not (printed and all(printed) and (own := printed[0])):
            return None
        others = [(int(a), int(b)) for a, mark, b in _NUMERIC_DATE.findall(self._text) if mark == own[2]]
        is_day_first = {a > 12 for a, b in others if max(a, b) > 12 >= min(a, b)}
        is_day_first = is_day_first or ({True} if own[2] == "." else set())  # with points, the day comes first
        if is_day_first == {int(own[1]) == days[0].day}:
            return None
        detail = f"{dumps(own.string)[:80]} may be read in two ways"
        return Doubt(Cause.UNCLEAR_FIELD, detail, fields=(pointer(field.path),), holds=len(is_day_first) == 1)

    def _line_at(self, box: Box) -> str:
        beside = zip(self._letters.words, self.witness.engine.boxes, strict=True)
        return "".join(word for word, each in beside if box.top < each.box.centre[1] < box.bottom)

    def _places_of(self, field: Scalar) -> list[WordPlace]:
        """The shortest runs of words that say the field's value. A model may give a text in another notation too."""
        value = field.value
        if not isinstance(value, str):
            found = self._numbers.get(abs(Decimal(str(value))), [])
        elif (iso := _ISO_DATE.match(value)) or "date" in self.schema.kinds_at(field.path):
            found = [place for day in read_date(iso[0] if iso else value) for place in self._dates(day)]
            found = found or self._letters.places(value)
        elif not (found := self._letters.places(value)):
            found = [place for number in read_number(value) for place in self._numbers.get(abs(number), [])]
            found += [place for day in (read_date(value) if has_digit(value) else ()) for place in self._dates(day)]
            if is_currency(value):
                sign = get_currency_symbol(value, "en").lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
                found += [(at,) for at, word in enumerate(self.witness.words) if sign and sign in word]
        shortest = min(map(len, found), default=0)
        return [place for place in dict.fromkeys(found) if len(place) == shortest][:_MOST_PLACES]

    @cached_property
    def _numbers(self) -> dict[Decimal, list[WordPlace]]:
        """The places of each printed number. Numbers are unsigned, since a sign may stand anywhere."""
        words, found = self.witness.words, defaultdict[Decimal, list[WordPlace]](list)
        for first in (at for at, word in enumerate(words) if has_digit(word)):
            for number in (number for part in _DIGITS.findall(words[first]) for number in read_number(part)):
                found[number].append((first,))
                if "%" in "".join(words[first : first + 2]):
                    found[number / 100].append((first,))
            for last in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1):
                text = re.sub(r" ?([.,]) ?", r"\1", " ".join(words[first:last]))  # engines split "31. 00"
                for number in read_number(text):
                    found[abs(number)].append(tuple(range(first, last)))
        return found

    @cached_property
    def _dates(self) -> Callable[[date], list[WordPlace]]:
        """The places of a day. Many rows share their date, so each is looked for once."""
        return cache(lambda day: list(self._find_date(day)))

    def _find_date(self, day: date) -> Iterator[WordPlace]:
        """A date may be part of a word, as in "Date:03/04/21". A statement's rows have it without its year."""
        text, starts, parts = self._text, self._word_at, self._parts
        numbers = [int(part[0]) if part[0].isdecimal() and len(part[0]) <= 8 else None for part in parts]
        for at in (at for at, number in enumerate(numbers) if number == day.day or (number or 0) > 9999):
            for first in range(max(0, at - _MOST_PARTS + 2), at + 1):
                for last in range(at, min(first + _MOST_PARTS, len(parts))):
                    start, end = parts[first].start(), parts[last].end()
                    if first == last or {day.year, day.year % 100} & {numbers[first], numbers[last]}:
                        is_it = day in read_date(text[start:end])
                    else:
                        is_alone = not (
                            text[start - 1 : start].strip()
                            or re.match(r"\S?\d|\W*\d+(?![.,]?\d)", text[end : end + 12])
                        )
                        is_it = last == first + 1 and is_alone and day in read_date(f"{text[start:end]} {day.year}")
                    if is_it:
                        yield tuple(range(starts[start], starts[end - 1] + 1))

    @cached_property
    def _text(self) -> str:
        return " ".join(self.witness.words)

    @cached_property
    def _parts(self) -> list[re.Match[str]]:
        """The runs of digits, and those of letters."""
        return list(re.finditer(r"\d+|[^\d\W][^\d\s.,/-]*", self._text))

    @cached_property
    def _word_at(self) -> list[int]:
        """For each character of the text, the position of its word."""
        return [at for at, word in enumerate(self.witness.words) for _ in range(len(word) + 1)]

    @cached_property
    def _letters(self) -> Letters:
        return Letters(self.witness)


def _copied_fields(record: Consensus, schema: Schema) -> dict[int, Scalar]:
    """The fields that must be printed, by position. A yes, a no or a choice among the schema's words is inferred."""
    return {
        at: field
        for at, field in enumerate(scalars(record.text))
        if not (isinstance(field.value, bool) or "enum" in schema.kinds_at(field.path) or is_blank(field.value))
        and bare(str(field.value))
    }
