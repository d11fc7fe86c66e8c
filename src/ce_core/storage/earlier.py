"""The pages of a results file that is being replaced, for those that can't be read this time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import InputError
from ce_core.model.page import PageResult
from ce_core.storage.files import parse


class EarlierResults:
    """Nothing is loaded until a page fails, and then only each line's place."""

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
