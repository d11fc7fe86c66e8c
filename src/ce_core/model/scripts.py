"""Facts about writing systems."""

import regex

UNSPACED = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\u3001-\u303f\u30fc\uff01-\uff60]"
)
"""A character of a script that puts no blanks between words, or of its punctuation."""
