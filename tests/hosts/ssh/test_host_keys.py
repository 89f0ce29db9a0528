"""known_hosts, against real OpenSSH."""

import subprocess

import pytest

from tests.support.sshd import ALIAS, make_key, public

pytestmark = pytest.mark.long

either_ssh = pytest.mark.parametrize("client", [{}, {"BindAddress": "127.0.0.1"}], ids=["paramiko", "system"])


def fingerprint(key):
    return subprocess.check_output(["ssh-keygen", "-lf", key], text=True).split()[1]


@either_ssh
def test_a_new_key_is_shown_and_needs_a_yes(host, client):
    other = public(make_key(host.folder / "other"))
    before = f"# mine\n@cert-authority *.example.org {other}\n@revoked * {other}\nold.example.org  {other}\n"
    host.known_hosts.write_text(before)
    host.configure_client(HashKnownHosts="yes", **client)

    declined = host.start().up()
    assert declined.state == "failed"
    assert fingerprint(host.host_key) in host.questions[0].prompt
    assert fingerprint(host.host_key) in declined.fault.message
    assert host.known_hosts.read_text() == before
    assert "Accepted" not in host.log

    assert host.up("yes").state == "up"
    assert host.known_hosts.read_text().startswith(f"{before}|1|")
    plain_ssh = ["ssh", "-F", host.config, "-o", "StrictHostKeyChecking=yes", ALIAS, "true"]
    assert subprocess.run(plain_ssh).returncode == 0


def test_a_key_is_appended_after_a_last_line_that_has_no_end(host):
    host.known_hosts.write_text("# mine")
    host.configure_client(StrictHostKeyChecking="accept-new")
    assert host.start().up().state == "up"
    assert host.known_hosts.read_text() == f"# mine\n{host.name} {public(host.host_key)}\n"


def test_a_hashed_file_in_a_folder_with_a_space_and_a_host_key_alias(host):
    (host.folder / "my files").mkdir()
    listed = host.folder / "my files" / "known"
    listed.write_text(f"downstairs-box {public(host.host_key)}\n")
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", listed], check=True, capture_output=True)
    host.configure_client(UserKnownHostsFile=f'{host.folder}/absent "{listed}"', HostKeyAlias="downstairs-box")
    status = host.start().up()
    assert (status.state, status.fallback, host.questions) == ("up", None, [])


def test_the_kind_of_key_that_is_known_is_asked_for(host):
    rsa = make_key(host.folder / "host_rsa", "rsa")
    host.known_hosts.write_text(f"[127.0.0.?]:* {public(rsa)}\n")
    status = host.start(f"HostKey {rsa}").up()
    assert (status.state, host.questions) == ("up", [])


@either_ssh
def test_a_changed_key_is_refused_whatever_ssh_config_says(host, client):
    host.known_hosts.write_text(f"{host.name} {public(make_key(host.folder / 'old'))}\n")
    host.configure_client(StrictHostKeyChecking="no", **client)
    status = host.start().up("yes", keep_trying=True)
    assert (status.state, status.fault.hop, host.questions) == ("failed", "SSH", [])
    assert f"has changed, to {fingerprint(host.host_key)}" in status.fault.message
    assert "ssh-keygen -R" in status.fault.fix
    assert "Accepted" not in host.log


@either_ssh
def test_a_revoked_key_is_refused_although_it_is_listed(host, client):
    host.known_hosts.write_text(f"{host.name} {public(host.host_key)}\n@revoked * {public(host.host_key)}\n")
    host.configure_client(**client)
    status = host.start().up("yes", keep_trying=True)
    assert status.state == "failed"
    assert "revoked" in status.fault.message
    assert "Accepted" not in host.log


def test_strict_checking_admits_no_new_key(host):
    host.known_hosts.write_text("")
    host.configure_client(StrictHostKeyChecking="yes")
    assert "admits no new key" in host.start().up("yes").fault.message
    assert host.questions == []


def test_a_host_certificate_falls_back(host):
    authority = make_key(host.folder / "authority")
    sign = ["ssh-keygen", "-q", "-s", authority, "-h", "-I", "box", "-n", "127.0.0.1", f"{host.host_key}.pub"]
    subprocess.run(sign, check=True)
    host.known_hosts.write_text(f"@cert-authority * {public(authority)}\n")
    status = host.start(HostCertificate=f"{host.host_key}-cert.pub").up()
    assert (status.state, host.questions) == ("up", [])
    assert "certificate authority" in status.fallback
    assert host.answers()
