"""The real console on a 160×50 terminal, over 100,000 calls. `python -m tests.benchmarks.console`

Its batch has 200 files on four slots, each writing about 100 tokens a second. The server and the scripted host share
the machine with the console.
"""

import asyncio
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager

from local_coding_slm.config.settings import load_folders, save_user_settings
from local_coding_slm.journal.records import Call, ServerRun
from local_coding_slm.journal.writer import JournalWriter
from local_coding_slm.launcher import product_command
from local_coding_slm.live.audience import Audience
from local_coding_slm.live.call import LiveCall
from local_coding_slm.patches.store import PatchStore
from tests.benchmarks.rig import milliseconds, scratch_host, share_of_a_core, spread
from tests.support.batches import TASK, commenting, write_modules
from tests.support.big_journal import fill_journal
from tests.support.saved_patches import save_patch
from tests.support.scripted_ollama import Reply, done, token
from tests.support.stdio import StdioServer
from tests.support.terminal import Terminal
from tests.support.waiting import until


def add_call(writer, task):
    call = Call("local_code", "benchmark", task=task)
    for call.status in ("queued", "running", "ok"):
        writer.save(call)


def first_screen():
    samples = []
    for _ in range(7):
        began = time.perf_counter()
        with Terminal() as terminal:
            samples.append((terminal.wait_for("newest-call") - began) * 1000)
    print("first screen, with its calls:", spread(samples))


def new_calls(terminal, writer):
    samples = []
    for number in range(30):
        began = time.perf_counter()
        add_call(writer, f"fresh-{number}.")
        samples.append((terminal.wait_for(f"fresh-{number}.") - began) * 1000)
        time.sleep(0.1 + number / 200)
    print("new call visible:", spread(samples))


def keys(terminal):
    samples = []
    for _ in range(20):
        began = time.perf_counter()
        terminal.press("\x1b[A")
        samples.append((terminal.wait_for("End follows") - began) * 1000)
        terminal.press("\x1b[F")
        terminal.wait_for("following")
        time.sleep(0.2)
    return spread(samples)


def keys_under_load(terminal, writer):
    over = threading.Event()

    def flood():
        while not over.wait(0.019):
            add_call(writer, "flood")

    flooding = threading.Thread(target=flood)
    flooding.start()
    try:
        print("key to screen at 50 calls a second:", keys(terminal))
    finally:
        over.set()
        flooding.join()


def keys_in_a_diff(terminal):
    """Each key goes to the next file, and is timed until a line of that file is drawn."""
    terminal.press("6")
    terminal.wait_for("value_00001")
    terminal.press("\r")
    samples = []
    for number in range(1, 21):
        time.sleep(0.2)
        began = time.perf_counter()
        terminal.press("\x1b[C")
        samples.append((terminal.wait_for(f"value_{number * 800 + 20:05}") - began) * 1000)
    terminal.press("\x1b[H")
    return spread(samples)


def save_a_long_diff(state, project):
    lines = [f"value_{number:05} = compute({number}, 'text')  # and a comment\n" for number in range(20_000)]
    files = {f"big/part_{start:05}.py": "".join(lines[start : start + 800]) for start in range(0, 20_000, 800)}
    save_patch(PatchStore(state), project, files)


@contextmanager
def running_batch(host, project):
    """200 files on four slots, each of which writes 100 tokens a second."""

    def slowly(chat):
        text = commenting(chat).replace(
            "# Adds", "".join(f"# Step {step} of the sum.\n" for step in range(40)) + "# Adds"
        )
        pieces = (text[start : start + 4] for start in range(0, len(text), 4))
        return Reply([*(line for piece in pieces for line in (token(piece), 0.01)), done()])

    host.default = slowly
    save_user_settings({"SLM_HOST_SLOTS": "4"})
    write_modules(project, 200)
    server = StdioServer(project, {}).initialize()
    try:
        server.begin("local_batch", task=TASK, files=["src"])
        until(lambda: len(host.chats) > 8)
        yield
        assert len(host.chats) < 200, "the batch ended before the measurement did"
    finally:
        server.close()


async def unwatched_call(state):
    audience = Audience(state)

    def one_call():
        call = LiveCall("c1", audience)
        with call, call.answer("host", "model") as answer:
            for _ in range(1000):
                answer.write("word")

    samples = [milliseconds(one_call) for _ in range(200)]
    print(f"live text in a call of 1,000 tokens that nobody watches: {statistics.median(samples):.2f} ms")


def main():
    with scratch_host() as (host, project):
        state = load_folders().state
        fill_journal(state, 100_000)
        save_a_long_diff(state, project)
        writer = JournalWriter(state, ServerRun(1, "", ""))
        add_call(writer, "newest-call")
        asyncio.run(unwatched_call(state))
        first_screen()
        with Terminal() as terminal:
            terminal.wait_for("newest-call")
            for key in "134562":
                terminal.press(key)
                time.sleep(4)
                print(f"idle on tab {key}: {share_of_a_core(terminal.process.pid, 10):.1%} of a core")
            new_calls(terminal, writer)
            print("key to screen when idle:", keys(terminal))
            keys_under_load(terminal, writer)
            with running_batch(host, project):
                print("key to screen in Traffic, with a batch of 200 running:", keys(terminal))
                print(f"watching that batch: {share_of_a_core(terminal.process.pid, 5):.1%} of a core")
                print("key to screen in a diff of 20,000 lines, with it running:", keys_in_a_diff(terminal))
        helping = [*product_command(), "--help"]
        print("--help:", spread([milliseconds(lambda: subprocess.run(helping, capture_output=True)) for _ in range(7)]))


if __name__ == "__main__":
    main()
