"""What a record must look like: the type of each field, and whether a whole record is valid.

A pydantic model is its own judge. A JSON Schema is judged by jsonschema, with two keywords that it gets wrong for us.
"""

import copy
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self, TypeAlias

import jsonschema
import regex
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from pydantic import BaseModel, PydanticUserError, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ce_core.agreement.records.dates import read_date
from ce_core.agreement.records.values import Unclear, is_blank
from ce_core.model.errors import ConfigurationError
from ce_core.model.json_text import Json, Path, dumps, loads, pointer
from ce_core.model.numbers import read_number
from ce_core.model.record import ModelSchema
from ce_core.schemas import SCHEMAS

SchemaLike: TypeAlias = type[BaseModel] | Mapping[str, Any]
Part: TypeAlias = dict[str, Any]
"""A schema, or a schema within one."""

_ABOUT_THE_WHOLE = ("default", "minItems", "minProperties", "contains", "dependentRequired", "if", "then", "else")

UNTITLED = "Record"
HAS_VALIDATORS = "x-has-validators"
"""Marks a result's JSON Schema if its pydantic model has validators, since those can't be stored with it."""

_LONGEST_MESSAGE = 200
_NUMERIC = frozenset({"number", "integer"})


@dataclass(frozen=True)
class Schema:
    """A schema, checked and ready to judge records.

    Attributes:
        json: The JSON Schema that readers are sent and results keep.
        model: The pydantic model that it came from, if any.
        judge: Set in the schema of one page of a longer record. It gives a page's errors, in place of validation.
        lacks_validators: It is from a stored result, whose pydantic model had validators.
    """

    json: dict[str, Any]
    model: type[BaseModel] | None = None
    judge: Callable[[Json], tuple[str, ...]] | None = None
    lacks_validators: bool = False

    @classmethod
    def of(cls, given: SchemaLike) -> Self:
        """Find every fault of the schema now, before any call is paid for."""
        is_a_model = isinstance(given, type) and issubclass(given, BaseModel)
        if not (is_a_model or isinstance(given, Mapping)):
            raise ConfigurationError(f"the schema must be a pydantic model or a JSON Schema, not {given!r}")
        try:
            schema = cls(given.model_json_schema(), given) if isinstance(given, type) else cls(loads(dumps(given)))
            if not is_a_model:
                schema._check_keywords()
        except (jsonschema.SchemaError, PydanticUserError, re.error, TypeError, ValueError) as error:
            raise ConfigurationError(f"the schema is not valid: {getattr(error, 'message', error)}") from error
        schema._check_references()
        return schema

    @classmethod
    def of_result(cls, stored: dict[str, Any]) -> Self:
        """A result's schema. It has its pydantic model if the result is fresh, or if the model is one of ours."""
        unmarked = {key: each for key, each in stored.items() if key != HAS_VALIDATORS}
        if isinstance(stored, ModelSchema):
            return cls(unmarked, stored.model)
        if HAS_VALIDATORS in stored:
            return cls(unmarked, lacks_validators=True)
        ours = (model for model in SCHEMAS.values() if model.__name__ == stored.get("title"))
        return cls(stored, next((model for model in ours if model.model_json_schema() == stored), None))

    @property
    def title(self) -> str:
        """In the letters that providers allow in a name."""
        return re.sub(r"[^A-Za-z0-9_-]+", "_", str(self.json.get("title") or "")).strip("_")[:60] or UNTITLED

    @cached_property
    def name(self) -> str:
        """What tells these records from those of another schema: the title, or else a hash of the fields' names."""
        if self.title != UNTITLED or self.json.get("title") == UNTITLED:
            return self.title
        names = sorted({name for part in _parts_of(self.json) for name in part.get("properties", {})})
        identity = dumps([self.json.get("title"), self.json.get("type"), names])
        return f"{UNTITLED}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"

    @property
    def stored(self) -> dict[str, Any]:
        """The JSON Schema for a result, through which the result can parse its value."""
        is_users_model = self.model not in SCHEMAS.values()  # `of_result` finds ours again
        has_validators = self.model and is_users_model and _calls_functions(self.model.__pydantic_core_schema__)
        json = self.json | {HAS_VALIDATORS: True} if has_validators or self.lacks_validators else self.json
        return ModelSchema(json, self.model, self.parse) if self.model else json

    def for_one_page(self) -> "Schema":
        """The schema for one page of a longer record. Any field may be null, so no model has to invent a value."""
        relaxed = copy.deepcopy(self._types)
        for part in reversed(list(_parts_of(relaxed))):  # a field is relaxed before its object wraps it
            for keyword in _ABOUT_THE_WHOLE:
                part.pop(keyword, None)
            if "properties" in part:
                part["properties"] = {key: _nullable(each) for key, each in part["properties"].items()}
        return Schema(relaxed, judge=lambda page: ())

    def check_field(self, field: str) -> None:
        """Refuse a JSON Pointer unless it leads to a single value, outside any list."""
        path = tuple(step.replace("~1", "/").replace("~0", "~") for step in str(field).split("/")[1:])
        fields = [name for part in self._parts_at(()) for name in part.get("properties", {})]
        is_unknown = bool(fields) and not self._parts_at(path)
        if not str(field).startswith("/") or is_unknown or self.kinds_at(path) & {"object", "array"}:
            choices = ", ".join(pointer((n,)) for n in fields if not self.kinds_at((n,)) & {"object", "array"})
            raise ConfigurationError(f"{field!r} is no single field of the schema; there are {choices or 'none'}")

    def typed(self, value: Json, path: Path = ()) -> Json:
        """A reply with its numbers and dates as values, or as `Unclear`, and with null for a missing required field."""
        if isinstance(value, dict):
            fields = value | {key: None for key in self._required_at(path) if key not in value}
            return self._without_unset({key: self.typed(each, (*path, key)) for key, each in fields.items()}, path)
        if isinstance(value, list):
            return [self.typed(each, (*path, at)) for at, each in enumerate(value)]
        kinds = self.kinds_at(path)
        if not isinstance(value, str) or "text" in kinds or not kinds & {"date", *_NUMERIC}:
            return value
        if is_blank(value):
            return None
        meanings = [day.isoformat() for day in read_date(value)] if "date" in kinds else _numbers(value, kinds)
        return meanings[0] if len(meanings) == 1 else Unclear(value, tuple(meanings))

    def without_unset(self, value: Json, path: Path = ()) -> Json:
        """Without the nulls that mean "use the default"."""
        if isinstance(value, dict):
            fields = {key: self.without_unset(each, (*path, key)) for key, each in value.items()}
            return self._without_unset(fields, path)
        if isinstance(value, list):
            return [self.without_unset(each, (*path, at)) for at, each in enumerate(value)]
        return value

    def kinds_at(self, path: Path) -> frozenset[str]:
        """The JSON types allowed at a path; with "date" or "text" for a string, and "enum" for a fixed choice."""
        shape = shape_of(path)
        if shape not in self._kinds:
            self._kinds[shape] = frozenset(kind for part in self._parts_at(shape) for kind in _kinds_of(part))
        return self._kinds[shape]

    def never_null_at(self, path: Path) -> list[str]:
        """The fields that must have a value in the object at a path."""
        return [key for key in self._required_at(path) if "null" not in self.kinds_at((*path, key))]

    def takes_default(self, path: Path) -> bool:
        """Whether null means "use the default" at a path: the field is optional, and can't be null."""
        kinds = self.kinds_at(path)
        return bool(kinds) and "null" not in kinds and path[-1] not in self._required_at(path[:-1])

    def misfit(self, value: Json) -> str | None:
        """Why a reply is no attempt at this schema at all. A fault in one field costs the reader only that field."""
        kinds, kind = self.kinds_at(()), "object" if isinstance(value, dict) else "array"
        if kinds & {"object", "array"} and not (isinstance(value, dict | list) and kind in kinds):
            return f"it is not an {' or an '.join(sorted(kinds & {'object', 'array'}))}"
        known = {name for part in self._parts_at(()) for name in part.get("properties", {})}
        if isinstance(value, dict) and known and known.isdisjoint(value) and (value or self.never_null_at(())):
            return "it has none of the schema's fields"
        return None

    def errors(self, value: Json) -> tuple[str, ...]:
        """Why a record is not valid; nothing if it is."""
        if self.judge:
            return self.judge(value)
        value = self.without_unset(value)
        try:
            if self.model:
                self.model.model_validate_json(dumps(value, indent=None))
            elif fault := best_match(self._validator.iter_errors(value)):
                return (_message(tuple(fault.absolute_path), fault.message),)
        except ValidationError as error:
            return tuple(_message(each["loc"], each["msg"].removeprefix("Value error, ")) for each in error.errors())
        except Exception as error:  # the user's validator met a record that its author did not foresee
            return (_message((), f"a validator raised {error!r}"),)
        return ()

    def parse(self, value: Json) -> BaseModel | None:
        """A record as an instance of the pydantic model; None if it is not valid."""
        is_valid = self.model and not self.errors(value)
        return self.model.model_validate_json(dumps(self.without_unset(value))) if self.model and is_valid else None

    def _without_unset(self, fields: dict[str, Json], path: Path) -> dict[str, Json]:
        return {key: each for key, each in fields.items() if each is not None or not self.takes_default((*path, key))}

    def _required_at(self, path: Path) -> list[str]:
        """The keys that every kind of object that is allowed at a path must have."""
        lists = [part.get("required", []) for part in self._parts_at(shape_of(path)) if "properties" in part]
        return [key for key in lists[0] if all(key in each for each in lists)] if lists else []

    def _parts_at(self, shape: Path) -> list[Part]:
        if shape not in self._parts:
            found = [_below(part, shape[-1]) for part in self._parts_at(shape[:-1])] if shape else [self._types]
            self._parts[shape] = [part for each in found for part in self._branches(each)]
        return self._parts[shape]

    @cached_property
    def _parts(self) -> dict[Path, list[Part]]:
        return {}

    @cached_property
    def _kinds(self) -> dict[Path, frozenset[str]]:
        return {}

    @cached_property
    def _types(self) -> Part:
        return self.model.model_json_schema(schema_generator=_DecimalsAsNumbers) if self.model else self.json

    def _branches(self, part: Json) -> Iterator[Part]:
        """A part, and the parts that describe the same value in its stead."""
        if isinstance(part, dict):
            yield part
            for each in self._applied_in_place(part, "anyOf", "oneOf", "allOf"):
                yield from self._branches(each)

    def _applied_in_place(self, part: Part, *keywords: str) -> Iterator[Json]:
        if "$ref" in part:
            try:
                yield self._resolver.lookup(part["$ref"]).contents
            except Unresolvable as error:
                raise ConfigurationError(f"the schema refers to {part['$ref']!r}, which is not within it") from error
        for found in (part[keyword] for keyword in keywords if keyword in part):
            yield from found if isinstance(found, list) else [found]

    @cached_property
    def _resolver(self) -> Any:
        """Its registry holds this schema alone, so that no reference is ever fetched."""
        return Registry().resolver_with_root(DRAFT202012.create_resource(self._types))

    def _check_references(self) -> None:
        """A model may contain itself in a field. A part that is defined as itself would be expanded for ever."""
        keywords = "anyOf", "oneOf", "allOf", "not", "if", "then", "else"
        graph = {id(part): list(map(id, self._applied_in_place(part, *keywords))) for part in _parts_of(self._types)}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError:
            raise ConfigurationError("the schema is not valid: a $ref leads back to itself") from None

    def _check_keywords(self) -> None:
        patterns = jsonschema.FormatChecker([])
        patterns.checks("regex", regex.error)(lambda given: not isinstance(given, str) or bool(regex.compile(given)))
        self._draft.check_schema(self.json, format_checker=patterns)  # type: ignore[call-arg]
        for part in _parts_of(self.json):
            for pattern in part.get("patternProperties", {}):
                re.compile(pattern)  # jsonschema matches these itself, with `re`

    @property
    def _draft(self) -> type[Validator]:
        return jsonschema.validators.validator_for(self.json, jsonschema.Draft202012Validator)

    @cached_property
    def _validator(self) -> Validator:
        ours = jsonschema.validators.extend(self._draft, {"multipleOf": _multiple_of, "pattern": _pattern})  # type: ignore[no-untyped-call]
        schema = {key: each for key, each in self.json.items() if key != "$schema"}  # or a $ref would drop our keywords
        validator: Validator = ours(schema, format_checker=jsonschema.FormatChecker(["date"]), registry=Registry())
        return validator


