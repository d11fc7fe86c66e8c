"""An earlier output stays whole until its replacement is complete."""

import json
import os

import pytest

from ce_core import ConfigurationError, InputError, Pipeline, Reading, load_results, save_results
from tests.support.fakes import FakeReader, inked_page
from tests.support.indexing import CLEAN, CLOSING, scored_page


def pages(text, count=3):
    return [scored_page(text, index=index, total_pages=3) for index in range(count)]


def stopped_after(count):
    yield from pages(CLOSING, count)
    raise KeyboardInterrupt


@pytest.fixture
def path(tmp_path):
    save_results(pages(CLEAN), path := tmp_path / "results.jsonl")
    return path


def test_stopped_runs_leave_the_earlier_file_and_their_own_pages(path):
    for count in (0, 2, 1):
        with pytest.raises(KeyboardInterrupt):
            save_results(stopped_after(count), path)
    stored = {file.name: [page.text for page in load_results(file)] for file in path.parent.iterdir()}
    assert stored == {
        "results.jsonl": [CLEAN] * 3,
        "results.jsonl.partial": [CLOSING] * 2,
        "results.jsonl.partial2": [CLOSING],
    }


def test_a_first_run_that_is_stopped_has_its_pages_in_place(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        save_results(stopped_after(2), tmp_path / "new.jsonl")
    assert list(load_results(tmp_path / "new.jsonl")) == pages(CLOSING, 2)


def test_a_file_can_be_fed_from_itself_through_a_link_and_keeps_its_mode(path):
    path.chmod(0o600)
    (link := path.with_name("link.jsonl")).symlink_to(path)
    save_results((page for page in load_results(path) if page.index), link)
    assert ([page.index for page in load_results(path)], link.is_symlink()) == ([1, 2], True)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_page_that_fails_keeps_its_earlier_result_and_says_so(path):
    for _ in range(2):
        save_results([*pages(CLOSING, 2), scored_page("", index=2, total_pages=3, status="failed")], path)
    assert [(page.text, len(page.notes)) for page in load_results(path)] == [(CLOSING, 0), (CLOSING, 0), (CLEAN, 1)]


def test_a_device_is_written_to_and_not_replaced():
    save_results(pages(CLEAN), os.devnull)
    assert not os.path.isfile(os.devnull)  # noqa: PTH113


def test_an_output_that_can_t_be_written_is_found_before_any_call(tmp_path):
    reader = FakeReader("a", CLEAN)
    with pytest.raises(FileNotFoundError):
        save_results(Pipeline([reader]).read(inked_page()), tmp_path / "missing" / "results.jsonl")
    assert reader.calls == []


def test_a_cache_that_can_t_be_written_is_found_before_any_call(tmp_path, monkeypatch):
    reader = FakeReader("a", CLEAN)
    pipeline = Pipeline([reader], cache=tmp_path)
    monkeypatch.setattr("pathlib.Path.write_bytes", lambda *_: os.write(os.open("/dev/full", os.O_WRONLY), b"."))
    with pytest.raises(ConfigurationError, match="No space left"):
        list(pipeline.read(inked_page()))
    assert reader.calls == []


def test_an_emptied_cache_entry_is_read_again(tmp_path):
    pipeline = Pipeline([FakeReader("a", CLEAN)], cache=tmp_path)
    list(pipeline.read(inked_page()))
    next(tmp_path.rglob("*.json")).write_text("{}")
    assert [page.text for page in pipeline.read(inked_page())] == [CLEAN]


def test_a_line_without_its_text_is_refused(path):
    path.write_text(scored_page(CLEAN).model_dump_json(exclude={"text"}))
    with pytest.raises(InputError, match="line 1: the page is accepted, but has no `text`"):
        list(load_results(path))


@pytest.mark.parametrize("probability", [float("nan"), float("inf"), 87])
def test_a_probability_that_is_none_adds_no_confidence_and_can_be_stored(path, probability):
    def read(*spans):
        reading = Reading(CLEAN, probabilities=spans)
        return list(Pipeline([FakeReader(name, reading) for name in "ab"]).read(inked_page()))

    with pytest.warns(UserWarning, match="from 0 to 1"):
        save_results(read((0, 49, probability)), path)
        assert [page.confidence for page in load_results(path)] == [page.confidence for page in read()]


def test_results_that_were_stored_with_a_nan_open(path):
    line = scored_page(CLEAN).model_dump(mode="json")
    line["readings"]["a"]["probabilities"] = [[0, 3, None], [4, 11, 0.9]]
    path.write_text(json.dumps(line))
    assert next(load_results(path)).readings["a"].probabilities == ((4, 11, 0.9),)
