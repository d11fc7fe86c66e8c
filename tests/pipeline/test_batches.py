"""Batches, through the providers' real SDKs and both frameworks, against loopback."""

import asyncio
import io
import json
import os
import signal
import sqlite3
import tempfile
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.runnables import RunnableLambda
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from llama_index.llms.openai import OpenAI, OpenAIResponses

import ce_langchain
import ce_llamaindex
from ce_core import BatchPendingError, Budget, ConfigurationError, Pipeline, Price, ReaderError, Reading, Usage
from ce_core.readers.batches import apis
from tests.support.batches import DROP, EXPIRED, TEXT, Batch, BatchServer
from tests.support.fakes import FakeReader, inked_page
from tests.support.providers import llamaindex_anthropic, llamaindex_gemini
from tests.support.records import INVOICE, Invoice

KEY = {"api_key": "secret-key", "max_retries": 0}
CLAUDE, GEMINI = "claude-haiku-4-5", "gemini-2.5-flash"
OTHER_TEXT = "Something else entirely was read on this page."


def small_pages(count):
    return [inked_page(f"Page {number}\n{TEXT}\n{TEXT}", (560, 130)).convert("L") for number in range(count)]


def tiff_of(first, *others):
    """Each test reads its pages many times, and a TIFF is quicker to open than a PDF."""
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    return file.getvalue()


SCAN = tiff_of(*small_pages(3))


def gpt(url, name="gpt-4.1", **settings):
    return ce_langchain.as_reader(ChatOpenAI(model=name, base_url=f"{url}/v1", **KEY, **settings))


PROVIDERS = {
    "openai": gpt,
    "anthropic": lambda url: ce_langchain.as_reader(ChatAnthropic(model=CLAUDE, base_url=url, max_tokens=8192, **KEY)),
    "gemini": lambda url: ce_langchain.as_reader(ChatGoogleGenerativeAI(model=GEMINI, base_url=url, **KEY)),
}
CLIENTS = PROVIDERS | {
    "openai responses": lambda url: gpt(url, use_responses_api=True),
    "llamaindex openai": lambda url: ce_llamaindex.as_reader(OpenAI("gpt-4.1", api_base=f"{url}/v1", **KEY)),
    "llamaindex responses": lambda url: ce_llamaindex.as_reader(
        OpenAIResponses("gpt-4.1", api_base=f"{url}/v1", **KEY)
    ),
    "llamaindex anthropic": lambda url: ce_llamaindex.as_reader(llamaindex_anthropic(CLAUDE, url)),
    "llamaindex gemini": lambda url: ce_llamaindex.as_reader(llamaindex_gemini(GEMINI, url)),
}
for_each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("ce_core.readers.batches.submitter.SECOND_LOOK", 0)
    monkeypatch.setattr("ce_core.pipeline.batches.FIRST_POLL", 0.01)
    with BatchServer() as running:
        yield running


@pytest.fixture
def run(tmp_path):
    """One run, on a new pipeline as a new process would have. It gives None while pages wait."""

    def one_run(readers, call=lambda pipeline: pipeline.read(SCAN), **options):
        try:
            return list(call(Pipeline(readers, cache=tmp_path, batch=True, **options)))
        except BatchPendingError:
            return None

    return one_run


@pytest.fixture
def run_to_the_end(run, server):
    """Gives the pages, and the requests of each round by model. Each round is run twice, as an impatient user would."""

    def rounds(*arguments, **options):
        submitted = []
        while len(submitted) < 12:
            before = len(server.submitted)
            if (pages := run(*arguments, **options)) is not None:
                return pages, submitted
            submitted.append(Counter(model for model, _ in server.submitted[before:]))
            assert run(*arguments, **options) is None and len(server.submitted) == before + submitted[-1].total()
            server.finish()
        pytest.fail(f"no end after {submitted}")

    return rounds


def by_body():
    """An answer that tells the requests apart, by the order in which they are first seen."""
    seen = {}
    return lambda model, body: f"{TEXT} Number {seen.setdefault(json.dumps(body), len(seen))}."


def in_turn(*answers):
    """These answers, and then the usual text."""
    left = list(answers)
    return lambda model, body: left.pop(0) if left else TEXT


