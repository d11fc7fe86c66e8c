"""What settles a doubt before the expert is paid: the other readings, a PDF's own text, or the local engine."""

from pathlib import Path

import pytest

from ce_core import Pipeline, consensus, imported
from ce_core.engines.recogniser import RapidOCR
from tests.support import scans
from tests.support.digital import SENTENCES, page, prose
from tests.support.fakes import FakeReader, inked_page
from tests.support.prose import PAGE

TEXT, DIGITAL = "\n".join(SENTENCES), page(prose())
PASSAGE = "Nobody in the town remembered such a storm since the flood."


def read(source, *texts, **options):
    expert = FakeReader("expert", texts[0])
    [result] = Pipeline([FakeReader(f"r{at}", each) for at, each in enumerate(texts)], expert=expert, **options).read(
        source
    )
    return result, len(expert.calls)


def holds(*texts, **options):
    return bool(read(inked_page(scans.PARAGRAPHS[0] * 9, (2400, 2400)), *texts, locate=False, **options)[1])


def slips(text, right, *wrong):
    return [text.replace(right, each) for each in wrong]


@pytest.mark.parametrize("order", [("38.65", "33.65", "38.05"), ("33.65", "38.65"), ("33.65", "33.65", "38.65")])
def test_the_text_layer_settles_a_number_and_gives_boxes(order):
    texts = slips(TEXT, "38.65", *order)
    result, calls = read(DIGITAL, *texts)
    assert (result.status, result.text, calls) == ("accepted", TEXT, 0)
    assert all(word.box and not word.doubtful for word in result.words)
    assert not any(word.box for word in read(DIGITAL, *texts, locate=False)[0].words)


def test_it_refutes_what_all_models_agree_on_and_alters_nothing():
    [result] = Pipeline([FakeReader(name, TEXT.replace("38.65", "83.65")) for name in "ab"]).read(DIGITAL)
    [word] = (word for word in result.words if word.doubtful)
    assert (result.status, word.text, word.alternatives[0].text) == ("disputed", "83.65", "38.65")
    assert read(DIGITAL, *[f"{TEXT} {PASSAGE}"] * 2)[1] == 1


@pytest.mark.parametrize(("source", "text"), [(DIGITAL, TEXT), (scans.printed(TEXT), TEXT)], ids=["digital", "scan"])
def test_an_outvoted_passage_that_is_not_printed_holds_nothing_back(source, text):
    texts = text.replace("\n", f"\n{PASSAGE}\n"), text, text
    assert [read(source, *texts, **options)[1] for options in ({}, {"locate": False})] == [0, 1]


def test_an_outvoted_passage_that_is_printed_still_does():
    whole = TEXT.replace("\n", f"\n{PASSAGE}\n")
    assert read(scans.printed(whole, width=900), whole, TEXT, TEXT)[1] == 1


def test_on_a_scan_the_local_engine_reads_only_the_lines_near_a_doubted_number(monkeypatch):
    text, lines_read = "\n".join([*scans.PARAGRAPHS, "Dues came to 480.25 in all."]), []

    def counted(engine, lines, view, really=RapidOCR.read):
        lines_read.append(len(lines))
        return really(engine, lines, view)

    monkeypatch.setattr(RapidOCR, "read", counted)
    texts, scan = slips(text, "480.25", "430.25", "480.25", "486.25"), scans.printed(text)
    assert read(scan, text, text)[1] == sum(lines_read) == 0
    result, calls = read(
        scan, *texts[:2], "Dues came to 7.00 in all.".join(text.rsplit("Dues came to 480.25 in all.", 1))
    )
    assert (result.status, calls, "480.25" in result.text) == ("accepted", 0, True)
    assert 0 < sum(lines_read) <= len(text.splitlines()) / 2


LABELS = "\n\n10 20 30 40 50 60 70 80 90 100 110 120 130 140 150"


@pytest.mark.parametrize(
    ("extra", "is_held"),
    [
        (LABELS, False),
        ("\n\nA History of the Port of Leith and of its Trade 115", False),
        (f"\n\n{PASSAGE}", True),
        ("\n\n10.50 20.25 30.00 40.75 50.00 60.00 70.00 80.00 90.00", True),
        ("\n\n| 10 | 20 | 30 | 40 | 50 | 60 | 70 |\n| 80 | 90 | 100 | 110 | 120 | 130 | 140 |", True),
    ],
    ids=["a chart's labels", "a running line", "prose", "amounts", "a table"],
)
def test_an_outvoted_passage_holds_only_if_it_is_of_the_body(extra, is_held):
    assert holds(PAGE + extra, PAGE, PAGE) is is_held


