"""Values against the print: a made-up one holds its record back, and a right one never does."""

import json
import sys

import pytest

import ce_core
from ce_core import Cause, Pipeline, Reading
from ce_core.agreement.placing.witness import Witness
from ce_core.agreement.records.locating import checked
from ce_core.agreement.records.schema import Schema
from ce_core.engines.reader import LocalReader
from tests.support.digital import curves, lying_font, page, prose, text
from tests.support.fakes import FakeReader
from tests.support.records import readers_of
from tests.support.scans import printed

ANYTHING = {"type": "object"}
DIGITAL = page(prose() + text("Invoice 48214 of 7. Mai 2014", 20, 100))
RIGHT = {"number": "48214", "date": "2014-05-07", "dues": 38.65}


def extract(source, value, per="page", **options):
    [record] = Pipeline(readers_of(value, value), **options).extract(source, ANYTHING, per=per, name="bill.pdf")
    return record


def unprinted(record):
    return [
        at for doubt in record.doubts if doubt.holds and doubt.cause is Cause.UNPRINTED_FIELD for at in doubt.fields
    ]


@pytest.fixture
def without_engines(monkeypatch):
    monkeypatch.setitem(sys.modules, "ce_core.engines.panel", None)


@pytest.mark.parametrize("per", ["page", "document"])
@pytest.mark.parametrize("source", [DIGITAL, printed("Invoice 48214 of 7. Mai 2014\nDues 38.65")], ids=["pdf", "scan"])
def test_a_number_that_all_models_make_up_is_held_back_by_default(source, per):
    record = extract(source, RIGHT | {"number": "48215"}, per)
    assert (record.status, unprinted(record)) == ("disputed", ["/number"])
    assert extract(source, RIGHT | {"number": "48215"}, per, locate=False).status == "accepted"


def test_a_text_layer_that_has_every_value_spares_the_engine(monkeypatch):
    monkeypatch.setattr(LocalReader, "read", lambda *arguments: pytest.fail("the page needs no OCR"))
    record = extract(DIGITAL, RIGHT)
    assert (record.status, record.notes) == ("accepted", ()) and all(each.box for each in record.fields.values())


def test_a_text_layer_is_enough_without_the_local_engine(without_engines):
    assert unprinted(extract(DIGITAL, RIGHT | {"number": "48215", "buyer": "Acme"})) == ["/number", "/buyer"]


LOGO = page(prose() + curves("Wexley Marine", 20, 60, size=20))


@pytest.mark.parametrize(
    ("source", "value"),
    [(LOGO, "Wexley Marine"), (page(prose("Own"), fonts=lying_font({"7": "1"})), 1207)],
    ids=["logo", "false codes"],
)
def test_the_engine_looks_for_what_the_text_layer_lacks(source, value):
    record = extract(source, {"field": value})
    assert record.status == "accepted" and record.fields["/field"].box


def test_without_an_engine_a_name_may_be_in_a_logo_but_a_number_may_not(without_engines):
    record = extract(LOGO, {"seller": "Wexley Marine", "number": "48215"})
    assert unprinted(record) == ["/number"] and "not checked against the print: /seller" in record.notes


@pytest.mark.parametrize(("number", "status"), [("48214", "corrected"), ("48215", "disputed"), ("99", "disputed")])
def test_the_expert_s_values_must_be_printed_too(without_engines, number, status):
    expert, made_up = FakeReader("big", json.dumps(RIGHT | {"number": number})), RIGHT | {"number": "48215"}
    assert extract(DIGITAL, made_up, expert=expert).status == status
    pipeline = Pipeline(readers_of(RIGHT, RIGHT), expert=expert)
    assert pipeline.revise([extract(DIGITAL, made_up)], sources={"bill.pdf": DIGITAL})[0].status == status


def against(value, print_, unsure=()):
    """Each character of the print takes a hundredth of the page's width."""
    boxes, chances, start = [], [], 0
    for row, line in enumerate(print_.split("\n")):
        column = 0
        for word in line.split(" "):
            if word:
                box = column / 100, row / 10, (column + len(word)) / 100, (row + 0.8) / 10
                boxes.append((start + column, start + column + len(word), box))
                chances.append((*boxes[-1][:2], 0.4 if word in unsure else 1))
            column += len(word) + 1
        start += len(line) + 1
    witness = Witness(Reading(print_, coverage=1, boxes=boxes, probabilities=chances), bool)
    return checked(ce_core.consensus_record([{"field": value}] * 2), Schema({}), [witness])


def doubts_on(*arguments, **options):
    return [doubt.cause for doubt in against(*arguments, **options).doubts]


WRAPPED = """\
1   Annual main-     2   120.00   240.00
    tenance of the       per year
    pump P-17
2   Hex bolt M8      5   0.20     1.00"""


