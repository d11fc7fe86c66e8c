"""Dollars on each call's usage, and `max_cost`, the cap on the dollars of a whole run."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from threading import Lock

from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.faults import may_be_billed
from ce_core.readers.prices import Prices, Tariff, tariff_for
from ce_core.readers.protocol import Reader, Wrapper
from ce_core.readers.tokens import BilledModel
from ce_core.readers.wrappers.budget import Cap

log = logging.getLogger("ce_core")

OUT_OF_MONEY = "max_cost is reached"
"""How the reason of a reading starts if it was not asked for, to keep the cap."""


class Spending(Cap):
    """The dollars of one pipeline that has a `max_cost`."""

    def __init__(self, max_cost: float) -> None:
        super().__init__(max_cost)
        self._uncounted: str | None = None
        self._has_warned = False

    def admit_page(self, prompts: Mapping["Priced", str], image: PageImage) -> dict["Priced", float]:
        """Wait for room for all of a page's calls, and return each reader's reservation; none if no room can come.

        A page needs as much room as its readers' dearest calls so far took. So the cap is passed only by a page that
        is dearer than every page before it.
        """
        bounds = [reader.cost_bound(image, prompt) for reader, prompt in prompts.items()]

        def needed() -> float | None:
            if self._uncounted:
                return math.inf
            dearest = [reader.dearest for reader in prompts]
            return (sum(filter(None, dearest)) or None) if None in dearest else sum(filter(None, dearest))

        return dict(zip(prompts, self.admit(lambda: [bound() for bound in bounds], needed), strict=False))

    def lose_count(self, reader: str) -> None:
        """Admit no more pages, since this reader gave no token counts, or its fallback has no price."""
        self._uncounted = f"{OUT_OF_MONEY}, for all we know: the cost of a call to {reader} is unknown"

    def refusal(self) -> Reading:
        """The reading for a call that was not made. The first refusal is logged."""
        reason = self._uncounted or f"{OUT_OF_MONEY}: ${self.spent:.4f} of ${self.limit:g} is spent"
        with self._changed:
            has_warned, self._has_warned = self._has_warned, True
        if not has_warned:
            log.warning("%s. What needs more is left unread; a run with the same cache goes on from here.", reason)
        return Reading(outcome=Outcome.SKIPPED, reason=reason)


class Priced(Wrapper):
    """Puts the cost on each try's usage, and charges it to `spending` if there is a cap.

    Args:
        priced_as: The reader's name in `prices`.
        models: The reader's own model, and then its fallbacks.
        retries: How many further tries may follow a call that was billed and gave no reply.

    Attributes:
        dearest: The dollars of its dearest call so far. Before any, it is known only for a price per call.
    """

    def __init__(
        self,
        inner: Reader,
        *,
        priced_as: str,
        models: Sequence[BilledModel],
        prices: Prices,
        retries: int,
        spending: Spending | None,
    ) -> None:
        super().__init__(inner)
        self.model, self._models, self._retries, self._spending = models[0], models, retries, spending

        @cache
        def tariff(model: BilledModel) -> Tariff | None:
            return tariff_for(priced_as if model == self.model else model.name, model, prices)

        self._tariff = tariff
        self._lock = Lock()
        self._billed_tiers: frozenset[str | None] = frozenset()
        self.dearest = self.cost_of(Usage.of_call())
        self._is_untried = self.dearest is None

    def cost_of(self, usage: Usage, model: BilledModel | None = None) -> float | None:
        """Where the usage names no service tier, the tier that the model asks for counts."""
        model = model or self.model
        tariff = self._tariff(model)
        return tariff.of(replace(usage, service_tier=usage.service_tier or model.service_tier)) if tariff else None

    @property
    def unpriced_fallbacks(self) -> list[str]:
        return [model.name for model in self._models[1:] if self._tariff(model) is None]

    def cost_bound(self, image: PageImage, prompt: str) -> Callable[[], float]:
        """A function for the most that this page's tries can cost, by what is known when it is called."""
        largest = {model: model.largest_call(image, prompt) for model in self._models}

        def bound() -> float:
            # The first reply shows the service tier, and whether tokens are reported, so other pages wait for it.
            if self._is_untried or self.unpriced_fallbacks:
                return math.inf
            costs = (
                self.cost_of(replace(usage, service_tier=tier), model) or 0
                for model, call in largest.items()
                for usage in (call, _all_written_to_cache(call))
                for tier in {None, *self._billed_tiers}
            )
            return max(self.dearest or 0, *costs) + self._retries * self._unknown_cost(image, prompt)

        return bound

    def read(self, image: PageImage, prompt: str) -> Reading:
        if self._spending and self._spending.is_passed:
            return self._spending.refusal()
        try:
            reading = self.inner.read(image, prompt)
        except Exception as error:
            if self._spending and may_be_billed(error):
                self._spending.charge(self._unknown_cost(image, prompt))
            raise
        else:
            if isinstance(reading, Reading) and reading.outcome is not Outcome.SKIPPED:
                reading = self._with_cost(reading)
                self._charge(reading, image, prompt)
            return reading
        finally:
            self._is_untried = False

    def _with_cost(self, reading: Reading) -> Reading:
        usage = reading.usage if reading.usage.calls else Usage.of_call()
        cost = self.cost_of(usage, self._answered_by(reading)) if usage.cost is None else usage.cost
        with self._lock:
            self._billed_tiers |= {usage.service_tier}
            if cost is not None:
                self.dearest = max(cost, self.dearest or 0)
        return replace(reading, usage=replace(usage, cost=cost))

    def _answered_by(self, reading: Reading) -> BilledModel:
        if not reading.fallback:
            return self.model
        fallbacks = (model for model in self._models[1:] if model.name == reading.fallback)
        return next(fallbacks, BilledModel(name=reading.fallback))

    def _charge(self, reading: Reading, image: PageImage, prompt: str) -> None:
        if not self._spending:
            return
        if reading.usage.cost is not None:
            self._spending.charge(reading.usage.cost)
        elif reading.usable:
            self._spending.lose_count(self.name)
        elif reading.outcome is Outcome.TRUNCATED and self.model.max_output_tokens:
            # LlamaIndex's Gemini drops the usage of a reply that ran into its token limit.
            self._spending.charge(self.cost_of(self.model.largest_call(image, prompt)) or 0)
        else:
            self._spending.charge(self._unknown_cost(image, prompt))

    def _unknown_cost(self, image: PageImage, prompt: str) -> float:
        """The charge for a call that may have been billed, and whose usage never came."""
        return max(self.dearest or 0, self.cost_of(self.model.typical_call(image, prompt)) or 0)


def _all_written_to_cache(call: Usage) -> Usage:
    """Input is dearest when the provider keeps it for an hour."""
    return replace(call, cache_write_tokens=call.input_tokens, cache_write_1h_tokens=call.input_tokens)
