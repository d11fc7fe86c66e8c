"""Corrections files, as the pairs that calibration takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ce_core.agreement.records.replies import is_a_record
from ce_core.agreement.tasks import ANSWER, TEXT, Task, task_for
from ce_core.model.correction import Correction
from ce_core.model.errors import InputError
from ce_core.model.reading import Reading
from ce_core.storage.files import load_lines
from ce_core.storage.results import load_results

Pair = tuple[Mapping[str, str | Reading], str | list[str]]


def load_pairs(files: Sequence[Path], results: Sequence[Path]) -> tuple[Task, list[Pair]]:
    """Only wholly checked pages count. Of two corrections of one page, the later holds.

    One without readings takes them from `results`.
    """
    corrections: dict[object, tuple[Path, Correction]] = {}
    for file in files:
        for correction in load_lines(file, Correction):
            key = (correction.source, correction.index, correction.question) if correction.source else object()
            if correction.truth is not None:  # a few settled words say nothing of the rest
                corrections[key] = file, correction
            elif correction.withdrawn:  # the earlier truth is taken back, or has a word that is
                corrections.pop(key, None)
    stored: dict[object, Mapping[str, Reading]] = {
        key: page.readings
        for path in results
        for page in load_results(path)
        if (key := (page.source, page.index, page.question)) in corrections
    }

    pairs: list[Pair] = []
    tasks: set[Task] = set()
    for key, (file, correction) in corrections.items():
        if correction.truth is None or not (correction.truth or correction.readings or stored.get(key)):
            continue  # a blank page was shown to no reader
        if not correction.readings and key not in stored:
            which = f"{correction.source} with index {correction.index}" if correction.source else "without a source"
            advice = "the results have no such page" if results else "add them, or give --results"
            raise InputError(str(file), f"the correction {which} has no readings; {advice}")
        is_record = isinstance(correction.truth, str) and is_a_record(correction.truth)  # calibration sees that itself
        tasks.add(
            TEXT if is_record else ANSWER if isinstance(correction.truth, list) else task_for(correction.question)
        )
        if len(tasks) > 1:
            raise InputError(str(file), "it mixes pages with answers to questions; give each kind a profile of its own")
        pairs.append((correction.readings or stored[key], correction.truth))
    return tasks.pop() if tasks else TEXT, pairs
