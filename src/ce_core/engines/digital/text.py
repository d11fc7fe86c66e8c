"""A digital page's text: its lines in reading order, with the same structure as a scan gets."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median

from ce_core.engines.digital.glyphs import direction, upright
from ce_core.engines.digital.lines import SetLine, lines_of, reads_backwards
from ce_core.engines.digital.second_reading import verdict_on
from ce_core.engines.digital.words import SetWord, main_angle
from ce_core.engines.layout.order import arrange
from ce_core.engines.lines import LineBox
from ce_core.model.blocks import Block, BlockKind, Passage, spanned
from ce_core.model.box import Box
from ce_core.model.direction import RIGHT_TO_LEFT
from ce_core.model.text import STRIKE, UNSPACED
from ce_core.model.word import Word
from ce_core.pages.characters import Typeface
from ce_core.pages.digital import DigitalPage
from ce_core.structure.blocks import find_blocks
from ce_core.structure.page import (
    Frame,
    Phrase,
    PrintedPage,
    PrintedParagraph,
    PrintedWord,
    Rule,
    Rules,
    Style,
    TurnedText,
    title_key,
)

_LINE_HEIGHT = 1.3  # in ems
_MIDDLE = 0.32  # of a line, in ems above its baseline
_WATERMARK = 2.5  # the least size of its type, where that of the text beneath is 1
_UNCHECKED = Word("", 0, 0, None)
_UNITS = 3  # to the point. The structure code rounds places to whole units, as suits a scan's pixels.


class DigitalText:
    """Puts a page's words in order, and finds their blocks.

    Attributes:
        printed: The page as the structure code sees it: upright, and mirrored if it reads from right to left.
    """

    def __init__(self, page: DigitalPage, words: Sequence[SetWord], figures: Sequence[Box] = ()) -> None:
        self._page, self._angle = page, main_angle(words)
        self._is_mirrored = reads_backwards("".join(word.text for word in words))
        self._set_words: dict[PrintedWord, SetWord] = {}
        self._upright = partial(upright, page=page, angle=self._angle)
        corners = self._upright(Box(0, 0, 1, 1))
        self._left, self._top, self._right, bottom = corners
        by_angle: dict[int, list[SetWord]] = defaultdict(list)
        labels: dict[Box, list[SetWord]] = defaultdict(list)
        for word in words:
            figure = word.figure_among(figures)
            (labels[figure] if figure else by_angle[word.angle]).append(word)
        rules = self._rules(page.rules)
        self._strokes = sorted([*rules.across, *self._rules(page.dashes).across])  # any of these may strike a word out
        level = by_angle[self._angle]
        by_angle[self._angle] = watermark = _watermark_among(level)
        paragraphs = self._paragraphs([word for word in level if word not in watermark], None, rules)
        for figure, own in labels.items():
            self._add_figure(paragraphs, figure, own)
        sideways = (by_angle.pop((self._angle + turn) % 360, None) for turn in (90, 270))
        turned = [self._turned(aside) for aside in sideways if aside]
        # A watermark and slanting text follow the page's text.
        paragraphs += (each for aside in by_angle.values() for each in self._paragraphs(aside, "paragraph", Rules()))
        bookmarks = {title_key(title): depth for title, depth in reversed(page.bookmarks) if title_key(title)}
        height, drawings = (bottom - self._top) * _UNITS, list(map(self._frame, page.marks))
        in_file = page.body_size, page.is_first
        self.printed = PrintedPage(paragraphs, height, rules, {}, bookmarks, drawings, turned, *in_file)

    def _turned(self, words: Sequence[SetWord]) -> TurnedText:
        own = DigitalText(self._page, words)
        self._set_words |= own._set_words
        places = {printed: self._frame(self._box_of(word)) for printed, word in own._set_words.items()}
        return TurnedText(own.printed, places)

    def _frame(self, box: Box) -> Frame:
        left, top, right, bottom = self._upright(box)
        left, right = sorted((self._x(left), self._x(right)))
        return Frame(left, (top - self._top) * _UNITS, right, (bottom - self._top) * _UNITS)

    def written(self) -> tuple[str, tuple[Word, ...], tuple[Block, ...]]:
        """The text, its words and its bare blocks. Each row is a line, and blank lines part paragraphs."""
        found, text, words, owners = find_blocks(self.printed), "", list[Word](), list[tuple[int, int, Passage]]()
        for paragraph in found.paragraphs:
            gap = "\n\n" if text else ""
            for line in paragraph.lines:
                struck, ordered = self._struck(line), self._in_reading_order(line.words)
                keys = {word: (STRIKE * (word in struck), id(found.owners[word])) for word in ordered}
                for (mark, _), run in groupby(ordered, keys.__getitem__):
                    own = list(run)
                    gap = found.spacing.get(own[0], gap) if text else found.spacing.get(own[0], "").lstrip("\n")
                    start, gap = len(text) + len(gap), gap + mark
                    for printed in own:
                        text += gap if printed is own[0] else found.spacing.get(printed, gap)
                        word, gap = self._set_words[printed], " "
                        pieces = list(self._pieces(word, len(text)))
                        words += pieces
                        text += "".join(piece.text for piece in pieces)
                    text += mark
                    owners.append((start, len(text), found.owners[printed]))
                gap = "\n"
        return text, tuple(words), spanned(text, found.blocks, owners)

    def _paragraphs(self, words: Sequence[SetWord], kind: BlockKind | None, rules: Rules) -> list[PrintedParagraph]:
        lines = lines_of(words)
        boxes = dict(self._boxes([line for line in lines if line.main.formula is None], rules))
        boxes |= _formula_boxes([line for line in lines if line.main.formula is not None])
        paragraphs = []
        for rows in arrange(list(boxes), 0, right_to_left=self._is_mirrored, read=lambda box: boxes[box][0].text):
            joined = ([line for box in row for line in boxes[box]] for row in rows)
            for is_formula, own in groupby(joined, lambda row: any(line.main.formula is not None for line in row)):
                paragraphs.append(PrintedParagraph(list(map(self._phrase, own)), "formula" if is_formula else kind))
        return paragraphs

    def _add_figure(self, paragraphs: list[PrintedParagraph], figure: Box, labels: Sequence[SetWord]) -> None:
        """A figure's labels form one paragraph, which follows the last paragraph that starts above the figure."""
        by_angle = (
            [word for word in labels if word.angle == angle] for angle in dict.fromkeys(w.angle for w in labels)
        )
        lines = [line for words in by_angle for each in self._paragraphs(words, None, Rules()) for line in each.lines]
        left, top, right, _ = self._upright(figure)
        left, right = sorted((self._x(left), self._x(right)))
        firsts = (paragraph.lines[0] for paragraph in paragraphs)
        above = [at for at, line in enumerate(firsts, 1) if line.y < (top - self._top) * _UNITS and line.left < right]
        paragraphs.insert(max(above, default=0), PrintedParagraph(lines, "figure"))

    def _boxes(self, lines: list[SetLine], rules: Rules) -> Iterator[tuple[LineBox, list[SetLine]]]:
        """A box for each line. In a ruled table, each row is one box, so that its columns are not read one by one."""
        for frame in rules.frames(self._size(lines[0])) if lines else ():
            inner = rules.within(frame)
            if len(inner.across) > 3 and any(
                frame.left + 10 * _UNITS < w.at < frame.right - 10 * _UNITS for w in inner.down
            ):
                inside = {each: None for each in lines if frame.holds(self._x(each.words[0].left + 1), self._y(each))}
                lines = [line for line in lines if line not in inside]
                ends = (
                    min((e.words[0].left for e in inside), default=0),
                    max((e.words[-1].right for e in inside), default=0),
                )
                rows: list[list[SetLine]] = []
                for line in sorted(inside, key=self._y):
                    if not rows or self._y(line) - self._y(rows[-1][0]) > self._size(line) / 3:
                        rows.append([])
                    rows[-1].append(line)
                for row in rows:
                    yield _line_box(*ends, row[0].main), sorted(row, key=lambda line: self._x(line.words[0].left))
        yield from ((_line_box(line.words[0].left, line.words[-1].right, line.main), [line]) for line in lines)

    def _y(self, line: SetLine) -> float:
        return (line.main.baseline - _MIDDLE * line.main.size - self._top) * _UNITS

    def _size(self, line: SetLine) -> float:
        """Condensed type counts as smaller, since its gaps are."""
        return _LINE_HEIGHT * math.sqrt(line.main.size * line.main.em) * _UNITS

    def _phrase(self, row: Sequence[SetLine]) -> Phrase:
        words = []
        for line in row:
            y, size = self._y(line), self._size(line)
            for word in line.words[:: -1 if self._is_mirrored else 1]:
                left, right = sorted((self._x(word.left), self._x(word.right)))
                at = word.glyphs[0].row
                stated = at, None if at is None else self._page.tags.get(self._page.characters.owners[at])
                words.append(PrintedWord(word.text, left, right, y, size, line, _style_of(word), *stated))
                self._set_words[words[-1]] = word
        return Phrase(words)

    def _x(self, along: float) -> float:
        return (self._right - along if self._is_mirrored else along - self._left) * _UNITS

    def _rules(self, lines: Sequence[Box]) -> Rules:
        across, down = [], []
        for left, top, right, bottom in map(self._upright, lines):
            left, right = sorted((self._x(left), self._x(right)))
            top, bottom = (top - self._top) * _UNITS, (bottom - self._top) * _UNITS
            if right - left > bottom - top:
                across.append(Rule((top + bottom) / 2, left, right))
            else:
                down.append(Rule((left + right) / 2, top, bottom))
        return Rules(sorted(across), sorted(down))

    def _struck(self, line: Phrase) -> set[PrintedWord]:
        """The words that a rule runs through. The rules of a table or a chart run on far beyond a word."""
        rules = self._strokes
        first, last = (bisect_left(rules, line.y + by * line.size, key=attrgetter("at")) for by in (-0.12, 0.17))
        struck = set()
        for rule in rules[first:last]:
            own = {word: self._set_words[word] for word in line.words if rule.covers(word.x)}
            words = [word for word, each in own.items() if not (each.read or each.anchor) and each.formula is None]
            words = [word for word in words if word.text != "-"]  # a drawn minus does not strike itself out
            if words and words[0].left - rule.start < line.size / 2 and rule.end - words[-1].right < line.size / 2:
                struck.update(words)
        return struck

    def _in_reading_order(self, words: Sequence[PrintedWord]) -> list[PrintedWord]:
        """A phrase that runs against the page's direction, such as an English name in Arabic text, is turned round."""
        sides = [bool(RIGHT_TO_LEFT.search(word.text)) if any(map(str.isalpha, word.text)) else None for word in words]
        ordered, lettered = list(words), [at for at, side in enumerate(sides) if side is not None]
        for (side, _), group in groupby(lettered, lambda at: (sides[at], words[at].run)):
            first, *rest = group
            if rest and side is not self._is_mirrored:
                ordered[first : rest[-1] + 1] = ordered[first : rest[-1] + 1][::-1]
        return ordered

    def _pieces(self, word: SetWord, start: int) -> Iterator[Word]:
        """The word, placed at `start` of the text. In a script without blanks, each character is a word."""
        for piece in word.read:
            yield replace(piece, start=start, end=(start := start + len(piece.text)))
        if word.read:
            return
        cuts = []
        if UNSPACED.search(word.text):
            alone = [bool(UNSPACED.match(glyph.text)) for glyph in word.glyphs]
            cuts = [at for at, pair in enumerate(pairwise(alone), 1) if any(pair)]
        for first, last in pairwise([0, *cuts, len(word.glyphs)]):
            part = SetWord(word.glyphs[first:last]) if cuts else word
            span, box = (start, start := start + len(part.text)), self._box_of(part)
            own = verdict_on(part, word) or _UNCHECKED
            yield Word(part.text, *span, own.confidence, own.alternatives, box, cause=own.cause)

    def _box_of(self, word: SetWord) -> Box:
        """As wide as the glyphs, and one em high. A font's own height may be several times that of its letters."""
        (cos, sin), (width, height) = direction(word.angle), self._page.size
        left, top, right, bottom = (
            word.left,
            word.baseline - 0.85 * word.size,
            word.right,
            word.baseline + 0.22 * word.size,
        )
        corners = [(left, top), (right, bottom), *([(left, bottom), (right, top)] if word.angle % 90 else ())]
        return Box.around([((x * cos - y * sin) / width, (x * sin + y * cos) / height) for x, y in corners])


