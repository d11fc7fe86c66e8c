"""Keeping async HTTP clients to one event loop.

Their pooled connections belong to the loop that opened them. After a second `asyncio.run`, a request on one is
sent, and paid for, and then fails with "Event loop is closed". Some pools are shared by all of a process's clients.
"""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from ce_core.runtime.scope import CallScope

T = TypeVar("T")

_ASYNC_CLIENTS = ("async_client", "_async_client", "_aclient")
_first_loop: list[asyncio.AbstractEventLoop] = []


def may_await(models: Iterable[object]) -> bool:
    """Whether these models' async methods are safe on the running loop."""
    if not any(hasattr(model, client) for model in models for client in _ASYNC_CLIENTS):
        return True
    loop = asyncio.get_running_loop()
    if not _first_loop:
        _first_loop.append(loop)
    return _first_loop[0] is loop


async def on_a_thread(call: Callable[[], T]) -> T:
    """Not `asyncio.to_thread`, whose few threads would cap the requests in flight."""
    return await asyncio.wrap_future(CallScope.current().spawn(call, daemon=True))
