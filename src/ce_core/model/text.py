"""Small facts about text, shared by every layer."""

import regex

UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\u3001-\u303f\u30fc\uff01-\uff60]"
)
"""A character of a script that puts no blanks between words, or of its punctuation."""

ILLEGIBLE = "\N{REPLACEMENT CHARACTER}"
"""Stands for ink, or a character, that could not be read."""

BLACKED_OUT = "█"
"""Stands for a black bar over words."""

STRIKE = "~~"
"""Stands before and after words that are struck out, as in Markdown."""

BULLETS = "•·●○◦▪■◆❖►▶▸▷‣➢➤"
"""The signs that open a list's item, and mean nothing else there."""

TICKED, CROSSED, UNTICKED = "☑", "☒", "☐"

_UNSTORABLE = regex.compile("[\0\ud800-\udfff]")
_RAISED = str.maketrans("0123456789+-−–=()abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# Controls other than tab and line feed, overrides of the writing direction, and undecodable bytes of file names.
CONTROLS = regex.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
LONGEST_QUOTE = 80


def storable(text: str) -> str:
    """The text at the same length, without NUL, which Postgres rejects, or halves of characters, which UTF-8 does."""
    return _UNSTORABLE.sub(ILLEGIBLE, text)


def raised(mark: str) -> str:
    """A footnote mark or exponent in Unicode's superscripts, so that "220¹" can never be taken for 2201."""
    return mark.translate(_RAISED)


def lowered(index: str) -> str:
    """An index with its digits in Unicode's subscripts, so that "101₂" can never be taken for 1012."""
    return index.translate(_LOWERED)


def without_controls(text: str) -> str:
    """The text at the same length, with nothing in it that a terminal would obey."""
    return CONTROLS.sub(lambda found: " " if found[0] in "\r\v\f" else ILLEGIBLE, text)


def one_line(text: str) -> str:
    return " ".join(without_controls(text).splitlines())


def quoted(passage: str) -> str:
    """A passage for a note: on one line, and shortened."""
    line = " ".join(passage.split())
    return f"“{line}”" if len(line) <= LONGEST_QUOTE else f"“{line[:LONGEST_QUOTE]}…”"
