"""Offering a record's schema to a provider's structured output, and going on without it if the provider refuses.

Each provider takes its own subset of JSON Schema, which changes from model to model. So no list of rules is kept here:
the schema is sent, and a refusal, which costs nothing, is remembered. The prompt quotes the schema in any case.
"""

import copy
import json
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from referencing import Registry
from referencing.jsonschema import DRAFT202012

from ce_core.readers.faults import diagnose, may_refuse_a_schema

JsonSchema: TypeAlias = dict[str, Any]
Reply = TypeVar("Reply")

log = logging.getLogger("ce_core")


class UnsendableSchemaError(Exception):
    """A client can't make a request of this schema. Nothing was sent."""


class StructuredOutput:
    """Makes a reader's calls with their schema, or without one that the model has refused.

    `send` makes one request, with the schema that it is given or with none. A schema counts as refused only once the
    same request has passed without the schema, since a bad image gives the same HTTP status.
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = tuple(secrets)
        self._refused: dict[tuple[str, str], object] = {}

    def ask(self, model: str, schema: JsonSchema | None, send: Callable[[JsonSchema | None], Reply]) -> Reply:
        if schema is None or (model, json.dumps(schema)) in self._refused:
            return send(None)
        try:
            return send(_with_plain_root(schema))
        except Exception as error:
            reason = self._refusal_in(error)
        reply = send(None)
        self._remember(model, schema, reason)
        return reply

    async def aask(
        self, model: str, schema: JsonSchema | None, send: Callable[[JsonSchema | None], Awaitable[Reply]]
    ) -> Reply:
        if schema is None or (model, json.dumps(schema)) in self._refused:
            return await send(None)
        try:
            return await send(_with_plain_root(schema))
        except Exception as error:
            reason = self._refusal_in(error)
        reply = await send(None)
        self._remember(model, schema, reason)
        return reply

    def _refusal_in(self, error: Exception) -> str:
        """The reason to show, if the schema may have caused the error. Any other error is raised again."""
        if isinstance(error, UnsendableSchemaError):
            return str(error)
        if may_refuse_a_schema(error):
            return diagnose(error, self._secrets).reason
        raise error

    def _remember(self, model: str, schema: JsonSchema, reason: str) -> None:
        # `setdefault` is atomic, so one thread warns. A lock would keep the reader from being pickled.
        if self._refused.setdefault((model, json.dumps(schema)), mine := object()) is mine:
            message = "%r does not take the schema %r as structured output, and gets it in the prompt alone: %r"
            log.warning(message, model, schema.get("title"), reason)


def _with_plain_root(schema: JsonSchema) -> JsonSchema:
    """An equivalent copy whose root shows its own `type` and `properties`, where clients and providers look for them.

    Pydantic gives a recursive model a root that is only a `$ref`, and a `dict` a root without `properties`.
    """
    resolver = Registry().with_resource("", DRAFT202012.create_resource(schema)).resolver()
    root, followed = dict(schema), set()
    while "properties" not in root and (reference := root.pop("$ref", None)) and reference not in followed:
        followed.add(reference)
        target = resolver.lookup(reference).contents
        root = (target if isinstance(target, dict) else {}) | root
    if "properties" in root or root.get("type") == "object":
        root = root | {"type": root.get("type", "object"), "properties": root.get("properties", {})}
    return copy.deepcopy(root)  # some clients change the schema that they are given
