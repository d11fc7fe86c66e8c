"""The reader for a folder of stored OCR."""

from functools import lru_cache
from os import PathLike
from pathlib import Path

from ce_core.model.errors import ConfigurationError, InputError
from ce_core.model.reading import Outcome, Reading
from ce_core.pages.image import PageImage
from ce_core.readers.imported.catalogue import Catalogue
from ce_core.readers.protocol import Reader
from ce_core.storage.ocr_files.formats import SUFFIXES, load_pages


def imported(folder: str | PathLike[str], *, name: str | None = None) -> Reader:
    """The hOCR, ALTO, PAGE XML, Tesseract TSV or plain text in a folder, as a reader that costs nothing.

    Args:
        folder: Its files are matched to scans by name and page. End it with a pattern, as in `ocr/*.hocr`, to take
            only some.
        name: The reader's name in results and profiles; by default the folder's.
    """
    path = Path(folder).expanduser().absolute()
    path, pattern = (path.parent, path.name) if "*" in path.name else (path, "*")
    if not path.is_dir():
        raise ConfigurationError(f"{folder} is not a folder of OCR files")
    files = [file for file in path.rglob(pattern) if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")]
    if not files:
        raise ConfigurationError(f"{folder} holds no OCR files, whose names end in {', '.join(SUFFIXES)}")
    return Imported(name or path.name, Catalogue(filter(Path.is_file, files)))


class Imported:
    identity = None  # the files may change, and cost nothing to read again
    kind = "stored"
    local = True

    def __init__(self, name: str, catalogue: Catalogue) -> None:
        self.name, self._catalogue = name, catalogue

    def check_source(self, source: str, total_pages: int) -> None:
        found = self._catalogue.files_of(source)
        if isinstance(found, Path):
            _pages(found, source, total_pages)
            return
        for index, file in found.items():
            if index >= total_pages:
                raise InputError(source, f"{file} is for page {index + 1}, but the scan has {total_pages}")
            _pages(file, source, 1)

    def read(self, image: PageImage, prompt: str) -> Reading:
        if origin := image.origin:
            found = self._catalogue.files_of(origin.source)
            if isinstance(found, Path):
                return _pages(found, origin.source, origin.total_pages)[origin.index]
            if origin.index in found:
                return _pages(found[origin.index], origin.source, 1)[0]
        return Reading(outcome=Outcome.SKIPPED, reason="there is no file for this page")


def _pages(file: Path, source: str, expected: int) -> list[Reading]:
    try:
        pages = _load(file, file.stat().st_mtime_ns)
    except (InputError, OSError) as error:
        raise InputError(source, f"its OCR can't be used: {error}") from error
    if len(pages) != expected:
        raise InputError(source, f"{file} has {len(pages)} page(s), where {expected} are expected")
    return pages


@lru_cache(maxsize=8)
def _load(file: Path, modified: int) -> list[Reading]:
    """A file of many pages is parsed once, and not once a page."""
    return load_pages(file)
