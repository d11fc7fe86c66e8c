"""Numbers and dates in the many ways that they are written. What is ambiguous has several values."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from dateutil import parser

from ce_core.model.json_text import Json

_UNIT = r"(?:[^\W\d]{1,3}\.?|[^\w\s.,()+−–-])"
_AMOUNT = re.compile(
    rf"(?P<open>\()?\s*(?P<sign>[-−–+])?\s*{_UNIT}{{0,2}}\s*(?P<later>[-−–])?(?P<digits>[.,]?\d[\d.,'’\s]*?)"
    r"\s*(?:[A-Z]{2,3}|[^\w\s.,()+−–-])?\s*(?P<last>[-−–])?\s*(?(open)\))"
)
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}"
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)\s*日?(?:[T ]00:00(?::00)?Z?)?")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)  # a part that a date lacks shows as a difference
_LOOSE = re.compile(r"(?<!\w)[-−–](?=\d)|(?<=\d)[.,:/](?=\d)|[^\W_]|[%$€£¥+<>]")


def is_blank(value: Json) -> bool:
    """Readers say that there is nothing in all of these ways."""
    if isinstance(value, str):
        return value.strip() in ("", "null")
    if isinstance(value, dict | list):
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    return value is None


def key_of(value: Json) -> str:
    """Equal for values that differ in case, blanks and punctuation only. A sign or a decimal point does count."""
    if is_blank(value):
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return "".join(_LOOSE.findall(_with_marks(text))) or text.strip()


def _with_marks(text: str) -> str:
    """Folded so that the accents and vowel signs which have no letter of their own still count."""
    folded = unicodedata.normalize("NFC", text).casefold()
    return (
        folded
        if folded.isascii()
        else "".join(f"{ord(c)}m" if unicodedata.category(c)[0] == "M" else c for c in folded)
    )


def numbers_in(text: str) -> list[Decimal]:
    """What a text such as "$1,234.50" or "(12,00 €)" may mean. "1,234" has two values, and "n/a" none."""
    if not (found := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip())):
        return []
    digits, values = re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d))", "", found["digits"]), []
    for point, comma in (".,", ",."):
        whole = _GROUPED.format(re.escape(comma))
        if re.fullmatch(rf"(?:{whole}|\d*)(?:{re.escape(point)}\d*)?", digits):
            values.append(Decimal(digits.replace(comma, "").replace(point, ".")))
    is_negative = found["open"] or found["later"] or found["last"] or (found["sign"] or "+") != "+"
    return list(dict.fromkeys(-value if is_negative else value for value in values))


def dates_in(text: str) -> list[date]:
    """What a text may mean. 03/04/2021 has two values, and one without a day or a year has none."""
    if found := _YEAR_FIRST.fullmatch(text.strip()):
        with suppress(ValueError):
            return [date(*map(int, found.groups()))]
        return []
    values = []
    for day_first in (True, False):
        with suppress(ValueError, OverflowError):
            first, second = (parser.parse(text, default=each, dayfirst=day_first, ignoretz=True) for each in _DEFAULTS)
            values += [first.date()] * (first == second)
    return list(dict.fromkeys(values))