def outcomes(pages):
    return sorted(reading.outcome for page in pages for reading in page.readings.values())


@pytest.mark.parametrize("client", CLIENTS)
def test_a_batch_holds_the_direct_request_and_fills_the_same_cache_at_half_price(
    client, server, run_to_the_end, tmp_path
):
    server.answer, reader = by_body(), CLIENTS[client](server.url)
    pages, rounds = run_to_the_end([reader])
    assert [each.total() for each in rounds] == [3] and not server.direct and not server.held
    cached = list(Pipeline([reader], cache=tmp_path).read(SCAN))
    assert not server.direct
    direct = list(Pipeline([reader]).read(SCAN))
    assert sorted(map(json.dumps, server.direct)) == sorted(map(json.dumps, server.submitted))
    assert [page.text for page in pages] == [page.text for page in cached] == [page.text for page in direct]
    [halved], [whole] = pages[0].usage.values(), direct[0].usage.values()
    assert (halved.service_tier, halved.cost) == ("batch", pytest.approx(whole.cost / 2))
    assert sqlite3.connect(tmp_path / "batches.sqlite").execute("SELECT * FROM requests").fetchall() == []


@for_each_provider
@pytest.mark.parametrize("fault", [500, EXPIRED])
def test_only_the_item_that_failed_is_asked_for_again(provider, fault, server, run_to_the_end):
    server.answer = in_turn(TEXT, fault)
    pages, rounds = run_to_the_end([PROVIDERS[provider](server.url)])
    assert [each.total() for each in rounds] == [3, 1] and outcomes(pages) == ["complete"] * 3 and not server.held


@pytest.mark.parametrize(
    ("provider", "ending"), [*((each, EXPIRED) for each in PROVIDERS), ("openai", "failed"), ("gemini", "deleted")]
)
def test_a_batch_that_gives_nothing_is_sent_again(provider, ending, server, run, run_to_the_end):
    run(panel := [PROVIDERS[provider](server.url)])
    server.finish(ending.replace("deleted", "failed"))
    server.batches[0].is_deleted = ending == "deleted"
    pages, rounds = run_to_the_end(panel)
    assert [each.total() for each in rounds] == [3] and outcomes(pages) == ["complete"] * 3 and not server.held


@for_each_provider
@pytest.mark.parametrize(("status", "rounds"), [(400, 1), (500, 2)])
def test_a_lasting_fault_ends_the_job_and_the_next_job_asks_again(
    provider, status, rounds, server, run, run_to_the_end, tmp_path, caplog
):
    server.answer, panel = lambda model, body: status, [PROVIDERS[provider](server.url)]
    pages, sent = run_to_the_end(panel, retries=1)
    assert len(sent) == rounds and outcomes(pages) == ["failed"] * 3 and f"Fault {status}" in pages[0].problems[0]
    assert "secret-key" not in caplog.text + pages[0].model_dump_json()
    assert b"secret-key" not in (tmp_path / "batches.sqlite").read_bytes()
    assert run(panel) is None


def test_an_unknown_model_stops_the_run_and_is_asked_again_afterwards(server, run):
    server.answer, panel = lambda model, body: 404, [gpt(server.url)]
    run(panel), server.finish()
    with pytest.raises(ReaderError, match="unknown"):
        run(panel)
    assert run(panel) is None and len(server.submitted) == 6


@for_each_provider
def test_batches_keep_to_the_limit_on_bytes(provider, server, run_to_the_end, monkeypatch):
    reader = PROVIDERS[provider](server.url)
    list(Pipeline([reader]).read(SCAN))
    limit = int(2.5 * len(json.dumps(server.direct[0])))
    monkeypatch.setattr(type(apis.batch_api_of(reader)), "max_bytes", limit)
    pages, _ = run_to_the_end([reader])
    assert [len(batch.requests) for batch in server.batches] == [2, 1] and outcomes(pages) == ["complete"] * 3
    assert all(batch.size <= limit for batch in server.batches)


