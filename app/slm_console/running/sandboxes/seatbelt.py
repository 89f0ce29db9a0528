"""macOS's Seatbelt, through `sandbox-exec`. In a profile, the last rule that matches decides."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from slm_console.running.plan import Reach
from slm_console.running.sandboxes.policy import Policy, try_out
from slm_console.running.survey import Bulk

_PROGRAM = "/usr/bin/sandbox-exec"
_DEVICES = '(regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$")'


class Seatbelt:
    kind = "seatbelt"
    reach = Reach.LINKS
    limits = "Seatbelt does not stop a connection to this machine's own loopback, or a request to a system service."

    def __init__(self, policy: Policy, bulk: Mapping[Path, Bulk]) -> None:
        self._policy = policy
        try_out(self.wrap(["/bin/sh", "-c", ":"], policy.temp, bulk))

    def wrap(self, command: list[str], cwd: Path, bulk: Mapping[Path, Bulk]) -> list[str]:
        return [_PROGRAM, "-p", profile(self._policy, bulk), *command]


def profile(policy: Policy, bulk: Mapping[Path, Bulk]) -> str:
    own = [policy.scratch / "copy", policy.temp]
    shared = [path for path, kind in bulk.items() if kind is not Bulk.LEFT_OUT]
    personal = [] if policy.only is None else [Path.home(), Path("/Users"), Path("/Volumes")]
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        f"(allow file-write* {_DEVICES} {_below(policy.writable)})",
        f"(deny file-write* file-read-data {_below([*policy.hidden, *policy.roots, *personal])})",
        f"(allow file-read-data (vnode-type DIRECTORY) {_below([*(policy.only or ()), *shared, policy.scratch])})",
        f"(allow file-write* {_below(own)})",
        "(deny signal)",
        "(allow signal (target same-sandbox))",
        "(deny appleevent-send lsopen)",
        # The keychain's service also checks certificates, so a check with the network needs it.
        '(deny mach-lookup (global-name "com.apple.SecurityServer"))' * (not policy.network),
        "(deny network-outbound)",
        *(f"(allow network-outbound (remote unix-socket {_below([path])}))" for path in (*own, *policy.writable)),
        '(allow network-outbound (remote ip "localhost:*"))',
        '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))' * policy.network,
    ]
    return "\n".join(filter(None, rules))


def _below(paths: Iterable[Path]) -> str:
    return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)
