"""Asking an LLM in its provider's own structured output.

LlamaIndex's `as_structured_llm` takes no JSON Schema, raises on a broken reply, and drops the usage.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import FunctionTool, ToolMetadata


@dataclass
class _SchemaMetadata(ToolMetadata):
    schema: dict[str, Any] = field(default_factory=dict)

    def get_parameters_dict(self) -> dict[str, Any]:
        return dict(self.schema)


def chat(model: BaseLLM, messages: list[ChatMessage], schema: dict[str, Any] | None) -> ChatResponse:
    if schema is None or not _takes_a_tool(model):
        return model.chat(messages, **_options(model, schema))
    assert isinstance(model, FunctionCallingLLM)
    return _as_text(model, model.chat_with_tools([_tool(schema)], chat_history=messages, tool_required=True))


async def achat(model: BaseLLM, messages: list[ChatMessage], schema: dict[str, Any] | None) -> ChatResponse:
    if schema is None or not _takes_a_tool(model):
        return await model.achat(messages, **_options(model, schema))
    assert isinstance(model, FunctionCallingLLM)
    return _as_text(model, await model.achat_with_tools([_tool(schema)], chat_history=messages, tool_required=True))


def _options(model: BaseLLM, schema: dict[str, Any] | None) -> dict[str, Any]:
    """An LLM that has no such option goes by the prompt, which quotes the schema."""
    if schema is not None and _is_a(model, "OpenAI"):
        return {"response_format": {"type": "json_schema", "json_schema": {"name": schema["title"], "schema": schema}}}
    return {"format": schema} if schema is not None and _is_a(model, "Ollama") else {}


def _takes_a_tool(model: BaseLLM) -> bool:
    return isinstance(model, FunctionCallingLLM) and not (_is_a(model, "OpenAI") or _is_a(model, "Ollama"))


def _is_a(model: BaseLLM, name: str) -> bool:
    """By name, since each integration is a package of its own."""
    return any(kind.__name__ == name for kind in type(model).__mro__)


def _tool(schema: dict[str, Any]) -> FunctionTool:
    metadata = _SchemaMetadata("Hand in the record.", schema["title"], schema=schema)
    return FunctionTool(lambda **record: record, metadata)


def _as_text(model: FunctionCallingLLM, response: ChatResponse) -> ChatResponse:
    if calls := model.get_tool_calls_from_response(response, error_on_no_tool_call=False):
        response.message = ChatMessage(json.dumps(calls[0].tool_kwargs, ensure_ascii=False), role="assistant")
    return response
