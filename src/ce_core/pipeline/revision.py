"""A second pass over stored results, which spends the expert's budget on the worst pages first."""

from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass

from ce_core.agreement.records.schema import Schema
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Outcome
from ce_core.pages.image import PageImage
from ce_core.pages.source import Source, open_source
from ce_core.pipeline.corrections.apply import Corrections
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel
from ce_core.pipeline.processor import Processor
from ce_core.pipeline.rendering import OnError, warn
from ce_core.pipeline.tasks import Extraction, FreeText, PageTask
from ce_core.runtime import OrderedExecutor

_OPEN = (Status.DISPUTED, Status.UNVERIFIED)


@dataclass(frozen=True)
class Revision:
    panel: Panel
    settings: Settings
    corrections: Corrections
    sources: Mapping[str, Source]
    password: str | None
    on_error: OnError | None
    schema: Schema | None

    def of(self, pages: Iterable[PageResult], executor: OrderedExecutor) -> list[PageResult]:
        """A page that a person has worked on is left alone."""
        revised = [self.corrections.applied_to(page) for page in pages]
        queue = [
            at for at, page in enumerate(revised) if page.status in _OPEN and not any(w.reviewed for w in page.words)
        ]
        queue.sort(key=lambda at: _standing(revised[at]))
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
        try:
            image = self._image_of(page)
        except InputError as error:
            (self.on_error or warn)(error)
            return page
        revised = Processor(self.panel, self._task_of(page)).revise(page, image)
        is_unasked = revised.expert and revised.expert.outcome is Outcome.SKIPPED
        return page if is_unasked and page.expert and page.expert.usage.calls else revised  # keep a paid reply

    def _task_of(self, page: PageResult) -> PageTask:
        if page.json_schema is None:
            return FreeText(self.settings, page.question)
        is_given = self.schema and self.schema.json == page.json_schema
        task = Extraction(self.settings, self.schema if self.schema and is_given else Schema(page.json_schema))
        task.question = page.question
        return task

    def _image_of(self, page: PageResult) -> PageImage:
        source = self.sources.get(page.source, page.source)
        with open_source(source, name=page.source, password=self.password, limits=self.settings.limits) as document:
            if document.page_count != page.total_pages:
                raise InputError(page.source, f"it now has {document.page_count} pages, not {page.total_pages}")
            return document.render(page.index)


def _standing(page: PageResult) -> tuple[float, float]:
    """An unknown δ is the worst."""
    return -(1 if page.delta is None else page.delta), page.confidence or 0


def _each(pages: Iterable[PageResult]) -> Generator[PageResult, None, None]:
    yield from pages
