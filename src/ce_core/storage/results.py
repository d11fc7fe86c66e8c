"""Stored results: JSON Lines, one `PageResult` a line, or Parquet with that line in a column."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path

from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import InputError, needs_extra
from ce_core.model.page import PageResult
from ce_core.storage.files import load_lines, parse
from ce_core.storage.output import writing


def save_results(pages: Iterable[PageResult], path: str | PathLike[str]) -> None:
    """Write each page as it arrives, so that an interrupted run keeps what it had read.

    A file that exists is replaced only at the end; until then the pages are in `NAME.partial`. A page that failed
    keeps the result that the file had for it.
    """
    with writing(path) as output:
        earlier = EarlierResults(output.earlier)
        for page in pages:
            output.write(earlier.unless_failed(page).model_dump_json() + "\n")


def load_results(path: str | PathLike[str]) -> Iterator[PageResult]:
    """Stored pages, lazily: a file from `save_results` or `ce-ocr read`, or a folder from `read_on_ray`."""
    path = Path(path)
    files = sorted([*path.glob("*.jsonl"), *path.glob("*.parquet")]) if path.is_dir() else [path]
    if not files:
        raise InputError(str(path), "the folder holds no .jsonl or .parquet files")
    for file in files:
        yield from _load_parquet(file) if file.suffix == ".parquet" else load_lines(file, PageResult)


def _load_parquet(path: Path) -> Iterator[PageResult]:
    with needs_extra("ray"):
        from pyarrow import ArrowException, parquet
    try:
        results = parquet.read_table(path, columns=["result"])["result"]
    except (OSError, ArrowException) as error:
        raise InputError(str(path), "not a Parquet file of results, with a `result` column") from error
    for number, json in enumerate(results, 1):
        yield parse(json.as_py(), PageResult, f"{path}, row {number}")


class EarlierResults:
    """The results in a file that is being replaced, which stand in for the pages that can't be read this time.

    Nothing is loaded until a page fails, and then only each line's offset.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path

    def unless_failed(self, page: PageResult) -> PageResult:
        """The result; or if any of its pages failed, the earlier result for the same pages where there is one."""
        if not page.failed_pages:
            return page
        place = self._places[page.source].get((page.index, page.question))
        earlier = None if place is None else self._load(place)
        return earlier if earlier and (earlier.pages, earlier.total_pages) == (page.pages, page.total_pages) else page

    def of_file(self, source: str) -> Iterator[PageResult]:
        return map(self._load, self._places[source].values())

    @cached_property
    def _places(self) -> dict[str, dict[tuple[int, str | None], int]]:
        places: dict[str, dict[tuple[int, str | None], int]] = defaultdict(dict)
        if self._path:
            with self._path.open("rb") as file:
                for line in file:
                    with suppress(InputError):  # the earlier file need not hold results at all
                        if not (page := self._parse(line)).failed_pages:
                            places[page.source][page.index, page.question] = file.tell() - len(line)
        return places

    def _load(self, place: int) -> PageResult:
        assert self._path
        with self._path.open("rb") as file:
            file.seek(place)
            page = self._parse(file.readline())
        return page.with_doubts([*page.doubts, Doubt(Cause.EARLIER_RUN, holds=False)])

    def _parse(self, line: bytes) -> PageResult:
        return parse(line.decode("utf-8-sig", errors="replace"), PageResult, str(self._path))
