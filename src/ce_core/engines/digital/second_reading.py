"""Every word of a digital page is read twice: by the places of its glyphs, and by PDFium's own text of the page.

A word is sure if the two agree and the print confirms its glyphs. Where they differ, or a glyph is suspect, an engine
reads that crop of the print, and the readings are put to the ordinary vote.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import is_not

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.method import Method
from ce_core.agreement.tasks import TEXT
from ce_core.engines.digital.fonts import Finding, FontChecker, read_print
from ce_core.engines.digital.glyphs import Glyph, upright
from ce_core.engines.digital.words import WIDE_SPACE, SetWord
from ce_core.engines.lines import LEGIBLE, Token, text_of
from ce_core.model.direction import RIGHT_TO_LEFT
from ce_core.model.doubts import Cause
from ce_core.model.reading import Reading
from ce_core.model.text import UNSPACED
from ce_core.model.word import Alternative, Word
from ce_core.pages.digital import DigitalPage
from ce_core.readers.text_layer import TextLayer

SURE = 0.995
"""The confidence of a word on which all the evidence agrees. Both readings share PDFium, so it is not 1."""

# Each is a little below the share of such words that were right in a model-labelled sample: 41 of 50 in formulas,
# 32 of 50 unconfirmed ones, about 2 of 35 refuted ones, and 49 of 59 labels.
_ASSEMBLED = 0.75  # only we could put the word together: it is doubtful, and holds nothing back
_UNCONFIRMED = 0.6  # the print does not confirm one of its glyphs, or gave another in its place
_REFUTED = 0.1  # the print speaks against the word, and gives nothing better
_LONGEST_CROP = 40  # in glyphs
_SURE_WORD = Word("", 0, 0, SURE)
_VOTE = Method(task=replace(TEXT, covers_page=False))


def with_evidence(words: Sequence[SetWord], page: DigitalPage, checker: FontChecker) -> list[SetWord]:
    """The words, each with its `verdict`. Their glyphs must have their findings. The vote may part or join words."""
    settled: list[SetWord] = []
    for stretch, is_disputed in _stretches(words):
        worst = max([glyph.finding for word in stretch for glyph in word.glyphs])
        if stretch[0].formula is not None:  # its characters are on several levels, and their order is a guess
            settled += _judged(stretch, _ASSEMBLED, Cause.LONE_WORD)
        elif worst == Finding.UNCHECKED:
            settled += stretch
        elif worst == Finding.SUSPECT or is_disputed:
            settled += _voted(stretch, page, checker, is_suspect=worst == Finding.SUSPECT)
        elif worst:
            settled += _judged(stretch, _UNCONFIRMED, Cause.UNSURE_ENGINE)
        elif stretch[0].anchor:
            settled += _judged(stretch, _ASSEMBLED, Cause.LONE_WORD)
        else:
            stretch[0].verdict = _SURE_WORD
            settled += stretch
    return settled


def verdict_on(part: SetWord, word: SetWord) -> Word | None:
    """A run of Chinese is one `SetWord`, and a doubt about one of its glyphs does not reach the others."""
    is_apart = part is not word and word.verdict and word.finding and not part.finding and word.formula is None
    return _SURE_WORD if is_apart else word.verdict


def _judged(words: list[SetWord], confidence: float, cause: Cause) -> list[SetWord]:
    for word in words:
        word.verdict = replace(word.verdict or _SURE_WORD, confidence=confidence, cause=cause)
    return words


def cut_off(words: list[SetWord], page: DigitalPage) -> list[SetWord]:
    """Doubt and return the words that lack a character.

    A word that goes on out of sight, as at the edge of a cell, gets an ellipsis there. Another stands beside a glyph
    that shows, but is not among the page's characters.
    """
    has_text = page.characters.texts.astype(bool)
    ends = {at for at in np.flatnonzero(has_text[:-1] != has_text[1:]).tolist() if _touches_the_next(at, page)}
    starts = {at + 1 for at in ends}
    blots = page.gathered(np.array(np.divmod(page.stray_ink, page.grey.shape[1])), gap=1)
    blots = [blot for blot in blots if blot.area * page.grey.size >= 1]  # at least two pixels each way
    strays = {angle: [upright(blot, page, angle) for blot in blots] for angle in {word.angle for word in words}}
    found = []
    for at, word in enumerate(words if ends or blots else ()):
        glyphs = [
            replace(each, text="…" * (each.row in starts) + each.text + "…" * (each.row in ends))
            if each.row in starts or each.row in ends
            else each
            for each in word.glyphs
        ]
        if any(map(is_not, glyphs, word.glyphs)) or any(
            0 < word.baseline - top < word.size
            and max(left - word.right, word.left - right) < word.size / 4
            and not (word.glyphs[0].typeface.is_italic and right - left < word.size / 6)  # it leans out of its box
            and not word.left < (left + right) / 2 < word.right  # else it is the shadow or outline of a known glyph
            for left, top, right, _ in strays[word.angle]
        ):
            words[at] = replace(word, glyphs=glyphs)
            found.append(words[at])
    return _judged(found, _REFUTED, Cause.UNREAD_INK)


def _touches_the_next(row: int, page: DigitalPage) -> bool:
    """Whether a character and the next, of which one is hidden, stand side by side within a word."""
    characters = page.characters
    face, text = characters.typefaces[row] or characters.typefaces[row + 1], "".join(characters.texts[row : row + 2])
    if not face or not text.isalnum() or UNSPACED.match(text):
        return False
    first, second = (upright(characters.cell(at), page, face.angle) for at in (row, row + 1))
    return bool(abs(second[0] - first[2]) < face.size / 8 and abs(second[3] - first[3]) < face.size / 2)


def _stretches(words: Sequence[SetWord]) -> Iterator[tuple[list[SetWord], bool]]:
    """Each word, or the words that are one to PDFium; and whether PDFium's reading of them differs from ours."""
    stretch: list[SetWord] = []
    for word in words:
        if stretch and not (len(stretch) < 8 and _is_one_to_pdfium(stretch[-1], word)):
            yield stretch, len(stretch) > 1 or _is_parted_by_pdfium(stretch[0])
            stretch = []
        stretch.append(word)
    if stretch:
        yield stretch, len(stretch) > 1 or _is_parted_by_pdfium(stretch[0])


