import sysconfig
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from local_coding_slm.errors import SlmError
from local_coding_slm.guard.secrets import find_secret
from local_coding_slm.guard.withholding import MARK, StandIns, masked
from tests.support.config_files import CONFIG_FILES


@pytest.mark.parametrize("path", CONFIG_FILES)
def test_the_value_goes_and_all_else_stays(path):
    for value in ("sunshine", "Tr0ub4dor!x", "correct-horse-battery", "48151623", "$uper+S3cret"):
        for newline in ("\n", "\r\n"):
            form = CONFIG_FILES[path].replace("\n", newline)
            shown = masked(path, form.replace("§", value))
            assert shown == form.replace("§", MARK)
            assert (masked(path, shown), find_secret(shown)) == (shown, None)


@pytest.mark.parametrize(
    ("path", "form", "value"),
    [
        ("a.yml", "password: §\n", "correct horse battery"),
        ("a.yml", "user: postgres\npassword: §\n", "postgres"),
        ("a.yml", "password: '§'\n", "it''s #1"),
        ("a.yml", "password: §\ntest: [check, §]\n", "Tr0ub4dor"),
        ("a.yml", "url: amqp://app:§@mq/\n", "p@ss:word"),
        ("a.json", '{"password": "§"}', 'a\\"b'),
        ("a.properties", "password=§\n", "a;b&c=d#e"),
        ("wp-config.php", "define('NONCE_SALT', '§');", "r7|Kq+ 2x;Vb<9d}Lw@3m^Zt~5h-Pn(8c"),
        ("app.log", "10:00:01 login user=ann password=§ ok\n", "Tr0ub4dor"),
    ],
)
def test_an_awkward_value_goes_whole(path, form, value):
    assert masked(path, form.replace("§", value)) == form.replace("§", MARK)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.yml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nsecret: <%= ENV['S'] %>\npassword:\nb: 1\n"),
        ("a.yml", "password_file: /run/secrets/db\nmax_tokens: 4096\npassword_min_length: 12\nid-token: write\n"),
        ("a.yml", "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password\n"),
        ("a.yml", "secrets:\n  - db_password\npassword:\n  type: string\n"),
        ("locales/en.yml", "password: Password\nforgot_password: Forgot your password?\n"),
        ("a.py", 'password = other\ndef f(password: str, token=None): ...\nfields = ("password", "email")\n'),
        ("a.py", 'PASSWORD = "password"\ntoken = "operator"\ninput("Password: ", "x")\nf"{user}:{password}"\n'),
    ],
)
def test_what_only_speaks_of_a_secret_stays(path, text):
    assert masked(path, text) == text


@given(st.sampled_from(sorted(CONFIG_FILES)), st.text("ab1 '\"\\$#_", min_size=1), st.sampled_from(["", "withheld_1"]))
def test_stand_ins_give_the_very_text_back(path, value, more):
    text = CONFIG_FILES[path].replace("§", value) + more
    stand_ins = StandIns([(path, text)])
    assert stand_ins.restore(stand_ins.hide(text)) == text


def test_a_value_returns_wherever_it_is_safe_and_no_stand_in_ever_passes():
    stand_ins = StandIns([("a.py", 'password = "sunshine"\nsecret = "it\'s"\nweather = "sunshine"\n')])
    assert stand_ins.hide('1 | password = "sunshine"') == '1 | password = "WITHHELD_00001"'
    assert stand_ins.restore("pw = 'withheld_00001'") == "pw = 'sunshine'"
    for answer in ("secret = 'WITHHELD_00002'", 'password = "WITHHELD_1"', 'password = "WITHHELD_00003"'):
        with pytest.raises(SlmError, match="discarded"):
            stand_ins.restore(answer)


def test_a_value_stays_hidden_in_an_answer_that_is_sent_back_and_in_a_checks_output():
    stand_ins = StandIns([("a.py", 'password = "sunshine"\nsecret = "Tr0ub4dor"\n')])
    answer = "log_in('WITHHELD_00001', again='WITHHELD_00001')"
    assert stand_ins.hide(stand_ins.restore(answer)) == answer
    assert stand_ins.hide("E  no access with Tr0ub4dor") == "E  no access with WITHHELD_00002"


def test_next_to_nothing_is_withheld_from_code_about_logins():
    root = Path(sysconfig.get_path("stdlib"))
    names = ["ftplib.py", "getpass.py", "imaplib.py", "netrc.py", "smtplib.py", "tokenize.py", "urllib/request.py"]
    assert sum(masked(name, (root / name).read_text(encoding="utf-8")).count(MARK) for name in names) <= 5
