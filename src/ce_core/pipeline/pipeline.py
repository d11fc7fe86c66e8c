"""Files in, scored pages out."""

import copy
import hashlib
import uuid
from collections.abc import AsyncGenerator, Generator, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self, Unpack

from ce_core.engines.local import local_readers
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult
from ce_core.model.reading import Reading, Usage
from ce_core.pages.source import Source
from ce_core.pipeline.corrections.apply import Corrections
from ce_core.pipeline.estimate import Estimate, estimate
from ce_core.pipeline.options import PipelineOptions, Settings
from ce_core.pipeline.panel import Panel
from ce_core.pipeline.processor import PageProcessor
from ce_core.pipeline.rendering import OnError, page_indexes, render_many, render_pages
from ce_core.readers.protocol import Reader
from ce_core.readers.text_layer import TextLayer
from ce_core.runtime.executor import OrderedExecutor
from ce_core.storage.ocr_files.formats import page_in


class Pipeline:
    """Has a panel read each page, merges the readings, and sends the hard pages to an expert.

    One pipeline may serve many threads and tasks. Its limits and its budget hold across all of them.

    Args:
        readers: The panel; by default `local_readers()`. The first listed wins a tie.
        expert: Rewrites the pages that are not accepted.
        expert_scope: "regions" shows it only the disputed lines, and leaves the rest of the page as it is.
        corrections: Files from the review page. They are applied to each page that is read.
        threshold: θ, the greatest δ that is accepted; by default the profile's, else the task's.
        route: Given the panel's consensus, says whether the page is hard, in place of δ > θ.
        profile, task, merge, metric, embed, aggregate, raw: As for `consensus`.
        cache: A folder in which to keep readings, so that a rerun does not pay for them again.
        budget: What the expert may spend; a number counts calls.
        cascade: Ask two readers first, and the others only where those differ.
        text_layer: Let a PDF's own text vote as one more reader.
        locate: Have the local engine find each word on the page, check the text against the print, and turn
            pages upright for the models. It has no vote.
        timeout: Seconds to wait for one request to a model.
        retries: Further tries after a fault that may pass, unless the model's client retries by itself.
        max_concurrency: Pages in flight, and requests in flight per reader.
        prompts: What the models are told.
        limits: The largest files, images and readings that are taken.
    """

    def __init__(
        self,
        readers: Sequence[Reader] | None = None,
        *,
        expert: Reader | None = None,
        **options: Unpack[PipelineOptions],
    ) -> None:
        self._options = options
        self._settings = Settings.of(options)
        files = options.get("corrections")
        self._corrections = Corrections([] if files is None else files)
        self._readers = local_readers() if readers is None else list(readers)
        if not self._readers:
            raise ConfigurationError("the panel has no readers; leave them out for the local panel")
        self._expert = expert
        # The text layer comes last, so that it loses a tie: it may be an old OCR's, or not match the page.
        stored = [TextLayer()] if self._settings.text_layer else []
        self._panel = Panel([*self._readers, *stored], expert, self._settings)
        self._executor = OrderedExecutor(self._settings.max_concurrency)
        self._unique = uuid.uuid4().hex

    def read(
        self,
        source: Source,
        *,
        name: str | None = None,
        password: str | None = None,
        pages: Iterable[int] | None = None,
        question: str | None = None,
    ) -> Generator[PageResult, None, None]:
        """Each page of a PDF or image, lazily and in order.

        Args:
            source: A path, bytes, a binary file or a PIL image. URLs are never fetched.
            name: What the results call the source, in place of its path or content hash.
            pages: The indexes to read, from 0; by default all.
            question: Ask this about each page, instead of transcribing it.

        Raises:
            InputError: The source can't be read.
            ReaderError: A reader has a bad key, an unknown model or no vision.
        """
        rendered = render_pages(source, self._panel, name=name, password=password, pages=page_indexes(pages))
        return self._executor.map(self._processor(question).read, rendered)

    def aread(
        self,
        source: Source,
        *,
        name: str | None = None,
        password: str | None = None,
        pages: Iterable[int] | None = None,
        question: str | None = None,
    ) -> AsyncGenerator[PageResult, None]:
        """`read`, for `async for`."""
        rendered = render_pages(source, self._panel, name=name, password=password, pages=page_indexes(pages))
        return self._executor.amap(self._processor(question).read, rendered)

    def read_many(
        self,
        sources: Iterable[Source],
        *,
        password: str | None = None,
        pages: Iterable[int] | None = None,
        question: str | None = None,
        on_error: OnError | None = None,
    ) -> Generator[PageResult, None, None]:
        """The pages of many files and folders, in order. A file may have fewer pages than `pages` names.

        A file that can't be read goes to `on_error`, by default a logged warning, and the others go on.
        """
        rendered = render_many(sources, self._panel, password=password, pages=page_indexes(pages), on_error=on_error)
        return self._executor.map(self._processor(question).read, rendered)

    def aread_many(
        self,
        sources: Iterable[Source],
        *,
        password: str | None = None,
        pages: Iterable[int] | None = None,
        question: str | None = None,
        on_error: OnError | None = None,
    ) -> AsyncGenerator[PageResult, None]:
        """`read_many`, for `async for`."""
        rendered = render_many(sources, self._panel, password=password, pages=page_indexes(pages), on_error=on_error)
        return self._executor.amap(self._processor(question).read, rendered)

    def verify(
        self,
        text: str | Reading,
        source: Source,
        *,
        page: int = 0,
        name: str | None = None,
        password: str | None = None,
        question: str | None = None,
    ) -> PageResult:
        """Score someone else's text for one page against the panel's readings. The text is returned unchanged.

        Of hOCR, ALTO, PAGE XML or Tesseract's TSV, the words are scored and not the markup.
        """
        given = text if isinstance(text, Reading) else page_in(text, page)
        rendered = render_pages(source, self._panel, name=name, password=password, pages=page_indexes([page]))
        [result] = self._executor.map(partial(self._processor(question).verify, given), rendered)
        return result

    def estimate(
        self,
        sources: Iterable[Source],
        *,
        password: str | None = None,
        pages: Iterable[int] | None = None,
        question: str | None = None,
        on_error: OnError | None = None,
    ) -> Estimate:
        """Count the pages and calls that `read_many` would take. It renders each page, and calls no reader."""
        rendered = render_many(sources, self._panel, password=password, pages=page_indexes(pages), on_error=on_error)
        return estimate(self._processor(question), rendered)

    @property
    def usage(self) -> dict[str, Usage]:
        """What this pipeline has spent so far, by reader. The expert is listed as `NAME (expert)`."""
        return self._panel.usage

    @property
    def fingerprint(self) -> str:
        """A secret-free hash that pipelines share only if they have the same readers and make the same decisions."""
        settings = self._settings
        members = [*self._panel.members, self._panel.expert]
        readers = [member and (member.name, member.reader.identity, member.traits.prompt) for member in members]
        identities = [reader.identity for reader in (*self._readers, self._expert) if reader]
        opaque = None in identities or settings.route or settings.method.embed
        decisions = replace(settings, cache=None, timeout=None, retries=0, max_concurrency=1)
        profile = settings.method.profile and settings.method.profile.model_dump_json()  # its repr omits the weights
        return hashlib.sha256(
            repr([readers, decisions, profile, self._corrections, opaque and self._unique]).encode()
        ).hexdigest()

    def with_threshold(self, threshold: float | None) -> Self:
        """This pipeline with another θ. The two share their limits, budget, cache and usage."""
        twin = copy.copy(self)
        twin._options = {**self._options, "threshold": threshold}
        twin._settings = Settings.of(twin._options)
        return twin

    def _processor(self, question: str | None) -> PageProcessor:
        settings = self._settings.asking(question)
        if question and not any(member.traits.takes_prompt for member in self._panel.members):
            raise ConfigurationError("local OCR engines can't answer a question; give the panel a vision model")
        return PageProcessor(self._panel, settings, question, self._corrections)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """Locks can't cross processes, so a pickled pipeline is built anew, with its own limits and budget."""
        return partial(type(self), expert=self._expert, **self._options), (self._readers,)

    def __repr__(self) -> str:
        expert = self._panel.expert and self._panel.expert.name
        return f"Pipeline(readers={[member.name for member in self._panel.members]}, expert={expert!r})"
