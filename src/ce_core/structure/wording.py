"""The features of a text alone. They describe its shape and not its words, so they carry over between languages."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ce_core.model.numbering import CAPTION, NUMBERINGS, numbering_of
from ce_core.model.numbers import is_table_figure
from ce_core.model.text import UNSPACED
from ce_core.structure.model import Features

_BULLET = re.compile(r"[•·∙●○◦▪▫■□◆◇♦❖►▶▸‣⁃➢➤→⇒✓✔]|[-–—−*+o](?= |$)")
_MARKER = re.compile(rf"{_BULLET.pattern}|[(\[（]?(?:\d{{1,3}}(?:\.\d{{1,2}})*|[A-Za-z]|[ivxIVX]{{2,4}})[.)\]）]")
_LOOSE_CAPTION = re.compile(
    r"(?:Tab|Fig|Abb|Exhibit|Chart|Listing|Algorithm|Табл|Рис|[图圖図表])\S* ?[A-Z]{0,2}-?[\dIVX]", re.I
)
_ABBREVIATED = re.compile(r"[a-z]\. ?\d")  # as in "p. 12"
_ADDRESS = re.compile(r"@\w|https?:|www\.")
_YEAR = re.compile(r"(?<![\d.,])(?:19|20)\d\d(?![.,]?\d)")
_BLANK_BESIDE_HAN = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) | (?=[\u3000-\u9fff\uff00-\uffef])")
_FORMS = {form: number for number, form in enumerate(NUMBERINGS, 1)}
_LIKE = dict(zip("。，、：；？！（）–—−“”‘’،", ".,,:;?!()---\"\"'',", strict=True))


class _Shapes(dict[int, str]):
    """For `str.translate`. A and a stand for letters by case, H for Chinese and the like, and b for other letters.

    0 stands for a digit, r for a raised mark and m for a sign of mathematics. Punctuation stands for itself.
    """

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in _LIKE:
            shape = _LIKE[character]
        elif character in "⁰¹²³⁴⁵⁶⁷⁸⁹⁽†‡∗":
            shape = "r"
        elif (category == "Sm" and character not in "=|~") or 0x391 <= code <= 0x3C9 or 0x1D400 <= code <= 0x1D7FF:
            shape = "m"
        elif category[0] in "LM":
            shape = "H" if UNSPACED.match(character) else {"Lu": "A", "Ll": "a"}.get(category, "b")
        else:
            shape = {"Nd": "0", "Sc": "$"}.get(category, character)
        self[code] = shape
        return shape


_SHAPES = _Shapes()


def is_marker(text: str) -> bool:
    """Whether a text is only a bullet, or a number such as "2." or "(a)"."""
    return bool(_MARKER.fullmatch(text))


def wording_of(texts: Sequence[str]) -> Features:
    rows = np.array([[*_wording(text).values()] for text in texts], np.float32).reshape(len(texts), len(_wording("")))
    return dict(zip(_wording(""), rows.T, strict=True))


@lru_cache(maxsize=2048)
def _wording(printed: str) -> dict[str, float]:
    text = printed if printed.isascii() else _BLANK_BESIDE_HAN.sub("", printed)
    shape = text.translate(_SHAPES).strip() or " "
    words, count, length = shape.split() or [" "], shape.count, len(shape) - shape.count(" ") or 1
    numbering, end = numbering_of(text)[0], shape.rstrip("\"'r")[-1:] or " "
    has_marker = bool(_MARKER.match(text))
    if _ABBREVIATED.match(text):
        numbering, has_marker = None, False
    first = next((each for each in shape[len(words[0]) * has_marker :] if each in "AaHb"), "")
    long = [word for word in words if len(word) > 3 and word[0] in "Aa"]
    return {
        "letters": len(shape) + count("H"),
        "words": len(words),
        "word_length": length / len(words),
        "single_letters": sum(word.strip("(),.0r") in ("a", "A", "m") for word in words) / len(words),
        "capitals": count("A") / max(1, count("A") + count("a")),
        "capitalised": sum(word[0] == "A" for word in long) / len(long) if long else -1,
        "alphabetic": (count("A") + count("a") + count("b") + count("H")) / length,
        "unspaced": count("H") / length,
        "digits": count("0") / length,
        "numbers": sum("0" in word and "aa" not in word and "H" not in word for word in words),
        "maths": (count("m") + count("=")) / length,
        "equals": count("="),
        "code_signs": sum(map(count, '{}[]_/\\#|`"*')) / length + (count("a(") + count("a.a") + count(" -")) / length,
        "commas": count(","),
        "stops": count("a. ") + count("H.") + count("b. "),
        "colon": shape.find(":"),
        "open_brackets": count("(") - count(")"),
        "is_figure": is_table_figure(text),
        "has_decimals": "0.0" in shape or "0,0" in shape or "%" in shape,
        "has_year": bool(_YEAR.search(text)),
        "has_address": bool(_ADDRESS.search(text)),
        "has_leader": "...." in shape or ". . ." in shape or "…" * 2 in shape,
        "has_blank": "___" in shape or "☐" in shape or "☑" in shape,
        "caption": bool(CAPTION.match(text)) + bool(_LOOSE_CAPTION.match(text)),
        "bullet": bool(_BULLET.match(text)) * (1 + (text[:1] not in "-–—−*+o")),
        "has_marker": has_marker,
        "numbering": _FORMS.get(numbering.form, len(_FORMS) + 1) if numbering else 0,
        "number_parts": numbering.parts if numbering else 0,
        "first_letter": "aHbA".find(first) if first else -1,
        "start": "aHbA0r([$-m".find(shape[0]),
        "end": "aHbA0)?!:.;,-{}".find(end),
        "ends_sentence": end in ".!",
        "ends_in_colon": end == ":",
        "last_word": len(words[-1]) if words[-1].islower() and end == "a" else 0,
    }
