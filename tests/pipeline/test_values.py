"""A page is not accepted while a number, a sign or a tick on it is more likely wrong than right."""

import pytest

from ce_core import Pipeline
from tests.support.fakes import FakeReader, inked_page

BILL = "Harbour dues for the brig Petrel, spring quarter\n☑ Pilot taken\nRebate - 4.20\nTotal 10.60"


def pipeline(*texts, **options):
    return Pipeline([FakeReader(name, text) for name, text in zip("abc", texts, strict=False)], **options)


def read(*texts, **options):
    [page] = pipeline(*texts, **options).read(inked_page())
    return page


@pytest.mark.parametrize(("right", "wrong"), [("10.60", "10.00"), ("-", "+"), ("☑", "☐")])
def test_a_value_that_two_readers_differ_on_holds_the_page_back_and_is_named(right, wrong):
    page = read(BILL, BILL.replace(right, wrong))
    assert page.delta < page.threshold
    assert (page.status, page.notes) == ("disputed", (f"more likely wrong than right: “{right}”",))


def test_so_does_a_sign_that_one_of_two_readers_lost():
    assert read(BILL.replace("- ", ""), BILL).notes == ("more likely wrong than right: “4.20”",)


@pytest.mark.parametrize("spelling", ["10,60", "10. 60"])
def test_another_spelling_of_the_same_amount_is_no_disputed_digit(spelling):
    assert read(BILL, BILL, BILL.replace("10.60", spelling)).number_confidence > 0.75


def test_a_word_that_two_readers_differ_on_does_not():
    assert read(BILL, BILL.replace("Petrel", "Petal")).status == "accepted"


def test_nor_does_a_number_that_most_readers_agree_on():
    page = read(BILL, BILL, BILL.replace("10.60", "10.00"))
    assert (page.status, page.notes) == ("accepted", ())


def test_the_page_goes_to_the_expert():
    page = read(BILL.replace("10.60", "10.00"), BILL, expert=FakeReader("expert", BILL))
    assert (page.status, page.text) == ("corrected", BILL)


def test_a_route_decides_alone():
    page = read(BILL, BILL.replace("10.60", "10.00"), route=lambda consensus: False)
    assert (page.status, page.notes) == ("accepted", ())


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [("10.60", "10.00", "10.00"), ("10.60", "IO.GO", "IO.GO"), (" 10.60", "", "Total"), ("- 4.20", "4.20", "4.20")],
)
def test_verify_rejects_a_changed_or_missing_value(right, wrong, named):
    page = pipeline(BILL, BILL).verify(BILL.replace(right, wrong), inked_page())
    assert page.status == "disputed"
    assert f"“{named}”" in page.notes[0]
    assert pipeline(BILL, BILL).verify(BILL, inked_page()).status == "accepted"
