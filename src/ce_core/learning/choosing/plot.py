"""Error against price, for single models and for panels."""

from os import PathLike
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ce_core.model.errors import ConfigurationError

if TYPE_CHECKING:
    from ce_core.learning.choosing.advice import Advice

_PAGES = 1000


def plot(advice: "Advice", path: str | PathLike[str]) -> None:
    models = [(each.price * _PAGES, each.error, each.readers[0]) for each in advice.models if each.price is not None]
    if not models:
        raise ConfigurationError("there is nothing to plot without prices")
    figure = Figure((9, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.scatter([price for price, _, _ in models], [error for _, error, _ in models], 12, "grey", label="one model")
    for price, error, name in models:
        axes.annotate(name, (price, error), (3, 3), textcoords="offset points", size=6, parse_math=False)
    prices, errors = [(each.price or 0) * _PAGES for each in advice.frontier], [each.error for each in advice.frontier]
    axes.step(prices, errors, ".-", where="post", label="the best panel for its price")
    if advice.price is not None:
        axes.plot(advice.price * _PAGES, advice.error, "*", color="tab:red", markersize=14, label="chosen")
    axes.set_xscale("symlog", linthresh=min([price for price, _, _ in models if price] or [1]))
    axes.set(xlabel=f"US dollars for {_PAGES:,} pages", ylabel="error, estimated from agreement", ylim=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    try:
        figure.savefig(path, dpi=130)
    except ValueError as error:
        raise ConfigurationError(f"{path}: {error}") from error
