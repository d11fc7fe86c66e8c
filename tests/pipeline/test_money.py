"""Dollars, the cap on them, and the expert's second pass."""

import json
import time

import pytest

import ce_core
from ce_core import ConfigurationError, Pipeline, Price, Reading, Usage
from tests.support.fakes import FakeReader, inked_page, numbered_pages, pdf_of
from tests.support.indexing import CLEAN
from tests.support.records import INVOICE, Invoice, invoice, readers_of

USAGE = Usage.of_call(1000, 100, cached_tokens=500, reasoning_tokens=60)
CENT_A_CALL = dict.fromkeys(["a", "b", "big"], Price(output=100))


def paid(name, text=CLEAN, usage=USAGE, **traits):
    def reply(image, prompt):
        time.sleep(0.01)  # so that calls overlap
        return Reading(text, usage=usage)

    return FakeReader(name, reply, **traits)


def test_cost_is_the_list_price_or_the_user_s_or_unknown(tmp_path):
    panel = [
        paid("listed", model_name="gpt-4.1-mini"),
        paid("own"),
        paid("flat"),
        paid("odd"),
        paid("free", local=True),
    ]
    prices = {"own": Price(input=2, output=10, cached_input=1), "flat": 0.25}
    pipeline = Pipeline(panel, prices=prices, cache=tmp_path)
    [page], [again] = pipeline.read(inked_page()), pipeline.read(inked_page())
    costs = {"listed": 0.00041, "own": 0.0025, "flat": 0.25, "odd": None, "free": 0}
    for usage in page.usage, pipeline.usage:
        assert {name: each.cost for name, each in usage.items()} == pytest.approx(costs)
    assert sum(page.usage.values(), Usage()).cost is None and sum(again.usage.values(), Usage()).cost == 0


def test_an_estimate_learns_from_the_cache(tmp_path):
    scan = pdf_of(numbered_pages(4))
    pipeline = Pipeline([paid("a"), paid("odd")], expert=paid("big"), prices=CENT_A_CALL, cache=tmp_path)
    assert pipeline.estimate([scan]).max_cost == pytest.approx({"a": 0.32, "odd": None, "big (expert)": 0.32})
    next(pipeline.read(scan, pages=[0]))
    assert pipeline.estimate([scan]).min_cost == pytest.approx({"a": 0.03, "odd": None, "big (expert)": 0})


@pytest.mark.parametrize("prices", [CENT_A_CALL, dict.fromkeys("ab", 0.01)])
def test_the_cap_holds_with_calls_in_flight_and_the_run_resumes(prices, tmp_path, caplog):
    def run():
        pipeline = Pipeline([paid("a"), paid("b")], prices=prices, max_cost=0.11, max_concurrency=8, cache=tmp_path)
        pages = list(pipeline.read_many(numbered_pages(8)))
        return pages, sum(pipeline.usage.values(), Usage()).cost

    pages, cost = run()
    assert sorted(page.status for page in pages) == ["accepted"] * 5 + ["failed"] * 3 and cost == pytest.approx(0.1)
    assert all("max_cost is reached" in page.problems[0] for page in pages if page.status == "failed")
    assert caplog.text.count("max_cost is reached") == 1
    pages, cost = run()
    assert {page.status for page in pages} == {"accepted"} and cost == pytest.approx(0.06)


def test_the_cap_covers_the_expert():
    panel, expert = [paid("a"), paid("b", "Something else entirely.")], paid("big")
    pipeline = Pipeline(panel, expert=expert, prices=CENT_A_CALL, max_cost=0.05, max_concurrency=1)
    assert [page.status for page in pipeline.read_many(numbered_pages(3))] == ["corrected", "disputed", "failed"]


@pytest.mark.parametrize(("usage", "cap", "calls"), [(USAGE, 0, 0), (Usage.of_call(), 5, 1)])
def test_nothing_is_spent_that_cannot_be_counted_or_afforded(usage, cap, calls):
    reader = paid("a", usage=usage)
    list(Pipeline([reader], prices=CENT_A_CALL, max_cost=cap).read_many(numbered_pages(4)))
    assert len(reader.calls) == calls


def test_a_cap_needs_every_price():
    with pytest.raises(ConfigurationError, match="without a price for odd;"):
        Pipeline([paid("a"), paid("free", local=True)], expert=paid("odd"), prices=CENT_A_CALL, max_cost=1)


@pytest.mark.parametrize("options", [{"max_cost": -1}, {"prices": {"a": "cheap"}}, {"prices": [1]}])
def test_a_wrong_sum_is_refused(options):
    with pytest.raises(ConfigurationError, match=r"max_cost|price"):
        Pipeline([paid("a")], **options)


@pytest.mark.parametrize("limit", [{"budget": 2}, {"max_cost": 0.02, "prices": CENT_A_CALL}])
def test_a_second_pass_gives_the_expert_the_worst_pages(limit, tmp_path):
    (scan := tmp_path / "scan.pdf").write_bytes(pdf_of(numbered_pages(5)))
    misread = [CLEAN[:-count] + "x" * count for count in (10, 16, 1, 12, 20)]
    first = Pipeline([FakeReader("a", CLEAN), FakeReader("b", *misread)], max_concurrency=1)
    ce_core.save_results(first.read(scan), tmp_path / "results.jsonl")
    reader = paid("a")
    pages = Pipeline([reader], expert=paid("big"), **limit).revise(ce_core.load_results(tmp_path / "results.jsonl"))
    assert [page.status for page in pages] == ["disputed", "corrected", "accepted", "disputed", "corrected"]
    assert not reader.calls and pages[1].text == CLEAN and list(pages[1].readings) == ["a", "b"]


def test_a_second_pass_takes_records_and_reports_a_lost_scan():
    records = list(Pipeline(readers_of(INVOICE, invoice(vendor="x"))).extract(inked_page(), Invoice, name="lost.png"))
    pipeline, errors = Pipeline(readers_of("{}"), expert=FakeReader("big", json.dumps(INVOICE))), []
    assert pipeline.revise(records, on_error=errors.append) == records and errors[0].source == "lost.png"
    [record] = pipeline.revise(records, sources={"lost.png": inked_page()})
    assert (record.status, record.value) == ("corrected", INVOICE)
