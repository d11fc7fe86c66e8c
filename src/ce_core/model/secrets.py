"""Blanking credentials out of messages."""

import re
from collections.abc import Iterable

_IN_A_URL = r"(?<=://)\S+(?=@)|(?<=key=)[^\s&'\"]+|(?<=token=)[^\s&'\"]+|(?<=password=)[^\s&'\"]+"
_ANYWHERE = r"(?<=bearer )[^\s'\"]+|(?-i:(?<=Basic )(?![a-z]+\b)[\w+/]{4,}=*)|\bsk-[\w*-]+|\bAIza[\w-]+|\b\w{32,}"


def without_url_secrets(text: str) -> str:
    """For what the user typed, where a long word is more likely a file's name than a key."""
    return re.sub(_IN_A_URL, "***", text, flags=re.I)


def without_secrets(text: str, known: Iterable[str] = ()) -> str:
    """For what a server or a client says."""
    for secret in filter(None, known):
        text = text.replace(secret, "***")
    return re.sub(_ANYWHERE, "***", without_url_secrets(text), flags=re.I)
