import pytest

from slm_console.acceptance import leaks

# Put together here, so that this file holds none of what it tests for.
LAN, TEN, ULA, AT = "192.168" + ".1.20", "10.3" + ".2.106", "fd12" + ":3456::1", "@"


def kinds(text):
    return [kind for _, kind in [*leaks.private_addresses(text), *leaks.email_addresses(text)]]


@pytest.mark.parametrize(
    "text",
    [
        f"http://{LAN}:11434",
        f"The host is {TEN}.",
        f"HOST={TEN}",
        f'if host == "{TEN}":',
        f"ssh op{AT}{TEN}",
        f"address {LAN}/24",
        f"{LAN}/32",
        f"version: {LAN}",
        f'"one\\n{TEN}"',
        "172.16" + ".0.9",
        "100.101" + ".2.3",
        f"http://[{ULA}]:11434",
        f"::ffff:{LAN}",
        f"{LAN}\n# slm: allow",
        f"psql -h{TEN}",
        f"if ip == {TEN}",
        f"http%3A%2F%2F{TEN}%3A11434",
        f"ssh%20op%40{LAN}",
        f'"nvidia-box": "{TEN}"',
    ],
)
def test_a_private_address_is_found(text):
    assert kinds(text) == ["private address"]


@pytest.mark.parametrize(
    "text",
    [
        f"someone{AT}gmail.com",
        f"<First.Last+x{AT}mail.firm.co.uk>.",
        f"a{AT}notexample.com",
        f"op{AT}box.lan",
        f"bob{AT}gmail.com(Bob)",
        f"bob{AT}firm.de(Bob)",
        f"bob{AT}163.com",
    ],
)
def test_an_email_address_is_found(text):
    assert kinds(text) == ["e-mail address"]


@pytest.mark.parametrize(
    "text",
    [
        "10.0.0.0/8, 192.168.1.0/24 and fc00::/7",
        "127.0.0.1, 0.0.0.0, 203.0.113.9, 172.32.0.1 and ::1",
        f"{LAN}  # slm: allow",
        f"nvidia-curand-cu12=={TEN}",
        f'version = "{TEN}"',
        f'"version": "{TEN}"',
        f"v{TEN}",
        f"curand-{TEN}-py3-none-any.whl",
        f"1.{TEN}, {TEN}.7 and 10.0.19041.1",
        "@pytest.mark.parametrize",
        f"+{AT}pytest.fixture",
        f'"\\n{AT}functools.cache\\n"',
        "user@<host>",
        "op@example.com, op@mail.example.org and op@host.test",
        "git@github.com:owner/name.git",
        "actions/checkout@v4.1.0, pkg@1.2.3 and icon@2x.png",
        "aes128-gcm@openssh.com",
        "x@self.weight",
        f"W{AT}x.weight, A{AT}b.dot(Sigma) and x{AT}w.to(device)",
        f"pkg{AT}1.2.3-rc.beta",
        f'"nvidia-curand-cu12": "{TEN}"',
        f"nvidia-curand-cu12            {TEN}",
        f"- libcurand={TEN}=h1",
        f"pip == {TEN}",
    ],
)
def test_a_look_alike_is_no_finding(text):
    assert kinds(text) == []


def test_names_match_whole_and_common_ones_name_nobody():
    names = leaks.telling_names(["rack", "root", "ubuntu", "127.0.0.2"])
    assert names == ["rack"]
    assert [offset for offset, _ in leaks.personal_names_in("bracket RACK racks", names)] == [8]
