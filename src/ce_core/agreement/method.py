"""Readings in, merge out."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ce_core.agreement.comparison import Comparison
from ce_core.agreement.entropy import Aggregate
from ce_core.agreement.merge import Merge
from ce_core.agreement.options import MergeMode, Metric, Options
from ce_core.agreement.screening.screen import Screened, screen, unscreened
from ce_core.agreement.semantic import Embed
from ce_core.agreement.tasks import task_named
from ce_core.agreement.voting.aligned import is_much
from ce_core.agreement.voting.merged_text import verbatim, write
from ce_core.agreement.voting.vote import tally_for_row, vote
from ce_core.model.box import Placed
from ce_core.model.consensus import Consensus, TaskName
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Outcome, Reading
from ce_core.storage.ocr_files.formats import page_in
from ce_core.storage.profile import Profile

Readings = Mapping[str, str | Reading] | Sequence[str | Reading]

_CHECKED = "\0"  # the name of a text that is being verified, among its references


class CheckedExpert(NamedTuple):
    reading: Reading
    merge: Merge
    omitted: list[str]


@dataclass(frozen=True, kw_only=True)
class Method(Options):
    """What can be done with a set of options."""

    def compare(self, given: Readings) -> Comparison:
        readings, texts = self.screen(given)
        return Comparison(self, texts, readings)

    def combine(self, comparison: Comparison) -> Merge:
        """Merge the readings, by a vote or by selecting one."""
        readings, names = dict(comparison.readings), comparison.names
        if len(names) < 2:
            name = names[0] if names else _CHECKED
            return self._alone(name, comparison.texts.get(name, ""), readings)
        aligned = comparison.aligned(comparison.ranking(self.profile))
        for name in np.array(names, object)[aligned.stopped_early]:
            readings[name] = _stopped_early(readings[name])
        if self.merge == "select":
            tally, merged = tally_for_row(aligned, aligned.ranking[0]), verbatim(aligned, aligned.ranking[0])
        else:
            tally = vote(aligned, self.profile.vote if self.profile else {})
            merged = write(aligned, tally.winners, self.profile.unwanted_markup if self.profile else ())
        return Merge(
            aligned=aligned,
            tally=tally,
            merged=merged,
            readings=readings,
            weights=dict(zip(names, comparison.weights.tolist(), strict=True)),
            entropies=dict(zip(names, comparison.entropies.tolist(), strict=True)),
            delta=comparison.delta,
            profile=self.profile,
        )

    def verify(self, text: Reading, references: Readings) -> Merge:
        """Only the text and boxes of `text` count: its maker's word for it is no evidence."""
        return self._check(text.text, *self.screen(references, beside=text.text), boxes=text.boxes)

    def check_expert(self, expert: Reading, panel: Merge) -> CheckedExpert:
        """Screen the expert's reading, score it against the panel's, and find what it left out."""
        readings, texts = self._screen({**panel.readings, _CHECKED: expert})
        expert, text = readings.pop(_CHECKED), texts.pop(_CHECKED, "")
        checked = self._check(text, readings, texts)
        if not (self.task.covers_page and expert.usable and expert.outcome is Outcome.COMPLETE and texts):
            return CheckedExpert(expert, checked, [])
        if 2 * checked.aligned.outruns[0].sum() > len(texts):
            return CheckedExpert(_stopped_early(expert), checked, [])
        omitted = self._agreed_but_not_in(text, panel)
        if is_much(sum(map(len, omitted)), len(panel.merged.text)):
            expert = replace(expert, outcome=Outcome.TRUNCATED, reason="left out part of the page")
        return CheckedExpert(expert, checked, omitted)

    def screen(self, given: Readings, beside: str | None = None) -> Screened:
        """Text that stands `beside` the readings may confirm them, but is not screened itself."""
        named = _named(given)
        self.check_readers(named)
        readings, texts = self._screen(named | ({_CHECKED: Reading(beside)} if beside else {}))
        readings.pop(_CHECKED, None)
        texts.pop(_CHECKED, None)
        return Screened(readings, texts)

    def _agreed_but_not_in(self, text: str, panel: Merge) -> list[str]:
        """The passages that `text` leaves out, although most readings hold most of their words."""
        merged, starts, is_held = panel.merged.text, panel.words.starts, panel.is_held_by_most()
        by_edits = replace(self, metric="edit", embed=None, profile=None)  # only the alignment is wanted
        return [
            merged[start:end]
            for start, end in by_edits._check(merged, {"": Reading(text)}, {"": text}).omissions_of("")
            if (held := is_held[bisect_left(starts, start) : bisect_left(starts, end)]).sum() * 2 > len(held)
            and any(map(str.isalnum, merged[start:end]))
        ]

    def _screen(self, readings: dict[str, Reading]) -> Screened:
        return unscreened(readings) if self.raw else screen(readings, self.task)

    def _check(
        self, text: str, readings: dict[str, Reading], texts: dict[str, str], boxes: tuple[Placed, ...] = ()
    ) -> Merge:
        """`text` unchanged, as the first row. No profile is used, since none knows the maker of this text."""
        if not texts:
            return self._alone(_CHECKED, text, readings)
        comparison = Comparison(self, {_CHECKED: text, **texts}, {_CHECKED: Reading(text, boxes=boxes), **readings})
        aligned = replace(comparison.aligned(tuple(range(len(texts) + 1))), may_stop_early=False)
        distances, shares = comparison.distances[0, 1:], aligned.shares[1:]
        return Merge(
            aligned=aligned,
            tally=tally_for_row(aligned, 0),
            merged=verbatim(aligned, 0),
            readings=readings,
            weights=dict(zip(texts, (shares / shares.sum()).tolist(), strict=True)),
            entropies=dict(zip(texts, distances.tolist(), strict=True)),
            delta=float(np.average(distances, weights=shares)),
        )

    def _alone(self, name: str, text: str, readings: dict[str, Reading]) -> Merge:
        """Nothing can be said for or against a text that stands alone."""
        aligned = Comparison(self, {name: text}, {name: readings.get(name, Reading(text))}).aligned((0,))
        return Merge(
            aligned=aligned,
            tally=tally_for_row(aligned, 0),
            merged=verbatim(aligned, 0),
            readings=readings,
            weights={name: 1.0 for name, reading in readings.items() if reading.usable},
        )


