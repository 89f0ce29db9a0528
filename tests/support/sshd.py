"""A real OpenSSH server on a loopback port, with an account, keys and client configuration of its own.

It runs under bubblewrap as an ordinary user who exists only there, so passwords work and the machine is untouched.
"""

import asyncio
import http.client
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import SecretStr

from local_coding_slm.config.settings import load_folders, load_settings
from slm_console.hosts.choosing import add_host, use_host
from slm_console.hosts.forward.control import bring_up
from slm_console.hosts.forward.status import forward_status, read_status, status_path
from tests.support.ports import spare_port
from tests.support.requirements import unavailable
from tests.support.waiting import until

USER = "gpuowner"
PASSWORD = "tide-Lantern-4711"  # slm: allow
ALIAS = "gpubox"
NVIDIA_SMI = (
    "name, memory.total [MiB], memory.used [MiB], utilization.gpu [%], temperature.gpu, power.draw [W]\n"
    "NVIDIA GeForce RTX 5060 Ti, 16311 MiB, 15 MiB, 3 %, 41, 12.50 W\n"
)
_SANDBOX = ("bwrap", "--unshare-user", "--uid", "4711", "--gid", "4711", "--dev-bind", "/", "/")


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_key(path, kind="ed25519", passphrase=""):
    # Few rounds keep an encrypted key quick to open.
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-a", "2", "-N", passphrase, "-C", "", "-f", path], check=True)
    return path


def public(key):
    return Path(f"{key}.pub").read_text().strip()


def script_program(folder, name, output):
    """Stands in for a GPU tool, as there is no GPU to test on."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\ncat <<'END'\n{output}\nEND\n")
    (folder / name).chmod(0o755)


class Sshd:
    """Out of the box `ssh -F config gpubox` logs in with `key`, and knows the host key."""

    def __init__(self, folder):
        self._program = shutil.which("sshd") or shutil.which("sshd", path="/usr/sbin")
        if not (self._program and all(map(shutil.which, ("ssh", "bwrap", "openssl")))):
            unavailable("OpenSSH's server and client, bubblewrap and openssl are not all installed")
        if subprocess.run([*_SANDBOX, "true"], capture_output=True).returncode:
            unavailable("bubblewrap cannot make a user namespace here")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = spare_port()
        self.name = f"[127.0.0.1]:{self.port}"
        self.host_key = make_key(folder / "host_key")
        self.key = make_key(folder / "key")
        self.config = folder / "ssh_config"
        self.known_hosts = folder / "known_hosts"
        self.programs = folder / "bin"
        self._process = None
        self.known_hosts.write_text(f"{self.name} {public(self.host_key)}\n")
        self.authorize(self.key)
        self.configure_client()
        self._make_account()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def authorize(self, *keys, options=""):
        (self.folder / "authorized_keys").write_text("".join(f"{options} {public(key)}\n" for key in keys))

    def client_block(self, alias=ALIAS, **options):
        defaults = {
            "HostName": "127.0.0.1",
            "Port": self.port,
            "User": USER,
            "IdentityFile": self.key,
            "UserKnownHostsFile": f'"{self.known_hosts}"',
            "GlobalKnownHostsFile": "/dev/null",
        }
        return f"Host {alias}\n" + "".join(f"  {name} {value}\n" for name, value in (defaults | options).items())

    def configure_client(self, **options):
        self.config.write_text(self.client_block(**options))

    def start(self, *first_lines, **options):
        defaults = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.host_key,
            "AuthorizedKeysFile": self.folder / "authorized_keys",
            "PidFile": "none",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "LogLevel": "VERBOSE",
            "SetEnv": f"PATH={self.programs}:/usr/bin:/bin",
        }
        lines = [*first_lines, *(f"{name} {value}" for name, value in (defaults | options).items())]
        (self.folder / "sshd_config").write_text("\n".join([*lines, ""]))
        binds = [word for name in ("passwd", "shadow", "pam.d") for word in self._bind(name)]
        server = [self._program, "-D", "-f", self.folder / "sshd_config", "-E", self.folder / "log"]
        self._process = subprocess.Popen([*_SANDBOX, *binds, *server], stdin=subprocess.DEVNULL)
        until(lambda: self._process.poll() is not None or accepts(self.port))
        assert self._process.poll() is None, self.log
        return self

    def freeze(self):
        for process in self._family():
            with suppress(psutil.Error):
                process.suspend()

    def kill(self):
        if self._process:
            for process in self._family():
                with suppress(psutil.Error):
                    process.kill()
            self._process.wait()
            self._process = None
            until(lambda: not accepts(self.port))

    def _family(self):
        root = psutil.Process(self._process.pid)
        return [root, *root.children(recursive=True)]

    def _bind(self, name):
        return ["--ro-bind", self.folder / name, f"/etc/{name}"]

    def _make_account(self):
        hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"], input=PASSWORD, text=True).strip()
        (self.folder / "passwd").write_text(f"{USER}:x:4711:4711::{self.folder}:/bin/sh\n")
        (self.folder / "shadow").write_text(f"{USER}:{hashed}:20000:0:99999:7:::\n")
        (self.folder / "pam.d").mkdir()
        rules = "auth required pam_unix.so nodelay\naccount required pam_permit.so\nsession required pam_permit.so\n"
        (self.folder / "pam.d" / "sshd").write_text(rules)


class RemoteHost(Sshd):
    """An Sshd as the product sees it: a profile, and a forward to the Ollama on `far_port`."""

    def __init__(self, folder, far_port):
        super().__init__(folder)
        self.far_port = far_port
        self.local_port = spare_port()
        self.profile = None
        self.questions = []

    def choose(self, **fields):
        ports = {"local_port": self.local_port, "remote_port": self.far_port}
        way = {"name": "downstairs", "kind": "ssh", "ssh": ALIAS, "ssh_config": str(self.config)}
        self.profile = add_host(load_settings(), way | ports | fields)
        use_host(load_settings(), self.profile.name)
        return self.profile

    def up(self, *answers, **options):
        """Answers the forward's questions in order, and declines any more."""
        waiting = list(answers)

        async def ask(question):
            self.questions.append(question)
            return SecretStr(waiting.pop(0)) if waiting else None

        return asyncio.run(bring_up(load_folders(), self.profile or self.choose(), ask, **options))

    @property
    def status(self):
        return (
            forward_status(load_folders(), self.profile) if self.profile else read_status(status_path(load_folders()))
        )

    def answers(self):
        """Whether Ollama's version comes back through the forward."""
        connection = http.client.HTTPConnection("127.0.0.1", self.local_port, timeout=20)
        try:
            connection.request("GET", "/api/version")
            return b"version" in connection.getresponse().read()
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()
