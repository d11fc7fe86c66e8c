"""Two ways in which a model fails to read a page: it refuses, or it ends by repeating itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ce_core.agreement.aligning.anchors import gram_hashes
from ce_core.agreement.arrays import Ints, as_numbers
from ce_core.agreement.families import family
from ce_core.model.text import UNSPACED

_LONGEST_REFUSAL = 600  # in characters

_UNABLE = re.compile(
    r"\b(?:can[’']?t|cannot|can not|unable|not able|won[’']?t be able|must decline|nicht|keine?n?|ne (?:peux|suis)"
    r"|no (?:puedo|me es)|non (?:posso|sono|riesco)|não (?:posso|consigo)|niet|nie mogę|не (?:могу|можу)"
    r"|\w+m[aeıi]yorum|\w+[ae]m[ae]m|tidak (?:dapat|bisa)|không thể)\b"
    r"|无法|不能|無法|できません|できかね|수 없|لا (?:يمكن|أستطيع)|नहीं|ไม่สามารถ",
    re.I,
)
_SPEAKER = re.compile(
    r"\b(?:I|sorry|ich|leid|leider|je|désolée?|puedo|siento|posso|riesco|dispiace|consigo|desculpe|ik|mogę|могу|можу"
    r"|извините|üzgünüm|maaf|saya|tôi)\b|抱歉|对不起|對不起|我(?![们們国])|申し訳|すみません|죄송|عذر|آسف|أستطيع|يمكنني"
    r"|मैं|क्षमा|ขออภัย|ฉัน",
    re.I,
)
_THE_REQUEST = re.compile(
    r"help|assist|comply|request|image|imagen|imagem|immagine|trans[ck]ri|trascri|extra[ck]t|extrahier|bild"
    r"|helfen|anfrage|aider|ayud|aiut|ajud|pomóc|помо|изображени|распозна|yardım|bantu|giúp|帮|幫|协助|图片|图像|圖片"
    r"|识别|请求|画像|手伝|対応|이미지|도와|مساعد|صورة|मदद|सहायता|छवि|ช่วย|ภาพ",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!?。！？؟।]")

_GRAM = 16  # loops are found as stretches of this many characters that recur
_SHORTEST_LOOP = 80
_LONGEST_REAL = 1500  # printed dot leaders, blanks and equal cells repeat too, but for fewer characters
_NOVELTY = 0.25  # the share of a loop that may be new
_NUMBER = re.compile(r"\d+")
# Correct readings repeat these often, so they are no sign of a loop: HTML attributes, dot leaders and cell tags.
_ATTRIBUTES = re.compile(r"<[a-z]\w{0,9}(\s[^<>]{1,500})>")
_LEADER = re.compile(r"[._…]((?: ?[._…]){4,300}+)(?= *\w)")
_TABLE_TAG = re.compile(r"(</?t[dhr]\b[^<>]{0,500}>)")


def find_refusals(texts: Mapping[str, str], *, by_length: bool) -> set[str]:
    """The names of the readers whose reply declines to read the page, in any language.

    A known wording is a refusal, unless other readings show that the page really says so. With `by_length`, so is
    any sentence or two that no other model's reading shares, if another reading is far longer.
    """
    short = {name: text.strip() for name, text in texts.items() if len(text) <= _LONGEST_REFUSAL}
    worded = {name for name, text in short.items() if _sounds_like_a_refusal(text)}
    refusing = set()
    for name, text in short.items():
        others = {key: other for key, other in texts.items() if key != name}
        echoes = [other for key, other in others.items() if family(key) != family(name)]
        if name in worded:
            plain = [other for key, other in others.items() if key not in worded]
            if not any(overlap(text, other) > (0.4 if plain else 0.7) for other in plain or echoes):
                refusing.add(name)
        elif by_length and _is_a_sentence(text):
            longer = [other for other in others.values() if len(other) > 3 * len(text)]
            if longer and all(overlap(text, other) < 0.25 for other in [*longer, *echoes]):
                refusing.add(name)
    return refusing


def _sounds_like_a_refusal(text: str) -> bool:
    """Whether a reply opens by saying that its author can't do what was asked."""
    opening = _SENTENCE_END.split(text.partition("\n")[0])[:2]
    declines = any(_UNABLE.search(sentence) and _THE_REQUEST.search(sentence) for sentence in opening)
    return declines and any(map(_SPEAKER.search, opening))


def _is_a_sentence(text: str) -> bool:
    return 8 <= len(text) < 300 and bool(_SENTENCE_END.match(text[-1]) or UNSPACED.match(text[-1]))


@dataclass(frozen=True)
class _Grams:
    """A text's overlapping stretches of `_GRAM` characters, ignoring blanks, the attributes of tags, and leaders.

    With `loosely`, cell borders are ignored too and all numbers are alike, so 1906, 1907, 1908 counts as repeating.
    """

    text: str
    loosely: bool

    @cached_property
    def places(self) -> Ints:
        points = as_numbers(self.text)
        digits = (points >= ord("0")) & (points <= ord("9"))
        skipped = (points <= ord(" ")) | (self.loosely & ((digits & np.roll(digits, 1)) | (points == ord("|"))))
        for pattern in (_ATTRIBUTES, _LEADER, *[_TABLE_TAG] * self.loosely):
            for found in pattern.finditer(self.text):
                skipped[slice(*found.span(1))] = True
        return np.flatnonzero(~skipped)

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        points = as_numbers(self.text)[self.places]
        if self.loosely:
            points[(points >= ord("0")) & (points <= ord("9"))] = ord("0")
        return gram_hashes(points, _GRAM)


