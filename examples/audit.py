"""Audit another OCR tool's text: list the words that the local panel does not bear out.

Needs:  pip install ".[local]"
Usage:  python examples/audit.py examples/scan.pdf theirs.txt

The text has a form feed after each page, as Tesseract and pdftotext write it.
"""

import sys
from pathlib import Path

from ce_core import Pipeline


def main(scan: str, theirs: str) -> None:
    pipeline = Pipeline()
    texts = Path(theirs).read_text(encoding="utf-8").removesuffix("\f").split("\f")
    for index, text in enumerate(texts):
        page = pipeline.verify(text, scan, page=index)
        print(f"page {page.label}: {page.status}")
        for word in page.words:
            if word.doubtful:
                seen = " or ".join(repr(alternative.text) for alternative in word.alternatives)
                print(f"  {word.text!r} has confidence {word.confidence:.2f}" + (seen and f"; the panel saw {seen}"))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
