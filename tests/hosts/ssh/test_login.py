"""Every way of logging in, against real OpenSSH."""

import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from local_coding_slm.launcher import product_command
from tests.support.processes import descendants
from tests.support.sshd import ALIAS, PASSWORD, USER, Sshd, make_key
from tests.support.waiting import until

pytestmark = pytest.mark.long

PASSPHRASE = "moss on the nörth side"
NETCAT = """
import os, select, socket, sys
far = socket.create_connection((sys.argv[1], int(sys.argv[2])))
while True:
    for ready in select.select([0, far], [], [])[0]:
        data = os.read(0 if ready == 0 else far.fileno(), 65536) or sys.exit()
        far.sendall(data) if ready == 0 else os.write(1, data)
"""
NO_AGENT = 2
SYSTEM_SSH = {"BindAddress": "127.0.0.1"}
either_ssh = pytest.mark.parametrize("client", [{}, SYSTEM_SSH], ids=["paramiko", "system"])


def assert_works(host, status, *, fallback=False):
    assert (status.state, status.fault) == ("up", None)
    assert bool(status.fallback) is fallback, status.fallback
    assert host.answers()


@pytest.fixture
def agent(monkeypatch):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "agent")
        with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as process:
            monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
            until(lambda: subprocess.run(["ssh-add", "-l"], capture_output=True).returncode != NO_AGENT)
            yield lambda *keys: subprocess.run(["ssh-add", "-q", *keys], check=True)
            process.terminate()


@pytest.fixture
def jump(tmp_path):
    server = Sshd(tmp_path / "jump").start()
    yield server
    server.kill()


@pytest.mark.parametrize("kind", ["ecdsa", "rsa"])
def test_other_kinds_of_key(host, kind):
    key = make_key(host.folder / kind, kind)
    host.authorize(key)
    host.configure_client(IdentityFile=key)
    assert_works(host, host.start().up())


def test_a_key_in_the_old_pem_form_with_a_passphrase(host):
    key = make_key(host.folder / "old", "ecdsa")
    subprocess.run(["ssh-keygen", "-q", "-p", "-m", "PEM", "-P", "", "-N", PASSPHRASE, "-f", key], check=True)
    host.authorize(key)
    host.configure_client(IdentityFile=key)
    assert_works(host, host.start().up("wrong", PASSPHRASE))


def test_an_alias_in_an_included_file_with_tokens_and_comments(host):
    host.key.rename(host.folder / f"{USER}-127.0.0.1")
    included = host.folder / "included"
    included.write_text(host.client_block(IdentityFile=host.folder / "%r-%h", Port=f"{host.port} # the spare one"))
    host.config.write_text(f"Include {included}\n")
    assert_works(host, host.start().up())
    assert host.questions == []


def test_user_at_host_and_port(host):
    host.config.write_text(host.client_block("*", User="nobody", Port=1))
    host.choose(ssh=f"{USER}@127.0.0.1:{host.port}")
    assert_works(host, host.start().up())


@either_ssh
def test_an_encrypted_key_is_asked_for_again_after_a_wrong_passphrase(host, client):
    key = make_key(host.folder / "locked", passphrase=PASSPHRASE)
    host.authorize(key)
    host.configure_client(IdentityFile=key, **client)
    assert_works(host, host.start().up("wrong", PASSPHRASE), fallback=bool(client))
    assert ["not accepted" in question.prompt for question in host.questions] == [False, True]


def test_the_named_key_is_picked_from_a_crowded_agent(host, agent):
    agent(*(make_key(host.folder / f"other{number}") for number in range(7)), host.key)
    host.key.unlink()
    assert_works(host, host.start(MaxAuthTries=2).up())


def test_the_agent_alone_unless_identities_only(host, agent):
    agent(host.key)
    host.configure_client(IdentityFile=host.folder / "absent", IdentitiesOnly="yes")
    assert "Login failed" in host.start().up().fault.message
    host.configure_client(IdentityFile=host.folder / "absent")
    assert_works(host, host.up())


def test_keyboard_interactive(host):
    host.authorize()
    host.start(KbdInteractiveAuthentication="yes", UsePAM="yes")
    assert_works(host, host.up("wrong", PASSWORD))
    assert "Accepted keyboard-interactive" in host.log


