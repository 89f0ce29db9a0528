"""Four servers and a console make many calls and some batches on two hosts, while servers are killed, and
hosts and forwards are cut: pytest -n0 -s tests/benchmarks/soak.py"""

import itertools
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.batches import TASK, commenting, write_modules
from tests.support.processes import descendants, living
from tests.support.scripted_ollama import Reply, token
from tests.support.terminal import Terminal
from tests.support.waiting import until

CALLS = int(os.environ.get("SLM_TEST_SOAK_CALLS", 1_500))
SERVERS = 4
FAULT_EVERY = CALLS // 8
BATCH_EVERY = CALLS // 12
BATCH_FILES = 12
# asyncio starts these as it needs them, and keeps them.
POOL_THREADS = min(32, os.cpu_count() + 4)


class Soak:
    def __init__(self, start_server, hosts, remotes):
        self._start_server, self._hosts, self._remotes = start_server, hosts, remotes
        self.servers = [self._start(number) for number in range(SERVERS)]
        self.replies = {}
        self.batches = []
        self.lost = 0
        self.faults = 0
        self._numbers = itertools.count()
        self._over = threading.Event()

    def run(self):
        with ThreadPoolExecutor(SERVERS + 1) as pool:
            harm = pool.submit(self._harm)
            try:
                list(pool.map(self._work, range(SERVERS)))
            finally:
                self._over.set()
            harm.result()

    def _start(self, number):
        return self._start_server(f"soak-{number}")

    def _work(self, number):
        while len(self.replies) < CALLS and not self._over.is_set():
            try:
                result = self._call(self.servers[number], next(self._numbers))
            except (EOFError, BrokenPipeError):
                self.lost += 1
                self.servers[number] = self._start(number)
                continue
            assert result.call_id not in self.replies
            self.replies[result.call_id] = ("error", result.code) if result.raw.get("isError") else ("ok", None)
            for host in self._hosts:
                host.requests.clear()
            if result.raw.get("isError"):
                # Or an outage would use up the calls.
                time.sleep(0.05)

    def _call(self, server, number):
        if number % BATCH_EVERY:
            return server.call("local_explain", task=f"Call {number}.")
        result = server.call("local_batch", task=f"Call {number}. {TASK}", files=["src"])
        if not result.raw.get("isError"):
            self.batches.append(result.json)
        return result

    def _harm(self):
        # The first server is spared, so that a leak has the whole run to show.
        chance = random.Random(0)
        faults = itertools.cycle(
            [self._kill_server, self._cut_host, self._kill_forward, self._cut_ssh, self._cut_both_hosts]
        )
        for due in range(FAULT_EVERY, CALLS - FAULT_EVERY, FAULT_EVERY):
            while len(self.replies) < due and not self._over.wait(0.02):
                pass
            if not self._over.is_set():
                next(faults)(chance)
                self.faults += 1

    def _kill_server(self, chance):
        self.servers[chance.randrange(1, SERVERS)].process.kill()

    def _cut_host(self, chance):
        self._cut([chance.choice(self._hosts)])

    def _cut_both_hosts(self, _):
        self._cut(self._hosts)

    def _cut(self, hosts):
        for host in hosts:
            host.stop()
        time.sleep(0.3)
        for host in hosts:
            host.start().script(Reply([token("Half")], drop=True))

    def _kill_forward(self, chance):
        remote = chance.choice(self._remotes)
        forward = psutil.Process(remote.status.pid)
        forward.kill()
        until(lambda: not living([forward]))
        remote.up()

    def _cut_ssh(self, chance):
        remote = chance.choice(self._remotes)
        remote.kill()
        remote.start()
        until(remote.answers)


def _holdings(pid):
    process = psutil.Process(pid)
    return process.num_threads(), process.num_fds(), process.memory_info().rss >> 20


@pytest.mark.timeout(600)
def test_no_call_is_lost_and_nothing_leaks(start_server, two_remote_hosts, project, journal, slm_home):
    hosts, remotes = two_remote_hosts
    write_modules(project, BATCH_FILES)
    for host in hosts:
        host.default = lambda chat: commenting(chat) if TASK in str(chat) else "The scripted answer."
    soak = Soak(start_server, hosts, remotes)
    with Terminal(size=(100, 30)) as console:
        console.wait_for("r1")
        console.press("2")
        # A first batch loads the parser, and starts the threads that read files.
        soak.servers[0].call("local_batch", task=TASK, files=["src"])
        soak.servers[0].call("local_explain", task="Warm.")
        console.wait_for("Warm.")
        watched = [soak.servers[0].process.pid, console.process.pid]
        before = [_holdings(pid) for pid in watched]
        soak.run()

        assert all(server.call("local_explain", task="Last.").text for server in soak.servers)
        console.wait_for("Last.")
        for pid, (threads, handles, mebibytes) in zip(watched, before, strict=True):
            now = _holdings(pid)
            print(f"threads, handles, MiB: {(threads, handles, mebibytes)} to {now}")
            assert now[0] <= threads + POOL_THREADS and now[1] <= handles + 8 and now[2] <= mebibytes + 40
            until(lambda pid=pid: not descendants(pid))
        assert console.quit() == 0

    assert len(journal.servers()) == SERVERS
    calls = journal.latest(2 * CALLS)
    recorded = {call.id: (call.status, call.error) for call in calls}
    assert len({call.task for call in calls if call.task.startswith("Call")}) == sum(
        c.task.startswith("Call") for c in calls
    )
    assert {call_id: recorded.get(call_id) for call_id in soak.replies} == soak.replies
    assert not any(call.is_open for call in calls)
    assert sum(call.status == "interrupted" for call in calls) <= soak.lost
    failed = sum(status == "error" for status, _ in soak.replies.values())
    print(f"{len(soak.replies)} replies, {failed} of them errors; {soak.faults} faults; {soak.lost} calls lost")
    whole = [batch for batch in soak.batches if "stopped" not in batch and not batch["failed"]]
    shares = Counter(call.host for call in calls)
    print(f"{len(whole)} of {len(soak.batches)} batches whole; calls by host: {dict(shares)}")
    assert {batch["changed"] for batch in whole} == {BATCH_FILES} and len(whole) > CALLS / BATCH_EVERY / 2
    assert min(shares["r0"], shares["r1"]) > CALLS / 20
    assert soak.lost and 0 < failed < CALLS / 4
    assert len(list((slm_home / "state" / "servers").iterdir())) == SERVERS
    assert soak.servers[0].call("local_status").json["queued"] == 0
