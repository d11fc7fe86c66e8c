import pytest

from ce_core import assemble, save_results
from tests.support.fakes import numbered_pages, pdf_of
from tests.support.typeset import footer, header, prose, table, typeset

PAGES = [
    [header("Harbour Board"), prose(0), table("Port|Dues", "Ayr|4.50"), footer("Page 1")],
    [header("Harbour Board"), table("Bute|3.25", "Cork|8.00"), "2 * 3 ships", footer("Page 2")],
]


@pytest.mark.parametrize("reader", ["local", "model"])
def test_export_writes_each_files_document(ce_ocr, tmp_path, reader):
    pages = typeset(PAGES, reader)
    save_results(pages, "results.jsonl")
    assert ce_ocr("export", "results.jsonl", "-o", "out", "-f", "markdown", "--mode", "document").code == 0
    assert (tmp_path / "out/report.md").read_text() == assemble(pages).markdown + "\n"
    assert ce_ocr("export", "results.jsonl", "-o", "out", "-f", "text", "--mode", "document").code == 2


def test_read_writes_each_files_document(ce_ocr, server, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.pdf").write_bytes(pdf_of(numbered_pages(2)))
    server.default = lambda request: f"{prose(0, 2)}\n\nPage 7"
    flags = [*(f"--model=openai:{name},base_url={server.url}" for name in "xy"), "--mode=document"]
    text = prose(0, 2).replace("\n", " ") + "\n\n"
    assert ce_ocr("read", "a.pdf", "b.pdf", *flags)[:2] == (0, text * 4)
    assert ce_ocr("read", "a.pdf", "--pages=1", *flags).out == f"{text}[Page 2 is missing]\n\n"
    for other in ("--output=results.jsonl", "--format=text", "--question=Sum?"):
        ended = ce_ocr("read", "a.pdf", other, *flags)
        assert (ended.code, "--mode" in ended.err) == (2, True)
