"""Running the pipeline with `batch=True`.

A run goes through its pages as ever. A call that has no reply yet is put in a batch, and its page is set aside. The
next run collects the replies and goes through the same pages, each of which now gets a step further. So a cascade
and the expert need no code of their own here.
"""

import hashlib
import json
import logging
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from threading import Lock, RLock
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from ce_core.model.errors import BatchPendingError, ReaderError
from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.batches.apis import Json, batch_api_of
from ce_core.readers.batches.courier import Courier, error_in
from ce_core.readers.batches.diverting import diverted
from ce_core.readers.faults import is_passing_status
from ce_core.readers.protocol import Reader, Traits, Waiting, Wrapper
from ce_core.readers.spending import Budget, Priced, Spending
from ce_core.readers.wrappers import Cached, reading_key
from ce_core.runtime import CallScope, OrderedExecutor
from ce_core.storage.batches import BatchLedger, Request

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger("ce_core")

FIRST_POLL, SLOWEST_POLL = 1.0, 60.0
"""The seconds between looks at the batches. Each pause is twice the one before."""

_READING = TypeAdapter(Reading)


class Job:
    """One piece of work, over all the runs that it takes. `max_cost` and the expert's budget hold for the whole job.

    A pipeline joins an earlier job when one of its models still has a batch of that job, or when it needs one of that
    job's calls. The job is over once its pages are finished, with none left out for `max_cost`.
    """

    def __init__(self, cache: str | PathLike[str], spending: Spending | None) -> None:
        self.id, self.ledger, self.spending = uuid.uuid4().hex, BatchLedger(cache), spending
        self.lock = RLock()
        self.members: list[JobMember] = []
        self._couriers: dict[str, Courier] = {}
        self._is_probed, self._pause = False, FIRST_POLL
        self._counted = 0.0  # the dollars in the ledger that `spending` knows of
        self._runs = 0  # calls of the pipeline may overlap
        self._needed: set[str] = set()
        self._is_complete = True

    def courier_for(self, reader: Reader, priced: Priced) -> Courier | None:
        """Samples of one model, and the expert if it is that model, share their batches."""
        if not (api := batch_api_of(reader)):
            return None
        identity, secrets = str(reader.identity), Traits.of(reader).secrets
        courier = Courier(
            api,
            self.ledger,
            name=reader.name,
            reader=identity,
            secrets=secrets,
            job=lambda: self.id,
            cost_of=priced.cost_of,
        )
        return self._couriers.setdefault(identity, courier)

    @property
    def in_batches(self) -> int:
        return sum(courier.in_batches for courier in self._couriers.values())

    @property
    def unsent(self) -> list[Request]:
        return [request for courier in self._couriers.values() for request in courier.unsent]

    @contextmanager
    def run(self) -> Iterator[None]:
        """One pass over pages. If it is cut short, the requests that it has not sent yet are dropped."""
        with self.lock:
            if not self._runs:
                self._begin()
            self._runs += 1
        refusals, is_complete = self._refusals, False
        try:
            yield
            is_complete = self._refusals == refusals
        finally:
            with self.lock:
                self._runs -= 1
                self._is_complete &= is_complete
                if not self._runs:
                    self._end()

    def send(self) -> None:
        with self.lock:
            for courier in self._couriers.values():
                courier.send()

    def wait(self) -> None:
        """Until the batches have ended. With none, the provider has just refused one, and gets a growing pause."""
        if self.in_batches:
            self._pause = FIRST_POLL
        while True:
            time.sleep(self._pause)
            self._pause = min(2 * self._pause, SLOWEST_POLL)
            with self.lock:
                self._collect()
                if not self.in_batches:
                    return

    def requests_for(self, call: str) -> list[Request]:
        """The requests that were made for a call which this run needs."""
        with self.lock:
            if requests := self.ledger.requests_for(call):
                self._needed.add(call)
            if others := {request.job for request in requests} - {self.id}:
                self._join(others)
                self._recount()
            return requests

    def add(self, courier: Courier, request: Request, target: str, body: Json) -> None:
        with self.lock:
            if self._runs and courier.add(request, target, body) and self.spending:
                self.spending.held += request.cost
                self.spending.awaits_batches = True

    def record(self, request: Request) -> None:
        """Keep a call that goes in no batch. `spending` has counted it already."""
        with self.lock:
            self.ledger.save(None, [request._replace(job=self.id)])
            self._needed.add(request.call or "")
            self._counted += request.cost

    @property
    def _refusals(self) -> int:
        return self.spending.refusals if self.spending else 0

    def _begin(self) -> None:
        if not self._is_probed:
            self._couriers = {key: each for key, each in self._couriers.items() if each.server_has_batches()}
            self._is_probed = True
            for member in self.members:
                member.courier = member.courier and self._couriers.get(member.courier.reader)
            if direct := dict.fromkeys(member.name for member in self.members if not member.courier):
                log.warning("Asked directly, at the usual price, for want of a batch API: %r", list(direct))
        self._needed, self._is_complete = set(), True
        self._collect()

    def _end(self) -> None:
        for courier in self._couriers.values():
            courier.discard()
        if self._is_complete:
            self.ledger.finish(self.id, self._needed)
            self._counted = self.ledger.totals(self.id, in_batches=False).cost  # `spending` keeps a finished job's

    def _collect(self) -> None:
        for courier in self._couriers.values():
            self._join(set(self.ledger.jobs_waiting_for(courier.reader)))
            courier.collect()
        self._recount()

    def _join(self, others: set[str]) -> None:
        """All take the least id, so that processes which work at the same time settle on one."""
        self.id, *merged = sorted({self.id, *others})
        for job in merged:
            self.ledger.merge_jobs(job, into=self.id)

    def _recount(self) -> None:
        if not self.spending:
            return
        spent, held = (self.ledger.totals(self.id, in_batches=each).cost for each in (False, True))
        self.spending.charge(max(0, spent - self._counted))
        self.spending.held, self._counted = held + sum(request.cost for request in self.unsent), spent
        self.spending.awaits_batches = bool(self.in_batches or self.unsent)
        for member in self.members:
            member.priced.dearest = self.ledger.dearest(self.id, member.reader_id) or member.priced.dearest


