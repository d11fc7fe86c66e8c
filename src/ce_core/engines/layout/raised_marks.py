"""Raised digits, such as a footnote's mark. The engines read "220¹" as 2201 or 220', and may agree on that.

So a mark is found by its place in the line, read on its own, and erased from the page. `with_raised` then puts it into
each engine's tokens as a superscript.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

import cv2
import numpy as np
import regex

from ce_core.agreement.arrays import stretches
from ce_core.engines.ink import Components
from ce_core.engines.lines import LEGIBLE, Floats, LineBox, Pixels, Token, text_of
from ce_core.engines.networks import on_all_cores
from ce_core.engines.recogniser import Recogniser
from ce_core.engines.views import crop
from ce_core.model.text import raised

# A list or range of notes, or an exponent. A raised 0 alone is a degree sign, or the top of a faded digit.
_MARK = regex.compile(r"[-−–]?[1-9]\d{0,2}(?:\.\d{1,2}|(?:[-−–,;][1-9]\d{0,2})*)")
_NO_MARK = regex.compile(r"[%*†‡/]|(?![lIo])[\p{Lu}\p{Ll}\p{Han}]")
_CLOSING = regex.compile(r"\p{P}*$")


def lift_raised_marks(
    lines: Sequence[LineBox], page: Pixels, ink: Components, recogniser: Recogniser
) -> tuple[Pixels, dict[LineBox, list[Token]]]:
    """The page without its raised marks, and the marks of each line that has any."""
    marks: dict[LineBox, list[Token]] = {}
    places = [(place, line) for line in lines for place in _raised_places(line, ink.inside(line))]
    tokens = on_all_cores(lambda each: _read_mark(*each, page, ink, recogniser), places)
    erased = page.copy() if any(tokens) else page
    for (place, line), token in zip(places, tokens, strict=True):
        if token:
            paper = _paper_colour(page, line).tolist()
            cv2.fillConvexPoly(erased, np.rint(_grown(place, 2).corners).astype(np.int32), paper)
            marks.setdefault(line, []).append(token)
    return erased, marks


def _raised_places(line: LineBox, ink: Components) -> Iterator[LineBox]:
    """Boxes around runs of digit-shaped components that hang above the baseline, at a line's start or word's end."""
    if line.is_vertical or len(ink) < 2:
        return
    along, below = line.locate(ink.x, ink.y)
    order = np.argsort(along)
    along, below, width, height = along[order], below[order], ink.width[order], ink.height[order]
    lefts, rights, tops, bottoms = along - width / 2, along + width / 2, below - height / 2, below + height / 2
    is_letter = height > 0.55 * np.percentile(height, 90)
    if not (is_letter & (bottoms > 0)).any():
        return
    baseline = np.percentile(bottoms[is_letter & (bottoms > 0)], 40)
    capital = baseline - np.percentile(tops[is_letter & (bottoms > baseline - line.height / 10)], 10)
    is_high, slack = bottoms < baseline - capital / 4, capital / 10  # kerning tucks a mark in by a little `slack`
    is_over = (rights[~is_high] > lefts[:, None] + slack) & (lefts[~is_high] < rights[:, None] - slack)
    is_raised = is_high & ~is_over.any(axis=1)  # an accent, or the ring of a %, stands over other ink
    for first, last in stretches(is_raised).tolist():
        left, right = lefts[first:last].min(), rights[first:last].max()
        top, bottom = tops[first:last].min(), bottoms[first:last].max()
        is_a_digits_size = capital / 2 < bottom - top < capital  # a quotation mark is smaller
        is_mid_word = first > 0 and (is_letter[last:] & (lefts[last:] < right + capital / 4)).any()
        if is_a_digits_size and top < baseline - 0.8 * capital and not is_mid_word:
            middle = line.point(float(left + right) / 2, float(top + bottom) / 2)
            yield LineBox(*middle, float(right - left), float(bottom - top), line.angle)


def _read_mark(place: LineBox, line: LineBox, page: Pixels, ink: Components, recogniser: Recogniser) -> Token | None:
    """The mark at a place, if it reads as a number on its own or among its neighbours, and neither look objects."""
    paper = _paper_colour(page, line)
    own = crop(page, _grown(place, 2), round(place.length) + 2, round(place.height) + 2)
    x, y = place.point(0.0, 0.75 * place.height + 1)
    beneath = crop(page, replace(place, x=x, y=y, length=0.7 * place.length, height=place.height / 3), 4, 4)
    if np.abs(beneath - paper).max() > np.abs(own - paper).max() / 5:  # the top of a faded or broken character
        return None

    at = line.locate(place.x, place.y)[0]
    context = line.part(max(at - 3 * line.height, -line.length / 2), min(at + 2 * line.height, line.length / 2))
    centre, reach = context.share_along(place.x, place.y), (place.length / 2 + line.height / 8) / context.length
    neighbours = recogniser.glance(page, context)
    among = [token for token in neighbours if abs(token.middle - centre) < reach and token.text != " "]
    following = next((token.text for token in neighbours if token.middle >= centre + reach), "")
    # In faded print, characters fall into pieces, and the upper pieces look raised.
    is_in_pieces = len(ink.inside(context)) > 2 * len(text_of(neighbours).replace(" ", ""))
    if is_in_pieces or following.isdecimal() or _NO_MARK.search(text_of(among)):
        return None

    pad = round(place.height / 3)
    framed = np.asarray(
        cv2.copyMakeBorder(own, pad, pad, pad, pad, cv2.BORDER_CONSTANT, value=paper.tolist()), np.uint8
    )
    height, width = framed.shape[:2]
    alone = recogniser.glance(framed, LineBox((width - 1) / 2, (height - 1) / 2, width, height))
    for tokens in [alone, among] if alone else []:
        text, probability = normalize("NFKC", text_of(tokens)), min((t.probability for t in tokens), default=0)
        if _MARK.fullmatch(text) and probability >= LEGIBLE:
            middle, half = line.share_along(place.x, place.y), place.length / 2 / line.length
            return Token(raised(text), probability, middle - half, middle + half)
    return None


def _paper_colour(page: Pixels, line: LineBox) -> Floats:
    return np.asarray(np.median(crop(page, line, round(line.length), round(line.height)), axis=(0, 1)), np.float32)


def _grown(box: LineBox, pixels: float) -> LineBox:
    return replace(box, length=box.length + pixels, height=box.height + pixels)


def with_raised(tokens: list[Token], marks: Sequence[Token]) -> list[Token]:
    """A line's tokens with its raised marks put back. A mark joins the word before it, and any punctuation after it."""
    for mark in marks:
        at = max(
            (at for at, token in enumerate(tokens, 1) if token.text != " " and token.start < mark.start), default=0
        )
        before, after = tokens[:at], tokens[at:]
        if before and before[-1].end > mark.end and (closing := _CLOSING.search(before[-1].text, pos=1)) and closing[0]:
            word = before.pop()  # Tesseract gives "220." as one token, with the mark's gap inside
            before.append(word._replace(text=word.text[: closing.start()], end=mark.start))
            after.insert(0, word._replace(text=closing[0], start=mark.end))
        elif before and len(after) > 1 and after[0].text == " " and after[1].text[0] in ".,;:)":
            after.pop(0)
        elif before and after and after[0].text.isalnum():
            after.insert(0, Token(" ", 1, mark.end, mark.end))
        tokens = [*before, mark, *after]
    return tokens
