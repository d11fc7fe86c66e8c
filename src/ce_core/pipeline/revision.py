"""A second pass over stored results, which spends the expert's budget on the worst pages first."""

import logging
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial

from ce_core.agreement.records.schema import Schema
from ce_core.model.doubts import Cause
from ce_core.model.page import PageResult
from ce_core.model.reading import Outcome
from ce_core.model.secrets import without_url_secrets
from ce_core.pipeline.corrections.apply import Corrections
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel
from ce_core.pipeline.processor import Processor
from ce_core.pipeline.rendering import Scans
from ce_core.pipeline.spanning import Spanning, is_open
from ce_core.pipeline.tasks import Extraction, FreeText, PageTask
from ce_core.runtime import OrderedExecutor

log = logging.getLogger("ce_core")


@dataclass(frozen=True)
class Revision:
    panel: Panel
    settings: Settings
    corrections: Corrections
    scans: Scans
    schema: Schema | None

    def of(self, pages: Iterable[PageResult], executor: OrderedExecutor) -> list[PageResult]:
        revised = [self.corrections.applied_to(page, schema=self._schema_of(page)) for page in pages]
        queue = [at for at, page in enumerate(revised) if is_open(page)]
        queue.sort(key=lambda at: _standing(revised[at]))
        if self.settings.batch:  # no request goes out before the last is queued, so waves would gain nothing
            steps = (partial(self._revised, revised[at]) for at in queue)
            by_place = dict(zip(queue, list(executor.one_by_one(steps)), strict=True))
            return [by_place.get(at, page) for at, page in enumerate(revised)]
        while queue:
            wave, queue = queue[: (size := self._wave_size())], queue[size:]
            for at, page in zip(wave, executor.map(self._revised, _each(revised[at] for at in wave)), strict=True):
                revised[at] = page
        return revised

    def _wave_size(self) -> int:
        """As many at once as the budget is sure to cover, so that no page overtakes a worse one."""
        settings, budget = self.settings, self.settings.budget
        if settings.max_cost is not None or (budget and budget.tokens is not None):
            return 1
        spent = self.panel.expert.usage.calls if self.panel.expert else 0
        left = settings.max_concurrency if not budget or budget.calls is None else budget.calls - spent
        return int(max(1, min(settings.max_concurrency, left)))

    def _revised(self, page: PageResult) -> PageResult:
        is_invalid = any(doubt.cause is Cause.INVALID and doubt.holds for doubt in page.doubts)
        if is_invalid and not self._schema_of(page).errors(page.value):
            message = "Not revising page %d of %r: it fails validators that are not stored with it; give its schema"
            log.warning(message, page.index + 1, without_url_secrets(page.source))
            return page
        if page.parts:
            return Spanning(self.panel, self.settings, self._schema_of(page)).revised(page, self.scans)
        if not (image := self.scans.image_of(page)):
            return page
        revised = Processor(self.panel, self._task_of(page)).revise(page, image)
        is_unasked = revised.expert and revised.expert.outcome is Outcome.SKIPPED
        return page if is_unasked and page.expert and page.expert.usage.calls else revised  # keep a paid reply

    def _task_of(self, page: PageResult) -> PageTask:
        if page.json_schema is None:
            task = FreeText(self.settings, page.question)
            task.refuse_text_readers([self.panel.expert])
            return task
        extraction = Extraction(self.settings, self._schema_of(page))
        extraction.question = page.question  # an earlier release may have named the schema otherwise
        return extraction

    def _schema_of(self, record: PageResult) -> Schema:
        """The caller's pydantic model, if the record is one of its kind."""
        stored = Schema.of_result(record.json_schema or {})
        return self.schema if self.schema and self.schema.json == stored.json else stored


def _standing(page: PageResult) -> tuple[float, float]:
    """An unknown δ is the worst."""
    return -(1 if page.delta is None else page.delta), page.confidence or 0


def _each(pages: Iterable[PageResult]) -> Generator[PageResult, None, None]:
    yield from pages
