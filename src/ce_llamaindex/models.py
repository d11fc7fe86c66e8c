"""A LlamaIndex LLM as a reader."""

import re
from functools import partial
from typing import Any

from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.base.llms.types import ChatMessage, ChatResponse, ImageBlock, TextBlock
from llama_index.core.llms import CustomLLM
from llama_index.core.multi_modal_llms import MultiModalLLM

from ce_core import ConfigurationError, PageImage, Reader, Reading, Usage
from ce_core.readers.chat import (
    StructuredOutput,
    billed_model,
    field,
    identity_of,
    may_await,
    model_name,
    on_a_thread,
    reading_of,
    schema_in,
    secrets_of,
    settings_of,
    stop_reasons,
    usage_in,
    warn_of_a_low_limit,
)
from ce_llamaindex.pickling import model_from, model_state
from ce_llamaindex.structured import achat, chat

_GEMINI_STOP = re.compile(r"Response was terminated early: (\w+)")


def as_reader(model: BaseLLM, *, name: str | None = None, prompt: str | None = None, samples: int = 1) -> Reader:
    """Wrap an LLM, to give it a name, a transcription prompt of its own, or several samples a page."""
    if not isinstance(model, BaseLLM):
        raise ConfigurationError(
            f"expected a LlamaIndex LLM or a ce_core reader, not {type(model).__name__}"
            + ("; use its provider's LLM class, which takes images" if isinstance(model, MultiModalLLM) else "")
        )
    name = name or model_name(model) or type(model).__name__
    if not _chats(model):
        raise ConfigurationError(
            f"{name} is not set up as a chat model, so LlamaIndex would drop the image; pass is_chat_model=True"
        )
    warn_of_a_low_limit(name, [model])
    return _LLMReader(model, name, prompt, samples)


class _LLMReader:
    kind = "model"

    def __init__(self, model: BaseLLM, name: str, prompt: str | None, samples: int) -> None:
        self.name, self.prompt, self.samples = name, prompt, samples
        self.identity, self.model_name = _identity(model), model_name(model)
        billed = billed_model(name, model)
        self.endpoint, self.service_tier = billed.endpoint, billed.service_tier
        self.max_output_tokens = billed.max_output_tokens
        self.retries_itself = bool(field(model, "max_retries"))
        self.secrets = secrets_of([model])
        self._model, self._structured = model, StructuredOutput(self.secrets)

    def __repr__(self) -> str:
        return f"as_reader({self.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": model_state(self._model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _model=model_from(state["_model"]))

    def read(self, image: PageImage, prompt: str) -> Reading:
        send = partial(chat, self._model, _messages(image, prompt))
        try:
            return _reading(self._structured.ask(self.name, schema_in(prompt), send), prompt)
        except RuntimeError as error:
            return _stopped_early(error)

    async def aread(self, image: PageImage, prompt: str) -> Reading:
        if not may_await([self._model]):
            return await on_a_thread(lambda: self.read(image, prompt))
        send = partial(achat, self._model, _messages(image, prompt))
        try:
            return _reading(await self._structured.aask(self.name, schema_in(prompt), send), prompt)
        except RuntimeError as error:
            return _stopped_early(error)


def _chats(model: BaseLLM) -> bool:
    """Whether `chat` keeps a message's image. Completion models get the messages' text, and the rest is dropped."""
    if "is_chat_model" in type(model).model_fields:
        return bool(field(model, "is_chat_model"))
    # `metadata` would say, but some integrations ask their server for it, and fail for a model they don't list.
    return next(kind for kind in type(model).__mro__ if "chat" in vars(kind)) is not CustomLLM


def _identity(model: BaseLLM) -> str | None:
    name = model_name(model)
    # Google's integration keeps its sampling settings out of its fields.
    return name and identity_of(name, settings_of(model) | {"generation": field(model, "_generation_config")})


def _messages(image: PageImage, prompt: str) -> list[ChatMessage]:
    blocks = [ImageBlock(image=image.data, image_mimetype=image.mime_type), TextBlock(text=str(prompt))]
    return [ChatMessage(role="user", blocks=blocks)]


def _reading(response: ChatResponse, prompt: str) -> Reading:
    return reading_of(
        response.message.content or "",
        stops=stop_reasons(response.raw),
        refusal=field(response.raw, "choices", 0, "message", "refusal") or response.additional_kwargs.get("refusal"),
        usage=usage_in(response.raw, response.additional_kwargs),
        is_record=schema_in(prompt) is not None,
    )


def _stopped_early(error: RuntimeError) -> Reading:
    """Google's integration raises where the others return a stop reason, and the text so far is lost."""
    if stop := _GEMINI_STOP.match(str(error)):
        return reading_of("", stops=[stop[1]], usage=Usage.of_call())
    raise error
