"""Whether a passage is on the page at all. That is settled before the vote on its letters.

A passage needs support from a second reading, and a reading's say follows from how well it agrees with the others on
the whole page. Neither the length of a reading nor its engine's certainty is evidence.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ce_core.agreement.aligning.anchors import BLOCK, repeat_text
from ce_core.agreement.arrays import Bools, Floats, Ints, as_string, count_in, lengths, stretches
from ce_core.agreement.body import is_prose_or_amount, may_hold_a_page_number
from ce_core.agreement.folding.alphabet import BLANK, NOTHING
from ce_core.agreement.folding.fold import Folded
from ce_core.agreement.voting.aligned import AlignedReadings
from ce_core.model.doubts import Cause, Doubt

PASSAGE = 4
"""An omission of this many columns is judged as a whole, never by its letters."""

_CLEAR_LEAD = 0.5  # votes
_USUAL_FAULTS = 0.05  # the share of a page that a sound reader omits, or has alone; fewer faults earn no more say


def passage_weights(aligned: AlignedReadings, columns: Ints) -> Floats:
    """For each row and contested column, the share of its vote that the row keeps after a dispute about a passage.

    Rows whose passage clearly loses have no vote on its letters. Nor has a row that skipped a whole block which clearly
    wins, or its gap would beat every word that the others spell differently. A close dispute, or one between only two
    rows, is left to the vote on the letters.
    """
    votes = aligned.covers[:, columns] & aligned.can_vote[:, None]
    omits = votes & ((gaps := aligned.gap_lengths[:, columns]) >= PASSAGE)
    if not omits.any():
        return np.ones(votes.shape)
    keeps, writes = votes & ~omits, votes & (gaps == 0)
    agreed = aligned.alignment.width - len(columns)
    is_supported = (keeps.sum(axis=0) > 1) & omits.any(axis=0)
    if is_supported.any():
        is_supported[is_supported] = _in_backed_word(aligned, columns[is_supported])
    say_to_keep = _say(keeps.sum(axis=0) < 2, writes, agreed)
    # An omission by a row that omits much means little, but it still outweighs a passage that has no support.
    say_to_omit = np.where(is_supported, _say(omits, votes & (writes.sum(axis=0) > 1), agreed)[:, None], 1)
    lead = (aligned.shares * say_to_keep) @ keeps - aligned.shares @ (say_to_omit * omits)
    is_clear = (votes.sum(axis=0) > 2) & ((lead < -_CLEAR_LEAD) | ((lead > _CLEAR_LEAD) & is_supported))
    loses = is_clear & np.where(lead > 0, omits & (gaps >= BLOCK), keeps)
    return np.where(loses, 0, np.where(omits, say_to_omit, 1))


def _in_backed_word(aligned: AlignedReadings, columns: Ints) -> Bools:
    """Which `columns` lie in a word that a row mostly shares with another. Unlike texts don't support each other."""
    alignment, others, is_backed = aligned.alignment, np.arange(len(aligned.names)), np.zeros(len(columns), bool)
    for row, (reading, own) in enumerate(zip(alignment.rows, alignment.columns, strict=True)):
        words = stretches(reading.keys != BLANK)
        is_shared = aligned.in_common[row, others != row].any(axis=0)[own]
        starts, ends = words[2 * count_in(words, is_shared) > lengths(words)].T
        # More words start than end before a column that is in a word, or in the blank on either side of it.
        is_inside = own[starts - 1].searchsorted(columns, "right") > own[ends].searchsorted(columns)
        is_backed |= is_inside & (aligned.gap_lengths[row, columns] < PASSAGE)
    return is_backed


def _say(faults: Bools, among: Bools, agreed: int) -> Floats:
    """Each row's weight of evidence, from 0 to 1: the more often a row has a fault, the less one more means.

    The rate is that of the `faults` in the contested columns `among`, and in the `agreed` columns, which have none.
    """
    rates = (faults & among).sum(axis=1) / (among.sum(axis=1) + agreed).clip(1)
    return np.asarray(np.log(rates.clip(_USUAL_FAULTS)) / np.log(_USUAL_FAULTS))


def backed_shares(aligned: AlignedReadings) -> Floats:
    """For each row, the share of its units that another row has too."""
    keys = aligned.alignment.keys
    return np.array([((keys == own).sum(axis=0) > 1)[own != NOTHING].mean() for own in keys])


def left_out_passages(aligned: AlignedReadings, won: Ints) -> Iterator[Doubt]:
    """A doubt for each passage of a reading that lost the vote. It holds the page back if the passage may be real.

    A passage is not real if it repeats the page, or if an engine that accounts for the page's ink has nothing there.
    Nor does it hold the page back unless it is part of the body, and has words that the text lacks: a reader that goes
    through a table by columns has the same words in another order.
    """
    if np.count_nonzero(won == NOTHING) < BLOCK:
        return
    alignment, is_told = aligned.alignment, np.zeros(aligned.alignment.width, bool)
    saw_the_ink = np.array([reading.coverage is not None for reading in aligned.readings.values()])
    kept = Counter("".join(alignment.alphabet.write(won)).split())
    for row in aligned.voters:
        reading, columns = alignment.rows[row], alignment.columns[row]
        spans = stretches((won[columns] == NOTHING) & ~is_told[columns])
        if not (long := [slice(*span) for span in spans[lengths(spans) >= BLOCK].tolist()]):
            continue
        is_repeat = repeat_text([reading.string[span] for span in long], as_string(won[won != NOTHING]))
        read = Counter(reading.plain.split())
        for span, repeats in zip(long, is_repeat, strict=True):
            is_told[columns[span]] = True
            is_refuted = saw_the_ink.any() and not alignment.keys[saw_the_ink][:, columns[span]].any()
            passage = "".join(alignment.alphabet.write(reading.keys[span])).strip()
            lost = " ".join(word for word in passage.split() if kept[word] < max(1, read[word]))
            holds = bool(lost) and not (repeats or is_refuted) and _is_of_the_body(reading, span, lost)
            yield Doubt(Cause.LEFT_OUT, aligned.names[row], words=(passage,), holds=holds)


def _is_of_the_body(reading: Folded, units: slice, passage: str) -> bool:
    """False for a running line, a chart's labels, and another way to write a formula."""
    owners = np.unique(reading.owners[units][reading.keys[units] > BLANK]).tolist()
    blocks = {(number := reading.passages[at][0]): reading.blocks[number] for at in owners}
    formulas = (each for each in reading.markup if each.kind == "formula")
    if sum(max(0, min(each.end, units.stop) - max(each.start, units.start)) for each in formulas) > len(passage) / 2:
        return False
    if any(block.table for block in blocks.values()):
        return True
    is_at_an_edge = blocks.keys() <= {0, 1} or blocks.keys() <= {len(reading.blocks) - 2, len(reading.blocks) - 1}
    is_labelled = all(block.kind in ("header", "footer") for block in blocks.values())
    return is_prose_or_amount(passage) and not (is_labelled or (is_at_an_edge and may_hold_a_page_number(passage)))
