"""Records that span pages. Each page is read on its own, with every field optional; the whole is then validated."""

from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from statistics import fmean

from ce_core.agreement.records.joining import Joined, Node, Suspicion, Value, as_node, plain, values_in
from ce_core.agreement.records.replies import screen_replies
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import with_first_meanings
from ce_core.model.doubts import Cause, Doubt, notes_of
from ce_core.model.json_text import Json, dumps, pointer, scalars
from ce_core.model.page import PageResult, Status, status_of
from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.model.word import EVEN_CHANCE, Word, mean_confidence
from ce_core.pages.source import Source
from ce_core.pipeline.gate import invalidities
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel
from ce_core.pipeline.processor import Processor
from ce_core.pipeline.rendering import RenderedPage, Scans, warn
from ce_core.pipeline.splitting import nodes_of, runs_of
from ce_core.pipeline.tasks import Extraction
from ce_core.runtime import CallScope, OrderedExecutor

_MOST_PAGES_REPAIRED = 8  # each try validates the whole record, so a bound keeps the time linear in its pages
_REASONS = {
    Suspicion.REPEATED_LIST: "an earlier page has the same list",
    Suspicion.HEADER: "the row may be a table's header",
    Suspicion.CUT_ROW: "a page break may have cut one row in two",
}


@dataclass(frozen=True)
class Spanning:
    """`schema` is that of a whole record."""

    panel: Panel
    settings: Settings
    schema: Schema

    @cached_property
    def task(self) -> Extraction:
        return Extraction(self.settings, self.schema.for_one_page())

    @cached_property
    def processor(self) -> Processor:
        return Processor(self.panel, self.task)

    def records(
        self,
        rendered: Generator[RenderedPage, None, None],
        executor: OrderedExecutor,
        scope: CallScope,
        split_by: str | None,
        password: str | None,
    ) -> Generator[PageResult, None, None]:
        """No image is kept, since a record may have hundreds of pages. A page that is needed later is rendered anew."""
        sources: dict[str, Source] = {}

        def pages(results: Iterable[tuple[PageResult, Source]]) -> Iterator[PageResult]:
            for page, source in results:
                sources[page.source] = source
                yield page

        # The executor stops its scope after the last page, when the last record may still need the expert.
        of_pages = CallScope(scope.loop)
        scope.stopped.add_done_callback(lambda _: of_pages.stop())
        results = executor.map(lambda page: (self.processor.read(page), page.source), rendered, of_pages)

        def steps() -> Generator[Callable[[], PageResult], None, None]:
            for run in runs_of(pages(results), self.schema, split_by):
                name = run.pages[0].source
                for earlier in list(takewhile(name.__ne__, sources)):
                    del sources[earlier]
                scans = Scans(sources, password, self.settings.limits, warn)
                yield scope.spawn(partial(self.record, run.pages, run.doubts, scans)).result

        with closing(results):
            yield from executor.one_by_one(steps())

    def revised(self, record: PageResult, scans: Scans) -> PageResult:
        """A stored record, after the expert has had each of its pages that is not accepted."""
        pages = [
            self.processor.revise(page, image) if is_open(page) and (image := scans.image_of(page)) else page
            for page in record.parts
        ]
        unread = [d for d in record.doubts if d.cause is Cause.MISSING_PAGE and d.page not in record.pages]
        boundaries = [doubt for doubt in record.doubts if doubt.cause is Cause.BOUNDARY]
        return self.record(pages, [replace(doubt, holds=True) for doubt in (*unread, *boundaries)], scans)

    def record(self, pages: Sequence[PageResult], boundaries: Sequence[Doubt], scans: Scans) -> PageResult:
        """The record of some pages. If it is not valid, the readers' alternatives are tried, and then the expert."""
        is_complete = all(_is_beside(d, pages) for d in boundaries) and all(
            p.status is not Status.FAILED for p in pages
        )
        if is_complete and self._errors(pages):
            pages = self._repaired(pages, scans) or self._revised(pages, scans)
        return _result(pages, boundaries, self.task.schema, self.schema)

    def _errors(self, pages: Sequence[PageResult]) -> tuple[str, ...]:
        return Joined.of(nodes, self.schema).errors if (nodes := list(nodes_of(pages, self.schema).values())) else ()

    def _repaired(self, pages: Sequence[PageResult], scans: Scans) -> list[PageResult] | None:
        """Vote again on each disputed page, with the whole record as its validator. Exactly one page must mend it."""
        nodes, mended = nodes_of(pages, self.schema), []
        disputed = [page for page in _least_sure_first(pages) if page.delta and page.status is not Status.CORRECTED]
        for page in disputed[:_MOST_PAGES_REPAIRED]:

            def errors(value: Json, index: int = page.index) -> tuple[str, ...]:
                tried = nodes | {index: as_node(value, self.schema, index)}
                return Joined.of(list(tried.values()), self.schema).errors

            task = Extraction(self.settings, replace(self.task.schema, judge=errors))
            if not task.merge(page.readings).errors:
                mended.append((page, task))
        if len(mended) != 1 or not (image := scans.image_of(mended[0][0])):
            return None
        [(page, task)] = mended
        again = Processor(self.panel, task).merge_again(page, image)
        return [again if each is page else each for each in pages]

    def _revised(self, pages: Sequence[PageResult], scans: Scans) -> list[PageResult]:
        """Show the expert one page after another until the record is valid. If it never is, the panel's pages stand."""
        revised = {page.index: page for page in pages}
        for page in _least_sure_first(pages) if self.panel.expert else ():
            if not (page.expert and page.expert.usable) and (image := scans.image_of(page)):
                revised[page.index] = self.processor.revise(page, image, even_if_accepted=True)
                if revised[page.index].text != page.text and not self._errors(list(revised.values())):
                    return list(revised.values())
        paid_for = ({"expert_name": each.expert_name, "expert": each.expert} for each in revised.values())
        return [page.model_copy(update=reply) for page, reply in zip(pages, paid_for, strict=True)]


