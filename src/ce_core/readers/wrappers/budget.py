"""Keeping a cap while calls of unknown cost are in flight, and the cap on the expert's calls and tokens."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Condition, Lock

from ce_core.model.checks import is_count
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.readers.faults import may_be_billed
from ce_core.readers.protocol import Reader, Wrapper
from ce_core.readers.tokens import BilledModel

_ASSUMED_TOKENS = 4000
"""The least that a call without a reply is charged: an image, the panel's readings and a page of text."""

_ROUNDING = 1e-12


class Cap:
    """A limit on dollars or tokens, which only the calls that were admitted last can pass.

    Each call in flight holds a reservation for the most that it can cost. New calls are admitted only if the limit
    has room for them beside all those reservations, so the earlier calls stay within it whatever they cost.
    """

    def __init__(self, limit: float) -> None:
        self.limit, self.spent = limit, 0.0
        self._reservations: list[float] = []
        self._queue: deque[object] = deque()
        self._changed = Condition()

    @property
    def is_passed(self) -> bool:
        return self.spent > self.limit + _ROUNDING

    def admit(self, reservations: Callable[[], Sequence[float]], needed: Callable[[], float | None]) -> list[float]:
        """Wait for room, and return the reservations to `release`; none if no room can come. Callers go in order.

        Both arguments are functions, since the calls that end meanwhile tell more about the cost.

        Args:
            reservations: The most that each of the new calls can cost.
            needed: The room that the new calls need together; None if any room will do.
        """

        def has_room() -> bool:
            room, cost = self.limit - self.spent - sum(self._reservations), needed()
            return room > _ROUNDING if cost is None else room + _ROUNDING >= cost

        with self._changed:
            self._queue.append(turn := object())
            try:
                self._changed.wait_for(lambda: self._queue[0] is turn and (not self._reservations or has_room()))
                admitted = list(reservations()) if has_room() else []
                self._reservations += admitted
                return admitted
            finally:
                self._queue.remove(turn)
                self._changed.notify_all()

    def charge(self, cost: float) -> None:
        with self._changed:
            self.spent += cost

    def release(self, reservation: float) -> None:
        """Call this after `charge`, so that a call's cost is always counted in one of the two."""
        with self._changed:
            self._reservations.remove(reservation)
            self._changed.notify_all()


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
    """Skips the calls that the budget has no room for. `models` are those that may answer."""

    def __init__(self, inner: Reader, *, budget: Budget, models: Sequence[BilledModel]) -> None:
        super().__init__(inner)
        self._budget, self._models = budget, models
        self._tokens = Cap(math.inf if budget.tokens is None else budget.tokens)
        self._lock = Lock()
        self._calls = self._dearest = 0
        self._unmetered = False

    def read(self, image: PageImage, prompt: str) -> Reading:
        largest = 0 if self._budget.tokens is None else self._largest_call(image, prompt)
        admitted = self._tokens.admit(lambda: [max(largest, self._dearest)], lambda: None)
        if not admitted:
            return Reading(outcome=Outcome.SKIPPED, reason=f"the budget of {self._budget.tokens} tokens is spent")
        try:
            if reason := self._count_call():
                return Reading(outcome=Outcome.SKIPPED, reason=reason)
            reading = self.inner.read(image, prompt)
            self._charge(self._tokens_of(reading))
            return reading
        except Exception as error:
            self._charge(self._unknown_tokens if may_be_billed(error) else 0)
            raise
        finally:
            self._tokens.release(*admitted)

    def _largest_call(self, image: PageImage, prompt: str) -> int:
        return max(model.largest_call(image, prompt).tokens or 0 for model in self._models)

    def _count_call(self) -> str | None:
        """Count one more call, or say why it may not be made."""
        with self._lock:
            if self._budget.calls is not None and self._calls >= self._budget.calls:
                return f"the budget of {self._budget.calls} calls is spent"
            if self._budget.tokens is not None and self._unmetered:
                return "the expert reports no token counts, so a budget of tokens can't be kept"
            self._calls += 1
            return None

    @property
    def _unknown_tokens(self) -> int:
        return max(self._dearest, _ASSUMED_TOKENS)

    def _tokens_of(self, reading: Reading) -> int:
        if reading.usage.tokens is not None:
            return reading.usage.tokens
        self._unmetered |= reading.outcome.votes
        return self._unknown_tokens if reading.usage.unmetered else 0

    def _charge(self, tokens: int) -> None:
        self._tokens.charge(tokens)
        with self._lock:
            self._dearest = max(self._dearest, tokens)
