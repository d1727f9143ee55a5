"""A scriptable OpenAI-compatible server on loopback.

    with chat_server(lambda body: "class: True") as server:
        ...  # point base_url at server.url

`answer` gets each request's JSON, in a thread of its own, and gives the reply's text or a whole `Response`.
"""

import json
import socket
import struct
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: object = ""
    """Text and bytes are sent as they are, and anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    reset: bool = False
    """Break the connection instead of answering."""


def completion(
    text, *, model="test-model", finish_reason="stop", usage=(20, 5), logprobs=None, refusal=None, thoughts=None, **more
):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    if thoughts:
        message["reasoning_content"] = thoughts
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": logprobs}],
        "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)},
    }
    return Response(body, **more)


def error(status, code=None, message="It failed.", **more):
    return Response({"error": {"message": message, "code": code}}, status, **more)


def prompt_tokens(body):
    return max(20, sum(len(str(message.get("content"))) for message in body.get("messages", ())) // 4)


def in_turn(*answers):
    """An `answer` that gives these in order, and then repeats the last."""
    left, lock = list(answers), threading.Lock()

    def answer(body):
        with lock:
            return left.pop(0) if len(left) > 1 else left[0]

    return answer


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, answer, tls=None, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.tls = answer, tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers, self.paths = [], [], []
        """In order of arrival: bodies, headers (with names in lower case), and paths with their queries."""
        self.in_flight = self.most_in_flight = 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.current = threading.local()
        """`current` holds the `headers`, `path` and `content` of the request that `answer` is answering."""

    def finish_request(self, request, client_address):
        with suppress(OSError):
            if self.tls is None:
                return super().finish_request(request, client_address)
            with self.tls.wrap_socket(request, server_side=True) as secured:
                return super().finish_request(secured, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        server = self.server
        length = int(self.headers.get("Content-Length", 0))
        if len(content := self.rfile.read(length)) < length or server.closing.is_set():
            self.close_connection = True
            return
        body = json.loads(content or "{}")
        server.current.path, server.current.content = self.path, content
        server.current.headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            server.requests.append(body)
            server.headers.append(server.current.headers)
            server.paths.append(self.path)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            response = server.answer(body)
            if isinstance(response, str):
                response = completion(response, model=body.get("model"), usage=(prompt_tokens(body), 5))
            if response.delay:
                server.closing.wait(response.delay)
        finally:
            with server.lock:
                server.in_flight -= 1
        self._send(response)

    do_GET = do_POST

    def _send(self, response):
        if response.reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        is_json = not isinstance(response.body, str | bytes)
        content = json.dumps(response.body) if is_json else response.body
        content = content.encode() if isinstance(content, str) else content
        self.send_response(response.status)
        headers = {"Content-Type": "application/json" if is_json else "text/html", "Content-Length": len(content)}
        for name, value in (headers | response.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def chat_server(answer=lambda body: "class: True", *, tls=None, port=0):
    """`tls` is a server-side SSLContext. `server.answer` may be replaced while it runs."""
    server = ChatServer(answer, tls, port)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()
