import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from ce_core import Budget, ConfigurationError, Pipeline, Prompts, Reading, Status, Usage
from tests.support.fakes import FakeReader, inked_page, numbered_pages

TEXT = "The harbour ledger lists each ship and its cargo of 480 barrels."
SLIP = TEXT.replace("ledger", "1edger")


@pytest.fixture
def read(tmp_path):
    def one_page(*readers, image=None, **options):
        [page] = Pipeline(readers, cache=tmp_path, **options).read(image or inked_page())
        return page

    return one_page


def test_a_rerun_with_another_theta_calls_only_the_expert_and_that_once(read):
    a, b, expert = FakeReader("a", TEXT), FakeReader("b", SLIP), FakeReader("expert", TEXT)
    assert read(a, b, expert=expert).status is Status.ACCEPTED
    for budget in (1, 0):
        page = read(a, b, expert=expert, threshold=0, budget=budget)
        assert page.status is Status.CORRECTED
    assert [len(reader.calls) for reader in (a, b, expert)] == [1, 1, 1]
    assert set(page.usage.values()) == {Usage(cache_hits=1)}


def test_the_outcome_and_probabilities_are_kept(read):
    reading = Reading(TEXT, "truncated", "length", Usage.of_call(5, 5), ((0, 3, 0.5),), 0.9)
    first, second = (read(FakeReader("a", reply)).readings["a"] for reply in (reading, "never asked"))
    assert (first, second) == (reading, Reading(TEXT, "truncated", "length", Usage(cache_hits=1), ((0, 3, 0.5),), 0.9))


@pytest.mark.parametrize(
    ("traits", "options"),
    [
        ({"identity": "another model"}, {}),
        ({"prompt": "Another prompt."}, {}),
        ({}, {"prompts": Prompts(transcribe="Another prompt.")}),
        ({}, {"image": inked_page("Another page of the harbour ledger, with more ships.\n" * 4)}),
    ],
)
def test_whatever_shapes_a_reading_is_in_its_key(read, traits, options):
    read(FakeReader("a", TEXT))
    assert read(FakeReader("a", SLIP, **traits), **options).text == SLIP


def test_each_sample_has_its_own_entry(read):
    model = FakeReader("model", TEXT, SLIP, samples=2)
    first, second = read(model), read(model)
    assert len(model.calls) == 2
    assert first.delta == second.delta > 0


def test_a_reader_without_identity_is_not_cached(read):
    reader = FakeReader("a", TEXT, SLIP, identity=None)
    assert [read(reader).text, read(reader).text] == [TEXT, SLIP]


@pytest.mark.parametrize(
    "bad",
    [
        RuntimeError("broken"),
        "",
        Reading("No.", "refused"),
        "I'm sorry, but I can't help with transcribing this image.",
    ],
)
def test_errors_and_refusals_are_asked_again(read, bad):
    readers = FakeReader("a", TEXT), FakeReader("b", TEXT), FakeReader("c", bad, TEXT)
    assert not read(*readers).readings["c"].usable
    assert read(*readers).readings["c"].text == TEXT


def test_copies_of_a_page_in_flight_are_paid_for_once(tmp_path):
    reader = FakeReader("a", TEXT)
    pages = list(Pipeline([reader], cache=tmp_path).read_many([inked_page()] * 6))
    assert (len(pages), len(reader.calls)) == (6, 1)


def test_pipelines_share_a_folder_at_once(tmp_path):
    def run(_):
        pipeline = Pipeline([FakeReader("a", lambda image, _: image.digest)], cache=tmp_path)
        return [page.text for page in pipeline.read_many(numbered_pages(8))]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(run, range(4))
    assert len(set(first)) == 8
    assert others == [first] * 3


@pytest.mark.parametrize("content", [b"", b'{"text": "cut', b'{"text": 5}', pickle.dumps({"text": SLIP})])
def test_a_damaged_or_pickled_file_is_read_again(read, tmp_path, content):
    read(FakeReader("a", SLIP))
    [file] = tmp_path.glob("v1/*/*")
    file.write_bytes(content)
    assert read(FakeReader("a", TEXT)).text == TEXT
    assert read(FakeReader("a", SLIP)).text == TEXT


def test_a_folder_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigurationError, match=r"the cache in .*file.* can't be used"):
        Pipeline([FakeReader("a", TEXT)], cache=tmp_path / "file")


def test_an_estimate_calls_nobody_and_bounds_the_run(tmp_path):
    readers, expert = [FakeReader(name, TEXT) for name in "abc"], FakeReader("expert", TEXT)
    pipeline = Pipeline(readers, expert=expert, cache=tmp_path, cascade=True, budget=Budget(calls=2))
    pages = [*numbered_pages(4), inked_page("")]
    list(pipeline.read(pages[0]))
    estimate = pipeline.estimate(pages)
    assert (estimate.pages, estimate.free_pages, len(readers[0].calls)) == (5, 1, 1)
    assert estimate.cached == {"a": 1, "b": 1, "c": 0, "expert (expert)": 0}
    assert estimate.min_calls == {"a": 3, "b": 3, "c": 0, "expert (expert)": 0}
    assert estimate.max_calls == {"a": 3, "b": 3, "c": 4, "expert (expert)": 2}
    list(pipeline.read_many(pages))
    assert [len(reader.calls) for reader in readers] == [4, 4, 0]
