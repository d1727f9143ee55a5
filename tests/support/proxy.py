"""A forward proxy on loopback that leads only to one loopback port."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class _Handler(BaseRequestHandler):
    def handle(self):
        server, head = self.server, b""
        while b"\r\n\r\n" not in head:
            if not (chunk := self.request.recv(65536)):
                return
            head += chunk
        server.heads.append(head.partition(b"\r\n\r\n")[0].decode())
        if server.authorization and f"Proxy-Authorization: {server.authorization}" not in server.heads[-1]:
            self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", server.target)) as upstream, suppress(OSError):
            if head.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                upstream.sendall(head)
            other = {upstream: self.request, self.request: upstream}
            while (ready := select.select(list(other), [], [], 60)[0]) and (chunk := ready[0].recv(65536)):
                other[ready[0]].sendall(chunk)


@contextmanager
def proxy_to(port, authorization=None):
    """`proxy.heads` holds the first request's head of each connection."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.daemon_threads, proxy.target, proxy.authorization, proxy.heads = True, port, authorization, []
        proxy.address = f"127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
