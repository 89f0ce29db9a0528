"""Signing up."""

from dataclasses import dataclass
from typing import Protocol


@dataclass
class User:
    email: str
    name: str
    active: bool = True


class Users(Protocol):
    def by_email(self, email: str) -> User | None: ...
    def save(self, user: User) -> None: ...


class Mailer(Protocol):
    def send(self, to: str, subject: str) -> None: ...


class AccountService:
    def __init__(self, users: Users, mailer: Mailer) -> None:
        self._users = users
        self._mailer = mailer

    def register(self, email: str, name: str) -> User:
        email = email.strip().lower()
        if "@" not in email:
            raise ValueError(f"not an email address: {email}")
        known = self._users.by_email(email)
        if known and known.active:
            raise ValueError("that address is taken")
        user = User(email, name)
        self._users.save(user)
        self._mailer.send(email, "Welcome back" if known else "Welcome")
        return user
