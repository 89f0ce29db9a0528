"""This server beside ollama-mcp, @houtini/lm and a one-tool server, interleaved, against one scripted host.

    npm install --prefix FOLDER ollama-mcp@2.1.0 @houtini/lm@3.2.4
    python -m tests.benchmarks.peers FOLDER

Linux only: it moves into a network namespace with loopback alone, because one peer looks models up on the internet.
"""

import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from local_coding_slm.launcher import product_command
from tests.benchmarks.rig import mebibytes, milliseconds, scratch_host
from tests.support.scripted_ollama import FAST, Reply, done, token
from tests.support.stdio import StdioServer

STARTS = 9
CALLS = 600
ANSWER = "It adds two numbers."
PROMPT = "Explain this function.\n\ndef add(a, b):\n    return a + b\n"


@dataclass
class Contender:
    name: str
    command: list
    tool: str
    arguments: dict
    starts: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    requests: int = 0
    server: StdioServer | None = None

    def start(self, project, env):
        self.server = StdioServer(project, env, self.command).initialize()
        self.tool_list = self.server.request("tools/list")["result"]

    def call(self):
        assert ANSWER in self.server.call(self.tool, **self.arguments).text


def contenders(folder):
    def node(package):
        return ["node", str(folder / "node_modules" / package / "dist" / "index.js")]

    chat = {"model": FAST, "messages": [{"role": "user", "content": PROMPT}]}
    one_tool = [sys.executable, str(Path(__file__).with_name("one_tool_server.py"))]
    return [
        Contender("local-coding-slm", [*product_command(), "serve"], "local_explain", {"task": PROMPT}),
        Contender("ollama-mcp", node("ollama-mcp"), "ollama_chat", chat),
        Contender("@houtini/lm", node("@houtini/lm"), "chat", {"message": PROMPT}),
        Contender("one tool, same SDK", one_tool, "chat", {"prompt": PROMPT}),
    ]


def script(host):
    whole = done() | {"message": token(ANSWER)["message"]}
    host.default = lambda chat: Reply([token(ANSWER), done()] if chat.get("stream") else [whole])
    events = [{"choices": [{"delta": {"content": ANSWER}}]}, {"choices": [{"delta": {}, "finish_reason": "stop"}]}]
    stream = [*(f"data: {json.dumps(event)}\n\n".encode() for event in events), b"data: [DONE]\n\n"]
    host.routes["/v1/chat/completions"] = Reply(stream, headers={"Content-Type": "text/event-stream"})
    host.routes["/v1/models"] = Reply([{"data": [{"id": FAST}]}])


def measure(field_of_play, host, project):
    env = {"HOME": str(project), "OLLAMA_HOST": host.url, "HOUTINI_LM_ENDPOINT_URL": host.url}
    chance = random.Random(0)
    for _ in range(STARTS):
        for each in chance.sample(field_of_play, len(field_of_play)):
            if each.server:
                each.server.close()
            each.starts.append(milliseconds(lambda each=each: each.start(project, env)))
    for number in range(-50, CALLS):
        for each in chance.sample(field_of_play, len(field_of_play)):
            host.requests.clear()
            took = milliseconds(each.call)
            if number >= 0:
                each.calls.append(took)
                each.requests += len(host.requests)


def main(folder):
    everyone = contenders(Path(folder).absolute())
    with scratch_host() as (host, project):
        script(host)
        try:
            measure(everyone, host, project)
            ours = everyone[0]
            print("| server | start | ours ÷ it | warm call | ours ÷ it | requests a call | memory | tool list |")
            for each in everyone:
                start, call = median(each.starts), median(each.calls)
                listed = len(json.dumps(each.tool_list, separators=(",", ":")))
                print(
                    f"| {each.name} | {start:.0f} ms | {median(ours.starts) / start:.2f} | {call:.2f} ms "
                    f"| {median(ours.calls) / call:.2f} | {each.requests / CALLS:.2f} "
                    f"| {mebibytes(each.server.process.pid):.0f} MiB | {listed:,} bytes |"
                )
        finally:
            for each in everyone:
                if each.server:
                    each.server.close()


if __name__ == "__main__":
    if sys.argv[-1] != "--inside":
        unshare = ["unshare", "--map-root-user", "--net"]
        os.execvp("unshare", [*unshare, sys.executable, "-m", __spec__.name, sys.argv[1], "--inside"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    main(sys.argv[1])
