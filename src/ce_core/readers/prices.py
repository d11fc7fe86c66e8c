"""What a call costs. List prices come from the data that genai-prices is installed with, never from the network."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

from ce_core.model.checks import is_number
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Usage
from ce_core.readers.tokens import BilledModel

log = logging.getLogger("ce_core")

STANDARD, BATCH = "standard", "batch"
"""Two values of `Usage.service_tier`."""

_MILLION = 1_000_000
_OPTIONAL_PRICES = ("cached_input", "cache_write", "batch_factor")


class Tariff(Protocol):
    def of(self, usage: Usage) -> float | None:
        """The dollars for one call, at the service tier that its usage names; None if that can't be told."""


@dataclass(frozen=True, kw_only=True)
class Price:
    """A model's price in US dollars, at the service tier that you use.

    Attributes:
        input, output: For a million tokens. Reasoning counts as output.
        cached_input: For a million that the provider had cached; by default as `input`.
        cache_write: For a million that the provider wrote to its cache; by default as `input`.
        per_call: For each call, besides.
        batch_factor: The share of the price that a call in a batch costs, such as 0.5; by default all of it.
    """

    input: float = 0
    output: float = 0
    cached_input: float | None = None
    per_call: float = 0
    cache_write: float | None = None
    batch_factor: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (is_number(value) or (value is None and name in _OPTIONAL_PRICES)):
                raise ConfigurationError(f"a price must be dollars, 0 or more; {name} is {value!r}")

    def __repr__(self) -> str:
        """This is part of `Pipeline.fingerprint`, a cache key. Leaving out unset options keeps stored keys valid."""
        shown = (
            f"{name}={value!r}" for name, value in vars(self).items() if value is not None or name == "cached_input"
        )
        return f"Price({', '.join(shown)})"

    def of(self, usage: Usage) -> float | None:
        if usage.tokens is None and (self.input or self.output):
            return None
        read, written = _cache_tokens(usage)
        tokens_and_prices = (
            ((usage.input_tokens or 0) - read - written, self.input),
            (read, self.input if self.cached_input is None else self.cached_input),
            (written, self.input if self.cache_write is None else self.cache_write),
            (usage.output_tokens or 0, self.output),
        )
        cost = self.per_call + sum(tokens * price for tokens, price in tokens_and_prices) / _MILLION
        return cost * self.batch_factor if usage.service_tier == BATCH and self.batch_factor is not None else cost


Prices: TypeAlias = Mapping[str, Price | float]
"""By the name of a reader or of its model. A number is the price of one call."""


class _ListPrice:
    def __init__(self, model: BilledModel) -> None:
        self._name, self._endpoint = model.name.removeprefix("models/"), model.endpoint
        self._checked_tiers: set[str | None] = {None, STANDARD}

    def of(self, usage: Usage) -> float | None:
        if usage.service_tier not in self._checked_tiers:
            self._checked_tiers.add(usage.service_tier)
            self._warn_if_unlisted(usage.service_tier)
        return None if usage.tokens is None else self._look_up(usage)

    def _warn_if_unlisted(self, tier: str | None) -> None:
        """For a tier that its data lacks, genai-prices gives the standard price without saying so."""
        call = Usage.of_call(1, 1)
        if self._look_up(replace(call, service_tier=tier)) == self._look_up(call):
            message = "%r has no list price for the service tier %r, so the standard price is used; give prices="
            log.warning(message, self._name, tier)

    def _look_up(self, usage: Usage) -> float | None:
        import genai_prices  # it takes a while to import

        read, written = _cache_tokens(usage)
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            cache_read_tokens=read or None,
            cache_write_tokens=written or None,
            cache_write_1h_tokens=min(usage.cache_write_1h_tokens or 0, written) or None,
        )
        # The data files "flex" and "priority" under the first key, Anthropic's "fast" under the second, and "batch"
        # under the third.
        tier = dict.fromkeys(("service_tier", "speed", "processing"), usage.service_tier or STANDARD)
        # A gateway that the data does not know is taken to bill as the model's maker does.
        for endpoint in dict.fromkeys([self._endpoint, None]):
            with suppress(LookupError):
                price = genai_prices.calc_price(tokens, self._name, provider_api_url=endpoint, price_context=tier)
                return float(price.total_price)
        return None


def _cache_tokens(usage: Usage) -> tuple[int, int]:
    """The input tokens that were read from the provider's cache, and written to it. Some servers report too many."""
    given = usage.input_tokens or 0
    read = min(usage.cached_tokens or 0, given)
    return read, min(usage.cache_write_tokens or 0, given - read)


def check_prices(prices: object) -> None:
    if not isinstance(prices, Mapping | None):
        raise ConfigurationError(f"prices must be a dict by reader's name, not {prices!r}")
    for name, price in (prices or {}).items():
        if not (isinstance(price, Price) or is_number(price)):
            raise ConfigurationError(f"the price of {name} must be a ce_core.Price, or dollars a call, not {price!r}")


def tariff_for(name: str, model: BilledModel, prices: Prices) -> Tariff | None:
    """The user's price for the reader's `name` or for its model, else the list price, else None."""
    if (given := prices.get(name, prices.get(model.name))) is not None:
        return given if isinstance(given, Price) else Price(per_call=given)
    listed = _ListPrice(model)
    return listed if listed.of(Usage.of_call(1, 1)) else None