@pytest.mark.parametrize(("number", "is_held"), [("314", False), ("31.40", True), ("$314", True)])
def test_a_number_in_another_place_holds_only_if_it_is_an_amount(number, is_held):
    assert holds(f"{number}\n\n{PAGE}", f"{PAGE}\n\n{number}") is is_held


@pytest.mark.parametrize(
    ("line", "other", "is_held"),
    [("PORT OF LEITH 17", "", False), ("Ships in port 17", "Ships in port", True), ("Total 17.50", "", True)],
)
def test_a_last_line_with_a_page_number_may_be_omitted_whole(line, other, is_held):
    assert holds(f"{PAGE}\n\n{line}", f"{PAGE}\n\n{other}") is is_held


@pytest.mark.parametrize(("second", "is_held"), [("Total 17,266", False), ("(17,266)", True), ("1 17,266", True)])
def test_a_reader_that_has_other_words_beside_a_number_still_backs_it(second, is_held):
    assert holds(*(PAGE.replace("salt", f"salt {each}", 1) for each in ("17,266", second, "17,288"))) is is_held


def test_a_table_that_one_reader_goes_through_by_columns_holds_nothing_back():
    rows = [(f"Port{at}", f"{at}7.50", f"{at}1.25") for at in range(1, 9)]
    by_rows, by_columns = ("\n".join(map(" ".join, each)) for each in (rows, zip(*rows, strict=True)))
    merged = consensus([f"{PAGE}\n\n{by_rows}"] * 2 + [f"{by_columns}\n\n{PAGE}"])
    assert {doubt.holds for doubt in merged.doubts if doubt.cause == "left_out"} == {False}


def test_a_number_that_the_readers_spell_differently_always_holds():
    assert holds(*(f"{PAGE}\n\nIt took {number} days." for number in ("314", "814", "319")))


def test_one_poor_reader_holds_no_page_back_unless_the_threshold_is_the_users():
    texts = PAGE, PAGE, PAGE.replace("e", "c").replace("a", "o").replace("t", "f")
    assert consensus(texts).delta > 0.15
    assert [holds(*texts), holds(*texts, threshold=0.15), holds(*texts[1:])] == [False, True, True]


def test_a_links_target_is_no_disagreement():
    linked = "See [the ledger](https://example.org/ledger_(1890)) for dues."
    assert consensus([linked, "See the ledger for dues."]).delta == 0
    assert consensus([linked, linked.replace("dues", "ducs"), linked]).text == linked


def test_a_reading_that_breaks_off_within_a_word_has_no_vote_beyond():
    middle = PAGE.index(" ", len(PAGE) // 2)
    broken = next(at for at in range(middle + 12, len(PAGE)) if PAGE[at - 3 : at + 1].isalpha())
    result = consensus([PAGE[:middle], PAGE[:broken], PAGE])
    assert (result.text, result.readings["1"].outcome) == (PAGE, "truncated")


@pytest.mark.parametrize(("dissenters", "status"), [(1, "accepted"), (2, "disputed")])
def test_imported_readings_vote_on_a_trusted_page_and_alter_nothing(tmp_path, dissenters, status):
    (tmp_path / "dues.pdf").write_bytes(DIGITAL)
    (tmp_path / "dues.txt").write_text(TEXT.replace("38.65", "33.65"))
    readers = [imported(tmp_path, name=name) for name in "ab"[:dissenters]]
    [result] = Pipeline(readers, trust_text=True).read(tmp_path / "dues.pdf")
    [word] = (word for word in result.words if word.doubtful)
    assert (result.status, word.text, word.alternatives[0].text) == (status, "38.65", "33.65")
    assert "a" in result.readings


def test_the_local_engine_settles_a_number_at_the_end_of_its_line():
    text = "Invoice 48214\n\nScanning of 9 boxes 720.00\nRepair of 3 ledgers 360.00\nNew folders 58.00\n\n"
    text += "Carried forward 1,138.00"
    readers = [FakeReader("a", text.replace("58.00", "53.00")), FakeReader("b", text)]
    [page] = Pipeline(readers).read(Path(__file__).parents[2] / "examples/invoices.pdf", pages=[0])
    assert (page.status, page.text) == ("accepted", text)
