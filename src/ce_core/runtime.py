"""The threads of one call to the pipeline: many pages in flight, results in order, and one signal to stop.

Sync and async callers share one engine, built on threads. The frameworks' async clients break when a second event loop
uses them, so we never start a loop of our own.
"""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, InvalidStateError, wait
from contextlib import closing, suppress
from contextvars import ContextVar, copy_context
from threading import Semaphore, Thread
from typing import Any, TypeVar

T = TypeVar("T")

Item = TypeVar("Item")
Result = TypeVar("Result")

LOOKAHEAD = 32
"""Up to this many results for each slot may wait behind one slow page. Results are small: they hold no image."""


_current: ContextVar["CallScope"] = ContextVar("scope")


class CallScope:
    """The state that the threads of one call to the pipeline share.

    Attributes:
        loop: The caller's event loop, if the caller is async.
        stopped: Done once the caller has left. It is a future so that `wait` can watch it together with the calls.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self.loop = loop
        self.stopped: Future[None] = Future()

    @classmethod
    def current(cls) -> "CallScope":
        """The scope that spawned this thread."""
        return _current.get(None) or cls()

    def stop(self) -> None:
        with suppress(InvalidStateError):
            self.stopped.set_result(None)

    def sleep(self, seconds: float) -> None:
        wait([self.stopped], seconds)

    def spawn(self, work: Callable[[], T], *, daemon: bool = False) -> Future[T]:
        """Do `work` on a new thread that sees the caller's context variables, so that traces nest.

        Use `daemon` for work that waits on a network, so that a hung request can't keep the process from exiting.
        Don't use it for native code, which can crash if the interpreter shuts down while it runs.
        """
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def settle() -> None:
            _current.set(self)
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        Thread(target=copy_context().run, args=(settle,), name="ce-ocr", daemon=daemon).start()
        return future


class OrderedExecutor:
    """Keeps at most `width` items in flight, across all the calls that share it."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._slots = Semaphore(width)

    def map(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], scope: CallScope | None = None
    ) -> Generator[Result, None, None]:
        """`work` on each item, in order. Items are drawn only while the caller waits for a result.

        After an error in `work` or `items` no further item starts. The results before it are yielded first.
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
            if more or window:  # an async caller has left; without an error, this would pass for the last result
                raise CancelledError
        finally:
            scope.stop()
            items.close()

    def amap(self, work: Callable[[Item], Result], items: Generator[Item, None, None]) -> AsyncGenerator[Result, None]:
        """`map` for async callers."""
        return in_threads(lambda scope: self.map(work, items, scope))

    def one_by_one(self, steps: Generator[Callable[[], Result], None, None]) -> Generator[Result, None, None]:
        """Each step's result. The steps take no slot, so a step may wait for results from `map`."""
        with closing(steps):
            yield from (step() for step in steps)

    def _start_next(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], scope: CallScope
    ) -> Future[Result] | None:
        """Start the next item in the slot that the caller has acquired. With no item left, release the slot."""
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


async def in_threads(start: Callable[[CallScope], Generator[Result, None, None]]) -> AsyncGenerator[Result, None]:
    """A blocking generator for async callers. It has its own threads, since readers may need the loop's few."""
    scope = CallScope(asyncio.get_running_loop())
    results = start(scope)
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
