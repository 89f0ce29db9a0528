"""The variables that a command gets: no secrets, and paths that lead into the copy."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from slm_console.running.plan import Places, Reach
from slm_console.running.sandboxes.policy import PROGRAMS


def go_cache(roots: tuple[Path, ...]) -> Path | None:
    """Go does not build without writing to it, and builds its whole library again where it is empty."""
    folder = Path(os.environ.get("GOCACHE") or platformdirs.user_cache_path() / "go-build")
    patterns = ("go.mod", "go.work", "*.go", "*/go.mod")
    is_go = any(next(root.glob(pattern), None) for root in roots for pattern in patterns)
    return folder.resolve() if is_go and folder.is_absolute() and os.access(folder, os.R_OK) else None


def command_environment(given: Mapping[str, str], places: Places, temp: Path, go: Path) -> dict[str, str]:
    environ = {"PYTHONIOENCODING": "utf-8", **given}
    if places.reach is Reach.LINKS:
        environ = {name: _into_copy(value, places) for name, value in environ.items()}
        environ |= _python_redirection(environ, places)
    for name in "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "OLDPWD":
        # A git hook sets these, and they name the real repository.
        environ.pop(name, None)
    if "CARGO_TARGET_DIR" in environ and not places.holds(Path(given["CARGO_TARGET_DIR"]).absolute()):
        environ["CARGO_TARGET_DIR"] = str(temp / "cargo")
    return environ | {
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temp)),
        "NO_COLOR": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "GOCACHE": str(go),
        "UV_CACHE_DIR": str(temp / "uv"),
        # uv would install the copy into the project's environment, or ask the network what to install.
        **({"UV_NO_SYNC": "1"} if any((root / ".venv").exists() for root in places.roots) else {}),
        "npm_config_update_notifier": "false",
        "npm_config_logs_dir": str(temp / "npm"),
    }


def _into_copy(value: str, places: Places) -> str:
    parts = value.split(os.pathsep)
    return os.pathsep.join(str(places.seen(Path(part))) if places.holds(Path(part)) else part for part in parts)


def _python_redirection(environ: Mapping[str, str], places: Places) -> dict[str, str]:
    """An editable install names the workspace's own path."""
    folder = places.scratch / "python"
    folder.mkdir(exist_ok=True)
    shutil.copyfile(PROGRAMS / "redirect.py", folder / "sitecustomize.py")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), environ.get("PYTHONPATH")])),
        "SLM_COPIES": os.pathsep.join(str(path) for root in places.roots for path in (root, places.copied(root))),
    }