@pytest.mark.parametrize(
    ("value", "print_"),
    [
        ("2014-05-07", "Rechnungsdatum 7. Mai 2014"),
        ("2014-03-29", "Datum: 29 maart 2014"),
        ("2015-07-02", "Facture du 02 Juillet 2015"),
        ("2014-05-07", "Madrid, a 7 de mayo de 2014."),
        ("2014-08-03", "Date: August 3 , 2014"),
        ("2014-05-31", "01.05.14-31.05.14"),
        ("2018-03-10", "Date:10MAR2018 18:24"),
        ("2014-05-07", "2014年5月7日"),
        ("2014-05-07", "20140507"),
        ("2014-05-17T18:24:00", "17/05/2014 18:24"),
        ("2021-05-03", "3 May Rent 900.00"),
        ("2021-05-03", "03/05 12.50 Grocer"),
        ("Annual maintenance of the pump P-17", WRAPPED),
        ("Annual maintenance of the pump P-17", WRAPPED.replace("tenance", "tenanoe")),
        ("Rope lot 3 tarred", "Rope lot 3   9.00\ntarred"),
        ("Grundgebühr pro Einheit", "GRUNDGEBUHR PRO EINHElT"),
        ("INV-2020-0042", "No.:INV-2O20-0042"),
        ("1234.5", "1.234,50 €"),
        (1234.5, "1 234,50"),
        (31.5, "31. 50"),
        (0.19, "VAT 19 %"),
        ("EUR", "12,00 €"),
    ],
)
def test_a_right_value_is_found_however_it_is_printed(value, print_):
    assert doubts_on(value, print_) == []


@pytest.mark.parametrize(
    ("value", "print_"),
    [
        ("4821", "Invoice 48214"),
        ("8214", "Invoice 48214"),
        ("INVOICE-NORTH-002", "INVOICE-NORTH-001"),
        ("RE-B-2024001", "RE-A-2024001"),
        ("Annual maintenance of the pump P-18", WRAPPED),
        ("Annual maintenance per year", WRAPPED.replace("    per", " " * 40 + "\n" + " " * 60 + "per")),
        ("2014-06-07", "7. Mai 2014"),
        ("2015-05-07", "7. Mai 2014"),
        ("2019-03-10", "10 MAR 18"),
        ("2019-03-10", "10/03/18"),
        ("USD", "12,00 €"),
        (19, "VAT 1.9 %"),
    ],
)
def test_a_value_that_is_only_like_the_print_is_not_found(value, print_):
    assert doubts_on(value, print_) == [Cause.UNPRINTED_FIELD]


def test_a_word_that_the_engine_doubts_refutes_no_value_like_it():
    assert doubts_on("51.60", "Total 51.80", unsure=["51.80"]) == [Cause.UNCHECKED_FIELD]
    assert doubts_on("77.25", "Total 51.80", unsure=["51.80"]) == [Cause.UNPRINTED_FIELD]


@pytest.mark.parametrize(
    ("print_", "holds"),
    [
        ("03/04/2021, due 17/04/2021", []),
        ("03.04.2021", []),
        ("03/04/2021, that is 3 April 2021", []),
        ("03/04/2021", [False]),
        ("03/04/2021, due 03/18/2021", [True]),
        ("04.03.2021", [True]),
    ],
)
def test_the_page_s_other_dates_say_which_number_is_the_month(print_, holds):
    record = against("2021-04-03", print_)
    assert [doubt.holds for doubt in record.doubts] == holds and record.fields["/field"].doubtful == bool(holds)


def test_a_garbled_line_or_a_miscounted_run_of_zeros_refutes_nothing():
    assert doubts_on("Oak office chair, model 7", "Oak oie char mdl", unsure=["oie", "mdl"]) == [Cause.UNCHECKED_FIELD]
    assert doubts_on("DE30 9400 0004 85", "IBAN DE30940000485") == [Cause.UNCHECKED_FIELD]
    assert doubts_on(1000, "Total 100") == [Cause.UNPRINTED_FIELD]


STATEMENT = "Rent -900.00\nSalary 2,500.00\nPower (35.00)\nFee - 4.00"


@pytest.mark.parametrize(
    ("amounts", "doubts"),
    [
        ([-900, 2500, -35, -4], []),
        ([-900, 2500, 35, 4], [("/field/2", True)]),
        ([-900, -2500, -35, -4], [("/field/1", True)]),
        ([900, 2500, 35, 4], [("/field/0", False), ("/field/2", False)]),
    ],
    ids=["as printed", "a lost minus", "a made-up minus", "all without signs"],
)
def test_a_sign_is_checked_too(amounts, doubts):
    record = against(amounts, STATEMENT)
    assert [(*doubt.fields, doubt.holds) for doubt in record.doubts] == doubts
    assert [at for at, field in record.fields.items() if field.doubtful] == [at for at, _ in doubts]


def test_a_debit_may_be_negative_although_no_sign_is_printed():
    assert not against([-900, 2500], "Debit Credit\nRent 900.00\nSalary 2,500.00").doubts
