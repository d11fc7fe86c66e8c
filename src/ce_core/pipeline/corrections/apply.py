"""Finding each page's corrections, and reporting those that can't be applied."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from ce_core.agreement.editing import applied
from ce_core.agreement.records.schema import Schema
from ce_core.model.correction import Correction
from ce_core.model.errors import ConfigurationError, InputError
from ce_core.model.page import PageResult
from ce_core.model.text import quoted
from ce_core.pipeline.corrections.fitting import conflict, rebased
from ce_core.pipeline.corrections.records import corrected_record
from ce_core.pipeline.corrections.settling import with_edits, with_truth
from ce_core.storage.files import load_lines

log = logging.getLogger("ce_core")

CorrectionFiles: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]
_Key: TypeAlias = tuple[str | None, int, str | None]

_NOT_APPLIED = "a correction was not applied"


def apply_corrections(
    pages: Iterable[PageResult], corrections: CorrectionFiles, *, on_error: Callable[[InputError], object] | None = None
) -> Iterator[PageResult]:
    """The pages, lazily, with what people corrected.

    Args:
        corrections: One file from the review page, or several with the latest last.
        on_error: Gets each correction whose text has since changed, or whose page is not there. By default a warning
            is logged. The page's `notes` tell of it too.
    """
    loaded, report = Corrections(corrections), on_error or _warn

    def corrected() -> Iterator[PageResult]:
        unused = dict(loaded.by_page)
        for page in pages:
            unused.pop(_key(page), None)
            yield loaded.applied_to(page, report)
        for first, *_ in unused.values():
            report(
                InputError(
                    first.source or "a line with no source",
                    f"{_NOT_APPLIED}: the results have no page {first.index + 1} of it",
                )
            )

    return corrected()


class Corrections:
    """The lines of corrections files, by page. They are read once, when this is made."""

    def __init__(self, files: CorrectionFiles) -> None:
        paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
        self.by_page: dict[_Key, list[Correction]] = defaultdict(list)
        digest = hashlib.sha256()
        for path in paths:
            if not isinstance(path, str | PathLike):
                raise ConfigurationError(f"corrections must be a file or a list of files, not {path!r}")
            for line in load_lines(Path(path).expanduser(), Correction):
                digest.update(line.model_dump_json().encode())
                _add(line, self.by_page[_key(line)])
        self._digest = digest.hexdigest()

    def applied_to(
        self, page: PageResult, report: Callable[[InputError], object] | None = None, schema: Schema | None = None
    ) -> PageResult:
        """A record is validated anew: by `schema` if that is given, else by the JSON Schema that it holds."""
        if not (lines := self.by_page.get(_key(page))):
            return page
        page = page.model_copy(
            update={"notes": tuple(note for note in page.notes if not note.startswith(_NOT_APPLIED))}
        )
        causes: list[str] = []
        for line in lines:
            if page.json_schema is not None:
                try:
                    page = corrected_record(page, line, schema or Schema(page.json_schema))
                except ValueError as error:
                    causes.append(str(error))
                continue
            truth = next(iter(line.truth), "") if isinstance(line.truth, list) else line.truth
            if truth is None:
                edits, stale = rebased(line, page.text)
                page = with_edits(page, edits) if edits else page
                was = line.text or ""
                causes += [
                    f"{quoted(was[e.start : e.end])} to {quoted(e.text)}, since the text has changed there"
                    for e in stale
                ]
            elif words := conflict(line, truth, page):
                causes.append(f"the whole page was checked, but it now reads {quoted(words)}")
            else:
                page, causes = with_truth(page, page.text if page.text in _truths(line) else truth), []
        for cause in causes:
            (report or _warn)(InputError(page.source, f"page {page.index + 1}: {_NOT_APPLIED}: {cause}"))
        return page.model_copy(update={"notes": (*page.notes, *(f"{_NOT_APPLIED}: {cause}" for cause in causes))})

    def __repr__(self) -> str:
        """For a pipeline's fingerprint."""
        return f"Corrections({self._digest})"


def _truths(line: Correction) -> list[str]:
    return line.truth if isinstance(line.truth, list) else []


def _add(line: Correction, earlier: list[Correction]) -> None:
    """Two people, or two downloads, may settle words of the same text. Where they overlap, the later holds."""
    if line.truth is None and earlier and earlier[-1].text == line.text:
        last = earlier.pop()
        kept = [old for old in last.edits if all(old.end <= new.start or new.end <= old.start for new in line.edits)]
        edits = tuple(sorted({*kept, *line.edits}, key=lambda edit: (edit.start, edit.end)))
        is_whole = last.truth is not None and last.truth == applied(last.text or "", last.edits)
        line = line.model_copy(update={"edits": edits, "truth": applied(line.text or "", edits) if is_whole else None})
        earlier += [last] * (last.truth is not None and not is_whole)
    elif line.truth is not None:
        earlier[:] = [each for each in earlier if each.text != line.text]
    earlier.append(line)


def _key(page: PageResult | Correction) -> _Key:
    """A path counts however it is written."""
    is_path = page.source and not page.source.startswith("sha256:") and "\0" not in page.source
    return os.path.realpath(page.source or "") if is_path else page.source, page.index, page.question


def _warn(error: InputError) -> None:
    log.warning("%r, %s", error.source, error.cause)
