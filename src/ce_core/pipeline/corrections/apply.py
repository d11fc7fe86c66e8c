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
from ce_core.agreement.records.schema import UNTITLED, Schema
from ce_core.model.correction import Correction
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import ConfigurationError, InputError
from ce_core.model.page import PageResult
from ce_core.pipeline.corrections.records import corrected_record, is_made_in_record
from ce_core.pipeline.corrections.text import corrected_text, is_made_in_text
from ce_core.pipeline.options import CorrectionFiles
from ce_core.storage.files import load_lines

log = logging.getLogger("ce_core")

_Key: TypeAlias = tuple[str | None, int, str | None]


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
            for key in _keys_of(page):
                unused.pop(key, None)
            yield loaded.applied_to(page, report)
        for first, *_ in unused.values():
            doubt = Doubt(Cause.STALE_CORRECTION, f"the results have no page {first.index + 1} of it")
            report(InputError(first.source or "a line with no source", doubt.note))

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
        if not (lines := [line for key in _keys_of(page) for line in self.by_page.get(key, [])]):
            return page
        if page.json_schema is not None:
            schema = schema or Schema.of_result(page.json_schema)
        page = page.with_doubts(doubt for doubt in page.doubts if doubt.cause is not Cause.STALE_CORRECTION)
        faults: list[str] = []
        for at, line in enumerate(lines):
            page, own = corrected_record(page, line, schema) if schema else corrected_text(page, line)
            if line.truth is not None and not own:
                faults = []  # the whole page is checked, so no earlier line matters
            elif not any(_builds_on(later, line, schema) for later in lines[at + 1 :] if own):
                faults += own
        stale = [Doubt(Cause.STALE_CORRECTION, fault, holds=False) for fault in faults]
        for doubt in stale:
            (report or _warn)(InputError(page.source, f"page {page.index + 1}: {doubt.note}"))
        return page.with_doubts([*page.doubts, *stale])

    def __repr__(self) -> str:
        """For a pipeline's fingerprint."""
        return f"Corrections({self._digest})"


def _builds_on(later: Correction, line: Correction, schema: Schema | None) -> bool:
    """Whether the person saw one line's result while writing a later line. Then only the later one has to fit."""
    if later.text is None:
        return False
    return is_made_in_record(line, later.text, schema) if schema else is_made_in_text(line, later.text)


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


def _keys_of(page: PageResult) -> list[_Key]:
    """A line for an untitled schema may name it just "Record", as results once did."""
    source, index, question = key = _key(page)
    is_untitled = page.json_schema is not None and (question or "").startswith(f"Extract {UNTITLED}-")
    return [(source, index, f"Extract {UNTITLED}"), key] if is_untitled else [key]


def _key(page: PageResult | Correction) -> _Key:
    """A path counts however it is written."""
    is_path = page.source and not page.source.startswith("sha256:") and "\0" not in page.source
    return os.path.realpath(page.source or "") if is_path else page.source, page.index, page.question


def _warn(error: InputError) -> None:
    log.warning("%r, %s", error.source, error.cause)