def is_open(page: PageResult) -> bool:
    """Whether an expert may mend a page: it is held back, and neither an expert nor a person has worked on it."""
    is_untouched = page.ensemble is None and not any(word.reviewed for word in page.words)
    return page.status in (Status.DISPUTED, Status.UNVERIFIED) and is_untouched


def _is_beside(doubt: Doubt, pages: Sequence[PageResult]) -> bool:
    """Whether a doubt is about unread pages before or after a record's own, and not between them."""
    return doubt.cause is Cause.MISSING_PAGE and not pages[0].index < (doubt.page or 0) < pages[-1].index


def _least_sure_first(pages: Sequence[PageResult]) -> list[PageResult]:
    read = [page for page in pages if page.text]
    return sorted(read, key=lambda page: min((word.confidence or 0 for word in page.words), default=1))


def _result(pages: Sequence[PageResult], boundaries: Sequence[Doubt], of_a_page: Schema, schema: Schema) -> PageResult:
    """δ is that of the worst page, and unknown if any page's is."""
    inked, read = [page for page in pages if page.status is not Status.BLANK], [page for page in pages if page.text]
    whole = pages[0].model_copy(update={"json_schema": schema.stored, "parts": tuple(pages)})
    if not inked:
        return whole
    experts = {page.expert_name: page.expert for page in inked if page.expert}
    changes: dict[str, object] = {
        "readings": _readings(inked, of_a_page, schema),
        "expert_name": next(iter(experts), None),
        "expert": _summed([page.expert for page in inked if page.expert], "") if experts else None,
        "ensemble": None,
    }
    doubts = [replace(doubt, page=page.index) for page in inked for doubt in page.doubts]
    if read:
        joined = Joined.of(list(nodes_of(read, schema).values()), schema)
        guesses = _guesses(joined)
        text, words = _written(joined.root, guesses)
        doubts = [*invalidities(joined.errors), *_doubts_on(joined, text, doubts, guesses)]
        if joined.adds_up and not joined.errors:  # so no row is on a page that the caller left out
            boundaries = [doubt.as_remark() if _is_beside(doubt, pages) else doubt for doubt in boundaries]
        deltas = [page.delta for page in inked if page.delta is not None]
        changes |= {
            "text": text,
            "words": words,
            "confidence": mean_confidence(words) if len(read) == len(inked) else None,
            "delta": max(deltas) if len(deltas) == len(inked) else None,
            "threshold": read[0].threshold,
            "entropies": _means([page.entropies for page in read]),
            "weights": _means([page.weights for page in read]),
        }
    doubts += boundaries
    status = status_of(doubts, is_rewritten=any(page.status is Status.CORRECTED for page in pages))
    return whole.model_copy(update=changes | {"status": status, "doubts": tuple(doubts), "notes": notes_of(doubts)})


