"""What the user's own ssh would do for a destination. `ssh -G` is asked, as paramiko's parser ignores Include."""

import getpass
import os
import re
import socket
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from slm_console.hosts import faults
from slm_console.hosts.faults import HopError

_MOST_JUMPS = 8
_DESTINATION = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[\w.@\\+-]*)@)?"
    r"(?:(?P<host>\w[\w.+-]*|\[[0-9a-fA-F:.]+\])(?::(?P<port>[0-9]{1,5}))?|(?P<ipv6>[0-9a-fA-F]*(?::[0-9a-fA-F]*){2,7}))"
)
# ssh joins several files with spaces, and a home folder may hold one too.
_NEXT_FILE = re.compile(r" (?=[/~]|[A-Za-z]:[\\/]|__PROGRAMDATA__)")


@dataclass(frozen=True)
class Destination:
    host: str
    user: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Destination":
        """Raises ValueError, which never repeats the text: it may hold a password."""
        parts = _DESTINATION.fullmatch(text) if len(text) <= 255 else None
        if parts is None or not 0 < int(parts["port"] or 22) < 65536:
            raise ValueError("it must be an ssh_config alias, host, user@host or user@host:port")
        port = int(parts["port"]) if parts["port"] else None
        return cls((parts["host"] or parts["ipv6"]).strip("[]"), parts["user"], port)

    def arguments(self, config: str | None) -> list[str]:
        """The end of an ssh command line. After `--`, no name can be read as an option."""
        options = {"-F": config, "-l": self.user, "-p": self.port}
        return [*(word for flag, value in options.items() if value for word in (flag, str(value))), "--", self.host]


@dataclass(frozen=True)
class SshTarget:
    destination: Destination
    options: Mapping[str, Sequence[str]]

    def option(self, name: str) -> str | None:
        value = self.options.get(name, ["none"])[0]
        return None if value == "none" else value

    def enabled(self, name: str) -> bool:
        return self.option(name) not in (None, "no", "false")

    @property
    def hostname(self) -> str:
        return self.options["hostname"][0]

    @property
    def port(self) -> int:
        return int(self.options["port"][0])

    @property
    def user(self) -> str:
        return self.options["user"][0]

    @property
    def login(self) -> str:
        return f"{self.user}@{self.hostname}"

    @property
    def identity_files(self) -> list[Path]:
        named = (re.sub(r"\$\{(\w+)\}", _variable, name) for name in self.options.get("identityfile", ()))
        return [Path(os.path.expanduser(self.expand(name))) for name in named]  # noqa: PTH111

    def files(self, name: str) -> list[Path]:
        listed = _NEXT_FILE.split(self.option(name) or "")
        shared = os.environ.get("PROGRAMDATA", "")
        return [Path(self.expand(file).replace("__PROGRAMDATA__", shared)).expanduser() for file in listed if file]

    def expand(self, text: str) -> str:
        """Fill in ssh_config's % tokens."""
        if "%" not in text:
            return text
        tokens = {
            "%": "%",
            "d": str(Path.home()),
            "h": self.hostname,
            "k": self.option("hostkeyalias") or self.destination.host,
            "L": socket.gethostname().partition(".")[0],
            "l": socket.gethostname(),
            "n": self.destination.host,
            "p": str(self.port),
            "r": self.user,
            "u": getpass.getuser(),
        }
        return re.sub(r"%(.)", lambda token: tokens.get(token[1], token[0]), text)


def resolve_route(destination: str, config: str | None) -> list[SshTarget]:
    """The jump hosts in the order in which they are passed, then the host itself."""
    route = [_resolve(destination, config, None)]
    while jumps := route[0].option("proxyjump"):
        if len(route) > _MOST_JUMPS:
            raise HopError(faults.bad_ssh_config("its ProxyJump lines form a loop."))
        earlier, _, last = route[0].expand(jumps).rpartition(",")
        route.insert(0, _resolve(last, config, earlier))
    return route


def run_openssh(*words: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", timeout=20
        )
    except FileNotFoundError:
        raise HopError(faults.no_ssh_client()) from None
    except subprocess.TimeoutExpired:
        raise HopError(faults.bad_ssh_config(f"{words[0]} took over 20 s to read it.")) from None


def _resolve(text: str, config: str | None, jumps: str | None) -> SshTarget:
    try:
        destination = Destination.parse(text)
    except ValueError as error:
        raise HopError(faults.bad_ssh_config(f"a ProxyJump host is not valid: {error}.")) from None
    done = run_openssh("ssh", "-G", "-T", *(["-J", jumps] if jumps else []), *destination.arguments(config))
    options: dict[str, list[str]] = {}
    for line in done.stdout.splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name.lower(), []).append(value)
    if done.returncode or not {"hostname", "port", "user"} <= options.keys():
        raise HopError(faults.bad_ssh_config(" ".join(done.stderr.split())[:300]))
    return SshTarget(destination, options)


def _variable(found: re.Match[str]) -> str:
    return os.environ.get(found[1], found[0])
