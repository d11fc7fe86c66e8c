"""The panel: its readers, named and wrapped for a pipeline's life, and how several are asked about a page at once."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from numbers import Integral
from threading import Lock, Semaphore
from typing import TYPE_CHECKING, Any

from ce_core.agreement.families import family
from ce_core.engines.local import checkers_for, is_local_panel, local_readers, locator_for, reading_less
from ce_core.model.errors import ConfigurationError, MissingExtraError
from ce_core.model.page import expert_label
from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.pipeline.batches import Job, JobMember, Route
from ce_core.pipeline.options import Settings
from ce_core.pipeline.trusting import Savings
from ce_core.readers.imported import Imported
from ce_core.readers.prices import BATCH, BilledModel
from ce_core.readers.protocol import Reader, Traits, Waiting
from ce_core.readers.retries import CircuitBreaker, Resilient
from ce_core.readers.spending import Budget, Budgeted, Cap, Priced, Spending
from ce_core.readers.text_layer import TextLayer
from ce_core.readers.wrappers import Bounded, Cached, Sanitised, Upright
from ce_core.runtime import CallScope
from ce_core.storage.readings import ReadingStore

if TYPE_CHECKING:
    from ce_core.engines.panel import Locator
    from ce_core.engines.views import Engine

log = logging.getLogger("ce_core")


@dataclass(eq=False)
class PanelMember:
    """One reading of each page: a reader, or one of its samples.

    Attributes:
        bare: The reader as it was given. `reader` is the same in all its layers.
        spending: None if the pipeline has no `max_cost`.
        directly_priced: None if the reader's calls are free.
        in_job: With a cache, a paid reader is asked through this, since a batch may hold its reply.
    """

    name: str
    bare: Reader
    reader: Reader
    traits: Traits
    spending: Spending | None
    directly_priced: Priced | None
    in_job: JobMember | None = None

    def __post_init__(self) -> None:
        self.usage = Usage()
        self._lock = Lock()

    @property
    def priced(self) -> Priced | None:
        return self.in_job.priced if self.in_job else self.directly_priced

    @property
    def family(self) -> str:
        return family(self.name)

    @property
    def sees_text(self) -> bool:
        return self.traits.sees == "text"

    def can_read(self, image: PageImage, question: str | None) -> bool:
        if isinstance(self.bare, TextLayer) and not self.bare.has_page(image):
            return False
        return self.traits.takes_prompt or not question

    def read(self, image: PageImage, prompt: str) -> Reading:
        reading = (self.in_job or self.reader).read(image, prompt)
        with self._lock:
            self.usage += reading.usage
        return replace(reading, kind=self.traits.kind or reading.kind)

    def cached(self, image: PageImage, prompt: str) -> Reading | None:
        return self.reader.stored(image, prompt) if isinstance(self.reader, Cached) else None

    def is_paid_for(self, image: PageImage, prompt: str) -> bool:
        return bool((self.in_job and self.in_job.is_paid_for(image, prompt)) or self.cached(image, prompt))

    def cost_of(self, usage: Usage) -> float | None:
        return self.priced.cost_of(usage) if self.priced else 0.0

    @property
    def has_a_price(self) -> bool:
        return self.cost_of(Usage.of_call(1, 1)) is not None

    def forget_if_useless(self, image: PageImage, prompt: str, screened: Reading) -> None:
        """Drop a cached reading that screening rejected. A refusal in plain words is found only after caching."""
        if isinstance(self.reader, Cached) and not screened.usable and screened.outcome is not Outcome.SKIPPED:
            self.reader.forget(image, prompt)


class Panel:
    """The members of one pipeline. Their limits, circuit breakers, budget and usage last as long as it does."""

    def __init__(self, readers: Sequence[Reader], expert: Reader | None, settings: Settings) -> None:
        self.settings = settings
        self._store = None if settings.cache is None else ReadingStore(settings.cache)
        self._shared: dict[object, tuple[Semaphore, CircuitBreaker]] = {}
        self._samples: Counter[object] = Counter()
        self._spending = None if settings.max_cost is None else Spending(settings.max_cost, spans_runs=settings.batch)
        self.caps: dict[str, Cap] = {"dollars": self._spending} if self._spending else {}
        self.job = None if settings.cache is None else Job(settings.cache, self._spending, submits=settings.batch)
        self._readers, self._lock = readers, Lock()
        self.savings = Savings()
        self.locator = locator_for(readers) if settings.locate else None
        self._witness = self._witness_of(self.locator) if self.locator else None
        self._samples.clear()  # where the witness is one of the panel, the two share their cached readings
        self.members = [self._member(name, reader) for name, reader in _named(reading_less(readers))]
        self.expert = (
            None if expert is None else self._member(_checked(expert).name, expert, settings.budget or Budget())
        )
        settings.method.check_readers([member.name for member in self.members])
        if settings.max_cost is not None:
            self._check_prices()
        if self.text_readers:
            self.transcribers  # noqa: B018 (a missing extra is found now, before any call)

    @property
    def text_readers(self) -> set[str]:
        """The names of the members, and the label of the expert, that see no image."""
        expert = {expert_label(self.expert.name)} if self.expert and self.expert.sees_text else set()
        return {member.name for member in self.members if member.sees_text} | expert

    @property
    def witness(self) -> "tuple[Locator, PanelMember] | None":
        """The engine that reads the print; None without the `local` extra."""
        with self._lock, suppress(MissingExtraError):
            self._witness = self._witness or self._witness_of(locator_for(self._readers))
        return self._witness

    def _witness_of(self, locator: "Locator") -> "tuple[Locator, PanelMember]":
        return locator, self._member(locator.reader.name, locator.reader)

    @cached_property
    def transcribers(self) -> "Panel":
        """The engines whose text is shown to the models that see no image: those of this panel, or else the default."""
        engines = [reader for reader in self._readers if Traits.of(reader).kind == "engine"] or local_readers()
        return Panel(engines, None, self.settings.for_transcripts())

    @cached_property
    def checkers(self) -> "tuple[Engine, ...]":
        """The engines that check a text layer against the print; none without the `local` extra."""
        try:
            return checkers_for(self._readers)
        except MissingExtraError:
            return ()

    @property
    def might_save(self) -> bool:
        """Whether to say what `trust_text` would save. Whoever turns it off for the local panel knows of it."""
        return not (self.settings.trust_text or is_local_panel(self._readers))

    @property
    def has_models(self) -> bool:
        return any(member.traits.kind not in ("engine", "stored") for member in self.members)

    @property
    def usage(self) -> dict[str, Usage]:
        expert = {expert_label(self.expert.name): self.expert.usage} if self.expert else {}
        return {member.name: member.usage for member in self.members} | expert

    def check_source(self, name: str, total_pages: int) -> None:
        for member in self.members:
            if isinstance(member.bare, Imported):
                member.bare.check_source(name, total_pages)

    def rounds(self, image: PageImage, question: str | None) -> list[list[PanelMember]]:
        """The members that are asked about this page first; and in a cascade, those that are asked if doubt is left."""
        members = [member for member in self.members if member.can_read(image, question)]
        if not self.settings.cascade or len(members) <= 2:
            return [members]
        # Stored texts, which are free, and then different models: two samples of one are a poor check on each other.
        first = sorted(members, key=lambda member: (member.traits.kind != "stored", member.name != member.family))[:2]
        return [[each for each in members if each in first], [each for each in members if each not in first]]

    def without_repeats(self, readings: Mapping[str, Reading]) -> dict[str, Reading]:
        """Set aside a fallback's reading where its model has read the page already: it would agree with itself."""
        models = {member.name: member.traits.billed_models[:1] for member in self.members}
        answered = (name for name, reading in readings.items() if reading.usable and not reading.fallback)
        heard = {model.name for name in answered for model in models[name]}
        kept = dict(readings)
        for name, reading in readings.items():
            if reading.fallback and reading.usable:
                if reading.fallback in heard:
                    reason = f"it failed, and its fallback {reading.fallback} has read the page already"
                    kept[name] = replace(reading, outcome=Outcome.FAILED, reason=reason)
                heard.add(reading.fallback)
        return kept

    def _member(self, name: str, reader: Reader, budget: Budget | None = None) -> PanelMember:
        traits, settings = Traits.of(reader), self.settings
        model = reader.identity or id(reader)
        slots, breaker = self._shared.setdefault(model, (Semaphore(settings.max_concurrency), CircuitBreaker()))
        self._samples[model, traits.prompt] += 1

        sample, models = self._samples[model, traits.prompt], traits.billed_models or [BilledModel(name=family(name))]
        price = partial(Priced, priced_as=family(name), prices=settings.prices or {})

        def with_outer_layers(inner: Reader, retries: int) -> Reader:
            wrapped: Reader = Resilient(inner, traits=traits, breaker=breaker, retries=retries)
            if self.locator and traits.takes_prompt and traits.sees == "image":
                wrapped = Upright(wrapped, quarter_turns=self.locator.quarter_turns)
            wrapped = Sanitised(wrapped, max_chars=settings.limits.max_reading_chars)
            if self._store and reader.identity:
                return Cached(wrapped, store=self._store, sample=sample, former_identity=traits.former_identity)
            return wrapped

        direct: Reader = Bounded(reader, slots=slots, timeout=None if traits.local else settings.timeout)
        priced = None
        if not traits.local:
            direct = priced = price(direct, models=models, retries=settings.retries, spending=self._spending)
        if budget:
            direct = budgeted = Budgeted(direct, budget=budget, models=models)
            self.caps |= budgeted.caps
        member = PanelMember(name, reader, with_outer_layers(direct, settings.retries), traits, self._spending, priced)

        def batched() -> Route:
            """A call in a batch needs no slot and no timeout, and the job keeps its caps and its retries."""
            halved = price(reader, models=[replace(models[0], service_tier=BATCH)], retries=0, spending=None)
            return Route(with_outer_layers(halved, 0), halved)

        if self.job and priced:
            routes = Route(member.reader, priced), batched
            member.in_job = JobMember(self.job, reader, *routes, sample=sample, retries=settings.retries, budget=budget)
        return member

    def _check_prices(self) -> None:
        members = list(filter(None, [*self.members, self.expert]))
        if unknown := dict.fromkeys(each.family for each in members if not each.has_a_price):
            raise ConfigurationError(
                f"max_cost can't be kept without a price for {', '.join(unknown)}; give prices=, or --price NAME=IN,OUT"
            )
        if fallbacks := {name for each in members if each.priced for name in each.priced.unpriced_fallbacks}:
            message = "the fallback %s has no price, so pages go one at a time to keep max_cost; give prices="
            log.warning(message, ", ".join(sorted(fallbacks)))


