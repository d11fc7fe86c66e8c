"""A line's tokens, checked against its ink."""

import numpy as np

from ce_core.engines.layout.components import Components
from ce_core.engines.layout.layout import Layout
from ce_core.engines.line_box import LineBox
from ce_core.engines.recognition.view import Token
from ce_core.engines.transcript import assemble

STEP = 20


def reading_of(letters, guessed=""):
    """There is ink for each of `letters`, and the engine reads all but the underscores."""
    count = len(letters)
    middles = (np.arange(count) + 0.5) * STEP
    components = Components(middles, np.zeros(count), np.full(count, 16), np.full(count, 20), np.zeros(count, bool))
    layout = Layout(np.zeros((1, 1, 3), np.uint8), [[[LineBox(count * STEP / 2, 0, count * STEP, 36)]]], components)
    tokens = [
        Token(letter, 0.2 if letter in guessed else 0.99, (at + 0.3) / count, (at + 0.7) / count)
        for at, letter in enumerate(letters)
        if letter != "_"
    ]
    return assemble(layout, [tokens])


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
