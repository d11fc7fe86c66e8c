import asyncio
import pickle
import threading
from typing import ClassVar

import httpx
import pytest
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.llms import CustomLLM, MockLLM
from llama_index.core.multi_modal_llms import MultiModalLLM
from llama_index.llms.openai import OpenAIResponses

from ce_core import ConfigurationError, PageError, PageImage, Usage
from ce_llamaindex import ConsensusOCRReader, as_reader
from tests.support.fakes import inked_page
from tests.support.providers import replying, responses_reply
from tests.support.server import Reply

IMAGE = PageImage(inked_page())


class Completing(CustomLLM):
    """Its inherited `chat` passes on only the messages' text."""

    metadata: ClassVar = None
    complete: ClassVar = None
    stream_complete: ClassVar = None


class Scripted(Completing):
    """Replies in the forms of integrations that the tests don't install."""

    reply: object = None

    def chat(self, messages):
        if isinstance(self.reply, Exception):
            raise self.reply
        return ChatResponse(message=ChatMessage("Text"), raw=self.reply)


def test_the_image_arrives_from_one_event_loop_after_another(server, llm, monkeypatch):
    monkeypatch.setattr("ce_core.readers.chat.reader._first_loop", [])
    reader = as_reader(llm("m", "Hello"))
    readings = [reader.read(IMAGE, "Read {this}."), *(asyncio.run(reader.aread(IMAGE, "Read {this}.")) for _ in "12")]
    assert {(r.text, r.outcome, r.usage) for r in readings} == {("Hello", "complete", Usage.of_call(100, 10))}
    assert [(request.images, request.prompt) for request in server.requests] == [([IMAGE.data], "Read {this}.")] * 3


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (Reply("Half a", finish_reason="length"), "truncated"),
        (Reply("", finish_reason="content_filter"), "filtered"),
        (Reply(None, refusal="I can't help with that."), "refused"),
        (Reply("No stop reason", finish_reason=None), "complete"),
    ],
)
def test_how_a_reply_ended(llm, reply, outcome):
    reading = as_reader(llm("m", reply)).read(IMAGE, "Read.")
    assert (reading.text, reading.outcome) == (reply.text or "", outcome)


@pytest.mark.parametrize(
    ("reply", "outcome", "tokens"),
    [
        ({"stop_reason": "max_tokens", "usage": {"input_tokens": 7, "output_tokens": 512}}, "truncated", 519),
        ({"done": False, "usage": {"prompt_tokens": 7, "completion_tokens": 1}}, "truncated", 8),
        (RuntimeError("Response was terminated early: RECITATION"), "filtered", None),
        (RuntimeError("Response was terminated early: MAX_TOKENS"), "truncated", None),
        (None, "complete", None),
    ],
)
def test_other_providers_forms(reply, outcome, tokens):
    reading = as_reader(Scripted(reply=reply)).read(IMAGE, "Read.")
    assert (reading.outcome, reading.usage.tokens) == (outcome, tokens)


def test_a_legacy_multi_modal_model_is_turned_away():
    class Legacy(MultiModalLLM):
        pass

    Legacy.__abstractmethods__ = frozenset()
    with pytest.raises(ConfigurationError, match="not Legacy; use its provider's LLM class"):
        as_reader(Legacy())


def test_other_errors_go_to_the_pipeline():
    with pytest.raises(RuntimeError, match="Something else"):
        as_reader(Scripted(reply=RuntimeError("Something else"))).read(IMAGE, "Read.")


def test_a_model_that_would_drop_the_image_is_rejected(llm):
    for model in (llm("m", is_chat_model=False), MockLLM(), Completing()):
        with pytest.raises(ConfigurationError, match="drop the image"):
            ConsensusOCRReader(models=[model])


def test_samples_are_separate_calls_with_the_cache_on(server, llm, tmp_path):
    reader = ConsensusOCRReader(models=[as_reader(llm("m", "Hello"), samples=2), llm("m")], cache=tmp_path)
    for _ in range(2):
        assert reader.load_data(inked_page())[0].metadata["ce_readers"] == 3
        assert len(server.requests) == 3


def test_identity_and_retries(llm):
    def identities(*models):
        return {as_reader(model).identity for model in models}

    others = [llm("n"), llm("m", temperature=1), llm("m", additional_kwargs={"seed": 1}), llm("m", api_base="http://x")]
    assert len(identities(llm("m"), *others) - {None}) == 5
    assert len(identities(llm("m"), llm("m", api_key="sk-2", timeout=1, default_headers={"Authorization": "x"}))) == 1
    assert identities(Scripted()) == {None}
    assert [as_reader(llm("m", max_retries=count)).retries_itself for count in (0, 3)] == [False, True]


@pytest.mark.parametrize("settings", [{"api_key": "open-sesame"}, {"default_headers": {"X-Token": "open-sesame"}}])
def test_a_secret_that_the_server_echoes_is_blanked(llm, settings):
    model = llm("m", Reply("Who is open-sesame?", status=400), **settings)
    with pytest.raises(PageError, match=r"Who is \*\*\*\?"):
        ConsensusOCRReader([model], on_failure="raise").load_data(inked_page())


def test_a_used_model_pickles_with_its_key(server, llm):
    reader = as_reader(llm("m", "Hello"))
    reader.read(IMAGE, "Read.")
    assert pickle.loads(pickle.dumps(reader)).read(IMAGE, "Read.").text == "Hello"
    assert server.requests[1].headers["authorization"] == "Bearer sk-secret"


def test_a_model_that_would_lose_something_is_not_pickled_and_not_harmed(llm):
    locked = Scripted(reply=(lock := threading.Lock()))
    for model in (locked, llm("m", http_client=httpx.Client())):
        with pytest.raises(ConfigurationError, match="leave out num_workers"):
            pickle.dumps(ConsensusOCRReader(models=[model]))
    assert locked.reply is lock


def test_a_refusal_from_the_responses_api_is_one():
    reply = responses_reply("", None)
    reply["output"][0]["content"] = [{"type": "refusal", "refusal": "Not this page."}]
    with replying(reply) as server:
        reading = as_reader(OpenAIResponses(model="gpt-4.1", api_base=server.url, api_key="k")).read(IMAGE, "Read.")
    assert (reading.outcome, reading.reason) == ("refused", "Not this page.")


def test_gemini_s_thinking_counts_as_output():
    raw = {"usage": {"input_tokens": 100, "output_tokens": 5}, "usage_metadata": {"thoughts_token_count": 900}}
    assert as_reader(Scripted(reply=raw)).read(IMAGE, "Read.").usage == Usage.of_call(100, 905)
