"""The gate: from a consensus to a page's status."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ce_core.agreement.folding.notations import spelled_out
from ce_core.model.consensus import EVEN_CHANCE, Consensus, Word
from ce_core.model.numbers import is_numeric
from ce_core.model.page import Status
from ce_core.model.reading import Outcome
from ce_core.model.record import Field
from ce_core.model.text import TICKED, UNTICKED, quoted
from ce_core.pipeline.options import Settings

MIN_COVERAGE = 0.9
LIKELY_WRONG = "more likely wrong than right"
UNSETTLED, NOT_VALID = "no more likely right than wrong", "the record is not valid"
_MOST_NAMED = 20
_SIGNS = frozenset("+-−–")

UNREAD = Consensus(text="", delta=None, confidence=None, entropies={}, weights={}, words=(), readings={})


@dataclass(frozen=True)
class Verdict:
    """A page's standing before any expert. `threshold` is the θ that was applied."""

    status: Status
    panel: Consensus = UNREAD
    notes: tuple[str, ...] = ()
    threshold: float | None = None


def judge(panel: Consensus, settings: Settings, by_the_print: tuple[str, ...] = ()) -> Verdict:
    """`by_the_print` are the doubts that the witness raised."""
    readers = sum(reading.usable for reading in panel.readings.values())
    doubts = _doubts(panel) + by_the_print + (() if settings.route else doubted_values(panel.words, readers))
    if not readers:
        status = Status.FAILED
    elif panel.delta is None:
        status = Status.UNVERIFIED
    else:
        is_hard = settings.route(panel) if settings.route else panel.delta > (settings.theta or 0)
        status = Status.DISPUTED if is_hard or doubts else Status.ACCEPTED
    return Verdict(status, panel, doubts, settings.theta)


def is_settled(panel: Consensus, settings: Settings) -> bool:
    """Whether more readers could add nothing: these all finished, and differ in formatting at most."""
    complete = all(reading.outcome is Outcome.COMPLETE for reading in panel.readings.values())
    return complete and panel.delta == 0 and judge(panel, settings).status is Status.ACCEPTED


def _doubts(panel: Consensus) -> tuple[str, ...]:
    """Reasons why readers that agree may all be wrong."""
    usable = [reading for reading in panel.readings.values() if reading.usable]
    coverage = max((reading.coverage for reading in usable if reading.coverage is not None), default=1.0)
    doubts = []
    if usable and all(reading.outcome is not Outcome.COMPLETE for reading in usable):
        doubts.append("no reading reaches the end of the page")
    if coverage < MIN_COVERAGE:
        doubts.append(f"the local readings account for only {coverage:.0%} of the ink")
    notes = Counter(note for reading in usable for note in reading.notes)
    return (*doubts, *(note for note, readers in notes.items() if 2 * readers > len(usable)))


def doubted_values(words: Sequence[Word], readers: int) -> tuple[str, ...]:
    """One wrong total or one lost minus ruins a page, and barely moves δ. `readers` counts the usable readings."""
    wrong = [
        word
        for word, following in zip_longest(words, words[1:])
        if word.confidence is not None and word.confidence < EVEN_CHANCE and _is_value(word, following, readers)
    ]
    return _naming(LIKELY_WRONG, [quoted(word.text) for word in wrong])


def record_doubts(errors: Sequence[str], fields: Mapping[str, Field]) -> tuple[str, ...]:
    """What holds a record back, whatever its δ. Each of its fields is a value, so even a tie does."""
    unsettled = [at for at, each in fields.items() if each.confidence is not None and each.confidence <= EVEN_CHANCE]
    return (*(f"{NOT_VALID}: {error}" for error in errors), *_naming(UNSETTLED, unsettled))


def _naming(doubt: str, names: Sequence[str]) -> tuple[str, ...]:
    """One note that lists the first of them; none if there are none."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return (f"{doubt}: {', '.join(names[:_MOST_NAMED])}{more}",) if names else ()


def _is_value(word: Word, following: Word | None, readers: int) -> bool:
    """A number, its sign or a tick box; or a word in whose place most readers have a number."""
    is_sign = word.text in _SIGNS and following is not None and is_numeric(following.text)
    with_number = sum(len(other.readers) for other in word.alternatives if any(map(is_numeric, other.text.split())))
    is_tick = spelled_out(word.text) in (TICKED, UNTICKED)
    return is_numeric(word.text) or is_sign or is_tick or 2 * with_number > readers
