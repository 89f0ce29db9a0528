import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slm_console.clients import jsonc

AWKWARD = st.text(alphabet='a/*,}]{"\\\n é', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=8,
)
GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", ' // a "comment", }\n', "/* { \n */", "\n  /**/ "])


def as_people_write_it(value, draw):
    if not isinstance(value, dict | list):
        return draw(GAPS) + json.dumps(value) + draw(GAPS)
    if isinstance(value, dict):
        parts = [f"{as_people_write_it(key, draw)}:{as_people_write_it(item, draw)}" for key, item in value.items()]
    else:
        parts = [as_people_write_it(item, draw) for item in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    comma = draw(st.sampled_from(["", ","])) if parts else ""
    return draw(GAPS) + opening + ",".join(parts) + comma + draw(GAPS) + closing + draw(GAPS)


@given(st.dictionaries(AWKWARD, VALUES, max_size=3), st.dictionaries(AWKWARD, VALUES, max_size=3), st.data())
def test_a_new_member_is_one_insertion_and_nothing_else_changes(top, servers, data):
    text = as_people_write_it({**top, "servers": servers}, data.draw)

    after = jsonc.with_value(text, ["servers", "new"], {"args": ["x"]})

    assert jsonc.loads(after) == {**top, "servers": {**servers, "new": {"args": ["x"]}}}
    added = len(after) - len(text)
    assert any(after[:at] + after[at + added :] == text for at in range(len(text)))


def test_plain_json_stays_plain_and_keeps_its_indentation():
    text = '{\r\n\t"servers": {\r\n\t\t"a": 1\r\n\t}\r\n}'
    expected = '{\r\n\t"servers": {\r\n\t\t"b": {\r\n\t\t\t"c": [2]\r\n\t\t},\r\n\t\t"a": 1\r\n\t}\r\n}'
    assert jsonc.with_value(text, ["servers", "b"], {"c": [2]}) == expected


def test_of_a_key_given_twice_the_one_that_counts_is_changed():
    assert jsonc.with_value('{"a": 1, "a": 2}', ["a"], 3) == '{"a": 1, "a": 3}'


@pytest.mark.parametrize(("text", "line"), [('/* a\nb */\n{"a": 1\n"b": 2}', 4), ("{,}", 1), ("{\n/* open", 2)])
def test_an_error_has_the_line_of_the_text_as_given(text, line):
    with pytest.raises(json.JSONDecodeError) as raised:
        jsonc.loads(text)
    assert raised.value.lineno == line
