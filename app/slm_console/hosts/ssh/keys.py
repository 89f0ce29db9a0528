"""Reading key files. cryptography parses them, because paramiko rejects some that ssh-keygen writes."""

import base64
import io
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from paramiko import ECDSAKey, Ed25519Key, PKey, RSAKey
from pydantic import SecretStr


class Locked(Exception):
    """The key needs a passphrase, or another one."""


def load_key(file: Path, passphrase: bytes | None = None) -> PKey | None:
    """None for a key of a kind that paramiko cannot use, such as a FIDO key."""
    try:
        data = file.read_bytes()
        load = serialization.load_ssh_private_key if b"OPENSSH PRIVATE" in data else serialization.load_pem_private_key
        key = load(data, passphrase)
    except TypeError:
        raise Locked from None
    except ValueError:
        if passphrase:
            raise Locked from None
        return None
    except (OSError, UnsupportedAlgorithm):
        return None
    if isinstance(key, rsa.RSAPrivateKey):
        return RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, ed25519.Ed25519PrivateKey):
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
        return Ed25519Key(file_obj=io.StringIO(key.private_bytes(*form).decode()))
    return None


def opens(file: Path, passphrase: SecretStr) -> bool:
    with suppress(Locked):
        return load_key(file, passphrase.get_secret_value().encode()) is not None
    return False


def public_blob(file: Path) -> bytes | None:
    """An IdentityFile may itself be a public key, which picks one of the agent's."""
    with suppress(OSError, ValueError, IndexError):
        public = file if file.suffix == ".pub" else file.with_name(f"{file.name}.pub")
        return base64.b64decode(public.read_bytes().split()[1])
    return None
