"""Make two PDFs that look scanned: scan.pdf, with one smudged word, and invoices.pdf, with two invoices on three pages.

Usage: python examples/make_scan.py [FOLDER]
"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

LETTER = """\
Notice of delivery

The twelve boxes of harbour records arrived on Monday.
All of them were dry, and every seal was intact.

Two ledgers have water stains along the lower edge.
We will repair their bindings before they are scanned.

The originals go back to the town archive in March.
Please keep this notice until they have been returned."""

INVOICE = """\
Invoice 48213

Scanning of 12 boxes\t960.00
Repair of 2 ledgers\t240.00
Transport\t84.50
Total due\t1,284.50

Payment is due within thirty days of delivery.
Please quote the invoice number when you pay."""

PILE = (
    "Invoice 48214\n\nScanning of 9 boxes\t720.00\nRepair of 3 ledgers\t360.00\nNew folders\t58.00\n\n"
    "Carried forward\t1,138.00",
    "Page 2\n\nBrought forward\t1,138.00\nTransport\t84.50\nInsurance\t31.00\n\nTotal due\t1,253.50",
    "Invoice 48215\n\nScanning of 2 maps\t90.00\nCleaning\t25.00\nPostage\t6.20\n\nTotal due\t121.20",
)

SMUDGED = "inding"  # the middle of "bindings"
SIZE, MARGIN, PITCH, DPI = (1240, 874), 130, 52, 150
FONT = ImageFont.load_default(34)


def typeset(text: str) -> Image.Image:
    page = Image.new("L", SIZE, 255)
    draw = ImageDraw.Draw(page)
    for number, line in enumerate(text.splitlines()):
        words, _, amount = line.partition("\t")
        top = MARGIN + number * PITCH
        draw.text((MARGIN, top), words, font=FONT if number else FONT.font_variant(size=46))
        draw.text((SIZE[0] - 3 * MARGIN, top), amount, font=FONT, anchor="ra")
        if SMUDGED in words:
            left = MARGIN + FONT.getlength(words[: words.index(SMUDGED)])
            smudge(page, (round(left), top, round(left + FONT.getlength(SMUDGED)), top + PITCH - 6))
    return page


def smudge(page: Image.Image, box: tuple[int, int, int, int]) -> None:
    """Let the ink run, as under a wet thumb."""
    page.paste(page.crop(box).filter(ImageFilter.MinFilter(5)).filter(ImageFilter.GaussianBlur(3)), box)


def scan(page: Image.Image, tilt: float) -> Image.Image:
    """Add what a scanner adds: a tilt, soft edges, grey paper and grain."""
    soft = page.rotate(tilt, Image.Resampling.BICUBIC, fillcolor=255).filter(ImageFilter.GaussianBlur(0.6))
    grain = np.random.default_rng(0).normal(0, 3, SIZE[::-1])
    return Image.fromarray((25 + np.asarray(soft) * 0.83 + grain).clip(0, 255).astype(np.uint8))


def save(output: Path, *texts: str) -> None:
    first, *others = (scan(typeset(text), tilt) for text, tilt in zip(texts, (0.6, -0.4, 0.2), strict=False))
    undated = time.gmtime(0)  # the same bytes on every run
    first.save(
        output, save_all=True, append_images=others, resolution=DPI, quality=60, creationDate=undated, modDate=undated
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    save(folder / "scan.pdf", LETTER, INVOICE)
    save(folder / "invoices.pdf", *PILE)