class _DecimalsAsNumbers(GenerateJsonSchema):
    """Pydantic lets a `Decimal` be any string in its schema, and then refuses "1,234.50"."""

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "number"}


def _calls_functions(core_schema: object) -> bool:
    """Whether pydantic runs Python code to validate, whether that is from a decorator, an annotation or a hook."""
    if not isinstance(core_schema, dict):
        return isinstance(core_schema, list | tuple) and any(map(_calls_functions, core_schema))
    is_call = str(core_schema.get("type")).startswith("function-") or "post_init" in core_schema
    return is_call or any(map(_calls_functions, core_schema.values()))


def _multiple_of(validator: Validator, step: float, value: Json, _: Part) -> Iterator[jsonschema.ValidationError]:
    """In decimal arithmetic: as binary floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Validator, pattern: str, value: Json, _: Part) -> Iterator[jsonschema.ValidationError]:
    r"""JSON Schema allows classes such as \p{L}, which Python's `re` lacks."""
    if validator.is_type(value, "string") and not regex.search(pattern, value):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _nullable(part: Json) -> Json:
    """The description stays outside the choice of types, where models look for it."""
    if not isinstance(part, dict) or any("null" in _kinds_of(each) for each in (part, *part.get("anyOf", []))):
        return part
    about = {key: part[key] for key in ("title", "description") if key in part}
    own = {key: each for key, each in part.items() if key not in (*about, "default")}
    return {"anyOf": [own, {"type": "null"}], **about} if own else about


