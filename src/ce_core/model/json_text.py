"""JSON as text: reading it strictly, and where each of its scalars stands."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn, TypeAlias

Json: TypeAlias = Any
Path: TypeAlias = tuple[str | int, ...]

# A string that never closes is one token. Otherwise the search would start again at each escaped quote within it.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}\[\],:]|[^\s"{}\[\],:]+', re.S)
_DEEPEST = 100


class Scalar(NamedTuple):
    """A value and its place in the text. A string's `start:end` leaves out the quotes, unless the string is empty."""

    path: Path
    start: int
    end: int
    value: Json


def loads(text: str) -> Json:
    """Like `json.loads`, but NaN, infinity and very deep nesting also raise `ValueError`."""

    def finite(number: str) -> float:
        return value if math.isfinite(value := float(number)) else refuse(number)

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    depth = 0
    for token in _TOKEN.findall(text) if text.count("[") + text.count("{") > _DEEPEST else ():
        if (depth := depth + (token in ("{", "[")) - (token in ("}", "]"))) > _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} deep")
    return json.loads(text, parse_constant=refuse, parse_float=finite)


def dumps(value: Json, indent: int | None = 1) -> str:
    """JSON with its characters unescaped, except for lone surrogates, which UTF-8 can't hold."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False)
    return text.encode(errors="backslashreplace").decode()


def written(value: Json) -> str:
    """The text that would replace a `Scalar`'s `start:end` to give it this value."""
    return dumps(value)[1:-1] if isinstance(value, str) and value else dumps(value, None)


def pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def scalars(text: str) -> Iterator[Scalar]:
    """The strings, numbers, booleans and nulls of valid JSON, in order."""
    path: list[str | int] = []
    in_object: list[bool] = []
    before = ""
    for token in _TOKEN.finditer(text):
        if token[0] in ("{", "["):
            path.append(0)
            in_object.append(token[0] == "{")
        elif token[0] in ("}", "]"):
            del path[-1], in_object[-1]
        elif token[0] == "," and not in_object[-1]:
            path[-1] = int(path[-1]) + 1
        elif token[0] not in (",", ":"):
            value = json.loads(token[0])
            if in_object and in_object[-1] and before != ":":
                path[-1] = value
            else:
                quote = int(isinstance(value, str) and bool(value))
                yield Scalar(tuple(path), token.start() + quote, token.end() - quote, value)
        before = token[0]
