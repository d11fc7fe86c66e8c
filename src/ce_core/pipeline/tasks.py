"""What may be asked of a page: its text, the answer to a question, or a record. One processor does all three."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ce_core.agreement.consensus import check_record_profile, merge_records
from ce_core.agreement.placing.witness import Witness
from ce_core.agreement.records.locating import FieldLocator
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.screening.screen import screen
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt, notes_of
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import expert_label
from ce_core.model.reading import Outcome, Reading
from ce_core.model.record import Record
from ce_core.pages.image import PageImage
from ce_core.pipeline.gate import ExpertReply, Verdict
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel, PanelMember
from ce_core.readers.prompts import expert_prompt, reader_prompt, record_prompt


class PageTask(ABC):
    """How readers are asked, and how their replies are merged and checked.

    Attributes:
        question: What tells the task's results from those of other tasks on the same page. None for its text.
    """

    settings: Settings
    question: str | None

    @property
    def json_schema(self) -> dict[str, Any] | None:
        return None

    @property
    def covers_page(self) -> bool:
        """Whether a reply holds all of the page's text, and nothing else."""
        return self.question is None

    @abstractmethod
    def check(self, panel: Panel) -> None:
        """Refuse a panel or an option that can't do this task, before any call is paid for."""

    @abstractmethod
    def prompt_for(self, member: PanelMember) -> str: ...

    def screened(self, reading: Reading, image: PageImage) -> Reading:
        """A reading, with its outcome changed if the image alone speaks against it."""
        return reading

    @abstractmethod
    def merge(self, readings: Mapping[str, Reading]) -> Consensus: ...

    @abstractmethod
    def against_print(self, merged: Consensus, witness: Witness) -> Consensus:
        """With boxes, and with the doubts that the print raises."""

    @abstractmethod
    def expert_prompt(self, expert: PanelMember, verdict: Verdict) -> str: ...

    @abstractmethod
    def expert_reply(self, name: str, reading: Reading, panel: Consensus) -> ExpertReply:
        """The expert's reading is taken whole or not at all. Its words are only as sure as the panel makes them."""


@dataclass
class FreeText(PageTask):
    """A page's text, or with a question, the answer to it. `settings.method` knows how either is merged."""

    settings: Settings
    question: str | None

    def __post_init__(self) -> None:
        self.settings = self.settings.asking(self.question)

    def check(self, panel: Panel) -> None:
        if self.question and not any(member.traits.takes_prompt for member in panel.members):
            raise ConfigurationError("local OCR engines can't answer a question; give the panel a vision model")

    def prompt_for(self, member: PanelMember) -> str:
        if not member.traits.takes_prompt:
            return ""  # so that an engine's cached readings outlive a change of prompt
        return reader_prompt(self.settings.prompts, own=member.traits.prompt, question=self.question)

    def screened(self, reading: Reading, image: PageImage) -> Reading:
        """Reject more text than the ink could hold: models fill a nearly empty page from memory, and may agree."""
        method = self.settings.method
        if not self.covers_page or method.raw or not reading.usable or len(reading.text) <= image.text_capacity:
            return reading
        sound = screen({"": reading}, method.task).texts.get("", "")  # without its preamble, reasoning or loop
        letters = sum(map(str.isalnum, sound))
        if letters <= image.text_capacity:
            return reading
        reason = f"{letters:,} letters from a page with ink for at most {image.text_capacity:,}"
        return replace(reading, outcome=Outcome.IMPLAUSIBLE, reason=reason)

    def merge(self, readings: Mapping[str, Reading]) -> Consensus:
        method = self.settings.method
        return method.combine(method.compare(readings)).consensus

    def against_print(self, merged: Consensus, witness: Witness) -> Consensus:
        """An answer need not be printed, so it is only located."""
        return witness.checked(merged) if self.covers_page else replace(merged, words=witness.located(merged.words))

    def expert_prompt(self, expert: PanelMember, verdict: Verdict) -> str:
        method = replace(self.settings.method, profile=None)
        texts, prompts = list(method.screen(verdict.panel.readings).texts.values()), self.settings.prompts
        return expert_prompt(prompts, texts, verdict.panel.text, own=expert.traits.prompt, question=self.question)

    def expert_reply(self, name: str, reading: Reading, panel: Consensus) -> ExpertReply:
        method = replace(self.settings.method, profile=None)  # a stored page may be from readers that it doesn't know
        reading, checked, omitted = method.check_expert(reading, method.combine(method.compare(panel.readings)))
        is_whole = reading.usable and reading.outcome is Outcome.COMPLETE
        doubts = tuple(Doubt(Cause.EXPERT_OMISSION, words=(passage,), holds=False) for passage in omitted)
        return ExpertReply(name, reading, checked.consensus if is_whole else None, doubts)


@dataclass
class Extraction(PageTask):
    """A record of a schema."""

    settings: Settings
    schema: Schema

    def __post_init__(self) -> None:
        self.question = f"Extract {self.schema.name}"

    @property
    def json_schema(self) -> dict[str, Any]:
        return self.schema.json

    def check(self, panel: Panel) -> None:
        method, profile = self.settings.method, self.settings.record_profile
        if not (models := [member.name for member in panel.members if member.traits.takes_prompt]):
            raise ConfigurationError("local OCR engines can't fill in a schema; give the panel vision models")
        if method.raw or method.metric != "edit":
            option = "raw=True" if method.raw else f'metric="{method.metric}"'
            raise ConfigurationError(f"records are compared field by field, as values, so extract can't use {option}")
        check_record_profile(profile, models)
        if profile and profile.aggregate != method.aggregate:
            raise ConfigurationError(f'the profile was calibrated with aggregate="{profile.aggregate}"')

    def prompt_for(self, member: PanelMember) -> str:
        return record_prompt(self.settings.prompts, self._for_providers)

    def merge(self, readings: Mapping[str, Reading]) -> Record:
        method = self.settings.method
        merge = replace(merge_records(readings, self.schema, self.settings.record_profile), aggregate=method.aggregate)
        if method.merge == "select" and merge.names:
            merge = replace(merge, decides=max(merge.names, key=merge.weights.__getitem__))
        return merge.record

    def against_print(self, merged: Consensus, witness: Witness) -> Consensus:
        return FieldLocator(witness, self.schema).checked(merged)

    def expert_prompt(self, expert: PanelMember, verdict: Verdict) -> str:
        panel = verdict.panel
        attempts = [("reading", panel.readings[name].text) for name in panel.weights]
        attempts += [("merged", panel.text), ("doubts", "\n".join(notes_of(verdict.doubts)))] if attempts else []
        return record_prompt(self.settings.prompts, self._for_providers, [each for each in attempts if each[1]])

    def expert_reply(self, name: str, reading: Reading, panel: Consensus) -> ExpertReply:
        label = expert_label(name)
        record = merge_records({label: reading, **panel.readings}, self.schema, None, decides=label).record
        reading = record.readings[label]
        if label not in record.weights:
            return ExpertReply(name, reading)
        faults = tuple(Doubt(Cause.EXPERT_INVALID, error, holds=False) for error in record.errors)
        return ExpertReply(name, reading, None if faults else record, faults)

    @cached_property
    def _for_providers(self) -> dict[str, object]:
        return self.schema.json | {"title": self.schema.title}
