"""One request at a time per slot, and none without end."""

import asyncio
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Semaphore
from typing import Any

from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.protocol import Reader, Wrapper
from ce_core.runtime.scope import CallScope

STOPPED = "the run was stopped"


class Bounded(Wrapper):
    """Holds a reader to a number of requests in flight, and gives up on each after `timeout` seconds."""

    def __init__(self, inner: Reader, *, slots: Semaphore, timeout: float | None) -> None:
        super().__init__(inner)
        self._slots, self._timeout = slots, timeout

    def read(self, image: PageImage, prompt: str) -> Reading:
        scope = CallScope.current()
        with self._slots:
            if scope.stopped.done():
                return Reading(outcome=Outcome.SKIPPED, reason=STOPPED)
            if scope.loop and (aread := getattr(self.inner, "aread", None)):
                call: Future[Reading] = asyncio.run_coroutine_threadsafe(aread(image, prompt), scope.loop)
                endings: list[Future[Any]] = [call, scope.stopped]
            elif self._timeout is None:
                return self.inner.read(image, prompt)
            else:
                # A thread can't be cancelled, so its reply is awaited even after a stop: it is paid for.
                call = scope.spawn(lambda: self.inner.read(image, prompt), daemon=True)
                endings = [call]
            wait(endings, self._timeout, FIRST_COMPLETED)
            if call.done() and not call.cancelled():
                return call.result()
            call.cancel()
            if scope.stopped.done():
                return Reading(outcome=Outcome.FAILED, reason=STOPPED, usage=Usage.of_call())
            raise TimeoutError(f"no reply in {self._timeout:g} s")
