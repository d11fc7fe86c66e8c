"""Transcribing a page. Its readings are near to or far from each other, and are merged unit by unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from rapidfuzz.distance import Levenshtein

from ce_core.agreement import entropy
from ce_core.agreement.aligning.anchors import broken_sentences, in_order_of
from ce_core.agreement.arrays import Bools, Floats
from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import find_words, fold
from ce_core.agreement.tasks.task import Cost, FoldedReadings, Task, edit_distance, pairwise_distances
from ce_core.model.consensus import TaskName

READER_ERROR_WEIGHT = 4
"""How much a reader's error in the profile counts against its reading, beside the distance to the others."""

_REORDERED = 0.02  # the least distance that a change of order must explain
_BROKEN_SENTENCE_WEIGHT = 0.3


@dataclass(frozen=True, kw_only=True)
class TextTask(Task):
    name: TaskName = "transcribe"
    threshold: float = 0.15
    fewest_pages: int = 15
    needs_question: bool = False
    covers_page: bool = True

    def distances(self, readings: FoldedReadings) -> Floats:
        return pairwise_distances(range(len(readings.rows)), partial(_distance, readings))

    def costs(self, readings: FoldedReadings, distances: Floats, reader_errors: Floats) -> list[Cost]:
        entropies = entropy.entropies(distances, readings.names)
        costs = entropies + _order_and_engine_doubt(readings, distances) + READER_ERROR_WEIGHT * reader_errors
        return [(cost,) for cost in costs]

    def can_splice(self, common: int, size: int, leader_size: int) -> bool:
        return common >= 0.4 * min(size, leader_size)

    def fold_words(self, words: list[str]) -> list[str]:
        return words

    def error(self, text: str, truths: Sequence[str]) -> float:
        return _character_error_rate(text, truths[0], Alphabet(raw=False))

    def reader_error(self, text: str, truths: Sequence[str]) -> float:
        """Markup counts here, since the merged text follows the best reader's layout."""
        return _character_error_rate(text, truths[0], Alphabet(raw=True))

    def right_words(self, text: str, words: list[str], truths: Sequence[str]) -> Bools:
        """A word in a block that is out of place is still right."""
        alphabet = Alphabet(raw=False)
        ours = [word if word.isalnum() else fold(word, alphabet).plain for word in words]
        truth = in_order_of(fold(" ".join(words), alphabet).string, fold(truths[0], alphabet))
        true_words = alphabet.excerpts(truth.keys, find_words(truth.keys, alphabet)[2])
        is_right = np.ones(len(words), bool)
        is_right[[edit.src_pos for edit in Levenshtein.editops(ours, true_words) if edit.tag != "insert"]] = False
        return is_right


def _distance(readings: FoldedReadings, i: int, j: int) -> float:
    """The edit distance of two rows, with their blocks in one order."""
    rows, distance = readings.rows, float(readings.edit_distances[i, j])
    i, j = sorted((i, j), key=lambda row: (len(rows[row].content), rows[row].text))
    short, long = rows[i], rows[j]
    if distance and (moved := in_order_of(short.string, long)) is not long:
        distance = min(distance, edit_distance(short.content, moved.content))
    # What a cut-off reading lacks is no disagreement, provided that two others check each other on it.
    if not readings.complete[i] and readings.complete.sum() > 1:
        distance = min(distance, edit_distance(short.content, long.content[: len(short.content)]))
    return distance


def _order_and_engine_doubt(readings: FoldedReadings, distances: Floats) -> Floats:
    """How unsure each reading's engine is, and how unusual or incoherent its order of blocks."""
    rows = readings.rows
    sizes = np.array([len(row.keys) for row in rows])
    doubt = entropy.entropies(readings.edit_distances, readings.names) + [1 - row.mean_probability for row in rows]
    if (readings.edit_distances - distances).max() > _REORDERED:
        broken = np.array([broken_sentences(row) for row in rows]) * sizes.max() / sizes
        doubt += _BROKEN_SENTENCE_WEIGHT * broken / (broken.sum() + 3)
    return doubt


def _character_error_rate(text: str, truth: str, alphabet: Alphabet) -> float:
    """Capped at 1."""
    text, truth = fold(text, alphabet).plain, fold(truth, alphabet).plain
    return min(1.0, Levenshtein.distance(text, truth, score_hint=64) / max(1, len(truth)))
