"""Bytes as text, and the encoding that gives the same bytes back."""

import codecs
import tokenize
from contextlib import suppress
from typing import NamedTuple

BOM = "\ufeff"
_UNDECLARED = ["utf_8", "utf_16", "cp1252"]
_SPELT = "_spelling_"


class Decoded(NamedTuple):
    text: str
    """Exact, with its byte order mark and line endings."""
    encoding: str


def decoded(data: bytes, path: str = "") -> Decoded:
    """Python is read as Python reads it. Raises ValueError, with words that follow the file's name."""
    encoding = _declared(data) if is_python(path) else _undeclared(data)
    try:
        text = data.decode(encoding)
        text.encode()
    except (UnicodeError, LookupError):
        raise ValueError(f"is not text in {encoding}, as which Python reads it") from None
    return Decoded(text, encoding if text.encode(encoding, "replace") == data else _as_spelt(data, encoding))


def is_python(path: str) -> bool:
    return path.lower().endswith((".py", ".pyi", ".pyw"))


def declared_in(path: str, text: str) -> str:
    """What a new file is to be written in."""
    with suppress(ValueError, LookupError):
        if is_python(path):
            return decoded(text.encode("ascii", "ignore"), path).encoding
    return "utf-8"


def plain_name(encoding: str) -> str:
    return encoding.partition(_SPELT)[0]


def _declared(data: bytes) -> str:
    try:
        return tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)[0].removesuffix("-sig")
    except SyntaxError as error:
        raise ValueError(f"is not UTF-8, and has no coding line that Python accepts ({error.msg})") from None


def _undeclared(data: bytes) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_UNDECLARED, threshold=100, preemptive_behaviour=False)
    # Not `.best()`: its scoring takes some valid UTF-8 for Windows-1252.
    if (found := min((each.encoding for each in readings), key=_UNDECLARED.index, default=None)) is None:
        raise ValueError("is not text in UTF-8, UTF-16 or Windows-1252")
    utf_16 = "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    return {"utf_8": "utf-8", "utf_16": utf_16}.get(found, found)


def _as_spelt(data: bytes, encoding: str) -> str:
    """cp932 and its like have two codes for some characters, and Python writes the one that Windows does not.

    The name of the encoding then lists the codes that this file uses, so that `str.encode` needs nothing more.
    """
    decoder, start, codes = codecs.getincrementaldecoder(encoding)("replace"), 0, set()
    for end in range(1, len(data) + 1):
        if character := decoder.decode(data[end - 1 : end]):
            if len(character) == 1 and character.encode(encoding, "replace") != data[start:end]:
                codes.add(data[start:end].hex())
            start = end
    return f"{encoding}{_SPELT}{'_'.join(sorted(codes))}" if codes else encoding


def _spelling_codec(name: str) -> codecs.CodecInfo | None:
    encoding, _, listed = name.partition(_SPELT)
    if not listed:
        return None
    codes = {code.decode(encoding, "replace"): code for code in map(bytes.fromhex, listed.split("_"))}

    def encode(text: str, errors: str = "strict") -> tuple[bytes, int]:
        return b"".join(codes.get(character) or character.encode(encoding, errors) for character in text), len(text)

    return codecs.CodecInfo(encode, codecs.lookup(encoding).decode, name=name)


codecs.register(_spelling_codec)
