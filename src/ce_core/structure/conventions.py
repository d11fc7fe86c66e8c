"""The few conventions of print that a rule still tells better than the model, on real pages."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ce_core.agreement.arrays import Bools
from ce_core.model.numbering import NUMBERINGS
from ce_core.structure.model import Features
from ce_core.structure.page import Frame, Phrase
from ce_core.structure.segments import Segments

_MINOR_FORMS = [1 + list(NUMBERINGS).index(form) for form in ("(一)", "1、", "(1)", "①")]
_ENTRY = re.compile(r"(?:\. ?){5}(?:\d{1,3}|[ivx]{1,6})$")  # a dot leader and a page's number
_TILL_ROLL = 21  # its greatest width, in line heights


def is_a_minor_heading(block: Features) -> Bools:
    """Chinese reports number their lower headings as they do list items, and set them in the body's type.

    An item stands next to its like, and ends as a sentence does. In scans, such lines are more often exercises.
    """
    is_numbered = np.isin(block["all_numbering"], _MINOR_FORMS) & (block["all_unspaced"] > 0.3) & (block["weight"] > 0)
    is_a_title = (block["lines"] == 1) & (block["all_end"] < 6) & (block["all_stops"] == 0) & (block["all_colon"] < 0)
    return np.asarray(is_numbered & is_a_title & ~(block["form_as_last"] | block["form_as_next"]))


def is_no_table(segments: Segments) -> Bools:
    """Code among other text lines up too. A scanned till receipt's columns change from line to line."""
    own = segments.features
    is_code = own["fixed_pitch"] & (own["font_share"] < 0.5) & (own["rules_near"] == 0)
    is_narrow = own["page_width"] < _TILL_ROLL and own["page_shape"] > 1.25
    return np.asarray(is_code | (is_narrow and segments.is_scan and own["frame_walls"].max() < 0.8))


def entries_of_contents(lines: Sequence[Phrase]) -> set[Phrase]:
    """The lines of a table of contents. Each is whole, though its number, title and page stand in columns.

    A chapter's entry often has no leader, so lines that end in a number count too, among and next to those with one.
    """

    def is_an_entry(line: Phrase) -> bool:
        return bool(_ENTRY.search(line.text)) or line.words[-1].text.isdecimal()

    if len(led := [at for at, line in enumerate(lines) if _ENTRY.search(line.text)]) < 3:
        return set()
    before, among, after = lines[: led[0]], lines[led[0] : led[-1]], lines[led[-1] :]
    return {*takewhile(is_an_entry, reversed(before)), *filter(is_an_entry, among), *takewhile(is_an_entry, after)}


def heads_columns(segments: Segments, table: Frame) -> Bools:
    """A line right above a table heads its columns if the rule under it spares the labels. A caption's rule doesn't."""
    own, gap = segments.features, (table.top - segments.bottom) / segments.size
    is_above = (
        (gap > -0.5) & (gap < 1.5) & (segments.left > table.left) & (segments.right < table.right + segments.size)
    )
    return np.asarray(is_above & (own["rule_below"] < 1.2) & (own["rule_below_inset"] > 4))
