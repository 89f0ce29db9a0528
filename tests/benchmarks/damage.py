"""Damaged and correct answers on real source. Usage: python -m tests.benchmarks.damage [--seed N] FOLDER...

No model is asked. Each task changes one function and asks for no removal, and every question about a removal is
answered with yes. What is lost is decided by comparing lines, not by the product's parser. The correct answers are
whole files, single definitions, edits, renames, additions, asked removals and moves; a move is made without mending
its imports, so it rightly carries a problem. The checks were developed on seeds 1 and 2, so report another.
"""

import argparse
import random
from collections import Counter, defaultdict
from pathlib import Path

from local_coding_slm.languages.table import language_of
from tests.support import damage

_FEWEST_FILES = 30


def sources(folders):
    by_language = defaultdict(list)
    for path in sorted(path for folder in folders for path in folder.rglob("*.*")):
        language = language_of(path.name)
        if language and language.has_definitions and path.is_file() and 1500 < path.stat().st_size < 20_000:
            text = path.read_text(encoding="utf-8", errors="replace")
            if text.endswith("\n") and "````" not in text and max(map(len, text.split("\n"))) < 400:
                by_language[language.name].append((path.name, text))
    return {name: files for name, files in by_language.items() if len(files) >= _FEWEST_FILES}


def table(title, cases, outcome_of):
    counts = defaultdict(Counter)
    for case in cases:
        outcome = outcome_of(case)
        counts[case.kind][outcome] += 1
        counts["all"][outcome] += 1
        if outcome.isupper():
            print(f"  {outcome}: {case.path}, {case.kind}: {case.task}", *case.proposal().problems[:1])
    print(title)
    for kind in sorted(counts, key=lambda kind: kind == "all"):
        print(f"  {kind}: {', '.join(f'{count} {outcome}' for outcome, count in counts[kind].most_common())}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--answers", type=int, default=1000)
    arguments = parser.parse_args()
    files, chance = sources(arguments.folders), random.Random(arguments.seed)
    print(", ".join(f"{name}: {len(found)} files" for name, found in files.items()))
    lists = list(files.values())
    table("Damaged answers", damage.cases(lists, damage.DAMAGES, arguments.answers, chance), damage.outcome_of_damage)
    table("Correct answers", damage.cases(lists, damage.EDITS, arguments.answers, chance), damage.outcome_of_edit)


if __name__ == "__main__":
    main()
