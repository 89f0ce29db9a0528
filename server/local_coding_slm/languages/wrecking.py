"""Making a test fail on purpose, to learn whether a check with no report runs it. Texts have line feeds alone."""

from collections.abc import Sequence

from local_coding_slm.languages.assertions import Assertions
from local_coding_slm.languages.cases import Case
from local_coding_slm.languages.document import Document, document_of
from local_coding_slm.languages.table import SCRIPTS

MARK = "slm-wrecked"
"""Put together as the statement runs, so a tool that only quotes the code never prints it."""

# Each fails where N is 1, and is harmless where it is 2. A linter sees no difference.
_SAID = '"slm-" + "wrecked"'
_SCRIPT = f'if ("x".length === N) throw new Error({_SAID});'
_C = 'if (sizeof("") == N) { __builtin_trap(); }'
_STATEMENTS = {
    "Python": f'assert len("x") != N, {_SAID}',
    "JavaScript": _SCRIPT,
    "TypeScript": _SCRIPT,
    "Java": f'if ("x".length() == N) throw new AssertionError({_SAID});',
    "Go": f'if len("x") == N {{ panic({_SAID}) }};',
    "Rust": 'assert!("x".len() != N);',
    "C#": f'if ("x".Length == N) throw new System.Exception({_SAID});',
    "C": _C,
    "C++": _C,
    "Kotlin": 'check("x".length != N);',
    "Swift": 'precondition("x".count != N);',
    "Ruby": f'raise({_SAID}) if "x".size == N;',
    "PHP": 'if (strlen("x") === N) { throw new \\Exception("slm-" . "wrecked"); }',
    "shell": "[ 1 -ne N ] || exit 1;",
}


def with_failing(path: str, text: str, cases: Sequence[Case], *, is_armed: bool = True) -> str:
    """With no cases, the file is a script, and fails where it last asserts."""
    document = document_of(path, text)
    if document is None or not document.parts:
        return text
    statement = _STATEMENTS[document.language.name].replace("N", "1" if is_armed else "2")
    assertions = Assertions(document)
    places = {_place(document, assertions, body): body for body in [case.body for case in cases] or [None]}
    for at, body in sorted(places.items(), reverse=True):
        if body and document.language in SCRIPTS and text[body[0]] != "{":
            # An arrow function that is one expression.
            text = f"{text[: body[0]]}{{ {statement} return {text[body[0] : body[1]]}; }}{text[body[1] :]}"
            continue
        starts_line = not text[document.line_start(at) : at].strip()
        gap = f"\n{document.indent_at(at)}" if starts_line else "; " if document.language.name == "Python" else " "
        text = text[:at] + statement + gap + text[at:]
    return text


def _place(document: Document, assertions: Assertions, body: tuple[int, int] | None) -> int:
    """Before the last assertion that no condition guards, since a test may end early. Failing that, at its start."""
    start, end = body or (0, len(document.text))
    tokens = [token for token in document.between(start, end) if token.role not in ("block", "comment")]
    first = tokens[1 if tokens[0].text == "{" and len(tokens) > 1 else 0].start if body else None
    depths = {
        token.start: len(indent)
        for token in assertions.between(start, end)
        if token.text.startswith(("assert", "expect"))
        if not (indent := document.text[document.line_start(token.start) : token.start]).strip()
    }
    depth = min(depths.values(), default=0) if first is None else len(document.indent_at(first))
    unguarded = [at for at in depths if depths[at] == depth]
    return unguarded[-1] if unguarded else document.parts[-1].start if first is None else first
