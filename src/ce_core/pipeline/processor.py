"""What is done with one page, whatever the task: ask the panel, merge, check the print, judge, and ask the expert."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ce_core.agreement.placing.seconding import with_votes
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.evidence import FreeEvidence
from ce_core.pipeline.gate import UNREAD, ExpertReply, PageId, Verdict, judge, page_result
from ce_core.pipeline.panel import Panel, PanelMember, ask
from ce_core.pipeline.regions import consult_on_regions, find_regions
from ce_core.pipeline.rendering import RenderedPage
from ce_core.pipeline.tasks import FreeText, PageTask
from ce_core.pipeline.verifying import verified
from ce_core.readers.imported import Imported
from ce_core.readers.prompts import with_page_text

_ANY_PAGE = PageId.unlabelled("", 0, 1)
_NO_TEXT = Reading(outcome=Outcome.SKIPPED, reason="it sees text only, and the local panel could not read the page")


@dataclass(frozen=True)
class Processor:
    panel: Panel
    task: PageTask

    def read(self, page: RenderedPage) -> PageResult:
        image = page.image
        if isinstance(image, InputError):
            return self._result(page.id, Verdict.failed(image.cause))
        trusted = self.trusted(image) if self.task.covers_page else None
        if isinstance(trusted, Verdict):
            reply = self._consult_expert(image, trusted) if trusted.status is Status.DISPUTED else None
            return self._result(page.id, trusted, reply)
        if image.is_blank:
            return self._result(page.id, Verdict(is_blank=True))
        verdict = self._evidence(image).reconsidered(self._consult_panel(image)[1])
        if trusted:
            verdict = replace(verdict, doubts=(*verdict.doubts, trusted))
        reply = self._consult_expert(image, verdict)
        if not (reply and reply.correction) and _shows_nothing(image, verdict.panel.readings):
            verdict = Verdict(replace(UNREAD, readings=verdict.panel.readings), is_blank=True)
        result = self._result(page.id, verdict, reply)
        if image.is_digital and self.task.covers_page and self.panel.might_save:
            self.panel.savings.add(result)
        return result

    def trusted(self, image: PageImage) -> Verdict | Doubt | None:
        """The verdict on a page's own text, or a remark on why the panel must read the page. None for a scan."""
        if (text := self._evidence(image).own_text if self.task.settings.trust_text else None) is None:
            return None
        if isinstance(text, str):
            return Doubt(Cause.UNSOUND_TEXT, text, holds=False)
        settings = self.task.settings if self.task.covers_page else self.task.settings.for_transcripts()
        verdict = judge(self._with_imported(text, image), settings)
        # The local panel has had its say on the page's doubts, so only models or the expert can do better.
        if verdict.status is Status.DISPUTED and self.panel.has_models:
            reason = "`route` sent it on" if settings.route else "part of it is in doubt"
            return Doubt(Cause.UNSOUND_TEXT, reason, holds=False)
        return verdict

    def _with_imported(self, own: Consensus, image: PageImage) -> Consensus:
        """Imported readings cost nothing, so they vote on a page's own text too."""
        members = [each for each in self.panel.members if isinstance(each.bare, Imported) and self.task.covers_page]
        imported = self._ask(dict.fromkeys(members, ""), image)
        return with_votes(own, {each.name: reading for each, reading in imported.items() if reading.usable})

    def reference(self, page: RenderedPage) -> PageResult:
        """The page as evidence for someone else's text: a digital page's own text, or else the panel's. No expert."""
        image = page.image
        if isinstance(image, InputError):
            return self._result(page.id, Verdict.failed(image.cause))
        if isinstance(own := self._evidence(image).own_text, Consensus):
            return self._result(page.id, judge(own, self.task.settings))
        if image.is_blank:
            return self._result(page.id, Verdict(is_blank=True))
        readings, verdict = self._consult_panel(image)
        if verdict.status is Status.UNVERIFIED:  # where the checked text agrees with a lone reader, there are two
            lone = next(reading for reading in verdict.panel.readings.values() if reading.usable)
            doubled = self.task.settings.method.verify(lone, readings).consensus
            verdict = judge(self._evidence(image).checked(doubled), self.task.settings)
        return self._result(page.id, verdict)

    def verify(self, given: Reading, page: RenderedPage) -> PageResult:
        """Judge someone else's text by the panel's readings. The expert has no part in it."""
        image, text, settings = page.image, given.text, self.task.settings
        if isinstance(image, InputError):
            raise image
        if self.task.covers_page and settings.trust_text and isinstance(self._evidence(image).own_text, Consensus):
            return verified(text, [self.reference(page)], settings).pages[0]
        if not image.is_blank:
            readings, _ = self._consult_panel(image)
            verdict = judge(self._evidence(image).checked(settings.method.verify(given, readings).consensus), settings)
        else:
            verdict = Verdict.on_blank_page(replace(UNREAD, text=text))
        return self._result(page.id, verdict)

    def revise(self, page: PageResult, image: PageImage, *, even_if_accepted: bool = False) -> PageResult:
        """A stored page, after the expert has had it. The panel is not asked again."""
        verdict = Verdict.of(page)
        reply = self._consult_expert(image, verdict, even_if_accepted)
        return page if reply is None else self._result(PageId.of(page), verdict, reply)

    def merge_again(self, page: PageResult, image: PageImage) -> PageResult:
        """A stored page, merged anew from its own readings. No model is asked."""
        reply = ExpertReply(page.expert_name or "", page.expert) if page.expert else None
        return self._result(PageId.of(page), self._judge(page.readings, image), reply)

    def _consult_panel(self, image: PageImage) -> tuple[dict[str, Reading], Verdict]:
        """The readings as they were returned, and the verdict. A cascade goes on while any doubt is left."""
        prompts: dict[PanelMember, str] = {}
        asked: dict[PanelMember, Reading] = {}
        for members in self.panel.rounds(image, self.task.question):
            prompts |= {member: self._prompt(member, self.task.prompt_for(member), image) for member in members}
            asked |= self._ask({member: prompts[member] for member in members}, image)
            readings = self.panel.without_repeats({m.name: asked[m] for m in self.panel.members if m in asked})
            if (verdict := self._judge(readings, image)).is_settled:
                break
        for member, prompt in prompts.items():
            member.forget_if_useless(image, prompt, verdict.panel.readings[member.name])
        return readings, verdict

    def _consult_expert(self, image: PageImage, verdict: Verdict, even_if_accepted: bool = False) -> ExpertReply | None:
        task, expert, settings = self.task, self.panel.expert, self.task.settings
        if not expert:
            return None
        if settings.expert_scope == "regions" and task.covers_page and (regions := find_regions(verdict, settings)):
            return consult_on_regions(expert, image, verdict.panel, regions, settings)
        if verdict.status is Status.ACCEPTED and not even_if_accepted:
            return None
        prompt = self._prompt(expert, task.expert_prompt(expert, verdict), image)
        reply = task.expert_reply(expert.name, self._ask({expert: prompt}, image)[expert], verdict.panel)
        expert.forget_if_useless(image, prompt, reply.reading)
        if not reply.correction:
            return reply
        correction = self._evidence(image).checked(replace(reply.correction, doubts=()))
        doubts = (*reply.doubts, *(replace(doubt, is_the_experts=True) for doubt in correction.doubts))
        # A value that is not on the page is no more credible for coming from the expert.
        is_made_up = any(doubt.cause is Cause.UNPRINTED_FIELD for doubt in doubts)
        return replace(reply, correction=None if is_made_up else correction, doubts=doubts)

    def _prompt(self, member: PanelMember, prompt: str, image: PageImage) -> str:
        return with_page_text(prompt, self._evidence(image).transcript.markdown) if member.sees_text else prompt

    def _ask(self, prompts: Mapping[PanelMember, str], image: PageImage) -> dict[PanelMember, Reading]:
        able = {m: prompt for m, prompt in prompts.items() if not m.sees_text or self._evidence(image).transcript.text}
        readings = ask(able, image)
        return {member: self.task.screened(readings.get(member.name, _NO_TEXT), image) for member in prompts}

    def _judge(self, readings: Mapping[str, Reading], image: PageImage) -> Verdict:
        return judge(self._evidence(image).checked(self.task.merge(readings)), self.task.settings)

    def _evidence(self, image: PageImage) -> FreeEvidence:
        return FreeEvidence(self.panel, self.task, image, self._read_locally)

    def _read_locally(self, image: PageImage) -> PageResult:
        local = self.panel.transcribers
        return Processor(local, FreeText(local.settings, None)).read(RenderedPage(_ANY_PAGE, image, b""))

    def _result(self, page: PageId, verdict: Verdict, expert: ExpertReply | None = None) -> PageResult:
        return page_result(page, verdict, expert, question=self.task.question, json_schema=self.task.json_schema)


def _shows_nothing(image: PageImage, readings: Mapping[str, Reading]) -> bool:
    """Whether every reader that was asked found no text, on a page whose marks could all be show-through."""
    outcomes = {reading.outcome for reading in readings.values()} - {Outcome.SKIPPED}
    return outcomes == {Outcome.EMPTY} and image.may_be_blank
