"""What calibration learned about a panel. Its JSON form is the stored profile format."""

from os import PathLike
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from ce_core.model.consensus import Task
from ce_core.model.errors import InputError
from ce_core.model.results import parse


class Profile(BaseModel):
    """How far to trust each reader of a panel, and where to put θ."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1] = 1
    task: Task = "transcribe"
    readers: tuple[str, ...]
    threshold: float = Field(ge=0, le=1)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.model_dump_json() + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            return parse(Path(path).read_text(encoding="utf-8-sig"), cls, str(path))
        except OSError as error:
            raise InputError(str(path), error.strerror or str(error)) from error
        except UnicodeDecodeError as error:
            raise InputError(str(path), "not UTF-8 text") from error