def ask(prompts: Mapping[PanelMember, str], image: PageImage) -> dict[str, Reading]:
    """The readings by name. If `max_cost` leaves no room for them all, nobody is asked.

    One reader's setup error is raised without waiting for the others.
    """
    spending = next((member.spending for member in prompts), None)
    to_pay = {m.priced: text for m, text in prompts.items() if spending and m.priced and not m.is_paid_for(image, text)}
    in_job = {m.in_job: text for m, text in prompts.items() if m.in_job and m.priced in to_pay}
    if any(member.job.may_be_another_job for member in in_job):  # what the cap has left is not known yet
        for member, prompt in in_job.items():
            member.postpone(image, prompt)
        raise Waiting
    reservations = spending.admit_page(to_pay, image) if spending and to_pay else {}
    if spending and to_pay and not reservations:
        for member, prompt in in_job.items():
            member.leave_out(image, prompt)
        return {member.name: spending.refusal() for member in prompts}

    def read(member: PanelMember) -> Reading:
        try:
            return member.read(image, prompts[member])
        finally:  # on the call's own thread, since a call goes on, and is billed, after its caller has left
            if spending and member.priced in reservations:
                spending.release(reservations[member.priced])

    scope = CallScope.current()
    calls = {member.name: scope.spawn(partial(read, member), daemon=not member.traits.local) for member in prompts}
    pending: set[Future[Any]] = set(calls.values())
    while pending:
        done, _ = wait({*pending, scope.stopped}, return_when=FIRST_COMPLETED)
        if scope.stopped in done:
            raise CancelledError
        for call in done:
            if not isinstance(call.exception(), Waiting):  # the other readers must get their requests in first
                call.result()
        pending -= done
    return {name: call.result() for name, call in calls.items()}


def _named(readers: Sequence[Reader]) -> Iterator[tuple[str, Reader]]:
    """Each sample of each reader, with repeats named `model#2`, `model#3`."""
    taken: set[str] = set()
    for reader in map(_checked, readers):
        for _ in range(Traits.of(reader).samples):
            repeats = (f"{family(reader.name)}#{number}" for number in count(2))
            name = next(n for n in repeats if n not in taken) if reader.name in taken else reader.name
            taken.add(name)
            yield name, reader


def _checked(reader: Reader) -> Reader:
    if not isinstance(reader, Reader):
        raise ConfigurationError(
            f"a {type(reader).__name__} is not a reader, which has a name, an identity and read(); "
            "wrap a chat model with as_reader from ce_langchain or ce_llamaindex"
        )
    if not isinstance(samples := Traits.of(reader).samples, Integral) or int(samples) < 1:
        raise ConfigurationError(f"{reader.name}: samples must be 1 or more, not {samples!r}")
    return reader
