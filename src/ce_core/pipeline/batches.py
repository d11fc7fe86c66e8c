"""Running the pipeline with `batch=True`.

A run goes through its pages as usual. A call that has no reply yet is put in a batch, and its page is set aside. The
next run collects the replies and goes through the same pages, each of which now gets a step further. So a cascade
and the expert need no code of their own here.

A run without `batch` submits nothing. It still collects or waits for the requests that are out, which are paid for.
"""

import hashlib
import json
import logging
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from threading import Lock, RLock
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from ce_core.model.errors import BatchPendingError, ReaderError
from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.readers.batches.apis import Json, batch_api_of
from ce_core.readers.batches.intercepting import intercepted
from ce_core.readers.batches.submitter import Submitter, error_in
from ce_core.readers.faults import is_transient_status
from ce_core.readers.protocol import Reader, Traits, Waiting, Wrapper
from ce_core.readers.spending import Budget, Priced, Spending
from ce_core.readers.wrappers import Cached, reading_key
from ce_core.runtime import CallScope, OrderedExecutor
from ce_core.storage.batches import BatchLedger, BatchRequest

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

    Attributes:
        submits: False for a pipeline without `batch`, which only collects the batches of other runs.
    """

    def __init__(self, cache: str | PathLike[str], spending: Spending | None, *, submits: bool) -> None:
        self.id, self.spending, self.submits = uuid.uuid4().hex, spending, submits
        self.lock = RLock()
        self.members: list[JobMember] = []
        self._ledger_path = BatchLedger.path_in(cache)
        self._submitters: dict[str, Submitter] = {}
        self._is_probed = self._is_collected = False
        self._pause = FIRST_POLL
        self._counted = 0.0  # the dollars in the ledger that `spending` knows of
        self._runs = 0  # calls of the pipeline may overlap
        self._needed: set[str] = set()
        self._is_complete = True
        self._is_identified = False  # the pipeline has met a call that an earlier run recorded
        self._has_other_jobs = False
        self._postponed: list[BatchRequest] = []
        self.has_ledger = submits
        if submits:
            self.ledger  # noqa: B018 (a ledger that can't be used is found now, before any call)

    @cached_property
    def ledger(self) -> BatchLedger:
        return BatchLedger(self._ledger_path.parent)

    @property
    def may_be_another_job(self) -> bool:
        """Whether a later page may show that this run continues an unfinished job, whose caps may be spent."""
        with self.lock:
            return self._has_other_jobs and not self._is_identified

    def submitter_for(self, reader: Reader, cost_of: Callable[[Usage], float | None]) -> Submitter | None:
        """Samples of one model, and the expert if it is that model, share their batches."""
        if not (api := batch_api_of(reader)):
            return None
        identity, secrets = str(reader.identity), Traits.of(reader).secrets
        submitter = Submitter(
            api,
            self.ledger,
            name=reader.name,
            reader=identity,
            secrets=secrets,
            job=lambda: self.id,
            cost_of=cost_of,
        )
        return self._submitters.setdefault(identity, submitter)

    @property
    def in_batches(self) -> int:
        return sum(submitter.in_batches for submitter in self._submitters.values())

    @property
    def unsent(self) -> list[BatchRequest]:
        return [request for submitter in self._submitters.values() for request in submitter.unsent]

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
        """After a run has seen all its pages. It has then joined each job that it continues."""
        with self.lock:
            while self._postponed:
                self.record(self._postponed.pop())
            for submitter in self._submitters.values():
                submitter.send()

    def wait(self) -> None:
        """Sleep until the batches have ended. If none is out, sleep once, and for longer at each call."""
        if self.in_batches:
            self._pause = FIRST_POLL
        while True:
            time.sleep(self._pause)
            self._pause = min(2 * self._pause, SLOWEST_POLL)
            with self.lock:
                self._collect()
                if not self.in_batches:
                    return

    def requests_for(self, call: str) -> list[BatchRequest]:
        """The requests that were made for a call which this run needs."""
        with self.lock:
            if not (requests := self.ledger.requests_for(call) if self.has_ledger else []):
                return []
            self._is_identified |= call not in self._needed
            self._needed.add(call)
            if not self._is_collected and any(request.batch for request in requests):
                self._collect()  # without `batch`, the providers are asked only once a page needs it
                return self.ledger.requests_for(call)
            if self.submits and (others := {request.job for request in requests} - {self.id}):
                self._join(others)
                self._recount()
            return requests

    def postpone(self, request: BatchRequest) -> None:
        """Leave a call to the next run. It is recorded when this run ends, so that the next knows its job by it."""
        with self.lock:
            self._postponed.append(request)

    def add(self, submitter: Submitter, request: BatchRequest, target: str, body: Json) -> None:
        with self.lock:
            if self._runs and submitter.add(request, target, body) and self.spending:
                self.spending.held += request.cost
                self.spending.awaits_batches = True

    def record(self, request: BatchRequest) -> None:
        """Keep a call that goes in no batch. `spending` has counted it already."""
        with self.lock:
            self.ledger.save(None, [request._replace(job=self.id)])
            self._needed.add(request.call or "")
            self._counted += request.cost

    @property
    def _refusals(self) -> int:
        return self.spending.refusals if self.spending else 0

    def _begin(self) -> None:
        self._needed, self._postponed, self._is_complete, self._is_collected = set(), [], True, False
        self.has_ledger = self._ledger_path.exists()
        # LlamaIndex makes its client on first use. If threads raced to do so, the client that gets a batch's replies
        # could be replaced by another, which would send those requests again. So it is made here, before they start.
        for member in self.members if self.has_ledger else ():
            member.submitter  # noqa: B018
        if not self.submits:
            return
        self._collect()
        self._choose_routes()
        self._recount()
        self._has_other_jobs = not self._is_identified and any(
            self.ledger.has_other_job(self.id, member.reader_id) for member in self.members
        )

    def _choose_routes(self) -> None:
        """Decide which readers are asked directly. This happens between runs, since the two routes differ in price."""
        direct = {
            reader
            for reader, submitter in self._submitters.items()
            if submitter.is_refused or not (self._is_probed or submitter.server_has_batches())
        }
        was_direct = [member for member in self.members if self._is_probed and not member.submits]
        self._is_probed = True
        for member in self.members:
            member.submits &= member.reader_id not in direct
        if names := dict.fromkeys(each.name for each in self.members if not each.submits and each not in was_direct):
            log.warning("Asked directly, at the usual price, for want of a batch API: %r", list(names))

    def _end(self) -> None:
        for submitter in self._submitters.values():
            submitter.discard()
        if self._is_complete and self._needed:
            self.ledger.finish(self._needed)
            self._counted = self.ledger.totals(self.id, in_batches=False).cost  # a finished job's rows are gone

    def _collect(self) -> None:
        for submitter in dict.fromkeys(filter(None, (member.submitter for member in self.members))):
            if self.submits:
                self._join(set(self.ledger.jobs_waiting_for(submitter.reader)))
            submitter.collect()
        self._is_collected = True
        self._recount()

    def _join(self, others: set[str]) -> None:
        """Merge these jobs with ours. The lowest id is kept, so that concurrent processes choose the same one."""
        self.id, *merged = sorted({self.id, *others})
        for job in merged:
            self.ledger.merge_jobs(job, into=self.id)

    def _recount(self) -> None:
        if not (self.spending and self.submits):
            return
        spent, held = (self.ledger.totals(self.id, in_batches=each).cost for each in (False, True))
        self.spending.charge(max(0, spent - self._counted))
        self.spending.held, self._counted = held + sum(request.cost for request in self.unsent), spent
        self.spending.awaits_batches = bool(self.in_batches or self.unsent)
        for member in self.members:
            member.priced.highest_cost = (
                self.ledger.highest_cost(self.id, member.reader_id) or member.priced.highest_cost
            )


class Route(NamedTuple):
    """A reader in all its layers, for direct calls or for batches, and the layer among them that prices a call."""

    reader: Reader
    priced: Priced


class JobMember(Wrapper):
    """A paid reader in a job. Its calls go in batches if it `submits`, and are made directly if not.

    A reply stays in the job's ledger until the job is over, even one that the cache does not keep, such as a refusal.
    Otherwise each run would pay for that reply again, and the job would never end.

    Args:
        batched: Makes the route for batches. That looks up the batch price, and may warn, so it waits until needed.
        budget: Given for the expert, and only for the expert.
    """

    def __init__(
        self,
        job: Job,
        reader: Reader,
        direct: Route,
        batched: Callable[[], Route],
        *,
        sample: int,
        retries: int,
        budget: Budget | None,
    ) -> None:
        super().__init__(direct.reader)
        self.job, self._direct, self._make_batched = job, direct, batched
        self._sample, self._retries, self._is_expert = sample, retries, budget is not None
        self._budget = None if budget == Budget() or not job.submits else budget
        self._one_at_a_time = Lock() if self._budget else nullcontext()  # so that a check of the budget stays true
        self.reader_id = reader.identity or reader.name
        self._reader = reader
        self.submits = job.submits and self.submitter is not None
        job.members.append(self)

    @cached_property
    def _batched(self) -> Route:
        return self._make_batched()

    @cached_property
    def submitter(self) -> Submitter | None:
        return self.job.submitter_for(self._reader, lambda usage: self._batched.priced.cost_of(usage))

    @property
    def priced(self) -> Priced:
        return (self._batched if self.submits else self._direct).priced

    def is_paid_for(self, image: PageImage, prompt: str) -> bool:
        requests = self.job.requests_for(self._call(image, prompt))
        return any(request.batch or request.status == 200 for request in requests)

    def leave_out(self, image: PageImage, prompt: str) -> None:
        """Keep a call that `max_cost` had no room for in the job, at no cost.

        A later run may come to this call first, and must know by it what the job has spent.
        """
        if self.job.submits and not self.job.requests_for(call := self._call(image, prompt)):
            self.job.record(self._placeholder(call))

    def postpone(self, image: PageImage, prompt: str) -> None:
        self.job.postpone(self._placeholder(self._call(image, prompt)))

    def read(self, image: PageImage, prompt: str) -> Reading:
        """Raises `Waiting` if the reply is to come in a batch."""
        with self._one_at_a_time:
            requests = self.job.requests_for(call := self._call(image, prompt))
            if isinstance(self.inner, Cached) and self.inner.stored(image, prompt):
                return self.inner.read(image, prompt)
            if any(request.batch for request in requests):
                self._usable_submitter()
                raise Waiting
            answered = next((request for request in requests if request.status == 200), None)
            if answered and answered.digest is None:
                return replace(_READING.validate_json(answered.reply or ""), usage=Usage(cache_hits=1, cost=0.0))
            if answered:
                return self._read_in_a_batch(call, requests, image, prompt)
            if not self.job.submits:
                return self.inner.read(image, prompt)
            if self._budget and self.job.may_be_another_job:
                self.postpone(image, prompt)
                raise Waiting
            if reason := self._over_budget():
                return Reading(outcome=Outcome.SKIPPED, reason=reason)
            if not self.submits:
                return self._read_directly(call, image, prompt)
            if len(faults := [each for each in requests if is_transient_status(each.status)]) > self._retries:
                return Reading(outcome=Outcome.FAILED, reason=f"in {len(faults)} batches: {error_in(faults[-1])}")
            return self._read_in_a_batch(call, requests, image, prompt)

    def _call(self, image: PageImage, prompt: str) -> str:
        return reading_key(image, self.reader_id, prompt, self._sample)

    def _request(self, call: str, cost: float, tokens: int) -> BatchRequest:
        return BatchRequest(
            uuid.uuid4().hex, call, None, self.job.id, self.reader_id, self._is_expert, None, cost, tokens
        )

    def _placeholder(self, call: str) -> BatchRequest:
        """A row that ties a call to the job, and counts towards no cap."""
        return self._request(call, cost=0, tokens=0)._replace(is_experts=False)

    def _usable_submitter(self) -> Submitter:
        if not self.submitter:
            raise ReaderError(f"{self.name}: its replies are in a batch; turn streaming off to collect them")
        return self.submitter

    def _read_directly(self, call: str, image: PageImage, prompt: str) -> Reading:
        reading = self.inner.read(image, prompt)
        if reading.usage.calls:
            request = self._request(call, reading.usage.cost or 0, reading.usage.tokens or 0)
            if reading.outcome is not Outcome.FAILED:
                request = request._replace(status=200, reply=_READING.dump_json(reading).decode())
            self.job.record(request)
        return reading

    def _read_in_a_batch(self, call: str, requests: list[BatchRequest], image: PageImage, prompt: str) -> Reading:
        submitter = self._usable_submitter()
        try:
            with intercepted(submitter.api.http_client, partial(_reply_among, requests)):
                return self._batched.reader.read(image, prompt)
        except ReaderError:
            self.job.ledger.remove_errors(self.reader_id)  # so that the run after a repair asks again
            raise
        except _Unanswered as unanswered:
            http_request = unanswered.request
        body, target = json.loads(http_request.content), submitter.api.target_of(http_request)
        if target is None or body.get("stream"):
            raise ReaderError(f"{self.name}: no batch takes its requests; turn streaming off, or leave out batch")
        largest = self.priced.model.largest_call(image, prompt)
        request = self._request(call, self.priced.cost_bound(image, prompt)(), largest.tokens or 0)
        self.job.add(submitter, request._replace(digest=_digest(http_request)), target, body)
        raise Waiting

    def _over_budget(self) -> str | None:
        """Why the expert gets no further call. Raises `Waiting` if replies that are still to come may leave room."""
        budget, job = self._budget, self.job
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


def _reply_among(requests: list[BatchRequest], http_request: Any) -> tuple[int, str]:
    """The stored reply. An error counts only for the body that caused it, so a retry without a schema is sent."""
    digest = _digest(http_request)
    errors = [each for each in requests if each.digest == digest and not is_transient_status(each.status)]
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
        self.job = job

    def map(
        self, work: Callable[[Item], Result], items: Generator[Item, None, None], scope: CallScope | None = None
    ) -> Generator[Result, None, None]:
        return self._until_waiting(super().map(lambda item: _attempt(partial(work, item)), items, scope))

    def one_by_one(self, steps: Generator[Callable[[], Result], None, None]) -> Generator[Result, None, None]:
        with closing(steps):
            yield from self._until_waiting(_attempt(step) for step in steps)

    def _until_waiting(self, attempts: Generator[list[Result], None, None]) -> Generator[Result, None, None]:
        waiting = 0
        with self.job.run(), closing(attempts):
            for results in attempts:
                waiting += not results
                yield from () if waiting else results
            if waiting:
                self.job.send()
                raise BatchPendingError(waiting, self.job.in_batches)


def _attempt(step: Callable[[], Result]) -> list[Result]:
    """The step's result in a list, which is empty if the step waits for a batch."""
    try:
        return [step()]
    except Waiting:
        return []
