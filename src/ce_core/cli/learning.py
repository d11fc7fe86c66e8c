"""The commands that learn from results and corrections: `calibrate`, `evaluate` and `advise`."""

import warnings
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import err, out, plain_json, table
from ce_core.model.text import one_line

Corrections = Annotated[
    list[Path], Argument(metavar="CORRECTIONS...", help="JSON Lines of corrected pages, as the review page gives them.")
]
Results = Annotated[
    list[Path] | None,
    Option("--results", "-r", metavar="FILE", help="Stored results, for corrections without readings."),
]

_BAR = 24  # the longest bar, in characters

_PAGES = 1000  # prices are shown for this many pages


def calibrate(
    corrections: Corrections,
    results: Results = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The profile to write.")] = Path(
        "profile.json"
    ),
    target_error: Annotated[float | None, Option(help="Choose θ for this mean error of the accepted pages.")] = None,
    expert_share: Annotated[float | None, Option(help="Or for this share of pages going to the expert.")] = None,
    metric: flags.Metric = "edit",
    aggregate: flags.Aggregate = "mean_distance",
) -> None:
    """Learn a profile from about 20 corrected pages. No model is called."""
    from ce_core.learning.corrections import load_pairs

    flags.check_output(output, inputs=[*corrections, *(results or [])])
    task, pairs = load_pairs(corrections, results or [])
    with warnings.catch_warnings(record=True, action="always") as raised:
        profile = ce_core.calibrate(
            pairs,
            task=task.name,
            metric=metric,
            aggregate=aggregate,
            target_error=target_error,
            expert_share=expert_share,
        )
    profile.save(output)
    if profile.evaluation:
        _print_evaluation(profile.evaluation, profile.threshold, "cross-validated")
    for warning in raised or []:
        err.print(f"warning: {one_line(str(warning.message))}", style="yellow")
    err.print(f"Wrote {one_line(str(output))}")


def evaluate(
    corrections: Corrections,
    results: Results = None,
    profile: flags.ProfileFile = None,
    threshold: Annotated[float | None, Option(min=0, max=1, help="Show what this θ would do.")] = None,
    metric: flags.Metric = "edit",
    aggregate: flags.Aggregate = "mean_distance",
    json: Annotated[bool, Option("--json", help="Print the figures and the whole curve as JSON.")] = False,
) -> None:
    """Compare each reader, selection and the ensemble on corrected pages. No model is called."""
    from ce_core.learning.corrections import load_pairs

    task, pairs = load_pairs(corrections, results or [])
    learned = ce_core.Profile.load(profile) if profile else None
    evaluation = ce_core.evaluate(pairs, task=task.name, metric=metric, aggregate=aggregate, profile=learned)
    if json:
        out.print(plain_json(evaluation.model_dump_json()))
        return
    if threshold is None:
        threshold = learned.threshold if learned else task.threshold
    _print_evaluation(evaluation, threshold, "too good if the profile was learned from them" if learned else None)


def _print_evaluation(evaluation: "ce_core.Evaluation", threshold: float, caveat: str | None) -> None:
    from ce_core.model.display import figure

    out.print(f"{evaluation.pages} corrected pages" + (f"; figures are {caveat}" if caveat else ""), end="\n\n")
    merges = {"selection": evaluation.selection, "ensemble": evaluation.ensemble}
    if evaluation.without_profile is not None:
        merges |= {"ensemble": evaluation.without_profile, "ensemble with the profile": evaluation.ensemble}
    errors = [*sorted(evaluation.readers.items(), key=lambda reader: -reader[1]), *merges.items()]
    out.print(table(("text of", "error"), ((name, f"{error:.2%}") for name, error in errors)))
    auroc, gap = figure(evaluation.word_auroc), figure(evaluation.calibration_error)
    out.print(f"\nWord confidence: AUROC {auroc}, calibration error {gap}\n")

    curve = evaluation.curve
    if curve:
        shown = {
            next((point for point in curve if point.coverage >= tenth / 10 - 1e-9), curve[-1]): None
            for tenth in range(1, 11)
        }
        worst = max(point.error for point in shown) or 1
        rows = (
            (
                f"{p.threshold:.4f}",
                f"{p.coverage:.0%}",
                f"{p.error:.2%}",
                f"{'█' * round(_BAR * p.error / worst):{_BAR}}",
            )
            for p in shown
        )
        out.print(table(("θ", "accepted", "their error", ""), rows), end="\n\n")
    point = evaluation.at(threshold)
    effect = f"{point.coverage:.0%} of the pages, with an error of {point.error:.2%}" if point else "no page"
    out.print(f"θ = {threshold:.4g} accepts {effect}")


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
    from ce_core.pipeline.config import prices_of

    flags.check_output(output, inputs=results)
    if plot and plot.exists() and plot.suffix.lower() != ".svg":
        raise BadParameter(f"{plot} exists, and may be a scan; delete it, or write an .svg", param_hint="--plot")
    given = prices_of(prices) or {}
    by_the_page = {name: price for name, price in given.items() if isinstance(price, float)}
    if by_the_page != given:
        raise BadParameter("give one figure for each model: its dollars for a page", param_hint="--price")
    cases: dict[object, dict[str, ce_core.Reading]] = {}
    for page in chain.from_iterable(map(ce_core.load_results, results)):  # each model may have a file of its own
        cases.setdefault((page.source, page.index, page.question), {}).update(page.readings)
    advice = ce_core.choose_panel(cases.values(), prices=by_the_page, max_price=max_price, size=size)
    _print_advice(advice)
    for path, write in ((output, advice.profile.save), (plot, advice.plot)):
        if path:
            write(path)
            err.print(f"Wrote {one_line(str(path))}")


def _print_advice(advice: "ce_core.Advice") -> None:
    from ce_core.learning.advice import CAVEAT
    from ce_core.model.display import dollars

    def price(of_a_page: float | None) -> str:
        return dollars(None if of_a_page is None else of_a_page * _PAGES)

    for title, options in (("model", advice.models), ("the best panel for its price", advice.frontier)):
        rows = [(", ".join(each.readers), price(each.price), f"{each.error:.2%}") for each in options]
        if rows:
            out.print(table((title, f"{_PAGES:,} pages", "error"), rows))
            out.print()
    for first, second, share in advice.alike[:8]:
        out.print(one_line(f"{first} and {second} err alike: they share {share:.0%} of their errors."))
    out.print(CAVEAT)
    choice = f"{', '.join(advice.readers)}: error {advice.error:.2%}, {price(advice.price)} for {_PAGES:,} pages"
    out.print(one_line(f"Use {choice}."), style="bold")
