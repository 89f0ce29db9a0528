"""Processor time of the comments and annotations kinds for one long file, with no host.

Usage: python -m tests.benchmarks.long_files
"""

import sys
import time

from local_coding_slm.jobs.kinds.annotations import Annotations
from local_coding_slm.jobs.kinds.comments import Comments
from tests.support.in_place import answered

MOST = 5
PYTHON = "def f{n}(a, b=None):\n    c = f{m}(a)\n    return go(c, b)\n\n\n"
METHOD = "    def f{n}(self, a, b=None):\n        c = self.f{m}(a)\n        go(a)\n        return go(c, b)\n\n"
SCRIPT = "export function f{n}(a, b) {{\n  const c = f{m}(a);\n  return go(c, b);\n}}\n\n"
TYPED = "def f{n}(a: Any, b: int = None) -> List[int]:"
JOBS = (
    (Comments, "a.py", "", PYTHON, "Go on with number {n}."),
    (Comments, "a.ts", "", SCRIPT, "Go on with number {n}."),
    (Annotations, "a.py", "", PYTHON, TYPED),
    (Annotations, "a.py", "class A:\n", METHOD, TYPED),
    (Annotations, "a.ts", "", SCRIPT, "function f{n}(a: number, b: string): string"),
)


def seconds(kind, path, opening, function, answer, lines, first):
    numbers = range(first, first + lines // 5)
    text = opening + "".join(function.format(n=n, m=n - 1) for n in numbers)
    answers = {f"{'A.' * bool(opening)}f{n}": answer.format(n=n) for n in numbers}
    began = time.process_time()
    after, verdicts = answered(kind, path, text, answers, missing=True)
    took = time.process_time() - began
    assert after != text and all(type(verdicts[name]).__name__ == "Candidate" for name in answers)
    return took


def main():
    ratios = []
    for job in JOBS:
        short, long = (min(seconds(*job, lines, first) for first in (10_000, 20_000)) for lines in (2500, 10_000))
        ratios.append(long / short)
        print(f"{job[0].__name__}, {job[1]} {job[2].strip()}: {short:.2f} s, {long:.2f} s, {ratios[-1]:.1f} times")
    sys.exit(max(ratios) > MOST)


if __name__ == "__main__":
    main()