def _guesses(joined: Joined) -> dict[Value, str]:
    """The values that joining could not prove right, each with the reason."""
    guesses = {each: "it is put together from two pages" for each in values_in(joined.root) if len(each.origins) > 1}
    for suspicion, rows in joined.suspects:
        if suspicion in _REASONS:
            guesses |= {each: _REASONS[suspicion] for each in values_in(rows) if each.value is not None}
    return guesses


def _written(root: Node, guesses: Container[Value]) -> tuple[str, tuple[Word, ...]]:
    """A guess, or a field on which the pages differ, is no more likely right than wrong."""
    text, words = dumps(plain(root)), []
    for (_, start, end, _), each in zip(scalars(text), values_in(root), strict=True):
        assert each.word
        ceiling = EVEN_CHANCE if each.rivals or each in guesses else 1
        confidence = each.word.confidence and min(each.word.confidence, ceiling)
        words.append(replace(each.word, text=text[start:end], start=start, end=end, confidence=confidence))
    return text, tuple(words)


def _doubts_on(joined: Joined, text: str, of_pages: Sequence[Doubt], guesses: Mapping[Value, str]) -> Iterator[Doubt]:
    """The pages' doubts, at the places that their fields have in the record; and the doubts that joining raised."""
    places = {each: pointer(scalar.path) for scalar, each in zip(scalars(text), values_in(joined.root), strict=True)}
    moved = {origin: place for each, place in places.items() for origin in each.origins}
    for doubt in of_pages:
        fields = tuple(moved[doubt.page or 0, at] for at in doubt.fields if (doubt.page, at) in moved)
        if doubt.cause is Cause.NO_READING:
            yield replace(doubt, cause=Cause.MISSING_PAGE, detail=doubt.detail or "no reader could read it")
        elif fields or not doubt.fields:
            yield replace(doubt, fields=fields)
    for each, place in places.items():
        if each.rivals:
            given = (f"{dumps(one.value)[:80]} on page {one.origins[0][0] + 1}" for one in (each, *each.rivals))
            yield Doubt(Cause.CONFLICT, ", ".join(given), fields=(place,))
    for reason in dict.fromkeys(guesses.values()):
        if fields := tuple(place for each, place in places.items() if guesses.get(each) == reason):
            yield Doubt(Cause.DOUBTED_FIELD, f", since {reason}", fields=fields)
    for row in (row for suspicion, rows in joined.suspects if suspicion is Suspicion.SUBTOTAL for row in rows):
        yield Doubt(Cause.MAYBE_CARRIED, fields=tuple(places[each] for each in values_in(row) if each in places))
    for row in joined.dropped:
        page = next((each.origins[0][0] for each in values_in(row)), None)
        yield Doubt(Cause.DROPPED_ROW, dumps(plain(row), None)[:160], page=page, holds=False)


def _readings(pages: Sequence[PageResult], of_a_page: Schema, schema: Schema) -> dict[str, Reading]:
    """Each reader's own record, joined as the merged one is, so that calibration can mark it against the truth."""
    replies = [screen_replies(page.readings, of_a_page).values for page in pages]
    readings = {}
    for name in dict.fromkeys(name for page in pages for name in page.readings):
        given = [page.readings[name] for page in pages if name in page.readings]
        nodes = [as_node(with_first_meanings(own[name]), schema, 0) for own in replies if name in own]
        if len(nodes) == len(pages):
            readings[name] = _summed(given, dumps(plain(Joined.of(nodes, schema).root)))
        elif all(each.outcome is Outcome.COMPLETE for each in given):
            readings[name] = replace(_summed(given, ""), outcome=Outcome.SKIPPED, reason="some pages did not need it")
        else:
            readings[name] = _summed(given, "")
    return readings


def _summed(readings: Sequence[Reading], text: str) -> Reading:
    """One reading for several pages: with their total usage, and the outcome of the first that is not complete."""
    worst = next((each for each in readings if each.outcome is not Outcome.COMPLETE), readings[0])
    usage = sum((each.usage for each in readings), Usage())
    return Reading(text, worst.outcome, worst.reason, usage, kind=worst.kind)


def _means(by_page: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for each in by_page for name in each)
    return {name: fmean(each[name] for each in by_page if name in each) for name in names}
