"""From a chat model's reply to a reading: why the reply ended, and which tokens were billed.

Providers report refusals and cut-offs as successes, each in its own words.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ce_core.model.reading import Outcome, Reading, Usage
from ce_core.readers.prices import STANDARD
from ce_core.readers.protocol import BROKEN_OFF

_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_UNFINISHED, _PROMPT_BLOCKED = "unfinished", "prompt_blocked"

# Stop reasons, in lower case. A reason that is in none of these sets, such as vLLM's "abort", means "broken off".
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
_STANDARD_TIERS = {"default", "standard", "standard_only", "on_demand"}
_UNSTATED_TIERS = {"auto", "unspecified", "traffic_type_unspecified"}


def field(holder: object, *path: str | int) -> Any:
    """The value at a path through dicts, lists and objects, or None. SDKs give their replies in all three forms."""
    for step in path:
        if isinstance(step, int):
            holder = holder[step] if isinstance(holder, list) and len(holder) > step else None
        else:
            holder = holder.get(step) if isinstance(holder, Mapping) else getattr(holder, step, None)
    return holder


def stop_reasons(reply: object) -> list[str]:
    """All the stop reasons in a provider's reply, or in a framework's summary of one."""
    reasons = [field(reply, key) for key in _STOP_KEYS]
    reasons += [field(reply, "choices", 0, "finish_reason"), field(reply, "incomplete_details", "reason")]
    if (summary := field(reply, "normalized_finish_reason")) in ("length", "refusal", "content_filter"):
        reasons.append(summary)  # LangChain's summary; its other values say less than the provider's own word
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


def usage_in(reply: object, summary: object = None) -> Usage:
    """The usage in a provider's own reply. Token counts in a framework's `summary` of the reply go first."""
    usage, gemini = field(reply, "usage"), field(reply, "usage_metadata")
    given, written = next(
        (
            counts
            for holder in (summary, usage)
            for names in (("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens"))
            if (counts := tuple(field(holder, name) for name in names)) != (None, None)
        ),
        (None, None),
    )
    if given is None and written is None:
        return Usage.of_call()

    def detail(name: str, *parts: str) -> Any:
        return first(field(usage, f"{part}_tokens_details", name) for part in parts)

    # Anthropic and Bedrock leave cache reads and writes out of the input, and Gemini its thinking out of the output.
    read = field(usage, "cache_read_input_tokens") or field(usage, "cacheReadInputTokens") or 0
    stored = field(usage, "cache_creation_input_tokens") or field(usage, "cacheWriteInputTokens") or 0
    thinking = field(gemini, "thoughts_token_count") or 0
    for_an_hour = [field(each, "inputTokens") for each in field(usage, "cacheDetails") or [] if each["ttl"] == "1h"]
    counted = Usage.of_call(
        (given or 0) + read + stored if read or stored else given,
        (written or 0) + thinking if thinking else written,
        cached_tokens=read or detail("cached_tokens", "prompt", "input") or field(gemini, "cached_content_token_count"),
        reasoning_tokens=thinking or detail("reasoning_tokens", "completion", "output"),
    )
    return replace(
        counted,
        cache_write_tokens=stored or detail("cache_write_tokens", "prompt", "input"),
        cache_write_1h_tokens=first([field(usage, "cache_creation", "ephemeral_1h_input_tokens"), *for_an_hour]),
        service_tier=billed_tier(reply),
    )


def billed_tier(reply: object) -> str | None:
    """The service tier that a provider's reply names. It may not be the tier that was asked for."""
    return tier_in([reply, field(reply, "usage"), field(reply, "usage_metadata")])


def tier_in(holders: Iterable[object]) -> str | None:
    """The first service tier that these replies or settings state, in the words of `Usage.service_tier`."""
    for holder in holders:
        if field(holder, "speed") == "fast":  # Anthropic's fast mode, whose `service_tier` is "standard"
            return "fast"
        # `serviceTier` is Bedrock's. `traffic_type` is Vertex AI's, which writes ON_DEMAND_FLEX for "flex".
        for tier in field(holder, "service_tier"), field(holder, "serviceTier", "type"), field(holder, "traffic_type"):
            word = getattr(tier, "value", tier)
            if isinstance(word, str) and word.lower() not in _UNSTATED_TIERS:
                return STANDARD if word.lower() in _STANDARD_TIERS else word.lower().removeprefix("on_demand_")
    return None


def first(values: Iterable[Any]) -> Any:
    return next(filter(None, values), None)


def _word(reason: object) -> str | None:
    """vLLM's `stop_reason` may be the number of the token that it stopped at."""
    word = getattr(reason, "name", reason)
    return word if isinstance(word, str) and word.lower() not in _UNSTATED else None
