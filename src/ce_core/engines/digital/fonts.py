"""The print as a check on a text layer's fonts.

A layer gives a text for each glyph of each font. If that text is wrong, it is wrong wherever the glyph is printed. So
an engine reads each glyph once, and the finding holds for the whole file. Glyphs are told apart by their outlines as
well as by their text: a font that gives "1" for both its 1 and its 7 has two glyphs to check.
"""

import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
import regex
from rapidfuzz.distance import Hamming, Levenshtein

from ce_core.engines.digital.glyphs import Glyph, direction, glyphs_of, upright
from ce_core.engines.digital.lines import reads_backwards, turned_round
from ce_core.engines.digital.words import SetWord
from ce_core.engines.languages import foreign_letters
from ce_core.engines.lines import CLEAR, LineBox, Pixels, Token
from ce_core.model.numbers import has_digit
from ce_core.model.text import BULLETS, ILLEGIBLE
from ce_core.pages.characters import Shape
from ce_core.pages.digital import DigitalPage

if TYPE_CHECKING:
    from ce_core.engines.views import Engine, View

_NEIGHBOURS = 0, 2, 6  # on each side of a glyph, in its first look and in each further one
# The recogniser's time grows with the width that it is shown, and even the thinnest letter needs about 8 pixels.
_SQUEEZE, _ROOM = 0.2, 5  # in the first look, a glyph gets this share of its width, and so many pixels more
_STRETCH = 1.0, 0.7, 1.0  # of a whole row's width, in each look
_STRIP = 32  # the glyphs that are read at once
_GARBLED = 0.5  # a font is garbled if no more than this share of its letters is read as the layer has them
_MOST_REMEMBERED = 100_000

_RELIABLE = regex.compile(r"[!-~\p{Latin}\p{Pd}\p{Sc}−]+")  # an engine that clearly reads these otherwise is right
_FAMILIAR = frozenset(filter(str.isalpha, map(chr, range(0x17F)))) - set("ªµº")  # an engine tells these letters apart
_ORNAMENT = regex.compile(r"[^\p{L}\p{N}\p{Sm}\p{Sc}\p{Pd}.,:%/()]")  # engines spell these in many ways, or skip them
_ANY_ORNAMENT = "·"
_LOOK_ALIKES = str.maketrans("i|!ı∣×−‐‑‒–—―∗⋅∙∼⁄", "lllllx-------···~/")
_DIGITS_AS_LETTERS = str.maketrans("10", "lo")

_confirmed: set[Shape] = set()  # of all files, since most files use the same few fonts


class Finding(IntEnum):
    """What the print says of a glyph's text, from best to worst."""

    CONFIRMED = 0
    UNCONFIRMED = 1  # the engine skipped it, or it is a symbol that the engine may not know
    UNCHECKED = 2  # no engine at hand reads its script
    SUSPECT = 3  # the engine clearly read something else, or could not read a digit, or the file gives no text


Sample = Sequence[Glyph]
"""Neighbouring glyphs of one word."""


