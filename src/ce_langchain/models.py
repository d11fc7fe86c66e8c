"""A LangChain chat model as a reader."""

import uuid
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig

from ce_core import ConfigurationError, PageImage, Reader, ReaderError, Reading, Usage
from ce_core.readers.chat import (
    field,
    may_await,
    on_a_thread,
    reading_of,
    secrets_of,
    stop_reasons,
    warn_of_a_low_limit,
)
from ce_langchain import wrappers

ChatModel = Runnable[Any, Any]
"""Any Runnable from a list of messages to a message or a string."""


def as_reader(model: ChatModel, *, name: str | None = None, prompt: str | None = None, samples: int = 1) -> Reader:
    """Wrap a chat model, to give it a name, a transcription prompt of its own, or several samples a page."""
    if not isinstance(model, Runnable):
        raise ConfigurationError(
            f"expected a LangChain chat model or a ce_core reader, not {type(model).__name__}"
            + ("; make one with init_chat_model('provider:name')" if isinstance(model, str) else "")
        )
    name = name or wrappers.name_of(model)
    if wrappers.gives_structured_output(model):
        raise ConfigurationError(f"{name} gives structured output, and a reader must give text; pass the plain model")
    return ChatReader(model, name, prompt, samples)


class ChatReader:
    kind = "model"

    def __init__(
        self, model: ChatModel, name: str, prompt: str | None, samples: int, former_identity: str | None = None
    ) -> None:
        self.name, self.prompt, self.samples = name, prompt, samples
        self.identity, self.former_identity = wrappers.identity(model), former_identity
        self.model_name = wrappers.model_name_of(model)
        self.retries_itself = wrappers.retries(model)
        self.secrets = secrets_of(wrappers.parts(model))
        self._model = wrappers.direct(model)
        warn_of_a_low_limit(name, wrappers.parts(model))

    def __repr__(self) -> str:
        return f"as_reader({self.name!r})"

    # Neither call passes keyword arguments: no option is accepted by every provider.
    def read(self, image: PageImage, prompt: str) -> Reading:
        with wrappers.watching_fallbacks() as fallbacks:
            reply = self._model.invoke(_messages(image, prompt), self._config())
        return replace(self._reading(reply), fallback=next(iter(fallbacks), None))

    async def aread(self, image: PageImage, prompt: str) -> Reading:
        if not may_await(wrappers.parts(self._model)):
            return await on_a_thread(lambda: self.read(image, prompt))
        with wrappers.watching_fallbacks() as fallbacks:
            reply = await self._model.ainvoke(_messages(image, prompt), self._config())
        return replace(self._reading(reply), fallback=next(iter(fallbacks), None))

    def _config(self) -> RunnableConfig:
        """The caller's callbacks arrive by context variable. The tag keeps our calls out of LangGraph's messages."""
        return {"run_name": self.name, "tags": ["nostream"]}

    def _reading(self, reply: object) -> Reading:
        if isinstance(reply, str):
            return Reading(reply, usage=Usage.of_call())
        if not isinstance(reply, BaseMessage):
            raise ReaderError(f"{self.name} returned {type(reply).__name__}, not a message or a string")
        tokens = field(reply, "usage_metadata")
        return reading_of(
            str(reply.text),
            stops=stop_reasons(reply.response_metadata),
            refusal=_refusal(reply),
            usage=Usage.of_call(field(tokens, "input_tokens"), field(tokens, "output_tokens")),
        )


def _messages(image: PageImage, prompt: str) -> list[BaseMessage]:
    content: list[str | dict[Any, Any]] = [
        {"type": "image", "base64": image.base64, "mime_type": image.mime_type},
        {"type": "text", "text": prompt},
    ]
    # A reply from LangChain's cache would make samples agree perfectly. The metadata is never sent but is part of
    # that cache's key, so it defeats even a cache that `wrappers.direct` can't reach.
    return [HumanMessage(content, response_metadata={"call": uuid.uuid4().hex})]


def _refusal(reply: BaseMessage) -> str | None:
    if refusal := reply.additional_kwargs.get("refusal"):
        return str(refusal)
    for block in reply.content_blocks:
        if field(block, "type") == "refusal":
            return field(block, "refusal") or "the provider refused"
    return None