def warn_of_open_batches(cache: str | PathLike[str], readers: Iterable[Reader]) -> None:
    """For a pipeline without `batch`, which would pay a second time for what is in batches."""
    if BatchLedger.path_in(cache).exists():
        ledger = BatchLedger(cache)
        if names := [each.name for each in readers if each.identity and ledger.jobs_waiting_for(each.identity)]:
            log.warning("Batches are out for %r. Only a run with batch collects them; this one asks anew.", names)


class Route(NamedTuple):
    """A reader in all its layers, for direct calls or for batches, and the layer among them that prices a call."""

    reader: Reader
    priced: Priced


class JobMember(Wrapper):
    """A paid reader in a job. Its calls go in batches if it has a `courier`, and are made directly if not.

    A reply stays in the job's ledger until the job is over, even one that the cache does not keep, such as a refusal.
    Otherwise each run would pay for that reply again, and the job would never end.

    Args:
        budget: Given for the expert, and only for the expert.
    """

    def __init__(
        self,
        job: Job,
        reader: Reader,
        direct: Route,
        batched: Route,
        *,
        sample: int,
        retries: int,
        budget: Budget | None,
    ) -> None:
        super().__init__(direct.reader)
        self._job, self._direct, self._batched = job, direct, batched
        self._sample, self._retries, self._is_expert = sample, retries, budget is not None
        self._budget = None if budget == Budget() else budget
        self._one_at_a_time = Lock() if self._budget else nullcontext()  # so that a check of the budget stays true
        self.reader_id = reader.identity or reader.name
        self.courier = job.courier_for(reader, batched.priced)
        job.members.append(self)

    @property
    def priced(self) -> Priced:
        return (self._batched if self.courier else self._direct).priced

    def is_paid_for(self, image: PageImage, prompt: str) -> bool:
        requests = self._job.requests_for(self._call(image, prompt))
        return any(request.batch or request.status == 200 for request in requests)

    def leave_out(self, image: PageImage, prompt: str) -> None:
        """Keep a call that `max_cost` had no room for in the job, at no cost.

        A later run may come to this call first, and must know by it what the job has spent.
        """
        if not self._job.requests_for(call := self._call(image, prompt)):
            self._job.record(self._request(call, cost=0, tokens=0)._replace(is_experts=False))

    def read(self, image: PageImage, prompt: str) -> Reading:
        """Raises `Waiting` if the reply is to come in a batch."""
        with self._one_at_a_time:
            requests = self._job.requests_for(call := self._call(image, prompt))
            if isinstance(self.inner, Cached) and self.inner.stored(image, prompt):
                return self.inner.read(image, prompt)
            if any(request.batch for request in requests):
                raise Waiting
            answered = next((request for request in requests if request.status == 200), None)
            if answered and answered.digest is None:
                return replace(_READING.validate_json(answered.reply or ""), usage=Usage(cache_hits=1, cost=0.0))
            if not answered and (reason := self._over_budget()):
                return Reading(outcome=Outcome.SKIPPED, reason=reason)
            if not self.courier:
                return self._read_directly(call, image, prompt)
            faults = [request for request in requests if is_passing_status(request.status)]
            if not answered and len(faults) > self._retries:
                return Reading(outcome=Outcome.FAILED, reason=f"in {len(faults)} batches: {error_in(faults[-1])}")
            return self._read_in_a_batch(self.courier, call, requests, image, prompt)

    def _call(self, image: PageImage, prompt: str) -> str:
        return reading_key(image, self.reader_id, prompt, self._sample)

    def _request(self, call: str, cost: float, tokens: int) -> Request:
        return Request(uuid.uuid4().hex, call, None, self._job.id, self.reader_id, self._is_expert, None, cost, tokens)

    def _read_directly(self, call: str, image: PageImage, prompt: str) -> Reading:
        reading = self.inner.read(image, prompt)
        if reading.usage.calls:
            request = self._request(call, reading.usage.cost or 0, reading.usage.tokens or 0)
            if reading.outcome is not Outcome.FAILED:
                request = request._replace(status=200, reply=_READING.dump_json(reading).decode())
            self._job.record(request)
        return reading

    def _read_in_a_batch(
        self, courier: Courier, call: str, requests: list[Request], image: PageImage, prompt: str
    ) -> Reading:
        try:
            with diverted(courier.api.http_client, partial(_reply_among, requests)):
                return self._batched.reader.read(image, prompt)
        except ReaderError:
            self._job.ledger.remove_errors(self.reader_id)  # so that the run after a repair asks again
            raise
        except _Unanswered as unanswered:
            http_request = unanswered.request
        body, target = json.loads(http_request.content), courier.api.target_of(http_request)
        if target is None or body.get("stream"):
            raise ReaderError(f"{self.name}: no batch takes its requests; turn streaming off, or leave out batch")
        largest = self.priced.model.largest_call(image, prompt)
        request = self._request(call, self.priced.cost_bound(image, prompt)(), largest.tokens or 0)
        self._job.add(courier, request._replace(digest=_digest(http_request)), target, body)
        raise Waiting

    def _over_budget(self) -> str | None:
        """Why the expert gets no further call. Raises `Waiting` if replies that are still to come may leave room."""
        budget, job = self._budget, self._job
        if not budget:
            return None
        with job.lock:
            spent, held = (job.ledger.totals(job.id, in_batches=each, experts_only=True) for each in (False, True))
            unsent = [request.tokens for request in job.unsent if request.is_experts]
        if budget.calls is not None and spent.requests + held.requests + len(unsent) >= budget.calls:
            return f"the budget of {budget.calls} calls is spent"
        if budget.tokens is not None and spent.tokens + held.tokens + sum(unsent) >= budget.tokens:
            if spent.tokens < budget.tokens and (unsent or job.in_batches):
                raise Waiting
            return f"the budget of {budget.tokens} tokens is spent"
        return None


