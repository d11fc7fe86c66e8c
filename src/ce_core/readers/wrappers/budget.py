"""A cap on what the expert may spend."""

import math
from dataclasses import dataclass
from threading import Condition

from ce_core.model.checks import is_count
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.readers.faults import may_be_billed
from ce_core.readers.protocol import Reader, Wrapper

_ASSUMED_TOKENS = 4000
"""The least that a call without a reply is charged: an image, the panel's readings and a page of text."""


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What the expert may spend over a pipeline's life. Pages past it keep the panel's text, and say so.

    Attributes:
        calls: Requests, our retries included. Never exceeded.
        tokens: Input and output tokens. A call's cost is known only afterwards, so the last may overshoot.
    """

    calls: int | None = None
    tokens: int | None = None

    def __post_init__(self) -> None:
        for name, value in {"calls": self.calls, "tokens": self.tokens}.items():
            if value is not None and not (is_count(value) or value == math.inf):
                raise ConfigurationError(f"budget must be whole {name}, and can't be negative: {value!r}")


class Budgeted(Wrapper):
    def __init__(self, inner: Reader, *, budget: Budget) -> None:
        super().__init__(inner)
        self._budget = budget
        self._ledger = Condition()
        self._calls = self._tokens = self._in_flight = self._dearest = 0
        self._unmetered = False

    def read(self, image: PageImage, prompt: str) -> Reading:
        with self._ledger:
            self._ledger.wait_for(self._has_room)
            if reason := self._refusal():
                return Reading(outcome=Outcome.SKIPPED, reason=reason)
            self._calls += 1
            self._in_flight += 1
        cost = 0
        try:
            reading = self.inner.read(image, prompt)
            cost = self._cost(reading)
            return reading
        except Exception as error:
            cost = self._unknown_cost if may_be_billed(error) else 0
            raise
        finally:
            self._settle(cost)

    @property
    def _unknown_cost(self) -> int:
        return max(self._dearest, _ASSUMED_TOKENS)

    def _cost(self, reading: Reading) -> int:
        if reading.usage.tokens is not None:
            return reading.usage.tokens
        self._unmetered |= reading.outcome.votes
        return self._unknown_cost if reading.usage.unmetered else 0

    def _has_room(self) -> bool:
        """Whether tokens would be left if each call in flight cost as much as the dearest so far."""
        if self._budget.tokens is None or not self._in_flight:
            return True
        return self._dearest > 0 and self._tokens + self._in_flight * self._dearest < self._budget.tokens

    def _refusal(self) -> str | None:
        calls, tokens = self._budget.calls, self._budget.tokens
        if calls is not None and self._calls >= calls:
            return f"the budget of {calls} calls is spent"
        if tokens is not None and self._tokens >= tokens:
            return f"the budget of {tokens} tokens is spent"
        if tokens is not None and self._unmetered:
            return "the expert reports no token counts, so a budget of tokens can't be kept"
        return None

    def _settle(self, cost: int) -> None:
        with self._ledger:
            self._in_flight -= 1
            self._tokens += cost
            self._dearest = max(self._dearest, cost)
            self._ledger.notify_all()
