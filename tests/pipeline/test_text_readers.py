"""Models that get the local panel's text in place of the image."""

import json

import pytest
from langchain_openai import ChatOpenAI
from llama_index.llms.openai_like import OpenAILike

import ce_langchain
import ce_llamaindex
from ce_core import Cause, ConfigurationError, Pipeline
from ce_core.cli.main import run
from tests.support.fakes import FakeReader
from tests.support.placed import PAGE, TEXT, boxed_reading
from tests.support.scans import printed

SCHEMA = {"type": "object", "properties": {"cargo": {"type": "string"}}}
SEEN = boxed_reading(TEXT)


def engines(first=SEEN, second=SEEN):
    return [FakeReader(name, each, local=True, kind="engine") for name, each in (("x", first), ("y", second))]


def models(*cargoes, sees="text"):
    return [FakeReader(f"{sees}{at}", json.dumps({"cargo": each}), sees=sees) for at, each in enumerate(cargoes)]


def unsure_of_timber():
    return engines(second=TEXT.replace("timber", "lumber"))


def extract(readers):
    [record] = Pipeline(readers).extract(PAGE, SCHEMA)
    return record


def test_a_field_is_never_surer_than_its_words():
    sure, unsure = (extract([*each, *models("timber", "timber")]) for each in (engines(), unsure_of_timber()))
    [page] = Pipeline(unsure_of_timber()).read(PAGE)
    [word] = [word for word in page.words if word.text == "timber"]
    assert (sure.status, unsure.status) == ("accepted", "disputed")
    assert (unsure.fields["/cargo"].confidence, unsure.fields["/cargo"].box) == (word.confidence, word.box)


def test_a_model_that_saw_the_image_lifts_that_limit():
    assert extract([*unsure_of_timber(), *models("timber"), *models("timber", sees="image")]).status == "accepted"


def test_a_value_that_is_not_in_the_text_is_doubted():
    record = extract([*engines(), *models("porcelain", "porcelain")])
    assert (record.status, record.fields["/cargo"].confidence) == ("disputed", 0.2)


def test_the_doubts_on_the_text_hold_the_record_back():
    record = extract([*engines(second=ValueError("down")), *models("timber", "timber")])
    assert Cause.ONE_READING in {doubt.cause for doubt in record.doubts} and record.status == "unverified"


def test_no_model_is_paid_for_a_page_with_no_text():
    readers = models("timber", "timber")
    assert extract([*engines("", ""), *readers]).status == "failed" and not readers[0].calls


def test_an_answer_is_never_surer_than_its_words():
    readers = [FakeReader(name, "timber", sees="text") for name in "ab"]
    [page] = Pipeline([*unsure_of_timber(), *readers]).read(PAGE, question="Which cargo?")
    assert page.words[0].doubtful


def test_such_a_model_cannot_vote_on_the_text_that_it_is_shown():
    with pytest.raises(ConfigurationError, match="text0 sees text only"):
        Pipeline([*engines(), *models("x")]).read(PAGE)


def test_real_clients_send_the_text_and_no_image(server):
    server.default = '{"cargo": "timber"}'
    readers = [
        ce_langchain.as_reader(ChatOpenAI(model="a", base_url=server.url, api_key="-"), sees="text"),
        ce_llamaindex.as_reader(
            OpenAILike(model="b", api_base=server.url, api_key="-", is_chat_model=True), sees="text"
        ),
    ]
    assert extract([*engines(), *readers]).status == "accepted"
    sent = [json.dumps(request.body) for request in server.requests]
    assert len(sent) == 2 and all("timber" in each and "base64" not in each for each in sent)
    with pytest.raises(ConfigurationError, match="sees must be"):
        ce_langchain.as_reader(ChatOpenAI(model="a", api_key="-"), sees="words")


def test_the_command_extracts_a_receipt_from_the_real_engines_text(server, tmp_path, capsys):
    printed("Harbour Stores\nLamp oil 4.50\nRope 12.00\nTotal 16.50").save(path := tmp_path / "receipt.png")
    items = [{"description": "Lamp oil", "amount": 4.5}, {"description": "Rope", "amount": 12}]
    server.default = json.dumps({"items": items, "total": 16.5})
    specs = [part for name in "ab" for part in ("-m", f"openai:{name},base_url={server.url},sees=text")]
    assert run(["extract", str(path), "--schema", "receipt", "--per", "document", *specs]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["total"] == 16.5 and "1 accepted" in err and "16.50" in json.dumps(server.requests[0].body)
