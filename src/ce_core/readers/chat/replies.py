"""From a chat model's reply to a reading. Providers report refusals and cut-offs as successes, in their own words."""

from collections.abc import Iterable, Mapping
from typing import Any

from ce_core.model.reading import Outcome, Reading, Usage

_STOP_KEYS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")

_STOPS = {
    Outcome.TRUNCATED: {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"},
    Outcome.REFUSED: {"refusal"},
    Outcome.FILTERED: {
        "blocklist",
        "content_filter",
        "content_filtered",
        "guardrail_intervened",
        "image_safety",
        "prohibited_content",
        "recitation",
        "safety",
        "spii",
    },
}
_UNFINISHED = "unfinished"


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
    reasons.append(field(reply, "prompt_feedback", "block_reason"))  # Gemini, when it blocks the prompt itself
    if field(reply, "done") is False:  # Ollama, when its guard against repetition stops the model
        reasons.append(_UNFINISHED)
    return [str(getattr(reason, "name", reason)) for reason in reasons if reason]


def reading_of(text: str, *, stops: Iterable[str], refusal: str | None = None, usage: Usage) -> Reading:
    """The reading for one reply. Some servers never say why they stopped: such a reply is judged by its text."""
    for stop in stops:
        if stop == _UNFINISHED:
            return Reading(text, Outcome.TRUNCATED, "the server did not finish its reply", usage)
        for outcome, words in _STOPS.items():
            if stop.lower() in words:
                return Reading(text, outcome, refusal or f"the provider's stop reason was {stop}", usage)
    if refusal:
        return Reading(text, Outcome.REFUSED, refusal, usage)
    return Reading(text, usage=usage)
