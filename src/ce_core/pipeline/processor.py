"""What is done with one page: read, merge, judge, and route to the expert."""

from dataclasses import dataclass, replace

from ce_core.agreement.merge import Merge
from ce_core.agreement.placing.witness import Witness
from ce_core.model.consensus import Consensus
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.asking import ask
from ce_core.pipeline.corrections.apply import Corrections
from ce_core.pipeline.expert import ExpertReply, consult
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel, PanelMember
from ce_core.pipeline.regions.choice import find_regions
from ce_core.pipeline.regions.consulting import consult_on_regions
from ce_core.pipeline.rendering import RenderedPage
from ce_core.pipeline.result import page_result
from ce_core.pipeline.verdict import UNREAD, Verdict, is_settled, judge
from ce_core.readers.prompts import reader_prompt


@dataclass(frozen=True)
class PageProcessor:
    panel: Panel
    settings: Settings
    question: str | None
    corrections: Corrections

    def read(self, page: RenderedPage) -> PageResult:
        image, reply = page.image, None
        if isinstance(image, InputError):
            verdict = Verdict(Status.FAILED, notes=(image.cause,))
        elif image.is_blank:
            verdict = Verdict(Status.BLANK)
        else:
            _, merge = self._consult_panel(image)
            verdict = self._judge(merge.consensus, image)
            reply = self.consult_expert(image, merge, verdict)
        return self.corrections.applied_to(page_result(page.place, verdict, reply, question=self.question))

    def verify(self, given: Reading, page: RenderedPage) -> PageResult:
        """Judge someone else's text by the panel's readings. The expert has no part in it."""
        image, text = page.image, given.text
        if isinstance(image, InputError):
            raise image
        if not image.is_blank:
            readings, _ = self._consult_panel(image)
            verdict = self._judge(self.settings.method.verify(given, readings).consensus, image)
        elif text.strip():
            verdict = Verdict(Status.DISPUTED, replace(UNREAD, text=text, confidence=0.0), ("the page is blank",))
        else:
            verdict = Verdict(Status.BLANK, replace(UNREAD, text=text))
        return page_result(page.place, verdict, question=self.question)

    def prompt_for(self, member: PanelMember) -> str:
        if not member.traits.takes_prompt:
            return ""  # so that its cached readings outlive a change of prompt
        return reader_prompt(self.settings.prompts, own=member.traits.prompt, question=self.question)

    def consult_expert(self, image: PageImage, merge: Merge, verdict: Verdict) -> ExpertReply | None:
        if not (expert := self.panel.expert):
            return None
        if self.settings.expert_scope == "regions" and (regions := find_regions(verdict, self.settings)):
            return consult_on_regions(expert, image, verdict.panel, regions, self.settings)
        if verdict.status is Status.ACCEPTED:
            return None
        reply = consult(expert, image, merge, self.settings, self.question)
        if not reply.correction:
            return reply
        correction, doubts = self._on_the_page(reply.correction, image)
        return replace(
            reply, correction=correction, notes=(*reply.notes, *(f"in the expert's text, {each}" for each in doubts))
        )

    def _judge(self, text: Consensus, image: PageImage) -> Verdict:
        text, doubts = self._on_the_page(text, image)
        return judge(text, self.settings, doubts)

    def _on_the_page(self, text: Consensus, image: PageImage) -> tuple[Consensus, tuple[str, ...]]:
        """With `locate`, the text with its boxes, and the doubts that the print raises."""
        locator, member = self.panel.locator, self.panel.witness
        if not (locator and member and text.words):
            return text, ()
        reading = text.readings.get(member.name)
        witness = Witness(text, reading if reading and reading.boxes else member.read(image, ""), locator.can_read)
        return witness.checked() if self.settings.method.task.covers_page else (witness.located(), ())

    def _consult_panel(self, image: PageImage) -> tuple[dict[str, Reading], Merge]:
        """The readings as they were returned, and their merge."""
        method, (first, others) = self.settings.method, self.panel.rounds(image, self.question)
        prompts = {member: self.prompt_for(member) for member in first}
        readings = self.panel.without_repeats(ask(prompts, image, method))
        merge = method.combine(method.compare(readings))
        if others and not is_settled(merge.consensus, self.settings):
            more = {member: self.prompt_for(member) for member in others}
            prompts |= more
            readings |= ask(more, image, method)
            in_order = {member.name: readings[member.name] for member in self.panel.members if member in prompts}
            readings = self.panel.without_repeats(in_order)
            merge = method.combine(method.compare(readings))
        for member, prompt in prompts.items():
            member.forget_if_useless(image, prompt, merge.readings[member.name])
        return readings, merge
