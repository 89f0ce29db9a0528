"""Kept results, side by side."""


def share(result, measure):
    covered, total = (sum(module[measure][side] for module in result["modules"].values()) for side in (0, 1))
    return f"{covered / total:.0%} ({covered} of {total})"


def bugs_caught(result, counts=lambda bug: True):
    bugs = [bug["caught"] for module in result["modules"].values() for bug in module["bugs"] if counts(bug)]
    return f"{sum(bugs) / len(bugs):.0%} ({sum(bugs)} of {len(bugs)})"


def tokens_a_branch(result):
    return f"{result['answer_tokens'] / sum(module['branches'][0] for module in result['modules'].values()):.0f}"


ROWS = {
    "lines": lambda result: share(result, "lines"),
    "branches": lambda result: share(result, "branches"),
    "planted bugs caught": bugs_caught,
    "of those that `cover` does not plant": lambda result: bugs_caught(result, lambda bug: not bug["known_to_cover"]),
    "tests kept": lambda result: result["tests"],
    "lines of test code": lambda result: result["test_lines"],
    "requests": lambda result: result["requests"],
    "prompt tokens": lambda result: f"{result['prompt_tokens']:,}",
    "answer tokens": lambda result: f"{result['answer_tokens']:,}",
    "answer tokens a branch": tokens_a_branch,
    "minutes": lambda result: f"{result['seconds'] / 60:.1f}",
    "CPU minutes": lambda result: f"{result['cpu_seconds'] / 60:.1f}",
    "shuffled runs that pass": lambda result: "{} of {}".format(*result["shuffled"]),
    "ruff": lambda result: "passes" if result["ruff"] else "fails",
    "mypy": lambda result: "passes" if result["mypy"] else "fails",
    "duplicate tests": lambda result: result["duplicates"],
}


def cell(row, result):
    try:
        return str(row(result))
    except (KeyError, ZeroDivisionError):
        return ""


def table(results):
    rows = [["", *results], ["---"] * (len(results) + 1)]
    rows += [[name, *(cell(row, result) for result in results.values())] for name, row in ROWS.items()]
    for path in next(iter(results.values()))["modules"]:
        alone = [
            {"modules": {name: module for name, module in result["modules"].items() if name == path}}
            for result in results.values()
        ]
        rows.append([f"branches of `{path}`", *(cell(ROWS["branches"], result) for result in alone)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows if any(row[1:]))


def gaps(result):
    for path, module in result["modules"].items():
        yield f"{path}: uncovered lines {module['missing_lines']}, branches {module['missing_branches']}"
        yield from (f"    survived, line {bug['line']}: {bug['now']}" for bug in module["bugs"] if not bug["caught"])