def test_a_key_and_then_a_password(host):
    host.start(PasswordAuthentication="yes", AuthenticationMethods="publickey,password")
    assert_works(host, host.up(PASSWORD))


@either_ssh
def test_a_password_serves_a_reconnect_and_is_kept_nowhere_else(host, slm_home, client):
    host.authorize()
    host.configure_client(**client)
    status = host.start(PasswordAuthentication="yes").up(PASSWORD)
    assert_works(host, status, fallback=bool(client))
    # The last write of its status file, whose draft would come and go under the search below.
    until(lambda: host.status.inspection)
    process = status.process()
    for member in (process, *descendants(process.pid, " -N ")):
        assert PASSWORD not in f"{member.cmdline()} {member.environ()}"
    assert not any(PASSWORD.encode() in file.read_bytes() for file in slm_home.rglob("*") if file.is_file())

    host.kill()
    host.start(PasswordAuthentication="yes")
    until(lambda: host.status.reconnects and host.answers())
    assert len(host.questions) == 1


def test_a_terminal_does_not_echo_the_password_and_may_then_close(host):
    host.authorize()
    host.start(PasswordAuthentication="yes").choose()
    ours, theirs = os.openpty()
    command = [*product_command(), "tunnel", "up"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        shown = bytearray()

        def shows(text):
            shown.extend(os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b"")
            return text in shown

        until(lambda: shows(b"Password for"))
        os.write(ours, f"{PASSWORD}\n".encode())
        until(lambda: shows(b"GPU"))
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0
    assert PASSWORD.encode() not in shown
    assert host.answers()


def test_two_jump_hosts_in_a_row(host, jump):
    blocks = host.client_block(ProxyJump=f"first,{USER}@second") + jump.client_block("first second")
    host.config.write_text(blocks)
    assert_works(host, host.start().up())
    assert jump.log.count("Accepted publickey") == 2
    inspection = until(lambda: host.status.inspection)
    assert (inspection.proxied, inspection.ssh_address) == (True, None)


def test_a_proxy_command(host):
    (host.folder / "net cat.py").write_text(NETCAT)
    host.configure_client(ProxyCommand=f"{sys.executable} '{host.folder}/net cat.py' %h %p")
    status = host.start().up()
    assert_works(host, status)
    assert descendants(status.pid, "net cat.py")


def test_a_proxy_command_that_asks_for_a_password_falls_back(host, jump):
    jump.kill()
    jump.authorize()
    jump.start(PasswordAuthentication="yes")
    host.configure_client(ProxyCommand=f"ssh -F {jump.config} -W %h:%p {ALIAS}")
    assert_works(host, host.start().up(PASSWORD), fallback=True)


def test_a_user_certificate_falls_back_and_says_so(host, cli):
    authority = make_key(host.folder / "authority")
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "me", "-n", USER, f"{host.key}.pub"], check=True)
    host.authorize()
    host.start(TrustedUserCAKeys=f"{authority}.pub").choose()
    done = cli("tunnel", "up")
    assert done.returncode == 0, done.stderr
    assert "through the system's ssh: a key has a certificate" in done.stdout


def test_a_key_exchange_that_paramiko_lacks_falls_back(host):
    host.start(KexAlgorithms="diffie-hellman-group18-sha512")
    assert_works(host, host.up(), fallback=True)


def test_a_key_that_may_only_forward(host):
    host.authorize(host.key, options=f'restrict,port-forwarding,permitopen="127.0.0.1:{host.far_port}",command="false"')
    assert_works(host, host.start().up())
    inspection = until(lambda: host.status.inspection)
    assert (inspection.gpus, inspection.wsl, inspection.listens_on) == (None, None, None)


@either_ssh
def test_a_passphrase_is_asked_for_once_though_a_jump_host_needs_it_too(host, jump, client):
    key = make_key(host.folder / "locked", passphrase=PASSPHRASE)
    for server in (host, jump):
        server.authorize(key)
    host.config.write_text(
        host.client_block(IdentityFile=key, ProxyJump="jump", **client) + jump.client_block("jump", IdentityFile=key)
    )
    assert_works(host, host.start().up(PASSPHRASE), fallback=bool(client))
    assert len(host.questions) == 1
