"""Running `fix` on a project, with a host that answers by the function that it is shown."""

import json
import re
import textwrap
from collections import Counter

from tests.support.covering import run_command
from tests.support.scripted_ollama import prompt_of


def run_fix(root, *arguments, **env):
    """Gives the exit code and the JSON."""
    done = run_command(root, "fix", "--json", *arguments, **env)
    assert done.stdout.startswith("{"), done.stderr
    return done.returncode, json.loads(done.stdout)


def answering(answers):
    """Each word has an answer for each time that a question shows it, and the last is repeated."""
    asked = Counter()

    def reply(chat):
        question = prompt_of(chat).rpartition("```python")[2] if "Types of:" in prompt_of(chat) else prompt_of(chat)
        word = next((word for word in answers if re.search(rf"\b{word}\b", question)), None)
        if word is None:
            return "I cannot say."
        own = [answers[word]] if isinstance(answers[word], str) else answers[word]
        asked[word] += 1
        return f"```\n{textwrap.dedent(own[min(asked[word], len(own)) - 1]).strip()}\n```"

    return reply
