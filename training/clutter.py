"""What real pages have beside their text: logos, specks that an engine reads as letters, and a notebook's lines."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np

from ce_core.structure.page import Frame, Phrase, PrintedParagraph, PrintedWord, Rule, Style, lines_of
from training.document import Dice, Truth
from training.examples import Example, words_on

_SPECKS = "I", "l", "X", "A", "O", "in", "Q", "'", "1", "m", "一", "日", "口", "大"
_PICTURED = {"heading": 0.1, "figure": 0.5, "header": 0.1}  # the share of such blocks that are drawn, and not set


def with_specks(example: Example, dice: Dice) -> Example:
    """A scan with a few stray letters, as an engine reads them into dirt."""
    body = example.page.lines[len(example.page.lines) // 2].style
    for _ in range(dice.randint(1, 3)):
        size, tint = body.size * dice.uniform(0.4, 2.5), dice.pick(0, 0, dice.uniform(-90, 90))
        style = Style(size, body.stroke * dice.uniform(0.7, 3), tint)
        example = _with_label(example, [dice.choice(_SPECKS)], size, style, dice.random(), dice)
    return example


def with_pictures(example: Example, dice: Dice) -> Example:
    """A digital page with a logo, and with some of its blocks drawn. An engine reads those, and knows no fonts."""
    page, truths = example.page, example.truths
    scales = {
        each: dice.lognormvariate(0, 0.15) for each in truths.values() if dice.chance(_PICTURED.get(each.kind, 0))
    }

    def pictured(word: PrintedWord) -> PrintedWord:
        if not (scale := scales.get(truths.get(word))):
            return word
        return replace(word, style=_plain(word.style.size * scale), position=None, tag=None)

    drawn = defaultdict(list)
    for word in (word for line in page.lines for word in line.words if truths.get(word) in scales):
        drawn[truths[word]].append(word)
    example = Example(replace(page, drawings=[*page.drawings, *map(_frame_of, drawn.values())]), truths)
    example = example.changed(lambda line: ((word, pictured(word)) for word in line.words))
    body, scale = dice.choice(page.lines), dice.uniform(0.8, 3)
    name = [dice.pick(word.text.title(), word.text.upper())[:12] for word in body.words[: dice.randint(1, 3)]]
    height = dice.pick(dice.uniform(0.02, 0.12), dice.uniform(0.02, 0.12), dice.random())
    return _with_label(example, name, body.size * scale, _plain(body.style.size * scale), height, dice)


def on_lined_paper(example: Example, dice: Dice) -> Example:
    """With a rule under each line of writing, and more where lines are left blank."""
    page = example.page
    words = words_on(page)
    whole, margin = _frame_of(words), dice.uniform(0, 3) * median(word.size for word in words)
    levels = [line.y + dice.uniform(0.4, 0.55) * line.size for line in lines_of(words)]
    if len(levels) < 5:
        return example
    pitch = median(np.diff(levels))
    bands = pairwise([levels[0] - dice.randint(1, 3) * pitch, *levels, levels[-1] + dice.randint(1, 6) * pitch])
    levels = [y for a, b in bands for y in np.linspace(a, b, max(1, round((b - a) / pitch)), endpoint=False).tolist()]
    across = sorted([*page.rules.across, *(Rule(y, whole.left - margin, whole.right + margin) for y in levels)])
    return Example(replace(page, rules=page.rules._replace(across=across)), example.truths)


def _plain(size: float) -> Style:
    return Style(size, size, weight=400)


def _frame_of(words: list[PrintedWord]) -> Frame:
    left, top, right, bottom = np.array([(w.left, w.y - w.size / 2, w.right, w.y + w.size / 2) for w in words]).T
    return Frame(left.min(), top.min(), right.max(), bottom.max())


def _with_label(example: Example, texts: list[str], size: float, style: Style, height: float, dice: Dice) -> Example:
    """With words that belong to no text, at `height`, a share of the page's. Without them if that place is taken."""
    page, y, words = example.page, height * example.page.height, []
    whole = _frame_of(words_on(page))
    left = dice.pick(whole.left, dice.uniform(whole.left, whole.right))
    for text in texts:
        width = size * (0.45 * len(text) if text.isascii() else 0.75 * len(text))
        words.append(PrintedWord(text, left, left + width, y, size, y, style))
        left += width + size / 4
    own = _frame_of(words)
    for other in (_frame_of([word]) for word in words_on(page)):
        if other.top < own.bottom and own.top < other.bottom and own.left - size < other.right < left + 6 * size:
            return example
    at = sum(paragraph.lines[0].y < y for paragraph in page.paragraphs)
    paragraphs = [*page.paragraphs[:at], PrintedParagraph([Phrase(words)]), *page.paragraphs[at:]]
    page = replace(page, paragraphs=paragraphs, drawings=[*page.drawings, *[own] * bool(style.weight)])
    return Example(page, {**example.truths, **dict.fromkeys(words, Truth("figure", -1 - height))})
