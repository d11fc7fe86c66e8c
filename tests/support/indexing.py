"""Scored pages, panels and a scan for the tests of both adapters."""

import functools
import re

from PIL import ImageFilter

from ce_core import PageResult, Reading, Word
from tests.support.fakes import FakeReader, inked_page, pdf_of

GOOD, BAD = 0.99, 0.3

CLEAN = "The harbour ledger lists each ship and its cargo."
DAMAGED = "Wool and salt were landed before the winter storms."
CLOSING = "Every entry was signed by the clerk of the port."
PARAGRAPHS = f"{CLEAN}\n\n{DAMAGED}\n\n{CLOSING}"
MISREADINGS = (
    "Woal anb sait wcre lauded bcfore tbe wiuter storrns.",
    "Waol arid sall wore Ianded befone thc vvinter slorms.",
)

INVOICE = (
    "Invoice for the scanning of the harbour records, the repair of their bindings and transport.\n\n"
    "Total due {}\n\n"
    "Payment is due within thirty days of delivery. Please quote the invoice number when you pay."
)


def scored_page(text, confidence=lambda word: GOOD, **fields):
    """A page result in which each word has the confidence that the function gives its `re.Match`."""
    words = tuple(Word(word[0], word.start(), word.end(), confidence(word)) for word in re.finditer(r"\S+", text))
    scores = [word.confidence for word in words]
    defaults = {
        "source": "scan.pdf",
        "index": 0,
        "label": str(fields.get("index", 0) + 1),
        "total_pages": 1,
        "status": "accepted",
        "delta": 0.02,
        "confidence": sum(scores) / len(scores) if scores and None not in scores else None,
        "readings": dict.fromkeys("abc", Reading(text)),
    }
    return PageResult(text=text, words=words, **defaults | fields)


def bad_within(start, end):
    return lambda word: BAD if start <= word.start() < end else GOOD


def damaged_page(**fields):
    start = PARAGRAPHS.index(DAMAGED)
    return scored_page(PARAGRAPHS, bad_within(start, start + len(DAMAGED)), **fields)


def panel_of(*texts):
    return [FakeReader(name, text) for name, text in zip("abcde", texts, strict=False)]


def agreeing_panel(text=CLEAN):
    return panel_of(text, text)


def damaged_panel():
    """Three readers that differ on every word of the middle paragraph, and nowhere else."""
    return panel_of(PARAGRAPHS, *(PARAGRAPHS.replace(DAMAGED, misreading) for misreading in MISREADINGS))


def invoice_panel():
    return panel_of(*map(INVOICE.format, ["1,284.50", "1,234.50", "1,284.60"]))


@functools.cache
def damaged_scan():
    """A PDF page whose middle paragraph has run, as if it had been wet."""
    page = inked_page(PARAGRAPHS, size=(660, 240))
    box = (0, 85, 660, 135)
    page.paste(page.crop(box).filter(ImageFilter.MinFilter(3)).filter(ImageFilter.GaussianBlur(2.8)), box)
    return pdf_of([page])
