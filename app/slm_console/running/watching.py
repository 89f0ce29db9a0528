"""Getting a tracer into each Python that a check starts, and reading what it noted."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from slm_console.running.runner import Runner
from slm_console.running.scratch import fresh_folder, read_plain

_STARTER = Path(__file__).with_name("in-check") / "sitecustomize.py"
_Notes = TypeVar("_Notes")


class Watch:
    def __init__(self, runner: Runner, sources: Mapping[str, Path], tracer: Path, **modules: Path) -> None:
        """`tracer` has `SOURCES`, `enter` and `notes`, and may import `modules` by these names."""
        self._folder = folder = fresh_folder(runner.temp / "slm-watch")
        for name, file in {"sitecustomize": _STARTER, "slm_tracer": tracer, **modules}.items():
            shutil.copyfile(file, folder / f"{name}.py")
        places = {name: str(runner.seen_as(path)) for name, path in sources.items()}
        (folder / "sources.json").write_text(json.dumps(places), "utf-8")
        self.variables = {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), runner.environ.get("PYTHONPATH")]))}

    def notes(self, form: TypeAdapter[_Notes]) -> Iterator[_Notes]:
        """Of each process. The check can write to the folder, so what has another form is passed over."""
        for file in self._folder.glob("*.notes"):
            with suppress(ValueError):
                yield form.validate_json(read_plain(file))
