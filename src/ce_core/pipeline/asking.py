"""Asking several readers about one page at once."""

from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import replace
from functools import partial
from typing import Any

from ce_core.agreement.method import Method
from ce_core.agreement.screening.screen import screen
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.pipeline.panel import PanelMember
from ce_core.runtime import CallScope


def ask(prompts: Mapping[PanelMember, str], image: PageImage, method: Method) -> dict[str, Reading]:
    """The readings by name. If `max_cost` leaves no room for them all, nobody is asked.

    One reader's setup error is raised without waiting for the others.
    """
    spending = next((member.spending for member in prompts), None)
    to_pay = {m.priced: text for m, text in prompts.items() if spending and m.priced and not m.cached(image, text)}
    reservations = spending.admit_page(to_pay, image) if spending and to_pay else {}
    if spending and to_pay and not reservations:
        return {member.name: spending.refusal() for member in prompts}

    def read(member: PanelMember) -> Reading:
        try:
            return member.read(image, prompts[member])
        finally:  # on the call's own thread, since a call goes on, and is billed, after its caller has left
            if spending and member.priced in reservations:
                spending.release(reservations[member.priced])

    scope = CallScope.current()
    calls = {member.name: scope.spawn(partial(read, member), daemon=member.traits.remote) for member in prompts}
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
    """Reject more text than the ink could hold: models fill a nearly empty page from memory, and may agree."""
    if not method.task.covers_page or method.raw or not reading.usable or len(reading.text) <= image.text_capacity:
        return reading
    sound = screen({"": reading}, method.task).texts.get("", "")  # without its preamble, reasoning or loop
    letters = sum(map(str.isalnum, sound))
    if letters <= image.text_capacity:
        return reading
    reason = f"{letters:,} letters from a page with ink for at most {image.text_capacity:,}"
    return replace(reading, outcome=Outcome.IMPLAUSIBLE, reason=reason)
