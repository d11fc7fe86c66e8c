"""From words to lines, and each line as it is read: with its raised marks, and in its direction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter

import regex

from ce_core.engines.digital.glyphs import Glyph
from ce_core.engines.digital.words import LEAST_SPACE, SetWord
from ce_core.model.direction import RIGHT_TO_LEFT
from ce_core.model.numbers import MINUS_SIGNS
from ce_core.model.text import lowered, raised

# In ems.
_GUTTER = 0.9  # a gap that ends a line: the next word may be in another column
_RAISED, _LOWERED = 0.2, 0.05

_LEFT_TO_RIGHT = regex.compile(r"[\p{Bidi_Class=L}\p{Bidi_Class=ET}\d]")  # ET is a currency or percent sign
_MARK = regex.compile(r"[\d(),+−*†‡-]+|\(?[a-z]\)?")
_EXPONENT = regex.compile(r"(?![.\[]).*\d")  # not the cents of "19.99", nor "[12]", which its brackets set apart
_SIZE = attrgetter("typeface.size")


@dataclass(eq=False)
class SetLine:
    """Words on one baseline with no gutter between them, from left to right."""

    words: list[SetWord]

    @cached_property
    def main(self) -> SetWord:
        """The word that gives the line its size and baseline."""
        return max(self.words, key=lambda word: word.size * (word.right - word.left))

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def lines_of(words: Iterable[SetWord]) -> list[SetLine]:
    """The lines of words that all have one angle, as they are read."""
    return list(map(_line_as_read, lines_by_place(words, joins_pieces=False)))


def lines_by_place(words: Iterable[SetWord], *, joins_pieces: bool = True) -> list[SetLine]:
    lines: list[SetLine] = []
    for row in _rows(words):
        open_lines: list[list[SetWord]] = []
        for word in sorted(row, key=attrgetter("left")):
            # Two texts may be printed over each other, and must not be shuffled together.
            line = next((each for each in reversed(open_lines[-2:]) if _goes_on(each[-1], word)), None)
            if line is None:
                open_lines.append([word])
            elif joins_pieces and _is_its_rest(line[-1], word):
                line[-1] = SetWord(line[-1].glyphs + word.glyphs)
            else:
                line.append(word)
        lines += map(SetLine, open_lines)
    return lines


def _rows(words: Iterable[SetWord]) -> list[list[SetWord]]:
    """The words by baseline. A raised or lowered mark that stands alone is in the row of the word beside it."""
    rows: list[list[SetWord]] = []
    for word in sorted(words, key=attrgetter("baseline")):
        if not rows or word.baseline - rows[-1][0].baseline > _RAISED * word.size:
            rows.append([])
        rows[-1].append(word)
    for above, below in pairwise(rows):
        for row, other in ((above, below), (below, above)):
            largest = max((word.size for word in other), default=0)
            if row and other and abs(row[0].baseline - other[0].baseline) < largest:
                small = (word for word in row if word.size < 0.85 * largest)
                marks = [word for word in small if any(_is_a_mark_of(word, each) for each in other)]
                other += marks
                row[:] = [word for word in row if word not in marks]
    return rows


def _is_a_mark_of(mark: SetWord, word: SetWord) -> bool:
    is_beside = max(mark.left - word.right, word.left - mark.right) < _GUTTER * word.size
    return (
        0.4 * word.size < mark.size < 0.85 * word.size
        and is_beside
        and abs(mark.baseline - word.baseline) < 0.55 * word.size
    )


def _goes_on(before: SetWord, word: SetWord) -> bool:
    em = max(before.em, word.em)
    return -0.6 * em < word.left - before.right < _GUTTER * em


def _is_its_rest(before: SetWord, word: SetWord) -> bool:
    """A file may draw a word in separate pieces, and a raised mark a little apart from its word."""
    last = before.glyphs[-1]
    is_raised = word.size < 0.85 * last.typeface.size and last.baseline - word.baseline > _RAISED * before.size
    reach = 0.3 * before.size if is_raised else LEAST_SPACE * word.size
    if word.left - before.right >= reach or word.anchor or before.anchor:
        return False
    is_next = word.glyphs[0].run == last.run + 1 and not is_raised
    differ_widely = max(before.size, word.size) > 2.5 * min(before.size, word.size)  # a drop capital, or a watermark
    return not differ_widely and (not is_next or last.has_known_width)


def _line_as_read(line: SetLine) -> SetLine:
    is_backwards = reads_backwards(line.text)
    return SetLine(
        [word if word.read or word.anchor else _as_read(word, line.main, is_backwards) for word in line.words]
    )


def reads_backwards(text: str) -> bool:
    """Whether most of a text's letters are in a script that runs from right to left."""
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def _as_read(word: SetWord, main: SetWord, is_backwards: bool) -> SetWord:
    """With its marks raised, and its glyphs in the order of reading."""
    is_plain = word.text.isascii() and not is_backwards
    if is_plain and min(map(_SIZE, word.glyphs)) >= 0.85 * main.size:
        return word

    def step(glyph: Glyph) -> int:
        """1 for small type above the line, and -1 for small type below it."""
        rise = (main.baseline - glyph.baseline) / main.size if glyph.typeface.size < 0.85 * main.size else 0
        return 1 if rise > _RAISED else -1 if rise < -_LOWERED else 0

    runs = [(side, list(run)) for side, run in groupby(word.glyphs, step)]
    texts = ["", *("".join(glyph.text for glyph in run) for _, run in runs), ""]
    glyphs: list[Glyph] = []
    for (side, run), before, own, after in zip(runs, texts, texts[1:], texts[2:], strict=False):
        is_in_a_number = before[-1:].isdecimal() or after[:1].isdecimal()
        if side > 0 and (_MARK.fullmatch(own) or (is_in_a_number and _EXPONENT.match(own))):  # "1st" is neither
            glyphs += (replace(glyph, text=raised(glyph.text)) for glyph in run)
        elif side < 0 and is_in_a_number:  # "CO2" stays as people search for it
            glyphs += (replace(glyph, text=lowered(glyph.text)) for glyph in run)
        else:
            glyphs += run
    return replace(word, glyphs=turned_round(glyphs) if is_backwards or RIGHT_TO_LEFT.search(word.text) else glyphs)


def turned_round(glyphs: Sequence[Glyph]) -> list[Glyph]:
    """The glyphs from right to left, except within a number or a Latin word."""
    forwards = [at for at, glyph in enumerate(glyphs) if _LEFT_TO_RIGHT.match(glyph.text)]
    forwards = [0, *forwards] if glyphs[0].text in MINUS_SIGNS and forwards[:1] == [1] else forwards
    inner = {
        at
        for first, last in pairwise(forwards)
        if not any(RIGHT_TO_LEFT.match(glyph.text) for glyph in glyphs[first:last])
        for at in range(first + 1, last + 1)
    }
    runs = list(pairwise([*(at for at in range(len(glyphs)) if at not in inner), len(glyphs)]))
    turned = [glyph for start, end in reversed(runs) for glyph in glyphs[start:end]]
    # Files differ on whether a mirrored bracket has the code of its shape or of its meaning, so its place decides.
    lettered = [at for at, glyph in enumerate(turned) if glyph.text.isalnum()]
    for at, glyph in enumerate(turned):
        pair = next((each for each in ("()", "[]") if glyph.text in each), None)
        if pair and lettered and not lettered[0] < at < lettered[-1]:
            turned[at] = replace(glyph, text=pair[at > lettered[0]])
    return turned
