import asyncio
import contextvars
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import ce_core
from ce_core import InputError, Pipeline, Reading, Status
from tests.support.fakes import FakeReader, inked_page, numbered_pages, pdf_of

TEXT = "The harbour ledger lists each ship."
PATIENCE = 30  # only a broken build waits this long


def agreeing():
    return [FakeReader("a", TEXT), FakeReader("b", TEXT)]


def sized(count):
    """Pages that a reader can tell apart by their width."""
    return [inked_page(size=(600 + number, 400)) for number in range(count)]


def test_all_readers_of_several_pages_are_called_at_once():
    everyone = threading.Barrier(6, timeout=PATIENCE)

    def meet(image, prompt):
        everyone.wait()
        return TEXT

    pipeline = Pipeline([FakeReader("a", meet), FakeReader("b", meet)], max_concurrency=3)
    assert [page.status for page in pipeline.read(pdf_of(numbered_pages(3)))] == [Status.ACCEPTED] * 3


def test_a_slow_page_keeps_its_place_and_holds_up_no_other():
    last_was_read = threading.Event()

    def first_is_slowest(image, prompt):
        number = image.pixels.width - 600
        if number == 9:
            last_was_read.set()
        assert number or last_was_read.wait(PATIENCE)
        return f"Page {number}"

    pages = Pipeline([FakeReader("a", first_is_slowest)], max_concurrency=2).read_many(sized(10))
    assert [page.text for page in pages] == [f"Page {number}" for number in range(10)]


def test_nothing_is_read_ahead_of_need():
    reader = FakeReader("a", TEXT)
    pages = Pipeline([reader], max_concurrency=1).read(pdf_of(numbered_pages(12)))
    assert reader.calls == []
    next(pages)
    pages.close()
    assert len(reader.calls) <= 2


def test_the_limit_in_flight_holds_across_callers_and_samples():
    lock, busy, peaks = threading.Lock(), [], []

    def counted(image, prompt):
        with lock:
            busy.append(1)
            peaks.append(len(busy))
        threading.Event().wait(0.01)
        busy.pop()
        return TEXT

    pipeline = Pipeline([FakeReader("a", counted, samples=3)], max_concurrency=2)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda image: list(pipeline.with_threshold(0.3).read(image)), sized(6)))
    assert (len(peaks), max(peaks)) == (18, 2)
    assert sum(usage.calls for usage in pipeline.usage.values()) == 18


def test_readers_see_the_callers_context():
    trace = contextvars.ContextVar("trace")
    trace.set("parent run")
    [page] = Pipeline([FakeReader("a", lambda *_: trace.get())]).read(inked_page())
    assert page.text == "parent run"


class Hanging(FakeReader):
    def __init__(self):
        super().__init__("hanging")
        self.started, self.cancelled = asyncio.Event(), asyncio.Event()

    async def aread(self, image, prompt):
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()


def test_cancelling_the_caller_cancels_its_requests_and_frees_their_slots():
    async def main():
        reader = Hanging()
        pipeline = Pipeline([reader], max_concurrency=1)
        for _ in range(2):
            task = asyncio.ensure_future(anext(pipeline.aread(pdf_of(numbered_pages(3)))))
            await reader.started.wait()
            task.cancel()
            await reader.cancelled.wait()
            reader.started.clear()
            reader.cancelled.clear()
        return task.cancelled(), pipeline.usage["hanging"].calls

    cancelled, calls = asyncio.run(asyncio.wait_for(main(), PATIENCE))
    assert cancelled
    assert 1 <= calls <= 2


def test_an_async_request_that_times_out_is_cancelled():
    async def main():
        reader = Hanging()
        [page] = [page async for page in Pipeline([reader], timeout=0.05, retries=0).aread(inked_page())]
        await reader.cancelled.wait()
        return page

    assert asyncio.run(asyncio.wait_for(main(), PATIENCE)).problems == [
        "hanging: failed (TimeoutError: no reply in 0.05 s)"
    ]


def test_many_async_callers_leave_the_loops_executor_to_the_readers():
    class Offloading(FakeReader):
        async def aread(self, image, prompt):
            return await asyncio.to_thread(Reading, TEXT)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        pipeline = Pipeline([Offloading("a")])
        return await asyncio.gather(*(anext(pipeline.aread(image)) for image in sized(12)))

    assert [page.text for page in asyncio.run(asyncio.wait_for(main(), PATIENCE))] == [TEXT] * 12


@pytest.fixture
def folder(tmp_path):
    inked_page().save(tmp_path / "a.png")
    (tmp_path / "b.pdf").write_bytes(b"")
    (tmp_path / "c.pdf").write_bytes(pdf_of(numbered_pages(2)))
    return tmp_path


def test_a_bad_file_is_reported_and_the_others_go_on(folder, caplog):
    errors = []
    pages = list(Pipeline(agreeing()).read_many([folder], on_error=errors.append))
    assert [(os.path.basename(page.source), page.index) for page in pages] == [("a.png", 0), ("c.pdf", 0), ("c.pdf", 1)]  # noqa: PTH119
    assert [str(error) for error in errors] == [f"{folder / 'b.pdf'}: the file is empty"]
    assert list(Pipeline(agreeing()).read_many(folder)) == pages
    assert "b.pdf" in caplog.text
    with pytest.raises(InputError, match="the file is empty"):
        list(Pipeline(agreeing()).read(folder / "b.pdf"))


def test_pages_in_flight_are_delivered_before_a_later_error(folder):
    def stop(error):
        raise error

    pages = Pipeline(agreeing()).read_many([folder], on_error=stop)
    assert next(pages).source.endswith("a.png")
    with pytest.raises(InputError):
        next(pages)


def test_a_file_name_in_another_encoding_can_be_stored(tmp_path):
    inked_page().save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    pages = list(Pipeline(agreeing()).read_many([tmp_path]))
    ce_core.save_results(pages, tmp_path / "results.jsonl")
    assert list(ce_core.load_results(tmp_path / "results.jsonl")) == pages


def test_a_pipeline_survives_pickling():
    pipeline = Pipeline(agreeing(), expert=FakeReader("expert", TEXT)).with_threshold(0.3)
    copy = pickle.loads(pickle.dumps(pipeline))
    assert list(copy.read(inked_page())) == list(pipeline.read(inked_page()))
    assert copy.fingerprint == pipeline.fingerprint


def test_pipelines_that_may_decide_differently_have_different_fingerprints():
    pipelines = [
        Pipeline(agreeing()),
        Pipeline(agreeing()[::-1]),
        Pipeline(agreeing(), threshold=0.3),
        Pipeline(agreeing(), merge="select"),
        Pipeline(agreeing(), expert=FakeReader("expert")),
        *(Pipeline([FakeReader("a", identity=None)]) for _ in range(2)),
    ]
    assert len({pipeline.fingerprint for pipeline in pipelines}) == len(pipelines)
    assert Pipeline(agreeing(), max_concurrency=9).fingerprint == pipelines[0].fingerprint
