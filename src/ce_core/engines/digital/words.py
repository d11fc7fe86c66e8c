"""From a page's glyphs to words, by the gaps between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from statistics import median_low

from ce_core.engines.digital.glyphs import Glyph
from ce_core.model.box import Box
from ce_core.model.text import UNSPACED
from ce_core.model.word import Word
from ce_core.structure.page import is_fixed_pitch

# In ems.
LEAST_SPACE = 0.05  # a narrower gap is none, whatever the file says
_KERN = 0.07  # within one font or before punctuation, a narrower gap is kerning: TeX puts 0.056 before a j
_LISTING_PADDING = 0.3  # in a code listing, a gap under half a letter's width is padding and no blank
_SPACE = 0.2  # a wider gap parts words. Between the two, the places of the glyphs can't tell, and PDFium decides.
WIDE_SPACE = 0.6  # a gap that parts words even in widely spaced type

_LEFT, _RIGHT, _SIZE, _TEXT, _FINDING = map(attrgetter, ("left", "right", "typeface.size", "text", "finding"))


@dataclass(eq=False)
class SetWord:
    """A word as it is set on the page. In a script without blanks, it runs to the next gap.

    Attributes:
        glyphs: In the order of reading.
        read: The word as an engine read it, if it stands in a picture.
        anchor: Only for a word that was assembled from glyphs which do not follow each other on a line, and so has
            one reading alone: the glyph whose size and baseline it takes.
        formula: The number of the formula that it is part of.
        verdict: Has its confidence, cause and alternatives; None without evidence.
    """

    glyphs: list[Glyph]
    read: Sequence[Word] = ()
    anchor: Glyph | None = None
    formula: int | None = None
    verdict: Word | None = None

    def __post_init__(self) -> None:
        # The size and baseline are those of the word's main part, and not of a raised mark.
        self.left: float = min(map(_LEFT, self.glyphs))
        self.right: float = max(map(_RIGHT, self.glyphs))
        main = self.anchor or max(self.glyphs, key=_SIZE)
        self.size, self.baseline, self.angle = main.typeface.size, main.baseline, main.typeface.angle
        self.em, self.text = main.typeface.width, "".join(map(_TEXT, self.glyphs))

    @property
    def finding(self) -> int:
        """The worst of its glyphs' findings."""
        return int(max(map(_FINDING, self.glyphs)))

    def figure_among(self, figures: Sequence[Box]) -> Box | None:
        """The figure in whose picture the word was read, if any."""
        place = self.read[len(self.read) // 2].box if self.read else None
        return next((box for box in figures if box.holds(*place.centre)), None) if place else None


def grouped(glyphs: Sequence[Glyph]) -> list[SetWord]:
    """The glyphs as words, in the file's order."""
    words: list[list[Glyph]] = [list(glyphs[:1])]
    for at, (before, glyph) in enumerate(pairwise(glyphs), 1):
        touches = before.baseline == glyph.baseline and -1 < glyph.left - before.right < _SPACE * glyph.typeface.width
        if (touches and before.run == glyph.run) or _is_one_word(glyphs, at):
            words[-1].append(glyph)
        else:
            words.append([glyph])
    return [SetWord(sorted(word, key=lambda glyph: glyph.left + glyph.right)) for word in words if word]


def _is_one_word(glyphs: Sequence[Glyph], at: int) -> bool:
    """Whether the glyph at this index goes on with the word of the one before it."""
    before, after = glyphs[at - 1], glyphs[at]
    (smaller, larger), has_blank = sorted((before.typeface.size, after.typeface.size)), before.run != after.run
    if before.typeface.angle != after.typeface.angle or abs(before.baseline - after.baseline) > min(
        0.55 * larger, 1.05 * smaller
    ):
        return False
    gap = _gap(before, after)
    if UNSPACED.match(before.text[-1]) or UNSPACED.match(after.text[0]):
        return gap < 0.45  # word processors put a quarter of an em between a number and a Chinese character
    if has_blank:
        least = _KERN if before.typeface == after.typeface or not after.text.isalnum() else LEAST_SPACE
        return after.left > before.left and ((gap < least and before.has_known_width) or _is_padding(glyphs, at))
    own = [glyph for glyph in glyphs[max(0, at - 3) : at + 3] if glyph.run == after.run]
    return gap < min(WIDE_SPACE, _SPACE + max(0, _letter_spacing(own, after)))


def _is_padding(glyphs: Sequence[Glyph], at: int) -> bool:
    """Whether a blank that PDFium inferred before this glyph is only the padding of a code listing.

    LaTeX spreads a listing's letters to fit a grid, which leaves gaps around punctuation, as in "gnu . org".
    """
    before, after = glyphs[at - 1], glyphs[at]
    if after.follows_a_blank or not all(is_fixed_pitch(each.typeface.font) for each in (before, after)):
        return False
    return _gap(before, after) < _LISTING_PADDING and _letter_spacing(glyphs[max(0, at - 13) : at + 13], after) > 0.02


def _letter_spacing(near: Sequence[Glyph], glyph: Glyph) -> float:
    """The usual gap between the letters of a glyph's font in PDFium's words near it, in ems. Its own gap is left out.

    It is not the widest, since Ghostscript sets the blanks around the "a" of "is a word" as spacing between letters.
    """
    pairs = ((a, b) for a, b in pairwise(near) if a.run == b.run and b.typeface == glyph.typeface and b is not glyph)
    return median_low([_gap(*pair) for pair in pairs] or [0])


def _gap(one: Glyph, other: Glyph) -> float:
    """In ems. Right-to-left text comes in either order."""
    return max(other.left - one.right, one.left - other.right) / max(one.typeface.width, other.typeface.width)


def main_angle(words: Iterable[SetWord]) -> int:
    """The quarter turn, in degrees, at which most of the text runs."""
    by_angle, counts = defaultdict[int, int](int), Counter[int]()
    for word in words:
        by_angle[word.angle] += len(word.glyphs)
    for angle, count in by_angle.items():
        counts[round(angle / 90) % 4 * 90] += count
    return counts.most_common(1)[0][0]
