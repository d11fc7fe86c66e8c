"""Many pages in flight, results in order, for sync and async callers."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from threading import Semaphore
from typing import Any, TypeVar

from ce_core.readers.run import Run

Item = TypeVar("Item")
Result = TypeVar("Result")

LOOKAHEAD = 32
"""How many times the width may wait, finished, behind one slow page. Results are small: they hold no image."""


class Flow:
    """Keeps at most `width` items in flight, across all the calls that share it."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._slots = Semaphore(width)

    def map(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], run: Run | None = None
    ) -> Generator[Result, None, None]:
        """`work` on each item, in order. Items are drawn only while the caller waits for a result."""
        run = run or Run()
        window: deque[Future[Result]] = deque()
        more = True
        try:
            while (more or window) and not run.stopped.done():
                ready = bool(window) and window[0].done()
                room = len(window) < self._width * (1 if ready else LOOKAHEAD)
                if more and room and self._slots.acquire(blocking=not window):
                    started = self._start_next(work, items, run)
                    window.extend(started)
                    more = bool(started)
                elif ready:
                    yield window.popleft().result()
                else:
                    running: list[Future[Any]] = [future for future in window if not future.done()]
                    wait([window[0], *running, run.stopped], return_when=FIRST_COMPLETED)
        finally:
            run.stop()
            items.close()

    async def amap(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None]
    ) -> AsyncGenerator[Result, None]:
        """`map` off the event loop. It keeps out of the loop's small executor, which the readers may need."""
        run = Run(asyncio.get_running_loop())
        results = self.map(work, items, run)
        step: Future[Result | None] | None = None
        try:
            while (result := await asyncio.wrap_future(step := run.spawn(lambda: next(results, None)))) is not None:
                yield result
        finally:
            run.stop()
            if step:
                step.add_done_callback(lambda _: results.close())

    def _start_next(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], run: Run
    ) -> list[Future[Result]]:
        """Spend the slot that the caller holds on the next item, if there is one."""

        def in_slot(item: Item) -> Result:
            try:
                return work(item)
            finally:
                self._slots.release()

        started = []
        try:
            started = [run.spawn(partial(in_slot, item)) for item in islice(items, 1)]
        finally:
            if not started:
                self._slots.release()
        return started
