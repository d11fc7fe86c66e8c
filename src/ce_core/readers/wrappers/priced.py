"""Dollars on each call's usage, and a cap on those of a whole run."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import Condition

from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.faults import may_be_billed
from ce_core.readers.prices import Tariff
from ce_core.readers.protocol import Reader, Wrapper

log = logging.getLogger("ce_core")

OUT_OF_MONEY = "max_cost is reached"
"""How the reason of a reading starts if it was not asked for, to keep the cap."""

TYPICAL_CALL = Usage.of_call(1500, 800)
"""A page's image and its text, for want of a measured call."""

_ROUNDING = 1e-12


class Spending:
    """What one pipeline has spent, and what it has set aside for the calls in flight."""

    def __init__(self, cap: float | None) -> None:
        self._cap, self._spent, self._reserved, self._in_flight = cap, 0.0, 0.0, 0
        self._refusal: str | None = None
        self._has_warned = False
        self._changed = Condition()

    @property
    def has_a_cap(self) -> bool:
        return self._cap is not None

    @contextmanager
    def room_for(self, readers: Sequence["Priced"]) -> Iterator[str | None]:
        """Set aside what one call to each may cost, or say why not. A page gets all of its calls or none.

        A call is taken to cost as much as its reader's dearest so far. While one is unmeasured, its page goes alone.
        """
        if self._cap is None or not readers:
            yield None
            return
        cap = self._cap + _ROUNDING

        def needed() -> float | None:
            costs = [reader.dearest for reader in readers]
            return None if None in costs else sum(filter(None, costs))

        def fits() -> bool:
            return (cost := needed()) is not None and self._spent + self._reserved + cost <= cap

        with self._changed:
            self._changed.wait_for(lambda: self._refusal or not self._in_flight or fits())
            known = sum(reader.dearest or 0 for reader in readers)
            is_a_first_try = needed() is None and self._spent + known < cap - 2 * _ROUNDING
            refusal = self._refusal or (None if fits() or is_a_first_try else self._out_of_money())
            share = 0 if refusal else max(0, cap - self._spent) if is_a_first_try else known
            self._reserved, self._in_flight = self._reserved + share, self._in_flight + 1
        try:
            yield refusal
        finally:
            with self._changed:
                self._reserved, self._in_flight = self._reserved - share, self._in_flight - 1
                self._changed.notify_all()

    def add(self, cost: float | None, reader: str) -> None:
        with self._changed:
            self._spent += cost or 0
            if cost is None:
                self._refusal = f"{OUT_OF_MONEY}, for all we know: {reader} did not say what a call used"

    @property
    def overspent(self) -> str | None:
        """Why no further try may be made, even within a page that has had its share."""
        return self._out_of_money() if self._cap is not None and self._spent > self._cap + _ROUNDING else None

    def _out_of_money(self) -> str:
        reason = f"{OUT_OF_MONEY}: ${self._spent:.4f} of ${self._cap:g} is spent"
        if not self._has_warned:
            self._has_warned = True
            log.warning("%s. What needs more is left unread; a run with the same cache goes on from here.", reason)
        return reason


class Priced(Wrapper):
    """`tariff_of` is given the name of the fallback that answered, or None for the reader's own model."""

    def __init__(self, inner: Reader, *, tariff_of: Callable[[str | None], Tariff | None], spending: Spending) -> None:
        super().__init__(inner)
        self._tariff_of, self._spending = tariff_of, spending
        self.dearest = self.cost_of(Usage.of_call())  # known from the start only for a price per call

    def cost_of(self, usage: Usage, fallback: str | None = None) -> float | None:
        tariff = self._tariff_of(fallback)
        return tariff.of(usage) if tariff else None

    def read(self, image: PageImage, prompt: str) -> Reading:
        if refusal := self._spending.overspent:
            return Reading(outcome=Outcome.SKIPPED, reason=refusal)
        try:
            reading = self.inner.read(image, prompt)
        except Exception as error:
            self._spending.add(self._unknown_cost if may_be_billed(error) else 0, self.name)
            raise
        if not isinstance(reading, Reading) or reading.outcome is Outcome.SKIPPED:
            return reading
        usage = reading.usage if reading.usage.calls else Usage.of_call()
        cost = self.cost_of(usage, reading.fallback) if usage.cost is None else usage.cost
        if cost is not None:
            self.dearest = max(cost, self.dearest or 0)
        self._spending.add(self._unknown_cost if cost is None and not reading.usable else cost, self.name)
        return replace(reading, usage=replace(usage, cost=cost))

    @property
    def _unknown_cost(self) -> float:
        return self.dearest or self.cost_of(TYPICAL_CALL) or 0
