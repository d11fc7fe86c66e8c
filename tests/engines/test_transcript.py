"""A line's tokens, checked against its ink."""

import numpy as np

from ce_core.engines.ink import Components
from ce_core.engines.layout.protocol import Layout
from ce_core.engines.lines import LineBox, Token
from ce_core.engines.transcript import transcribe

STEP = 20


def reading_of(letters, guessed=""):
    """There is ink for each of `letters`, and the engine reads all but the underscores."""
    count = len(letters)
    middles = (np.arange(count) + 0.5) * STEP
    components = Components(middles, np.zeros(count), np.full(count, 16), np.full(count, 20), np.zeros(count, bool))
    line = LineBox(count * STEP / 2, 0, count * STEP, 36)
    layout = Layout(np.zeros((1, 1, 3), np.uint8), [[[line]]], known_ink=components)
    tokens = [
        Token(letter, 0.2 if letter in guessed else 0.99, (at + 0.3) / count, (at + 0.7) / count)
        for at, letter in enumerate(letters)
        if letter != "_"
    ]
    return transcribe(layout, {line: tokens})


def doubted(reading):
    return "".join(reading.text[span.start : span.end] for span in reading.probabilities if span.probability <= 0.5)


def test_a_whole_line_accounts_for_its_ink():
    reading = reading_of("harbour")
    assert (reading.text, reading.coverage, doubted(reading)) == ("harbour", 1, "")


def test_a_skipped_word_leaves_a_sign():
    reading = reading_of("the______dues")
    assert (reading.text, doubted(reading)) == ("the \ufffd dues", "\ufffd")
    assert 0.5 < reading.coverage < 0.7


def test_skipped_letters_cast_doubt_on_their_neighbours():
    reading = reading_of("har__ur")
    assert (reading.text, doubted(reading)) == ("harur", "ru")


def test_guesses_account_for_no_ink():
    assert reading_of("dues", guessed="es").coverage == 0.5


def test_an_unread_line_is_no_text():
    reading = reading_of("_______")
    assert (reading.outcome, reading.text, reading.coverage) == ("empty", "", 0)
