"""A page as a notebook shows it."""

from html import escape

from ce_core.model.consensus import Word
from ce_core.model.page import PageResult
from ce_core.review.display import figure, pieces


def as_html(page: PageResult) -> str:
    heading = f"{page.source}, page {page.label}: {page.status}"
    scores = f"δ {figure(page.delta)}, confidence {figure(page.confidence)}"
    head = "\n".join([f"<b>{escape(heading)}</b>", *map(escape, [scores, *page.problems])])
    marked = "".join(
        f'<mark title="{escape(_evidence(word))}">{escape(piece)}</mark>' if word else escape(piece)
        for piece, word in pieces(page.text, (word for word in page.words if word.doubtful))
    )
    # Notebooks typeset whatever stands between dollar signs, but not inside <pre>.
    return f'<pre style="white-space: pre-wrap">{head}\n\n{marked}</pre>'


def _evidence(word: Word) -> str:
    others = (f"{', '.join(seen.readers)}: {seen.text or '(nothing)'}" for seen in word.alternatives)
    return "\n".join([f"confidence {figure(word.confidence)}", *others])