@dataclass(frozen=True)
class _Repetition:
    """A text's repeating end. The fragment `first:start` is the original, and little after `start` is new."""

    grams: _Grams
    first: int
    start: int
    repeated: NDArray[np.uint64]

    @property
    def fragment(self) -> str:
        return self.grams.text[self.first : self.start]

    def is_confirmed_by(self, other: str) -> bool:
        """Whether `other` has the fragment too. A short fragment must also follow the same words."""
        if len(self.fragment) > 2 * _GRAM:
            return overlap(self.fragment, other) > 0.5
        return overlap(self.grams.text[max(0, self.first - _GRAM // 2) : self.start], other) == 1

    def stands_in_place_of(self, other: str) -> bool:
        """Whether `other` has the text before the repetition, and ends in words that this reading never gets to."""
        before = self.grams.text[: self.first][-2 * _GRAM :]
        return overlap(before, other) > 0.5 and overlap(other[-2 * _GRAM :], self.grams.text) < 0.25

    def size_in(self, text: str) -> int:
        """How many characters of `text` repeat this same fragment."""
        hashes = _Grams(text, self.grams.loosely).hashes
        found = hashes[np.isin(hashes, self.repeated)]
        return len(found) - len(np.unique(found))


def sound_lengths(texts: Mapping[str, str], cut_off: set[str]) -> dict[str, int]:
    """For each reading that loops, the length of what comes before the loop."""
    loops: dict[str, _Repetition] = {}
    for name in filter(lambda name: _ends_in_repeats(texts[name]), texts):
        others = [text for key, text in texts.items() if key != name]
        found = filter(None, (_final_repetition(_Grams(texts[name], loosely)) for loosely in (False, True)))
        if looping := [each for each in found if not _is_on_the_page(each, others, name in cut_off)]:
            loops[name] = min(looping, key=lambda loop: loop.start + _LONGEST_REAL * loop.grams.loosely)
    lengths = {}
    for name, loop in loops.items():
        others = [text[: loops[key].start] if key in loops else text for key, text in texts.items() if key != name]
        # The line that a model got stuck on is often a real one.
        is_real = not others or len(loop.fragment) > _LONGEST_REAL or any(loop.is_confirmed_by(text) for text in others)
        lengths[name] = loop.start if is_real else loop.first
    return lengths


def _ends_in_repeats(text: str) -> bool:
    """A cheap test that spares most readings the search for a loop. A model that closed its table was not stuck."""
    if text.rstrip().endswith("</table>"):
        return False
    tail = _NUMBER.sub("0", text[-1000:])
    ends = [end for end in range(0, 200, 40) if end + _GRAM < len(tail)]
    return sum(any(t.count(t[-end - _GRAM : len(t) - end]) > 1 for t in (text, tail)) for end in ends) > 1


def _final_repetition(grams: _Grams) -> _Repetition | None:
    _, firsts, kinds, counts = np.unique(grams.hashes, return_index=True, return_inverse=True, return_counts=True)
    shortest, repeats = (_LONGEST_REAL, 1) if grams.loosely else (_SHORTEST_LOOP - _GRAM, 3)
    is_old = (firsts[kinds] < np.arange(len(kinds))) & (counts[kinds] >= repeats)
    if not is_old.any():
        return None
    start = int(np.cumsum((is_old - (1 - _NOVELTY))[::-1])[::-1].argmax())
    repeated = np.unique(grams.hashes[start:][is_old[start:]])
    if len(kinds) - start < max(shortest, repeats * len(repeated)):
        return None
    earlier = np.flatnonzero(kinds[:start] == kinds[start])
    first, start = (_word_start(grams.text, int(grams.places[at])) for at in (earlier.max(initial=0), start))
    return _Repetition(grams, first, start, repeated)


def _word_start(text: str, at: int) -> int:
    """Move a cut to the next word. A loop often starts with the sound text's last characters, which must stay."""
    gap = re.compile(r"\s+").search(text, at - 1, at + _GRAM) if at else None
    return gap.end() if gap else at


def _is_on_the_page(repetition: _Repetition, others: list[str], cut_off: bool) -> bool:
    """Whether the repetition is really printed, judged by how much of it the other readings have."""
    own, sizes = repetition.size_in(repetition.grams.text), [repetition.size_in(text) for text in others]
    if repetition.grams.loosely:  # printed lists count upwards too, so a trace in another reading is enough
        enough = min(2 * _SHORTEST_LOOP + len(repetition.repeated) / 4, own / 2)
        return any(size > enough for size in sizes) or not (others or cut_off)
    alike = [size >= 0.9 * own and (size <= 1.1 * own or cut_off) for size in sizes]
    if own > _LONGEST_REAL:
        return bool(others) and all(alike) and not cut_off
    fragment = repetition.fragment
    is_filler = not any(map(str.isalpha, fragment)) or "|" in fragment or "</td>" in fragment
    if is_filler:
        return any(alike) or not cut_off
    sound = [text for text, size in zip(others, sizes, strict=True) if size < own / 10]
    return any(alike) and not any(map(repetition.stands_in_place_of, sound))


def overlap(text: str, other: str) -> float:
    """The share of the six-letter stretches of `text` that occur in `other`, ignoring case and blanks."""
    text, other = ("".join(each.casefold().split()) for each in (text, other))
    grams = [text[at : at + 6] for at in range(max(1, len(text) - 5))]
    return sum(gram in other for gram in grams) / len(grams)
