"""What a call costs. List prices come from the data that genai-prices is installed with, never from the network."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from ce_core.model.checks import is_number
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Usage

_MILLION = 1_000_000


class Tariff(Protocol):
    def of(self, usage: Usage) -> float | None:
        """The dollars for one call; None if that can't be told."""


@dataclass(frozen=True, kw_only=True)
class Price:
    """A model's price in US dollars.

    Attributes:
        input, output: For a million tokens. Reasoning counts as output.
        cached_input: For a million that the provider had cached; by default as `input`.
        per_call: For each call, besides.
    """

    input: float = 0
    output: float = 0
    cached_input: float | None = None
    per_call: float = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (is_number(value) or (value is None and name == "cached_input")):
                raise ConfigurationError(f"a price must be dollars, 0 or more; {name} is {value!r}")

    def of(self, usage: Usage) -> float | None:
        if usage.tokens is None and (self.input or self.output):
            return None
        cached = min(usage.cached_tokens or 0, usage.input_tokens or 0)
        given = ((usage.input_tokens or 0) - cached) * self.input
        given += cached * (self.input if self.cached_input is None else self.cached_input)
        return self.per_call + (given + (usage.output_tokens or 0) * self.output) / _MILLION


Prices: TypeAlias = Mapping[str, Price | float]
"""By the name of a reader or of its model. A number is the price of one call."""


@dataclass(frozen=True)
class _ListPrice:
    model: str
    endpoint: str | None

    def of(self, usage: Usage) -> float | None:
        import genai_prices  # it takes a while to import

        if usage.tokens is None:
            return None
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            cache_read_tokens=min(usage.cached_tokens or 0, usage.input_tokens or 0) or None,
        )
        # A gateway that the data does not know is taken to bill as the model's maker does.
        for endpoint in dict.fromkeys([self.endpoint, None]):
            with suppress(LookupError):
                return float(genai_prices.calc_price(tokens, self.model, provider_api_url=endpoint).total_price)
        return None


def check_prices(prices: object) -> None:
    if not isinstance(prices, Mapping | None):
        raise ConfigurationError(f"prices must be a dict by reader's name, not {prices!r}")
    for name, price in (prices or {}).items():
        if not (isinstance(price, Price) or is_number(price)):
            raise ConfigurationError(f"the price of {name} must be a ce_core.Price, or dollars a call, not {price!r}")


def tariff_for(name: str, model: str | None, endpoint: str | None, prices: Prices) -> Tariff | None:
    """The user's price, else the list price, else None."""
    if (given := prices.get(name, prices.get(model or name))) is not None:
        return given if isinstance(given, Price) else Price(per_call=given)
    listed = _ListPrice((model or name).removeprefix("models/"), endpoint)
    return listed if listed.of(Usage.of_call(1, 1)) else None