def _stopped_early(reading: Reading) -> Reading:
    return replace(reading, outcome=Outcome.TRUNCATED, reason="stopped early")


def _named(given: Readings) -> dict[str, Reading]:
    if isinstance(given, str | bytes | Reading):
        raise ConfigurationError("readings must be a list, or a dict by reader's name, even if there is only one")
    named = given if isinstance(given, Mapping) else {str(at): reading for at, reading in enumerate(given)}
    for name, reading in named.items():
        if not isinstance(name, str) or not isinstance(reading, str | Reading):
            raise ConfigurationError(
                f"reading {name!r} needs a string as its name, and a string or a Reading as its value"
            )
    return {name: Reading(reading) if isinstance(reading, str) else reading for name, reading in named.items()}


def consensus(
    readings: Readings,
    *,
    task: TaskName = "transcribe",
    merge: MergeMode = "vote",
    metric: Metric = "edit",
    embed: Embed | None = None,
    aggregate: Aggregate = "mean_distance",
    raw: bool = False,
    profile: Profile | None = None,
) -> Consensus:
    """Merge several readings of one page, and say how far to trust the result.

    Args:
        readings: Strings or `Reading`s, in a list or by reader's name. `model` and `model#2` are samples of one model.
        task: "answer" is for short, freely worded replies.
        merge: "vote" on each character, or "select" the whole reading that is closest to the others.
        metric: Distance by "edit" operations, or by "semantic" embeddings.
        embed: For the semantic metric, in place of the default model.
        aggregate: δ as the "mean_distance", or as the entropy of a grid: "sum", "max" or "mean".
        raw: Compare the strings as they are, without tidying, folding or screening.
        profile: What `calibrate` learned about these readers.
    """
    method = Method(
        task=task_named(task), merge=merge, metric=metric, embed=embed, aggregate=aggregate, raw=raw, profile=profile
    )
    return method.combine(method.compare(readings)).consensus


def verify(
    text: str,
    references: Readings,
    *,
    task: TaskName = "transcribe",
    metric: Metric = "edit",
    embed: Embed | None = None,
    raw: bool = False,
) -> Consensus:
    """Score `text` against reference readings, leaving it unchanged. Each may be a page of hOCR, ALTO, PAGE or TSV.

    δ is its mean distance to them, and `entropies` holds each distance. The options are those of `consensus`.
    """
    method = Method(task=task_named(task), metric=metric, embed=embed, raw=raw)
    readings = {
        name: each if raw or each.boxes else replace(each, text=page_in(each.text).text)
        for name, each in _named(references).items()
    }
    return method.verify(Reading(text) if raw and isinstance(text, str) else page_in(text), readings).consensus
