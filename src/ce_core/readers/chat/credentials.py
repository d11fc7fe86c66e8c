"""The secrets in a framework model's settings, so that they can be blanked out where a server echoes one."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from pydantic import SecretStr

SHORTEST = 6
"""Anything shorter is a placeholder, such as "none", and blanking it would garble ordinary words."""

# "token" must end the name: `session_token` is a secret, `max_tokens` and `stop_token_ids` are not.
_NAME = re.compile(
    r"(?:^|[\W_])(?:(?:api)?key|token$|secret|password|credentials|auth|authorization|cookie)(?:$|[\W_])",
    re.IGNORECASE,
)
_URL_LOGIN = re.compile(r"://([^/\s:@]*):([^/\s]+)@")


def names_a_secret(setting: object) -> bool:
    return bool(_NAME.search(str(setting)))


def secrets_of(models: Iterable[object]) -> tuple[str, ...]:
    """The keys, tokens and passwords in these objects' attributes. Longest first, since one may contain another."""
    found = {secret for model in models for secret in _within(getattr(model, "__dict__", None), is_secret=False)}
    return tuple(sorted((secret for secret in found if len(secret) >= SHORTEST), key=len, reverse=True))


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
                yield from _within(item, is_secret=is_secret or names_a_secret(name))
        case list() | tuple() if is_secret:
            for item in value:
                yield from _within(item, is_secret=True)