@dataclass
class FontChecker:
    """Checks the pages of one file, and remembers each glyph's finding."""

    engines: Sequence["Engine"]
    _findings: dict[tuple[str, Shape], Finding] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def check(self, words: Sequence[SetWord], page: DigitalPage) -> None:
        """Give each glyph that the print does not confirm its `finding`."""
        places: dict[tuple[str, Shape], list[tuple[SetWord, Glyph]]] = defaultdict(list)
        for word in words:
            for glyph in word.glyphs:
                if (shape := glyph.shape) and shape not in _confirmed:
                    places[glyph.typeface.font, shape].append((word, glyph))
        # A lone Greek letter is a symbol, which the first engine may know. Whole words need an engine for their script.
        foreign = {font for (font, _), [(word, _), *_] in places.items() if self._is_foreign(word.text)}
        found, new = dict[tuple[str, Shape], Finding](), {}
        with self._lock:
            for key, own in places.items():
                if ILLEGIBLE in (text := own[0][1].text):
                    found[key] = Finding.SUSPECT
                elif (key[0] in foreign or text.isdecimal()) and not self.engine_for(text):
                    found[key] = Finding.UNCHECKED
                elif key not in self._findings:
                    new[key] = own
            self._findings |= zip(new, self._read(list(new.values()), page), strict=True)
            found = {key: found.get(key) or self._findings[key] for key in places}
        failed = {key: finding for key, finding in found.items() if finding}
        garbled = self._garbled(words, failed) if failed else set()
        for key, own in places.items():
            for _, glyph in own if key in failed or key[0] in garbled else ():
                glyph.finding = Finding.SUSPECT if key[0] in garbled else failed[key]
        if len(_confirmed) > _MOST_REMEMBERED:
            _confirmed.clear()
        _confirmed.update(
            [shape for font, shape in places.keys() - failed.keys() if shape.outline and font not in garbled]
        )

    def engine_for(self, text: str) -> "Engine | None":
        return next((each for each in self.engines if not _foreign_letters(text, each.scripts)), None)

    def _is_foreign(self, word: str) -> bool:
        return all(_foreign_letters(word, each.scripts) > 2 for each in self.engines)

    def _garbled(self, words: Sequence[SetWord], failed: dict[tuple[str, Shape], Finding]) -> set[str]:
        texts = {(glyph.typeface.font, glyph.shape): glyph.text for word in words for glyph in word.glyphs}
        letters = [key for key, text in texts.items() if text.isalpha() and self.engine_for(text)]
        total = Counter(font for font, _ in letters)
        # The few letters of a mathematical font may all be strange to the engine.
        wrong = Counter(
            key[0] for key in letters if key in failed and (total[key[0]] > 12 or failed[key] == Finding.SUSPECT)
        )
        return {font for font, count in wrong.items() if total[font] > 3 and count > _GARBLED * total[font]}

    def _read(self, glyphs: list[list[tuple[SetWord, Glyph]]], page: DigitalPage) -> Iterator[Finding]:
        """The finding on each glyph, of which all the places on the page are given.

        The first look is at the new glyphs alone, side by side, which is quickest. Any that fails is then read among
        its neighbours, in another word and view each time. Only those looks can speak against a glyph.
        """
        misread: dict[int, list[str]] = {at: [] for at in range(len(glyphs))}
        for look, reach in enumerate(_NEIGHBOURS):
            by_engine = defaultdict(list)
            for at in misread:
                word, glyph = glyphs[at][(0, -1, len(glyphs[at]) // 2)[look]]
                engine = self.engine_for(word.text) or self.engine_for(glyph.text) or self.engines[0]
                if look < 2 or misread[at] or glyph.text.isalnum():
                    by_engine[engine].append((at, glyph, _around(glyph, word, reach if _reads_any_row(engine) else 6)))
            for engine, asked in by_engine.items():
                results = _compared_with_print([sample for *_, sample in asked], page, engine, look)
                for at, glyph, _ in asked:
                    if (seen := results.get(id(glyph))) is None:
                        del misread[at]
                    elif seen and look:
                        misread[at].append(seen)
        for at, places in enumerate(glyphs):
            yield _finding(places, misread[at], page) if at in misread else Finding.CONFIRMED


def _finding(places: Sequence[tuple[SetWord, Glyph]], misread_as: Sequence[str], page: DigitalPage) -> Finding:
    """For a glyph that was never read as its text."""
    glyph = places[0][1]
    if len(misread_as) > 1 and "".join(misread_as).isdecimal() and any(has_digit(word.text) for word, _ in places):
        return Finding.SUSPECT if _is_set_as_a_digit(glyph, page) else Finding.UNCONFIRMED
    text, own = glyph.text, _folded(glyph.text).translate(_DIGITS_AS_LETTERS)
    others = [each for each in misread_as if _folded(each).translate(_DIGITS_AS_LETTERS) != own]
    if (len(others) > 1 and _RELIABLE.fullmatch(text)) or (text.isdecimal() and len(others) == len(misread_as)):
        return Finding.SUSPECT
    # Engines skip a point or a dash that stands alone, but its size and place show what it is.
    left, top, right, bottom = upright(page.characters.box(glyph.row or 0), page, glyph.typeface.angle)
    width, height, rise = (each / glyph.typeface.size for each in (right - left, bottom - top, glyph.baseline - bottom))
    is_a_bullet = text in BULLETS and height < 1.5 * width
    fits = {
        ".": max(width, height) < 0.25 and abs(rise) < 0.06,
        ",": width < 0.25 and height < 0.4 and rise < -0.08,
        "-": 2 * height < width and 0.1 < rise < 0.4,
        _ANY_ORNAMENT: not others and (height < 0.4 or is_a_bullet),  # low ones are quotes or dots
        "l": text == "|" and width < 0.15 and height > 0.7,
    }
    return Finding.CONFIRMED if fits.get(own) else Finding.UNCONFIRMED


def _is_set_as_a_digit(glyph: Glyph, page: DigitalPage) -> bool:
    """Whether a glyph's width supports an engine that read it as a digit, which engines often do next to digits.

    They can't tell l from 1 or O from 0. For those the width is the only proof, and a monospaced font gives none.
    """
    own = glyph.right - glyph.left
    widths = {each.text: each.right - each.left for each in glyphs_of(page) if each.typeface == glyph.typeface}
    fits = [abs(width - own) < own / 20 for text, width in widths.items() if text.isdecimal()]
    if _folded(glyph.text) in ("l", "o"):
        return any(fits) and min(widths.values()) < 0.8 * own
    return any(fits) or not fits


@cache
def _foreign_letters(text: str, scripts: frozenset[str] | None) -> int:
    return 0 if scripts is None or text.isascii() else foreign_letters(text, scripts)


def _reads_any_row(engine: "Engine") -> bool:
    """Whether an engine reads letters that form no word. Tesseract does not."""
    from ce_core.engines.recogniser import RapidOCR  # the engines need the `local` extra

    return isinstance(engine, RapidOCR)


def _around(glyph: Glyph, word: SetWord, reach: int) -> Sample:
    """A glyph with its neighbours on the same level, so that a raised mark is read as large as other text.

    The sample stops at a subscript or superscript. The engine would see that too, and its neighbour would seem misread.
    """
    if not reach:
        return [glyph]
    size, y = glyph.typeface.size, glyph.baseline
    at = next(at for at, each in enumerate(word.glyphs) if each is glyph)

    def is_level(other: Glyph) -> bool:
        return abs(other.typeface.size - size) + abs(other.baseline - y) < size / 4

    before, after = ([*takewhile(is_level, side)][:reach] for side in (word.glyphs[:at][::-1], word.glyphs[at + 1 :]))
    return [*reversed(before), glyph, *after]


def read_print(
    rows: Sequence[Sequence[Sample]], page: DigitalPage, engine: "Engine", view: "View", *, is_squeezed: bool = False
) -> list[list[Token]]:
    """What an engine reads in each row of samples. They are cut from the page's text, and pasted side by side."""
    from ce_core.engines.views import LineImage  # it needs OpenCV, as the engines do

    lines = []
    for row in rows:
        pieces = [_picture_of(sample, page, view.height, is_squeezed) for sample in row]
        strip = np.dstack([np.hstack(pieces)] * 3)
        height, width, _ = strip.shape
        lines.append(LineImage(strip, LineBox((width - 1) / 2, (height - 1) / 2, width, height)))
    return engine.read(lines, view)


def _picture_of(sample: Sample, page: DigitalPage, height: int, is_squeezed: bool) -> Pixels:
    """The sample's print in black: level, so many pixels high, and with a gap at each end."""
    import cv2

    main = max(sample, key=lambda glyph: glyph.typeface.size)
    face, left, right = main.typeface, min(glyph.left for glyph in sample), max(glyph.right for glyph in sample)
    (cos, sin), top, step = direction(face.angle), main.baseline - 0.95 * face.size, 1.25 * face.size / height
    to_page = page.scale * np.array([[cos, -sin], [sin, cos]]) @ [[step, 0, left], [0, step, top]] - (0, 0, 0.5)
    letters = sum(len(glyph.text) for glyph in sample)
    width = min(max(2, round((right - left) / step)), height * (letters + len(sample)))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    ink = 255 - cv2.warpAffine(page.text_alone, to_page, (width, height), flags=flags, borderValue=(255,))
    if is_squeezed:
        width = round(_SQUEEZE * width) + _ROOM * (2 * letters - 1)  # a ligature's letters need room between them
        ink = cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA)
    ink = cv2.convertScaleAbs(ink, alpha=255 / max(32, int(ink.max())))
    gap = 1 if is_squeezed else height // 3
    return np.asarray(255 - cv2.copyMakeBorder(ink, 0, 0, gap, gap, cv2.BORDER_CONSTANT))


def _compared_with_print(samples: list[Sample], page: DigitalPage, engine: "Engine", look: int) -> dict[int, str]:
    """By their ids, the glyphs that were not read as the layer has them, with any text that is clear in their place."""
    rows: list[list[Sample]] = []
    for sample in samples:
        if not rows or not _reads_any_row(engine) or sum(map(len, rows[-1])) + len(sample) > _STRIP:
            rows.append([])
        rows[-1].append(sample)
    seen: dict[int, str] = {}
    view, is_squeezed = engine.views[look % len(engine.views)], not look and _reads_any_row(engine)
    if _reads_any_row(engine):
        view = replace(engine.views[0], stretch=_STRETCH[look], is_quick=not look)
    for row, tokens in zip(rows, read_print(rows, page, engine, view, is_squeezed=is_squeezed), strict=True):
        glyphs = [glyph for sample in row for glyph in sample]
        if reads_backwards("".join(glyph.text for glyph in glyphs)):
            glyphs = turned_round(glyphs)
        seen |= _compared(glyphs, tokens, is_alone=not look)
    return seen


def _compared(glyphs: Sequence[Glyph], tokens: Sequence[Token], *, is_alone: bool) -> Iterator[tuple[int, str]]:
    """`is_alone` if the glyphs were pasted together one by one, so that no word guides the engine."""
    claimed = [(letter, glyph) for glyph in glyphs for letter in _folded(glyph.text)]
    read = [(letter, token) for token in tokens for letter in _folded(token.text)]
    ours, theirs = ("".join(letter for letter, _ in side) for side in (claimed, read))
    edits = Levenshtein.editops(ours, theirs)
    if len(ours) == len(theirs) and Hamming.distance(ours, theirs) <= len(edits):
        edits = Hamming.editops(ours, theirs)  # swapped digits would otherwise be aligned as one lost and one added
    if 2 * len(edits) > len(ours) > 4:  # among so many differences, a match may be chance
        yield from ((id(glyph), "") for glyph in glyphs)
    for kind, at, other in ((edit.tag, edit.src_pos, edit.dest_pos) for edit in edits):
        if kind != "replace":  # so may one next to a letter that is lost or added
            yield from ((id(each), "") for _, each in claimed[max(0, at - 1) : at + 1 + (kind == "delete")] if is_alone)
        if kind == "insert" and read[other][1].probability >= CLEAR and theirs[other].isalnum():
            yield from ((id(each), theirs[other] * 2) for _, each in claimed[max(0, at - 1) : at + 1])  # in a ligature
        elif kind != "insert":
            is_clear = kind == "replace" and read[other][1].probability >= CLEAR
            yield id(claimed[at][1]), read[other][1].text if is_clear else ""
    matches = ((each.a + step, each.b + step) for each in edits.as_matching_blocks() for step in range(each.size))
    pairs = [(claimed[at][1], read[other][1].text) for at, other in matches]
    yield from ((id(glyph), "") for glyph in _in_another_form(pairs))


def _in_another_form(pairs: Sequence[tuple[Glyph, str]]) -> list[Glyph]:
    """The glyphs that were read in another case or with another accent, and an i that was read as l or the reverse."""
    differing = [
        (glyph, read)
        for glyph, read in pairs
        if glyph.text != read and {glyph.text, read} != {"I", "l"} and {glyph.text, read} <= _FAMILIAR
    ]
    # A font of capitals or small capitals has them in the places of the small letters.
    raised = {(glyph.typeface.font, read) for glyph, read in differing if read == glyph.text.upper()}
    capitals = Counter(font for font, _ in raised)
    return [glyph for glyph, read in differing if capitals[glyph.typeface.font] < 2 or read != glyph.text.upper()]


@cache
def _folded(text: str) -> str:
    """Without case, accents and blanks. An engine that differs only in those may doubt a glyph, but not replace it."""
    letters = (each for each in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(each))
    return _ORNAMENT.sub(_ANY_ORNAMENT, "".join("".join(letters).split()).translate(_LOOK_ALIKES))
