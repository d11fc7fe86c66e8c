"""A page whose right text is known: what the review page downloads and calibration reads."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ce_core.model.reading import Reading


class Correction(BaseModel):
    """One line of a corrections file.

    Attributes:
        truth: The right text; for a question, it may be a list of accepted answers.
        readings: What each reader made of the page. If left out, they come from stored results,
            matched by `source`, `index` and `question`.
    """

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    source: str | None = None
    index: int = 0
    question: str | None = None
    truth: str | list[str]
    readings: dict[str, str | Reading] = {}
