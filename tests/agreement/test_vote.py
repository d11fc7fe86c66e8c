import pytest

from ce_core import Alternative, ConfigurationError, Reading, consensus
from tests.support.prose import PAGE, PARAGRAPHS, doubtful, misread


def sure(text, probability):
    return Reading(text, probabilities=((0, len(text), probability),))


def test_each_slip_is_outvoted_and_remembered():
    result = consensus({"a": "Invoice 48213", "b": "1nvoice 48213", "c": "Invoice 48218"})
    assert result.text == "Invoice 48213"
    assert [word.alternatives for word in result.words] == [
        (Alternative("1nvoice", ("b",)),),
        (Alternative("48218", ("c",)),),
    ]


def test_letters_are_never_spliced_into_a_word_that_no_reader_saw():
    assert consensus(["the harb0ur dues", "the harbonr dues", "the barbonr dues"]).text == "the harbonr dues"
    readings = ["the harb0ur dues", "the harbonr dues", "the barbour dues"]
    assert consensus(readings).text in readings


def test_a_word_and_its_punctuation_are_voted_on_apart():
    assert consensus(["the harbour. dues", "the harbonr, dues", "the barbour, dues"]).text == "the harbour, dues"


def test_without_blanks_each_character_is_voted_on():
    assert (
        consensus(["港口帐簿记录了每艘船", "港口账簿记绿了每艘船", "港口账簿记录了毎艘船"]).text
        == "港口账簿记录了每艘船"
    )


def test_five_poor_readers_make_one_good_one():
    assert consensus([misread(PAGE, seed + 10, 0.04) for seed in range(5)]).text == PAGE


def test_a_gap_can_win_and_lose():
    result = consensus(["pay the the dues now", "pay the dues now", "pay the dues"])
    assert result.text == "pay the dues now"
    assert result.words[-1].alternatives == (Alternative("", ("2",)),)


@pytest.mark.parametrize(
    "readings", [("a cat sat", "a cot sat"), ("a cart sat", "a cat sat"), ("a b c", "a x c", "a y c")]
)
def test_the_first_wins_a_tie_with_half_confidence_at_most(readings):
    for order in (readings, readings[::-1]):
        result = consensus(order)
        assert result.text == order[0]
        assert result.words[1].confidence <= 0.5 < result.words[0].confidence


def test_samples_share_one_vote_in_a_mixed_panel():
    assert consensus({"x": "cat", "x#2": "cot", "x#3": "cot"}).text == "cot"
    mixed = consensus({"x": "a cot", "x#2": "a cot", "x#3": "a cot", "y": "a cat", "z": "a cat"})
    assert mixed.text == "a cat"
    assert mixed.delta == pytest.approx(consensus(["a cot", "a cat", "a cat"]).delta)
    assert consensus({"y": "a cat", "x": "a cot", "x#2": "a cot"}).text == "a cat"


def test_samples_that_agree_count_for_less_than_models_that_agree():
    samples, models = consensus({"x": PAGE, "x#2": PAGE}), consensus({"x": PAGE, "y": PAGE})
    assert 0.8 < samples.confidence < models.confidence < consensus([PAGE] * 4).confidence < 1
    assert doubtful(samples) == []


def test_an_engines_probabilities_weigh_in_the_vote_and_the_confidence():
    assert consensus([sure("a cat", 0.6), sure("a cot", 0.99)]).text == "a cot"
    assert doubtful(consensus(dict.fromkeys(["x", "x#2", "x#3"], sure("of", 0.5)))) == ["of"]
    assert doubtful(consensus({"x": sure("salt", 0.999), "x#2": sure("salt", 0.999)})) == []


def test_an_engine_that_gave_up_does_not_delete_what_another_read():
    line = "Grain came from the north on the first"
    views = {name: sure(line, 0.9) for name in ("x", "x#2")}
    for shrug in ("\ufffd", "Grai \ufffd from th \ufffd th the fi"):
        assert consensus({"y": sure(shrug, 0), **views}).text == line


def test_illegible_ink_has_no_confidence():
    assert consensus(["total \ufffd", "total \ufffd"]).words[1].confidence == 0


class TestNumbers:
    @pytest.mark.parametrize("wrong", ["1,284.80", "1,28450", "-1,284.50", "1.284.50", "1,2B4.50", "1,2 84.50"])
    @pytest.mark.parametrize("agreeing", [2, 6])
    def test_one_disputed_amount_shows_on_an_agreed_page(self, wrong, agreeing):
        right = f"{PAGE} Total 1,284.50 in 12 parts."
        result = consensus([right.replace("1,284.50", wrong)] + [right] * agreeing)
        assert (result.text, doubtful(result)) == (right, ["1,284.50"])
        assert result.delta < 0.01
        assert result.number_confidence < 0.8 < result.confidence

    def test_a_digit_matters_more_than_a_comma(self):
        result = consensus(["casks 480, kegs 120, in all", "casks 480, kegs 120, in all", "casks 430, kegs 120 in all"])
        assert result.words[1].confidence < result.words[3].confidence

    def test_a_number_that_no_two_readers_share_is_one_of_theirs_and_doubtful(self):
        result = consensus(["total 91234 due", "total 18234 due", "total 11294 due"])
        assert result.words[1].text in ("91234", "18234", "11294")
        assert result.words[1].confidence <= 0.5

    def test_amounts_that_changed_places_are_a_misreading(self):
        a, b = "Debit\n1,284,500.00\nCredit\n9,371,620.75", "Debit\n9,371,620.75\nCredit\n1,284,500.00"
        result = consensus([a, b])
        assert result.delta > 0.2
        assert (result.text, result.number_confidence <= 0.5) == (a, True)


