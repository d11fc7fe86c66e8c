"""A loopback server that gives one fixed reply, for the clients that don't speak OpenAI's protocol."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def replying(reply, status=200):
    """Yields the server, with its `url` and the `(headers, body)` of its `requests`.

    `reply` may be a function from a request's JSON to the status and the reply.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            server.requests.append((str(self.headers), body))
            code, answer = reply(json.loads(body)) if callable(reply) else (status, reply)
            payload = json.dumps(answer).encode() + b"\n"
            self.send_response(code)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def anthropic_reply(text, stop):
    content = [{"type": "thinking", "thinking": "Hmm.", "signature": "x"}, {"type": "text", "text": text}]
    usage = {"input_tokens": 100, "output_tokens": 10}
    return {"id": "1", "type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}


def gemini_reply(text, stop):
    return {
        "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": stop}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    }


def ollama_reply(text, stop):
    message = {"role": "assistant", "content": text}
    return {"message": message, "done": True, "done_reason": stop, "prompt_eval_count": 100, "eval_count": 10}


def responses_reply(text, stop):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "id": "resp_1",
        "object": "response",
        "status": "incomplete" if stop else "completed",
        "incomplete_details": stop and {"reason": stop},
        "output": [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
    }


def openai_reply(text, stop):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": stop}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}


def bedrock_reply(text, stop):
    output = {"message": {"role": "assistant", "content": [{"text": text}]}}
    return {"output": output, "stopReason": stop, "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}}


def llamaindex_anthropic(name, url):
    """The real client, but for the two places where its release 0.12 has not caught up with Anthropic's SDK 2."""
    from llama_index.llms.anthropic import Anthropic, utils

    class ForSDK2(Anthropic):
        def _get_all_kwargs(self, **kwargs):
            return {key: value for key, value in super()._get_all_kwargs(**kwargs).items() if key != "temperature"}

    utils.MessageParam = dict  # now a union, which can't be called
    return ForSDK2(name, base_url=url, api_key="key", max_tokens=8192, max_retries=0)


def llamaindex_gemini(name, url):
    """With both limits given, the client does not ask the server about the model."""
    from llama_index.llms.google_genai import GoogleGenAI  # slow to import, and few tests need it

    return GoogleGenAI(
        name, "key", max_tokens=8192, context_window=32_768, max_retries=0, http_options={"base_url": url}
    )
