"""Readings in, merge out."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ce_core.agreement.comparison import Comparison, Options
from ce_core.agreement.merge import Merge
from ce_core.agreement.screening.screen import Screened, screen, unscreened
from ce_core.agreement.voting.merged_text import verbatim, write
from ce_core.agreement.voting.vote import tally_for_row, vote
from ce_core.model.errors import ConfigurationError
from ce_core.model.reading import Outcome, Reading

Readings = Mapping[str, str | Reading] | Sequence[str | Reading]

_CHECKED = "\0"  # the name of a text that is being verified, among its references
# An expert that lacks so many characters, and this share of the page, is taken to be cut off.
_FEWEST_OMITTED, _OMITTED_SHARE = 20, 0.05


class Omission(NamedTuple):
    """A passage that most readings have and the expert lacks. It is a loss unless it is noise or a page number."""

    text: str
    is_a_loss: bool


class CheckedExpert(NamedTuple):
    reading: Reading
    merge: Merge
    omitted: list[Omission]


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
        unwanted = self.profile.unwanted_markup if self.profile else ()
        # Equal Markdown has equal blocks. Blocks that came with their text need a vote even so.
        is_unanimous = len(set(comparison.texts.values())) == 1 and not any(each.blocks for each in readings.values())
        if self.merge == "select" or (is_unanimous and not unwanted):
            tally, merged = tally_for_row(aligned, aligned.ranking[0]), verbatim(aligned, aligned.ranking[0])
        else:
            tally = vote(aligned, self.profile.vote if self.profile else {})
            merged = write(aligned, tally.winners, unwanted)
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
        """Only the text, boxes and blocks of `text` count: its maker's word for it is no evidence."""
        claim = Reading(text.text, boxes=text.boxes, blocks=text.blocks)
        return self._check(claim, *self.screen(references, beside=text.text))

    def check_expert(self, expert: Reading, panel: Merge) -> CheckedExpert:
        """Screen the expert's reading, score it against the panel's, and find what it left out."""
        readings, texts = self._screen({**panel.readings, _CHECKED: expert})
        expert, text = readings.pop(_CHECKED), texts.pop(_CHECKED, "")
        checked = self._check(Reading(text, blocks=expert.blocks), readings, texts)
        if not (self.task.covers_page and expert.usable and expert.outcome is Outcome.COMPLETE and texts):
            return CheckedExpert(expert, checked, [])
        much = max(_FEWEST_OMITTED, _OMITTED_SHARE * len(panel.merged.text))
        if 2 * (checked.aligned.rests[0] >= much).sum() > len(texts):
            return CheckedExpert(_stopped_early(expert), checked, [])
        omitted = list(self._agreed_but_not_in(text, panel))
        if sum(len(each.text) for each in omitted) >= much:
            expert = replace(expert, outcome=Outcome.TRUNCATED, reason="left out part of the page")
        return CheckedExpert(expert, checked, omitted)

    def screen(self, given: Readings, beside: str | None = None) -> Screened:
        """Text that stands `beside` the readings may confirm them, but is not screened itself."""
        by_name = named(given)
        self.check_readers(by_name)
        readings, texts = self._screen(by_name | ({_CHECKED: Reading(beside)} if beside else {}))
        readings.pop(_CHECKED, None)
        texts.pop(_CHECKED, None)
        return Screened(readings, texts)

    def _agreed_but_not_in(self, text: str, panel: Merge) -> Iterator[Omission]:
        """The passages that `text` leaves out, although most readings hold most of their words."""
        merged, starts, is_held = panel.merged.text, panel.words.starts, panel.is_held_by_most()
        by_edits = replace(self, metric="edit", embed=None, profile=None)  # only the alignment is wanted
        for start, end in by_edits._check(Reading(merged), {"": Reading(text)}, {"": text}).omissions_of(""):
            own, passage = slice(bisect_left(starts, start), bisect_left(starts, end)), merged[start:end]
            if is_held[own].mean() > 0.5 and any(map(str.isalnum, passage)):
                is_noise = all(word.doubtful for word in panel.consensus.words[own])
                lines = merged.strip().splitlines()
                is_a_page_number = passage.isdecimal() and passage in (lines[0].strip(), lines[-1].strip())
                yield Omission(passage, not (is_noise or is_a_page_number))

    def _screen(self, readings: dict[str, Reading]) -> Screened:
        return unscreened(readings) if self.raw else screen(readings, self.task)

    def _check(self, text: Reading, readings: dict[str, Reading], texts: dict[str, str]) -> Merge:
        """`text` unchanged, as the first row. No profile is used, since none knows the maker of this text."""
        if not texts:
            return self._alone(_CHECKED, text.text, readings)
        comparison = Comparison(self, {_CHECKED: text.text, **texts}, {_CHECKED: text, **readings})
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


def named(given: Readings) -> dict[str, Reading]:
    if isinstance(given, str | bytes | Reading):
        raise ConfigurationError("readings must be a list, or a dict by reader's name, even if there is only one")
    by_name = given if isinstance(given, Mapping) else {str(at): reading for at, reading in enumerate(given)}
    for name, reading in by_name.items():
        if not isinstance(name, str) or not isinstance(reading, str | Reading):
            raise ConfigurationError(
                f"reading {name!r} needs a string as its name, and a string or a Reading as its value"
            )
    return {name: Reading(reading) if isinstance(reading, str) else reading for name, reading in by_name.items()}
