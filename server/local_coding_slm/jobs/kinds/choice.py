"""Which kind a batch is."""

from typing import Any

from local_coding_slm.jobs.files import FileKind, Terms
from local_coding_slm.jobs.kinds.rewrite import Rewrite


def kind_for(terms: Terms, target: str | None) -> FileKind[Any]:
    """`target` is one of the files to write, or None where each file is edited."""
    return Rewrite(terms)
