import json

import pytest

from local_coding_slm.errors import SlmError
from local_coding_slm.tasks.text.schemas import AnswerSchema

DIALECT = "https://json-schema.org/draft/2020-12/schema"
SLOW = "^(a|a)+$"
HOSTILE = "a" * 60 + "!"


def doubling(step):
    levels = {f"d{n}": step({"$ref": f"#/$defs/d{n + 1}"}) for n in range(60)}
    return {"$defs": levels | {"d60": {}}, "$ref": "#/$defs/d0", "unevaluatedProperties": False}


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        ({"type": "nope"}, 1),
        ({"$schema": 5}, 1),
        ({"$ref": "http://127.0.0.1:9/schema.json"}, 1),
        ({"properties": {"a": {"$ref": "file:///schema.json"}}}, 1),
        ({"$ref": "#/missing"}, 1),
        ({"$ref": "#/const", "const": {"$ref": "other.json"}}, 1),
        ({"$ref": "#"}, 1),
        ({"pattern": "("}, 1),
        ({"pattern": "((a{1000}){1000}){1000}"}, 1),
        ({"pattern": SLOW}, HOSTILE),
        ({"items": {"$schema": DIALECT, "pattern": SLOW}}, [HOSTILE]),
        ({"patternProperties": {SLOW: {}}, "additionalProperties": False}, {HOSTILE: 1}),
        (doubling(lambda deeper: {"allOf": [deeper, deeper]}), {}),
    ],
    ids=range(13),
)
@pytest.mark.long
def test_invalid_outward_and_stalling_schemas_are_invalid_input(schema, answer):
    with pytest.raises(SlmError) as refused:
        AnswerSchema(schema).validated(json.dumps(answer))
    assert refused.value.code == "invalid_input"


TREE = {
    "$schema": DIALECT,
    "properties": {"$ref": {"pattern": "^[a-z]+$"}, "kids": {"items": {"$ref": "#"}}},
    "patternProperties": {"^n_": {"type": "integer"}},
    "additionalProperties": False,
}


def test_a_valid_answer_passes_even_in_a_fence():
    text = '{"$ref": "ok", "kids": [{"n_a": 1}]}'
    assert AnswerSchema(TREE).validated(f"```json\n{text}\n```") == text


@pytest.mark.parametrize("answer", ['{"$ref": "NO"}', '{"kids": [{"n_a": "x"}]}', '{"other": 1}', "{", '{"n_a": NaN}'])
def test_an_invalid_answer_is_malformed(answer):
    with pytest.raises(SlmError) as refused:
        AnswerSchema(TREE).validated(answer)
    assert refused.value.code == "malformed_tool_call"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"multipleOf": 0.01}, "19.99", "19.995"),
        ({"multipleOf": 0.5}, "3", "1e999"),
        ({"pattern": r"^\p{L}+$"}, '"é"', '"1"'),
    ],
)
def test_decimal_steps_and_unicode_classes_mean_what_they_say(schema, good, bad):
    assert AnswerSchema(schema).validated(good) == good
    with pytest.raises(SlmError, match="model's answer"):
        AnswerSchema(schema).validated(bad)
