"""How `cover` grows, and how busy it keeps a host. `python -m tests.benchmarks.cover_scaling [FUNCTIONS]`"""

import hashlib
import json
import os
import re
import subprocess
import sys
import time

from local_coding_slm.launcher import product_command
from tests.benchmarks.rig import scratch_host
from tests.support.covering import environment, write_project
from tests.support.scripted_ollama import answer, prompt_of

FUNCTIONS_A_FILE = 10


def function(number):
    """No search can take its first branch, so each costs a request."""
    digest = hashlib.md5(f"key-{number}".encode()).hexdigest()[:12]
    test = f'md5(code.encode()).hexdigest().startswith("{digest}")'
    return f"def fee_{number}(code: str):\n    if {test}:\n        return {number}\n    return -1\n"


def measure(functions, seconds_a_request):
    """Processor time is of all its processes, and memory of the largest."""
    with scratch_host() as (host, project):
        for start in range(0, functions, FUNCTIONS_A_FILE):
            text = "\n\n".join(["from hashlib import md5\n", *map(function, range(start, start + FUNCTIONS_A_FILE))])
            write_project(project, {f"src/fees_{start}.py": text})

        def reply(chat):
            asked = re.search(r"def fee_(\d+)", prompt_of(chat))
            return answer(f"fee_{asked[1]}('key-{asked[1]}')" if asked else "code = 'A7'", after=seconds_a_request)

        host.default, began = reply, time.monotonic()
        command = [*product_command(), "cover", "src", "--json"]
        process = subprocess.Popen(command, cwd=project, env=environment(), stdout=-1, stderr=subprocess.DEVNULL)
        result, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
        seconds = time.monotonic() - began
        assert result["after"] == {"lines": 1, "branches": 1}, result
        busy = sum(end - start for start, end in host.spans)
        return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, len(host.spans), busy


def main(functions=200):
    few, many = measure(functions // 10, 0), measure(functions, 0)
    for name, small, large in zip(("seconds", "processor seconds", "MiB"), few, many, strict=False):
        print(f"{name}: {small:.1f} for {functions // 10} functions, {large:.1f} for {functions}; ×{large / small:.1f}")
    seconds, _, _, requests, busy = measure(functions, 1)
    print(f"At 1 s a request, {requests} requests kept the host busy for {busy / seconds:.0%} of {seconds:.0f} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
