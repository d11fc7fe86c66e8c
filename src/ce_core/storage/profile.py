"""What calibration learned about a panel, and how well that panel does. Its JSON form is the stored profile format."""

from os import PathLike
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from ce_core.model.consensus import TaskName
from ce_core.storage.files import parse, reading_text
from ce_core.storage.output import writing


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


class Profile(BaseModel):
    """How far to trust each reader of a panel, and where to put θ. `calibrate` makes one.

    Attributes:
        readers: Each reader's mean error on the corrected pages.
        threshold: θ, for a δ measured with this `metric` and `aggregate`.
        unwanted_markup: The kinds of markup that the corrected pages do without.
        vote: The weight of each feature of the right character, such as a reader's confusions.
        confidence: The weight of each signal in the log odds that a word is right.
        evaluation: Cross-validated figures for the corrected pages.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1] = 1
    task: TaskName | Literal["record"] = "transcribe"
    metric: str = "edit"
    aggregate: str = "mean_distance"
    readers: dict[str, float]
    threshold: float = Field(ge=0, le=1)
    unwanted_markup: tuple[str, ...] = ()
    vote: dict[str, float] = Field(default={}, repr=False)
    confidence: dict[str, float] = Field(default={}, repr=False)
    evaluation: Evaluation | None = Field(default=None, repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        with writing(path) as output:
            output.write(self.model_dump_json(indent=1) + "\n")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        with reading_text(path) as file:
            return parse(file.read(), cls, str(path))
