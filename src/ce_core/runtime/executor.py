"""Many pages in flight, results in order, for sync and async callers."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Semaphore
from typing import Any, TypeVar

from ce_core.runtime.scope import CallScope

Item = TypeVar("Item")
Result = TypeVar("Result")

LOOKAHEAD = 32
"""How many times the width may wait, finished, behind one slow page. Results are small: they hold no image."""


class OrderedExecutor:
    """Keeps at most `width` items in flight, across all the calls that share it."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._slots = Semaphore(width)

    def map(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], scope: CallScope | None = None
    ) -> Generator[Result, None, None]:
        """`work` on each item, in order. Items are drawn only while the caller waits for a result.

        An error, whether from `work` or from `items`, starts nothing more and is raised in its turn.
        """
        scope = scope or CallScope()
        window: deque[Future[Result]] = deque()
        running: set[Future[Any]] = set()
        more = True
        try:
            while (more or window) and not scope.stopped.done():
                finished = {future for future in running if future.done()}
                running -= finished
                more = more and not any(future.exception() for future in finished)
                ready = bool(window) and window[0] not in running
                room = len(running) < self._width and len(window) < self._width * (1 if ready else LOOKAHEAD)
                if more and room and self._slots.acquire(blocking=not window):
                    if future := self._start_next(work, items, scope):
                        window.append(future)
                        running.add(future)
                    more = future is not None
                elif ready:
                    yield window.popleft().result()
                else:
                    wait({*running, scope.stopped}, return_when=FIRST_COMPLETED)
        finally:
            scope.stop()
            items.close()

    async def amap(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None]
    ) -> AsyncGenerator[Result, None]:
        """`map` off the event loop. It keeps out of the loop's small executor, which the readers may need."""
        scope = CallScope(asyncio.get_running_loop())
        results = self.map(work, items, scope)
        while True:
            step = scope.spawn(lambda: next(results, None))
            try:
                if (result := await asyncio.wrap_future(step)) is None:
                    return
                yield result
            except BaseException:
                scope.stop()
                step.add_done_callback(lambda _: results.close())
                raise

    def _start_next(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], scope: CallScope
    ) -> Future[Result] | None:
        """Spend the slot that the caller holds on the next item, if there is one."""
        try:
            item = next(items)
        except BaseException as error:
            self._slots.release()
            if isinstance(error, StopIteration):
                return None
            if not isinstance(error, Exception):
                raise
            failed: Future[Result] = Future()
            failed.set_exception(error)
            return failed

        def in_slot() -> Result:
            try:
                return work(item)
            finally:
                self._slots.release()

        return scope.spawn(in_slot)
