"""A variable for which mypy needs a type gets the one that it had while the tests ran."""

import re
from contextlib import suppress

from local_coding_slm.edits.limits.annotations import Annotated
from local_coding_slm.edits.limits.python_types import expression
from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.jobs.kinds.excerpt import Hunk
from local_coding_slm.workspace.root import Workspace
from slm_console.fix.drafts import Fix
from slm_console.fix.seen_types import SeenTypes
from slm_console.fix.spots import Spot
from slm_console.reconcile.origins import Functions, Place

NEEDS_A_TYPE = "var-annotated"
_EMPTY = re.compile(r"(\s*(self\.)?(\w+))( = (?:\[\]|\{\}|[\w.]+\(\)).*)")


def declared(spot: Spot, seen: SeenTypes, workspace: Workspace) -> Fix | None:
    finding, document = spot.findings[0], spot.draft.document
    if spot.attempt or finding.code != NEEDS_A_TYPE or document is None:
        return None
    if (found := _EMPTY.fullmatch(spot.draft.lines[finding.line - 1])) is None:
        return None
    file = Annotated(spot.path, document, workspace)
    function = Functions(file).at(finding.line)
    holder = function if function and not found[2] else Place.of_module(spot.path)
    with suppress(Unusable):
        if (kind := seen.get(holder, {}).get(f"={found[2] or ''}{found[3]}")) and "object" not in kind:
            text, imports = file.spelt_at(finding.line, expression(kind))
            hunk = Hunk(finding.line - 1, finding.line, (f"{found[1]}: {text}{found[4]}",))
            return Fix(spot.path, spot.name, [finding], (hunk,), tuple(imports))
    return None
