import pytest

from slm_console.masking import Mask


@pytest.fixture
def mask(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "desk-7.lan.example")
    monkeypatch.setattr("getpass.getuser", lambda: "operator")
    monkeypatch.setenv("HOME", "/srv/people/op 1")
    return Mask(["rack", "rack-two.example.net", "gpu", "local", "127.0.0.1", "localhost", "", "a.b+c"])


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("ssh operator@rack", "ssh <user>@<name>"),
        ("ada@one.example.org, root@[::1] and nas.lan", "<name>@<name>, <name>@[::1] and <name>"),
        ("RACK-two.example.net:22", "<name>:22"),
        ("on desk-7, that is desk-7.lan.example.", "on <host>, that is <host>."),
        ("id_rack.pub on gpu, local and a.b+c", "id_<name>.pub on <name>, <name> and <name>"),
        ("http://192.168.1.20:11434", "http://<address>:11434"),  # slm: allow
        ("at 203.0.113.9.", "at <address>."),
        ("http://[2001:db8::7]:11434", "http://[<address>]:11434"),
        ("2001:db8::7: refused", "<address> refused"),
        ("from ::ffff:203.0.113.9", "from <address>"),
        ("/srv/people/op 1/.ssh/config", "~/.ssh/config"),
        ("/home/other/.ssh and /Users/other/x", "~/.ssh and ~/x"),
        (r"C:\Users\other\AppData", r"~\AppData"),
    ],
)
def test_what_identifies_is_replaced(mask, text, masked):
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:11434, [::1]:11434, localhost, 0.0.0.0:11434 and [::]:11434",
        "Ollama 0.24.0 at 19:26:58, build 1.2.3.4.5",
        "bracket, racks, aXb+c and 100% GPU",
        "local-coding-slm called local_generate_tests in local-first mode",
        "qwen3.5:9b and tests/a.py::test_add",
    ],
)
def test_everything_else_stays(mask, text):
    assert mask(text) == text


def test_a_home_at_the_root_of_the_disk_masks_no_slash(monkeypatch):
    monkeypatch.setenv("HOME", "/")
    assert Mask([])("/etc/hosts") == "/etc/hosts"
