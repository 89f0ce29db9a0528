"""Sessions that end when they are left idle."""

from collections.abc import Callable


class SessionStore:
    def __init__(self, clock: Callable[[], float], idle_seconds: float = 900) -> None:
        self._clock = clock
        self._idle_seconds = idle_seconds
        self._sessions: dict[str, tuple[str, float]] = {}

    def open(self, session_id: str, user: str) -> None:
        self._sessions[session_id] = user, self._clock()

    def user_of(self, session_id: str) -> str | None:
        if session_id not in self._sessions:
            return None
        user, last_seen = self._sessions.pop(session_id)
        if self._clock() - last_seen > self._idle_seconds:
            return None
        self.open(session_id, user)
        return user
