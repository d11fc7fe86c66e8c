import pytest
from langchain_openai import ChatOpenAI


@pytest.fixture
def chat(server):
    """Makes a real client for a model of the loopback server, and sets that model's reply."""

    def make(name, reply=None, **settings):
        if reply is not None:
            server.replies[name] = reply
        return ChatOpenAI(
            **{"model": name, "base_url": server.url, "api_key": "sk-secret", "max_retries": 0} | settings
        )

    return make
