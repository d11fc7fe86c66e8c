"""Asking the expert about regions, and putting its answers in their places."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from rapidfuzz.distance import Indel

from ce_core.agreement.editing import edited
from ce_core.agreement.placing.direction import quarter_turns
from ce_core.agreement.screening.tidy import without_tokens
from ce_core.model.consensus import Consensus
from ce_core.model.correction import Edit
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.asking import ask
from ce_core.pipeline.expert import ExpertReply
from ce_core.pipeline.options import Settings
from ce_core.pipeline.panel import PanelMember
from ce_core.pipeline.regions.choice import Region
from ce_core.pipeline.regions.crops import numbered_crops
from ce_core.readers.prompts import regions_prompt

_ANSWER = re.compile(r"\s*(\d+)\s*:(?:\s+|(?!\d))(.*?)\s*")
_FEW_LETTERS = 4
_ALIKE = 0.5  # an answer that is further from every candidate is about something else


def consult_on_regions(
    expert: PanelMember, image: PageImage, panel: Consensus, regions: Sequence[Region], settings: Settings
) -> ExpertReply:
    candidates = [region.candidates(panel.text) for region in regions]
    boxes, words = [region.box for region in regions], [word.box for word in panel.words if word.box]
    crops = numbered_crops(image.pixels, boxes, words, quarter_turns(panel.text, panel.words))
    prompt = regions_prompt(settings.prompts, candidates)
    reading = ask({expert: prompt}, PageImage(crops, limits=settings.limits), settings.method)[expert.name]
    if reading.outcome is not Outcome.COMPLETE:
        return ExpertReply(expert.name, reading, None, ())
    answers = _answers(reading.text, len(regions))
    if fault := _fault(answers, candidates):
        return ExpertReply(expert.name, replace(reading, outcome=Outcome.IMPLAUSIBLE, reason=fault), None, ())
    edits = [Edit(start=region.start, end=region.end, text=text) for region, text in zip(regions, answers, strict=True)]
    return ExpertReply(expert.name, reading, _with_answers(panel, edits, settings), ())


def _answers(reply: str, count: int) -> list[str]:
    """Empty unless the lines are numbered from 1 to `count`, with nothing between them."""
    lines = [line for line in without_tokens(reply).text.splitlines() if line.strip()]
    numbered = {at: found for at, line in enumerate(lines) if (found := _ANSWER.fullmatch(line))}
    is_whole = [int(found[1]) for found in numbered.values()] == list(range(1, count + 1))
    return [found[2] for found in numbered.values()] if is_whole and max(numbered) - min(numbered) < count else []


def _fault(answers: list[str], candidates: Sequence[list[str]]) -> str | None:
    if not answers:
        return f"the reply does not have one numbered line for each region, up to {len(candidates)}"
    for number, (answer, theirs) in enumerate(zip(answers, candidates, strict=True), 1):
        if not _fits(answer, theirs):
            return f"the reply for region {number} is unlike anything that was read there"
    return None


def _fits(answer: str, candidates: list[str]) -> bool:
    """A rule or a smudge may be read as anything short. An empty answer is a model that gave up."""
    written, read = (sum(map(str.isalnum, text)) for text in (answer, candidates[0]))
    if max(written, read) <= _FEW_LETTERS:
        return bool(answer)
    return max(Indel.normalized_similarity(answer, each) for each in candidates) >= _ALIKE


def _with_answers(panel: Consensus, edits: list[Edit], settings: Settings) -> Consensus:
    """The expert's words are scored against the readings, as on a whole page. The others keep their scores."""
    text, spliced = edited(panel.text, panel.words, edits)
    scored = {word.start: word for word in settings.method.verify(Reading(text), panel.readings).consensus.words}
    words = tuple(
        replace(scored.get(word.start, word), box=word.box) if is_edited else word for word, is_edited, _ in spliced
    )
    return replace(
        panel, text=text, words=words, confidence=fmean(word.confidence or 0 for word in words) if words else None
    )
