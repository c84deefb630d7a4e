"""A real loopback server whose replies a test decides."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = {
    "answer": "$410 million",
    "citations": [{"document_id": "acme-2023", "page": 2, "excerpt": "Revenue"}],
}
HANG_UP = object()


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0)))
        )
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply is HANG_UP or callable(reply):
            self.close_connection = True
            return reply is HANG_UP or reply(self.wfile)
        reply = reply if isinstance(reply, Reply) else Reply(200, reply)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(body)

    do_GET = do_PUT = do_CONNECT = do_POST  # noqa: N815

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`respond` gives a JSON value, a Reply, HANG_UP, or a function that writes the raw reply."""

    request_queue_size = 128

    def __init__(self, respond=lambda _: ANSWER, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond, self.requests = respond, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def questions(self):
        return [request.json["question"] for request in self.requests]


@contextmanager
def serving(*arguments, **options):
    with Server(*arguments, **options) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def refusing_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def in_turn(*replies, then=ANSWER):
    waiting = list(replies)
    return lambda _: waiting.pop(0) if waiting else then


def streamed(*parts, content_type="text/event-stream", ends=True):
    """A chunked reply. A part is bytes, or a number of seconds to pause."""

    def write(out):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n"
        out.write(f"{head}Connection: close\r\n\r\n".encode())
        for part in (*parts, *[b""] * ends):
            out.write(b"%x\r\n%s\r\n" % (len(part), part)) if isinstance(part, bytes) else time.sleep(part)

    return write


def server_sent(*events):
    return [f"data: {json.dumps(event)}\n\n".encode() for event in events]
