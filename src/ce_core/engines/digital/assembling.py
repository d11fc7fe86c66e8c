"""Words that are not set glyph after glyph on a line: stacked fractions, drop capitals, spaced letters and formulas."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter

from ce_core.engines.digital.glyphs import Glyph, glyphs_of, upright
from ce_core.engines.digital.lines import SetLine, lines_by_place
from ce_core.engines.digital.words import WIDE_SPACE, SetWord, grouped
from ce_core.engines.formulas import algebra_among
from ce_core.engines.lines import LineBox
from ce_core.model.text import ILLEGIBLE, UNSPACED
from ce_core.pages.digital import DigitalPage

_DROP_CAPITAL = 1.8  # its least size, where that of its paragraph is 1
_FEWEST_SPACED = 4  # letters


def words_of(page: DigitalPage) -> list[SetWord]:
    """The page's words, line by line. Their glyphs run from left to right."""
    glyphs = glyphs_of(page)
    fractions = list(_fractions(glyphs, page))
    if fractions:
        taken = {glyph.row for word in fractions for glyph in word.glyphs}
        glyphs = [glyph for glyph in glyphs if glyph.row not in taken]
    words, angle = [*grouped(glyphs), *fractions], attrgetter("angle")
    found: list[SetWord] = []
    for _, own in groupby(sorted(words, key=angle), angle):
        lines = [SetLine(list(_without_spacing(line.words))) for line in lines_by_place(own)]
        _join_drop_capitals(lines)
        _mark_formulas(lines := [line for line in lines if line.words])
        found += (word for line in lines for word in line.words)
    return found


def _fractions(glyphs: Sequence[Glyph], page: DigitalPage) -> Iterator[SetWord]:
    """Each number that stands on a bar over another, within a line of text. A sum under a column is in no such line."""
    (width, height), angle = page.size, glyphs[len(glyphs) // 2].typeface.angle if glyphs else 0
    short = [box for box in (*page.dashes, *page.rules) if max(box.width * width, box.height * height) < 40]
    digits = [glyph for glyph in glyphs if glyph.text.isdecimal()] if short else []
    for left, top, right, bottom in (upright(box, page, angle) for box in short):
        y = (top + bottom) / 2
        near = [each for each in digits if left < (each.left + each.right) / 2 < right]
        above = [each for each in near if 0 < y - each.baseline < 0.7 * each.typeface.size]
        below = [each for each in near if 0.6 < (each.baseline - y) / each.typeface.size < 1.3]
        if not (above and below and right - left > bottom - top):
            continue
        size, ink = above[0].typeface.size, max(sum(g.right - g.left for g in side) for side in (above, below))
        beside = [each for each in glyphs if 0.1 < (each.baseline - y) / each.typeface.size < 0.5]
        gaps = [max(each.left - right, left - each.right) for each in beside]
        if right - left - ink < 0.45 * size and min(gaps, default=size * 2) < 1.2 * size:
            parts = [*above, replace(above[-1], text="/", left=left, right=right, shape=None), *below]
            yield SetWord(parts, anchor=beside[gaps.index(min(gaps))])


def _without_spacing(words: Sequence[SetWord]) -> Iterator[SetWord]:
    """A line's words, in which capitals at even distances are joined, unless the file has blanks between them."""

    def is_a_letter(word: SetWord) -> bool:
        return len(word.glyphs) == 1 and word.text.isalpha() and not UNSPACED.match(word.text)

    for are_letters, group in groupby(words, is_a_letter):
        run = list(group)
        gaps = [(after.left - before.right) / after.size for before, after in pairwise(run)] if are_letters else []
        usual = sorted(gaps)[len(gaps) // 2] if len(gaps) + 1 >= _FEWEST_SPACED else WIDE_SPACE
        cuts = [at for at, gap in enumerate(gaps, 1) if gap > usual + 0.15 or run[at].glyphs[0].follows_a_blank]
        if usual >= WIDE_SPACE or 2 * len(cuts) >= len(gaps) or not "".join(word.text for word in run[1:]).isupper():
            yield from run
        else:
            for start, end in pairwise([0, *cuts, len(run)]):
                yield SetWord([word.glyphs[0] for word in run[start:end]], anchor=run[start].glyphs[0])


def _join_drop_capitals(lines: Sequence[SetLine]) -> None:
    """Move each large initial to the first of the lines that run beside it."""
    for line in lines:
        capital = line.words[0] if line.words else None
        if not (capital and len(capital.glyphs) <= 2 and capital.text[-1].isupper()):
            continue
        beside = [
            other
            for other in lines
            if other.words
            and (first := other.words[other is line and len(line.words) > 1]).size * _DROP_CAPITAL < capital.size
            and -first.size / 2 < first.left - capital.right < 1.5 * first.size
            and -first.size / 2 < capital.baseline - first.baseline < 0.75 * capital.size
        ]
        if len(beside) > 1 and (top := min(beside, key=lambda each: each.words[-1].baseline)) is not line:
            rest, texts = top.words[0], [word.text.casefold() for each in lines for word in each.words]
            initial = capital.glyphs
            # "A" may be a word of its own, as in "A long time", but not the "T" of "The", although "he" is a word.
            is_whole = texts.count(rest.text.casefold()) > 1 and (capital.text + rest.text).casefold() not in texts
            parts = [initial, rest.glyphs] if is_whole or rest.glyphs[0].follows_a_blank else [initial + rest.glyphs]
            if not rest.text.istitle():
                top.words[:1] = [SetWord(part, anchor=rest.glyphs[0]) for part in parts]
                del line.words[0]


def _mark_formulas(lines: Sequence[SetLine]) -> None:
    """Number the words of each formula that has several levels, as a fraction does, or signs without a text."""
    by_box = {}
    for line in lines:
        left, right, main = line.words[0].left, line.words[-1].right, line.main
        by_box[LineBox((left + right) / 2, main.baseline, right - left, 1.3 * main.size)] = line
    for number, boxes in enumerate(algebra_among({box: line.text for box, line in by_box.items()})):
        is_offset = any(0.2 < (one.y - other.y) / one.height < 0.7 for one in boxes for other in boxes)
        if is_offset or any(ILLEGIBLE in by_box[box].text for box in boxes):
            for word in (word for box in boxes for word in by_box[box].words):
                word.formula = number
