"""Telling from a failed run's output that it wanted what the sandbox withholds."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from slm_console.running.sandboxes.policy import has_no_sockets

# The system's own names and texts for these errors, and those of Go, Java and npm, which have their own.
_NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|could not resolve host|couldn't resolve host|name or service not known"
    r"|nodename nor servname|ENETUNREACH|EAI_AGAIN|ENOTFOUND|UnknownHostException|dial (tcp|udp)\b"
    r"|connection refused|ECONNREFUSED|connect E(ACCES|PERM)|SocketException|\[Errno (1|13)\][^:\n]*$",
    re.IGNORECASE | re.MULTILINE,
)
_NO_SOCKET = re.compile(r"(listen|socket).{0,300}(EPERM|not permitted)", re.IGNORECASE | re.DOTALL)
_NO_WRITING = re.compile(r"read-only file system|permission denied|operation not permitted|EROFS|EACCES", re.IGNORECASE)
_PATH = re.compile(r"""(?<=['"`‘])/[^'"`’\n]+|(?<![\w./'"`‘:])/[^\s:'"`’,()]+""")
_WIDEST = 1000


def denial(output: str, *, has_network: bool, roots: Sequence[Path], closed: Sequence[Path]) -> str:
    """`closed` are the paths that no flag opens."""
    lines = [line[:_WIDEST] for line in output.split("\n")]
    for line in filter(_NO_WRITING.search, lines):
        for path in map(Path, _PATH.findall(line)[-1:]):
            if any(map(path.is_relative_to, roots)):
                return (
                    f"The check reached for {path} in the workspace itself, which it may not change and where it would "
                    "find the old code. It works on a copy, so give it paths from the current folder."
                )
            if not any(map(path.is_relative_to, closed)):
                there = next(place for place in (path, *path.parents) if os.path.lexists(place))
                return f"The check tried to write to {path}, outside its copy; --allow-write {there} allows that."
    if has_no_sockets() and (_NO_NETWORK.search("\n".join(lines)) or _NO_SOCKET.search(output)):
        return "The agent's own sandbox forbids sockets, even on loopback, so this check must be run outside it."
    if not has_network and _NO_NETWORK.search("\n".join(lines)):
        return "The check seems to need the network, or a server on this machine; --allow-network allows that."
    if "read-only file system" in output.lower():
        return "The check tried to write outside its copy; --allow-write PATH allows that for one folder."
    return ""
