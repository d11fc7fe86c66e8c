"""Typesets the training pages, fits the model, and checks it on pages that it never saw."""

import argparse
import gc
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from ce_core.structure.blocks import find_blocks
from ce_core.structure.model import MODEL_FILE, Model
from training.confidence import Verdict, lessons_on_confidence, print_report, verdicts_on
from training.corpus import DOCUMENTS, Cache, batches, bookmarked, build, log
from training.document import Dice
from training.fit import TREES, Arrays, fit_regression, fit_trees
from training.manuals import read_manuals
from training.teacher import Lesson, Teacher
from training.variants import variants

Result = TypeVar("Result")

_AT_ONCE = 50  # documents whose lessons are stored together
# A change to this code outdates the stored lessons, or the stored trees.
_OWN = [Path(__file__).with_name(f"{name}.py") for name in ("clutter", "scans", "variants", "teacher", "__main__")]
_CODE = [path.read_bytes() for path in [*sorted(MODEL_FILE.parent.glob("*.py")), *_OWN]]
_FIT = Path(__file__).with_name("fit.py").read_bytes()


def _gathered(lessons: Iterable[tuple[str, Lesson]]) -> dict[str, Lesson]:
    by_question = defaultdict(list)
    for question, lesson in lessons:
        by_question[question].append(lesson)
    return {question: Lesson.joined(own) for question, own in by_question.items()}


def _taught(paths: Sequence[Path]) -> Iterator[tuple[str, Lesson]]:
    dice = Dice(paths[0].name)
    for example, weight in variants(paths):
        find_blocks(example.page, teacher := Teacher(example.truths, weight, dice))
        yield from teacher.lessons


def lessons_for_trees(paths: Sequence[Path], cache: Cache) -> dict[str, Lesson]:
    return cache.get(lambda: _gathered(_taught(paths)), paths, _CODE)


def lessons_for_confidence(paths: Sequence[Path], arrays: Arrays) -> dict[str, Lesson]:
    return _gathered(each for example, _ in variants(paths) for each in lessons_on_confidence(example, Model(arrays)))


def verdicts(paths: Sequence[Path], arrays: Arrays) -> list[Verdict]:
    return [each for example, _ in variants(paths) for each in verdicts_on(example, Model(arrays))]


def stored_trees(question: str, lesson: Lesson, seed: int, cache: Cache) -> Arrays:
    log.info("%s: %d cases", question, len(lesson.matrix))
    key = lesson.names, [sha256(np.ascontiguousarray(each)).hexdigest() for each in lesson[1:]], seed, _FIT
    return cache.get(partial(fit_trees, question, lesson, seed), *key)


def _named(questions: Iterable[str], fitted: Iterable[Arrays]) -> Arrays:
    pairs = zip(questions, fitted, strict=True)
    return {f"{question}.{part}": values for question, arrays in pairs for part, values in arrays.items()}


def train(documents: Mapping[str, int], seed: int, cache: Cache, output: Path, pool: Executor) -> None:
    def in_batches(work: Callable[[Sequence[Path]], Result], paths: Sequence[Path]) -> Iterator[Result]:
        return pool.map(work, [paths[start : start + _AT_ONCE] for start in range(0, len(paths), _AT_ONCE)])

    def gathered(work: Callable[[Sequence[Path]], dict[str, Lesson]], paths: Sequence[Path]) -> dict[str, Lesson]:
        return _gathered(each for lessons in in_batches(work, paths) for each in lessons.items())

    cache.get(read_manuals, "manuals")
    paths = list(chain.from_iterable(pool.map(partial(build, seed=seed, cache=cache), batches(documents))))
    # Whole documents are held out: an eighth for the confidence, and a sixteenth for the report.
    for_confidence, for_report = paths[1::8], paths[3::16]
    held_out = {*for_confidence, *for_report}
    for_trees = [*(path for path in paths if path not in held_out), *bookmarked(cache)]
    lessons = gathered(partial(lessons_for_trees, cache=cache), for_trees)
    arrays = _named(TREES, pool.map(partial(stored_trees, seed=seed, cache=cache), TREES, map(lessons.pop, TREES)))
    lessons = gathered(partial(lessons_for_confidence, arrays=arrays), for_confidence)
    arrays |= _named(lessons, map(fit_regression, lessons.values()))
    np.savez_compressed(output, **arrays)
    log.info("wrote %s", output)
    print_report(chain.from_iterable(in_batches(partial(verdicts, arrays=arrays), for_report)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--share", type=float, default=1, help="of the usual number of pages")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--cache", type=Path, default=Path("build/training"))
    parser.add_argument("--output", type=Path, default=MODEL_FILE)
    given = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    gc.set_threshold(200_000)  # pages are millions of small objects without cycles
    documents = {name: round(count * given.share) for name, count in DOCUMENTS.items()}
    with ProcessPoolExecutor(given.workers) as pool:
        train(documents, given.seed, Cache(given.cache), given.output, pool)


if __name__ == "__main__":
    main()
