"""Examples of scans. A few are really read by the local panel; the rest are digital pages made to look so."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise

import numpy as np
import regex
from PIL import Image, ImageFilter

import ce_core
from ce_core.engines.reader import LocalReader
from ce_core.engines.scanned_page import ScannedPage
from ce_core.pages.image import PageImage
from ce_core.structure.page import Phrase, PrintedWord, Rule, Rules, Style
from training.document import BLACK, Dice
from training.examples import Example, without_runs, words_on
from training.teacher import Teacher

_PIECE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}][\p{P}]?|[^\p{Han}\p{Hiragana}\p{Katakana}]+")
_THIN = regex.compile("(?i)sung|kai")  # Chinese fonts for running text, whose strokes are thinner than a heading's
_DESCENDS = regex.compile(r"[gjpqy(\[,\p{Han}]")


@cache
def _reader() -> LocalReader:
    return ce_core.local_readers(tesseract=False)[0]


def read_as_a_scan(example: Example, pixels: Image.Image, dice: Dice) -> Example:
    """The page as the local panel finds it in a worn copy. Each word gets the truth of its place."""
    scale = dice.uniform(0.45, 0.9)
    grey = pixels.convert("RGB").getchannel("G").resize((round(pixels.width * scale), round(pixels.height * scale)))
    noisy = np.asarray(grey.filter(ImageFilter.GaussianBlur(dice.uniform(0, 0.9)))) * dice.uniform(0.85, 1)
    noisy += np.random.default_rng(dice.getrandbits(32)).normal(0, dice.uniform(0, 4), noisy.shape)
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(
        file := io.BytesIO(), "JPEG", quality=dice.randint(45, 90)
    )
    shared, engine, image = _reader().shared, _reader().engine, PageImage(Image.open(file))
    tokens = shared.by_box(image, shared.tokens(image, engine, engine.views[0]))
    page = ScannedPage(shared.layout(image), tokens, judge=Teacher({})).printed  # there may be no model yet
    printed = [word for line in example.page.lines for word in line.words if word in example.truths]
    left, right, y = (
        np.array([(word.left, word.right, word.y) for word in printed]).T * page.height / example.page.height
    )
    truths = {}
    for word in (word for line in page.lines for word in line.words):
        distances = np.maximum(left - word.x, word.x - right).clip(0) + abs(y - word.y)
        if distances.min() < word.size / 2:
            truths[word] = example.truths[printed[distances.argmin()]]

    def tinted(word: PrintedWord) -> PrintedWord:
        """The print's colours tell the truth, so the scan is grey. Its words get the colours of their styles."""
        red, green, blue = truths[word].colour if word in truths else BLACK
        return replace(word, style=word.style._replace(red=0.8 * (red - green), blue=0.8 * (blue - green)))

    return without_runs(Example(page, truths).changed(lambda line: ((word, tinted(word)) for word in line.words)))


def blurred(example: Example, dice: Dice) -> Example:
    """A scan has no fonts or weights, and one measured style for each line that its detector found."""
    usual_noise, spread, height = dice.uniform(0.5, 1.5), dice.uniform(0, 0.5), dice.uniform(0.88, 1.2)
    thickness = defaultdict(lambda: dice.lognormvariate(0, 0.08))  # of each font's strokes
    bolder, loses_bullets, joins = dice.uniform(0.17, 0.55), dice.chance(0.6), dice.uniform(0.5, 1.1)
    shrinks, strays = dice.uniform(0.1, 0.45), dice.pick(0, 0, 0.02, 0.1)  # a box is tighter around large type
    sizes = [word.style.size for word in words_on(example.page)]
    body, bullets = float(np.median(sizes)), {}

    def detected(line: Phrase) -> Iterator[tuple[PrintedWord, PrintedWord]]:
        words = [word for word in line.words if word.text not in "-–" or dice.chance(0.6)]
        if loses_bullets and len(words) > 1 and words[0].text in "•◦▪■●·":
            bullets[line] = words.pop(0).x
        starts = np.cumsum(
            [0] + [b.left - a.right > joins * a.size * dice.uniform(0.8, 1.3) for a, b in pairwise(words)]
        )
        for _, group in groupby(zip(starts, words, strict=False), lambda pair: pair[0]):
            own = Phrase([word for _, word in group])
            is_short, noise = own.width < 5 * own.size, usual_noise * (2.5 if dice.chance(0.06) else 1)
            size = own.size * height * dice.lognormvariate(0, noise * (0.08 if is_short else 0.055))
            size *= (
                (1 if _DESCENDS.search(own.text) else 0.93)
                * (1.1 if is_short else 1)
                * (body / own.style.size) ** shrinks
            )
            first = [word for word in own.words if word.left < own.left + 10 * size]
            strokes = [
                word.style.size
                * (1 + bolder * (word.style.weight > 500))
                * thickness[word.style.font]
                * (0.8 if _THIN.search(word.style.font) else 1)
                for word in first
            ]
            stroke = np.average(strokes, weights=[len(word.text) or 1 for word in first]) + spread * body
            style = Style(
                size,
                stroke * dice.lognormvariate(0, noise * (0.06 if is_short else 0.035)),
                own.style.red * 0.8,
                own.style.blue * 0.8,
            )
            y, run = own.y + dice.gauss(0, 0.035 * noise * size), dice.random()
            for word in own.words:
                width = (word.right - word.left) / max(1, len(word.text))
                for piece in _PIECE.finditer(word.text):
                    left, right = (word.left + at * width + dice.gauss(0, 0.025 * size) for at in piece.span())
                    yield word, PrintedWord(piece[0], left, max(right, left + 1), y, size, run, style)

    page, kept = replace(example.page, bullets=bullets, body_size=None, is_first=False), dice.pick(1, 1, 1, 0.9)
    rules = Rules(*([rule for rule in own if dice.chance(kept)] for own in page.rules))
    for word in (word for line in page.lines for word in line.words if dice.chance(strays) and not word.text.isascii()):
        y = word.y + dice.uniform(-0.4, 0.4) * word.size  # strokes that line up pass for a rule
        rules.across.append(Rule(y, word.left, word.left + 2.5 * word.size))
        rules.down.append(Rule(word.x, y - 0.7 * word.size, y + 0.7 * word.size))
    return Example(replace(page, rules=rules, drawings=page.drawings * dice.chance(0.7)), example.truths).changed(
        detected
    )
