"""OCR as a step of an ingestion pipeline."""

import uuid
from collections.abc import Sequence
from contextlib import aclosing, closing
from typing import Any, Unpack

from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.schema import BaseNode, TransformComponent
from pydantic import PrivateAttr

from ce_core import Pipeline, Reader
from ce_core.rag import AdapterOptions, Ingestion, OnError
from ce_llamaindex.images import ImageBatch
from ce_llamaindex.models import as_reader
from ce_llamaindex.pickling import PickledWhole


class ConsensusOCRTransform(PickledWhole, TransformComponent):
    """Replaces each image document or image node by its scored text. Other nodes pass through.

    It takes the options of `ConsensusOCRReader`, and `on_error`, which receives the `InputError` of each image that
    can't be read; by default that is logged.
    """

    _ingestion: Ingestion = PrivateAttr()
    _question: str | None = PrivateAttr()
    _on_error: OnError | None = PrivateAttr()

    def __init__(
        self,
        models: Sequence[BaseLLM | Reader] | None = None,
        *,
        expert: BaseLLM | Reader | None = None,
        question: str | None = None,
        on_error: OnError | None = None,
        **options: Unpack[AdapterOptions],
    ) -> None:
        super().__init__()
        self._ingestion = Ingestion.of(as_reader, models, expert, options)
        self._question, self._on_error = question, on_error

    @classmethod
    def class_name(cls) -> str:
        return "ConsensusOCRTransform"

    @property
    def pipeline(self) -> Pipeline:
        return self._ingestion.pipeline

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """What the ingestion cache makes its key of, along with the nodes' text. It never matches an earlier key.

        An image document has no text, so a stable key would hand the second image the first one's output, and would
        keep a failure for good. To avoid paying twice, use the option `cache`, which goes by the image itself.
        """
        return {"class_name": self.class_name(), "fingerprint": self.pipeline.fingerprint, "run": uuid.uuid4().hex}

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        batch = ImageBatch(nodes, self._ingestion, self._on_error)
        with closing(self.pipeline.read_many(batch, question=self._question, on_error=batch.failed)) as pages:
            for page in pages:
                batch.add(page)
        return batch.replaced()

    async def acall(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        batch = ImageBatch(nodes, self._ingestion, self._on_error)
        async with aclosing(self.pipeline.aread_many(batch, question=self._question, on_error=batch.failed)) as pages:
            async for page in pages:
                batch.add(page)
        return batch.replaced()
