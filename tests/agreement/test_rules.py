"""For each tuned rule of the merge, a small case that comes out worse without it."""

from ce_core import Profile, Reading, consensus
from tests.support.prose import PAGE, PARAGRAPHS, doubtful, outcomes


def test_the_reader_with_the_better_record_leads_although_it_is_further_from_the_others():
    profile = Profile(readers={"poor": 0.06, "worse": 0.07, "good": 0.01}, threshold=0.15)
    poor = PARAGRAPHS[0].replace("harbour", "barbonr").replace("spring", "sprimg")
    readings = {"poor": poor, "worse": poor.replace("cargo", "cargc"), "good": PARAGRAPHS[0]}
    assert consensus(readings, merge="select", profile=profile).text == PARAGRAPHS[0]


def test_a_reading_that_loops_loses_a_tie_before_its_loop():
    looping = PAGE.replace("salt", "silt") + " and so on and on" * 40
    result = consensus([looping, PAGE])
    assert (outcomes(result), result.text) == (["looping", "complete"], PAGE)


def test_where_two_readings_end_together_a_little_more_in_a_third_is_outvoted():
    result = consensus([f"{PAGE}\nPrinted by the harbour office, Quay Street", PAGE, PAGE])
    assert (outcomes(result), result.text) == (["complete"] * 3, PAGE)


def test_a_reading_that_ends_alone_stopped_early_and_does_not_vote_against_the_rest():
    readings = ["\n\n".join(PARAGRAPHS[:count]) for count in (1, 2, 4)]
    result = consensus(readings)
    assert (outcomes(result), result.text) == (["truncated", "truncated", "complete"], PAGE)


def test_a_moved_block_is_cut_at_its_line_break_even_if_its_last_word_is_misread():
    first, second, third = PARAGRAPHS[1:]
    result = consensus(["\n".join([first, second, third]), "\n".join([first.replace("later", "zqzxq"), third, second])])
    assert doubtful(result) == ["later."]


def test_the_letters_beside_a_skipped_passage_are_not_scattered_over_it():
    line = PARAGRAPHS[3]
    result = consensus([line, "Two whixe a brig lay waiting outside the bar.", line])
    assert [word.alternatives[0].text for word in result.words if word.alternatives] == [*[""] * 7, "whixe"]


def test_a_word_that_stands_undisputed_elsewhere_is_likelier():
    salt, _, malt, *_ = consensus(["salt and malt or salt"] * 2 + ["silt and milt or salt"]).words
    assert salt.confidence > malt.confidence + 0.02


def test_a_disputed_sign_is_doubtful_where_a_word_with_a_disputed_comma_is_not():
    assert doubtful(consensus(["casks ; kegs a, b"] * 2 + ["casks : kegs a b"])) == [";"]


def engine(text, probability):
    return Reading(text, probabilities=((0, len(text), probability),), kind="engine")


def test_an_unsure_engine_casts_less_doubt_on_a_sure_one_than_a_sure_engine_does():
    def total(dissent):
        sure = engine("Total 10.60", 0.998)
        return consensus({"a": sure, "a#2": sure, "b": engine("Total 16.60", dissent)}).words[-1]

    assert (total(0.6).text, total(0.6).doubtful, total(0.99).doubtful) == ("10.60", False, True)


def test_engines_that_share_a_guess_are_no_surer_of_it_together():
    assert consensus({"a": engine("7", 0.3), "b": engine("7", 0.4)}).confidence == 0.4


def test_an_engine_that_drops_a_decimal_point_loses_a_close_vote():
    views = {name: engine("Total 31.00", 0.8) for name in ("a", "a#2")}
    assert consensus({"b": engine("Total 3100", 0.82), **views}).text == "Total 31.00"


def test_of_two_words_the_one_that_both_readers_have_elsewhere_wins():
    first, second = (f"{PAGE} The {word} is dry now." for word in ("quarxy", "quarry"))
    assert consensus([first, second]).text == second


def test_a_number_gains_nothing_from_standing_elsewhere():
    first, second = (f"Berth 48 is free, and so is berth {number} now." for number in (43, 48))
    assert consensus([first, second]).text == first


def test_an_accent_wins_a_tie_against_its_bare_letter():
    assert consensus(["The Zurich ledger", "The Zürich ledger"]).text == "The Zürich ledger"


def test_a_passage_gains_nothing_from_having_familiar_words():
    first, second = (f"{PAGE} Signed {end}. Dated May" for end in ("Xqz" * 6, "the ship the cargo"))
    assert consensus([first, second]).text == first
