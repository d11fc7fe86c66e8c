import pytest
from llama_index.llms.openai_like import OpenAILike


@pytest.fixture
def llm(server):
    """Makes a real client for a model of the loopback server, and sets that model's reply."""

    def make(name, reply=None, **settings):
        if reply is not None:
            server.replies[name] = reply
        defaults = {"api_base": server.url, "api_key": "sk-secret", "is_chat_model": True, "max_retries": 0}
        return OpenAILike(model=name, **defaults | settings)

    return make
