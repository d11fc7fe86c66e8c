"""What a client's exception means. Each provider has its own classes, so they are judged by what they carry."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto

MAX_REASON_CHARS = 300

_BAD_KEY = re.compile(r"api[ _-]?key.{0,20}(not valid|invalid|expired)|(invalid|incorrect).{0,3}api[ _-]?key", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.I)
_NO_VISION = re.compile(
    r"(not|n't) support\w* (the )?(image|vision|multi-?modal)(?! (format|type|size))"
    r"|(images?|image_url|image input|vision|multi-?modal)\W{1,3}((is|are) )?(not|only) (supported|enabled)"
    r"|not a (multi-?modal|vision)|required for image input|unknown variant .image_url|content must be a string",
    re.I,
)
_BLOCKED = re.compile(r"content[ _](filter|policy)|moderation|\b(?-i:SAFETY|RECITATION|PROHIBITED_CONTENT)\b", re.I)
_BROKEN_LINE = re.compile(r"Timeout|Connect|Network|RemoteProtocol|IncompleteRead|ChunkedEncoding|JSONDecode")
_SECRET = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"  # a URL's user and password
    r"|(?<=bearer )[^\s'\"]+|(?<=key=)[^\s&'\"]+|(?<=token=)[^\s&'\"]+"
    r"|\bsk-[\w*-]+|\bAIza[\w-]+|\b\w{32,}",
    re.I,
)


class FaultKind(Enum):
    SETUP = auto()  # it would recur on every page
    PASSING = auto()  # worth another try
    BLOCKED = auto()  # the provider will not read this page
    OTHER = auto()


@dataclass(frozen=True)
class Fault:
    """Attributes:
    reason: One line, without secrets.
    retry_after: The seconds that the provider asked us to wait.
    """

    kind: FaultKind
    reason: str
    retry_after: float | None = None


def diagnose(error: BaseException, secrets: Iterable[str] = ()) -> Fault:
    chain = list(_causes(error))
    status = next(filter(None, map(_status, chain)), None)
    message = " ".join(str(error).split())
    if status == 401 or _BAD_KEY.search(message):
        # The provider's own words are left out: they tend to quote the key.
        return Fault(FaultKind.SETUP, "the API key was rejected" + (f" (HTTP {status})" if status else ""))
    reason = _scrub(f"{type(error).__name__}: {message}".removesuffix(": "), secrets)
    if _NO_VISION.search(message):
        return Fault(FaultKind.SETUP, f"the model does not accept images ({reason})")
    if _BLOCKED.search(message) and not _is_passing(chain, status):
        return Fault(FaultKind.BLOCKED, reason)
    if status == 402 or _NO_CREDIT.search(message):
        return Fault(FaultKind.SETUP, f"the account is out of credit ({reason})")
    if status in (403, 404):
        return Fault(FaultKind.SETUP, f"the model or address is unknown, or closed to this key ({reason})")
    if _is_passing(chain, status):
        return Fault(FaultKind.PASSING, reason, next(filter(None, map(_retry_after, chain)), None))
    return Fault(FaultKind.OTHER, reason)


def _causes(error: BaseException | None, depth: int = 8) -> Iterator[BaseException]:
    """The error and those it wraps: frameworks re-raise their SDK's, which re-raise their HTTP client's."""
    if error is not None and depth:
        yield error
        yield from _causes(error.__cause__, depth - 1)


def _status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    found = getattr(error, "status_code", None), getattr(response, "status_code", None), getattr(error, "code", None)
    return next((code for code in found if isinstance(code, int) and 400 <= code < 600), None)


def _is_passing(chain: list[BaseException], status: int | None) -> bool:
    if status:
        return status in (408, 409, 429) or (status >= 500 and status != 501)
    return any(
        getattr(error, "is_retryable", False) or any(_BROKEN_LINE.search(kind.__name__) for kind in type(error).__mro__)
        for error in chain
    )


def _retry_after(error: BaseException) -> float | None:
    """`Retry-After` holds seconds or a date."""
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    value = headers.get("Retry-After") or headers.get("retry-after") or ""
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None


def _scrub(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return _SECRET.sub("***", text)[:MAX_REASON_CHARS]
