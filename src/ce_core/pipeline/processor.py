"""What is done with one page, whatever the task: ask the panel, merge, check the print, judge, and ask the expert."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from ce_core.agreement.placing.witness import Witness
from ce_core.model.consensus import Consensus
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.gate import UNREAD, ExpertReply, PageId, Verdict, judge, page_result
from ce_core.pipeline.panel import Panel, PanelMember, ask
from ce_core.pipeline.regions import consult_on_regions, find_regions
from ce_core.pipeline.rendering import RenderedPage
from ce_core.pipeline.tasks import PageTask

_PrintCheck = Callable[[Consensus], Consensus]


@dataclass(frozen=True)
class Processor:
    panel: Panel
    task: PageTask

    def read(self, page: RenderedPage) -> PageResult:
        image = page.image
        if isinstance(image, InputError):
            return self._result(page.id, Verdict.failed(image.cause))
        if image.is_blank:
            return self._result(page.id, Verdict(is_blank=True))
        check = self._print_check(image)
        _, verdict = self._consult_panel(image, check)
        return self._result(page.id, verdict, self._consult_expert(image, verdict, check))

    def verify(self, given: Reading, page: RenderedPage) -> PageResult:
        """Judge someone else's text by the panel's readings. The expert has no part in it."""
        image, text, settings = page.image, given.text, self.task.settings
        if isinstance(image, InputError):
            raise image
        if not image.is_blank:
            check = self._print_check(image)
            readings, _ = self._consult_panel(image, check)
            verdict = judge(check(settings.method.verify(given, readings).consensus), settings)
        elif text.strip():
            verdict = Verdict(replace(UNREAD, text=text, confidence=0.0), (Doubt(Cause.BLANK_PAGE),))
        else:
            verdict = Verdict(replace(UNREAD, text=text), is_blank=True)
        return self._result(page.id, verdict)

    def revise(self, page: PageResult, image: PageImage) -> PageResult:
        """A stored page, after the expert has had it. The panel is not asked again."""
        verdict = Verdict.of(page)
        reply = self._consult_expert(image, verdict, self._print_check(image))
        return page if reply is None else self._result(PageId.of(page), verdict, reply)

    def _consult_panel(self, image: PageImage, check: _PrintCheck) -> tuple[dict[str, Reading], Verdict]:
        """The readings as they were returned, and the verdict. A cascade goes on while any doubt is left."""
        asked: dict[PanelMember, Reading] = {}
        for members in self.panel.rounds(image, self.task.question):
            asked |= self._ask({member: self.task.prompt_for(member) for member in members}, image)
            readings = self.panel.without_repeats({m.name: asked[m] for m in self.panel.members if m in asked})
            verdict = judge(check(self.task.merge(readings)), self.task.settings)
            if verdict.is_settled:
                break
        for member in asked:
            member.forget_if_useless(image, self.task.prompt_for(member), verdict.panel.readings[member.name])
        return readings, verdict

    def _consult_expert(self, image: PageImage, verdict: Verdict, check: _PrintCheck) -> ExpertReply | None:
        task, expert = self.task, self.panel.expert
        if not expert:
            return None
        if (
            task.settings.expert_scope == "regions"
            and task.covers_page
            and (regions := find_regions(verdict, task.settings))
        ):
            return consult_on_regions(expert, image, verdict.panel, regions, task.settings)
        if verdict.status is Status.ACCEPTED:
            return None
        prompt = task.expert_prompt(expert, verdict)
        reply = task.expert_reply(expert.name, self._ask({expert: prompt}, image)[expert], verdict.panel)
        expert.forget_if_useless(image, prompt, reply.reading)
        if not reply.correction:
            return reply
        correction = check(replace(reply.correction, doubts=()))
        return replace(reply, correction=correction, doubts=(*reply.doubts, *_as_the_experts(correction.doubts)))

    def _ask(self, prompts: Mapping[PanelMember, str], image: PageImage) -> dict[PanelMember, Reading]:
        readings = ask(prompts, image)
        return {member: self.task.screened(readings[member.name], image) for member in prompts}

    def _print_check(self, image: PageImage) -> _PrintCheck:
        """With `locate`, a function that holds a text against this page's print. The engine reads the page once."""
        locator, member = self.panel.locator, self.panel.witness
        if not (locator and member):
            return lambda merged: merged
        read_print = cache(lambda: member.read(image, ""))

        def check(merged: Consensus) -> Consensus:
            if not merged.words:
                return merged
            own = merged.readings.get(member.name)  # the witness may be one of the panel
            return self.task.against_print(
                merged, Witness(own if own and own.boxes else read_print(), locator.can_read)
            )

        return check

    def _result(self, page: PageId, verdict: Verdict, expert: ExpertReply | None = None) -> PageResult:
        return page_result(page, verdict, expert, question=self.task.question, json_schema=self.task.json_schema)


def _as_the_experts(doubts: Iterable[Doubt]) -> list[Doubt]:
    return [replace(doubt, is_the_experts=True) for doubt in doubts]
