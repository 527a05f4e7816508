"""An OpenAI-compatible server on loopback that says what a test tells it to."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "test-Secret0123456789"
DROP, HANG = "drop", "hang"


def completion(text="Готово.", finish="stop", message=None, **fields):
    message = {"role": "assistant", "content": text, **(message or {})}
    return {
        "model": "test-model",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 5, "total_tokens": 1005},
        **fields,
    }


def tool_call(name, arguments, call_id="call_1", **message):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return completion(None, "tool_calls", {"tool_calls": [call], **message})


def events(*deltas, finish="stop"):
    """A streamed answer."""
    choices = [{"index": 0, "delta": {"role": "assistant", **delta}} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    chunks = [{"object": "chat.completion.chunk", "choices": [choice]} for choice in choices]
    lines = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
    return 200, "".join(lines) + "data: [DONE]\n\n", "text/event-stream"


def calls_its_tool(body):
    """Reply as a capable model does: call the first tool once, then answer."""
    if not body.get("tools") or body["messages"][-1]["role"] == "tool":
        return completion("Первая строка.\n\nВторая строка.")
    function = body["tools"][0]["function"]
    arguments = dict.fromkeys(function["parameters"]["properties"], "San Francisco")
    return tool_call(function["name"], json.dumps(arguments))


class Server(ThreadingHTTPServer):
    """`reply` is a body, `(status, body[, type])`, DROP, HANG, or a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = calls_its_tool
        self.headers = {}
        self.stalls_after = None  # bytes of the body
        self.bodies, self.paths, self.keys = [], [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.paths.append(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.bodies.append(body)
        server.keys.append(self.headers["Authorization"].removeprefix("Bearer "))
        reply = server.reply(body) if callable(server.reply) else server.reply
        if reply == HANG:
            server.closing.wait(20)
        if reply in (DROP, HANG):
            return
        status, content, *kind = reply if isinstance(reply, tuple) else (200, reply)
        is_text = isinstance(content, str)
        data = (content if is_text else json.dumps(content)).encode()
        kind = kind or ["text/html" if is_text else "application/json"]
        self.send_response(status)
        self.send_header("Content-Type", kind[0])
        for header in server.headers.items():
            self.send_header(*header)
        self.send_header("Content-Length", str(len(data)))
        with contextlib.suppress(OSError):
            self.end_headers()
            self.wfile.write(data[: server.stalls_after])
        if server.stalls_after:
            server.closing.wait(20)

    def log_message(self, *args):
        pass
