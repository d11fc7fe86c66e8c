import pytest

from ce_core import ConfigurationError, InputError, Pipeline, Profile, calibrate, consensus, evaluate
from tests.support.fakes import FakeReader, inked_page
from tests.support.prose import PARAGRAPHS, misread, page


def twins_and_a_loner(seed):
    """Two readers that take e for c in the same places, and one that slips on its own."""
    truth = page(seed)
    shared = misread(truth, seed, 0.3, "ec")
    readings = {"twin": shared, "other twin": shared, "loner": truth}
    return {name: misread(text, (name, seed), 0.002 * (seed % 10)) for name, text in readings.items()}, truth


SEEN, UNSEEN = [twins_and_a_loner(seed) for seed in range(20)], [twins_and_a_loner(seed) for seed in range(20, 50)]


@pytest.fixture(scope="module")
def profile():
    return calibrate(SEEN)


def test_readers_that_err_together_stop_outvoting_the_one_that_is_right(profile):
    result = evaluate(UNSEEN, profile=profile)
    assert result.ensemble < min(result.readers.values()) / 3
    assert result.without_profile > result.readers["loner"]
    assert profile.readers["loner"] < profile.readers["twin"]


def test_confidence_is_a_probability(profile):
    assert evaluate(UNSEEN, profile=profile).calibration_error < 0.03 < evaluate(UNSEEN).calibration_error


def test_the_figures_are_cross_validated():
    """Each page has a confusion of its own, which only a profile that saw the page could know."""
    marks = [(chr(0x3B1 + n), chr(0x430 + n))[:: 1 if n % 2 else -1] for n in range(16)]
    pairs = [({"a": page(n).replace("e", a), "b": page(n).replace("e", b)}, page(n).replace("e", (a, b)[n % 4 < 2]))
             for n, (a, b) in enumerate(marks)]  # fmt: skip
    profile = calibrate(pairs)
    assert evaluate(pairs, profile=profile).ensemble == 0
    assert profile.evaluation.ensemble > 0.02


def test_it_survives_saving(profile, tmp_path):
    profile.save(tmp_path / "profile.json")
    assert Profile.load(tmp_path / "profile.json") == profile
    (tmp_path / "profile.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="version 2 is unknown"):
        Profile.load(tmp_path / "profile.json")


def test_missing_readers_are_fine_and_unknown_ones_are_not(profile):
    assert (
        consensus({"twin": "thc ship", "loner": "the ship", "loner#2": "the ship"}, profile=profile).text == "the ship"
    )
    with pytest.raises(ConfigurationError, match="does not know stranger"):
        consensus({"twin": "a", "stranger": "a"}, profile=profile)
    with pytest.raises(ConfigurationError, match='calibrated with task="transcribe"'):
        consensus({"twin": "a"}, profile=profile, task="answer")


def test_markup_that_the_corrections_do_without_is_dropped():
    pairs = [({"a": f"# **Dues**\n{page(n)}", "b": f"# **Dues**\n{page(n)}"}, f"# Dues\n{page(n)}") for n in range(15)]
    assert consensus({"a": "# **Salt**", "b": "# **Salt**"}, profile=calibrate(pairs)).text == "# Salt"


class TestThreshold:
    NOISY = tuple(({name: misread(page(n), name, 0.01 * n) for name in "abc"}, page(n)) for n in range(20))

    def test_for_a_share_of_pages(self):
        profile = calibrate(self.NOISY, expert_share=0.25)
        assert sum(consensus(readings).delta > profile.threshold for readings, _ in self.NOISY) == 5

    def test_for_a_target_error(self):
        profile = calibrate(self.NOISY, target_error=0.004)
        assert profile.evaluation.at(profile.threshold).error <= 0.004 < profile.evaluation.ensemble
        assert 0 < profile.threshold < profile.evaluation.curve[-1].threshold

    def test_a_target_out_of_reach_is_reported(self):
        with pytest.warns(UserWarning, match="no θ brings the error down"):
            profile = calibrate([(readings, f"{truth} unread") for readings, truth in self.NOISY], target_error=0)
        assert profile.threshold == 0


def test_answers_learn_whom_to_believe_when_no_two_agree():
    pairs = [({"a": f"{n + 500}", "b": f"{n + 700}", "c": f"It is {n}."}, [str(n), "none"]) for n in range(100)]
    profile = calibrate(pairs, task="answer")
    assert (profile.evaluation.ensemble, profile.evaluation.without_profile, profile.threshold) == (0, 1, 0.5)


def test_stored_results_will_do_and_little_data_is_warned_of():
    pairs = []
    for readings, truth in SEEN[:4]:
        [result] = Pipeline([FakeReader(*each) for each in readings.items()]).read(inked_page(truth))
        pairs.append((result, truth))
    with pytest.warns(UserWarning, match="too little data: only 4"):
        assert calibrate(pairs).evaluation.readers == evaluate(SEEN[:4]).readers


def test_a_page_without_delta_is_never_counted_as_accepted():
    result = evaluate([({"a": "salt", "b": "salt"}, "salt"), ({"a": "salt", "b": ""}, "salt")])
    assert (result.readers, result.at(1).coverage, result.word_auroc) == ({"a": 0, "b": 0.5}, 0.5, None)


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([], {}, "no corrected pages"),
        (SEEN[:1], {}, "2 or more pages"),
        ([(["a", "b"], None)], {}, "page 1: the truth must be a string"),
        (SEEN, {"target_error": 0.1, "expert_share": 0.1}, "not both"),
        (SEEN, {"expert_share": 20}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(pairs, options, message):
    with pytest.raises(ConfigurationError, match=message):
        calibrate(pairs, **options)


def test_no_profile_trusts_a_reading_that_nothing_bears_out(profile):
    assert consensus(dict(zip(profile.readers, PARAGRAPHS, strict=False)), profile=profile).confidence < 0.6


def test_formatting_is_no_error_and_a_longer_word_is_no_right_answer():
    assert evaluate([(["# Dues\n\n**Total** 12"] * 2, "Dues\nTotal 12")]).ensemble == 0
    assert evaluate([(["female"] * 2, "male"), (["He is male."] * 2, "Male")], task="answer").ensemble == 0.5
