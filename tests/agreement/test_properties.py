import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from ce_core import Reading, consensus, verify

PIECES = [
    *[
        "ship",
        "salt",
        "480",
        "1,284.50",
        "港口",
        "की",
        "e\u0301",
        "👩‍🔬",
        "\u0301",
        "\0",
        "\ud83d",
        "“",
        "-",
        ".",
        "&amp;",
    ],
    *[" ", " ", " ", "\n", "\n\n", "\r\n", "\t", "**", "*", "_", "# ", "- ", "$", "$$", "\\(", "\\)", "\\|", "|", "| "],
    *["|---|", "---", "<br>", "<b>", "</b>", "<table><tr><td>", "</td><td>", "</td></tr></table>"],
    "The harbour ledger lists each ship that came in.",
    "Grain arrived from the north on the first of May.",
]
pieces = st.lists(st.sampled_from(PIECES), max_size=20)
texts = st.one_of(st.text(max_size=30), pieces.map("".join))


@st.composite
def related(draw):
    """Readings that are edits of one text."""
    base, readings = draw(pieces), []
    for _ in range(draw(st.integers(2, 4))):
        start = draw(st.integers(0, len(base)))
        readings.append("".join(base[:start] + draw(pieces)[:2] + base[start + draw(st.integers(0, 2)) :]))
    return readings


panels = st.one_of(related(), st.lists(texts, max_size=4))
options = st.fixed_dictionaries(
    {
        "task": st.sampled_from(["transcribe", "answer"]),
        "raw": st.booleans(),
        "merge": st.sampled_from(["vote", "select"]),
    }
)


def check_words(result):
    done = 0
    for word in result.words:
        assert done <= word.start < word.end
        assert result.text[word.start : word.end] == word.text
        assert word.confidence is None or 0 <= word.confidence < 1
        done = word.end


@settings(max_examples=300)
@given(panels, options, st.sampled_from(["complete", "truncated"]))
def test_any_text_gives_valid_words_and_scores(readings, options, first_outcome):
    result = consensus([Reading(text, first_outcome) for text in readings[:1]] + readings[1:], **options)
    check_words(result)
    assert result.delta is None or 0 <= result.delta <= 1
    assert not result.weights or sum(result.weights.values()) == pytest.approx(1)


@given(panels, st.sampled_from(["mean_distance", "sum", "max", "mean"]), st.randoms())
def test_delta_is_independent_of_reader_order(readings, aggregate, random):
    delta, shuffled = consensus(readings, aggregate=aggregate).delta, random.sample(readings, len(readings))
    assert consensus(shuffled, aggregate=aggregate).delta == pytest.approx(delta, abs=1e-3)


@settings(max_examples=300)
@given(texts.filter(str.strip), st.integers(2, 3), options)
def test_unanimous_input_comes_back_unchanged(text, size, options):
    result = consensus([text] * size, **options)
    assert (result.text, result.delta) == (text, 0)


@given(st.lists(st.text(st.characters(categories=["L", "M", "N", "Zs"]), max_size=20), min_size=1, max_size=3))
def test_words_cover_all_content(readings):
    result = consensus(readings)
    assert "".join(word.text for word in result.words) == regex.sub(r"\s", "", result.text)


@given(texts, panels)
def test_verified_text_is_unchanged(text, references):
    result = verify(text, references)
    assert result.text == text
    check_words(result)