class _Unanswered(BaseException):
    """Carries a request out through the SDK and the framework, which would retry or wrap an `Exception`."""

    def __init__(self, request: Any) -> None:
        self.request = request


def _reply_among(requests: list[Request], http_request: Any) -> tuple[int, str]:
    """A lasting error is the reply only to the very body that caused it: a refused schema is followed by another."""
    digest = _digest(http_request)
    errors = [each for each in requests if each.digest == digest and not is_passing_status(each.status)]
    for request in (*errors, *(each for each in requests if each.status == 200)):
        if request.status and request.reply:
            return request.status, request.reply
    raise _Unanswered(http_request)


def _digest(http_request: Any) -> str:
    return hashlib.sha256(http_request.content).hexdigest()


class BatchExecutor(OrderedExecutor):
    """Yields results up to the first that waits for a batch. It then works through the rest, to fill the batches."""

    def __init__(self, width: int, job: Job) -> None:
        super().__init__(width)
        self._job = job

    def map(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], scope: CallScope | None = None
    ) -> Generator[Result, None, None]:
        return self._until_waiting(super().map(lambda item: _attempt(partial(work, item)), items, scope))

    def one_by_one(self, steps: Generator[Callable[[], Result], None, None]) -> Generator[Result, None, None]:
        with closing(steps):
            yield from self._until_waiting(_attempt(step) for step in steps)

    def _until_waiting(self, attempts: Generator[list[Result], None, None]) -> Generator[Result, None, None]:
        waiting = 0
        with self._job.run(), closing(attempts):
            for results in attempts:
                waiting += not results
                yield from () if waiting else results
            if waiting:
                self._job.send()
                raise BatchPendingError(waiting, self._job.in_batches)


def _attempt(step: Callable[[], Result]) -> list[Result]:
    """The step's result in a list, which is empty if the step waits for a batch."""
    try:
        return [step()]
    except Waiting:
        return []
