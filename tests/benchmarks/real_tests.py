"""How many of other people's tests `verify` would drop for their text alone, were each file new. Nothing is run.

Run: python -m tests.benchmarks.real_tests PROJECT_FOLDER...
"""

import random
import sys
from pathlib import Path

from local_coding_slm.languages.table import is_test_file, language_of
from local_coding_slm.patches.building import make_change
from local_coding_slm.workspace.root import Workspace
from slm_console.verify.inspection import inspected
from slm_console.verify.versions import Version

FILES_A_PROJECT = 25
LARGEST_FILE = 30_000


def sample(root):
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.*") if path.is_file())
    names = [name for name in names if language_of(name) and is_test_file(name)]
    random.Random(1).shuffle(names)
    for name in names:
        text = (root / name).read_text(encoding="utf-8", errors="replace")
        version = Version(make_change(name, None, text), text, None)
        if len(text) <= LARGEST_FILE and (version.cases or version.promises_tests):
            yield version


def main(roots):
    files = tests = dropped = 0
    for root in roots:
        for _, version in zip(range(FILES_A_PROJECT), sample(root), strict=False):
            left = inspected(version, Workspace(root), {})
            files, tests, dropped = files + 1, tests + len(version.cases), dropped + len(left.dropped)
            for name, flaw in left.dropped:
                print(f"{root / version.path}::{name}: {flaw.message}")
            if left.has_no_tests_left and not left.dropped:
                print(f"{root / version.path}: it holds no test")
        print(f"Up to {root.name}: {dropped} dropped of {tests} tests in {files} files", flush=True)


if __name__ == "__main__":
    main([Path(folder).resolve() for folder in sys.argv[1:]])
