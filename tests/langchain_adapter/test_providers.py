"""The other providers' real clients, made as the command makes them, against fixed replies."""

import asyncio
import json

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI

from ce_core import ConfigurationError, MissingExtraError, PageImage, Pipeline, Usage
from ce_langchain import as_reader
from ce_langchain.hosted import hosted_reader
from tests.support.fakes import inked_page
from tests.support.providers import anthropic_reply, gemini_reply, ollama_reply, replying, responses_reply
from tests.support.server import Reply

IMAGE = PageImage(inked_page())
KEYS = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "GEMINI_API_KEY"]
PROVIDERS = ["openai", "anthropic", "google_genai", "ollama"]


def holds_the_image(body):
    return IMAGE.base64 in body.replace("-", "+").replace("_", "/")  # Google's base64 is the URL-safe kind


@pytest.mark.parametrize(
    ("provider", "reply", "outcome"),
    [
        ("anthropic", anthropic_reply("Text", "end_turn"), "complete"),
        ("anthropic", anthropic_reply("Text", "max_tokens"), "truncated"),
        ("anthropic", anthropic_reply("Text", "refusal"), "refused"),
        ("google_genai", gemini_reply("Text", "STOP"), "complete"),
        ("google_genai", gemini_reply("Text", "MAX_TOKENS"), "truncated"),
        ("google_genai", gemini_reply("Text", "RECITATION"), "filtered"),
        ("google_genai", gemini_reply("Text", "OTHER"), "truncated"),
        ("google_genai", gemini_reply("Text", "MODEL_ARMOR"), "truncated"),
        ("anthropic", anthropic_reply("Text", "pause_turn"), "truncated"),
        ("ollama", ollama_reply("Text", "stop"), "complete"),
        ("ollama", ollama_reply("Text", None), "complete"),
        ("ollama", ollama_reply("Text", "length"), "truncated"),
    ],
)
def test_the_image_arrives_and_the_stop_reason_counts(provider, reply, outcome, monkeypatch):
    monkeypatch.setattr("ce_core.readers.chat.reader._first_loop", [])
    with replying(reply) as server:
        reader = hosted_reader(f"{provider}:m", base_url=server.url, timeout=30)
        readings = [reader.read(IMAGE, "Read."), *(asyncio.run(reader.aread(IMAGE, "Read.")) for _ in range(2))]
    assert {(r.text, r.outcome, r.usage) for r in readings} == {("Text", outcome, Usage.of_call(100, 10))}
    assert all(holds_the_image(body) for _, body in server.requests)
    assert reader.identity.startswith("m@")


def test_a_prompt_that_gemini_blocks_is_no_reading():
    with replying({"promptFeedback": {"blockReason": "SAFETY"}}) as server:
        reading = hosted_reader("google_genai:m", base_url=server.url).read(IMAGE, "Read.")
    assert reading.outcome in ("filtered", "refused") and reading.reason


@pytest.mark.parametrize(
    ("stop", "outcome"),
    [
        (None, "complete"),
        ("max_messages", "truncated"),
        ("max_output_tokens", "truncated"),
        ("content_filter", "filtered"),
    ],
)
def test_openai_s_responses_api(stop, outcome):
    with replying(responses_reply("Text", stop)) as server:
        model = ChatOpenAI(model="m", base_url=server.url, api_key="k", use_responses_api=True)
        reading = as_reader(model).read(IMAGE, "Read.")
    assert (reading.text, reading.outcome) == ("Text", outcome)
    assert IMAGE.base64 in server.requests[0][1]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("given", [None, "given-key"])
def test_another_server_gets_one_request_and_no_key_from_the_environment(provider, given, monkeypatch):
    for variable in [*KEYS, "OLLAMA_API_KEY"]:
        monkeypatch.setenv(variable, "environment-key")
    with replying({"error": {"message": "Busy", "code": 503}}, status=503) as server:
        reader = hosted_reader(f"{provider}:m", base_url=server.url, api_key=given)
        with pytest.raises(Exception, match="Busy"):
            reader.read(IMAGE, "Read.")
    [request] = server.requests
    assert not reader.retries_itself
    assert "environment-key" not in json.dumps(request)
    assert (given or "no-key") in request[0]


def test_the_name_prompt_samples_and_timeout_are_passed_on(server):
    server.default = Reply(hang=True)
    reader = hosted_reader("openai:qwen:8b", base_url=server.url, prompt="OCR", samples=2, timeout=0.2)
    assert (reader.name, reader.prompt, reader.samples) == ("qwen:8b", "OCR", 2)
    with pytest.raises(Exception, match="timed out"):
        reader.read(IMAGE, "Read.")


@pytest.mark.parametrize(
    ("spec", "kind", "words"),
    [
        ("gpt-5", ConfigurationError, "provider:name"),
        ("nobody:m", ConfigurationError, "nobody.*openai"),
        ("groq:m", MissingExtraError, "pip install.*langchain-groq"),
        ("openai:m", ConfigurationError, "OPENAI_API_KEY"),
        ("anthropic:m", ConfigurationError, "ANTHROPIC_API_KEY"),
        ("google_genai:m", ConfigurationError, "GOOGLE_API_KEY"),
    ],
)
def test_a_model_that_can_t_be_made_gives_one_line(spec, kind, words, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in KEYS:
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(kind, match=words) as caught:
        hosted_reader(spec)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("provider", "settings", "sent"),
    [
        ("anthropic", {}, '"max_tokens":8192'),
        ("anthropic", {"max_tokens": 900}, '"max_tokens":900'),
        ("google_genai", {"max_tokens": 900}, '"maxOutputTokens":900'),
        ("ollama", {}, '"num_ctx":16384'),
        ("ollama", {"max_tokens": 900, "context": 8000}, '"num_ctx":8000,"num_predict":900'),
    ],
)
def test_the_command_s_models_have_room_for_a_page(provider, settings, sent):
    with replying({}, status=400) as server:
        list(Pipeline([hosted_reader(f"{provider}:m", base_url=server.url, **settings)]).read(inked_page()))
    assert sent in server.requests[0][1].replace(" ", "")


@pytest.mark.parametrize(("stop", "calls"), [("end_turn", 1), ("max_tokens", 2)])
def test_what_was_read_whole_under_the_client_s_own_limit_stays_cached(tmp_path, caplog, stop, calls):
    with replying(anthropic_reply("Text", stop)) as server:
        stock = as_reader(ChatAnthropic(model="m", base_url=server.url, api_key="k"))
        for reader in (stock, hosted_reader("anthropic:m", base_url=server.url)):
            list(Pipeline([reader], cache=tmp_path).read(inked_page()))
    assert len(server.requests) == calls
    assert caplog.messages == ["'m' has max_tokens=4096, which may cut a full page off"]
