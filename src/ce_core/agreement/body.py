"""Telling a page's body from what only some readers write: running lines, page numbers and the labels of charts.

A doubt about those is a remark. It holds no page back, and so costs no call to the expert. No text is removed for it.
"""

import regex

from ce_core.model.box import Box
from ce_core.model.numbers import is_amount
from ce_core.model.text import UNSPACED

_LONGEST_RUNNING_LINE = 120  # in characters
_PAGE_NUMBER = regex.compile(r"^\d{1,3}(?![\d.,:/)])|(?<![\d.,:/-])\d{1,3}$")
_MARGIN = 0.1  # of the page
_WORD = regex.compile(rf"{UNSPACED.pattern}{{2}}|(?<!\S)\p{{L}}[\p{{L}}\p{{M}}]+")
_FEWEST_WORDS = 4


def may_be_running(text: str, box: Box | None) -> bool:
    """Whether a text is short, has no amount, and lies wholly in the top or bottom margin."""
    is_in_the_margin = box is not None and (box.bottom < _MARGIN or box.top > 1 - _MARGIN)
    return is_in_the_margin and len(text) <= _LONGEST_RUNNING_LINE and not any(map(is_amount, text.split()))


def may_hold_a_page_number(line: str) -> bool:
    """Whether a page's first or last line is short, and starts or ends with a small whole number."""
    return len(line) <= _LONGEST_RUNNING_LINE and bool(_PAGE_NUMBER.search(line))


def is_prose_or_amount(text: str) -> bool:
    """A chart's labels are bare numbers, with few words among them."""
    words, pieces = len(_WORD.findall(text)), text.split()
    return (words >= _FEWEST_WORDS and 2 * words > len(pieces)) or any(map(is_amount, pieces))
