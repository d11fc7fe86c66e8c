"""Changing stretches of a text, while the words around them keep all that is known of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Indel

from ce_core.agreement.folding.alphabet import Alphabet
from ce_core.agreement.folding.fold import find_words, fold
from ce_core.model.box import Box
from ce_core.model.consensus import Word
from ce_core.model.correction import Edit

_MOST_JOINED = 3


class EditedWord(NamedTuple):
    """A word of the new text. If it was not there before, it has no confidence, and the box of what it `replaces`."""

    word: Word
    is_edited: bool
    replaces: str | None = None


def applied(text: str, edits: Sequence[Edit]) -> str:
    """The edits are in order and apart."""
    ends = [0, *(edit.end for edit in edits)]
    return (
        "".join(text[done : edit.start] + edit.text for done, edit in zip(ends, edits, strict=False)) + text[ends[-1] :]
    )


def in_the_result(edits: Sequence[Edit]) -> list[Edit]:
    """The edits, at the places where they stand once they are made."""
    moved, shift = [], 0
    for edit in edits:
        moved.append(Edit(start=edit.start + shift, end=edit.start + shift + len(edit.text), text=edit.text))
        shift += len(edit.text) - (edit.end - edit.start)
    return moved


def words_in(text: str) -> list[Word]:
    folded = fold(text, Alphabet(raw=False))
    firsts, lasts, _ = find_words(folded.keys, folded.alphabet)
    spans = zip(folded.starts[firsts].tolist(), folded.ends[lasts].tolist(), strict=True)
    return [Word(text[start:end], start, end, None) for start, end in spans]


def edited(text: str, words: Sequence[Word], edits: Sequence[Edit]) -> tuple[str, list[EditedWord]]:
    new_text, made = applied(text, edits), in_the_result(edits)
    new, old_starts = words_in(new_text), [word.start for word in words]
    new_ends, new_starts = [word.end for word in new], [word.start for word in new]
    old_ends, result = [word.end for word in words], dict[int, EditedWord]()
    for before, after in zip(edits, made, strict=True):
        were = words[bisect_right(old_ends, before.start) : bisect_left(old_starts, before.end)]
        first, last = bisect_right(new_ends, after.start), bisect_left(new_starts, after.end)
        result |= enumerate(_paired(were, new[first:last]), first)

    kept, edit_ends = {(word.start, word.text): word for word in words}, [edit.end for edit in made]
    for at, word in enumerate(new):
        if at not in result:
            done = bisect_right(edit_ends, word.start)
            shift = made[done - 1].end - edits[done - 1].end if done else 0
            old = kept.get((word.start - shift, word.text))
            result[at] = EditedWord(
                replace(old, start=word.start, end=word.end) if old else word, is_edited=old is None
            )
    return new_text, [result[at] for at in range(len(new))]


def _paired(old: Sequence[Word], new: Sequence[Word]) -> Iterator[EditedWord]:
    """The new words of one stretch, each with what is known of the old ones in its place."""
    blocks = Indel.opcodes([word.text for word in old], [word.text for word in new]).as_matching_blocks()
    done = new_done = 0
    for start, new_start, size in blocks:
        were, are = old[done:start], new[new_done:new_start]
        for at, word in enumerate(are):
            own = were[at : at + 1] if len(were) == len(are) else were
            alternatives = own[0].alternatives if len(own) == 1 else ()
            replaces = " ".join(each.text for each in own) or None
            role = own[at * len(own) // len(are)].role if own else None
            yield EditedWord(replace(word, alternatives=alternatives, box=_one_box(own), role=role), True, replaces)
        for was, word in zip(old[start : start + size], new[new_start : new_start + size], strict=True):
            yield EditedWord(replace(was, start=word.start, end=word.end), True)
        done, new_done = start + size, new_start + size


def _one_box(words: Sequence[Word]) -> Box | None:
    """None if they are too many or too far apart for it to be a word's."""
    boxes = [word.box for word in words if word.box]
    if not 0 < len(boxes) <= _MOST_JOINED:
        return None
    whole = Box.union(boxes)
    return whole if whole.area <= 2 * sum(box.area for box in boxes) else None
