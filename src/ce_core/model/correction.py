"""What a person made of a page. The review page writes it, and `apply_corrections` and calibration read it."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from ce_core.model.json_text import dumps
from ce_core.model.reading import Reading

_MEANT_AS_INDEX = re.compile(r"page[ _]?(?:n[ou]\w*|nr|i\w*x)?|i\w*x", re.I)


class Edit(BaseModel):
    """A person's word for what stands at `start:end`, in code points. It may be the same."""

    model_config = ConfigDict(frozen=True)

    start: int
    end: int
    text: str


class Correction(BaseModel):
    """One line of a corrections file.

    Attributes:
        truth: The right text of the whole page; for a question, it may be a list of accepted answers.
            None if only some words were checked.
        text: The page's text as the person saw it.
        edits: The stretches of `text` that the person settled, in order.
        readings: What each reader made of the page. If left out, they come from stored results,
            matched by `source`, `index` and `question`.
    """

    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2] = 1
    source: str | None = None
    index: int = 0
    question: str | None = None
    truth: str | list[str] | None = None
    text: str | None = None
    edits: tuple[Edit, ...] = ()
    readings: dict[str, str | Reading] = {}

    @model_validator(mode="before")
    @classmethod
    def _without_users_keys(cls, line: Any) -> Any:
        """In version 1, `text` and `edits` were free for users' own notes."""
        is_first = isinstance(line, dict) and line.get("version", 1) == 1
        return {key: value for key, value in line.items() if key not in ("text", "edits")} if is_first else line

    @model_validator(mode="before")
    @classmethod
    def _with_records_as_text(cls, line: Any) -> Any:
        """A record's truth may be given as an object, and then so may its readings."""
        if not (isinstance(line, dict) and isinstance(line.get("truth"), dict)):
            return line
        given = line.get("readings", {})
        readings = (
            {name: each if isinstance(each, str) else dumps(each) for name, each in given.items()}
            if isinstance(given, dict)
            else given
        )
        return line | {"truth": dumps(line["truth"]), "readings": readings}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.truth is None and not self.edits:
            raise ValueError("truth: it is missing, and so are the `edits` of version 2")
        bounds = [0, *(at for edit in self.edits for at in (edit.start, edit.end)), len(self.text or "")]
        if bounds != sorted(bounds) or (self.edits and self.text is None):
            raise ValueError("its `edits` must lie within its `text`, in order and apart")
        return self

    @model_validator(mode="before")
    @classmethod
    def _names_its_page(cls, line: Any) -> Any:
        """Keys of the user's own are ignored. But with a misnamed `index`, all lines would be for the first page."""
        if isinstance(line, dict) and "source" in line and "index" not in line:
            for key in filter(_MEANT_AS_INDEX.fullmatch, line):
                raise ValueError(f"it has `{key}` but no `index`, which is the page's position from 0")
        return line
