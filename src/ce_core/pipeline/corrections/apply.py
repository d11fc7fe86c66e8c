"""Finding each page's corrections, combining those of several files, and reporting those that can't be applied."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from ce_core.agreement.editing import applied, in_the_result
from ce_core.agreement.records.schema import UNTITLED, Schema, SchemaLike
from ce_core.model.correction import Correction, Edit
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.errors import ConfigurationError, InputError
from ce_core.model.page import PageResult, status_of
from ce_core.pipeline.corrections.records import corrected_record, record_after
from ce_core.pipeline.corrections.text import corrected_text, is_made_in_text
from ce_core.pipeline.options import CorrectionFiles
from ce_core.storage.files import load_lines

log = logging.getLogger("ce_core")

_Key: TypeAlias = tuple[str | None, int, str | None]
_NEW_KEYS = {"changes", "withdrawn"}


def apply_corrections(
    pages: Iterable[PageResult],
    corrections: CorrectionFiles,
    *,
    on_error: Callable[[InputError], object] | None = None,
    schema: SchemaLike | None = None,
) -> Iterator[PageResult]:
    """The pages, lazily, with what people corrected.

    Args:
        corrections: One file from the review page, or several with the latest last.
        on_error: Gets each correction whose text has since changed, or whose page is not there. By default a warning
            is logged. The page's `notes` tell of it too.
        schema: The pydantic model that the records were extracted with. Stored records lack its validators, so
            give it to have those run on corrected records.
    """
    loaded, report = Corrections(corrections), on_error or _warn
    given = None if schema is None else Schema.of(schema)

    def corrected() -> Iterator[PageResult]:
        unused, is_schema_used = dict(loaded.by_page), False
        for page in pages:
            for key in _keys_of(page):
                unused.pop(key, None)
            is_its_own = given and page.json_schema is not None and Schema(page.json_schema).name == given.name
            is_schema_used |= bool(is_its_own)
            yield loaded.applied_to(page, report, given if is_its_own else None)
        if given and not is_schema_used:
            report(InputError(given.name, "the results have no record of this schema, so its validators did not run"))
        for first, *_ in unused.values():
            doubt = Doubt(Cause.STALE_CORRECTION, f"the results have no page {first.index + 1} of it")
            report(InputError(first.source or "a line with no source", doubt.note))

    return corrected()


class Corrections:
    """The lines of corrections files, by page. The files are read once, at the start."""

    def __init__(self, files: CorrectionFiles) -> None:
        paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
        self.by_page: dict[_Key, list[Correction]] = defaultdict(list)
        digest = hashlib.sha256()
        for path in paths:
            if not isinstance(path, str | PathLike):
                raise ConfigurationError(f"corrections must be a file or a list of files, not {path!r}")
            for line in load_lines(Path(path).expanduser(), Correction):
                # Lines of the earlier versions keep their digest, and so stored runs keep their fingerprint.
                digest.update(line.model_dump_json(exclude=_NEW_KEYS if line.version < 3 else None).encode())
                self.by_page[_key(line)].append(line)
        self._digest = digest.hexdigest()

    def applied_to(
        self, page: PageResult, report: Callable[[InputError], object] | None = None, schema: Schema | None = None
    ) -> PageResult:
        """A record is validated anew: by `schema` if that is given, else by the JSON Schema that it holds."""
        if not (lines := [line for key in _keys_of(page) for line in self.by_page.get(key, [])]):
            return page
        schema = None if page.json_schema is None else schema or Schema.of_result(page.json_schema)
        lines = _in_force(lines, page.text)
        if _holds_withdrawn_work(page, lines[-1], schema):
            page = _reopened(page)
        page = page.with_doubts(doubt for doubt in page.doubts if doubt.cause is not Cause.STALE_CORRECTION)
        faults: list[str] = []
        for at, line in enumerate(lines):
            page, own = corrected_record(page, line, schema) if schema else corrected_text(page, line)
            if line.truth is not None and not own:
                faults = []  # the whole page is checked, so no earlier line matters
            elif not any(_builds_on(later, line, schema) for later in lines[at + 1 :] if own):
                faults += own
        stale = [Doubt(Cause.STALE_CORRECTION, fault, holds=False) for fault in faults]
        for doubt in [*stale, *(doubt for doubt in page.doubts if doubt.cause is Cause.TAKEN_BACK)]:
            (report or _warn)(InputError(page.source, f"page {page.index + 1}: {doubt.note}"))
        return page.with_doubts([*page.doubts, *stale])

    def __repr__(self) -> str:
        """For a pipeline's fingerprint."""
        return f"Corrections({self._digest})"


