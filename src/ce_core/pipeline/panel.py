"""Readers, named and wrapped for a pipeline's life."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from threading import Lock, Semaphore

from ce_core.agreement.families import family
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Reading, Usage
from ce_core.pages.image import PageImage
from ce_core.pipeline.options import Settings
from ce_core.readers.bounded import Bounded
from ce_core.readers.budget import Budget, Budgeted
from ce_core.readers.cache import Cached, ReadingStore
from ce_core.readers.health import Health
from ce_core.readers.protocol import Reader, Traits
from ce_core.readers.resilient import Resilient
from ce_core.readers.sanitised import Sanitised
from ce_core.readers.text_layer import TextLayer


@dataclass(eq=False)
class Seat:
    """One reading of each page: a reader, or one of its samples."""

    name: str
    reader: Reader
    traits: Traits

    def __post_init__(self) -> None:
        self.usage = Usage()
        self._lock = Lock()

    @property
    def family(self) -> str:
        return family(self.name)

    def read(self, image: PageImage, prompt: str) -> Reading:
        reading = self.reader.read(image, prompt)
        with self._lock:
            self.usage += reading.usage
        return reading

    def remembers(self, image: PageImage, prompt: str) -> bool:
        return isinstance(self.reader, Cached) and self.reader.holds(image, prompt)

    def forget(self, image: PageImage, prompt: str) -> None:
        if isinstance(self.reader, Cached):
            self.reader.forget(image, prompt)


class Panel:
    """The seats of one pipeline. Their limits, health, budget and usage last as long as it does."""

    def __init__(self, readers: Sequence[Reader], expert: Reader | None, settings: Settings) -> None:
        if not readers:
            raise ConfigurationError("the panel has no readers; leave them out for the local panel")
        self._settings = settings
        self._store = None if settings.cache is None else ReadingStore(settings.cache)
        self._shared: dict[object, tuple[Semaphore, Health]] = {}
        self._samples: Counter[object] = Counter()
        self._seats = [self._seat(name, reader) for name, reader in _named(readers)]
        self._layer = self._seat(TextLayer.name, TextLayer()) if settings.text_layer else None
        self.expert = None if expert is None else self._seat(_checked(expert).name, expert, settings.budget)
        settings.method.check_readers([seat.name for seat in self.seats])

    @property
    def seats(self) -> list[Seat]:
        """The text layer comes last, so that it loses a tie: it may be an old OCR's, or not match the page."""
        return [*self._seats, self._layer] if self._layer else self._seats

    @property
    def usage(self) -> dict[str, Usage]:
        expert = {f"{self.expert.name} (expert)": self.expert.usage} if self.expert else {}
        return {seat.name: seat.usage for seat in self.seats} | expert

    def rounds(self, image: PageImage, question: str | None) -> tuple[list[Seat], list[Seat]]:
        """Who is asked about this page at once, and who only if those differ."""
        seats = [
            seat
            for seat in self.seats
            if not (question and seat.traits.local) and (seat is not self._layer or (image.text_layer or "").strip())
        ]
        if not self._settings.cascade:
            return seats, []
        # The free text layer, then different models: two samples of one model are a poor check on each other.
        first = sorted(seats, key=lambda seat: (seat is not self._layer, seat.name != seat.family))[:2]
        return [seat for seat in seats if seat in first], [seat for seat in seats if seat not in first]

    def _seat(self, name: str, reader: Reader, budget: Budget | None = None) -> Seat:
        traits, settings = Traits.of(reader), self._settings
        model = reader.identity or id(reader)
        slots, health = self._shared.setdefault(model, (Semaphore(settings.max_concurrency), Health()))
        self._samples[model, traits.prompt] += 1

        wrapped: Reader = Bounded(reader, slots=slots, timeout=None if traits.local else settings.timeout)
        if budget:
            wrapped = Budgeted(wrapped, budget=budget)
        wrapped = Resilient(wrapped, traits=traits, health=health, retries=settings.retries)
        wrapped = Sanitised(wrapped, max_chars=settings.limits.max_reading_chars)
        if self._store and reader.identity:
            wrapped = Cached(wrapped, store=self._store, sample=self._samples[model, traits.prompt])
        return Seat(name, wrapped, traits)


def _named(readers: Sequence[Reader]) -> Iterator[tuple[str, Reader]]:
    """Each sample of each reader, with repeats named `model#2`, `model#3`."""
    taken = {TextLayer.name}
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
    if Traits.of(reader).samples < 1:
        raise ConfigurationError(f"{reader.name}: samples must be 1 or more")
    return reader
