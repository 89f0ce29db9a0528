"""Stands between a tool and an OpenAI-style host, so that every tool's tokens are counted in one way."""

import http.client
import json
import socketserver
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit


class Forwarder(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.forward(None)

    def do_POST(self):
        answer = self.forward(request := self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock, self.server.log.open("a") as log:
            self.server.counts.update(counted(answer))
            print(json.dumps({"request": json.loads(request), "reply": b"".join(answer).decode()}), file=log)

    def forward(self, body):
        host = http.client.HTTPConnection(self.server.host)
        host.request(self.command, self.path, body, {"Content-Type": "application/json"})
        reply, lines = host.getresponse(), []
        with suppress(OSError):
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.getheader("Content-Type", ""))
            self.end_headers()
            while line := reply.readline():
                lines.append(line)
                self.wfile.write(line)
        host.close()
        return lines


def counted(lines):
    """A stream that the tool gave up on has no usage. llama.cpp sends one token an event, so those are counted."""
    events = [json.loads(text) for line in lines if (text := line.removeprefix(b"data: ")).startswith(b"{")]
    usage = next((event["usage"] for event in reversed(events) if event.get("usage")), {})
    return {
        "requests": 1,
        "prompt_tokens": usage.get("prompt_tokens", 0),
        "answer_tokens": usage.get("completion_tokens", len(events)),
    }


@contextmanager
def metering(url, log, socket_path=None):
    """Yields a server, on loopback or on a Unix socket, whose `counts` grow with each answer. `log` gets the words."""
    if socket_path:
        server = socketserver.ThreadingUnixStreamServer(str(socket_path), Forwarder)
    else:
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder)
    server.host, server.counts, server.lock = urlsplit(url).netloc, Counter(), threading.Lock()
    server.log, server.daemon_threads, server.block_on_close = log, True, False
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()
