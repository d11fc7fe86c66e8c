"""From exceptions to readings: retry what may pass, record what does not, and stop for what never will."""

from dataclasses import replace

from tenacity import RetryCallState, Retrying, retry_if_result, stop_after_attempt, wait_random_exponential

from ce_core.model.errors import ConsensusOCRError, ReaderError
from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.faults import Fault, FaultKind, diagnose
from ce_core.readers.protocol import Reader, Traits, Wrapper
from ce_core.readers.wrappers.circuit_breaker import CircuitBreaker
from ce_core.runtime.scope import CallScope

LONGEST_WAIT = 120.0
"""A reader that asks for a longer pause than this is left to rest, and pages go on without it."""

BACKOFF = wait_random_exponential(multiplier=1, min=0.25, max=30)


class Resilient(Wrapper):
    """Returns a reading whatever happens, with every request counted in its usage.

    Raises:
        ReaderError: The reader is set up wrongly. Once it has answered, the same fault is an outage
            instead, so that a gateway's stray 404 can't end a night's run.
    """

    def __init__(self, inner: Reader, *, traits: Traits, breaker: CircuitBreaker, retries: int) -> None:
        super().__init__(inner)
        self._traits, self._breaker = traits, breaker
        self._attempts = 1 + retries if traits.remote and not traits.retries_itself else 1

    def read(self, image: PageImage, prompt: str) -> Reading:
        if down_because := self._breaker.down_because():
            return Reading(outcome=Outcome.SKIPPED, reason=f"the reader is down: {down_because}")
        answers_before = self._breaker.answers
        results: list[Reading | Fault] = []

        def attempt() -> Reading | Fault:
            results.append(self._attempt(image, prompt))
            return results[-1]

        last = Retrying(
            retry=retry_if_result(_is_worth_retrying),
            stop=stop_after_attempt(self._attempts),
            wait=lambda state: _pause(results[-1], state),
            sleep=CallScope.current().sleep,
            retry_error_callback=lambda _: results[-1],
        )(attempt)
        reading = self._give_up(last, answers_before) if isinstance(last, Fault) else last
        return replace(reading, usage=sum(map(self._usage, results), Usage()))

    def _attempt(self, image: PageImage, prompt: str) -> Reading | Fault:
        try:
            reading = self.inner.read(image, prompt)
        except ConsensusOCRError:
            raise
        except Exception as error:
            return diagnose(error, self._traits.secrets)
        if not isinstance(reading, Reading):
            raise ReaderError(f"{self.name}: read() returned {type(reading).__name__}, not a ce_core.Reading")
        if reading.outcome not in (Outcome.SKIPPED, Outcome.FAILED):
            self._breaker.answered()
        return reading

    def _give_up(self, fault: Fault, answers_before: int) -> Reading:
        if fault.kind is FaultKind.SETUP and not self._breaker.answers:
            raise ReaderError(f"{self.name}: {fault.reason}")
        if fault.retry_after and fault.retry_after > LONGEST_WAIT:
            self._breaker.rest(fault.retry_after, fault.reason)
        elif fault.kind in (FaultKind.SETUP, FaultKind.PASSING):
            self._breaker.failed(fault.reason, answers_before=answers_before)
        return Reading(
            outcome=Outcome.FILTERED if fault.kind is FaultKind.BLOCKED else Outcome.FAILED, reason=fault.reason
        )

    def _usage(self, result: Reading | Fault) -> Usage:
        if isinstance(result, Reading) and result.outcome is Outcome.SKIPPED:
            return Usage()
        if not self._traits.metered:
            return Usage(calls=1, cost=0.0)
        return result.usage if isinstance(result, Reading) and result.usage.calls else Usage.of_call()


def _is_worth_retrying(result: Reading | Fault) -> bool:
    return isinstance(result, Fault) and result.kind is FaultKind.PASSING and (result.retry_after or 0) <= LONGEST_WAIT


def _pause(result: Reading | Fault, state: RetryCallState) -> float:
    asked = result.retry_after if isinstance(result, Fault) else None
    return asked if asked and asked > 0 else BACKOFF(state)
