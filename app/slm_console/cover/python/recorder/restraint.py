"""What a case may not do. The sandbox guards this run, but a kept test will run with the user's own rights."""

from __future__ import annotations

import asyncio
import inspect
import os
import resource
import signal
import sys
import tempfile
import time
from contextlib import suppress
from types import ModuleType
from typing import Any

# On a busy machine only the time on the processor says that a call is slow.
_TIMERS = {signal.SIGVTALRM: (signal.ITIMER_VIRTUAL, 0.1), signal.SIGALRM: (signal.ITIMER_REAL, 1.0)}
_MOST_TICKS = 4
_LONGEST_SLEEP, _MORE_MEMORY = 0.02, 512 << 20
HANGS, EATS_MEMORY = "does not end", "takes too much memory"
_REFUSED = {
    **dict.fromkeys("subprocess.Popen os.system os.exec os.fork os.posix_spawn os.spawn".split(), "starts a process"),
    **dict.fromkeys("webbrowser.open os.forkpty os.kill os.killpg".split(), "starts or signals a process"),
    **dict.fromkeys("socket.connect socket.bind socket.getaddrinfo socket.sendto".split(), "uses the network"),
    **dict.fromkeys("socket.gethostbyname socket.gethostbyaddr socket.gethostname".split(), "uses the network"),
    "builtins.input": "waits for input",
}
# For each event: where its paths are among its arguments, and where the descriptor of a folder.
_WRITES = {
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), (1, 1)),
    **dict.fromkeys(("os.mkdir", "os.chmod"), (1, 2)),
    **dict.fromkeys(("os.chown", "os.utime", "os.truncate", "sqlite3.connect"), (1, 9)),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), (2, 9)),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


class Stopped(BaseException):
    pass


class Restraint:
    def __init__(self) -> None:
        self.reason = ""
        """Why the last case was stopped, even if it caught the exception."""
        self._active, self._slept = False, 0.0
        self._temporary = os.path.join(os.path.realpath(tempfile.gettempdir()), "")
        self._readable: tuple[str, ...] = ()
        for module in (time, asyncio):
            vars(module)["sleep"] = self._shortened(module.sleep)
        sys.addaudithook(self._audit)
        self._ticks: list[int] = []
        self.has_moved = False
        """Whether the last case changed the working folder."""

    def limit(self) -> None:
        """Once the subject is imported, so that its libraries do not count."""
        # Else a case that makes the subject import something would seem to write into the project.
        sys.dont_write_bytecode = True
        places = [sys.prefix, sys.base_prefix, *sys.path, "/usr/share/zoneinfo", os.devnull, self._temporary]
        self._readable = tuple(os.path.realpath(place) for place in places)
        for number, (timer, seconds) in _TIMERS.items():
            signal.signal(number, self._tick)
            signal.setitimer(timer, seconds, seconds)
        with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
            most = int(sizes.read().split()[0]) * resource.getpagesize() + _MORE_MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (most, most))

    def begin(self) -> None:
        self.reason, self._slept, self._ticks, self.has_moved, self._active = "", 0.0, [], False, True

    def end(self) -> None:
        self._active = False

    def _tick(self, number: int, frame: object) -> None:
        self._ticks.append(number)
        if self._active and self._ticks.count(number) > _MOST_TICKS:
            self.stop(HANGS)

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason
        raise Stopped

    def _shortened(self, sleep: Any) -> Any:
        def short_sleep(seconds: Any, *others: Any, **named: Any) -> Any:
            self._slept += seconds
            if self._active and self._slept > _LONGEST_SLEEP:
                self.stop("sleeps")
            return sleep(seconds, *others, **named)

        return short_sleep

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._active:
            return
        if event == "os.chdir":
            self.has_moved = True
        elif event in _REFUSED:
            self.stop(_REFUSED[event])
        elif event in _WRITES:
            count, folder = _WRITES[event]
            if arguments[folder : folder + 1] in ((), (None,), (-1,)):
                self._write_to(arguments[:count])
        elif event == "open" and arguments[2] & _WRITING:
            self._write_to(arguments[:1])
        elif event in ("open", "os.listdir", "os.scandir") and not _place(arguments[0]).startswith(self._readable):
            self.stop("reads a file of this machine")

    def _write_to(self, paths: tuple[Any, ...]) -> None:
        for path in paths:
            if path != ":memory:" and not f"{_place(path)}/".startswith((self._temporary, f"{os.devnull}/")):
                self.stop("writes outside a temporary folder")


def _place(path: Any) -> str:
    if isinstance(path, int):
        return os.devnull if path > 2 else "/"
    return os.path.realpath(os.fsdecode(path or "."))


class SharedState:
    """The subject's globals, put back after each case so that no case depends on another."""

    def __init__(self, module: ModuleType) -> None:
        values = list(vars(module).items())
        own = [(name, v) for name, v in values if getattr(v, "__module__", None) == module.__name__]
        classes = [value for _, value in own if inspect.isclass(value)]
        values += [pair for each in classes for pair in vars(each).items()]
        instances = [(name, vars(v)) for name, v in own if not callable(v) and hasattr(v, "__dict__")]
        values += instances + [(name, value) for name, fields in instances for value in fields.values()]
        self._owners = [(owner, dict(vars(owner))) for owner in [module, *classes]]
        self._containers = [
            (name, value, value.copy())
            for name, value in values
            if isinstance(value, (dict, list, set)) and type(value).__module__ in ("builtins", "collections")
            if not name.startswith("__")
        ]
        functions = [getattr(value, "__func__", value) for _, value in values if callable(value) or _is_method(value)]
        self._caches = [each.cache_clear for each in functions if type(each).__name__ == "_lru_cache_wrapper"]
        self._environ, self._folder = dict(os.environ._data), os.getcwd()  # type: ignore[attr-defined]

    def restore(self, has_moved: bool = True) -> bool:
        """Whether the case left a change that other tests would meet. Filling a cache is none."""
        for clear in self._caches:
            clear()
        return any([self._restore_names(), self._restore_containers(), self._restore_process(has_moved)])

    def _restore_names(self) -> bool:
        changed = False
        for owner, saved in self._owners:
            now = vars(owner)
            if _differ(saved, now):
                for name in [name for name in {*now, *saved} if now.get(name, self) is not saved.get(name, self)]:
                    changed |= not name.startswith("_") or saved.get(name) is not None
                    with suppress(Exception):
                        setattr(owner, name, saved[name]) if name in saved else delattr(owner, name)
        return changed

    def _restore_containers(self) -> bool:
        changed = False
        for name, value, saved in self._containers:
            if _differ(saved, value):
                is_cache = isinstance(value, dict) and (name.startswith("_") or not saved)
                changed |= not (is_cache and len(value) > len(saved))
                value.clear()
                value.extend(saved) if isinstance(value, list) else value.update(saved)
        return changed

    def _restore_process(self, has_moved: bool) -> bool:
        if os.environ._data == self._environ and not (has_moved and os.getcwd() != self._folder):  # type: ignore[attr-defined]
            return False
        os.environ.clear()
        os.environb.update(self._environ)
        os.chdir(self._folder)
        return True


def _is_method(value: Any) -> bool:
    return type(value) in (staticmethod, classmethod)


def _differ(saved: Any, now: Any) -> bool:
    try:
        return bool(saved != now)
    except Exception:
        return True
