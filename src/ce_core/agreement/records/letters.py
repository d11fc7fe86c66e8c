"""Finding a field's text in the print. Only letters and digits are compared, since readers split words differently."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import accumulate, product
from typing import TypeAlias

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ce_core.agreement.placing.witness import Witness
from ce_core.model.numbers import has_digit
from ce_core.model.word import EVEN_CHANCE

WordPlace: TypeAlias = tuple[int, ...]
"""The positions of some of a witness's words."""

_SLIPS = 0.2  # the share of a text's letters that may differ from the print, since engines misread too
_ALIKE = 75  # in percent: one wrong digit in an amount of four
_PHRASE, _ALIKE_PHRASE = 16, 50  # from so many letters, half of them match only if the text is there
_LONG_RUN = re.compile(r"(.)\1{3,}")
_LONGEST_JUMP = 40  # how many words of other cells may be read between two lines of one cell


class Letters:
    """A witness's words as one string."""

    def __init__(self, witness: Witness) -> None:
        self.words = list(map(bare, witness.words))
        self._boxes = [each.box for each in witness.engine.boxes]
        self._is_ocr = not witness.is_exact
        self._distinct = set(self.words)
        self._string = "".join(self.words)
        self._owners = [at for at, word in enumerate(self.words) for _ in word]
        ends = accumulate(map(len, self.words))
        spans = zip(self.words, ends, witness.probabilities.tolist(), strict=True)
        self._unsure = [(end - len(word), end) for word, end, chance in spans if word and chance <= EVEN_CHANCE]
        # A text can't start or end between two digits: the invoice 4821 is not printed in 48214.
        pieces = (bare(piece) for word in witness.words for piece in re.split(r"(?<!\d)|(?!\d)", word))
        self._edges = {0, *accumulate(map(len, pieces))}

    def places(self, text: str) -> list[WordPlace]:
        """Where a text stands: letter for letter, or else with a few slips, or else wrapped within its cell."""
        wanted = bare(text)
        spans = [found.span() for found in re.finditer(re.escape(wanted), self._string)]
        spans = [span for span in spans if self._edges.issuperset(span)] or list(self._nearly(text))[:1]
        places = [tuple(range(self._owners[start], self._owners[end - 1] + 1)) for start, end in spans]
        return places or self._wrapped(text)

    def may_hide(self, text: str) -> bool:
        """Whether the engine may have misread a text.

        Either something like it stands on a word that the engine itself doubts, or the engine miscounted a long run
        of one character, such as the zeros of an account number, which it does with full confidence.
        """
        wanted = bare(text)
        if (
            self._is_ocr
            and _LONG_RUN.search(wanted)
            and _LONG_RUN.sub(r"\1", wanted) in _LONG_RUN.sub(r"\1", self._string)
        ):
            return True
        least = _ALIKE if len(wanted) < _PHRASE else _ALIKE_PHRASE
        for start, end in self._unsure:
            first = max(0, start - len(wanted))
            near = fuzz.partial_ratio_alignment(wanted, self._string[first : end + len(wanted)], score_cutoff=least)
            if near and first + near.dest_start < end and start < first + near.dest_end:
                return True
        return False

    def _nearly(self, text: str) -> Iterator[tuple[int, int]]:
        if near := fuzz.partial_ratio_alignment(bare(text), self._string, score_cutoff=100 * (1 - _SLIPS)):
            for before, after in product((0, 1, -1), repeat=2):  # the engine may have added or lost a letter
                start, end = near.dest_start + before, near.dest_end + after
                if {start, end} <= self._edges and _may_be_read_as(text, self._string[start:end]):
                    yield start, end

    def _wrapped(self, text: str) -> list[WordPlace]:
        """Spell the text word by word. The next word may come later in the reading, if it is in line with the rest."""
        wanted, words = bare(text), self.words

        @cache
        def words_after(done: int) -> dict[str, int]:
            """The printed words that may follow so many letters, and how many letters are then done."""
            rest = wanted[done:]
            likely = (word for word in self._distinct if not set(word[:2]).isdisjoint(rest[:2]))
            return {word: done + more for word in likely if (more := _covered(rest, word))}

        starts = words_after(0)
        pending: list[tuple[WordPlace, int]] = [
            ((at,), starts[word]) for at, word in enumerate(words) if word in starts
        ]
        seen, longest = set[tuple[int, int, str]](), dict[int, tuple[int, WordPlace]]()
        while pending:
            place, done = pending.pop()
            last, spelled, following = place[-1], "".join(words[at] for at in place), words_after(done)
            if (state := (last, done, "".join(filter(str.isdigit, spelled)))) in seen:
                continue
            seen.add(state)
            if _may_be_read_as(text, spelled):
                longest[place[0]] = max(longest.get(place[0], (0, ())), (done, place))
            for at in range(min(last + _LONGEST_JUMP, len(words) - 1), last, -1):  # so the nearest is tried first
                if words[at] in following and (at == last + 1 or self._is_in_line(place, at)):
                    pending.append(((*place, at), following[words[at]]))
        return [place for _, place in sorted(longest.values(), reverse=True)]

    def _is_in_line(self, place: WordPlace, at: int) -> bool:
        word, boxes = self._boxes[at], [self._boxes[each] for each in place]
        return any(box.shares_a_column(word) or box.top < word.centre[1] < box.bottom for box in boxes)


def _covered(wanted: str, word: str) -> int:
    """How many of a text's first letters a printed word stands for; 0 if the text does not start with that word."""
    sizes = len(word), len(word) + 1, len(word) - 1
    best = min((wanted[:size] for size in sizes), key=partial(Levenshtein.distance, word))
    return len(best) if Levenshtein.distance(word, best) <= len(word) // 3 else 0


def _may_be_read_as(text: str, printed: str) -> bool:
    """Whether an engine's slips account for the difference.

    A word with a digit is a code or a number, which any change makes another. There only a letter for a digit, or a
    digit for a letter, is a slip, as with O and 0.
    """
    wanted = bare(text)
    if Levenshtein.distance(wanted, printed) > _SLIPS * len(wanted):
        return False
    is_in_code = [has_digit(word) for word in re.split(r"[\s,]", text) for _ in bare(word)]
    for edit in Levenshtein.editops(wanted, printed):
        kind, here, there = edit.tag, edit.src_pos, edit.dest_pos
        if kind == "insert":
            is_slip = not printed[there].isdigit()
        elif kind == "replace" and is_in_code[here]:
            is_slip = wanted[here].isdigit() != printed[there].isdigit()
        else:
            is_slip = not is_in_code[here]
        if not is_slip:
            return False
    return True


@lru_cache(maxsize=4096)
def bare(text: str) -> str:
    """A text's letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
