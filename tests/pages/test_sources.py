import hashlib
import io
import os
import subprocess
import sys
import zipfile

import pytest

from ce_core import InputError
from ce_core.pages.files import find_files
from ce_core.pages.source import open_source
from tests.support.scans import one_page_pdf, printed, saved

PAGE = printed("Total due 84.50")
PNG = saved(PAGE, "PNG")


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def test_every_kind_of_source_gives_the_same_page(tmp_path):
    path = tmp_path / "scan ü.png"
    path.write_bytes(PNG)
    just_written = io.BytesIO()
    just_written.write(PNG)
    with path.open("rb") as file:
        documents = [
            open_source(s) for s in (path, str(path), file, PNG, bytearray(PNG), just_written, Pipe(PNG), PAGE)
        ]
    assert len({document.render(0).digest for document in documents}) == 1
    names = [document.name for document in documents]
    assert names[:-1] == [str(path)] * 3 + ["sha256:" + hashlib.sha256(PNG).hexdigest()] * 4
    assert names[-1].startswith("sha256:")
    for document in documents:
        document.close()


def test_name_label_and_range():
    with open_source(PNG, name="receipt") as document:
        assert (document.name, document.page_count, document.label(0)) == ("receipt", 1, "1")
        for index in (-1, 1):
            with pytest.raises(InputError, match=f"receipt: there is no page at index {index}"):
                document.render(index)


def zipped_pdf():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("inner.pdf"), one_page_pdf(""))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "the file is empty"),
        (b"BMW service notes", "unsupported kind of file"),
        (zipped_pdf(), "unsupported kind of file"),
        ("missing.pdf", "No such file"),
        ("https://localhost/scan.pdf", "URLs are never fetched"),
        (io.StringIO("text"), "open as text"),
        (42, "a source is a path"),
    ],
)
def test_a_bad_source_names_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        open_source(source)


def test_heic_without_its_extra_names_the_file_and_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r"photo: .*pip install .*\[heif\]"):
        open_source(b"\0\0\0\x18ftypheic" + bytes(20), name="photo")


def test_folders_expand_in_natural_order(tmp_path):
    pages = ["box/1.png", "corrupt.PDF", "page2.png", "Page10.png", "without-suffix"]
    for name in [*pages, ".hidden.png", ".trash/1.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"text" if name in ("corrupt.PDF", "notes.txt") else PNG)
    (tmp_path / "box" / "loop").symlink_to(tmp_path)
    others = [PNG, "missing.pdf", "", tmp_path / "notes.txt"]
    assert list(find_files([str(tmp_path), *others])) == [tmp_path / name for name in pages] + others


def test_a_named_pipe_in_a_folder_is_counted_and_never_opened(tmp_path, caplog):
    os.mkfifo(tmp_path / "x.pdf")
    (tmp_path / "gone.pdf").symlink_to("nowhere")
    assert list(find_files([tmp_path])) == [tmp_path / "gone.pdf"]
    assert caplog.messages[0].endswith(": 1 pipe, socket or device")


def test_importing_loads_no_engine():
    code = "import sys, ce_core.pages.source, ce_core.engines.local; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cv2", "rapidocr", "onnxruntime", "pypdfium2"} & set(loaded)


def test_the_files_that_a_folder_leaves_out_are_counted_by_kind(tmp_path, caplog):
    (tmp_path / "scan.png").write_bytes(PNG)
    assert list(find_files([tmp_path])) and not caplog.messages
    (tmp_path / "mail").mkdir()
    for name in ("a.docx", "b.DOCX", "mail/c.eml", "README", ".DS_Store"):
        (tmp_path / name).write_bytes(b"PK\3\4")
    assert list(find_files([tmp_path])) == [tmp_path / "scan.png"]
    kinds = "2 .docx, 1 .eml, 1 without a suffix"
    assert caplog.messages == [f"In {str(tmp_path)!r}: Skipped 4 file(s) that are neither PDFs nor images: {kinds}"]
