"""What a run would cost, found without calling a reader."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ce_core.model.page import expert_label
from ce_core.pages.image import PageImage
from ce_core.pipeline.processor import PageProcessor
from ce_core.pipeline.rendering import RenderedPage


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The calls that a run would make, by reader, before any retries.

    Attributes:
        pages: All pages, blank and damaged ones included.
        free_pages: The blank and the damaged, for which nobody is called.
        min_calls: If the first readers of a cascade always agree, and no page needs the expert.
        max_calls: If they never agree, and every page does.
        cached: Readings that are in the cache, and so in neither count.
    """

    pages: int
    free_pages: int
    min_calls: dict[str, int]
    max_calls: dict[str, int]
    cached: dict[str, int]


def estimate(processor: PageProcessor, rendered: Iterable[RenderedPage]) -> Estimate:
    panel, budget = processor.panel, processor.settings.budget
    least, most, cached = (Counter(dict.fromkeys(panel.usage, 0)) for _ in range(3))
    pages = inked = 0
    for page in rendered:
        pages += 1
        if not isinstance(page.image, PageImage) or page.image.is_blank:
            continue
        inked += 1
        first, others = panel.rounds(page.image, processor.question)
        for member in (*first, *others):
            if member.has_cached(page.image, processor.prompt_for(member)):
                cached[member.name] += 1
            else:
                least[member.name] += member in first
                most[member.name] += 1
    if panel.expert:
        allowed = budget.calls if budget and budget.calls is not None else inked
        most[expert_label(panel.expert.name)] = min(inked, allowed)
    return Estimate(
        pages=pages, free_pages=pages - inked, min_calls=dict(least), max_calls=dict(most), cached=dict(cached)
    )
