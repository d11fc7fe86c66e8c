"""A record after a person's edits. What is typed in a field's place is a value, and needs no quotes or escapes."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from ce_core.agreement.editing import applied
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import Unclear
from ce_core.model.consensus import Alternative, Word
from ce_core.model.correction import Correction, Edit
from ce_core.model.json_text import Json, Path, Scalar, dumps, loads, pointer, scalars, written
from ce_core.model.page import PageResult, Status
from ce_core.model.record import fields_of
from ce_core.pipeline.verdict import NOT_VALID, UNSETTLED, record_doubts


def corrected_record(page: PageResult, line: Correction, schema: Schema) -> PageResult:
    """Raises `ValueError`, with the cause, if the correction can't be applied."""
    seen = line.text if line.text is not None else page.text
    was = {each.path: each for each in scalars(seen)}
    typed = {path: each for path, each in was.items() if any(_is_within(edit, each) for edit in line.edits)}
    is_by_field = all(any(_is_within(edit, each) for each in typed.values()) for edit in line.edits)
    if line.edits and is_by_field and line.truth in (None, applied(seen, line.edits)):
        value = _with_values(
            loads(seen), {path: _typed(each, seen, line.edits, schema) for path, each in typed.items()}
        )
    else:
        whole = applied(seen, line.edits) if line.truth is None else line.truth
        try:
            value = loads(whole) if isinstance(whole, str) else whole
        except ValueError as error:
            raise ValueError(f"the record is no longer JSON: {error}") from None
    if dumps(value) != page.text and _has_other_rows(
        seen, page.text, typed if line.truth is None and is_by_field else None
    ):
        raise ValueError("the record has changed since it was checked")
    settled = {each.path: each.value for each in scalars(dumps(value)) if each.path in typed}
    if line.truth is None and is_by_field and seen != page.text:  # the other fields stay as they now are
        value = _with_values(loads(page.text), settled)
    return _settled(page, dumps(value), set(typed), schema, is_whole=line.truth is not None)


def _is_within(edit: Edit, field: Scalar) -> bool:
    return field.start <= edit.start and edit.end <= field.end


def _typed(field: Scalar, text: str, edits: Sequence[Edit], schema: Schema) -> Json:
    """What the person left in a field's place, as a value of the field's type."""
    own = [
        Edit(start=e.start - field.start, end=e.end - field.start, text=e.text) for e in edits if _is_within(e, field)
    ]
    raw, kinds = applied(text[field.start : field.end], own), schema.kinds_at(field.path)
    if raw == text[field.start : field.end]:
        return field.value
    is_text = "string" in kinds and not kinds & {"number", "integer"} if kinds else isinstance(field.value, str)
    if not raw.strip():
        return "" if is_text and "null" not in kinds else None
    try:
        value = schema.typed(loads(f'"{raw}"' if is_text else raw), field.path)
    except ValueError:
        value = schema.typed(raw, field.path)
    return raw if isinstance(value, Unclear) else value


def _has_other_rows(seen: str, now: str, fields: dict[Path, Scalar] | None) -> bool:
    """Whether what the person saw is gone: all of the record, or for single fields, those and their own rows."""
    if fields is None:
        return seen != now
    before, after = ({each.path: each.value for each in scalars(text)} for text in (seen, now))
    rows = {path[:-1] for path in fields if any(isinstance(step, int) for step in path)}
    return any(after.get(path, ...) != value for path, value in before.items() if path in fields or path[:-1] in rows)


def _with_values(value: Json, settled: dict[Path, Json], path: Path = ()) -> Json:
    if isinstance(value, dict):
        return {key: _with_values(each, settled, (*path, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_values(each, settled, (*path, at)) for at, each in enumerate(value)]
    return settled.get(path, value)


def _settled(page: PageResult, text: str, typed: set[Path], schema: Schema, *, is_whole: bool) -> PageResult:
    old = {each.path: (each.value, word) for each, word in zip(scalars(page.text), page.words, strict=True)}
    words = []
    for path, start, end, value in scalars(text):
        before, word = old.get(path, (..., Word("", 0, 0, None)))
        word = replace(word, text=text[start:end], start=start, end=end)
        if is_whole or path in typed or before != value:
            replaced = [Alternative(written(before), ())] if before not in (..., value) else []
            others = (*replaced, *(other for other in word.alternatives if other.text != word.text))
            word = replace(word, confidence=1.0, reviewed=True, alternatives=others)
        words.append(word)

    # What a pydantic model's validators found can't be checked again without it, and stands until all is checked.
    known = record_doubts(schema.errors(page.value), {})
    stand = [note for note in page.notes if note.startswith(NOT_VALID) and note not in known and not is_whole]
    doubts = tuple(dict.fromkeys([*stand, *record_doubts(schema.errors(loads(text)), fields_of(text, words))]))
    settled = tuple(f"{pointer(each.path)}: " for each, word in zip(scalars(text), words, strict=True) if word.reviewed)
    remarks = () if is_whole else tuple(n for n in page.notes if not n.startswith((NOT_VALID, UNSETTLED, *settled)))
    is_free = is_whole or (page.status is Status.DISPUTED and (page.delta or 0) <= (page.threshold or 0))
    status = Status.DISPUTED if doubts and page.delta is not None else page.status
    if not doubts and is_free:
        status = Status.ACCEPTED if page.status is Status.ACCEPTED and text == page.text else Status.CORRECTED
    confidences = [word.confidence for word in words if word.confidence is not None]
    confidence = fmean(confidences) if confidences and len(confidences) == len(words) else None
    changes = {
        "text": text,
        "words": tuple(words),
        "notes": doubts + remarks,
        "status": status,
        "confidence": confidence,
    }
    return page.model_copy(update=changes | {"reviewed": is_whole or page.reviewed})
