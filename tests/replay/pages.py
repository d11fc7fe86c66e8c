"""The pages behind `readings.jsonl`: our own text, typeset and then worn, the same for the same number."""

import io
import random
import textwrap

import numpy as np
from PIL import Image, ImageFilter

from tests.support.scans import paper, write

COUNT = 30
SIZE, FONT_SIZE = (1024, 512), 24

SENTENCES = [
    "The council met on 14 March to hear the surveyor's report on the eastern dyke.",
    "Two barges of lime were unloaded before noon, and a third was turned away.",
    "Nobody may draw water from the mill pond between June and September.",
    "The lease runs for 21 years, at a rent of 340 crowns, payable each quarter.",
    "Frost split the lead pipes in the school, which stayed shut for nine days.",
    "A lantern, a coil of rope and 3 oars were found adrift near the lighthouse.",
    "Claims must reach the clerk in writing, no later than 30 November 1911.",
    "The orchard yielded 1,260 baskets, of which a fifth went to the cider press.",
    "Passengers with bicycles should board at the rear, and keep the aisle clear.",
    "After the flood, the parish registers were dried leaf by leaf in the bakery.",
    "Coal rose to 18.75 a ton, although the railway had lowered its charges.",
    "The night watch reported smoke above the tannery, but found only damp straw.",
    "Each cask is to be branded with its weight, its origin and the year of filling.",
    "Visitors are asked not to lean on the glass or to touch the older maps.",
    "The bridge toll was abolished in 1874, when the county bought out the owners.",
    "Seed potatoes will be handed out on Friday, at the door of the corn exchange.",
    "Of 412 pupils on the roll, 57 were absent during the week of the harvest.",
    "The engine was stripped, cleaned and running again within a fortnight.",
    "Letters for the islands leave on Mondays, if the wind and the tide allow.",
    "An inspector may enter any workshop by daylight, and examine its scales.",
]
GOODS = ["Lamp oil", "Rye flour", "Copper nails", "Sail cloth", "Tallow", "Dried figs", "Hemp twine", "Roof slates"]


def page(number):
    """The image and its text."""
    draw = random.Random(number)
    image, truth = [_letter, _bill, _letter, _columns, _table][number % 5](draw)
    return [_blurred, _coarse, _speckled][number % 3](image, draw.uniform(0.5, 1), number), truth


def _letter(draw):
    text = "\n\n".join(textwrap.fill(" ".join(pair), 72) for pair in _sentences(draw, 3, 2))
    return write(paper(SIZE), text, size=FONT_SIZE), text


def _columns(draw):
    image, columns = paper(SIZE), [textwrap.fill(" ".join(part), 36) for part in _sentences(draw, 2, 3)]
    for left, column in zip((40, 540), columns, strict=True):
        write(image, column, (left, 40), size=FONT_SIZE)
    return image, "\n\n".join(columns)


def _bill(draw):
    cents = [draw.randrange(150, 90000) for _ in range(6)]
    rows = [[name, f"{each / 100:,.2f}"] for name, each in zip(draw.sample(GOODS, 6), cents, strict=True)]
    return _rows([[f"Bill {draw.randrange(10000, 99999)}"], *rows, ["Total due", f"{sum(cents) / 100:,.2f}"]], draw)


def _table(draw):
    rows = [[name, *(str(draw.randrange(10, 2000)) for _ in range(3))] for name in draw.sample(GOODS, 6)]
    return _rows([["Goods", "Spring", "Summer", "Autumn"], *rows], draw)


def _rows(rows, draw):
    """Cells in columns, and a sentence below them."""
    image, rows = paper(SIZE), [*rows, [draw.choice(SENTENCES)]]
    for line, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            write(image, cell, (40 + 240 * column, 40 + 46 * line), size=FONT_SIZE)
    return image, "\n".join(map(" ".join, rows))


def _sentences(draw, groups, size):
    chosen = draw.sample(SENTENCES, groups * size)
    return [chosen[at : at + size] for at in range(0, len(chosen), size)]


def _blurred(image, wear, seed):
    tilted = image.rotate(wear, Image.BICUBIC, fillcolor=255)
    return _with_grain(tilted.filter(ImageFilter.GaussianBlur(1.4 + wear)), 8, seed)


def _coarse(image, wear, seed):
    """A poor fax, saved as a small JPEG."""
    small, buffer = image.resize([round(side * (0.42 - 0.12 * wear)) for side in SIZE], Image.BOX), io.BytesIO()
    _with_grain(small, 10, seed).save(buffer, "JPEG", quality=25)
    return Image.open(buffer).resize(SIZE, Image.BICUBIC)


def _speckled(image, wear, seed):
    """A photocopy of a photocopy: broken strokes and dust."""
    grainy = _with_grain(image.filter(ImageFilter.GaussianBlur(1.3)), 24 + 16 * wear, seed)
    return grainy.point(lambda level: 255 * (level > 140))


def _with_grain(image, sigma, seed):
    grain = np.random.default_rng(seed).normal(0, sigma, np.shape(image))
    return Image.fromarray((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))
