"""What a chat model's bill depends on: its settings, and the tokens and service tier that its replies report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ce_core.model.checks import is_count
from ce_core.model.reading import Usage
from ce_core.readers.chat.replies import field
from ce_core.readers.prices import STANDARD
from ce_core.readers.tokens import BilledModel

# The attributes in which clients keep further options for each request. These override the client's own fields.
_EXTRA_OPTIONS = ("extra_body", "model_kwargs", "additional_kwargs", "_generation_config")
_OUTPUT_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens", "num_predict")
_STANDARD_TIERS = {"default", "standard", "standard_only", "on_demand"}
_UNSTATED_TIERS = {"auto", "unspecified", "traffic_type_unspecified"}


def billed_model(name: str, model: object, bound: Sequence[Mapping[str, Any]] = ()) -> BilledModel:
    """From a framework's model. `bound` are options that override its own, the strongest first."""
    settings = [*bound, *(field(model, name) for name in _EXTRA_OPTIONS), model]
    # LangChain's `profile` has the model's own limit, which holds if the user has set none.
    limits = (field(each, key) for each in [*settings, field(model, "profile")] for key in _OUTPUT_LIMITS)
    return BilledModel(
        name=name,
        endpoint=_endpoint(model),
        service_tier=_tier_in(settings),
        max_output_tokens=next((limit for limit in limits if is_count(limit, 1)), None),
    )


def _endpoint(model: object) -> str | None:
    """An address that comes from the environment or from a region shows only on the SDK's client."""
    clients = [field(model, "root_client"), field(model, "_client"), field(model, "__dict__", "client")]
    # Bedrock bills the same behind a private or a FIPS address, and the price data knows only the public one.
    if region := _first(field(each, "meta", "region_name") or field(each, "aws_region") for each in clients):
        return f"https://bedrock-runtime.{region}.amazonaws.com"
    urls = [field(each, "base_url") for each in clients] + [field(model, key) for key in ("api_base", "base_url")]
    return next(map(str, filter(None, urls)), None)


def usage_in(reply: object, summary: object = None) -> Usage:
    """From a provider's own reply, and the counts in a framework's `summary` of it."""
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
        return _first(field(usage, f"{part}_tokens_details", name) for part in parts)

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
        cache_write_1h_tokens=_first([field(usage, "cache_creation", "ephemeral_1h_input_tokens"), *for_an_hour]),
        service_tier=billed_tier(reply),
    )


def billed_tier(reply: object) -> str | None:
    """The service tier that a provider's reply names. It may not be the tier that was asked for."""
    return _tier_in([reply, field(reply, "usage"), field(reply, "usage_metadata")])


def _tier_in(holders: Iterable[object]) -> str | None:
    for holder in holders:
        if field(holder, "speed") == "fast":  # Anthropic's fast mode, whose `service_tier` is "standard"
            return "fast"
        # The second is Bedrock's. The third is Vertex AI's, which writes ON_DEMAND_FLEX for "flex".
        for tier in field(holder, "service_tier"), field(holder, "serviceTier", "type"), field(holder, "traffic_type"):
            word = getattr(tier, "value", tier)
            if isinstance(word, str) and word.lower() not in _UNSTATED_TIERS:
                return STANDARD if word.lower() in _STANDARD_TIERS else word.lower().removeprefix("on_demand_")
    return None


def _first(values: Iterable[Any]) -> Any:
    return next(filter(None, values), None)
