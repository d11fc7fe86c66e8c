"""What may be asked of a page: its text, the answer to a question, or a record. One processor does all three."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ce_core.agreement.consensus import check_record_profile, merge_records
from ce_core.agreement.placing.witness import Witness, with_ceilings
from ce_core.agreement.records.locating import checked
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.screening.screen import screen
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt, notes_of
from ce_core.model.errors import ConfigurationError
from ce_core.model.page import PageResult, expert_label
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

    @property
    def checks_print(self) -> bool:
        """Whether results are held against the print. Records are unless `locate` is False, and text only with it."""
        return self.json_schema is not None if self.settings.locate is None else self.settings.locate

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
    def against_print(self, merged: Consensus, witnesses: Iterable[Witness]) -> Consensus:
        """With boxes, and with the doubts that the print raises. The witnesses are read only as far as needed."""

    def against_transcript(self, merged: Consensus, transcript: PageResult, blind: set[str]) -> Consensus:
        """For a merge in which the `blind` readers saw only the local panel's text, and so share its mistakes."""
        sighted = merged.weights.keys() - blind
        from_text = {
            at
            for at, word in enumerate(merged.words)
            if sighted <= {name for other in word.alternatives for name in other.readers}
        }
        # A doubted number in the transcript lowers only the words that were taken from that number.
        shared = [d for d in transcript.doubts if d.holds and d.cause is not Cause.DOUBTED_VALUE and not sighted]
        merged = replace(merged, doubts=(*merged.doubts, *shared))
        return self._against_words(merged, Witness.of_page(transcript), from_text)

    @abstractmethod
    def _against_words(self, merged: Consensus, transcript: Witness, from_text: set[int]) -> Consensus:
        """With boxes, and with the words at the positions `from_text` no surer than the transcript's words."""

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
        self.refuse_text_readers([*panel.members, panel.expert])

    def refuse_text_readers(self, members: Iterable[PanelMember | None]) -> None:
        """Asked for a page's text, a model that is shown that text would only agree with it."""
        blind = [member.name for member in members if member and member.sees_text]
        if self.covers_page and blind:
            raise ConfigurationError(f"{blind[0]} sees text only, so it can extract or answer, but can't read a page")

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

    def against_print(self, merged: Consensus, witnesses: Iterable[Witness]) -> Consensus:
        """An answer need not be printed, so it is only located."""
        witness = next(iter(witnesses))
        return (
            witness.checked(witness.settled(merged))
            if self.covers_page
            else replace(merged, words=witness.located(merged.words))
        )

    def _against_words(self, merged: Consensus, transcript: Witness, from_text: set[int]) -> Consensus:
        ceilings = {at: each for at, each in transcript.ceilings(merged.words).items() if at in from_text}
        return with_ceilings(replace(merged, words=transcript.located(merged.words)), ceilings)

    def expert_prompt(self, expert: PanelMember, verdict: Verdict) -> str:
        method = replace(self.settings.method, profile=None)
        texts, prompts = list(method.screen(verdict.panel.readings).texts.values()), self.settings.prompts
        return expert_prompt(prompts, texts, verdict.panel.text, own=expert.traits.prompt, question=self.question)

    def expert_reply(self, name: str, reading: Reading, panel: Consensus) -> ExpertReply:
        method = replace(self.settings.method, profile=None)  # a stored page may be from readers that it doesn't know
        reading, scored, omitted = method.check_expert(reading, method.combine(method.compare(panel.readings)))
        is_whole = reading.usable and reading.outcome is Outcome.COMPLETE
        doubts = tuple(Doubt(Cause.EXPERT_OMISSION, words=(text,), holds=holds) for text, holds in omitted)
        return ExpertReply(name, reading, scored.consensus if is_whole else None, doubts)


@dataclass
class Extraction(PageTask):
    """A record of a schema."""

    settings: Settings
    schema: Schema

    def __post_init__(self) -> None:
        self.question = f"Extract {self.schema.name}"

    @property
    def json_schema(self) -> dict[str, Any]:
        return self.schema.stored

    @property
    def _is_of_one_page(self) -> bool:
        return self.schema.judge is not None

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
        return self._prompt([])

    def merge(self, readings: Mapping[str, Reading]) -> Record:
        method = self.settings.method
        merge = replace(merge_records(readings, self.schema, self.settings.record_profile), aggregate=method.aggregate)
        if method.merge == "select" and merge.names:
            merge = replace(merge, decides=max(merge.names, key=merge.weights.__getitem__))
        return merge.record

    def against_print(self, merged: Consensus, witnesses: Iterable[Witness]) -> Consensus:
        return checked(merged, self.schema, witnesses)

    def _against_words(self, merged: Consensus, transcript: Witness, from_text: set[int]) -> Consensus:
        return checked(merged, self.schema, [transcript], from_text)

    def expert_prompt(self, expert: PanelMember, verdict: Verdict) -> str:
        panel, notes = verdict.panel, notes_of(d for d in verdict.doubts if d.cause is not Cause.UNCHECKED_FIELD)
        attempts = [("reading", panel.readings[name].text) for name in panel.weights]
        attempts += [("merged", panel.text), ("doubts", "\n".join(notes))] if attempts else []
        return self._prompt([each for each in attempts if each[1]])

    def expert_reply(self, name: str, reading: Reading, panel: Consensus) -> ExpertReply:
        label = expert_label(name)
        record = merge_records({label: reading, **panel.readings}, self.schema, None, decides=label).record
        reading = record.readings[label]
        if label not in record.weights:
            return ExpertReply(name, reading)
        faults = tuple(Doubt(Cause.EXPERT_INVALID, error) for error in record.errors)
        return ExpertReply(name, reading, None if faults else record, faults)

    def _prompt(self, attempts: list[tuple[str, str]]) -> str:
        schema = self.schema.json | {"title": self.schema.title}
        return record_prompt(self.settings.prompts, schema, attempts, is_of_one_page=self._is_of_one_page)
