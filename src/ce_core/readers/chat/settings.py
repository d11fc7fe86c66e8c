"""What a framework model's settings tell: its name, its secrets, its identity in the cache, and how it is billed."""

import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

from pydantic import BaseModel, SecretStr

from ce_core.model.checks import is_count
from ce_core.readers.chat.replies import field, first, tier_in
from ce_core.readers.prices import BilledModel

_SHORTEST_SECRET = 6
"""Anything shorter is a placeholder, such as "none", and blanking it would garble ordinary words."""

# "token" must end the name: `session_token` is a secret, `max_tokens` and `stop_token_ids` are not.
_SECRET_NAME = re.compile(
    r"(?:^|[\W_])(?:(?:api)?key|token$|secret|password|credentials|auth|authorization|cookie)(?:$|[\W_])",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"://([^/\s:@]*):([^/\s]+)@")

_NAME_FIELDS = ("model_name", "model", "model_id", "deployment_name")

# A setting with one of these words in its name changes how a reply arrives, and never its text.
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

# The attributes in which clients keep further options for each request. These override the client's own fields.
_EXTRA_OPTIONS = ("extra_body", "model_kwargs", "additional_kwargs", "_generation_config")
_OUTPUT_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens", "num_predict")


def _names_a_secret(setting: object) -> bool:
    return bool(_SECRET_NAME.search(str(setting)))


def secrets_of(models: Iterable[object]) -> tuple[str, ...]:
    """The keys, tokens and passwords in these objects' attributes, to blank out where a server echoes one.

    The longest comes first, since one secret may contain another.
    """
    found = {secret for model in models for secret in _within(getattr(model, "__dict__", None), is_secret=False)}
    return tuple(sorted((secret for secret in found if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True))


def _within(value: object, *, is_secret: bool) -> Iterator[str]:
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case str() if is_secret:
            yield from value.split()[-1:]  # a header has its scheme first: "Bearer KEY"
        case str():
            for user, password in _URL_LOGIN.findall(value):  # the client sends these as a Basic credential
                yield from (password, unquote(password), b64encode(unquote(f"{user}:{password}").encode()).decode())
        case Mapping():
            for name, item in value.items():
                yield from _within(item, is_secret=is_secret or _names_a_secret(name))
        case list() | tuple() if is_secret:
            for item in value:
                yield from _within(item, is_secret=True)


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
    """The value as JSON, without secrets and settings of transport. `under` is the key that holds the value."""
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
            # Unset options are left out, so that a library's new release with more options keeps the cache valid.
            return {key: item for key, item in items.items() if item not in (None, {})}
        case list() | tuple():
            return [_plain(item) for item in value]
    raise _OpaqueError


def _shapes_output(setting: str, under: str) -> bool:
    if under in _SCHEMA_NAMES:
        return True
    if _REQUEST_FIELD.search(under):
        return not _CREDENTIAL_OR_PATIENCE.search(setting)
    return not _names_a_secret(setting) and not _TRANSPORT.search(setting)


def _without_credentials(url: re.Match[str]) -> str:
    query = sorted(pair for pair in parse_qsl(url["query"] or "") if _shapes_output(pair[0], "query"))
    return (url["scheme"] or "") + url["place"].rstrip("/") + (f"?{urlencode(query)}" if query else "")


def billed_model(name: str, model: object, bound: Sequence[Mapping[str, Any]] = ()) -> BilledModel:
    """How a framework's model is billed. `bound` are options that override its own, the strongest first."""
    settings = [*bound, *(field(model, name) for name in _EXTRA_OPTIONS), model]
    # LangChain's `profile` has the model's own limit, which holds if the user has set none.
    limits = (field(each, key) for each in [*settings, field(model, "profile")] for key in _OUTPUT_LIMITS)
    return BilledModel(
        name=name,
        endpoint=_endpoint(model),
        service_tier=tier_in(settings),
        max_output_tokens=next((limit for limit in limits if is_count(limit, 1)), None),
    )


def _endpoint(model: object) -> str | None:
    """An address that comes from the environment or from a region shows only on the SDK's client."""
    clients = [field(model, "root_client"), field(model, "_client"), field(model, "__dict__", "client")]
    # Bedrock bills the same behind a private or a FIPS address, and the price data knows only the public one.
    if region := first(field(each, "meta", "region_name") or field(each, "aws_region") for each in clients):
        return f"https://bedrock-runtime.{region}.amazonaws.com"
    urls = [field(each, "base_url") for each in clients] + [field(model, key) for key in ("api_base", "base_url")]
    return next(map(str, filter(None, urls)), None)
