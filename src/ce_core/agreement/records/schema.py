"""What a record must look like: a JSON Schema, and the validators of the pydantic model that it may come from."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, validators
from jsonschema.exceptions import best_match
from pydantic import BaseModel, PydanticUserError, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ce_core.agreement.records.values import dates_in, is_blank, numbers_in
from ce_core.model.errors import ConfigurationError
from ce_core.model.json_text import Json, Path, dumps, loads, pointer

SchemaLike: TypeAlias = type[BaseModel] | Mapping[str, Any]

_LONGEST_MESSAGE = 200


class Ambiguous(NamedTuple):
    """A number or a date that was `written` so that it may be any of `meanings`."""

    written: str
    meanings: tuple[Json, ...]


@dataclass(frozen=True)
class Schema:
    json: dict[str, Any]
    model: type[BaseModel] | None = None

    @classmethod
    def of(cls, given: SchemaLike) -> Self:
        try:
            if isinstance(given, type) and issubclass(given, BaseModel):
                return cls(given.model_json_schema(), given)
            if not isinstance(given, Mapping):
                raise ConfigurationError(f"the schema must be a pydantic model or a JSON Schema, not {given!r}")
            schema = cls(loads(dumps(given)))
            validators.validator_for(schema.json, Draft202012Validator).check_schema(schema.json)
        except (SchemaError, PydanticUserError, TypeError) as error:
            raise ConfigurationError(f"the schema is not valid: {getattr(error, 'message', error)}") from error
        for reference in _references(schema.json):
            schema._target(reference)
        return schema

    @property
    def title(self) -> str:
        """As providers take it for a name."""
        return re.sub(r"[^A-Za-z0-9_-]+", "_", str(self.json.get("title") or "")).strip("_")[:60] or "Record"

    def typed(self, value: Json, path: Path = ()) -> Json:
        """With the strings that stand for numbers and dates as those values, or as `Ambiguous`."""
        if isinstance(value, dict):
            return {key: self.typed(each, (*path, key)) for key, each in value.items()}
        if isinstance(value, list):
            return [self.typed(each, (*path, at)) for at, each in enumerate(value)]
        if not isinstance(value, str) or not (kinds := self.kinds_at(path)):
            return value
        if is_blank(value) and "null" in kinds and kinds & {"date", "number", "integer"}:
            return None
        meanings: list[Json] = []
        if "date" in kinds:
            meanings = [each.isoformat() for each in dates_in(value)]
        elif kinds & {"number", "integer"}:
            numbers = [int(n) if n == int(n) else float(n) for n in numbers_in(value)]
            meanings = [number for number in numbers if "number" in kinds or isinstance(number, int)]
        return Ambiguous(value, tuple(meanings)) if len(meanings) > 1 else next(iter(meanings), value)

    def kinds_at(self, path: Path) -> set[str]:
        """The types and formats that are allowed there, and "enum" if the value is a choice."""
        kinds: set[str] = set()
        for part in self._parts_at(path):
            types = part.get("type", [])
            kinds.update([types] if isinstance(types, str) else types)
            kinds.update([part["format"]] if "format" in part else [], ["enum"] * bool({"enum", "const"} & part.keys()))
        return kinds

    def misfit(self, typed: Json) -> str | None:
        """Why a reading does not have the schema's shape. Formats and validators judge the merged record only."""
        return self._first_fault(with_first_meanings(typed), None)

    def errors(self, value: Json) -> tuple[str, ...]:
        if self.model is None:
            return tuple(filter(None, [self._first_fault(value, FormatChecker(["date"]))]))
        try:
            self.model.model_validate_json(dumps(value))
        except ValidationError as error:
            return tuple(_fault(each["loc"], each["msg"].removeprefix("Value error, ")) for each in error.errors())
        except (TypeError, ArithmeticError, LookupError, AttributeError) as error:  # a validator met an odd record
            return (_fault((), f"a validator raised {error!r}"),)
        return ()

    def _first_fault(self, value: Json, formats: FormatChecker | None) -> str | None:
        kind = validators.validator_for(self.json, Draft202012Validator)
        fault = best_match(kind(self.json, format_checker=formats, registry=Registry()).iter_errors(value))
        return _fault(tuple(fault.absolute_path), fault.message) if fault else None

    def _parts_at(self, path: Path) -> list[dict[str, Any]]:
        shape = tuple(0 if isinstance(step, int) else step for step in path)
        if shape not in self._known:
            found = [self.json] if not shape else [_below(part, shape[-1]) for part in self._parts_at(shape[:-1])]
            self._known[shape] = [part for each in found for part in self._branches(each, set())]
        return self._known[shape]

    @cached_property
    def _known(self) -> dict[Path, list[dict[str, Any]]]:
        return {}

    def _branches(self, part: Json, seen: set[int]) -> Iterator[dict[str, Any]]:
        if isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            referred = [self._target(part["$ref"])] if "$ref" in part else []
            for each in [*referred, *part.get("anyOf", []), *part.get("oneOf", []), *part.get("allOf", [])]:
                yield from self._branches(each, seen)

    def _target(self, reference: str) -> Json:
        """Nothing is ever fetched."""
        root = Registry().with_resource("", DRAFT202012.create_resource(self.json)).resolver()
        try:
            return root.lookup(reference).contents
        except Unresolvable as error:
            raise ConfigurationError(f"the schema refers to {reference!r}, which is not within it") from error


def _below(part: dict[str, Any], step: str | int) -> Json:
    if isinstance(step, int):
        return part.get("items")
    return part.get("properties", {}).get(step, part.get("additionalProperties"))


def _references(part: Json) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("$ref"), str):
        yield part["$ref"]
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _references(each)


def with_first_meanings(typed: Json) -> Json:
    if isinstance(typed, Ambiguous):
        return typed.meanings[0]
    if isinstance(typed, dict):
        return {key: with_first_meanings(each) for key, each in typed.items()}
    return list(map(with_first_meanings, typed)) if isinstance(typed, list) else typed


def _fault(path: Path, message: str) -> str:
    short = message if len(message) <= _LONGEST_MESSAGE else f"{message[:80]}…{message[-120:]}"
    return f"{pointer(path)}: {short}" if path else short
