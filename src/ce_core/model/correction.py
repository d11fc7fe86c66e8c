"""A page whose right text is known: what the review page downloads and calibration reads."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from ce_core.model.reading import Reading

_MEANT_AS_INDEX = re.compile(r"page[ _]?(?:n[ou]\w*|nr|i\w*x)?|i\w*x", re.I)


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

    @model_validator(mode="before")
    @classmethod
    def _names_its_page(cls, line: Any) -> Any:
        """Keys of the user's own are ignored. But with a misnamed `index`, all lines would be for the first page."""
        if isinstance(line, dict) and "source" in line and "index" not in line:
            for key in filter(_MEANT_AS_INDEX.fullmatch, line):
                raise ValueError(f"it has `{key}` but no `index`, which is the page's position from 0")
        return line
