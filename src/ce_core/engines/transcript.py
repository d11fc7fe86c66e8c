"""What an engine read in each line, as one `Reading`, checked against the ink."""

from collections.abc import Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ce_core.engines.accents import find_unaccented, is_another_language
from ce_core.engines.amounts import mend_amounts
from ce_core.engines.layout.components import Components
from ce_core.engines.layout.layout import Layout
from ce_core.engines.line_box import LineBox, Symbol
from ce_core.engines.recognition.view import Token, words_of
from ce_core.model.reading import Outcome, Reading, Span, Usage
from ce_core.model.text import ILLEGIBLE

FREE_CALL = Usage.of_call(0, 0)
_BLANK, _STRIKE = Token(" ", 1, 0, 0), Token("~~", 1, 0, 0)
# In line heights.
_LETTER_HEIGHTS = (0.3, 1.2)  # lower components are dots, leaders and rules
_REACH = 0.5  # how far from its ink an engine may place a character
_SHORT_HOLE, _LONG_HOLE = 0.25, 1.0
_GUESS = 0.5  # a token less probable than this does not account for its ink
_NAME_THE_LANGUAGE = (
    "the page has accented letters that the local engines can't write; "
    "name its language with `languages` or --languages, and install Tesseract's data for it"
)


class _Line(NamedTuple):
    """A line's tokens, the length of its ink, and how much of that they leave unexplained."""

    tokens: list[Token]
    ink: int
    unread: int


def assemble(layout: Layout, lines: Sequence[list[Token]]) -> Reading:
    """Join the tokens read in each of `layout.boxes`: a row a line, and a blank line between paragraphs."""
    read = mend_amounts(dict(zip(layout.boxes, lines, strict=True)))
    unaccented = {box: find_unaccented(box, tokens, layout.components) for box, tokens in read.items()}
    is_foreign = is_another_language(list(chain(*unaccented.values())), sum(len(words_of(line)) for line in lines))
    checked = {}
    for box, tokens in read.items():
        line = _half_hidden(tokens) if layout.is_overprint(box) else _checked(box, tokens, layout.components)
        lacking = {token.start for word in unaccented[box] if word.lost_letters for token in word.tokens}
        if is_foreign and unaccented[box]:  # not every accent stands clear of its letter
            lacking = {token.start for token in tokens}
        checked[box] = line._replace(tokens=[_doubted(each) if each.start in lacking else each for each in line.tokens])

    def tokens_of(box: LineBox) -> list[Token]:
        if isinstance(box, Symbol):
            return [Token(box.text, box.probability, 0, 1)]
        return _with_strikes(checked[box].tokens, layout.strikes.get(box, []))

    text, spans = "", []
    for paragraph in layout.paragraphs:
        gap = "\n\n"
        for row in paragraph:
            gap = (gap if text else "") + " " * layout.indents.get(row[0], 0)
            for token in (token for box in row for token in [*tokens_of(box), _BLANK]):
                if token.text.isspace():
                    gap = gap or " " * bool(text)
                    continue
                text += gap + token.text
                spans.append(Span(len(text) - len(token.text), len(text), round(token.probability, 3)))
                gap = ""
            gap = gap.strip(" ") or "\n"
    ink, unread = sum(line.ink for line in checked.values()), sum(line.unread for line in checked.values())
    coverage = round(max(0, 1 - unread / ink), 3) if ink else None
    if not text.replace(ILLEGIBLE, "").strip():
        return Reading(outcome=Outcome.EMPTY, reason="no legible text", usage=FREE_CALL, coverage=coverage)
    notes = (_NAME_THE_LANGUAGE,) if is_foreign else ()
    return Reading(text, usage=FREE_CALL, probabilities=tuple(spans), coverage=coverage, notes=notes)


def _doubted(token: Token) -> Token:
    return token._replace(probability=min(token.probability, _GUESS))


def _with_strikes(tokens: list[Token], strikes: list[tuple[float, float]]) -> list[Token]:
    """With Markdown's `~~` around each run of struck words."""
    if not strikes:
        return tokens

    def is_struck(word: list[Token]) -> bool:
        return any(start <= (word[0].start + word[-1].end) / 2 <= end for start, end in strikes)

    marked: list[Token] = []
    for struck, run in groupby(words_of(tokens), is_struck):
        inner = [token for word in run for token in [_BLANK, *word]][1:]
        marked += [_STRIKE, *inner, _STRIKE, _BLANK] if struck else [*inner, _BLANK]
    return marked


def _half_hidden(tokens: list[Token]) -> _Line:
    """All engines see a stamp with the same parts missing, where the main text lay on it. So none may be sure."""
    return _Line(list(map(_doubted, tokens)), 0, 0)


def _checked(box: LineBox, tokens: list[Token], components: Components) -> _Line:
    """Put a sign among the tokens where much ink was skipped, and doubt its neighbours where a little was.

    Engines pass over what they can't make out, and are sure of the rest. Left at that, all would agree.
    """
    ink = _ink_along(box, components)
    read = sorted((token for token in tokens if not token.text.isspace()), key=lambda token: token.start)
    tokens, unread, reach = list(tokens), ink & _guessed(read, len(ink)), _REACH * box.height
    beside_holes = set()
    for before, after in pairwise([None, *read, None]):
        start = before.end * box.length + reach if before else 0
        end = after.start * box.length - reach if after else box.length
        skipped = slice(int(start), max(0, int(end)))
        hole = ink[skipped].sum() / box.height
        if hole > _LONG_HOLE:
            at = tokens.index(after) if after else len(tokens)
            tokens[at:at] = [Token(text, 0, 0, 0) for text in (" ", ILLEGIBLE, " ")]
            unread[skipped] = ink[skipped]
        elif hole > _SHORT_HOLE:
            beside_holes |= {before, after}
    tokens = [_doubted(token) if token in beside_holes else token for token in tokens]
    return _Line(tokens, int(ink.sum()), int(unread.sum()))


def _ink_along(box: LineBox, components: Components) -> NDArray[np.bool_]:
    """For each point along a line, whether something of a letter's height stands there."""
    low, high = (share * box.height for share in _LETTER_HEIGHTS)
    letters = components[(components.height > low) & (components.height < high)].inside(box)
    middles = box.locate(letters.x, letters.y)[0] + box.length / 2
    ink = np.zeros(int(box.length) + 1, bool)
    for middle, width in zip(middles.tolist(), letters.width.tolist(), strict=True):
        ink[max(0, int(middle - width / 2)) : int(middle + width / 2)] = True
    return ink


def _guessed(read: list[Token], length: int) -> NDArray[np.bool_]:
    """For each point along a line, whether the nearest token is a mere guess."""
    borders = sorted((before.end + after.start) / 2 * length for before, after in pairwise(read))
    is_guess = np.array([token.probability < _GUESS for token in read] or [False])
    return np.asarray(is_guess[np.searchsorted(borders, np.arange(length))])
