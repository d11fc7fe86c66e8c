"""What a run would cost, found without calling a reader."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ce_core.pages.image import PageImage
from ce_core.pipeline.journey import Journey
from ce_core.pipeline.sheets import Sheet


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


def estimate(journey: Journey, sheets: Iterable[Sheet]) -> Estimate:
    panel, budget = journey.panel, journey.settings.budget
    least, most, cached = (Counter(dict.fromkeys(panel.usage, 0)) for _ in range(3))
    pages = inked = 0
    for sheet in sheets:
        pages += 1
        if not isinstance(sheet.image, PageImage) or sheet.image.is_blank:
            continue
        inked += 1
        first, others = panel.rounds(sheet.image, journey.question)
        for seat in (*first, *others):
            if seat.remembers(sheet.image, journey.prompt_for(seat)):
                cached[seat.name] += 1
            else:
                least[seat.name] += seat in first
                most[seat.name] += 1
    if panel.expert:
        allowed = budget.calls if budget and budget.calls is not None else inked
        most[f"{panel.expert.name} (expert)"] = min(inked, allowed)
    return Estimate(
        pages=pages, free_pages=pages - inked, min_calls=dict(least), max_calls=dict(most), cached=dict(cached)
    )