def _builds_on(later: Correction, line: Correction, schema: Schema | None) -> bool:
    """Whether the person saw one line's result while writing a later line. Then only the later one has to fit."""
    if later.text is None:
        return False
    return record_after(line, later.text, schema) == later.text if schema else is_made_in_text(line, later.text)


def _in_force(lines: Sequence[Correction], text: str) -> list[Correction]:
    """A page's lines, without what later ones replace or take back. `text` is the page's own."""
    kept: list[Correction] = []
    for line in lines:
        if line.truth is not None:
            # A line of version 1 does not say which text it corrects. It is taken to be about the page's own.
            replaced = (line.text, None) if line.text == text else (line.text,)
            kept = [old for old in kept if old.text not in replaced]
        kept = [_without_withdrawn(old, line) for old in kept]
        kept = [old for old in kept if old.truth is not None or old.edits or old.changes]
        if line.truth is None and kept and kept[-1].text == line.text and _is_spelled_out(kept[-1]):
            line = _joined(kept.pop(), line)
        kept.append(line)
    return kept


def _without_withdrawn(old: Correction, later: Correction) -> Correction:
    """Taking back a word takes back the page's check too, since nobody vouches for the word that returns."""
    places = later.withdrawn if old.text == later.text else ()
    edits = tuple(edit for edit in old.edits if not any(place.covers(edit) for place in places))
    changes = tuple(change for change in old.changes if not any(place.covers(change) for place in places))
    is_unchecked = any(place.check for place in later.withdrawn) or (edits, changes) != (old.edits, old.changes)
    return old.model_copy(update={"edits": edits, "changes": changes, "truth": None if is_unchecked else old.truth})


def _is_spelled_out(line: Correction) -> bool:
    """Whether a line's edits and changes say all that its `truth` does."""
    is_by_edits = line.version > 2 and bool(line.edits or line.changes)
    return is_by_edits or line.truth in (None, applied(line.text or "", line.edits))


def _joined(old: Correction, line: Correction) -> Correction:
    """Two people, or two downloads, may settle words of the same text. Where they overlap, the later holds."""
    kept = [edit for edit in old.edits if not any(edit.overlaps(new.start, new.end) for new in line.edits)]
    edits = tuple(sorted([*kept, *line.edits], key=lambda edit: (edit.start, edit.end)))
    joined = {
        "version": max(old.version, line.version),
        "edits": edits,
        "changes": tuple({change.path: change for change in (*old.changes, *line.changes)}.values()),
        "truth": None if old.truth is None else applied(line.text or "", edits),
    }
    return line.model_copy(update=joined)


def _holds_withdrawn_work(page: PageResult, line: Correction, schema: Schema | None) -> bool:
    """Whether these results were corrected before, with something that the line takes back."""
    reviewed, seen = [word for word in page.words if word.reviewed], line.text or ""
    if page.reviewed and line.truth is None and any(place.check for place in line.withdrawn):
        return True
    if not reviewed or line.truth is not None or all(place.check for place in line.withdrawn):
        return False
    if page.text not in (seen, record_after(line, seen, schema) if schema else applied(seen, line.edits)):
        return True
    # The text is as it should be, but a word in it may have been confirmed.
    stretches = [(place.start, place.end) for place in line.withdrawn if place.start is not None and place.end]
    for start, end in stretches:
        withdrawn = Edit(start=start, end=end, text=seen[start:end])
        before = [edit for edit in line.edits if edit.end <= start and page.text != seen]
        is_settled_anew = any(edit.overlaps(start, end) for edit in line.edits)
        moved = in_the_result([*before, withdrawn])[-1]
        if not is_settled_anew and any(moved.overlaps(word.start, word.end) for word in reviewed):
            return True
    return False


def _reopened(page: PageResult) -> PageResult:
    """A correction overwrites a word's score, so what was settled becomes unknown, and the page is held back."""
    words = tuple(replace(word, reviewed=False, confidence=None) if word.reviewed else word for word in page.words)
    page = page.with_doubts([*page.doubts, Doubt(Cause.TAKEN_BACK)])
    changes = {"words": words, "reviewed": False, "confidence": None, "status": status_of(page.doubts)}
    return page.model_copy(update=changes)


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
