"""One page's processor: read, merge, route."""

from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ce_core.agreement.screening.screen import screen
from ce_core.model.consensus import Consensus
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult, Status
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import Panel, PanelMember
from ce_core.pipeline.rendering import RenderedPage
from ce_core.pipeline.verdict import is_settled, scored_text, verdict
from ce_core.readers.prompts import expert_prompt, reader_prompt
from ce_core.runtime.scope import CallScope


@dataclass(frozen=True)
class PageProcessor:
    panel: Panel
    settings: Settings
    question: str | None

    def read(self, rendered: RenderedPage) -> PageResult:
        image = rendered.image
        if isinstance(image, InputError):
            return rendered.result(question=self.question, status=Status.FAILED, notes=(image.cause,))
        if image.is_blank:
            return rendered.result(question=self.question, status=Status.BLANK)
        _, merged = self._consult_panel(image)
        page = rendered.result(question=self.question, **verdict(merged, self.settings))
        if page.status is Status.ACCEPTED or self.panel.expert is None:
            return page
        return self._consult_expert(self.panel.expert, image, merged, page)

    def verify(self, text: str, rendered: RenderedPage) -> PageResult:
        """Judge someone else's text by the panel's readings. The expert has no part in it."""
        image = rendered.image
        if isinstance(image, InputError):
            raise image
        if image.is_blank and text.strip():
            notes = ("the page is blank",)
            return rendered.result(
                question=self.question, status=Status.DISPUTED, text=text, confidence=0.0, notes=notes
            )
        if image.is_blank:
            return rendered.result(question=self.question, status=Status.BLANK, text=text)
        readings, _ = self._consult_panel(image)
        checked = self.settings.method.verify(text, readings)
        return rendered.result(question=self.question, **verdict(checked, self.settings))

    def prompt_for(self, member: PanelMember) -> str:
        if member.traits.local:
            return ""  # an engine ignores it, and its cached readings should outlive a change of prompt
        return reader_prompt(self.settings.prompts, own=member.traits.prompt, question=self.question)

    def _consult_panel(self, image: PageImage) -> tuple[dict[str, Reading], Consensus]:
        first, others = self.panel.rounds(image, self.question)
        prompts = {member: self.prompt_for(member) for member in first}
        readings = self._ask(prompts, image)
        merged = self.settings.method.consensus(readings)
        if others and not is_settled(merged, self.settings):
            more = {member: self.prompt_for(member) for member in others}
            prompts |= more
            readings |= self._ask(more, image)
            readings = {member.name: readings[member.name] for member in self.panel.members if member in prompts}
            merged = self.settings.method.consensus(readings)
        for member, prompt in prompts.items():
            if not merged.readings[member.name].usable:  # a refusal in plain words shows only beside the others
                member.forget(image, prompt)
        return readings, merged

    def _consult_expert(self, expert: PanelMember, image: PageImage, merged: Consensus, page: PageResult) -> PageResult:
        drafts = list(self.settings.method.screen(merged.readings).texts.values())
        prompt = expert_prompt(
            self.settings.prompts, drafts, merged.text, own=expert.traits.prompt, question=self.question
        )
        corrected = self.settings.method.correct(merged, self._ask({expert: prompt}, image)[expert.name])
        [reading] = corrected.readings.values()
        if not reading.usable:
            expert.forget(image, prompt)
        update: dict[str, Any] = {"expert_name": expert.name, "expert": reading}
        if reading.usable and reading.outcome is Outcome.COMPLETE:
            update |= {"status": Status.CORRECTED, "ensemble": merged.text, **scored_text(corrected)}
        return page.model_copy(update=update)

    def _ask(self, prompts: Mapping[PanelMember, str], image: PageImage) -> dict[str, Reading]:
        """Ask all at once. One reader's setup error is raised without waiting for the others."""
        scope = CallScope.current()
        calls = {
            member.name: scope.spawn(partial(member.read, image, prompt), daemon=not member.traits.local)
            for member, prompt in prompts.items()
        }
        pending: set[Future[Any]] = set(calls.values())
        while pending:
            done, _ = wait({*pending, scope.stopped}, return_when=FIRST_COMPLETED)
            if scope.stopped in done:
                raise CancelledError
            for call in done:
                call.result()
            pending -= done
        return {name: self._held_to_the_ink(call.result(), image) for name, call in calls.items()}

    def _held_to_the_ink(self, reading: Reading, image: PageImage) -> Reading:
        """Models answer a nearly empty page with whole passages from memory, and may agree on them."""
        if self.question or self.settings.method.raw or not reading.usable or len(reading.text) <= image.text_capacity:
            return reading
        sound = screen({"": reading}, "transcribe").texts.get("", "")  # without its preamble, reasoning or loop
        letters = sum(map(str.isalnum, sound))
        if letters <= image.text_capacity:
            return reading
        reason = f"{letters:,} letters from a page with ink for at most {image.text_capacity:,}"
        return replace(reading, outcome=Outcome.IMPLAUSIBLE, reason=reason)
