"""An engine's lines as one `Reading`."""

from collections.abc import Sequence

import numpy as np

from ce_core.model.reading import Outcome, Reading, Span, Usage
from ce_core.readers.local.layout import Layout
from ce_core.readers.local.recognition import Piece


def assemble(layout: Layout, lines: Sequence[list[Piece]]) -> Reading:
    """Join what was read in each of `layout.boxes`: a row a line, and a blank line between paragraphs."""
    text, spans, remaining = "", [], iter(lines)
    for paragraph in layout.paragraphs:
        gap = "\n\n"
        for row in paragraph:
            for _ in row:
                for piece in next(remaining):
                    if piece.text.isspace():
                        gap = gap or " "
                        continue
                    text += (gap if text else "") + piece.text
                    spans.append(Span(len(text) - len(piece.text), len(text), round(piece.probability, 3)))
                    gap = ""
                gap = gap or " "
            gap = gap.strip(" ") or "\n"
    return Reading(
        text,
        outcome=Outcome.COMPLETE if text else Outcome.EMPTY,
        usage=Usage.of_call(),
        probabilities=tuple(spans),
    )
