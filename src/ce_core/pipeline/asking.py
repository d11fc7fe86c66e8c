"""Asking several readers about one page at once."""

from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from ce_core.agreement.method import Method
from ce_core.agreement.screening.screen import screen
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.panel import PanelMember
from ce_core.runtime.scope import CallScope


def ask(prompts: Mapping[PanelMember, str], image: PageImage, method: Method) -> dict[str, Reading]:
    """The readings by name. If `max_cost` leaves no room for them all, nobody is asked."""
    capped = [member for member in prompts if member.spending.has_a_cap]
    to_pay = [member.priced for member in capped if member.priced and not member.cached(image, prompts[member])]
    with next(iter(prompts)).spending.room_for(to_pay) if to_pay else nullcontext() as refusal:
        if refusal:
            return {member.name: Reading(outcome=Outcome.SKIPPED, reason=refusal) for member in prompts}
        return _ask_at_once(prompts, image, method)


def _ask_at_once(prompts: Mapping[PanelMember, str], image: PageImage, method: Method) -> dict[str, Reading]:
    """One reader's setup error is raised without waiting for the others."""
    scope = CallScope.current()
    calls = {
        member.name: scope.spawn(partial(member.read, image, prompt), daemon=member.traits.remote)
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
    return {name: _checked_against_ink(call.result(), image, method) for name, call in calls.items()}


def _checked_against_ink(reading: Reading, image: PageImage, method: Method) -> Reading:
    """Models answer a nearly empty page with whole passages from memory, and may agree on them."""
    if not method.task.covers_page or method.raw or not reading.usable or len(reading.text) <= image.text_capacity:
        return reading
    sound = screen({"": reading}, method.task).texts.get("", "")  # without its preamble, reasoning or loop
    letters = sum(map(str.isalnum, sound))
    if letters <= image.text_capacity:
        return reading
    reason = f"{letters:,} letters from a page with ink for at most {image.text_capacity:,}"
    return replace(reading, outcome=Outcome.IMPLAUSIBLE, reason=reason)