def _is_one_to_pdfium(before: SetWord, word: SetWord) -> bool:
    last, first = before.glyphs[-1], word.glyphs[0]
    return (
        last.run == first.run and 0 < first.left - last.right < WIDE_SPACE * word.size and _blank_matters(last, first)
    )


def _is_parted_by_pdfium(word: SetWord) -> bool:
    if word.anchor or word.glyphs[0].run == word.glyphs[-1].run:
        return False
    return any(one.run != other.run and _blank_matters(one, other) for one, other in pairwise(word.glyphs))


def _blank_matters(before: Glyph, after: Glyph) -> bool:
    """Whether a blank here would change a word or a number. PDFium also starts a new line at each raised mark."""
    pair, size = before.text[-1] + after.text[0], before.typeface.size
    is_level = abs(before.baseline - after.baseline) < size / 10 and abs(size - after.typeface.size) < size / 10
    is_in_a_word = pair.isalnum() or (pair[0] in ".,-−" and pair[1].isdecimal())
    return is_level and is_in_a_word and not (UNSPACED.search(pair) or RIGHT_TO_LEFT.search(pair))


def _voted(words: list[SetWord], page: DigitalPage, checker: FontChecker, *, is_suspect: bool) -> list[SetWord]:
    """A suspect font misleads PDFium as it does us, so two views of the print vote against the layer's one text."""
    glyphs, ours = [glyph for word in words for glyph in word.glyphs], " ".join(word.text for word in words)
    if len(glyphs) > _LONGEST_CROP or any(word.anchor for word in words) or RIGHT_TO_LEFT.search(ours):
        return _judged(words, _REFUTED if is_suspect else _UNCONFIRMED, Cause.UNSURE_ENGINE)
    theirs = " ".join("".join(g.text for g in run) for _, run in groupby(glyphs, lambda glyph: glyph.run))
    key = _voted, ours, theirs, words[0].glyphs[0].typeface.font, *(glyph.shape for glyph in glyphs)
    if key not in page.memory:
        engine = checker.engine_for(ours) or checker.engines[0]
        texts = {TextLayer.name: ours} | ({} if is_suspect else {"pdfium": theirs})
        for name, view in zip(("print", "print again")[: 1 + is_suspect], engine.views[::2], strict=False):
            [tokens] = read_print([[glyphs]], page, engine, view)
            texts |= {name: unicodedata.normalize("NFKC", text_of(tokens)).strip()} if _is_legible(tokens) else {}
        readings = {name: Reading(text, kind="engine") for name, text in texts.items()}
        page.memory[key] = texts, _VOTE.combine(_VOTE.compare(readings)).consensus.words if len(texts) > 1 else ()
    texts, voted = page.memory[key]
    if not voted:
        return _judged(words, _REFUTED, Cause.UNSURE_ENGINE)
    revised = _revised(words, voted)
    text = " ".join(word.text for word in revised)
    others = tuple(
        Alternative(other, tuple(name for name in texts if texts[name] == other))
        for other in dict.fromkeys(texts.values())
        if other != text
    )
    confidence = min(_UNCONFIRMED if is_suspect else SURE, *(word.confidence or 0 for word in voted))
    if _letters(text) != _letters("".join(word.text for word in voted)):  # the print differs on a confirmed glyph too
        confidence = min(confidence, _REFUTED if is_suspect else _UNCONFIRMED)
    for word in revised:
        word.verdict = Word("", 0, 0, confidence, others, cause=Cause.OTHER_WORD if others else None)
    return revised


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).casefold()


