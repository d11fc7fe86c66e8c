import json
from pathlib import Path

import pytest

import ce_core
from tests.support.prose import misread, page


def readings(n):
    return {"[b]old\x1b[2J": misread(page(n), n, 0.5, "ec"), "new": misread(page(n), n, 0.002 * n)}


def write(name, lines, encoding="utf-8", ending="\n"):
    Path(name).write_bytes("".join(json.dumps(line) + ending for line in lines).encode(encoding))


def test_calibrate_then_evaluate(ce_ocr):
    write("fixed.jsonl", [{"readings": readings(n), "truth": page(n)} for n in range(8)], "utf-8-sig", "\r\n")
    ended = ce_ocr("calibrate", "fixed.jsonl", "--expert-share", "0.25")
    assert (ended.code, ended.err.count("warning: too little data")) == (0, 1)
    assert "cross-validated" in ended.out
    assert "accepts 75% of the pages" in ended.out
    assert "[b]old\ufffd[2J" in ended.out

    figures = json.loads(ce_ocr("evaluate", "fixed.jsonl", "--profile", "profile.json", "--json").out)
    assert figures["ensemble"] < figures["without_profile"]
    assert "θ = 0 accepts no page" in ce_ocr("evaluate", "fixed.jsonl", "--threshold", "0").out


def test_readings_come_from_stored_results_and_the_later_correction_holds(ce_ocr):
    stored = {"a": ce_core.Reading("salt"), "b": ce_core.Reading("silt")}
    where = {"source": "scan.pdf", "index": 1}
    ce_core.save_results(
        [ce_core.PageResult(**where, label="2", total_pages=2, status="disputed", readings=stored)], "r.jsonl"
    )
    write("fixed.jsonl", [where | {"truth": "silt"}, where | {"truth": "salt"}])
    figures = json.loads(ce_ocr("evaluate", "fixed.jsonl", "--results", "r.jsonl", "--json").out)
    assert (figures["pages"], figures["readers"]) == (1, {"a": 0, "b": 0.25})


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([{"source": "scan.pdf", "truth": "a"}], "scan.pdf with index 0 has no readings; add them, or give --results"),
        ([{"readings": {"a": "x"}}], "fixed.jsonl, line 1: truth"),
        ([{"readings": {"a": "x"}, "truth": truth} for truth in ("x", ["x"])], "mixes pages with answers"),
        ([{"readings": {"a": {"outcome": "Done"}}, "truth": "x"}], "outcome: Input should be 'complete'"),
        ([], "no corrected pages"),
    ],
)
def test_bad_corrections_are_one_line(ce_ocr, lines, message):
    write("fixed.jsonl", lines)
    ended = ce_ocr("calibrate", "fixed.jsonl")
    assert ended.code > 0
    assert message in ended.err
    assert not Path("profile.json").exists()


@pytest.mark.parametrize("key", ["page", "page_number", "Index", "idx"])
def test_corrections_that_misname_the_index_are_refused(ce_ocr, key):
    lines = [{"source": "a.pdf", key: page, "truth": "ship", "readings": {"a": "ship"}} for page in range(4)]
    Path("corrections.jsonl").write_text("\n".join(map(json.dumps, lines)))
    code, _, err = ce_ocr("evaluate", "corrections.jsonl")
    assert (code, f"line 1: it has `{key}` but no `index`" in err) == (3, True)
