import asyncio
import threading
from typing import TypedDict

import pytest
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.documents.base import Blob
from langchain_core.runnables import ConfigurableField, RunnableLambda
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_text_splitters import RecursiveCharacterTextSplitter
from langgraph.graph import START, StateGraph
from PIL import Image

from ce_core import ConfigurationError, InputError, PageError, Pipeline, Prompts, ReaderError
from ce_langchain import ConsensusOCR, ReliabilityFilter, ReliabilitySplitter, as_reader
from tests.support.fakes import FakeReader, inked_page, numbered_pages, pdf_of
from tests.support.indexing import CLEAN, CLOSING, DAMAGED, agreeing_panel, damaged_panel
from tests.support.server import Reply

PAGE = inked_page()
PDF = pdf_of(numbered_pages(3))


def chain_of(ocr):
    splitter = RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=0)
    return ocr | ReliabilitySplitter(splitter) | ReliabilityFilter(min_confidence=0.8)


async def collected(stream):
    return [item async for item in stream]


WAYS = {
    "invoke": lambda ocr, source, config=None: ocr.invoke(source, config),
    "ainvoke": lambda ocr, source, config=None: asyncio.run(ocr.ainvoke(source, config)),
    "batch": lambda ocr, source, config=None: ocr.batch([source], config)[0],
    "stream": lambda ocr, source, config=None: sum(ocr.stream(source, config), []),  # noqa: RUF017
    "astream": lambda ocr, source, config=None: sum(asyncio.run(collected(ocr.astream(source, config))), []),  # noqa: RUF017
}
every_way = pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)


@pytest.mark.parametrize(("second", "status", "expert_calls"), [(CLEAN, "accepted", 0), (DAMAGED, "corrected", 1)])
def test_the_expert_is_called_only_above_theta(server, chat, second, status, expert_calls):
    ocr = ConsensusOCR(models=[chat("a", CLEAN), chat("b", second)], expert=chat("expert", CLEAN), threshold=0.1)
    [document] = ocr.invoke(PAGE)
    assert (document.page_content, document.metadata["ce_status"]) == (CLEAN, status)
    assert len(server.calls("expert")) == expert_calls
    assert all(len(request.images) == 1 for request in server.requests)
    assert all(second in request.prompt for request in server.calls("expert"))


@every_way
def test_every_way_to_run_gives_the_pages_in_order_and_nests_the_calls(chat, run):
    ocr, traces = ConsensusOCR(models=[chat("a", CLEAN), chat("b", CLEAN)]), RunCollectorCallbackHandler()
    with get_usage_metadata_callback() as usage:
        documents = run(ocr, PDF, {"callbacks": [traces]})
    [trace] = traces.traced_runs
    assert [document.metadata["page"] for document in documents] == [0, 1, 2]
    assert (trace.name, sorted(child.name for child in trace.child_runs)) == ("ConsensusOCR", list("aaabbb"))
    assert usage.usage_metadata["a"]["input_tokens"] == 300


@every_way
def test_the_chain_drops_only_the_damaged_chunk(run):
    assert [chunk.page_content for chunk in run(chain_of(ConsensusOCR(damaged_panel())), PAGE)] == [CLEAN, CLOSING]


@every_way
def test_a_blank_file_gives_an_empty_list_down_the_chain(run):
    counted = chain_of(ConsensusOCR(agreeing_panel())) | RunnableLambda(lambda chunks: [len(chunks)])
    assert run(counted, Image.new("RGB", (200, 200), "white")) == [0]


@pytest.mark.parametrize("use_async", [False, True])
def test_a_page_s_chunks_stream_out_before_the_next_page_is_done(use_async):
    first_is_out = threading.Event()
    reader = FakeReader("a", CLEAN, lambda *_: CLOSING if first_is_out.wait(10) else "It waited for the whole file.")
    chain = chain_of(ConsensusOCR([reader, FakeReader("b", CLEAN, CLOSING)], max_concurrency=1))

    def seen(chunks):
        first_is_out.set()
        return [chunk.page_content for chunk in chunks]

    async def stream():
        return [seen(chunks) async for chunks in chain.astream(PDF)]

    assert (asyncio.run(stream()) if use_async else list(map(seen, chain.stream(PDF)))) == [[CLEAN], *[[CLOSING]] * 2]


@pytest.mark.parametrize("use_async", [False, True])
def test_leaving_a_stream_early_does_not_pay_for_the_rest(use_async):
    panel = agreeing_panel()
    chain, pdf = chain_of(ConsensusOCR(panel, max_concurrency=1)), pdf_of([PAGE] * 60)

    async def leave():
        await anext(stream := chain.astream(pdf))
        await stream.aclose()

    if use_async:
        asyncio.run(leave())
    else:
        next(stream := chain.stream(pdf))
        stream.close()
    assert len(panel[0].calls) < 40


def test_a_dict_gives_the_name_metadata_pages_and_a_password_that_is_not_traced():
    traces = RunCollectorCallbackHandler()
    given = {"source": PDF, "name": "box-7.pdf", "metadata": {"box": 7}, "pages": [2], "password": "hunter2"}
    [document] = ConsensusOCR(agreeing_panel()).invoke(given, {"callbacks": [traces]})
    assert [document.metadata[key] for key in ("source", "box", "page")] == ["box-7.pdf", 7, 2]
    assert "box-7.pdf" in str(traces.traced_runs[0].inputs) and "hunter2" not in str(traces.traced_runs[0].inputs)


