"""From sources to scored documents or records: the work that every loader, reader and transform shares."""

import inspect
import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypedDict, TypeVar

from ce_core.agreement.records.schema import SchemaLike
from ce_core.model.errors import ConfigurationError, PageError
from ce_core.model.page import PageResult, Status
from ce_core.pages.source import Source
from ce_core.pipeline.options import Per, PipelineOptions
from ce_core.pipeline.pipeline import Pipeline
from ce_core.pipeline.rendering import OnError
from ce_core.rag.documents import (
    DocumentBuilder,
    Format,
    Mode,
    OnFailure,
    ScoredDocument,
    check_choice,
    check_mode,
    failure_of,
)
from ce_core.rag.metadata import Root, known
from ce_core.readers.protocol import Reader

OnPage = Callable[[PageResult], object]
Sources = Source | Iterable[Source]
Pages = TypeVar("Pages")


class AdapterOptions(PipelineOptions, total=False):
    """The keywords of the loaders, readers and transforms in both adapters, besides `models` and `expert`.

    Attributes:
        pipeline: A ready pipeline, in place of models and options. Only `threshold` may be given with it.
        config: A configuration file, as for `Pipeline.from_config`. Models and options override it.
        on_page: Receives each page's full result, blank and failed ones too.
        on_failure: What a page with no usable reading does: `skip` with a warning, `raise`, or `keep` as empty text.
        root: Name each file by its path below this folder, so that its ids don't depend on how the path was written.
        format: `markdown` gives the headings, lists and tables too.
    """

    pipeline: Pipeline | None
    config: str | os.PathLike[str] | None
    on_page: OnPage | None
    on_failure: OnFailure
    root: Root
    format: Format


class RecordOptions(TypedDict):
    """What to extract, as for `Pipeline.extract`."""

    schema: SchemaLike
    per: Per
    split_by: str | None


@dataclass(frozen=True, kw_only=True)
class Request:
    """One call's arguments. A bad file in a folder or a list goes to `on_error`, and the other files are read."""

    sources: Sources
    name: str | None = None
    metadata: Mapping[str, Any] | None = None
    password: str | None = field(default=None, repr=False)
    pages: Iterable[int] | None = None
    question: str | None = None
    mode: Mode = "page"
    on_error: OnError | None = None

    @property
    def is_many(self) -> bool:
        sources = self.sources
        if isinstance(sources, str | os.PathLike):
            return os.path.isdir(os.path.expanduser(sources))  # noqa: PTH111, PTH112 (pathlib takes "" for ".")
        is_content = isinstance(sources, bytes | bytearray | memoryview) or hasattr(sources, "read")
        return isinstance(sources, Iterable) and not is_content


@dataclass(frozen=True)
class Ingestion:
    """One pipeline for an adapter object's whole life, so that its limits and budget hold across calls."""

    pipeline: Pipeline
    on_page: OnPage | None
    on_failure: OnFailure
    root: Root
    format: Format

    @classmethod
    def of(
        cls,
        as_reader: Callable[[Any], Reader],
        models: Sequence[object] | None,
        expert: object | None,
        options: AdapterOptions,
    ) -> Self:
        """Build the pipeline, with the framework's `as_reader` for each model that is not a reader yet."""
        given: dict[str, Any] = dict(options)
        pipeline, on_page = given.pop("pipeline", None), given.pop("on_page", None)
        check_choice("on_failure", on_failure := given.pop("on_failure", "skip"), OnFailure)
        if on_page is not None and (not callable(on_page) or inspect.iscoroutinefunction(on_page)):
            raise ConfigurationError("on_page must be a plain function of a page result, also in async code")
        if not isinstance(root := given.pop("root", None), str | os.PathLike | None):
            raise ConfigurationError(f"root must be a folder, not {root!r}")
        check_choice("format", format := given.pop("format", "text"), Format)
        own = on_page, on_failure, root, format
        if pipeline is not None:
            return cls(_ready(pipeline, known({"models": models, "expert": expert}) | given), *own)
        if models is not None and not isinstance(models, list | tuple):
            raise ConfigurationError(f"models must be a list, not {type(models).__name__}")

        def reader(model: object) -> Reader:
            return model if isinstance(model, Reader) else as_reader(model)

        panel = None if models is None else [reader(model) for model in models]
        config = given.pop("config", None)
        build: Callable[..., Pipeline] = Pipeline if config is None else partial(Pipeline.from_config, config)
        return cls(build(panel, expert=None if expert is None else reader(expert), **given), *own)

    def read(self, request: Request) -> Generator[ScoredDocument, None, None]:
        check_mode(request.mode, request.question)
        builder = self.builder(request.metadata, request.mode, is_path=not request.name)
        with closing(_start(request, self.pipeline.read, self.pipeline.read_many)) as pages:
            yield from builder.documents(map(self.shown, pages))

    async def aread(self, request: Request) -> AsyncGenerator[ScoredDocument, None]:
        check_mode(request.mode, request.question)
        builder = self.builder(request.metadata, request.mode, is_path=not request.name)
        async with aclosing(_start(request, self.pipeline.aread, self.pipeline.aread_many)) as pages:
            async for page in pages:
                for document in builder.add(self.shown(page)):
                    yield document
        for document in builder.finish():
            yield document

    def check_schema(self, asked: RecordOptions) -> None:
        """Raise for a bad schema now, and not at the first page."""
        self.pipeline.estimate([], **asked)

    def extract(self, request: Request, asked: RecordOptions) -> list[PageResult]:
        """The records, those of blank and failed pages included."""
        with closing(_start(request, self.pipeline.extract, self.pipeline.extract_many, asked)) as records:
            return list(map(self._checked, records))

    async def aextract(self, request: Request, asked: RecordOptions) -> list[PageResult]:
        async with aclosing(_start(request, self.pipeline.aextract, self.pipeline.aextract_many, asked)) as records:
            return [self._checked(record) async for record in records]

    def _checked(self, record: PageResult) -> PageResult:
        for page in self.shown(record).parts or [record]:
            if page.status is Status.FAILED and self.on_failure == "raise":
                raise PageError(failure_of(page))
        return record

    def builder(self, metadata: Mapping[str, Any] | None, mode: Mode = "page", *, is_path: bool) -> DocumentBuilder:
        root = self.root if is_path else None
        return DocumentBuilder(metadata=metadata, mode=mode, on_failure=self.on_failure, root=root, format=self.format)

    def shown(self, page: PageResult) -> PageResult:
        """Pass the page to `on_page`, and return the page."""
        if self.on_page:
            self.on_page(page)
        return page


def _ready(pipeline: Pipeline, others: dict[str, Any]) -> Pipeline:
    threshold = others.pop("threshold", None)
    if others:
        raise ConfigurationError(f"a ready pipeline has its own settings; leave out {', '.join(others)}")
    return pipeline if threshold is None else pipeline.with_threshold(threshold)


def _start(
    request: Request,
    read_one: Callable[..., Pages],
    read_many: Callable[..., Pages],
    record: RecordOptions | None = None,
) -> Pages:
    if record and request.question is not None:
        raise ConfigurationError("a question can't go with a schema; put it in the description of a field")
    asked: dict[str, object] = dict(record) if record else {"question": request.question}
    choices = {"password": request.password, "pages": request.pages} | asked
    if not request.is_many:
        return read_one(request.sources, name=request.name, **choices)
    if request.name:
        raise ConfigurationError("name is for one source, not for a folder or a list")
    return read_many(request.sources, on_error=request.on_error, **choices)
