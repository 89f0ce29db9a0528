"""Puts itself under Landlock's rules, and then becomes the command. Its first argument is the rules' file.

It starts before every run, so it does without `json` and `typing`, whose import would double its time.
"""

from __future__ import annotations

import ctypes
import marshal
import os
import signal
import stat
import struct
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_PR_SET_NO_NEW_PRIVS = 38
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_CAPABILITY_VERSION = 0x20080522

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
REFER, TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 13, 1 << 14, 1 << 15, 1 << 16
CONNECT_TCP, SEND_UDP = 2, 8
ABSTRACT_SOCKETS, SIGNALS = 1, 2
_ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX


def landlock_version() -> int:
    if sys.platform != "linux":
        return 0
    return max(0, int(ctypes.CDLL(None).syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _take_own_network(libc: ctypes.CDLL) -> None:
    import fcntl
    import socket

    user, group = os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNET):
        _checked(libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET))
        for name, text in ("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1"):
            os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), text.encode())
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _restrict(libc: ctypes.CDLL, rules: dict[str, Any]) -> None:
    handled = struct.pack("QQQ", rules["files"], rules["network"], rules["scopes"])
    ruleset = _checked(libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    for path, access in rules["paths"]:
        with suppress(OSError):
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            access &= rules["files"] & (-1 if stat.S_ISDIR(os.fstat(handle).st_mode) else _ON_FILES)
            libc.syscall(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", access, handle), 0)
            os.close(handle)
    for port in rules["ports"]:
        _checked(libc.syscall(_ADD_RULE, ruleset, _PORT_RULE, struct.pack("QQ", rules["network"], port), 0))
    _checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
    # Root's capabilities would open what Landlock does not speak of: raw sockets, the clock, the kernel's modules.
    _checked(libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)))


def main(rules_file: str, command: list[str]) -> None:
    with open(rules_file, "rb") as file:  # noqa: PTH123
        rules = marshal.load(file)
    libc = ctypes.CDLL(None, use_errno=True)
    try:
        if rules["own_network"]:
            _take_own_network(libc)
        _restrict(libc, rules)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"Landlock: {error}", file=sys.stderr)
        sys.exit(126)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