def _formula_boxes(lines: Sequence[SetLine]) -> Iterator[tuple[LineBox, list[SetLine]]]:
    """One box for each formula. Its pieces keep the file's order, which puts a numerator before its denominator."""
    by_formula = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.words[0].glyphs[0].run):
        by_formula[line.main.formula].append(line)
    for own in by_formula.values():
        left, right = min(line.words[0].left for line in own), max(line.words[-1].right for line in own)
        yield _line_box(left, right, max(own, key=lambda line: len(line.text)).main), own


def _watermark_among(words: Sequence[SetWord]) -> list[SetWord]:
    """The words of each line in very large type that has the page's ordinary words printed across it."""
    least = _WATERMARK * median(word.size for word in words) if words else 0
    large = [word for word in words if word.size > least and not word.read]

    def lies_over(big: SetWord, word: SetWord) -> bool:
        height = big.baseline - (word.baseline - _MIDDLE * word.size)
        is_within = big.left < (word.left + word.right) / 2 < big.right and 0 < height < 0.7 * big.size
        return is_within and big.size > _WATERMARK * word.size

    lines = {round(big.baseline) for big in large if any(lies_over(big, word) for word in words)}
    return [word for word in large if round(word.baseline) in lines]


def _line_box(left: float, right: float, main: SetWord) -> LineBox:
    """The box that a detector would find in a scan, with a margin at each end."""
    height = _LINE_HEIGHT * main.size
    return LineBox((left + right) / 2, main.baseline - _MIDDLE * main.size, right - left + height / 2, height)


def _style_of(word: SetWord) -> Style:
    """That of most of the word's letters. A run of Chinese counts as bold only if nearly all of it is."""
    faces = [glyph.typeface for glyph in word.glyphs if glyph.text.isalpha()] or [word.glyphs[0].typeface]
    if faces.count(faces[0]) < len(faces):
        faces.sort(key=attrgetter("weight", "size"))
    return _style(faces[len(faces) // 8])


@lru_cache(maxsize=1000)
def _style(face: Typeface) -> Style:
    red, green, blue = face.colour.to_bytes(3)
    stroke = face.size * face.weight / 400
    return Style(face.size, stroke, red - green, blue - green, face.weight, face.is_italic, face.font)
