"""The threads of one call to the pipeline, and the signal that ends them.

Sync and async callers share one engine, built on threads: the frameworks' async clients
break when they are used from a second event loop, so we never start one of our own.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from contextvars import ContextVar, copy_context
from threading import Thread
from typing import TypeVar

T = TypeVar("T")

_current: ContextVar["CallScope"] = ContextVar("scope")


class CallScope:
    """What the threads of one call share.

    Attributes:
        loop: The caller's event loop, if the caller is async.
        stopped: Done once the caller has left. It is a future so that it can be awaited beside others.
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

        Work that waits on a network is a daemon's: a pool's threads would hold up exit while a request hangs.
        Native code is not, since it can crash an interpreter that shuts down around it.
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
