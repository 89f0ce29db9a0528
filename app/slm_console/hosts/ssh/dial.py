"""From a route to logged-in paramiko transports: sockets, proxy commands, jump hosts and handshakes."""

import os
import re
import socket
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from paramiko import Channel, ChannelException, SSHException, Transport
from paramiko.ssh_exception import IncompatiblePeer

from slm_console.hosts import faults
from slm_console.hosts.faults import Fault, HopError
from slm_console.hosts.ssh.config import SshTarget
from slm_console.hosts.ssh.known_hosts import KnownHost
from slm_console.hosts.ssh.link import CONNECT_SECONDS, NeedsSystemSsh
from slm_console.hosts.ssh.login import Login
from slm_console.hosts.ssh.prompts import Prompts

_ONLY_SYSTEM_SSH = {
    "bindaddress": "BindAddress",
    "bindinterface": "BindInterface",
    "certificatefile": "CertificateFile",
    "identityagent": "IdentityAgent",
    "knownhostscommand": "KnownHostsCommand",
    "pkcs11provider": "PKCS11Provider",
    "proxyusefdpass": "ProxyUseFdpass",
    "revokedhostkeys": "RevokedHostKeys",
    "usekeychain": "UseKeychain",
    "verifyhostkeydns": "VerifyHostKeyDNS",
}
_ALGORITHM_OPTIONS = {"ciphers": "ciphers", "digests": "macs", "kex": "kexalgorithms", "key_types": "hostkeyalgorithms"}
_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}


def dial(route: Sequence[SshTarget], prompts: Prompts, opened: ExitStack) -> tuple[Transport, str | None]:
    """The host's transport, and its address if nothing is in between. `opened` closes all that was made."""
    for target in route:
        _check_within_reach(target)
    first, *rest = route
    if command := first.option("proxycommand"):
        transport, address = _through_command(first.expand(command), first, prompts, opened), None
    else:
        direct = opened.enter_context(_connect(first))
        address = str(direct.getpeername()[0])
        transport = _log_in(direct, first, prompts, opened)
    for target in rest:
        transport, address = _log_in(_jump(transport, target), target, prompts, opened), None
    return transport, address


def _check_within_reach(target: SshTarget) -> None:
    for option, spelling in _ONLY_SYSTEM_SSH.items():
        if target.enabled(option) or (option == "identityagent" and option in target.options):
            raise NeedsSystemSsh(f"ssh_config sets {spelling}")
    if any(os.path.exists(f"{file}-cert.pub") for file in target.identity_files):  # noqa: PTH110
        raise NeedsSystemSsh("a key has a certificate")
    if target.option("proxycommand") and os.name == "nt":
        raise NeedsSystemSsh("ssh_config sets ProxyCommand, on Windows")


def _connect(target: SshTarget) -> socket.socket:
    family = _FAMILIES.get(target.option("addressfamily") or "", socket.AF_UNSPEC)
    try:
        candidates = socket.getaddrinfo(target.hostname, target.port, family, socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise HopError(faults.not_resolved(target.hostname)) from None
    failures: list[OSError] = []
    for *_, address in candidates:
        try:
            connection = socket.create_connection((str(address[0]), target.port), CONNECT_SECONDS)
        except OSError as error:
            failures.append(error)
            continue
        # Without this, each small write waits 40 ms for the acknowledgement of the one before.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    if any(isinstance(error, ConnectionRefusedError) for error in failures):
        raise HopError(faults.refused(target.hostname, target.port))
    raise HopError(faults.no_answer(target.hostname, failures[0].strerror or "it timed out"))


def _through_command(command: str, target: SshTarget, prompts: Prompts, opened: ExitStack) -> Transport:
    # paramiko's own ProxyCommand knows no shell, and polls its pipes.
    ours, theirs = socket.socketpair()
    opened.enter_context(ours)
    complaints: IO[bytes] = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with theirs:
        process = subprocess.Popen(
            [os.environ.get("SHELL") or "/bin/sh", "-c", f"exec {command}"],
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=complaints,
            env={**os.environ, "SSH_ASKPASS_REQUIRE": "never"},
        )
    opened.callback(process.wait)
    opened.callback(process.kill)
    try:
        return _log_in(ours, target, prompts, opened)
    except HopError as error:
        complaints.seek(0)
        said = " ".join(complaints.read(2000).decode(errors="replace").split())
        if not (error.fault.retry and said):
            raise
    if re.search("Permission denied|Host key verification failed", said):
        raise NeedsSystemSsh("the ProxyCommand has questions of its own")
    raise HopError(faults.no_answer(target.hostname, f"the ProxyCommand said: {said[-200:]}"))


def _jump(transport: Transport, target: SshTarget) -> Channel:
    try:
        to = (target.hostname, target.port)
        return transport.open_channel("direct-tcpip", to, ("127.0.0.1", 0), timeout=CONNECT_SECONDS)
    except (SSHException, EOFError, OSError) as error:
        if isinstance(error, ChannelException) and error.code == 1:
            fix = "Set `AllowTcpForwarding local` in the jump host's sshd_config."
            raise HopError(Fault("SSH", "Port forwarding is disabled on the jump host.", fix)) from None
        raise HopError(faults.no_answer(target.hostname, "the jump host cannot reach it")) from None


def _log_in(stream: socket.socket | Channel, target: SshTarget, prompts: Prompts, opened: ExitStack) -> Transport:
    known = KnownHost(target)
    transport = Transport(stream)
    opened.callback(transport.close)
    _choose_algorithms(transport, target, known)
    transport.banner_timeout = transport.handshake_timeout = CONNECT_SECONDS
    finished = threading.Event()
    transport.start_client(finished)
    if not finished.wait(CONNECT_SECONDS * 1.5) or not transport.is_active():
        if isinstance(transport.get_exception(), IncompatiblePeer):
            raise NeedsSystemSsh("paramiko shares no algorithm with the host")
        raise HopError(faults.no_answer(target.hostname, f"no SSH handshake came on port {target.port}"))
    known.verify(transport.get_remote_server_key(), prompts)
    Login(transport, target, prompts).run()
    return transport


def _choose_algorithms(transport: Transport, target: SshTarget, known: KnownHost) -> None:
    """Only what the user's ssh would accept. AES-GCM is several times faster than paramiko's first choice."""
    options = transport.get_security_options()
    for attribute, option in _ALGORITHM_OPTIONS.items():
        allowed = (target.option(option) or "").split(",")
        shared = [name for name in getattr(options, attribute) if {name, name.partition("@")[0]} & set(allowed)]
        if not shared:
            raise NeedsSystemSsh(f"paramiko has none of the {option} that ssh_config allows")
        setattr(options, attribute, sorted(shared, key=lambda name: not ("gcm" in name or known.knows_kind(name))))
