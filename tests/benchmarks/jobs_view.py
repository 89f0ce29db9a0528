"""The Jobs tab on a real 160×48 terminal, watching a job of 20,000 units against one of 200.

`python -m tests.benchmarks.jobs_view`. Half the units have ended, and ten more end each second. The times are the
console's own CPU time, which a busy machine changes little.
"""

import asyncio
import itertools
import threading
import time
from contextlib import contextmanager

import psutil

from local_coding_slm.config.settings import load_folders
from local_coding_slm.jobs.job import Attempt, Finding, Outcome, Unit
from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress
from tests.benchmarks.rig import scratch_host
from tests.support.terminal import Terminal
from tests.support.waiting import until

SIZES, KEYS, WATCHED_SECONDS = (200, 20_000), 20, 8
MOST = 3
"""How many times dearer a hundred times the units may be."""


@contextmanager
def running_job(count):
    records, progress, over = JobRecords(load_folders().state), Progress(), threading.Event()
    units = [Unit(f"src/module_{number // 10:04}.py", f"step_{number:05}") for number in range(count)]

    def end(unit, turn):
        attempts = (Attempt("fast", "syntax", f"It does not parse, in turn {turn}."),) * 3
        progress.ended(unit, Outcome(Finding("syntax", attempts[0].message), history=attempts))

    async def work():
        progress.begin(units, {})
        for unit in units[: count // 2]:
            end(unit, 0)
        async with records.running(JobRecord("c00000000001", "batch", "The task", "/srv/shop"), progress):
            for turn, unit in enumerate(itertools.cycle(units[count // 2 :])):
                if over.is_set():
                    return
                end(unit, turn)
                await asyncio.sleep(0.1)

    thread = threading.Thread(target=lambda: asyncio.run(work()))
    thread.start()
    try:
        until(records.newest_first)
        yield
    finally:
        over.set()
        thread.join()


def measure(count):
    with scratch_host(), running_job(count), Terminal(size=(160, 48)) as terminal:
        process = psutil.Process(terminal.process.pid)

        def cost(*steps):
            before = sum(process.cpu_times()[:2])
            for keys, words in steps:
                terminal.press(keys)
                terminal.wait_for(words) if words else time.sleep(WATCHED_SECONDS)
            return (sum(process.cpu_times()[:2]) - before) * 1000

        terminal.wait_for("Latest calls")
        time.sleep(3)
        costs = {"open": cost(("7", "step_00001"))}
        cost(("\r", "Enter shows the attempts"), ("", ""))
        there_and_back = ("\x1b[F", f"step_{count - 1:05}"), ("\x1b[H", "step_00000")
        costs["a key"] = cost(*there_and_back * (KEYS // 2)) / KEYS
        costs["a second of watching"] = cost(("", "")) / WATCHED_SECONDS
        costs["filter"] = cost(("/step_00077", f"1 of {count:,}"))
        return costs


def main():
    small, large = map(measure, SIZES)
    for name in small:
        print(f"{name}: {small[name]:.0f} ms against {large[name]:.0f} ms, {large[name] / small[name]:.1f} times")
    raise SystemExit(any(large[name] > MOST * small[name] for name in small))


if __name__ == "__main__":
    main()