class TestBlocks:
    def test_another_order_is_agreement(self):
        a, b, c, d = PARAGRAPHS
        result = consensus(["\n\n".join(order) for order in ([c, d, a, b], [a, b, c, d], [a, b, c, d], [b, a, d, c])])
        assert (result.text, result.delta, doubtful(result)) == (PAGE, 0, [])

    def test_short_lines_can_move_too(self):
        assert consensus([f"Harbour Gazette\n{PAGE}", f"{PAGE}\nHarbour Gazette"]).delta == 0

    def test_moved_blocks_still_vote(self):
        orders = [PARAGRAPHS, PARAGRAPHS[2:] + PARAGRAPHS[:2], PARAGRAPHS[::-1]]
        result = consensus([misread("\n\n".join(order), seed + 3, 0.02) for seed, order in enumerate(orders)])
        assert sorted(result.text.split("\n\n")) == sorted(PARAGRAPHS)

    @pytest.mark.parametrize("block", [PARAGRAPHS[3], "17"])
    def test_a_block_that_most_have_somewhere_is_kept_once(self, block):
        a, b, c, _ = PARAGRAPHS
        result = consensus(["\n\n".join(order) for order in ([a, b, c], [block, a, b, c], [a, b, block, c])])
        assert sorted(result.text.split("\n\n")) == sorted([a, b, c, block])

    def test_of_two_orders_the_one_that_keeps_sentences_whole_wins(self):
        columns = [
            "The ledger lists each ship that came in during",
            "the spring, with its master and all of its cargo.",
        ]
        whole, torn = [*columns, *PARAGRAPHS[1:]], [columns[0], *PARAGRAPHS[1:], columns[1]]
        assert consensus(["\n".join(torn), "\n".join(whole)]).text == "\n".join(whole)

    def test_readings_with_nothing_in_common_are_not_spliced(self):
        assert consensus(PARAGRAPHS[:3]).text in PARAGRAPHS


@pytest.mark.parametrize(
    ("truth", "slips", "words"),
    [
        ("港口账簿记录了每艘船", [("账", "帐"), ("录", "绿")], 10),
        ("سِجِلُّ الميناء يذكر كل سفينة", [("يذكر", "بذكر"), ("سفينة", "سقينة")], 5),
        ("बंदरगाह की बही में हर जहाज़ दर्ज है", [("की", "कि"), ("दर्ज", "दर्द")], 8),
    ],
)
def test_other_scripts_work_as_english_does(truth, slips, words):
    result = consensus([truth.replace(*slip) for slip in slips] + [truth])
    assert (result.text, len(result.words), doubtful(result)) == (truth, words, [right for right, _ in slips])


@pytest.mark.parametrize(
    "graphemes", [("कि", "खी", "की"), ("é", "ò", "è"), ("👩‍🔬", "👨‍🍳", "👩‍🍳"), ("🇩🇪", "🇫🇷", "🇫🇪")]
)
def test_a_grapheme_is_never_split(graphemes):
    first, second, _ = graphemes
    readings = [f"mark {grapheme} here" for grapheme in (first, second, first[:1])]
    assert consensus(readings).text in readings


class TestAnswers:
    def test_case_blanks_and_a_full_stop_are_no_difference(self):
        assert consensus(["New York.", "new york", "NEWYORK"], task="answer").delta == 0

    def test_a_near_miss_is_another_answer(self):
        assert consensus(["2590", "2580"], task="answer").delta > 0.5

    @pytest.mark.parametrize(
        ("answers", "chosen"),
        [
            (["Lyon", "Paris", "paris"], "Paris"),
            (["It is in Paris", "Paris", "Paris"], "Paris"),
            (["otter", "pale ale", "otter bitter"], "otter bitter"),
            (["10", "7", "100"], "10"),
            (["legal", "illegal"], "legal"),
            (["5", "-5"], "5"),
        ],
    )
    def test_free_answers_are_chosen_whole(self, answers, chosen):
        assert consensus(answers, task="answer").text == chosen


@pytest.mark.parametrize(
    ("readings", "options", "message"),
    [
        ("one text", {}, "a list, or a dict"),
        (["a", None], {}, "reading '1' needs"),
        (["a"], {"task": "translate"}, "task must be one of transcribe, answer, not 'translate'"),
        (["a"], {"embed": len}, "only used with metric"),
        (["a"], {"metric": "semantic", "embed": "minilm"}, "not a str"),
        (["a"], {"profile": "profile.json"}, "Profile.load"),
    ],
)
def test_bad_input_is_named(readings, options, message):
    with pytest.raises(ConfigurationError, match=message):
        consensus(readings, **options)
