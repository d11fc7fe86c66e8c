"""Whether a reader is worth waiting for."""

import time
from threading import Lock

FAILURES_UNTIL_DOWN = 5
FIRST_REST = 30.0
LONGEST_REST = 600.0


class CircuitBreaker:
    """A circuit breaker. A reader that is down rests; then one page tries it, and a failure doubles the rest.

    Attributes:
        answers: How often the reader has answered.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self.answers = 0
        self._failures = 0
        self._rest = FIRST_REST
        self._down_until = 0.0
        self._down_because: str | None = None

    def down_because(self) -> str | None:
        """Why the reader should not be asked now; None if it should."""
        with self._lock:
            if self._down_because and time.monotonic() >= self._down_until:
                self._rest = min(2 * self._rest, LONGEST_REST)
                self._down_until = time.monotonic() + self._rest  # for all but this caller
                return None
            return self._down_because

    def answered(self) -> None:
        with self._lock:
            self.answers += 1
            self._failures, self._rest, self._down_because = 0, FIRST_REST, None

    def failed(self, reason: str, *, answers_before: int) -> None:
        """Count a reading that failed despite its retries.

        Hung requests time out late and in bunches, so one counts only if nothing was answered meanwhile.
        """
        with self._lock:
            self._failures += self.answers == answers_before
            down = self._failures >= FAILURES_UNTIL_DOWN
        if down:
            self.rest(self._rest, reason)

    def rest(self, seconds: float, reason: str) -> None:
        with self._lock:
            self._down_until, self._down_because = max(self._down_until, time.monotonic() + seconds), reason
