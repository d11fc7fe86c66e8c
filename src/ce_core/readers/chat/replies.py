"""From a chat model's reply to a reading. Providers report refusals and cut-offs as successes, in their own words."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.readers.protocol import BROKEN_OFF

_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_UNFINISHED, _PROMPT_BLOCKED = "unfinished", "prompt_blocked"

# In lower case. Any other stated reason, such as vLLM's "abort", means that the reply was broken off.
_NORMAL = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "end", "complete", "completed", "finished"}
_TOOL_CALLS = {"tool_use", "tool_calls"}  # normal only for a record, which some providers give as a tool's arguments
_UNSTATED = {"finish_reason_unspecified", "blocked_reason_unspecified", "block_reason_unspecified", "null", "none"}
_TOKEN_LIMIT = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_FILTERS = {
    "blocklist",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "image_prohibited_content",
    "image_recitation",
    "image_safety",
    "prohibited_content",
    "recitation",
    "safety",
    "spii",
}
_FULL_PAGE_TOKENS = 4096
"""A dense page, or a model's reasoning about it, takes more than this."""

log = logging.getLogger("ce_core")


def field(holder: object, *path: str | int) -> Any:
    """The value at a path through dicts, lists and objects, or None. SDKs give their replies in all three forms."""
    for step in path:
        if isinstance(step, int):
            holder = holder[step] if isinstance(holder, list) and len(holder) > step else None
        else:
            holder = holder.get(step) if isinstance(holder, Mapping) else getattr(holder, step, None)
    return holder


def stop_reasons(reply: object) -> list[str]:
    """Every word that a provider's reply, or a framework's summary of it, has on why it ended."""
    reasons = [field(reply, key) for key in _STOP_KEYS]
    reasons += [field(reply, "choices", 0, "finish_reason"), field(reply, "incomplete_details", "reason")]
    if (summary := field(reply, "normalized_finish_reason")) in ("length", "refusal", "content_filter"):
        reasons.append(summary)  # LangChain's. For a word that it does not know, ours may.
    if field(reply, "object") == "response" and not any(reasons):  # OpenAI's Responses API
        reasons.append(field(reply, "status"))
    if field(reply, "done") is False:  # Ollama, when its guard against repetition stops the model
        reasons.append(_UNFINISHED)
    stated = [word for reason in reasons if (word := _word(reason))]
    blocked = _word(field(reply, "prompt_feedback", "block_reason"))  # Gemini, when it blocks the prompt itself
    return [*stated, blocked, _PROMPT_BLOCKED] if blocked else stated


def reading_of(
    text: str, *, stops: Sequence[str], refusal: str | None = None, usage: Usage, is_record: bool = False
) -> Reading:
    """The reading for one reply. Some servers never say why they stopped: such a reply is judged by its text."""
    words = {stop.lower() for stop in stops} - _NORMAL - (_TOOL_CALLS if is_record else set())
    stated = f"the provider's stop reason was {next((stop for stop in stops if stop.lower() in words), None)}"
    if words & {*_FILTERS, _PROMPT_BLOCKED}:
        return Reading(text, Outcome.FILTERED, refusal or stated, usage)
    if refusal or "refusal" in words:
        return Reading(text, Outcome.REFUSED, refusal or stated, usage)
    if words & _TOKEN_LIMIT:
        return Reading(text, Outcome.TRUNCATED, f"{stated}; raise the model's token limit", usage)
    if _UNFINISHED in words:
        return Reading(text, Outcome.TRUNCATED, "the server did not finish its reply", usage)
    if words:
        return Reading(text, Outcome.TRUNCATED, f"{BROKEN_OFF}: {stated}", usage)
    return Reading(text, usage=usage)


def warn_of_a_low_limit(name: str, models: Iterable[object]) -> None:
    """Some clients set a limit of their own, and a page that it cuts off is paid for in vain."""
    for limit in (field(model, "max_tokens") for model in models):
        if isinstance(limit, int) and limit <= _FULL_PAGE_TOKENS:
            log.warning("%r has max_tokens=%d, which may cut a full page off", name, limit)


def _word(reason: object) -> str | None:
    """vLLM's `stop_reason` may be the number of the token that it stopped at."""
    word = getattr(reason, "name", reason)
    return word if isinstance(word, str) and word.lower() not in _UNSTATED else None
