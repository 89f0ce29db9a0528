"""From an answer to a fix, or to the reason why it is none."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from local_coding_slm.edits.limits.python_names import standard_types
from local_coding_slm.jobs.job import Finding, Reply
from local_coding_slm.jobs.kinds.excerpt import Hunk, lines_of
from local_coding_slm.jobs.kinds.in_place import blocks_in
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.imports import imported_names
from local_coding_slm.languages.python import unbound_names
from local_coding_slm.languages.syntax import new_syntax_error
from local_coding_slm.languages.table import PYTHON, SCRIPTS
from slm_console.fix.drafts import Fix, parts_at
from slm_console.fix.gates import objections
from slm_console.fix.merging import smallest_change
from slm_console.fix.placing import Placed, placed, shifted
from slm_console.fix.spots import Spot
from slm_console.verify.silencing import new_ignoring

_UNCHANGED = "it changes nothing"


def refusal(reason: str) -> Finding:
    return Finding("refused", f"The model's fix was refused: {reason}.")


def fix_in(spot: Spot, reply: Reply, task: str) -> Fix | Finding:
    text = reply.text.replace("\r\n", "\n")
    if reply.is_cut and len(re.findall(r"(?m)^\s*```", text)) < 2:
        return refusal("it was cut off")
    # Where the code comes twice, the first is the code as it was.
    blocks = blocks_in(text)[: 1 if reply.is_cut else None] or ([text.strip("`")] if spot.document else [])
    results = [judged(spot, placed(spot, block), task) for block in blocks]
    changed = [each for each in results if each != refusal(_UNCHANGED)] or [refusal(_UNCHANGED)]
    return next((each for each in reversed(changed) if isinstance(each, Fix)), changed[0])


def judged(spot: Spot, answer: Placed, task: str, *, is_exact: bool = False) -> Fix | Finding:
    """`is_exact` is for a text that the product wrote, with the very imports that it needs."""
    before, old = spot.excerpt.text, spot.document
    if reason := new_ignoring(spot.path, before, answer.text):
        return refusal(reason)
    encoding, said = spot.draft.source.encoding, "".join([answer.text, *(code for _, code in answer.helpers)])
    if said.encode(encoding, "replace").decode(encoding) != said:
        return refusal("it holds a character that the file's encoding lacks")
    if old is None:
        hunks = tuple(spot.excerpt.hunks(answer.text))
        return Fix(spot.path, spot.name, spot.findings, hunks) if hunks else refusal(_UNCHANGED)
    if fault := new_syntax_error(spot.path, before, answer.text):
        return refusal(f"it does not parse ({fault.message})")
    text = answer.text if is_exact else smallest_change(old, parsed(old.language, answer.text), spot.marked)
    helpers = [code for name, code in answer.helpers if re.search(rf"\b{re.escape(name)}\b", text)]
    new = parsed(old.language, "\n".join([text, *helpers]))
    if new_syntax_error(spot.path, before, new.text) or (reason := new_ignoring(spot.path, before, new.text)):
        return refusal(reason or "it does not parse among the comments around it")
    imports, unbound = (answer.imports, []) if is_exact else _imports_for(spot, old, new, answer.imports)
    if text == before and not imports:
        return refusal(_UNCHANGED)
    reasons = [
        *objections(spot, old, new, imports, task),
        *(f"it uses `{name}`, which nothing defines" for name in unbound),
    ]
    if reasons:
        return refusal(reasons[0])
    fix = Fix(spot.path, spot.name, spot.findings, tuple(spot.excerpt.hunks(text)), tuple(imports))
    return replace(fix, hunks=(*fix.hunks, *_above(spot, helpers)))


def _imports_for(spot: Spot, old: Document, new: Document, offered: Sequence[str]) -> tuple[list[str], list[str]]:
    """The offered ones that are needed, and the plain ones that were forgotten; then the names that have none."""
    whole = spot.draft.document
    assert whole
    bound = imported_names(whole) | {part.short_name for part in whole.definitions if not part.scope}
    brought = {line: imported_names(parsed(new.language, line)) for line in offered}
    needed = [line for line, names in brought.items() if names & new.used_names - bound]
    if new.language is not PYTHON:
        return needed, []
    # `import urllib.parse` is needed though `urllib` is bound.
    dotted = (line for line in offered if re.fullmatch(r"import \w+\.[\w.]+", line) and line not in spot.draft.lines)
    needed += [line for line in dotted if line not in needed and f"{line.split()[1]}." in new.text]
    lacking = unbound_names(new.text).keys() - unbound_names(old.text).keys() - bound - whole.used_names
    obvious = {name: _standard_import(name) for name in sorted(lacking.difference(*brought.values()))}
    return [*needed, *filter(None, obvious.values())], [name for name, line in obvious.items() if not line]


def _standard_import(name: str) -> str:
    if name in sys.stdlib_module_names:
        return f"import {name}"
    module, _, own = standard_types().get(name, "").rpartition(".")
    return f"from {module} import {name}" if own == name else ""


def _above(spot: Spot, helpers: Sequence[str]) -> list[Hunk]:
    if not helpers or (whole := spot.draft.document) is None:
        return []
    parts = parts_at(whole, spot.excerpt.numbers[spot.asked.first - 1])
    # Java has no function outside a class.
    below = parts[-1] if whole.language.class_template and whole.language not in SCRIPTS else parts[0]
    at, gap = whole.line_at(below.start) - 1, [""] * (2 if whole.language is PYTHON else 1)
    blocks = (shifted(whole.language, lines_of(code), whole.indent_at(below.start)) for code in helpers)
    return [Hunk(at, at, tuple(line for block in blocks for line in [*block, *gap]))]
