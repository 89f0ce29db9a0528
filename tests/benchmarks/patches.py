"""The diff beside difflib's, and how `apply`, `undo` and `verify` grow. Run: python -m tests.benchmarks.patches"""

import difflib
import random
import statistics
import sys

from local_coding_slm.config.settings import load_folders, save_user_settings
from local_coding_slm.patches.apply import apply_patch, undo_patch
from local_coding_slm.patches.diffs import file_diff, line_counts
from local_coding_slm.patches.store import PatchStore
from slm_console.verify.verification import verify_patch
from tests.benchmarks.rig import milliseconds, scratch_host
from tests.support.saved_patches import save_patch, write_files


def edited(lines, count):
    step = len(lines) // count
    return [
        ("true,\n" if line != "true,\n" else "false,\n") if at % step == step // 2 else line
        for at, line in enumerate(lines)
    ]


def diffs():
    shapes = {
        "2,000 alternating lines, 1 changed": (["true,\n", "false,\n"] * 1000, 1),
        "40,000 lines of 200 kinds, 1 changed": ([f"{at % 200},\n" for at in range(40_000)], 1),
        "40,000 random lines of 2 kinds, 100 changed": (
            random.Random(1).choices(["true,\n", "false,\n"], k=40_000),
            100,
        ),
    }
    for name, (old, count) in shapes.items():
        new, theirs = edited(old, count), []
        texts = "".join(old), "".join(new)
        ours = statistics.median(milliseconds(lambda texts=texts: file_diff("a", *texts)) for _ in range(5))
        other = milliseconds(lambda old=old, new=new, theirs=theirs: theirs.extend(difflib.unified_diff(old, new)))
        counts = line_counts(file_diff("a", *texts)), line_counts(theirs)
        print(f"{name}: {counts[0]} in {ours:.1f} ms; difflib {counts[1]} in {other:.1f} ms ({other / ours:.1f} times)")


def commands():
    for count in (20, 200):
        with scratch_host() as (_, project):
            save_user_settings({"SLM_REPAIRS": "0"})
            store, names = PatchStore(load_folders().state), [f"f{number:03}.txt" for number in range(count)]
            write_files(project, dict.fromkeys(names, "a line of the file\n" * 300))
            save_patch(store, project, dict.fromkeys(names, "a line of the patch\n" * 300) | {names[7]: "bad\n"})
            times = [
                milliseconds(lambda action=action, store=store: action(store, "c1"))
                for action in (apply_patch, undo_patch)
            ]
            print("{} files: apply {:.0f} ms, undo {:.0f} ms".format(count, *times))
            for check in ("! grep -r bad .", "! grep -rq bad .", "! grep bad {file}"):
                found = []
                took = milliseconds(lambda c=check, s=store, found=found: found.append(verify_patch(s, "c1", c)))
                print(f"  verify with one bad file, `{check}`: {found[0].runs} runs, {took:.0f} ms")
                undo_patch(store, "c1")


def new_test_files():
    for count in (20, 200):
        with scratch_host() as (_, project):
            store, check = PatchStore(load_folders().state), f"{sys.executable} -m pytest -q {{file}}"
            write_files(project, {"calc.py": "def double(n):\n    return 2 * n\n"})
            test = "from calc import double\n\n\ndef test_one():\n    assert double(1) == 2\n"
            false = test + "\n\ndef test_two():\n    assert double(2) == 5\n"
            save_patch(store, project, {f"test_{n:03}.py": test if n % 3 else false for n in range(count)})
            receipt = verify_patch(store, "c1", check)
            print(f"{count} new test files, a third with a false test: {receipt.runs} runs, {receipt.tests!r}")


if __name__ == "__main__":
    diffs()
    commands()
    new_test_files()
