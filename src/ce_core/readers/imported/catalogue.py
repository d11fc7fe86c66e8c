"""Which file of a folder holds which page of a scan."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath

from ce_core.model.errors import InputError

_KINDS = re.compile(r"[._-](?:alto|hocr|page|ocr)$", re.I)  # as in scan.alto.xml
_NUMBERED = re.compile(r"(?P<name>.*?)(?:^|[._ -])(?:p(?:age|g)?[._ -]?)?(?P<number>\d{1,6})", re.I)


class Catalogue:
    """For `scan.pdf`: one file `scan.*` or `scan.pdf.*`, or a file a page, as `scan_0001.*` or `scan/1.*`."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._whole: dict[str, list[Path]] = defaultdict(list)
        self._paged: dict[str, list[tuple[Path, int, Path]]] = defaultdict(list)
        for file in sorted(files):
            for stem in {file.stem, _KINDS.sub("", file.stem)}:
                self._whole[stem.casefold()].append(file)
                if found := _NUMBERED.fullmatch(stem):
                    name, folder = (
                        (found["name"], file.parent) if found["name"] else (file.parent.name, file.parent.parent)
                    )
                    self._paged[name.casefold()].append((folder, int(found["number"]), file))

    def files_of(self, source: str) -> Path | dict[int, Path]:
        """The file with all of a source's pages; else the file for each page's index, as far as there are any."""
        scan = PurePath(source)
        for name in (scan.name.casefold(), scan.stem.casefold()):
            if whole := self._whole.get(name):
                nearest = _nearest({file.parent for file in whole}, scan)
                return _only([file for file in whole if file.parent in nearest], source)
        paged = self._paged.get(scan.name.casefold()) or self._paged.get(scan.stem.casefold(), [])
        nearest = _nearest({folder for folder, _, _ in paged}, scan)
        pages = defaultdict(list)
        for folder, number, file in paged:
            if folder in nearest:
                pages[number].append(file)
        first = 0 if 0 in pages else 1
        return {number - first: _only(files, source) for number, files in pages.items()}


def _nearest(folders: set[Path], scan: PurePath) -> set[Path]:
    """Those whose names end most like the scan's own folder, as ocr/1907 does for scans/1907."""

    def shared(folder: Path) -> int:
        pairs = zip(reversed(folder.parts), reversed(Path(scan).absolute().parent.parts), strict=False)
        return [*(ours == theirs for ours, theirs in pairs), False].index(False)

    most = max(map(shared, folders), default=0)
    return {folder for folder in folders if shared(folder) == most}


def _only(files: list[Path], source: str) -> Path:
    if len(files) > 1:
        advice = f"import one kind, as with {files[0].parent / '*'}{files[0].suffix}"
        raise InputError(source, f"both {files[0]} and {files[1]} could be its OCR; {advice}")
    return files[0]
