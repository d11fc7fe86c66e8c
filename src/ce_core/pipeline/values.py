"""The numbers and tick boxes that hold a page back. One wrong total ruins a page, and barely moves δ."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from ce_core.agreement.body import may_hold_a_page_number
from ce_core.agreement.families import shares
from ce_core.agreement.placing.pairing import say_the_same
from ce_core.agreement.placing.witness import PRINT
from ce_core.formats.notations import spelled_out
from ce_core.model.blocks import RUNNING, Block
from ce_core.model.doubts import Cause, Doubt
from ce_core.model.numbers import MINUS_SIGNS, has_digit, is_amount, is_numeric, numbers_among
from ce_core.model.reading import Outcome, Reading
from ce_core.model.text import TICKED, UNTICKED
from ce_core.model.word import EVEN_CHANCE, Word
from ce_core.readers.text_layer import was_trusted


def doubted_values(
    text: str, words: Sequence[Word], blocks: Sequence[Block], readings: Mapping[str, Reading]
) -> list[Doubt]:
    """A doubt on the values that are more likely wrong than right, and a remark on those that are only labels."""
    usable = [reading.text for reading in readings.values() if reading.usable]
    wrong = [
        word
        for word, following in zip_longest(words, words[1:])
        if word.confidence is not None and word.confidence < EVEN_CHANCE and _is_value(word, following, len(usable))
    ]
    wrong = [word for word in wrong if not _is_backed(word, readings)]
    if not wrong:
        return []
    ours, theirs = Counter(numbers_among(text)), [Counter(numbers_among(each)) for each in usable]
    by_holding: dict[bool, list[str]] = {True: [], False: []}
    for word in wrong:
        block = next((block for block in blocks if block.start <= word.start < block.end), None)
        holders = sum(all(own[number] >= ours[number] for number in numbers_among(word.text)) for own in theirs)
        is_running = bool(block and block in (blocks[0], blocks[-1]) and _is_in_a_running_line(block, text, words))
        # A trusted digital page has only its own text as a reading, so finding the number there proves nothing.
        is_elsewhere = 2 * holders > len(theirs) and not was_trusted(readings)
        is_a_label = block and _is_a_label(word, block, text, is_explained=is_elsewhere or is_running)
        # On a trusted page, only a chart's labels come from an engine. Noise among them says nothing of the page.
        is_noise = block and block.kind == "figure" and was_trusted(readings)
        by_holding[not (is_a_label or is_noise)].append(word.text)
    return [Doubt(Cause.DOUBTED_VALUE, words=tuple(own), holds=holds) for holds, own in by_holding.items() if own]


def _is_value(word: Word, following: Word | None, readers: int) -> bool:
    """A number, its sign or a tick box; or a word in whose place most readers have a number."""
    is_sign = word.text in {"+", *MINUS_SIGNS} and following is not None and is_numeric(following.text)
    with_number = sum(len(other.readers) for other in word.alternatives if any(map(is_numeric, other.text.split())))
    is_tick = spelled_out(word.text) in (TICKED, UNTICKED)
    return is_numeric(word.text) or is_sign or is_tick or 2 * with_number > readers


def _is_backed(word: Word, readings: Mapping[str, Reading]) -> bool:
    """Whether most readers have this very number here, and differ only on the blanks or the words beside it."""
    if not (word.is_number and _is_up_to_the_readers(word)) or any(each.probabilities for each in readings.values()):
        return False  # an engine may be unsure of a number on which all agree

    def has_it(pieces: list[str]) -> bool:
        has_other_numbers = numbers_among(" ".join(pieces)) != numbers_among(word.text)
        return not has_other_numbers and any(say_the_same([word.text], own) for own in (pieces, *zip(pieces)))

    against = {name for other in word.alternatives if not has_it(other.text.split()) for name in other.readers}
    if against - readings.keys():  # a digital page's one reading holds the outcome of other readers' votes
        return False
    voters = [name for name, reading in readings.items() if reading.usable]
    backs = [name not in against and readings[name].outcome is Outcome.COMPLETE for name in voters]
    return bool(word.alternatives and 2 * shares(voters) @ backs > shares(voters).sum())


def _is_up_to_the_readers(word: Word) -> bool:
    """Whether a word is doubted only because the readers differ, and not because the print speaks against it."""
    return word.cause is Cause.OTHER_WORD and all(each.readers != PRINT for each in word.alternatives)


def _is_in_a_running_line(block: Block, text: str, words: Sequence[Word]) -> bool:
    """Whether a page's first or last block looks like a line with the page's number, and some reader omits it whole."""
    line = block.filled(text, words)
    is_omitted = all(any(not other.text for other in word.alternatives) for word in line.words)
    return is_omitted and may_hold_a_page_number(line.text)


def _is_a_label(word: Word, block: Block, text: str, *, is_explained: bool) -> bool:
    """Whether a number is a page number, a footnote's mark or a chart's label. An amount or a cell never is.

    Args:
        is_explained: Readers lack the number here only because they have it elsewhere, or omit its running line.
    """
    others = [other.text for other in word.alternatives]
    has_an_amount = any(map(is_amount, " ".join([word.text, *others]).split()))
    if block.table or has_an_amount or not (word.is_number and _is_up_to_the_readers(word)):
        return False
    if block.kind in (*RUNNING, "figure"):
        return True
    own = set(numbers_among(word.text))
    is_undisputed = all(own <= set(numbers_among(other)) for other in others if has_digit(other))
    if any(map(str.isalpha, text[block.start : block.end])):
        return is_undisputed and is_explained
    return is_undisputed or is_explained
