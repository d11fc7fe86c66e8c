"""What becomes of retrieved texts on their way into a prompt."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from ce_core.model.checks import is_count, is_number
from ce_core.model.consensus import DOUBTFUL, EVEN_CHANCE
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import Status
from ce_core.rag import metadata as keys
from ce_core.rag.doubts import with_marks
from ce_core.rag.metadata import Metadata, is_scored
from ce_core.rag.rules import score_in

WEIGHT = 0.5
"""The default. docs/search.md says how it was chosen."""

_FIRST_RANK = 5  # the second text is then five sixths as relevant as the first, and the sixth half
_TERMS_LINE = "\n\nAlso spelled: "


class Reranking(BaseModel):
    """The fields and the work of the rerankers in both adapters, which describe them."""

    top_n: int | None
    weight: float
    mark_below: float | None

    def _ranked(self, items: Sequence[Mapping[str, Any]]) -> list[tuple[int, float]]:
        """The best items' positions and scores. Relevance goes by rank, since retrievers' scores share no scale."""
        scores = [_FIRST_RANK / (_FIRST_RANK + at) * _trust(each) ** self.weight for at, each in enumerate(items)]
        return sorted(enumerate(scores), key=lambda pair: -pair[1])[: self.top_n]

    def _for_the_model(self, text: str, metadata: Mapping[str, Any]) -> tuple[str, Metadata]:
        """The text, and the changes to its metadata. What is marked once is not marked again."""
        text = without_terms(text, metadata)
        if self.mark_below is None or metadata.get(keys.MARKED) == 1:
            return text, {}
        marked = with_marks(text, metadata, self.mark_below)
        return marked, {} if marked == text else {keys.MARKED: 1}


def check_reranking(top_n: int | None, weight: float, mark_below: float | None) -> dict[str, Any]:
    """The options as fields, once they are known to be sound."""
    fields = {"top_n": top_n, "weight": weight, "mark_below": mark_below}
    for name, holds, rule in (
        ("top_n", top_n is None or is_count(top_n, 1), "1 or more, or None"),
        ("weight", is_number(weight, 0, 100), "between 0 and 100"),
        ("mark_below", mark_below is None or is_number(mark_below, 0, DOUBTFUL), f"between 0 and {DOUBTFUL}, or None"),
    ):
        if not holds:
            raise ConfigurationError(f"{name} must be {rule}, not {fields[name]!r}")
    return fields


def with_terms(text: str, metadata: Mapping[str, Any]) -> str:
    """The text as a keyword index should have it."""
    terms = metadata.get(keys.TERMS)
    return f"{without_terms(text, metadata)}{_TERMS_LINE}{terms}" if terms else text


def without_terms(text: str, metadata: Mapping[str, Any]) -> str:
    return text.removesuffix(f"{_TERMS_LINE}{metadata.get(keys.TERMS)}")


def _trust(metadata: Mapping[str, Any]) -> float:
    """Other loaders' items keep their rank. An unknown confidence is no better than an even chance."""
    if not is_scored(metadata):
        return 1
    confidence = None if metadata.get(keys.STATUS) == Status.UNVERIFIED else score_in(metadata, keys.CONFIDENCE)
    return EVEN_CHANCE if confidence is None else confidence
