"""`ce-ocr calibrate` and `ce-ocr evaluate`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ce_core
from ce_core.cli import flags
from ce_core.cli.terminal import err, one_line

Corrections = Annotated[
    list[Path], Argument(metavar="CORRECTIONS...", help="JSON Lines of corrected pages, as the review page gives them.")
]
Results = Annotated[
    list[Path] | None,
    Option("--results", "-r", metavar="FILE", help="Stored results, for corrections without readings."),
]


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
    from ce_core.cli.figures import print_evaluation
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
        print_evaluation(profile.evaluation, profile.threshold, "cross-validated")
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
    from ce_core.cli.figures import print_evaluation
    from ce_core.cli.terminal import out, plain_json
    from ce_core.learning.corrections import load_pairs

    task, pairs = load_pairs(corrections, results or [])
    learned = ce_core.Profile.load(profile) if profile else None
    evaluation = ce_core.evaluate(pairs, task=task.name, metric=metric, aggregate=aggregate, profile=learned)
    if json:
        out.print(plain_json(evaluation.model_dump_json()))
        return
    if threshold is None:
        threshold = learned.threshold if learned else task.threshold
    print_evaluation(evaluation, threshold, "too good if the profile was learned from them" if learned else None)
