import sys

import pytest

from slm_console.running.runner import open_runner
from slm_console.running.withholding import Mask
from tests.support.saved_patches import write_files

VALUE = "orchid lantern/harbour 42"


def test_values_of_env_files_and_withheld_variables_are_masked(project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "walnut-river")
    files = {
        ".env": "\ufeffH=ledger.internal\r\nexport PASSWORD='pear'\r\nD=true\r\nAPP=billing\r\nH=second.internal",
        "billing/.env.local": "URL=postgres://me:plum%20tree@db/x # note",
        ".env.example": "HOST=example.org",
    }
    write_files(project, files)
    said = "ledger.internal second.internal pear pears walnut-river true billing/a.py plum tree example.org"
    with open_runner(project) as runner:
        run = runner.run(f"echo {said} ${{DEPLOY_TOKEN-unset}}")
        assert "DEPLOY_TOKEN" in runner.withheld
    hidden = "[withheld]"
    assert run.output == f"{hidden} {hidden} {hidden} pears {hidden} true billing/a.py {hidden} example.org unset\n"


@pytest.mark.parametrize(
    "shown", [VALUE, "orchid%20lantern%2Fharbour%2042", "'orchid lan...harbour 42'", "{ a: 'orchid lant…' }"]
)
def test_a_value_is_masked_as_programs_print_it(shown):
    masked = Mask([("NAME", VALUE)], {})(f"wait... got {shown}")
    assert masked.startswith("wait... got ")
    assert not any(word in masked for word in ("orchid", "lant", "harbour"))


def test_output_is_bounded_and_plain(project):
    key = "-----BEGIN PRIVATE" + " KEY-----\\nabc\\n-----END PRIVATE KEY-----"
    flood = f'{sys.executable} -S -c \'print(("x" * 99 + "\\n") * 50000)\''
    with open_runner(project) as runner:
        output = runner.run(f"printf '\\033[31mfirst\\033[0m\\r\\n'; {flood}; printf -- '{key}'").output
    assert output.startswith("first\nxx")
    assert output.endswith("\n[a private key is withheld]")
    assert "bytes are left out" in output
    assert len(output) < 2_200_000
