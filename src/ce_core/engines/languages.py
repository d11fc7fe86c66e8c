"""Languages, their scripts, and the recognisers that read each script."""

from collections.abc import Iterable
from dataclasses import dataclass

import regex

BUNDLED_DETECTOR = "PP-OCRv6_det_small.onnx"
HAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\u30fc\uff01-\uff60]")
"""A character of Chinese or Japanese, or of their punctuation."""
LETTERS_LACKING = frozenset({"vie"})
"""Languages whose script the bundled recogniser reads, though its alphabet lacks some of their letters."""
RIGHT_TO_LEFT = frozenset({"Arabic", "Hebrew"})


@dataclass(frozen=True)
class Model:
    """One of RapidOCR's recognisers."""

    file: str
    scripts: frozenset[str]


BUNDLED = Model("PP-OCRv6_rec_small.onnx", frozenset({"Latin", "Han", "Hiragana", "Katakana"}))
OTHER_MODELS = tuple(
    Model(f"{prefix}_PP-OCRv5_rec_mobile.onnx", frozenset({script, "Latin"}))
    for prefix, script in [
        ("cyrillic", "Cyrillic"),
        ("el", "Greek"),
        ("korean", "Hangul"),
        ("th", "Thai"),
        ("devanagari", "Devanagari"),
        ("ta", "Tamil"),
        ("te", "Telugu"),
    ]
)

# Scripts by their Unicode names; each language as its two-letter code and Tesseract's code.
_LANGUAGES = {
    "Latin": """af:afr az:aze bs:bos ca:cat cs:ces cy:cym da:dan de:deu en:eng es:spa et:est eu:eus fi:fin fr:fra
        ga:gle gl:glg hr:hrv hu:hun id:ind is:isl it:ita la:lat lb:ltz lt:lit lv:lav mi:mri ms:msa mt:mlt nl:nld no:nor
        oc:oci pl:pol pt:por qu:que ro:ron sk:slk sl:slv sq:sqi sv:swe sw:swa tl:fil tr:tur uz:uzb vi:vie""",
    "Han Latin": "zh:chi_sim zh-tw:chi_tra",
    "Han Hiragana Katakana Latin": "ja:jpn",
    "Cyrillic": "be:bel bg:bul kk:kaz ky:kir mk:mkd mn:mon ru:rus sr:srp tg:tgk uk:ukr",
    "Greek": "el:ell",
    "Hangul": "ko:kor",
    "Thai": "th:tha",
    "Devanagari": "hi:hin mr:mar ne:nep sa:san",
    "Tamil": "ta:tam",
    "Telugu": "te:tel",
    "Arabic": "ar:ara fa:fas ur:urd",
    "Hebrew": "he:heb yi:yid",
}
_ENTRIES = [(*pair.split(":"), scripts) for scripts, pairs in _LANGUAGES.items() for pair in pairs.split()]
_LONG_CODES = {short: long for short, long, _ in _ENTRIES}
SCRIPTS = {long: frozenset(scripts.split()) for _, long, scripts in _ENTRIES}


def tesseract_codes(languages: str | Iterable[str]) -> list[str]:
    """Tesseract's codes for "fr", "eng+fra" or ["en", "fra"]. An unknown code is kept as it is."""
    names = regex.findall(r"[^+,\s]+", languages if isinstance(languages, str) else "+".join(languages))
    return list(dict.fromkeys(_LONG_CODES.get(name.lower(), name) for name in names))


def foreign_letters(text: str, scripts: frozenset[str]) -> int:
    """How many of the text's letters and digits belong to none of these scripts."""
    known = "".join(rf"\p{{{script}}}" for script in sorted(scripts))
    return len(regex.findall(rf"(?![\p{{Common}}{known}])[\p{{L}}\p{{Nd}}]", text))
