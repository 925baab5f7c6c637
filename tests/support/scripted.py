"""A chat-completions server on loopback that gives scripted replies, for tests and benchmarks."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A whole HTTP response, for failures."""

    status: int
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def turn(decision, code=None, *, thought="Thinking.", plan=None, step=None, withdraw=None, answer=None):
    """One reply of the research agent's model."""
    return json.dumps(
        {
            "explanation": thought,
            "decision": decision,
            "plan": plan,
            "step": step,
            "withdraw": withdraw,
            "code": code,
            "answer": answer,
        }
    )


def text_of(request):
    """All the text of a request's messages."""
    contents = (message["content"] for message in request["messages"])
    return "\n".join(c if isinstance(c, str) else "\n".join(p.get("text", "") for p in c) for c in contents)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class ScriptedModel:
    """Answers with `respond(request)` if that is set and gives something, else with the next scripted reply.

    A reply is a string, a `Raw`, or a function of the request that gives one. `requests` holds what was asked.
    """

    def __init__(self, keep_alive=False, tls=None):
        self.connections = set()
        self.replies = deque()
        self.respond = None
        self.requests = []
        scripted = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"
            disable_nagle_algorithm = True

            def do_POST(self):
                scripted.connections.add(self.client_address)
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                response = scripted._answer(request)
                body = json.dumps(response.body).encode()
                try:
                    self.send_response(response.status)
                    headers = {
                        "Content-Type": "application/json",
                        "Content-Length": len(body),
                        **response.headers,
                    }
                    for name, value in headers.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(body)
                except ConnectionError:
                    pass  # the client was stopped or killed, as some tests intend

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/v1"
        self.settings = {"WORKBENCH_MODEL": "compatible:scripted", "WORKBENCH_BASE_URL": self.url}

    def script(self, *replies):
        self.replies.extend(replies)

    @property
    def prompts(self):
        return [text_of(request) for request in self.requests]

    def _answer(self, request):
        self.requests.append(request)
        reply = self.respond(request) if self.respond else None
        if reply is None:
            reply = (
                self.replies.popleft() if self.replies else Raw(400, {"error": {"message": "script ran out"}})
            )
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Raw):
            return reply
        sent, received = len(text_of(request)) // 4, len(reply) // 4
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
        usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
        head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": request.get("model")}
        return Raw(200, {**head, "choices": [choice], "usage": usage})

    def __enter__(self):
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()