def test_batches_keep_to_the_limit_on_requests(server, run, monkeypatch):
    monkeypatch.setattr(apis.OpenAIBatches, "max_requests", 2)
    run([gpt(server.url)])
    assert [len(batch.requests) for batch in server.batches] == [2, 1]


def killed(server, when, step, work):
    """Do `work` in a child process, which gets SIGKILL just before or after the server takes a step."""
    known = threading.Event()
    getattr(server, when)[step] = lambda: (known.wait(), os.kill(child, signal.SIGKILL), DROP)[-1]
    if not (child := os.fork()):
        try:
            work()
        finally:
            os._exit(0)
    known.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("provider", "when", "step"),
    [
        *((provider, "after", "upload") for provider in ("openai", "gemini")),
        *((provider, when, "create") for provider in PROVIDERS for when in ("before", "after")),
        *((provider, "after", step) for provider in PROVIDERS for step in ("download", "delete")),
    ],
)
def test_nothing_is_submitted_twice_or_left_behind_after_a_kill(provider, when, step, server, run, run_to_the_end):
    def panel():
        return [PROVIDERS[provider](server.url)]

    if step in ("download", "delete"):
        run(panel()), server.finish()
    killed(server, when, step, lambda: run(panel()))
    pages, _ = run_to_the_end(panel())
    assert len(server.submitted) == 3 and outcomes(pages) == ["complete"] * 3 and not server.held


@for_each_provider
@pytest.mark.parametrize(("when", "fault"), [("after", DROP), ("after", 503), ("before", 503)])
def test_a_client_that_retries_does_not_create_a_batch_twice(
    provider, when, fault, server, run, run_to_the_end, monkeypatch
):
    monkeypatch.setitem(KEY, "max_retries", 3)
    getattr(server, when)["create"] = lambda: fault
    panel = [PROVIDERS[provider](server.url)]
    assert run(panel) is None
    run_to_the_end(panel)
    assert len(server.submitted) == 3 and not server.held


def test_another_program_s_batch_at_anthropic_is_neither_taken_nor_deleted(server, run, run_to_the_end):
    server.batches.append(theirs := Batch("theirs", "anthropic", "other", {id: {} for id in "abc"}, 0))
    server.before["create"] = lambda: DROP
    run(panel := [PROVIDERS["anthropic"](server.url)])
    pages, rounds = run_to_the_end(panel)
    assert [each.total() for each in rounds] == [0, 3] and outcomes(pages) == ["complete"] * 3
    assert server.held == [theirs.id]


@pytest.mark.parametrize("step", ["poll", "download", "delete"])
def test_an_outage_while_collecting_loses_nothing(step, server, run):
    run(panel := [gpt(server.url)]), server.finish()
    server.before[step] = lambda: 503
    assert (run(panel) is None) == (step != "delete") and server.held
    assert outcomes(run(panel)) == ["complete"] * 3 and len(server.submitted) == 3 and not server.held


@pytest.mark.parametrize("step", ["list", "upload", "create"])
@pytest.mark.parametrize(
    ("fault", "words"), [(401, "key was rejected"), ((400, "Billing hard limit has been reached"), "out of credit")]
)
def test_a_fault_of_the_account_stops_the_run_and_batches_work_once_it_is_mended(step, fault, words, server, run):
    server.before[step] = lambda: fault
    with pytest.raises(ReaderError, match=words):
        run([gpt(server.url)])
    assert not server.held
    assert run([gpt(server.url)]) is None and len(server.submitted) == 3 and not server.direct


@pytest.mark.parametrize(
    ("provider", "step", "status"),
    [
        *(("openai", "upload", status) for status in (400, 403, 404, 501)),
        *((provider, "create", 400) for provider in PROVIDERS),
        ("gemini", "start", 403),
    ],
)
def test_a_server_that_lists_batches_but_refuses_them_is_asked_directly(provider, step, status, server, run, caplog):
    server.refusals[step] = status
    assert run([PROVIDERS[provider](server.url)]) is None
    assert outcomes(run([PROVIDERS[provider](server.url)])) == ["complete"] * 3
    assert (len(server.direct), server.steps.count(step), server.held) == (3, 1, [])
    assert f"Fault {status}" in caplog.text and "Asked directly" in caplog.text
    server.refusals.clear()
    assert run([PROVIDERS[provider](server.url)], lambda each: each.read(inked_page())) is None
    assert len(server.submitted) == 1  # the next job tries batches again