def _numbers(text: str, kinds: frozenset[str]) -> list[Json]:
    """The meanings of a text that fit the field, and that JSON can hold without rounding."""
    numbers = [(each, int(each) if each == int(each) else float(each)) for each in read_number(text)]
    exact = [number for decimal, number in numbers if Decimal(str(number)) == decimal]
    return [number for number in exact if "number" in kinds or isinstance(number, int)]


def _kinds_of(part: Part) -> set[str]:
    types = part.get("type", [])
    kinds = {types} if isinstance(types, str) else set(types)
    if {"enum", "const"} & part.keys():
        choices = part.get("enum", [part.get("const")])
        kinds |= {"enum", *("null" for each in choices if each is None)}
    if "properties" in part and not types:
        kinds.add("object")
    if "string" in kinds:
        kinds.add("date" if part.get("format") == "date" else "text")
    return kinds


def shape_of(path: Path) -> Path:
    """All rows of a list share their schema."""
    return tuple(0 if isinstance(step, int) else step for step in path)


def _below(part: Part, step: str | int) -> Json:
    if isinstance(step, int):
        return part.get("items")
    return part.get("properties", {}).get(step, part.get("additionalProperties"))


def _parts_of(schema: Json) -> Iterator[Part]:
    """A schema and every schema within it, but not the data in `default`, `examples` or `const`."""
    if isinstance(schema, list):
        yield from (part for each in schema for part in _parts_of(each))
    elif isinstance(schema, dict):
        yield schema
        for keyword, content in schema.items():
            is_by_name = keyword in ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
            if keyword not in ("default", "examples", "const", "enum"):
                yield from _parts_of(list(content.values()) if is_by_name and isinstance(content, dict) else content)


def _message(path: Path, message: str) -> str:
    short = message if len(message) <= _LONGEST_MESSAGE else f"{message[:80]}…{message[-120:]}"
    return f"{pointer(path)}: {short}" if path else short
