"""What a run would cost, found without calling a reader."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from statistics import fmean

from ce_core.model.page import expert_label
from ce_core.pages.image import PageImage
from ce_core.pipeline.panel import Panel, PanelMember
from ce_core.pipeline.rendering import RenderedPage
from ce_core.readers.wrappers.priced import TYPICAL_CALL


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The calls that a run would make, by reader, before any retries.

    Attributes:
        pages: All pages, blank and damaged ones included.
        free_pages: The blank and the damaged, for which nobody is called.
        min_calls: If the first readers of a cascade always agree, and no page needs the expert.
        max_calls: If they never agree, and every page does.
        cached: Readings that are in the cache, and so in neither count.
        min_cost, max_cost: Those calls in US dollars; None where the price is unknown. A call is taken to cost as
            much as the reader's cached ones did, or without any, as 1,500 tokens in and 800 out.
    """

    pages: int
    free_pages: int
    min_calls: dict[str, int]
    max_calls: dict[str, int]
    cached: dict[str, int]
    min_cost: dict[str, float | None] = field(default_factory=dict, compare=False)
    max_cost: dict[str, float | None] = field(default_factory=dict, compare=False)


def estimate(
    panel: Panel, question: str | None, prompt_for: Callable[[PanelMember], str], rendered: Iterable[RenderedPage]
) -> Estimate:
    least, most, cached = (Counter(dict.fromkeys(panel.usage, 0)) for _ in range(3))
    paid: dict[str, list[float]] = defaultdict(list)
    pages = inked = 0
    for page in rendered:
        pages += 1
        if not isinstance(page.image, PageImage) or page.image.is_blank:
            continue
        inked += 1
        first, others = panel.rounds(page.image, question)
        for member in (*first, *others):
            if stored := member.cached(page.image, prompt_for(member)):
                cached[member.name] += 1
                paid[member.name] += filter(None, [member.cost_of(stored.usage)])
            else:
                least[member.name] += member in first
                most[member.name] += 1
    each = {m.name: fmean(paid[m.name]) if paid[m.name] else m.cost_of(TYPICAL_CALL) for m in panel.members}
    if panel.expert:
        budget, label = panel.settings.budget, expert_label(panel.expert.name)
        most[label] = min(inked, budget.calls if budget and budget.calls is not None else inked)
        # It is shown each reading, and their merge.
        shown = (TYPICAL_CALL.input_tokens or 0) + (len(panel.members) + 1) * (TYPICAL_CALL.output_tokens or 0)
        each[label] = panel.expert.cost_of(replace(TYPICAL_CALL, input_tokens=shown))
    min_cost, max_cost = (
        {name: None if cost is None else cost * calls[name] for name, cost in each.items()} for calls in (least, most)
    )
    return Estimate(
        pages=pages,
        free_pages=pages - inked,
        min_calls=dict(least),
        max_calls=dict(most),
        cached=dict(cached),
        min_cost=min_cost,
        max_cost=max_cost,
    )
