"""Asking an LLM in its provider's own structured output.

LlamaIndex's `as_structured_llm` takes no JSON Schema, raises on a broken reply, and drops the usage.
"""

import json
from typing import Any

from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import FunctionTool, ToolMetadata
from pydantic import BaseModel

from ce_core.readers.chat import JsonSchema, UnsendableSchemaError


def chat(model: BaseLLM, messages: list[ChatMessage], schema: JsonSchema | None) -> ChatResponse:
    options = _schema_options(model, schema)
    if schema is None or options or not isinstance(model, FunctionCallingLLM):
        return model.chat(messages, **options)
    return _as_text(model, model.chat_with_tools([_tool(schema)], chat_history=messages, tool_required=True))


async def achat(model: BaseLLM, messages: list[ChatMessage], schema: JsonSchema | None) -> ChatResponse:
    options = _schema_options(model, schema)
    if schema is None or options or not isinstance(model, FunctionCallingLLM):
        return await model.achat(messages, **options)
    return _as_text(model, await model.achat_with_tools([_tool(schema)], chat_history=messages, tool_required=True))


def _schema_options(model: BaseLLM, schema: JsonSchema | None) -> dict[str, Any]:
    """The keywords with which `chat` takes a schema, if it does. Each integration is a package, so go by class name."""
    if schema is None:
        return {}
    named = {"name": schema["title"], "schema": schema}
    by_class: dict[str, dict[str, Any]] = {
        "OpenAI": {"response_format": {"type": "json_schema", "json_schema": named}},
        "Ollama": {"format": schema},
        "GoogleGenAI": {
            "generation_config": {"response_mime_type": "application/json", "response_json_schema": schema}
        },
    }
    return next((by_class[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in by_class), {})


def _tool(schema: JsonSchema) -> FunctionTool:
    """A tool whose arguments are the record. Some integrations ask its metadata for the schema, others `fn_schema`."""
    if "properties" not in schema:
        raise UnsendableSchemaError("its root must be an object")

    class Arguments(BaseModel):
        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> JsonSchema:
            return schema

    class Metadata(ToolMetadata):
        def get_parameters_dict(self) -> JsonSchema:  # LlamaIndex's own drops most of the root's keywords
            return schema

    return FunctionTool(lambda **record: record, Metadata("Hand in the record.", schema["title"], Arguments))


def _as_text(model: FunctionCallingLLM, response: ChatResponse) -> ChatResponse:
    if calls := model.get_tool_calls_from_response(response, error_on_no_tool_call=False):
        response.message = ChatMessage(json.dumps(calls[0].tool_kwargs, ensure_ascii=False), role="assistant")
    return response
