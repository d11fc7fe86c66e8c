"""`ce-ocr advise`."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import err, one_line, out, table

if TYPE_CHECKING:
    from ce_core.learning.choosing.advice import Advice

_PAGES = 1000
_MOST_PAIRS = 8


def advise(
    results: Annotated[list[Path], Argument(metavar="RESULTS...", help="A sample that many models have read.")],
    max_price: Annotated[float | None, Option(metavar="DOLLARS", help="The most for a page, for the panel.")] = None,
    size: Annotated[int | None, Option(help="How many readers to choose; by default two to five.")] = None,
    prices: Annotated[
        list[str] | None,
        Option("--price", metavar="NAME=DOLLARS", help="For a page, in place of what the results cost; repeat it."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the profile here.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.svg", help="Draw error against price.")] = None,
) -> None:
    """Choose the models to pay for. No truth is needed, and no model is called."""
    flags.check_output(output, inputs=results)
    if plot and plot.exists() and plot.suffix.lower() != ".svg":
        raise BadParameter(f"{plot} exists, and may be a scan; delete it, or write an .svg", param_hint="--plot")
    given = flags.prices_of(prices) or {}
    by_the_page = {name: price for name, price in given.items() if isinstance(price, float)}
    if by_the_page != given:
        raise BadParameter("give one figure for each model: its dollars for a page", param_hint="--price")
    cases: dict[object, dict[str, ce_core.Reading]] = {}
    for page in chain.from_iterable(map(ce_core.load_results, results)):  # each model may have a file of its own
        cases.setdefault((page.source, page.index, page.question), {}).update(page.readings)
    advice = ce_core.choose_panel(cases.values(), prices=by_the_page, max_price=max_price, size=size)
    _print(advice)
    for path, write in ((output, advice.profile.save), (plot, advice.plot)):
        if path:
            write(path)
            err.print(f"Wrote {one_line(str(path))}")


def _print(advice: "Advice") -> None:
    from ce_core.learning.choosing.advice import CAVEAT
    from ce_core.model.display import dollars

    def price(of_a_page: float | None) -> str:
        return dollars(None if of_a_page is None else of_a_page * _PAGES)

    for title, options in (("model", advice.models), ("the best panel for its price", advice.frontier)):
        rows = [(", ".join(each.readers), price(each.price), f"{each.error:.2%}") for each in options]
        if rows:
            out.print(table((title, f"{_PAGES:,} pages", "error"), rows))
            out.print()
    for first, second, share in advice.alike[:_MOST_PAIRS]:
        out.print(one_line(f"{first} and {second} err alike: they share {share:.0%} of their errors."))
    out.print(CAVEAT)
    choice = f"{', '.join(advice.readers)}: error {advice.error:.2%}, {price(advice.price)} for {_PAGES:,} pages"
    out.print(one_line(f"Use {choice}."), style="bold")
