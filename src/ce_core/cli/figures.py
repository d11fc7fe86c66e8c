"""An evaluation, as tables."""

from ce_core.cli.terminal import out, table
from ce_core.model.display import figure
from ce_core.model.evaluation import Evaluation

_TENTHS = [tenth / 10 for tenth in range(1, 11)]
_BAR = 24


def print_evaluation(evaluation: Evaluation, threshold: float, caveat: str | None) -> None:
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
            next((point for point in curve if point.coverage >= tenth - 1e-9), curve[-1]): None for tenth in _TENTHS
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