def test_direct_calls_after_a_refusal_keep_the_cap_at_the_full_price(server, tmp_path):
    server.refusals["upload"] = 404
    pipeline = Pipeline([gpt(server.url, "a")], cache=tmp_path, batch=True, prices={"a": 0.02}, max_cost=0.04)
    with pytest.raises(BatchPendingError):
        list(pipeline.read(SCAN))
    pipeline.wait_for_batches()
    assert outcomes(pipeline.read(SCAN)) == ["complete", "complete", "skipped"]
    assert (len(server.direct), pipeline.usage["a"].cost) == (2, pytest.approx(0.04))


def test_a_file_that_is_too_large_for_the_server_goes_in_smaller_batches(server, run, run_to_the_end):
    server.before["upload"] = lambda: 413
    run(panel := [gpt(server.url)])
    _, rounds = run_to_the_end(panel)
    assert [each.total() for each in rounds] == [1, 1, 1] and not server.direct


@pytest.mark.parametrize(("provider", "code"), [("openai", "model_not_found"), ("gemini", 3)])
def test_a_batch_that_fails_validation_is_sent_once(provider, code, server, run, caplog):
    run(panel := [PROVIDERS[provider](server.url)])
    server.finish("failed", {"code": code, "message": "No batches for this model and secret-key"})
    assert outcomes(run(panel)) == ["complete"] * 3
    assert (len(server.batches), len(server.direct), server.held) == (1, 3, [])
    assert "No batches for this model" in caplog.text and (provider == "gemini" or "secret-key" not in caplog.text)


@pytest.mark.parametrize(("provider", "code"), [("openai", "server_error"), ("gemini", 13)])
def test_a_batch_that_fails_by_the_provider_s_fault_keeps_its_price(provider, code, server, run, run_to_the_end):
    run(panel := [PROVIDERS[provider](server.url)])
    server.finish("failed", {"code": code, "message": "Internal error"})
    _, rounds = run_to_the_end(panel)
    assert [each.total() for each in rounds] == [3] and not server.direct


@pytest.mark.parametrize(("ending", "sent"), [("done", 3), (EXPIRED, 6), ("failed", 6), ("cancelled", 3)])
def test_a_compatible_server_may_write_its_statuses_in_capitals(ending, sent, server, run, run_to_the_end):
    server.is_like_together = True
    run(panel := [gpt(server.url)]), server.finish(ending)
    pages, _ = run_to_the_end(panel)
    assert outcomes(pages) == ["complete"] * 3 and len(server.submitted) == sent and not server.held


