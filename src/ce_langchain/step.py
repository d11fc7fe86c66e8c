"""What our steps have in common: each is a document transformer and a streaming Runnable."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document
from langchain_core.runnables import RunnableConfig, RunnableSerializable
from pydantic import ConfigDict

from ce_core import ConfigurationError
from ce_core.rag import updated

Documents = list[Document]


class DocumentStep(RunnableSerializable[Documents, Documents], BaseDocumentTransformer):
    """Transforms each list of documents as it arrives. By default a Runnable would wait for the whole file."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    def invoke(self, input: Documents, config: RunnableConfig | None = None, **kwargs: Any) -> Documents:
        return self._call_with_config(self._apply, input, config)

    async def ainvoke(self, input: Documents, config: RunnableConfig | None = None, **kwargs: Any) -> Documents:
        return await self._acall_with_config(self._aapply, input, config)

    def transform(
        self, input: Iterator[Documents], config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Documents]:
        # When a caller stops early, LangChain drains a step's input for the trace. That would read, and pay for,
        # the rest of the file, so the input is cut off first.
        wanted = True

        def while_wanted() -> Iterator[Documents]:
            while wanted and (documents := next(input, None)) is not None:
                yield documents

        def each(lists: Iterator[Documents]) -> Iterator[Documents]:
            return map(self._apply, lists)

        outputs = self._transform_stream_with_config(while_wanted(), each, config)
        try:
            for output in outputs:  # noqa: UP028 (`yield from` would close `outputs` before the input is cut off)
                yield output
        finally:
            wanted = False

    async def atransform(
        self, input: AsyncIterator[Documents], config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Documents]:
        async def each(lists: AsyncIterator[Documents]) -> AsyncIterator[Documents]:
            async for documents in lists:
                yield await self._aapply(documents)

        async for output in self._atransform_stream_with_config(input, each, config):
            yield output

    def _apply(self, documents: Documents) -> Documents:
        return list(self.transform_documents(documents))

    async def _aapply(self, documents: Documents) -> Documents:
        return list(await self.atransform_documents(documents))


def listed(given: Iterable[Document]) -> Documents:
    """A step's input as a list. A document is iterable too, over its fields."""
    documents = list(given) if isinstance(given, Iterable) and not isinstance(given, Document) else [given]
    for document in documents:
        if not isinstance(document, Document):
            raise ConfigurationError(f"expected documents, as from ConsensusOCR, not {type(document).__name__}")
    return documents


def changed(document: Document, text: str, changes: Mapping[str, Any]) -> Document:
    """A copy with this text and changed metadata, where None removes a key."""
    return document.model_copy(update={"page_content": text, "metadata": updated(document.metadata, changes)})
