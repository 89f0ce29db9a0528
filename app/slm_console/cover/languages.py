"""Which suite serves a file."""

import posixpath
import re
from collections.abc import Callable, Sequence

from local_coding_slm.calls.inputs import Source
from local_coding_slm.languages.table import is_test_file
from slm_console.cover.language import Project, Suite
from slm_console.cover.python.suite import PythonSuite
from slm_console.cover.scripts.suite import ScriptSuite

MakeSuite = Callable[[Project, Sequence[Source]], Suite]

_SUITES: dict[tuple[str, ...], MakeSuite] = {
    (".py",): PythonSuite,
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"): ScriptSuite,
}
# Run by a tool, not imported by the project.
_NOT_SUBJECTS = ("setup.py", "conftest.py", "noxfile.py", "manage.py", "__main__.py", "conf.py")
_NOT_CODE = re.compile(r"\.(d|config|min)\.[cm]?[jt]s$")


def suite_for(path: str) -> MakeSuite | None:
    if is_test_file(path) or posixpath.basename(path) in _NOT_SUBJECTS or _NOT_CODE.search(path):
        return None
    return next((suite for endings, suite in _SUITES.items() if path.lower().endswith(endings)), None)