def test_blobs_with_and_without_a_path(tmp_path):
    (path := tmp_path / "scan").write_bytes(PDF)
    ocr = ConsensusOCR(agreeing_panel())
    blobs = [Blob.from_path(path), Blob.from_data(PDF), Blob.from_data(PDF, metadata={"source": "s3://a/b", "box": 7})]
    first, bare, remote = (documents[0].metadata for documents in ocr.batch(blobs))
    assert (first["source"], bare["source"][:7], remote["source"], remote["box"]) == (
        str(path),
        "sha256:",
        "s3://a/b",
        7,
    )


def test_prompts_can_be_replaced_for_all_or_for_one(server, chat):
    models = [chat("a", CLEAN), as_reader(chat("b", CLEAN), name="granite", prompt="Convert this page.")]
    ConsensusOCR(models, prompts=Prompts(transcribe="Read it.")).invoke(PAGE)
    assert {request.model: request.prompt for request in server.requests} == {
        "a": "Read it.",
        "b": "Convert this page.",
    }


def test_a_bad_key_raises_and_a_bad_file_is_returned_by_batch(chat):
    with pytest.raises(ReaderError, match="key"):
        ConsensusOCR([chat("a", Reply("Incorrect API key", status=401)), chat("b", CLEAN)]).invoke(PAGE)
    bad, good = ConsensusOCR(agreeing_panel()).batch([b"not a scan", PAGE], return_exceptions=True)
    assert isinstance(bad, InputError) and good[0].page_content == CLEAN


def test_on_page_sees_a_failed_page_before_on_failure_raises(chat):
    pages = []
    ocr = ConsensusOCR([chat("a", Reply(None, refusal="No."))], on_page=pages.append, on_failure="raise")
    with pytest.raises(PageError, match="refused"):
        ocr.invoke(PAGE)
    assert [page.status for page in pages] == ["failed"]


def test_theta_is_configurable_and_the_budget_holds_across_it():
    expert = FakeReader("expert", CLEAN)
    ocr = ConsensusOCR(damaged_panel(), expert=expert, threshold=1, budget=2)
    ocr = ocr.configurable_fields(threshold=ConfigurableField(id="theta"))
    configs = [{}, *[{"configurable": {"theta": 0}}] * 3]
    statuses = [ocr.invoke(PAGE, config)[0].metadata["ce_status"] for config in configs]
    assert len(expert.calls) == 2
    assert (statuses[0], statuses[3]) == ("accepted", "disputed")


@pytest.mark.parametrize("use_async", [False, True])
def test_the_limit_on_requests_holds_across_a_batch(server, chat, use_async):
    ocr = ConsensusOCR([chat(name, Reply(CLEAN, delay=0.05)) for name in "ab"], max_concurrency=2)
    ocr = ocr.configurable_fields(threshold=ConfigurableField(id="theta"))
    configs = [{"configurable": {"theta": number / 10}} for number in range(6)]
    results = asyncio.run(ocr.abatch([PAGE] * 6, configs)) if use_async else ocr.batch([PAGE] * 6, configs)
    assert all(results) and len(server.requests) == 12
    assert max(server.peak.values()) <= 2


def test_astream_events_reports_pages_and_calls_without_losing_usage(server, chat):
    ocr = ConsensusOCR([chat("a", CLEAN), chat("b", CLEAN)])
    events = asyncio.run(collected(chain_of(ocr).astream_events(PDF)))
    kinds = [(event["event"], event["name"]) for event in events]
    assert (
        kinds.count(("on_chain_stream", "ConsensusOCR")) == kinds.count(("on_chain_stream", "ReliabilityFilter")) == 3
    )
    assert kinds.count(("on_chat_model_end", "a")) == 3
    assert not any(request.body.get("stream") for request in server.requests)
    assert ocr.pipeline.usage["a"].input_tokens == 300


def test_no_reading_leaks_into_a_langgraph_message_stream(chat):
    class State(TypedDict):
        text: str

    ocr = ConsensusOCR([chat("a", CLEAN), chat("b", CLEAN, streaming=True)])
    assistant = chat("assistant", "A ledger.")
    graph = StateGraph(State).add_node(
        "work", lambda _: {"text": assistant.invoke(ocr.invoke(PAGE)[0].page_content).text}
    )
    messages = graph.add_edge(START, "work").compile().stream({"text": ""}, stream_mode="messages")
    assert "".join(message.text for message, _ in messages) == "A ledger."


def test_a_ready_pipeline_takes_only_a_threshold():
    pipeline = Pipeline(damaged_panel(), threshold=0)
    assert ConsensusOCR(pipeline=pipeline, threshold=1).invoke(PAGE)[0].metadata["ce_status"] == "accepted"
    assert pipeline.usage.keys() == {"a", "b", "c"}
    with pytest.raises(ConfigurationError, match="leave out models, cascade"):
        ConsensusOCR(agreeing_panel(), pipeline=pipeline, cascade=True)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: ConsensusOCR(FakeReader("a", CLEAN)), "must be a list"),
        (lambda: ConsensusOCR([]), "no readers"),
        (lambda: ConsensusOCR(agreeing_panel(), on_failure="ignore"), "on_failure"),
        (lambda: ConsensusOCR(agreeing_panel(), on_page=collected), "on_page"),
        (lambda: ConsensusOCR(agreeing_panel()).invoke({"path": "scan.pdf"}), "it takes source"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(ConfigurationError, match=words):
        mistake()


def test_it_describes_itself_without_the_key(chat):
    chain = chain_of(ConsensusOCR([chat("a"), chat("b")]))
    assert "sk-secret" not in f"{chain!r} {chain.to_json()} {chain.first.model_dump()}"
    assert chain.get_input_jsonschema() and len(chain.get_graph().nodes) == 5
