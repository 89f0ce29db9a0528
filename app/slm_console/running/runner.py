"""Runs commands on a disposable copy of the workspace, in a sandbox."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from slm_console.running.copy import Copy
from slm_console.running.denials import denial
from slm_console.running.environment import (
    GO_CACHE,
    RUN_TEMP,
    bare_environment,
    command_environment,
    go_cache,
    script_for_copy,
)
from slm_console.running.plan import Places, Reach
from slm_console.running.process import Process, Usage, start
from slm_console.running.sandboxes.choice import CopyOnly, best_sandbox
from slm_console.running.sandboxes.policy import Policy, credential_paths, system_and_python
from slm_console.running.scratch import Scratch, open_scratch, remove
from slm_console.running.survey import Bulk, survey
from slm_console.running.withholding import Mask, env_file_values, is_secret

_NOT_STARTED = (126, 127, 9009)
_KILLED = 137


@dataclass(frozen=True)
class Allowances:
    no_sandbox: bool = False
    network: bool = False
    write: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Run:
    status: int | None
    """None when it ran out of time."""
    output: str
    seconds: float
    denied: str = ""
    """What it wanted of the sandbox, and the flag that allows it."""
    stopped_at: str = ""
    """The limit, other than time, that ended it."""
    changed: tuple[Path, ...] = ()
    """The files that it rewrote or deleted in the copy, by their paths in the workspace. Caches do not count."""
    created: tuple[Path, ...] = ()

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def ending(self) -> str:
        if self.stopped_at:
            return f"was stopped at the {self.stopped_at}"
        if self.status is None:
            return f"did not end within {self.seconds:g} s"
        if self.status in _NOT_STARTED:
            return f"could not be started (exit {self.status})"
        return f"failed with exit {self.status}"


class Runner:
    """One run at a time. For runs side by side, open several."""

    def __init__(self, policy: Policy, scratch: Scratch, no_sandbox: bool, is_stopped: Callable[[], bool]) -> None:
        self._policy, self._scratch, self._is_stopped = policy, scratch, is_stopped
        bulk = {path: kind for root in policy.roots for path, kind in survey(root).items()}
        bulk |= {path: Bulk.LEFT_OUT for path in policy.hidden if any(root in path.parents for root in policy.roots)}
        if go := go_cache(policy.roots) if policy.only is None else None:
            bulk[go] = Bulk.CACHE
        self._sandbox = CopyOnly() if no_sandbox else best_sandbox(policy, bulk)
        self._places = places = Places(policy.roots, scratch.folder, self._sandbox.reach)
        self._copy = Copy(places, bulk)
        self.sandbox, self.limits, self.temp = self._sandbox.kind, self._sandbox.limits, scratch.temp
        if go and places.reach is not Reach.OVERLAYS:
            self._copy.fill_cache(go, self.temp / GO_CACHE)
        if places.reach is Reach.LINKS and policy.only is None:
            self._copy.surround(with_git=not isinstance(self._sandbox, CopyOnly))
        secrets = {name: value for name, value in os.environ.items() if is_secret(name, value)}
        given = {name: value for name, value in os.environ.items() if name not in secrets}
        self.withheld: Sequence[str] = sorted(secrets)
        self.environ: Mapping[str, str] = (
            command_environment(given, places, self.temp, bulk) if policy.only is None else bare_environment(self.temp)
        )
        aliases = {str(places.below(name, root)): str(root) for root in policy.roots for name in ("copy", "view")}
        self._mask = Mask([*secrets.items(), *env_file_values(policy.roots, bulk)], aliases)

    def run(
        self,
        script: str,
        *,
        files: Mapping[Path, bytes | None] = {},
        cwd: Path | None = None,
        env: Mapping[str, str] = {},
        timeout: float = 600,
        memory: int | None = None,
        limit: Callable[[Usage], str] | None = None,
    ) -> Run:
        """Each run starts from the untouched workspace plus `files`. `limit` names a limit once it is passed."""
        self.heed_stop()
        cwd = Path(os.path.realpath(cwd or self._policy.roots[0]))
        with _copying():
            self._copy.reset({Path(os.path.realpath(path)): data for path, data in files.items()})
            remove(self.temp / RUN_TEMP)
            (self.temp / RUN_TEMP).mkdir(parents=True, exist_ok=True)
        script = script_for_copy(script, self._places)
        shell = [script] if os.name == "nt" else [shutil.which("bash") or "/bin/sh", "-c", script]
        command = self._sandbox.wrap(shell, self.seen_as(cwd), self._copy.bulk)
        variables = {**self.environ, "PWD": str(self.seen_as(cwd)), **env}
        began, passed = time.monotonic(), ""

        def must_end() -> bool:
            nonlocal passed
            self.heed_stop()
            passed = _passed_limit(process, memory, limit)
            return bool(passed)

        with start(command, self._folder_to_start_in(cwd), variables, self._scratch.lifeline) as process:
            status = process.wait(timeout, must_end)
        seconds, output = time.monotonic() - began, self.mask(process.output())
        if passed := passed or _passed_limit(process, None, limit):
            status = _KILLED
        denied = "" if status == 0 else self.denial(output)
        return Run(status, output, timeout if status is None else seconds, denied, passed, *self._copy.differences())

    def seen_as(self, path: Path) -> Path:
        return self._places.seen(path)

    def original(self, seen: Path) -> Path:
        for root in self._policy.roots:
            for alias in self._places.copied(root), self._places.untouched(root):
                if seen.is_relative_to(alias):
                    return root / seen.relative_to(alias)
        return seen

    def in_copy(self, path: Path) -> Path:
        """Where to read what the last run left. Where a link leads out of the copy, it is a path with nothing at it."""
        copied = self._places.copied(path)
        is_inside = Path(os.path.realpath(copied)).is_relative_to(self._scratch.folder / "copy")
        is_plain = is_inside and (copied.is_file() or copied.is_dir() or not copied.exists())
        return copied if is_plain else self._places.below("nothing", path)

    @property
    def is_closed(self) -> bool:
        """Whether a command can reach nothing outside its copy."""
        return not (isinstance(self._sandbox, CopyOnly) or self._policy.network or self._policy.writable)

    def mask(self, text: str) -> str:
        return self._mask(text)

    def _folder_to_start_in(self, cwd: Path) -> Path:
        if not self._places.holds(cwd):
            return cwd
        self._places.copied(cwd).mkdir(parents=True, exist_ok=True)
        return self._places.copied(cwd)

    def denial(self, output: str) -> str:
        """What a failure wanted of the sandbox, and the flag that allows it."""
        if isinstance(self._sandbox, CopyOnly):
            return ""
        policy = self._policy
        closed = [*policy.hidden, policy.scratch]
        return denial(output, has_network=policy.network, roots=policy.roots, closed=closed)

    def heed_stop(self) -> None:
        if self._is_stopped():
            raise SlmError(Code.INVALID_INPUT, "The check was stopped.", "Run it again when you are ready.")


@contextmanager
def open_runner(
    root: Path,
    allowances: Allowances = Allowances(),
    *,
    is_stopped: Callable[[], bool] = bool,
    also: Sequence[Path] = (),
    only: Sequence[Path] | None = None,
) -> Iterator[Runner]:
    """`also` are further roots. With `only`, a command sees those paths, the system and this Python, and no more."""
    visible = None if only is None else (*system_and_python(), *only)
    named = list(dict.fromkeys(path.resolve() for path in (root, *also)))
    roots = tuple(path for path in named if not any(other in path.parents for other in named))
    writable = tuple(_writable(path, roots) for path in allowances.write)
    with ExitStack() as stack:
        with _copying():
            scratch = stack.enter_context(open_scratch())
            policy = Policy(
                roots, scratch.folder, scratch.temp, allowances.network, writable, credential_paths(), visible
            )
            runner = Runner(policy, scratch, allowances.no_sandbox, is_stopped)
        yield runner


def _writable(path: Path, roots: Sequence[Path]) -> Path:
    real = path.expanduser().resolve()
    if any(map(real.is_relative_to, roots)):
        raise SlmError(
            Code.INVALID_INPUT,
            f"--allow-write names {path}, which is in the workspace.",
            "Leave it out: a check may write anywhere in its own copy of the workspace.",
        )
    if not real.exists():
        raise SlmError(Code.INVALID_INPUT, f"--allow-write names {path}, which does not exist.", "Create it first.")
    return real


def _passed_limit(process: Process, memory: int | None, limit: Callable[[Usage], str] | None) -> str:
    if memory is None and limit is None:
        return ""
    usage = process.usage()
    if memory is not None and usage.memory > memory:
        return f"memory limit ({memory >> 20} MiB)"
    return limit(usage) if limit else ""


@contextmanager
def _copying() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SlmError(
            Code.INVALID_INPUT,
            f"The workspace could not be copied for the check: {error}.",
            "Make room in the temporary folder, or name another in TMPDIR.",
        ) from error
