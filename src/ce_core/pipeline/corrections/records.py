"""A record after a person's edits. Text that is typed in a field's place is a value, and needs no quotes or escapes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ce_core.agreement.editing import applied
from ce_core.agreement.records.schema import Schema
from ce_core.agreement.records.values import Unclear
from ce_core.model.consensus import Alternative, Word
from ce_core.model.correction import Correction, Edit
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.json_text import Json, Path, Scalar, dumps, loads, scalars, written
from ce_core.model.page import PageResult
from ce_core.model.record import Field, fields_of
from ce_core.pipeline.gate import doubted_fields, invalidities, settled


def corrected_record(page: PageResult, line: Correction, schema: Schema) -> tuple[PageResult, list[str]]:
    """The record with the line's corrections; or as it was, and why they don't fit."""
    try:
        value, typed = _corrected(page.text, line, schema)
    except ValueError as error:
        return page, [str(error)]
    return _settled(page, dumps(value), typed, schema, is_whole=line.truth is not None), []


def is_made_in_record(line: Correction, text: str, schema: Schema) -> bool:
    """Whether a record has this line's corrections already."""
    try:
        return dumps(_corrected(text, line, schema)[0]) == text
    except ValueError:
        return False


def _corrected(text: str, line: Correction, schema: Schema) -> tuple[Json, set[Path]]:
    """A record's new value, and the fields in which the person typed. Raises `ValueError` if the line does not fit."""
    seen = line.text if line.text is not None else text
    typed = {each.path: each for each in scalars(seen) if any(_is_within(edit, each) for edit in line.edits)}
    is_by_field = all(any(_is_within(edit, each) for each in typed.values()) for edit in line.edits)
    if line.edits and is_by_field and line.truth in (None, applied(seen, line.edits)):
        values = {path: _typed(each, seen, line.edits, schema) for path, each in typed.items()}
        value = _with_values(loads(seen), values)
        if (
            line.truth is None
            and text
            and (_has_same_rows(seen, text, typed) or _has_same_rows(dumps(value), text, typed))
        ):
            return _with_values(loads(text), values), set(typed)  # the other fields stay as they now are
    else:
        whole = applied(seen, line.edits) if line.truth is None else line.truth
        try:
            value = loads(whole) if isinstance(whole, str) else whole
        except ValueError as error:
            raise ValueError(f"the record is no longer JSON: {error}") from None
    if text not in (seen, dumps(value)):
        raise ValueError("the record has changed since it was checked")
    return value, set(typed)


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


def _has_same_rows(seen: str, now: str, fields: Collection[Path]) -> bool:
    """Whether some fields, and the rows that they stand in, are unchanged. A row that moved must not get the edit."""
    before, after = ({each.path: each.value for each in scalars(text)} for text in (seen, now))
    rows = {path[:-1] for path in fields if any(isinstance(step, int) for step in path)}
    return all(after.get(path, ...) == value for path, value in before.items() if path in fields or path[:-1] in rows)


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

    doubts = invalidities(schema.errors(loads(text)))
    if not is_whole:
        doubts += _still_open(page, fields_of(text, words), schema)
    return settled(page, text, words, doubts, is_whole=is_whole)


def _still_open(page: PageResult, fields: dict[str, Field], schema: Schema) -> Iterator[Doubt]:
    """The record's earlier doubts, but for those on fields that the person has settled."""
    # Without the pydantic model, a fault that only its validators find can't be checked again, and so it stands.
    rechecked = invalidities(schema.errors(page.value)) if page.text else []
    for doubt in page.doubts:
        if doubt.cause is Cause.DOUBTED_FIELD:
            own = {at: field for at, field in fields.items() if at in doubt.fields or not doubt.fields}
            yield from (replace(doubt, detail="", fields=each.fields) for each in doubted_fields(own))
        elif left := tuple(at for at in doubt.fields if at in fields and not fields[at].reviewed):
            yield replace(doubt, fields=left)
        elif not doubt.fields and doubt not in rechecked:
            yield doubt
