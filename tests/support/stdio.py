"""A bare JSON-RPC client, so that tests see exactly what an IDE would and can misbehave like one."""

import itertools
import json
import os
import subprocess
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.launcher import product_command
from tests.support.waiting import PATIENCE
from tests.support.warm_start import WarmProcess, can_start_warm


@dataclass
class Result:
    raw: dict

    @property
    def blocks(self):
        return [block["text"] for block in self.raw["content"]]

    @property
    def text(self):
        assert not self.raw.get("isError"), self.blocks
        return self.blocks[0]

    @property
    def notes(self):
        return "\n".join(self.blocks[1:])

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def error(self):
        assert self.raw.get("isError"), self.blocks
        return json.loads(self.blocks[0])

    @property
    def code(self):
        return self.error["error"]

    @property
    def call_id(self):
        return self.raw["_meta"]["local-coding-slm/call"]["id"]


@dataclass
class Pending:
    id: int
    reply: Future

    def result(self, seconds=PATIENCE):
        return Result(self.reply.result(seconds)["result"])


class StdioServer:
    def __init__(self, cwd, env=None, command=None, *, warm=False):
        self.notifications = []
        self.roots = None
        self._ids = itertools.count(1)
        self._waiting = {}
        self._writing = threading.Lock()
        self._stderr = tempfile.NamedTemporaryFile(delete=False)  # noqa: SIM115
        self._stderr_file = Path(self._stderr.name)
        env, serve = {**os.environ, **(env or {})}, [*product_command(), "serve"]
        if warm and not command and can_start_warm(env):
            self.process = WarmProcess(serve, cwd, env, self._stderr)
        else:
            self.process = subprocess.Popen(
                command or serve, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def initialize(self, client="test-client", roots=None):
        self.roots = roots
        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {} if roots is None else {"roots": {"listChanged": True}},
            "clientInfo": {"name": client, "version": "1.0"},
        }
        self.greeting = self.request("initialize", hello)["result"]
        self.notify("notifications/initialized")
        return self

    def request(self, method, params=None):
        return self.send(method, params).reply.result(PATIENCE)

    def send(self, method, params=None):
        pending = Pending(next(self._ids), Future())
        self._waiting[pending.id] = pending.reply
        self._write({"id": pending.id, "method": method, "params": params or {}})
        return pending

    def notify(self, method, params=None):
        self._write({"method": method, "params": params or {}})

    def begin(self, tool, /, **arguments):
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, /, **arguments):
        return self.begin(tool, **arguments).result()

    def cancel(self, pending):
        self.notify("notifications/cancelled", {"requestId": pending.id})

    @property
    def stderr(self):
        return self._stderr_file.read_text("utf-8")

    def close(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        for stream in (self.process.stdin, self.process.stdout, self._stderr):
            with suppress(OSError):
                stream.close()
        with suppress(OSError):
            self._stderr_file.unlink()

    def _write(self, message):
        with self._writing:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()

    def _read(self):
        for line in self.process.stdout:
            if not line.endswith(b"\n"):
                break
            message = json.loads(line)
            if message.get("method") == "roots/list":
                self._write({"id": message["id"], "result": {"roots": [{"uri": uri} for uri in self.roots]}})
            elif "method" in message:
                self.notifications.append(message)
            elif reply := self._waiting.pop(message["id"], None):
                reply.set_result(message)
        for reply in list(self._waiting.values()):
            reply.set_exception(EOFError("the server ended"))