@for_each_provider
def test_a_batch_is_sent_with_the_temporary_files_of_windows(provider, server, run, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", tempfile.NamedTemporaryFile)  # as `tempfile` does there
    assert run([PROVIDERS[provider](server.url)]) is None and len(server.submitted) == 3


@for_each_provider
def test_a_key_that_does_not_see_a_batch_does_not_pay_for_it_again(provider, server, run, monkeypatch):
    run([PROVIDERS[provider](server.url)]), server.finish()
    monkeypatch.setitem(KEY, "api_key", "another-key")
    server.before["poll"] = lambda: 404
    with pytest.raises(ReaderError, match="sent with another API key"):
        run([PROVIDERS[provider](server.url)])
    # A new key for the same account does see the batch.
    assert outcomes(run([PROVIDERS[provider](server.url)])) == ["complete"] * 3 and len(server.submitted) == 3


@pytest.mark.parametrize(("provider", "code"), [("openai", "token_limit_exceeded"), ("gemini", 8), ("gemini", None)])
def test_a_full_queue_at_the_provider_gets_fewer_requests(provider, code, server, run, run_to_the_end):
    server.before = {"create": lambda: 429} if code is None else {}
    run(panel := [PROVIDERS[provider](server.url)])
    server.finish("failed", {"code": code, "message": "Enqueued token limit reached"})
    pages, rounds = run_to_the_end(panel, retries=0)
    assert [each.total() for each in rounds] == [1, 1, 1] and outcomes(pages) == ["complete"] * 3 and not server.held


def test_two_runs_at_once_submit_each_page_once(server, run, run_to_the_end):
    together = threading.Barrier(2, timeout=30)

    def sources():
        yield SCAN
        together.wait()

    def one_run():
        run([gpt(server.url)], lambda pipeline: pipeline.read_many(sources()))

    threads = [threading.Thread(target=one_run) for _ in range(2)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    run_to_the_end([gpt(server.url)])
    assert len(server.submitted) == 3


def test_a_page_that_occurs_twice_is_sent_once_and_each_sample_is_sent(server, run_to_the_end):
    reader = ce_langchain.as_reader(ChatOpenAI(model="a", base_url=f"{server.url}/v1", **KEY), samples=2)
    pages, rounds = run_to_the_end([reader], lambda pipeline: pipeline.read_many([inked_page(), inked_page()]))
    assert rounds == [{"a": 2}] and [page.status for page in pages] == ["accepted"] * 2


def test_a_cascade_and_the_expert_take_further_rounds(server, run_to_the_end):
    wrong = in_turn(OTHER_TEXT)
    server.answer = lambda model, body: wrong(model, body) if model == "b" else {"c": TEXT[::-1]}.get(model, TEXT)
    pages, rounds = run_to_the_end([gpt(server.url, name) for name in "abc"], expert=gpt(server.url, "x"), cascade=True)
    assert rounds == [{"a": 3, "b": 3}, {"c": 1}, {"x": 1}]
    assert sorted(page.status for page in pages) == ["accepted", "accepted", "corrected"]


@pytest.mark.parametrize("useless", ["", "I'm sorry, but I can't help with that.", 400])
def test_a_reply_that_the_cache_does_not_keep_is_not_paid_for_again_in_the_next_round(useless, server, run_to_the_end):
    server.answer = lambda model, body: useless if model == "b" else TEXT
    pages, rounds = run_to_the_end([gpt(server.url, name) for name in "ab"], expert=gpt(server.url, "x"))
    assert rounds == [{"a": 3, "b": 3}, {"x": 3}] and {page.status for page in pages} == {"corrected"}


def test_a_refused_schema_is_followed_by_the_prompt_alone(server, run_to_the_end, caplog):
    server.answer = lambda model, body: 400 if "tools" in body else json.dumps(INVOICE)
    records, rounds = run_to_the_end(
        [PROVIDERS["anthropic"](server.url)], lambda each: each.extract(SCAN, Invoice), locate=False
    )
    assert len(rounds) == 2 and [record.value for record in records] == [INVOICE] * 3
    assert caplog.text.count("in the prompt alone") == 1


def test_records_of_several_pages_get_their_expert_together(server, run_to_the_end):
    server.answer = lambda model, body: json.dumps(INVOICE if model == "x" else INVOICE | {"total": 1})
    records, rounds = run_to_the_end(
        [gpt(server.url, name) for name in "ab"],
        lambda pipeline: pipeline.extract_many(small_pages(2), Invoice, per="document"),
        expert=gpt(server.url, "x"),
        locate=False,
    )
    assert rounds == [{"a": 2, "b": 2}, {"x": 2}] and [record.value for record in records] == [INVOICE] * 2


def test_readers_without_batches_are_asked_directly_once_and_named(server, run_to_the_end, caplog):
    with BatchServer() as plain:
        plain.has_batches, model = False, ChatOpenAI(model="m", base_url=f"{server.url}/v1", **KEY)
        uncached = ce_langchain.as_reader(RunnableLambda(lambda messages: calls.append(1) or OTHER_TEXT), name="own")
        with_fallback = ce_langchain.as_reader(model.with_fallbacks([model]), name="either")
        calls, panel = [], [gpt(server.url, "a"), gpt(plain.url, "vllm"), uncached, with_fallback]
        pages, rounds = run_to_the_end(panel, expert=gpt(server.url, "x"), threshold=0)
    assert rounds == [{"a": 3}, {"x": 3}] and outcomes(pages) == ["complete"] * 12
    assert len(plain.direct) == len(calls) == len(server.direct) == 3
    assert "Asked directly, at the usual price, for want of a batch API: ['vllm', 'own', 'either']" in caplog.text


def test_the_cap_counts_what_is_submitted_across_runs_at_the_batch_price(server, run, run_to_the_end, caplog):
    def many(pipeline):
        return pipeline.read_many(small_pages(6))

    panel, options = [gpt(server.url, name) for name in "ab"], {"prices": {"a": 0.02, "b": 0.02}}
    pages, rounds = run_to_the_end(panel, many, max_cost=0.07, **options)
    assert rounds == [{"a": 3, "b": 3}] and Counter(page.status for page in pages) == {"accepted": 3, "failed": 3}
    assert "$0.0600 of $0.07" in caplog.text and "a higher max_cost" in caplog.text
    assert run(panel, many, max_cost=0.07, **options) and len(server.submitted) == 6
    left_out = [page for page, result in zip(small_pages(6), pages, strict=True) if result.status == "failed"]
    assert run(panel, lambda pipeline: pipeline.read_many(left_out), max_cost=0.07, **options)  # they know their job
    others = partial(Pipeline.read_many, sources=small_pages(9)[6:])
    assert run(panel, others, max_cost=0.07, **options) is None  # it has to see all its pages to know
    _, rounds = run_to_the_end(panel, others, max_cost=0.07, **options)
    assert rounds == [{"a": 3, "b": 3}]  # other pages are another job
    pages, rounds = run_to_the_end(panel, many, max_cost=0.12, **options)
    assert rounds == [{"a": 3, "b": 3}] and {page.status for page in pages} == {"accepted"}


def file_by_file(pipeline, images):
    pages, pending = [], None
    for image in images:
        try:
            pages += pipeline.read(image)
        except BatchPendingError as error:
            pending = error
    if pending:
        raise pending
    return pages


@pytest.mark.parametrize("how", ["together", "file by file", "small batches", "directly", "interrupted"])
def test_files_that_are_added_in_front_of_a_job_do_not_pass_its_cap(how, server, run, monkeypatch):
    def interrupted(images):
        yield from images[:2]
        raise KeyboardInterrupt

    def read_folder(count):
        images = small_pages(count)[::-1]
        if how == "interrupted" and count > 4:
            with pytest.raises(KeyboardInterrupt):
                run(panel, lambda each: each.read_many(interrupted(images)), **options)
        read = file_by_file if how == "file by file" else Pipeline.read_many
        for _ in range(4):
            if pages := run(panel, lambda each: read(each, images), **options):
                return Counter(page.status for page in pages)
            server.finish()
        pytest.fail("no end")

    monkeypatch.setattr(apis.OpenAIBatches, "max_requests", 1 if how == "small batches" else 100)
    server.has_batches, panel = how != "directly", [gpt(server.url, "a")]
    options = {"prices": {"a": Price(per_call=0.05, batch_factor=1)}, "max_cost": 0.1}
    for count in (4, 8, 12):
        assert read_folder(count) == {"unverified": 2, "failed": count - 2}
    assert len(server.submitted + server.direct) == 2
    options["max_cost"] = 0.6
    assert read_folder(12) == {"unverified": 12} and len(server.submitted + server.direct) == 12


def test_files_that_are_added_in_front_of_a_job_do_not_pass_the_expert_s_budget(server, run, tmp_path):
    def read(count):
        return run([FakeReader("a", TEXT)], lambda each: each.read_many(small_pages(count)[::-1]), **options)

    options = {"expert": gpt(server.url, "x"), "budget": 2, "max_concurrency": 1}
    read(2), server.finish()
    Pipeline([options["expert"]], cache=tmp_path, batch=True).wait_for_batches()  # no batch is out after this
    assert read(4) is None
    assert Counter(page.status for page in read(4)) == {"corrected": 2, "unverified": 2}
    assert len(server.submitted) == 2


@for_each_provider
def test_the_cap_holds_the_longest_reply_until_the_real_one_is_known(provider, server, run_to_the_end):
    reader = PROVIDERS[provider](server.url)
    # At most $0.05 in a batch; the replies will cost $0.0005.
    reader.billed_models = (replace(reader.billed_models[0], max_output_tokens=1000),)
    pages, rounds = run_to_the_end([reader], max_cost=0.06, prices={reader.name: Price(output=100)})
    assert [each.total() for each in rounds] == [2, 1] and outcomes(pages) == ["complete"] * 3


def test_the_cap_covers_direct_readers_and_the_expert_of_a_job_that_is_read_file_by_file(server, run_to_the_end):
    direct, prices = FakeReader("d", TEXT, OTHER_TEXT), {"a": 0.02, "d": 0.01, "x": 0.02}
    _, rounds = run_to_the_end(
        [gpt(server.url, "a"), direct],
        lambda each: file_by_file(each, small_pages(4)),
        expert=gpt(server.url, "x"),
        prices=prices,
        max_cost=0.1,
    )
    assert rounds == [{"a": 4}, {"x": 2}] and len(direct.calls) == 4


@pytest.mark.parametrize(("budget", "calls"), [(2, [2]), (Budget(tokens=200), [1, 1])])
def test_the_expert_s_budget_holds_across_runs(budget, calls, server, run_to_the_end):
    pages, rounds = run_to_the_end([FakeReader("a", TEXT)], expert=gpt(server.url, "x"), budget=budget)
    assert [each["x"] for each in rounds] == calls
    assert Counter(page.status for page in pages) == {"corrected": 2, "unverified": 1}


def test_a_direct_expert_s_budget_holds_across_runs(server, run):
    expert, panel = FakeReader("x", Reading(TEXT, usage=Usage.of_call(1, 1))), [gpt(server.url, "a")]
    server.answer, options = in_turn(500), {"expert": expert, "budget": 2}
    for _ in range(2):
        assert run(panel, **options) is None
        server.finish()
    assert run(panel, **options) and len(expert.calls) == 2


def test_a_second_pass_sends_the_worst_pages_in_one_batch(server, run_to_the_end):
    misread = [TEXT[:-count] + "x" * count for count in (16, 10, 20)]
    stored = list(Pipeline([FakeReader("a", TEXT), FakeReader("b", *misread)], max_concurrency=1).read(SCAN, name="s"))
    pages, rounds = run_to_the_end(
        [FakeReader("a")], lambda each: each.revise(stored, sources={"s": SCAN}), expert=gpt(server.url, "x"), budget=2
    )
    assert rounds == [{"x": 2}] and [page.status for page in pages] == ["corrected", "disputed", "corrected"]


def test_results_end_at_the_first_page_that_waits_and_one_pipeline_can_wait_for_them(server, tmp_path):
    async def read(into):
        async for page in pipeline.aread(SCAN):
            into.append(page.index)

    list(Pipeline([reader := gpt(server.url)], cache=tmp_path).read(SCAN, pages=[0, 2]))
    pipeline = Pipeline([reader], cache=tmp_path, batch=True)
    with pytest.raises(BatchPendingError, match=r"1 page\(s\) wait, with 1 request"):
        asyncio.run(read(first := []))
    server.after["poll"] = server.finish
    pipeline.wait_for_batches()
    asyncio.run(read(second := []))
    assert (first, second) == ([0], [0, 1, 2])


@pytest.mark.parametrize("client", CLIENTS)
def test_a_run_without_batch_waits_for_the_requests_that_are_out_and_asks_for_the_others(client, server, run, tmp_path):
    direct = Pipeline([CLIENTS[client](server.url)], cache=tmp_path)  # it is older than the batch
    run([CLIENTS[client](server.url)], lambda each: each.read(SCAN, pages=[0, 1]))
    with pytest.raises(BatchPendingError, match=r"2 page\(s\) wait, with 2 request"):
        list(direct.read(SCAN))
    server.finish()
    assert outcomes(direct.read(SCAN)) == ["complete"] * 3
    assert (len(server.submitted), len(server.direct), server.held) == (2, 1, [])
    assert sqlite3.connect(tmp_path / "batches.sqlite").execute("SELECT * FROM requests").fetchall() == []


def test_a_run_without_batch_uses_collected_replies_and_asks_directly_for_those_that_failed(server, run, tmp_path):
    server.answer, panel = in_turn(500), [gpt(server.url)]
    run(panel), server.finish()
    Pipeline(panel, cache=tmp_path, batch=True).wait_for_batches()
    assert outcomes(Pipeline(panel, cache=tmp_path).read(SCAN)) == ["complete"] * 3
    assert (len(server.submitted), len(server.direct)) == (3, 1)


def test_a_run_without_batch_that_reaches_its_cap_keeps_the_replies(server, run, tmp_path):
    run(panel := [gpt(server.url, "a")]), server.finish()
    capped = Pipeline([*panel, gpt(server.url, "b")], cache=tmp_path, max_cost=0, prices={"a": 1, "b": 1})
    assert {page.status for page in capped.read(SCAN)} == {"failed"}
    assert outcomes(run(panel)) == ["complete"] * 3 and len(server.submitted) == 3


def test_a_run_without_batch_leaves_the_batches_of_other_pages_alone(server, run, tmp_path):
    run(panel := [gpt(server.url)])
    server.steps.clear()
    assert outcomes(Pipeline(panel, cache=tmp_path).read(inked_page())) == ["complete"] and server.steps == ["direct"]


def test_a_model_that_cannot_collect_its_batch_does_not_pay_again(server, run, tmp_path):
    run([gpt(server.url)])
    with pytest.raises(ReaderError, match="turn streaming off"):
        list(Pipeline([gpt(server.url, streaming=True)], cache=tmp_path).read(SCAN))
    assert not server.direct


def test_a_job_in_a_ledger_of_version_1_is_collected(server, run, tmp_path):
    run(panel := [gpt(server.url)]), server.finish()
    with closing(sqlite3.connect(tmp_path / "batches.sqlite")) as db:
        db.executescript("ALTER TABLE batches DROP COLUMN key_hash; PRAGMA user_version = 1")
    assert outcomes(run(panel)) == ["complete"] * 3 and len(server.submitted) == 3 and not server.held


def test_a_run_that_is_cut_short_sends_nothing(server, run):
    def sources():
        yield SCAN
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run([gpt(server.url)], lambda pipeline: pipeline.read_many(sources()), max_concurrency=1)
    assert server.steps == ["list"]


def test_an_estimate_is_at_the_price_of_this_run_and_calls_nobody(server, run_to_the_end, tmp_path):
    def costs():
        pipelines = (Pipeline([reader], cache=tmp_path, batch=batch) for batch in (True, False))
        return [pipeline.estimate([SCAN]).max_cost["gpt-4.1"] for pipeline in pipelines]

    reader = gpt(server.url)
    before = costs()
    assert not server.steps
    run_to_the_end([reader], lambda pipeline: pipeline.read(SCAN, pages=[0]))
    for halved, whole in before, costs():
        assert 0 < halved == pytest.approx(whole / 2)


def test_batches_need_a_cache_that_this_release_can_use(tmp_path):
    with pytest.raises(ConfigurationError, match="cache must be a folder, for the replies of batches"):
        Pipeline([FakeReader("a")], batch=True)
    sqlite3.connect(tmp_path / "batches.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(ConfigurationError, match="upgrade"):
        Pipeline([FakeReader("a")], batch=True, cache=tmp_path)


def test_a_client_that_is_made_on_first_use_is_made_once_beside_a_batch(server, run, tmp_path, monkeypatch):
    """Replies are handed to one client. A second one in its place would send the paid requests again."""
    from time import sleep

    from llama_index.llms.openai import base

    def slowly(really=base.SyncOpenAI, **options):
        sleep(0.5)  # so that all threads find no client yet
        made.append(really(**options))
        return made[-1]

    made, model = [], CLIENTS["llamaindex openai"]
    run([model(server.url)], lambda each: each.read(SCAN, pages=[1, 2]))  # the first page is then asked for directly
    monkeypatch.setattr(base, "SyncOpenAI", slowly)
    with pytest.raises(BatchPendingError):
        list(Pipeline([model(server.url)], cache=tmp_path).read(SCAN))
    assert len(made) == 1
