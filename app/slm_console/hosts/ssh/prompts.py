"""Questions during a login. Answers are kept in memory only, so that a reconnect need not ask again."""

import re
from collections.abc import Callable
from pathlib import Path

from pydantic import SecretStr

from slm_console.hosts.forward.status import Question
from slm_console.hosts.ssh.keys import opens

# A one-time code must not be sent twice.
_REUSABLE = re.compile(r"^(?!.*(one-time|otp)).*pass(word|phrase)", re.IGNORECASE | re.DOTALL)
# As this product asks, and as the system's ssh does.
_KEY_FILE = re.compile(r"passphrase for (?:the key (.+) \(leave|key '(.+)':)", re.IGNORECASE)


class Prompts:
    def __init__(self, ask: Callable[[Question], SecretStr | None]) -> None:
        self._ask = ask
        self._kept: dict[Question, SecretStr] = {}
        self._passphrases: dict[Path, SecretStr] = {}
        """One login may need a key again: behind a jump host, and when the system's ssh takes over."""
        self._asked: set[Question] = set()
        self.accepted_keys: dict[str, bytes] = {}
        """Host keys by name, for when known_hosts cannot keep them."""
        self.unanswered = False

    def begin_login(self) -> None:
        self._asked.clear()
        self.unanswered = False

    def secret(self, prompt: str) -> SecretStr | None:
        named = _KEY_FILE.search(prompt)
        if named is None:
            return self._answer(prompt)
        file = Path(named[1] or named[2])
        if file in self._passphrases and opens(file, self._passphrases[file]):
            return self._passphrases[file]
        if answer := self._answer(prompt):
            self._passphrases[file] = answer
        return answer

    def _answer(self, prompt: str) -> SecretStr | None:
        question = Question("secret", prompt.strip())
        if question in self._asked:
            # The same question twice in one login means that the answer was wrong.
            self._kept.pop(question, None)
            answer = self._ask(Question("secret", f"That was not accepted. {question.prompt}"))
        else:
            self._asked.add(question)
            answer = self._kept[question] if question in self._kept else self._ask(question)
            self.unanswered |= answer is None
        if answer is not None and _REUSABLE.match(prompt):
            self._kept[question] = answer
        return answer

    def accepts_key(self, host: str, kind: str, fingerprint: str) -> bool:
        question = Question("host_key", f"The host {host} is new. Its {kind} key has the fingerprint\n{fingerprint}")
        answer = self._kept.get(question) or self._ask(question)
        if answer is None or answer.get_secret_value() != "yes":
            return False
        self._kept[question] = answer
        return True
