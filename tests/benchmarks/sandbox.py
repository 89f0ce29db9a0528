"""What the copy and the sandbox add to a 10-second suite: python -m tests.benchmarks.sandbox

Each figure is a whole use (open, copy, run, remove) over the same suite run bare just before. The suite's tests wait
rather than compute, so that a busy machine does not stretch the yardstick. It fails if a median passes 1.1.
On a busy machine, start it with `chrt -r 1`, or it measures the wait for a processor.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from slm_console.running.runner import open_runner
from tests.support.sandboxes import EVERY_WAY, use_sandbox
from tests.support.saved_patches import write_files

ROUNDS = 3
MOST = 1.1
COMMAND = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
SOURCES = {f"shop/p{n // 25}/m{n}.py": "def f():\n    return 1\n" * 200 for n in range(500)}
TEST = "import time, pytest\n@pytest.mark.parametrize('n', range(10))\ndef test_it(n):\n    time.sleep(0.096)\n"
PACKAGES = {f"node_modules/p{n // 50}/lib/f{n}.js": "module.exports = 1\n" for n in range(50_000)}


def bare(project):
    began = time.monotonic()
    subprocess.run(COMMAND, shell=True, cwd=project, check=True, capture_output=True)
    return time.monotonic() - began


def held(project, way):
    with pytest.MonkeyPatch.context() as patch:
        allowances = use_sandbox(way, patch)
        began = time.monotonic()
        with open_runner(project, allowances) as runner:
            assert runner.run(COMMAND, files={project / "shop/p0/m0.py": b"x = 1\n"}).passed
        return time.monotonic() - began


def main():
    worst = 0
    with tempfile.TemporaryDirectory() as name:
        project = Path(name).resolve()
        write_files(project, SOURCES | {f"tests/test_{n}.py": TEST for n in range(10)})
        bare(project)
        for title, more in ("500 source files", {}), ("and 50,000 in node_modules", PACKAGES):
            write_files(project, more)
            rounds = [(bare(project), [held(project, way) for way in EVERY_WAY[:3]]) for _ in range(ROUNDS)]
            print(f"{title}: bare {statistics.median(alone for alone, _ in rounds):.1f} s", flush=True)
            for index, way in enumerate(EVERY_WAY[:3]):
                ratio = statistics.median(times[index] / alone for alone, times in rounds)
                print(f"  {way}: {ratio:.3f}", flush=True)
                worst = max(worst, ratio)
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
