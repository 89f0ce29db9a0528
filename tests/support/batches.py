"""Small modules for a batch, and a scripted model that works on whichever it is shown."""

import re

from tests.support.scripted_ollama import Reply, done, token

TASK = "Say above each function what it adds."


def module(number, comment=""):
    return f"{comment}def part_{number}(x):\n    return x + {number}\n"


def write_modules(project, count, folder="src"):
    (project / folder).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        (project / folder / f"m{number:03}.py").write_text(module(number))
    return [f"{folder}/m{number:03}.py" for number in range(count)]


def asked_about(chat):
    """The module's number."""
    return int(re.findall(r"def part_(\d+)", "".join(turn["content"] for turn in chat["messages"]))[-1])


def commenting(chat):
    number = asked_about(chat)
    return f"src/m{number:03}.py\n```python\n{module(number, f'# Adds {number}.' + chr(10))}```"


def writing_tests(chat):
    number = asked_about(chat)
    test = (
        f"from src.m{number:03} import part_{number}\n\n\ndef test_part():\n    assert part_{number}(0) == {number}\n"
    )
    return f"tests/test_m{number:03}.py\n```python\n{test}```"


def held_after(count, gate):
    """A model that answers so many requests, and then waits for the gate."""
    answered = []

    def reply(chat):
        answered.append(chat)
        return commenting(chat) if len(answered) <= count else Reply([gate, token(commenting(chat)), done()])

    return reply
