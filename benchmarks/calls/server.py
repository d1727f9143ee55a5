"""A chat server that costs as little as it can, for a process of its own: `python server.py LATENCY`.

It prints its port. A GET gives the calls since the last GET, and the seconds from first request to last reply.
"""

import asyncio
import json
import re
import sys
import time
import zlib
from typing import Any

DISSENT = 15  # Per cent of cases on which a model first differs from the rest.


def answer(body: dict[str, Any]) -> str:
    """Models mostly agree about a case. One that has heard others joins their commonest answer."""
    prompt = body["messages"][-1]["content"]
    heard = re.findall(r"yaml\nclass: (True|False)\nreason: \"It", prompt)
    profile = " ".join(re.findall(r"\d\d+", prompt)[:4])
    own = (zlib.crc32(profile.encode()) % 4 == 0) != (zlib.adler32((profile + body["model"]).encode()) % 97 < DISSENT)
    votes = 2 * heard.count("True") - len(heard)
    decision = votes > 0 if len(heard) > 1 and votes else own
    return f'```yaml\nclass: {decision}\nreason: "It follows from the education, occupation and weekly hours."\n```'


class Connection(asyncio.Protocol):
    latency, calls, first, last = 0.0, 0, 0.0, 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport, self.buffer = transport, b""

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        head, complete, content = self.buffer.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if not complete or (length and len(content) < int(length[1])):
            return
        self.buffer = b""
        if head.startswith(b"GET"):
            self.send({"calls": Connection.calls, "seconds": Connection.last - Connection.first})
            Connection.calls = 0
            return
        if not Connection.calls:
            Connection.first = time.monotonic()
        Connection.calls += 1
        body = json.loads(content)
        message = {"role": "assistant", "content": answer(body)}
        tokens = len(content) // 4  # One count for every prompt would look as if the server cut them short.
        completion = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20},
        }
        asyncio.get_running_loop().call_later(self.latency, self.send, completion)

    def send(self, body: dict[str, Any]) -> None:
        content = json.dumps(body).encode()
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(content)
        self.transport.write(head + content)
        Connection.last = time.monotonic()


async def serve() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    Connection.latency = float(sys.argv[1])
    asyncio.run(serve())
