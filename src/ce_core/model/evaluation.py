"""How a panel does on pages whose right text is known."""

from pydantic import BaseModel, ConfigDict


class CurvePoint(BaseModel):
    """What one θ would do.

    Attributes:
        coverage: The share of pages that it accepts. The others go to the expert.
        error: The mean error of the accepted pages.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    threshold: float
    coverage: float
    error: float


class Evaluation(BaseModel):
    """Errors are means over pages of the character error rate, capped at 1; for answers, the share that is wrong.

    Attributes:
        readers: Each reader's error, on the pages that it was asked to read.
        selection: The error of the reading closest to the others.
        ensemble: The error of the merged text.
        without_profile: The same for the plain vote, where a profile was used.
        word_auroc: The chance that a wrong word has less confidence than a right one; None without both.
        calibration_error: The mean gap between confidence and the share of words that are right.
        curve: Error against coverage, by rising θ.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    pages: int
    readers: dict[str, float]
    selection: float
    ensemble: float
    without_profile: float | None = None
    word_auroc: float | None
    calibration_error: float | None
    curve: tuple[CurvePoint, ...]

    def at(self, threshold: float) -> CurvePoint | None:
        """What a θ would do; None if it accepts no page."""
        return next((point for point in reversed(self.curve) if point.threshold <= threshold), None)
