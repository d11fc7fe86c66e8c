"""Sending a page that was not accepted to the expert."""

from dataclasses import dataclass

from ce_core.agreement.merge import Merge
from ce_core.model.consensus import Consensus
from ce_core.model.reading import Outcome, Reading
from ce_core.model.text import quoted
from ce_core.pages.image import PageImage
from ce_core.pipeline.asking import ask
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import PanelMember
from ce_core.readers.prompts import expert_prompt


@dataclass(frozen=True)
class ExpertReply:
    """`correction` is the expert's text, scored against the panel, if it can be used."""

    name: str
    reading: Reading
    correction: Consensus | None
    notes: tuple[str, ...]


def consult(
    expert: PanelMember, image: PageImage, panel: Merge, settings: Settings, question: str | None
) -> ExpertReply:
    method = settings.method
    texts = list(method.screen(panel.readings).texts.values())
    prompt = expert_prompt(settings.prompts, texts, panel.merged.text, own=expert.traits.prompt, question=question)
    reading, checked, omitted = method.check_expert(ask({expert: prompt}, image, method)[expert.name], panel)
    expert.forget_if_useless(image, prompt, reading)
    is_whole = reading.usable and reading.outcome is Outcome.COMPLETE
    notes = tuple(f"the expert left out {quoted(passage)}, which most readers have" for passage in omitted)
    return ExpertReply(expert.name, reading, checked.consensus if is_whole else None, notes)
