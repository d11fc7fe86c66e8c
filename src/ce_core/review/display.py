"""How results are put before people, alike in the terminal, the review page and notebooks."""

from collections.abc import Iterable, Iterator

from ce_core.model.consensus import Word
from ce_core.model.reading import Usage


def figure(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.3f}"


def token_count(count: int | None, usage: Usage) -> str:
    """A plus marks a count that leaves out calls whose tokens were not reported."""
    if count is None:
        return "unknown" if usage.unmetered else "-"
    return f"{count:,}" + "+" * bool(usage.unmetered)


def pieces(text: str, words: Iterable[Word]) -> Iterator[tuple[str, Word | None]]:
    """All of `text`, cut into these words and the stretches between them."""
    done = 0
    for word in words:
        if word.start > done:
            yield text[done : word.start], None
        yield text[word.start : word.end], word
        done = word.end
    if text[done:]:
        yield text[done:], None
