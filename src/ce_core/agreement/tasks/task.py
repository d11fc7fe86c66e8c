"""What the merge and calibration ask of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.folding.readings import FoldedReadings
from ce_core.model.consensus import TaskName

Cost = tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """One kind of reply, and how such replies are compared, merged and marked.

    Attributes:
        threshold: The default θ.
        fewest_pages: How many corrected pages make a sound profile.
        needs_question: Whether readers are asked a question about the page.
        covers_page: Whether a reply holds all of the page's text. Only then does its length say anything:
            that it stopped early, declined, or has more text than the ink.
    """

    name: TaskName
    threshold: float
    fewest_pages: int
    needs_question: bool
    covers_page: bool

    @abstractmethod
    def distances(self, readings: FoldedReadings) -> Floats:
        """Between each two readings, from 0 to 1."""

    @abstractmethod
    def costs(self, readings: FoldedReadings, distances: Floats, reader_errors: Floats) -> list[Cost]:
        """A sort key for each reading. The lowest leads the merge."""

    @abstractmethod
    def can_splice(self, common: int, size: int, leader_size: int) -> bool:
        """Whether a reading of `size` units, `common` of them shared with the leader, may vote on single units."""

    @abstractmethod
    def fold_words(self, words: list[str]) -> list[str]:
        """The words without those differences that don't count."""

    @abstractmethod
    def error(self, text: str, truths: Sequence[str]) -> float:
        """How wrong a text is, from 0 to 1. Formatting is no error."""

    @abstractmethod
    def reader_error(self, text: str, truths: Sequence[str]) -> float:
        """The error by which a profile ranks the text's reader."""

    @abstractmethod
    def right_words(self, text: str, words: list[str], truths: Sequence[str]) -> Bools:
        """Which of a text's words are right."""
