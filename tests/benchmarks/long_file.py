"""CPU time for the work on a file of 2,500 and of 10,000 lines. Usage: python -m tests.benchmarks.long_file"""

import gc
import sys
import time

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.files import JobFile, Terms
from local_coding_slm.jobs.job import Reply
from local_coding_slm.jobs.kinds.tests import Tests
from local_coding_slm.languages.document import parsed
from tests.support.proposals import block, propose

_MOST = 5
_ROUNDS = 3
_FUNCTION = "def step_{0}(a):\n    b = os.go(a, {0})\n    return b + {0}\n"
_METHOD = "  step{0}(a) {{\n    const b = go(a, {0});\n    return b + {0};\n  }}\n"
_TESTS = {
    "a.py": "def test_it():\n    assert {0}(1)\n",
    "a.js": "test('it', () => {{\n  expect(new A().{0}(1));\n}});\n",
}


def python(count):
    return "a.py", "import os\n\n\n" + "\n\n".join(map(_FUNCTION.format, range(count)))


def script(count):
    return "a.js", "import go from 'go';\n\nclass A {\n" + "\n".join(map(_METHOD.format, range(count))) + "}\n"


def without_every_other(text):
    gap = "\n\n\n" if text.startswith("import os") else "\n\n"
    first, *rest, last = text.split(gap)
    return gap.join([first, *rest[::2], last])


def judged(answer, **terms):
    return lambda path, old: propose(block(path, answer(old)), {path: old}, "Change it.", **terms)


def tested(path, old):
    """A batch's work for a test file: a prompt and an answer for each function, and the file from them."""
    kind, target = Tests(Terms("Write tests.")), "test_a.py" if path == "a.py" else "a.test.js"
    file, good = JobFile(Source(path, old, inline=False), target, None), []
    for unit in kind.units(file):
        kind.prompt([unit], 16384, [])
        good.append((unit, *kind.read([unit], Reply(_TESTS[path].format(unit.part.short_name)))))
    kind.assemble(file, good)


WORK = {
    "every function changed": judged(lambda old: old.replace("b +", "b -")),
    "half of them changed, the rest left out": judged(lambda old: without_every_other(old.replace("b +", "b -"))),
    "every function renamed": judged(lambda old: old.replace("step", "stage")),
    "lines only added": judged(lambda old: old.replace("    return", "    go(b)\n    return"), only="additions"),
    "a test for every function": tested,
}


def seconds(work, path, old):
    parsed.cache_clear()
    gc.collect()
    began = time.process_time()
    work(path, old)
    return time.process_time() - began


def main():
    worst = 0
    for source in (python, script):
        for name, work in WORK.items():
            files = [source(lines // 5) for lines in (2500, 10_000)]
            short, long = (min(seconds(work, *file) for _ in range(_ROUNDS)) for file in files)
            worst = max(worst, long / short)
            print(f"{files[0][0]}, {name}: {short:.2f} s and {long:.2f} s, {long / short:.1f} times", flush=True)
    sys.exit(worst > _MOST)


if __name__ == "__main__":
    main()
