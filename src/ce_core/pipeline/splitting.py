"""Where one record ends and the next begins, in a file that holds several. The readers vote on each boundary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ce_core.agreement.records.values import key_of
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.json_text import dumps, written
from ce_core.model.page import PageResult, Status


@dataclass
class Run:
    """The pages of one record.

    Attributes:
        key: The value of the field that tells records apart, as values are compared; empty until a page has it.
        last_read: By reader, the last key that it read on these pages.
        doubts: Those on the run's boundaries.
    """

    pages: list[PageResult] = field(default_factory=list)
    key: str = ""
    last_read: dict[str, str] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)


def runs_of(pages: Iterable[PageResult], split_by: str | None) -> Iterator[Run]:
    """The runs in order. A run is given once the next is complete, since a later page may still cast doubt on it."""
    runs: list[Run] = []
    for page in pages:
        if runs and (page.source != (last := runs[-1].pages[-1]).source or page.index <= last.index):
            yield from runs
            runs = []
        runs = runs or [Run()]
        if split_by and page.status not in (Status.BLANK, Status.FAILED):
            _split(runs, page, split_by)
        runs[-1].pages.append(page)
        finished = len(runs) if page.index == page.total_pages - 1 else max(0, len(runs) - 2)
        yield from runs[:finished]
        del runs[:finished]
    yield from runs


def _split(runs: list[Run], page: PageResult, split_by: str) -> None:
    """Start a new run if the page begins a record. A doubtful boundary holds back the records on both sides."""
    run, (key, keys) = runs[-1], _keys_on(page, split_by)
    if run.key:
        starts, reason = _vote(run, page, key, keys)
        affected = [run, Run()] if starts else [run]
        if starts and any(doubt.cause is Cause.UNPRINTED_FIELD and split_by in doubt.fields for doubt in page.doubts):
            reason = f"its {split_by} is not in the print"
        elif starts and run.pages[-1].status is Status.FAILED:
            reason = "the page before could not be read"
        elif starts and len(runs) > 1 and runs[-2].key == key:
            reason, affected = f"{split_by} is {dumps(page.fields[split_by].value)} again", [runs[-2], *affected]
        for each in affected if reason else ():
            each.doubts.append(Doubt(Cause.BOUNDARY, reason, page=page.index))
        runs += affected[-1:] if starts else []
    runs[-1].key = runs[-1].key or key
    runs[-1].last_read |= {name: own for name, own in keys.items() if own}


def _keys_on(page: PageResult, split_by: str) -> tuple[str, dict[str, str]]:
    """The merged key, and each reader's own. If the expert rewrote the page, only its key counts."""
    found = page.fields.get(split_by)
    key = key_of(written(found.value)) if found and found.value not in (None, "") else ""
    others = found.alternatives if found and page.status is not Status.CORRECTED else ()
    return key, dict.fromkeys(page.weights, key) | {name: key_of(each.text) for each in others for name in each.readers}


def _vote(run: Run, page: PageResult, key: str, keys: dict[str, str]) -> tuple[bool, str]:
    """Whether the page starts a record, and why that is doubtful if it is.

    A reader that repeats its own misreading votes for going on. A new record needs most readers behind one value, or
    else no reader that saw the old value.
    """
    votes: dict[str, float] = defaultdict(float)
    for name, own in keys.items():
        votes[run.key if own and own == run.last_read.get(name) else own] += page.weights.get(name, 0)
    half = sum(votes.values()) / 2 + 1e-9
    if votes[run.key] + votes[""] > half:
        return False, ""
    if key not in ("", run.key) and votes[key] > half:
        return True, ""
    return key not in ("", run.key) and not votes[run.key], "the readers differ on the field that tells records apart"