def _is_legible(tokens: Sequence[Token]) -> bool:
    return min((token.probability for token in tokens), default=0) >= LEGIBLE


def _revised(words: Sequence[SetWord], voted: Sequence[Word]) -> list[SetWord]:
    """The words as they were voted. Only a suspect glyph changes its text, and only a disputed blank comes or goes."""
    glyphs = [glyph for word in words for glyph in word.glyphs]
    owners = [at for at, glyph in enumerate(glyphs) for _ in glyph.text]
    letters = [(letter, not at) for word in voted for at, letter in enumerate(word.text)]
    texts, starts = [""] * len(glyphs), set()
    ours, theirs = "".join(glyph.text for glyph in glyphs), "".join(letter for letter, _ in letters)
    steps = [(op.src_start, op.src_end, op.dest_start, op.dest_end) for op in Levenshtein.opcodes(ours, theirs)]
    for first, last, start, end in [(0, len(ours)) * 2] if len(ours) == len(theirs) else steps:
        for step, (letter, starts_a_word) in enumerate(letters[start:end]):
            at = owners[min(first + step, last - 1)] if last > first else _suspect_beside(first, owners, glyphs)
            starts |= {at} if starts_a_word and not texts[at] else set()
            texts[at] += letter
    our_starts, groups = {id(word.glyphs[0]) for word in words}, list[list[Glyph]]()
    for at, (glyph, text) in enumerate(zip(glyphs, texts, strict=True)):
        if not at or (at in starts and (id(glyph) in our_starts or glyph.run != glyphs[at - 1].run)):
            groups.append([])
        groups[-1].append(replace(glyph, text=text) if text and glyph.finding == Finding.SUSPECT else glyph)
    return list(map(SetWord, groups))


def _suspect_beside(place: int, owners: Sequence[int], glyphs: Sequence[Glyph]) -> int:
    """The glyph that gets a letter which the print has between two of the layer's."""
    return max(owners[max(0, place - 1) : place + 1], key=lambda at: glyphs[at].finding)
