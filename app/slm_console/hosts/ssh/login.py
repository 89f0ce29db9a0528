"""Logging in as ssh would: keys that need no question first, then passphrases, then passwords.

paramiko cannot ask whether the host would take a key before opening it, so an empty passphrase skips that key.
"""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import paramiko
from paramiko import PKey, SSHException, Transport

from slm_console.hosts import faults
from slm_console.hosts.faults import HopError
from slm_console.hosts.ssh.config import SshTarget
from slm_console.hosts.ssh.keys import Locked, load_key, public_blob
from slm_console.hosts.ssh.link import NeedsSystemSsh
from slm_console.hosts.ssh.prompts import Prompts

_TRIES = 3
_Attempt = Callable[[], list[str]]


class _Declined(Exception):
    pass


class Login:
    def __init__(self, transport: Transport, target: SshTarget, prompts: Prompts) -> None:
        self._transport = transport
        self._target = target
        self._prompts = prompts
        self._offered: list[str] = []
        self._rejected = 0
        self._beyond_us: str | None = None

    def run(self) -> None:
        methods = {
            "publickey": ("pubkeyauthentication", self._keys),
            "keyboard-interactive": ("kbdinteractiveauthentication", self._challenges),
            "password": ("passwordauthentication", self._passwords),
        }
        order = (self._target.option("preferredauthentications") or ",".join(methods)).split(",")
        untried = [name for name in order if name in methods and self._target.enabled(methods[name][0])]
        self._try(partial(self._transport.auth_none, self._target.user))
        self._rejected = 0
        # The offer changes after a partial success, on a host that wants two methods.
        while not self._done and (name := next((name for name in untried if name in self._offered), None)):
            untried.remove(name)
            with closing(methods[name][1]()) as attempts:
                for attempt in attempts:
                    self._try(attempt)
                    if self._done or name not in self._offered:
                        break
        if not self._transport.is_authenticated():
            raise self._failure()

    @property
    def _done(self) -> bool:
        return self._transport.is_authenticated() or not self._transport.is_active()

    def _try(self, attempt: _Attempt) -> None:
        try:
            self._offered = attempt()
        except paramiko.BadAuthenticationType as error:
            self._offered = list(error.allowed_types)
        except (SSHException, EOFError, OSError, _Declined) as error:
            if "timeout" in str(error):
                raise HopError(faults.lost("the host fell silent during the login")) from None
            self._rejected += self._transport.is_active()

    def _failure(self) -> Exception:
        login = self._target.login
        for method, option in (("gssapi-with-mic", "gssapiauthentication"), ("hostbased", "hostbasedauthentication")):
            if method in self._offered and self._target.enabled(option):
                self._beyond_us = f"the login needs {method}"
        if self._beyond_us:
            return NeedsSystemSsh(self._beyond_us)
        if self._prompts.unanswered:
            return HopError(faults.unanswered(login))
        if self._transport.is_active():
            offered = ", ".join(self._offered)
            return HopError(faults.login_failed(login, f"nothing that was tried is accepted (it takes {offered})"))
        if self._rejected:
            return HopError(faults.login_failed(login, "the host hung up after too many tries"))
        return HopError(faults.lost("the host hung up during the login"))

    def _keys(self) -> Generator[_Attempt]:
        files = self._target.identity_files
        wanted = {file: public_blob(file) for file in files}
        with closing(self._agent()) as agent:
            held = {key.blob: key for key in agent.get_keys()}
            # A host hangs up after a few wrong keys, so the ones that ssh_config names go first.
            named = [held[blob] for blob in wanted.values() if blob in held]
            others = [] if self._target.enabled("identitiesonly") else [k for k in held.values() if k not in named]
            yield from self._offers(named)
            locked = []
            for file in (file for file in files if wanted[file] not in held and file.is_file()):
                try:
                    yield from self._offers(self._read(file))
                except Locked:
                    locked.append(file)
            yield from self._offers(others)
        if self._beyond_us:
            raise NeedsSystemSsh(self._beyond_us)
        for file in locked:
            yield from self._offers(self._unlocked(file))

    def _agent(self) -> paramiko.Agent:
        try:
            return paramiko.Agent()
        except (SSHException, ValueError, OSError):
            raise NeedsSystemSsh("paramiko cannot read the agent's keys") from None

    def _offers(self, keys: list[PKey] | list[paramiko.AgentKey]) -> Generator[_Attempt]:
        for key in keys:
            if key.get_name().startswith("sk-") or "-cert-" in key.get_name():
                self._beyond_us = "the agent holds a FIDO key or a certificate"
            else:
                yield partial(self._transport.auth_publickey, self._target.user, key)

    def _read(self, file: Path, passphrase: bytes | None = None) -> list[PKey]:
        if key := load_key(file, passphrase):
            return [key]
        self._beyond_us = f"paramiko cannot use the key {file.name}"
        return []

    def _unlocked(self, file: Path) -> list[PKey]:
        for _ in range(_TRIES):
            passphrase = self._prompts.secret(f"Passphrase for the key {file} (leave empty to skip it):")
            if not passphrase:
                break
            with suppress(Locked):
                return self._read(file, passphrase.get_secret_value().encode())
        return []

    def _passwords(self) -> Generator[_Attempt]:
        for _ in range(_TRIES):
            password = self._prompts.secret(f"Password for {self._target.login}:")
            if password is None:
                return
            yield partial(self._transport.auth_password, self._target.user, password.get_secret_value(), fallback=False)

    def _challenges(self) -> Generator[_Attempt]:
        def answer(title: str, instructions: str, fields: list[tuple[str, bool]]) -> list[str]:
            answers = [self._prompts.secret(f"({self._target.login}) {prompt}") for prompt, _ in fields]
            if None in answers:
                raise _Declined
            return [each.get_secret_value() for each in answers if each is not None]

        # The user types while paramiko waits, so the wait is as long as sshd's own grace time.
        self._transport.auth_timeout = 120
        for _ in range(_TRIES):
            yield partial(self._transport.auth_interactive, self._target.user, answer)
