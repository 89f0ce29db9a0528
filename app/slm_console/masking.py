"""Taking what identifies a person or a machine out of text, for screenshots and published reports."""

import getpass
import re
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

_IPV4 = r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)"
_IPV6 = r"(?<!\w)(?:[0-9a-f]{1,4}|(?=::))(?::[0-9a-f]{0,4}){2,7}(?:(?:\.\d{1,3}){3})?(?!\w)"
_ADDRESS = re.compile(f"{_IPV6}|{_IPV4}", re.IGNORECASE)
PRIVATE_HOST = re.compile(
    r"(?<![\w.-])(?:[\w-]+\.)+(?:local|lan|home|internal|intranet|corp|localdomain|home\.arpa|ts\.net)(?![\w-]|\.\w)",
    re.IGNORECASE,
)
# A login or a mail address, which may name a person and a machine that no profile knows.
_LOGIN = re.compile(r"(?<![\w.+%-])[\w.+%-]+@(?:(?:[\w-]+\.)+[a-z]{2,}\b|(?=[\w\[:<]))", re.IGNORECASE)

# The product's own words stay readable, even for a host that is called "local".
_OWN_WORDS = r"local-coding-slm|local-first|local-only|localhost|local_[a-z]+|<(?:name|host(?:-\d+)?|user|address)>"
_ANY_HOME = r"(?:(?<![\w.])/home/|(?:\b[a-z]:)?[\\/]+Users[\\/]+)[^\\/\s:'\"`]+"


def addresses_in(text: str) -> Iterator[tuple[re.Match[str], IPv4Address | IPv6Address]]:
    """Every IP address in a text. Times of day and version numbers that only resemble one are left out."""
    for match in _ADDRESS.finditer(text):
        # A colon after an IPv6 address may be punctuation.
        for candidate in (match[0], match[0].removesuffix(":")):
            with suppress(ValueError):
                yield match, ip_address(candidate)
                break


class Mask:
    """Replaces the given names, this machine's host and user name, logins, non-loopback addresses and home paths.

    Each of `hosts` gets its number, so that they can be told apart.
    """

    def __init__(self, names: Iterable[str], hosts: Sequence[str] = ()) -> None:
        machine = socket.gethostname()
        placeholders = dict.fromkeys(names, "<name>") | dict.fromkeys([machine, machine.partition(".")[0]], "<host>")
        with suppress(KeyError, OSError):
            placeholders[getpass.getuser()] = "<user>"
        placeholders |= {name: f"<host-{number}>" for number, name in enumerate(hosts, 1)}
        # Addresses have their own rule, under which loopback stays.
        words = [name for name in placeholders if name.strip() and not _ADDRESS.fullmatch(name)]
        self._placeholders = {name.lower(): placeholders[name] for name in words}
        homes = "|".join([*_home_patterns(), _ANY_HOME])
        named = "|".join(map(_name_pattern, sorted(words, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(
            rf"(?P<home>{homes})|(?<![^\W_])(?P<own>{_OWN_WORDS})(?![\w.-]*[.-]\w)"
            rf"|(?<![^\W_])(?P<name>{named})(?![^\W_])",
            re.IGNORECASE,
        )

    def __call__(self, text: str) -> str:
        for match, address in reversed(list(addresses_in(text))):
            if not (address.is_loopback or address.is_unspecified):
                text = f"{text[: match.start()]}<address>{text[match.end() :]}"
        text = _LOGIN.sub(self._login, text) if "@" in text else text
        return self._pattern.sub(self._placeholder, PRIVATE_HOST.sub(self._named, text))

    def _login(self, match: re.Match[str]) -> str:
        user, domain = match[0].split("@")
        return f"{self._named(user)}@{domain and self._named(domain)}"

    def _named(self, name: str | re.Match[str]) -> str:
        return self._placeholders.get((name if isinstance(name, str) else name[0]).lower(), "<name>")

    def _placeholder(self, match: re.Match[str]) -> str:
        if match["home"]:
            return "~"
        return match["own"] or self._named(match)


def _name_pattern(name: str) -> str:
    # A host called "gpu" must not mask the last word of "100% GPU".
    return re.escape(name) if len(name) > 3 else f"(?-i:{re.escape(name)})"


def _home_patterns() -> list[str]:
    """The home folder, with either kind of slash, single or doubled as in JSON."""
    with suppress(RuntimeError):
        home = Path.home()
        spellings = {str(path) for path in (home, home.resolve()) if path.parent != path}
        return [r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", path))) + r"(?![\w-])" for path in spellings]
    return []
