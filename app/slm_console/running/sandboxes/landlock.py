"""Linux's Landlock, which needs no privilege. It cannot move a path, so the old code is made unreadable instead.

Where namespaces are forbidden, a check may connect to the ports that the kernel hands out, less those on which
something here listens. TCP needs Linux 6.7, and signals and abstract sockets 6.12. /tmp is read-only, so a check has
to follow TMPDIR.
"""

import marshal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from slm_console.running.plan import Reach
from slm_console.running.programs import restrict
from slm_console.running.programs.restrict import landlock_version
from slm_console.running.sandboxes.policy import Policy, Unavailable, has_no_sockets, program, try_out
from slm_console.running.survey import Bulk

# The version of Landlock that brought each of these.
_TRUNCATION, _TCP, _SCOPES, _SOCKET_FILES, _UDP = 3, 4, 6, 9, 10
_ALL = (1 << 17) - 1
_READ = restrict.EXECUTE | restrict.READ_FILE | restrict.READ_DIR
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")


@dataclass(frozen=True)
class _Rules:
    files: int
    paths: Sequence[tuple[str, int]]
    network: int = 0
    ports: Sequence[int] = ()
    scopes: int = 0
    own_network: bool = False

    def launcher(self, scratch: Path) -> list[str]:
        file = scratch / "landlock-rules"
        file.write_bytes(marshal.dumps(vars(self)))
        return [*program("restrict"), str(file)]


class Landlock:
    kind = "landlock"
    reach = Reach.LINKS

    def __init__(self, policy: Policy, bulk: Mapping[Path, Bulk]) -> None:
        self._policy = policy
        self._version = landlock_version()
        if self._version < _TRUNCATION:
            raise Unavailable("needs Linux 6.2 or later, with Landlock turned on")
        self._own_network = False
        self._by_ports = False
        if not (policy.network or has_no_sockets()):
            try:
                self._try(own_network=True)
                self._own_network = True
            except Unavailable:
                self._by_ports = True
        if not self._own_network:
            self._try(own_network=False)
        self.limits = f"Landlock does not stop: {'; '.join(self._gaps())}."

    def wrap(self, command: list[str], cwd: Path, bulk: Mapping[Path, Bulk]) -> list[str]:
        policy, version = self._policy, self._version
        shared = [path for path, kind in bulk.items() if kind is not Bulk.LEFT_OUT]
        outside = (
            _all_but(Path("/"), [*policy.hidden, *policy.roots])
            if policy.only is None
            else map(Path.resolve, policy.only)
        )
        readable = [*outside, *shared, policy.scratch]
        writable = [policy.scratch / "copy", policy.temp, *(Path("/dev", name) for name in _DEVICES)]
        if policy.only is None:
            # Python's multiprocessing keeps its locks there.
            writable.append(Path("/dev/shm"))
        for path in policy.writable:
            writable += _all_but(path, [*policy.hidden, *policy.roots])
        paths = [
            *[("/", restrict.READ_DIR)] * (policy.only is None),
            *_granted(readable, _READ),
            *_granted(writable, _ALL),
        ]
        files = (restrict.TRUNCATE << 1) - 1 | restrict.RESOLVE_UNIX * (version >= _SOCKET_FILES)
        network = restrict.CONNECT_TCP * (version >= _TCP) | restrict.SEND_UDP * (version >= _UDP)
        network *= self._by_ports
        scopes = (restrict.ABSTRACT_SOCKETS | restrict.SIGNALS) * (version >= _SCOPES)
        rules = _Rules(files, paths, network, _free_ports() if network else (), scopes, self._own_network)
        return [*rules.launcher(policy.scratch), *command]

    def _try(self, *, own_network: bool) -> None:
        rules = _Rules(restrict.WRITE_FILE, [], own_network=own_network)
        try_out([*rules.launcher(self._policy.scratch), "/bin/sh", "-c", ":"])

    def _gaps(self) -> Iterator[str]:
        yield "changing the permissions or times of files outside the copy"
        if self._policy.only is None:
            yield "writing to /dev/shm"
        if self._by_ports and self._version < _TCP:
            yield "use of the network"
        elif self._by_ports:
            yield f"traffic to a port from {_passing_ports().start} up that was free here when the run began"
            if self._version < _UDP:
                yield "UDP"
        if self._version < _SOCKET_FILES:
            yield "a connection to a Unix socket"
        if self._version < _SCOPES:
            yield "a signal to another process"


def socket_guard(scratch: Path, allowed: Sequence[Path]) -> list[str]:
    """A launcher that keeps a command from Unix sockets that it did not make, or nothing where the kernel cannot."""
    if landlock_version() < _SOCKET_FILES:
        return []
    paths = [("/", restrict.REFER), *_granted(allowed, restrict.RESOLVE_UNIX)]
    return _Rules(restrict.RESOLVE_UNIX | restrict.REFER, paths).launcher(scratch)


def _granted(paths: Iterable[Path], access: int) -> list[tuple[str, int]]:
    return [(str(path), access) for path in paths]


def _all_but(path: Path, barred: Sequence[Path]) -> Iterator[Path]:
    """Landlock only allows, so what is barred is gone around."""
    below = [other for other in barred if other.is_relative_to(path)]
    if not below:
        yield path
    elif path not in below:
        with suppress(OSError):
            for inner in path.iterdir():
                yield from _all_but(inner, below)


def _passing_ports() -> range:
    first, last = 32768, 60999
    with suppress(OSError, ValueError):
        first, last = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_bytes().split())
    return range(first, last + 1)


def _free_ports() -> list[int]:
    """Its rules name ports, not hosts. A test's own server takes one of those that the kernel hands out."""
    taken = set()
    for table in "tcp", "tcp6", "udp", "udp6":
        with suppress(OSError):
            rows = [row.split() for row in Path("/proc/net", table).read_bytes().splitlines()[1:]]
            taken |= {int(row[1].rpartition(b":")[2], 16) for row in rows if "udp" in table or row[3] == b"0A"}
    return [port for port in _passing_ports() if port not in taken]
