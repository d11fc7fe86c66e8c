"""A framework model's name and cache identity, read off its settings."""

import hashlib
import json
import re
from collections.abc import Mapping
from enum import Enum
from typing import Any
from urllib.parse import parse_qsl, urlencode

from pydantic import BaseModel, SecretStr

from ce_core.readers.chat.credentials import names_a_secret

_NAME_FIELDS = ("model_name", "model", "model_id", "deployment_name")

# Settings with one of these words in their name say how a reply is awaited, never what it is.
_TRANSPORT = re.compile(r"(?:^|[\W_])(?:timeout|retries|proxy|streaming|stream)(?:$|[\W_])", re.IGNORECASE)
_URL = re.compile(r"(?P<scheme>\w+://)?(?:[^/\s]*@)?(?P<place>[^?#\s]*)(?:\?(?P<query>[^#\s]*))?(?:#\S*)?")
_URL_FIELD = re.compile(r"url|base|host|endpoint")
# Headers and queries also choose the model, as "X-Routing-Key" does, so fewer of their names are taken for secrets.
_REQUEST_FIELD = re.compile(r"headers|query")
_CREDENTIAL_OR_PATIENCE = re.compile(
    r"^(?:key|sig|signature|code)$|(?:api|access|subscription|functions)[\W_]?key|(?:token|auth)$"
    r"|secret|password|credential|authorization|cookie|timeout|retries",
    re.IGNORECASE,
)
_SCHEMA_NAMES = ("properties", "$defs", "definitions")  # in a JSON Schema, the keys under these are the user's own


class _OpaqueError(Exception):
    """A setting is an object whose effect on the output can't be told."""


def model_name(model: object) -> str | None:
    """The provider's name for the model, under whichever field its integration keeps it."""
    return next((name for field in _NAME_FIELDS if isinstance(name := getattr(model, field, None), str) and name), None)


def settings_of(model: BaseModel) -> dict[str, Any]:
    """A model's class and the fields that it would serialise, which leaves out its clients and callbacks."""
    fields = type(model).model_fields
    return {"class": type(model).__qualname__} | {key: getattr(model, key) for key in fields if not fields[key].exclude}


def identity_of(name: str, settings: object) -> str | None:
    """A digest of the settings that is the same in every process, or None if one of them is opaque.

    Secrets are left out so that a new key keeps the cache; the digest hides any that go by an unusual name.
    """
    try:
        described = json.dumps(_plain(settings), sort_keys=True)
    except _OpaqueError:
        return None
    return f"{name}@{hashlib.sha256(described.encode()).hexdigest()[:32]}"


def _plain(value: object, under: str = "") -> object:
    """As JSON. `under` is the key that holds the value."""
    match value:
        case Enum():
            return _plain(value.value)
        case str() if _URL_FIELD.search(under) and (url := _URL.fullmatch(value)):
            return _without_credentials(url)
        case None | str() | int() | float():
            return value
        case SecretStr():
            return None
        case BaseModel():
            return _plain(settings_of(value))
        case type() if issubclass(value, BaseModel):
            return value.model_json_schema()
        case Mapping():
            items = {str(key): _plain(item, str(key)) for key, item in value.items() if _shapes_output(str(key), under)}
            # Unset options are left out too: a library's new release adds some.
            return {key: item for key, item in items.items() if item not in (None, {})}
        case list() | tuple():
            return [_plain(item) for item in value]
    raise _OpaqueError


def _shapes_output(setting: str, under: str) -> bool:
    if under in _SCHEMA_NAMES:
        return True
    if _REQUEST_FIELD.search(under):
        return not _CREDENTIAL_OR_PATIENCE.search(setting)
    return not names_a_secret(setting) and not _TRANSPORT.search(setting)


def _without_credentials(url: re.Match[str]) -> str:
    query = sorted(pair for pair in parse_qsl(url["query"] or "") if _shapes_output(pair[0], "query"))
    return (url["scheme"] or "") + url["place"].rstrip("/") + (f"?{urlencode(query)}" if query else "")
