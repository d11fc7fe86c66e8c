"""When two readers' values for a field are the same value."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

import regex
from dateutil import parser

from ce_core.model.json_text import Json
from ce_core.model.numbers import MINUS_SIGNS, read_number

_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)\s*日?(?:[T ]00:00(?::00)?Z?)?")
_FILL_INS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # a date that lacks a part parses differently with each
_LONGEST_DATE = 60

_MINUS = f"[{MINUS_SIGNS}]"
_NEGATION = regex.compile(  # as in -$5, 5.00- and (5.00)
    rf"(?<![\w.,]){_MINUS}(?=\p{{Sc}}?\d)|(?<=\d[.,]\d\d){_MINUS}(?!\w)|\((?=\p{{Sc}}?[\d.,]+[.,]\d\d\))"
)
_BETWEEN_DIGITS = regex.compile(r"(?<=\d)(?![.,:/]\d)[^\w\p{Sc}%+<>]+(?=\d)")
_NEGATIVE, _APART = "\0", "\1"  # stand in for a sign and for a gap while punctuation is dropped
_MEANINGFUL = regex.compile(rf"(?<=\d)[.,:/](?=\d)|[\p{{L}}\p{{M}}\p{{N}}\p{{Sc}}%+<>{_NEGATIVE}{_APART}]")


class Unclear(NamedTuple):
    """Text in the place of a number or a date that has several `meanings`, or none that we can read."""

    written: str
    meanings: tuple[Json, ...]


def is_blank(value: Json) -> bool:
    """Readers say that a field is empty with null, "", "null", or a list or object of those."""
    if isinstance(value, str):
        return value.strip() in ("", "null")
    if isinstance(value, dict | list):
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    return value is None


def key_of(value: Json) -> str:
    """Equal for values that differ in case, blanks and punctuation only.

    Whatever changes a number does count: its sign in any notation, a decimal mark, and a gap between digits.
    """
    if is_blank(value):
        return ""
    if isinstance(value, float | int) and not isinstance(value, bool):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = unicodedata.normalize("NFC", str(value)).casefold()
    if text.isalnum():
        return text
    marked = _NEGATION.sub(_NEGATIVE, _BETWEEN_DIGITS.sub(_APART, text))
    key = "".join(_MEANINGFUL.findall(marked)).replace(_APART, "_").replace(_NEGATIVE, "-")
    if any(number < 0 for number in read_number(str(value))):
        key = "-" + key.replace("-", "")
    return key or text.strip()


def read_date(text: str) -> list[date]:
    """The days that a whole text may mean. 03/04/2021 has two, and so has 15.06.68, which lacks its century."""
    if found := _YEAR_FIRST.fullmatch(text.strip()):
        with suppress(ValueError):
            return [date(*map(int, found.groups()))]
        return []
    days = []
    for day_first in (True, False) if len(text) <= _LONGEST_DATE else ():
        with suppress(ValueError, ArithmeticError):
            day, again = (parser.parse(text, default=each, dayfirst=day_first, ignoretz=True) for each in _FILL_INS)
            if day == again:
                years = [day.year] if f"{day.year:04}" in text else [2000 + day.year % 100, 1900 + day.year % 100]
                for year in years:
                    days.append(day.date().replace(year=year))
    return list(dict.fromkeys(days))


def with_first_meanings(value: Json) -> Json:
    """Plain JSON again: each `Unclear` as its first meaning, or as it was written if it has none."""
    if isinstance(value, Unclear):
        return next(iter(value.meanings), value.written)
    if isinstance(value, dict):
        return {key: with_first_meanings(each) for key, each in value.items()}
    return list(map(with_first_meanings, value)) if isinstance(value, list) else value
