"""Finding private addresses, e-mail addresses and personal names in a text, and telling them from look-alikes.

A version is told by what stands beside it: `==`, `v`, the word "version" or a CUDA library's name. After any other
name it counts as an address. A whole range, such as 192.168.1.0/24, is no finding.
"""

import re
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, IPv6Address, ip_network

from local_coding_slm.guard.url import is_private
from slm_console.masking import PRIVATE_HOST, addresses_in

ALLOW_MARKER = "slm: allow"
Hits = Iterator[tuple[int, str]]

_BEFORE_VERSION = re.compile(
    r"(?:[a-z^~]|[\w\]] ?[=<>~!]= ?|(?:version|release|build)_*[\s\"'=:>(]{1,6}|\bver\.? "
    # A name and a number look like a line of a hosts file, so the libraries with such versions are named.
    r"|(?:cu(?:rand|fft|solver|sparse|blas|dnn)|tensorrt|nvinfer)[\w-]*[ \t\"'|:=]+)\Z",
    re.IGNORECASE,
)
# A short option, or a comparison with something that is named as an address.
_BEFORE_ADDRESS = re.compile(r"(?:(?<![\w-])-[a-z]+|(?<![a-z])(?:ip|host|hostname|addr|address) ?[=!]= ?)\Z", re.I)
_AFTER_VERSION = re.compile(r"[a-z+]|-(?:py|cp|rc|alpha|beta)|\.(?:tar|whl|zip|jar|dist-info|post|dev)", re.IGNORECASE)
_ESCAPE = re.compile(r"\\[nrt]\Z")
_ENCODED_DELIMITER = re.compile(r"%(?:2[02CF]|3[AD]|40|5[BD])", re.IGNORECASE)
_PREFIX_LENGTH = re.compile(r"/(\d{1,3})(?!\w)")

EMAIL = re.compile(r"(?<![\w.%+-])(?P<user>[\w.%+-]+)@(?P<domain>(?:[a-z0-9-]+\.)+[a-z]{2,})(?![\w-]|\.\w)", re.I)
_NOT_MAIL_DOMAIN = re.compile(
    # Reserved for examples; the suffixes of SSH algorithm names; file names such as icon@2x.png; a matrix product;
    # a package's version.
    r"(?:^|\.)(?:example\.(?:com|org|net)|example|test|invalid|localhost|openssh\.com|libssh\.org"
    r"|png|jpe?g|gif|svg|webp|js|css|json|ya?ml|toml|txt|service|socket|timer|patch|tgz"
    r"|weights?|bias|grad|shape)$|^(?:self|np|torch|v?\d+\.\d+)\.",
    re.IGNORECASE,
)
# Before a bracket it is a call, as in x@w.to(device), unless it ends as only an address or a person's name does.
_MAIL_BEFORE_BRACKET = re.compile(r"\.(?:(?i:com|org|edu|gov)\(|(?:net|[a-z]{2})\([A-Z][a-z])")

_URL_HOST = re.compile(
    # After a scheme, or as Ollama's setting, which needs none; either way perhaps as a variable's default.
    r"(?:\bhttps?:(?:\\?/){2}(?:[^/\s\"'@]*@)?|\bOLLAMA_(?:BASE_URL|HOST)[\"']?\s*(?::\s*[\"']|=\s*[\"']?))"
    r"(?:\$\{\w+:?[-=])*([\w.-]++)(?!:\\?/)"
    rf"|({PRIVATE_HOST.pattern})\}}?:\d",
    re.IGNORECASE,
)

# Common account and host names identify nobody, and occur in any repository.
_COMMON_NAMES = frozenset(
    {"admin", "administrator", "debian", "default", "desktop", "dev", "git", "gpu", "halo", "home", "host", "lan"}
    | {"linux", "local", "localhost", "ollama", "pi", "remote", "root", "server", "test", "ubuntu", "user", "wsl"}
)


def private_addresses(text: str) -> Hits:
    for match, address in addresses_in(_ENCODED_DELIMITER.sub("   ", text)):
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        if is_private(address) and not (_is_version(match, address) or _is_range(match) or _is_allowed(match)):
            yield match.start(), "private address"


def email_addresses(text: str) -> Hits:
    for match in EMAIL.finditer(text):
        # A decorator can follow a diff's sign, or an escaped line break in a string.
        user = match["user"][1:] if text[match.start() - 1 : match.start()] == "\\" else match["user"]
        is_mail = user.strip("+-.") not in ("", "git") and not _NOT_MAIL_DOMAIN.search(match["domain"])
        ending = text.rindex(".", 0, match.end())
        is_call = text.startswith("(", match.end()) and not _MAIL_BEFORE_BRACKET.match(text, ending)
        if is_mail and not (is_call or _is_allowed(match)):
            yield match.start(), "e-mail address"


def private_urls(text: str) -> Hits:
    yield from private_addresses(text)
    for match in _URL_HOST.finditer(text):
        host = (match[1] or match[2]).lower()
        if (PRIVATE_HOST.fullmatch(host) or ("." not in host and host != "localhost")) and not _is_allowed(match):
            yield match.start(), "URL of a private host"


def telling_names(names: Iterable[str]) -> list[str]:
    """Those that point at a person or a machine. Loopback addresses do not."""
    return [
        name
        for name in names
        if len(name) > 1
        and name.lower() not in _COMMON_NAMES
        and not any(address.is_loopback for _, address in addresses_in(name))
    ]


def personal_names_in(text: str, names: Iterable[str]) -> Hits:
    for name in names:
        for match in re.finditer(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text, re.IGNORECASE):
            if not _is_allowed(match):
                yield match.start(), "one of your SSH host or user names"


def _is_version(match: re.Match[str], address: IPv4Address | IPv6Address) -> bool:
    """Of the private ranges, only those that begin with 10 and 100 are also the versions of real programs."""
    before = _ESCAPE.sub(" ", match.string[max(match.start() - 80, 0) : match.start()])
    if not str(address).startswith("10") or _BEFORE_ADDRESS.search(before):
        return False
    return bool(_BEFORE_VERSION.search(before) or _AFTER_VERSION.match(match.string, match.end()))


def _is_range(match: re.Match[str]) -> bool:
    length = _PREFIX_LENGTH.match(match.string, match.end())
    try:
        return length is not None and ip_network(match[0] + length[0]).num_addresses > 1
    except ValueError:
        return False


def _is_allowed(match: re.Match[str]) -> bool:
    text = match.string
    end = text.find("\n", match.end())
    return text.find(ALLOW_MARKER, text.rfind("\n", 0, match.start()) + 1, len(text) if end < 0 else end) >= 0
