"""The training pages. Each is kept on disk under the hash of its source, so a stopped run can go on."""

import gzip
import logging
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from ce_core.pages.source import open_source
from training import typesetters
from training.author import make_document
from training.document import Dice, Document
from training.examples import Example, bookmarked_example, printed_page, typeset_example
from training.latex import as_latex
from training.manuals import BOOKMARKED, read_manuals
from training.scans import read_as_a_scan
from training.web import as_one_page, as_running_text

log = logging.getLogger("training")
Stored = TypeVar("Stored")

_WRITERS = {"latex": as_latex, "libreoffice": as_running_text}  # Chromium sets all other documents
DOCUMENTS = {
    "chromium": 2200,
    "ledgers": 200,
    "notes": 400,
    "statements": 300,
    "memos": 450,
    "brochures": 150,
    "notices": 300,
    "audits": 150,
    "latex": 200,
    "libreoffice": 100,
    "bulletins": 100,
}
_MOST_PAGES = 3  # of one document
_AT_ONCE = 50  # documents
_SCANNED = 8  # one in so many documents is also read as a scan
_BOOKMARKED_PAGES = 25  # of each real file


@dataclass(frozen=True)
class Cache:
    folder: Path

    def path(self, *key: object) -> Path:
        return self.folder / f"{sha256(repr(key).encode()).hexdigest()[:20]}.pickle"

    def store(self, path: Path, value: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(value))
        path.with_suffix(".part").replace(path)

    def get(self, make: Callable[[], Stored], *key: object) -> Stored:
        if not (path := self.path(*key)).exists():
            self.store(path, value := make())
            return value
        return load(path)


def load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def batches(documents: Mapping[str, int]) -> list[tuple[str, range]]:
    """A typesetter, and the numbers of the documents that it gets in one run."""
    return [
        (name, range(count)[start : start + _AT_ONCE])
        for name, count in documents.items()
        for start in range(0, count, _AT_ONCE)
    ]


def build(batch: tuple[str, range], seed: int, cache: Cache) -> list[Path]:
    """For each document of a batch, the file that has its examples."""
    (typesetter, numbers), manuals = batch, cache.get(read_manuals, "manuals")
    paths, missing = [], []
    for number in numbers:
        document = make_document(f"{seed}/{typesetter}/{number}", typesetter, manuals)
        source = _WRITERS.get(typesetter, as_one_page)(document)
        is_scanned = number % _SCANNED == 0 and not document.is_right_to_left
        paths.append(cache.path(source, document.truths, is_scanned))
        missing += [(paths[-1], document, source, is_scanned)] * (not paths[-1].exists())
    if missing:
        with TemporaryDirectory() as folder:
            typeset = getattr(typesetters, typesetter, typesetters.chromium)(
                [source for _, _, source, _ in missing], Path(folder)
            )
            for (path, document, _, is_scanned), (pdf, pages) in zip(missing, typeset, strict=True):
                cache.store(path, list(_examples(pdf, pages, document, Dice(path.name) if is_scanned else None)))
        log.info("%s: documents %d to %d", typesetter, numbers[0], numbers[-1])
    return paths


def _examples(pdf: Path, pages: list[int] | None, document: Document, scanner: Dice | None) -> Iterator[Example]:
    if not pdf.exists():
        log.warning("a document could not be typeset")
        return
    with open_source(pdf) as source:
        for index in pages or range(min(_MOST_PAGES, source.page_count)):
            if page := printed_page(source, index):
                # Chromium's sheets come from many documents, so their file has no body text of its own.
                is_first = bool(document.head) and not (index and pages is None)
                page = replace(page, body_size=document.look.size, is_first=is_first)
                yield (example := typeset_example(page, document.truths))
                if scanner and example.truths and (pages or not index):
                    yield read_as_a_scan(example, source.render(index).pixels, scanner)


def bookmarked(cache: Cache) -> Iterator[Path]:
    for manual in BOOKMARKED:
        if not (path := cache.path(manual, _BOOKMARKED_PAGES)).exists():
            with open_source(gzip.decompress(manual.read_bytes()) if manual.suffix == ".gz" else manual) as source:
                indices = range(1, source.page_count, max(1, source.page_count // _BOOKMARKED_PAGES))
                pages = filter(None, (printed_page(source, index) for index in indices))
                cache.store(path, [bookmarked_example(page) for page in pages if page.bookmarks])
        yield path
