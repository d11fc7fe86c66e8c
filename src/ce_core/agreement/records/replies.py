"""Which replies are records that may vote."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ce_core.agreement.records.schema import Schema
from ce_core.model.json_text import Json, loads
from ce_core.model.reading import Outcome, Reading
from ce_core.model.text import storable

_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.S)
_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)\n\s*```", re.S | re.I)


class Replies(NamedTuple):
    """Every reading with its outcome, and the values of those that vote."""

    readings: dict[str, Reading]
    values: dict[str, Json]


def json_in(text: str, *, among_chat: bool = False) -> str:
    """Without reasoning or a fence. Other text around the fence is dropped only `among_chat`."""
    bare = _REASONING.sub("", text).strip().removeprefix("\ufeff")
    fenced = (_FENCED.search if among_chat and bare[:1] not in ("{", "[") else _FENCED.fullmatch)(bare)
    return fenced[1].strip() if fenced else bare


def is_a_record(text: str) -> bool:
    """An object, or a list of objects or strings. "[1]" is more often a footnote."""
    try:
        return re.match(r'\{|\[\s*["{]', bare := json_in(text)) is not None and loads(bare) is not None
    except ValueError:
        return False


def screen_replies(given: Mapping[str, Reading], schema: Schema | None) -> Replies:
    readings, values = dict(given), dict[str, Json]()

    def refuse(name: str, reason: str, outcome: Outcome = Outcome.IMPLAUSIBLE) -> None:
        readings[name] = replace(readings[name], outcome=outcome, reason=reason)
        values.pop(name, None)

    for name, reading in given.items():
        if reading.outcome is not Outcome.COMPLETE:
            continue  # a reply that was cut off would vote against every field that it never reached
        try:
            value = _storable(loads(json_in(reading.text, among_chat=True) or "null"))
        except ValueError as error:
            refuse(name, f"not JSON: {error}")
            continue
        if value is None:
            refuse(name, "no record", Outcome.EMPTY)
        elif schema and (misfit := schema.misfit(value)):
            refuse(name, f"it does not fit the schema: {misfit}")
        else:
            values[name] = schema.typed(value) if schema else value
    shapes = {name: _shape(value) for name, value in values.items()}
    for name, shape in shapes.items():
        if shape != (usual := Counter(shapes.values()).most_common(1)[0][0]):
            refuse(name, f"it is {shape}, and the others are {usual}")
    return Replies(readings, values)


def _shape(value: Json) -> str:
    return "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else "a single value"


def _storable(value: Json) -> Json:
    """JSON can escape characters, such as half of a surrogate pair, that no file or database could hold."""
    if isinstance(value, dict):
        return {storable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    return storable(value) if isinstance(value, str) else value
