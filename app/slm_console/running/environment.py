"""The variables that a command gets: no secrets, and paths that lead into the copy."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from slm_console.running.plan import Places, Reach
from slm_console.running.sandboxes.policy import PROGRAMS
from slm_console.running.survey import Bulk

RUN_TEMP = "run"
"""The part of the runner's temporary folder that is emptied before each run."""
GO_CACHE = "go"
_JAVA_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts")


def go_cache(roots: tuple[Path, ...]) -> Path | None:
    """Go does not build without writing to it, and builds its whole library again where it is empty."""
    folder = Path(os.environ.get("GOCACHE") or platformdirs.user_cache_path() / "go-build")
    patterns = ("go.mod", "go.work", "*.go", "*/go.mod")
    is_go = any(next(root.glob(pattern), None) for root in roots for pattern in patterns)
    return folder.resolve() if is_go and folder.is_absolute() and os.access(folder, os.R_OK) else None


def command_environment(
    given: Mapping[str, str], places: Places, temp: Path, bulk: Mapping[Path, Bulk]
) -> dict[str, str]:
    """`bulk` is what was not copied."""
    environ = {"PYTHONIOENCODING": "utf-8", **given}
    if places.reach is Reach.LINKS:
        environ = {name: _into_copy(value, places) for name, value in environ.items()}
        environ |= _python_redirection(environ, places)
        if any((root / name).exists() for root in places.roots for name in _JAVA_BUILDS):
            # Java heeds no TMPDIR, and /tmp is not private here.
            options = environ.get("JAVA_TOOL_OPTIONS", "")
            environ["JAVA_TOOL_OPTIONS"] = f'{options} -XX:-UsePerfData "-Djava.io.tmpdir={temp / RUN_TEMP}"'.strip()
    go = go_cache(places.roots) if places.reach is Reach.OVERLAYS else None
    has_packages = Bulk.ENVIRONMENT in bulk.values() or "UV_PROJECT_ENVIRONMENT" in given
    for name in "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "OLDPWD":
        # A git hook sets these, and they name the real repository.
        environ.pop(name, None)
    if "CARGO_TARGET_DIR" in environ and not places.holds(Path(given["CARGO_TARGET_DIR"]).absolute()):
        environ["CARGO_TARGET_DIR"] = str(temp / "cargo")
    return environ | {
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temp / RUN_TEMP)),
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "GOCACHE": str(go or temp / GO_CACHE),
        "UV_CACHE_DIR": str(temp / "uv"),
        # uv would install the copy into the project's environment, or ask the network what to install.
        **({"UV_NO_SYNC": "1"} if has_packages or any((root / ".venv").exists() for root in places.roots) else {}),
        "npm_config_update_notifier": "false",
        "npm_config_logs_dir": str(temp / "npm"),
    }


def bare_environment(temp: Path) -> dict[str, str]:
    homes = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(temp / RUN_TEMP))
    # Windows starts neither its shell nor Python without these.
    return homes | {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC") if name in os.environ}


def script_for_copy(script: str, places: Places) -> str:
    """Agents often write `cd /the/workspace && …`, which would leave the copy for the old code."""
    for root in places.roots:
        named = re.compile(rf"(?<![\w./\\~-]){re.escape(str(root))}(?![\w.-])")
        script = named.sub(str(places.seen(root)).replace("\\", "\\\\"), script)
    return script


def _into_copy(value: str, places: Places) -> str:
    parts = value.split(os.pathsep)
    return os.pathsep.join(str(places.seen(Path(part))) if places.holds(Path(part)) else part for part in parts)


def _python_redirection(environ: Mapping[str, str], places: Places) -> dict[str, str]:
    """An editable install names the workspace's own path."""
    folder = places.redirection.parent
    folder.mkdir(exist_ok=True)
    shutil.copyfile(PROGRAMS / "redirect.py", places.redirection)
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), environ.get("PYTHONPATH")])),
        "SLM_COPIES": os.pathsep.join(str(path) for root in places.roots for path in (root, places.copied(root))),
    }
