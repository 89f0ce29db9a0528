"""How a batch gains from more hosts and slots, and how the queue bears many waiters. The hosts are scripted.

Run with `python -m tests.benchmarks.hosts [batch|queue]`.
"""

import statistics
import sys
import time
from concurrent.futures import wait
from contextlib import ExitStack

from tests.benchmarks.rig import scratch_host
from tests.support.batches import TASK, commenting, write_modules
from tests.support.hosts import put_in_use
from tests.support.scripted_ollama import ScriptedOllama, answer
from tests.support.stdio import StdioServer

FILES = 60
REQUEST_SECONDS = 0.2
# For each host, its slots and how many times slower than usual it is.
LAYOUTS = {
    "one host": [(1, 1)],
    "two equal hosts": [(1, 1), (1, 1)],
    "one host of eight slots": [(8, 1)],
    "two hosts, one three times slower": [(1, 1), (1, 3)],
}
SERVERS = 8
PATIENCE_SECONDS = 45


def batch_seconds(layout):
    with scratch_host() as (_, project), ExitStack() as stack:
        hosts = [ScriptedOllama().start() for _ in layout]
        for host, (_, slowness) in zip(hosts, layout, strict=True):
            stack.callback(host.stop)
            host.default = lambda chat, slowness=slowness: answer(commenting(chat), after=REQUEST_SECONDS * slowness)
        put_in_use(hosts, [{"slots": slots} for slots, _ in layout])
        write_modules(project, FILES)
        server = StdioServer(project).initialize("claude-code")
        stack.callback(server.close)
        # A server's first batch also loads the parser.
        server.call("local_batch", task=f"{TASK} Be brief.", files=["src/m000.py"])
        began = time.monotonic()
        reply = server.begin("local_batch", task=TASK, files=["src"]).result(120).json
        assert reply["changed"] == FILES, reply
        return time.monotonic() - began


def batches():
    rounds = [{name: batch_seconds(layout) for name, layout in LAYOUTS.items()} for _ in range(3)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in LAYOUTS}
    for name, seconds in medians.items():
        print(f"{FILES} files, {name}: {seconds:.2f} s, {medians['one host'] / seconds:.2f} times as fast as one")


def crowd(calls):
    """Returns how many calls ended in time, and the seconds that took."""
    with scratch_host() as (host, project), ExitStack() as stack:
        host.default = answer("Done.", after=0.03)
        servers = [StdioServer(project) for _ in range(SERVERS)]
        for server in servers:
            stack.callback(server.close)
            server.initialize("claude-code").call("local_explain", task="Warm.")
        began = time.monotonic()
        replies = [servers[n % len(servers)].begin("local_explain", task=f"{n}").reply for n in range(calls)]
        done, _ = wait(replies, PATIENCE_SECONDS)
        return sum(not reply.result()["result"].get("isError") for reply in done), time.monotonic() - began


def queue():
    for calls in (40, 400):
        ended, seconds = crowd(calls)
        print(f"{ended} of {calls} calls in {seconds:.1f} s, {seconds / max(ended, 1) * 1000:.0f} ms a call")


if __name__ == "__main__":
    if "queue" not in sys.argv:
        batches()
    if "batch" not in sys.argv:
        queue()
