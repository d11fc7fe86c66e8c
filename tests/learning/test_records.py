"""Calibrating on records, and choosing a panel with no truth."""

import random

import pytest

import ce_core
from ce_core import ConfigurationError, choose_panel
from tests.support.prose import PAGE
from tests.support.records import INVOICE, ITEMS, invoice

WORDS = [word for word in PAGE.split() if word.isalpha() and len(word) > 2]
RATES = {"dear": 0.02, "good": 0.04, "fair": 0.1, "plain": 0.12, "poor": 0.3, "twin": 0.3, "other": 0.15, "odd": 0.15}
PRICES = dict.fromkeys(RATES, 0.001) | {"dear": 0.05, "good": 0.002, "odd": None}


def case(seed):
    """Each reader's words, and the true ones. `twin` errs exactly as `poor` does."""
    rng = random.Random(seed)
    truth = [rng.choice(WORDS) + rng.choice(WORDS) for _ in range(12)]
    read = {
        name: [word[:2] + rng.choice("xyzq") + word[3:] if rng.random() < rate else word for word in truth]
        for name, rate in RATES.items()
    }
    return read | {"twin": read["poor"]}, truth


def as_record(words):
    return dict(zip("abcdefghijkl", words, strict=True))


def cases(form, seeds, names=RATES):
    return [({name: form(read[name]) for name in names}, form(truth)) for read, truth in map(case, seeds)]


def test_a_profile_learned_from_records_beats_the_plain_vote(tmp_path):
    panel = ["poor", "twin", "good"]
    ce_core.calibrate(cases(as_record, range(20), panel)).save(tmp_path / "profile.json")
    found = ce_core.evaluate(
        cases(as_record, range(20, 40), panel), profile=ce_core.Profile.load(tmp_path / "profile.json")
    )
    assert found.ensemble < 0.1 < 0.2 < found.without_profile
    assert found.readers["poor"] == pytest.approx(0.3, abs=0.07) and found.word_auroc > 0.6


def test_rows_are_marked_by_likeness():
    wrong = invoice(price=72)
    found = ce_core.evaluate([({"a": wrong, "b": wrong, "c": INVOICE}, invoice(items=ITEMS[::-1]))])
    assert (found.ensemble, found.readers["c"], found.word_auroc) == (pytest.approx(1 / 9), 0, 1)


@pytest.fixture(scope="module", params=[as_record, " ".join])
def form(request):
    return request.param


@pytest.fixture(scope="module")
def sample(form):
    return [readings for readings, _ in cases(form, range(25))]


def test_the_advice_is_cheap_and_good_and_names_who_errs_alike(form, sample, tmp_path):
    advice = choose_panel(sample, prices=PRICES, max_price=0.004)
    assert advice.readers[0] == "good" and advice.price <= 0.004 and not {"poor", "twin", "odd"} & set(advice.readers)
    assert advice.alike == (("poor", "twin", 1.0),) and not advice.profile.confidence
    found = ce_core.evaluate(cases(form, range(25, 60), advice.readers), profile=advice.profile)
    assert found.ensemble < found.readers["good"]
    assert list(advice.frontier) == sorted(advice.frontier, key=lambda each: (each.price, -each.error))
    advice.plot(tmp_path / "advice.svg")
    assert "estimated from agreement" in (tmp_path / "advice.svg").read_text()


def test_its_profile_stops_two_weak_readers_from_outvoting_a_strong_one(form, sample):
    advice = choose_panel(sample, prices={"poor": 1, "twin": 1, "dear": 1}, max_price=3, size=3)
    found = ce_core.evaluate(cases(form, range(25, 45), advice.readers), profile=advice.profile)
    assert found.ensemble < found.without_profile / 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prices": PRICES, "max_price": 0.0001}, r"cheapest reader costs \$0.001"),
        ({"max_price": 1}, "no reader has a known price"),
        ({"prices": {"gpt": 1}}, "prices for gpt"),
        ({"size": 9}, "size"),
    ],
)
def test_what_cannot_be_had_is_explained(options, cause):
    with pytest.raises(ConfigurationError, match=cause):
        choose_panel([readings for readings, _ in cases(as_record, range(2))], **options)
