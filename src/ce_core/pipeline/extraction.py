"""What is done with one page to get its record: ask, vote, check, and route to the expert."""

from dataclasses import dataclass
from functools import cached_property

from ce_core.agreement.consensus import merge_records
from ce_core.agreement.method import Method
from ce_core.agreement.records.locating import Print
from ce_core.agreement.records.merge import THRESHOLD
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.tasks import ANSWER
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult, Status, expert_label
from ce_core.model.reading import Reading
from ce_core.model.record import Record
from ce_core.pages.image import PageImage
from ce_core.pipeline.asking import ask
from ce_core.pipeline.corrections.apply import Corrections
from ce_core.pipeline.expert import ExpertReply
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel, PanelMember
from ce_core.pipeline.rendering import RenderedPage
from ce_core.pipeline.result import page_result
from ce_core.pipeline.verdict import Verdict, record_doubts
from ce_core.readers.prompts import record_prompt

_ANY_LENGTH = Method(task=ANSWER)  # a record's keys are not on the page, so it may be longer than the ink


@dataclass(frozen=True)
class RecordProcessor:
    panel: Panel
    settings: Settings
    schema: Schema
    corrections: Corrections

    @property
    def question(self) -> str:
        """What tells its results from the page's text, and from the records of another schema."""
        return f"Extract {self.schema.name}"

    def read(self, page: RenderedPage) -> PageResult:
        image, reply = page.image, None
        if isinstance(image, InputError):
            verdict = Verdict(Status.FAILED, notes=(image.cause,))
        elif image.is_blank:
            verdict = Verdict(Status.BLANK)
        else:
            verdict = self._consult_panel(image)
            reply = None if verdict.status is Status.ACCEPTED else self.consult_expert(image, verdict)
        result = page_result(page.place, verdict, reply, question=self.question)
        return self.corrections.applied_to(
            result.model_copy(update={"json_schema": self.schema.json}), schema=self.schema
        )

    def prompt_for(self, member: PanelMember) -> str:
        return record_prompt(self.settings.prompts, self._for_providers)

    def consult_expert(self, image: PageImage, verdict: Verdict) -> ExpertReply | None:
        """Its record is taken whole, and each field gets only the confidence that the panel supports."""
        if not (expert := self.panel.expert):
            return None
        panel, label = verdict.panel, expert_label(expert.name)
        attempts = [("reading", panel.readings[name].text) for name in panel.weights]
        attempts += [("merged", panel.text), ("doubts", "\n".join(verdict.notes))] if attempts else []
        prompt = record_prompt(self.settings.prompts, self._for_providers, [each for each in attempts if each[1]])
        given = ask({expert: prompt}, image, _ANY_LENGTH)[expert.name]
        record = merge_records({label: given, **panel.readings}, self.schema, None, decides=label).record
        reading = record.readings[label]
        expert.forget_if_useless(image, prompt, reading)
        if label not in record.weights or record.errors:
            faults = record.errors if label in record.weights else ()
            return ExpertReply(
                expert.name, reading, None, tuple(f"the expert's record is not valid: {e}" for e in faults)
            )
        record, absent = self._on_the_page(record, image)
        return ExpertReply(expert.name, reading, record, tuple(f"in the expert's record, {each}" for each in absent))

    @cached_property
    def _for_providers(self) -> dict[str, object]:
        return self.schema.json | {"title": self.schema.title}

    def _consult_panel(self, image: PageImage) -> Verdict:
        first, others = self.panel.rounds(image, self.question)
        readings = self._ask(first, image)
        verdict = self._judge(readings, image)
        if others and not (verdict.status is Status.ACCEPTED and verdict.panel.delta == 0):
            readings |= self._ask(others, image)
            verdict = self._judge({m.name: readings[m.name] for m in self.panel.members if m.name in readings}, image)
        for member in (member for member in self.panel.members if member.name in readings):
            member.forget_if_useless(image, self.prompt_for(member), verdict.panel.readings[member.name])
        return verdict

    def _ask(self, members: list[PanelMember], image: PageImage) -> dict[str, Reading]:
        return ask({member: self.prompt_for(member) for member in members}, image, _ANY_LENGTH)

    def _judge(self, readings: dict[str, Reading], image: PageImage) -> Verdict:
        settings, profile = self.settings, self.settings.record_profile
        record = merge_records(self.panel.without_repeats(readings), self.schema, profile).record
        record, absent = self._on_the_page(record, image)
        theta = settings.threshold
        if theta is None and not settings.route:
            theta = profile.threshold if profile else THRESHOLD
        doubts = record_doubts(record.errors, {} if settings.route else record.fields)
        if record.delta is None:
            status = Status.UNVERIFIED if record.weights else Status.FAILED
        else:
            is_hard = settings.route(record) if settings.route else record.delta > (theta or 0)
            status = Status.DISPUTED if is_hard or doubts or absent else Status.ACCEPTED
        return Verdict(status, record, (*doubts, *absent, *record.notes), theta)

    def _on_the_page(self, record: Record, image: PageImage) -> tuple[Record, tuple[str, ...]]:
        locator, member = self.panel.locator, self.panel.witness
        if not (locator and member and record.words):
            return record, ()
        return Print(member.read(image, ""), locator.can_read).checked(record, self.schema)
