"""A test's title: what comes of its calls, and the condition that sets it apart from its neighbours."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from local_coding_slm.languages.script_probes import Probe
from slm_console.cover.scripts.recording import Scenario

_LONGEST_VALUE, _LONGEST_CONDITION = 28, 44


def title_of(scenario: Scenario, own: Sequence[Probe], taken: Counter[str]) -> str:
    """`own` are the probes that it alone hits. Its title is added to `taken`."""
    titles = [" ".join(f"{_outcome(scenario)} {reason}".split()) for reason in _reasons(scenario, own)]
    title = next((each for each in titles if not taken[each]), titles[0])
    taken[title] += 1
    return title if taken[title] == 1 else f"{title} ({taken[title]})"


def _outcome(scenario: Scenario) -> str:
    checks = [line for line in scenario.lines if line.kind != "do"]
    results = [line for line in checks if line.kind != "calls" and line.actual.endswith((")", ")]"))]
    line = results[-1] if results else checks[0]
    value = line.expected if len(line.expected) <= _LONGEST_VALUE else ""
    if line.kind in ("throws", "rejects"):
        return f"{line.kind} {value}"
    if line.kind == "calls":
        return f"{'does not call' if value == '[]' else 'calls'} {line.actual}"
    if results:
        verb = "resolves to" if line.actual.startswith("await") else "yields" if line.actual[0] == "[" else "returns"
        kinds = {"[": "a list", "{": "an object", '"': "a text", "'": "a text"}
        return f"{verb} {value or kinds.get(line.expected[0], 'a value')}"
    name = line.actual.partition(".")[2] or line.actual
    if line.actual.startswith(("result", "outcome")):
        return f"returns a result whose {name} is {value}" if value else f"returns a result with its {name}"
    return f"sets {name} to {value}" if value else f"sets {name}"


def _reasons(scenario: Scenario, own: Sequence[Probe]) -> Iterator[str]:
    conditions = [probe.condition for probe in own if 0 < len(probe.condition) <= _LONGEST_CONDITION]
    conditions = [re.sub(r"^unless !([^&|?=]+)$", r"when \1", condition) for condition in conditions]
    yield from sorted(conditions, key=lambda condition: condition.startswith("unless"))
    callees = [step["tree"]["callee"] for step in scenario.steps[:-1] if "." in step["tree"].get("callee", "")]
    if callees:
        yield "after " + " and ".join(dict.fromkeys(callee.rpartition(".")[2] for callee in callees))
    calls = (re.search(rf"{re.escape(scenario.callee)}\((.*)\)", line.actual) for line in reversed(scenario.lines))
    if (found := next(filter(None, calls), None)) and len(found[1]) <= _LONGEST_CONDITION:
        yield f"for {found[1]}" if found[1] else "" if callees else "with no argument"
    yield ""
