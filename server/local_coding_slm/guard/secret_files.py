"""Files that hold secrets by their very name."""

import re

_TEMPLATE = re.compile(r"[._-](example|sample|template|tmpl|dist|defaults?|schema)(\.|$)")
_SOURCE_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|md)$")
_ENV_FILE = re.compile(r"(^|/)\.env(rc|[._-][^/]*)?$|\.env$")
_KINDS = (
    ("key file", r"\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|gpg)$"),
    ("key file", r"(^|/)(id_(rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key)(\.(bak|old|txt))?$"),
    ("credential file", r"(^|/)(\.ssh|\.gnupg|\.aws)/|(^|/)(\.kube/config|\.docker/config\.json|\.codex/auth\.json)$"),
    (
        "credential file",
        r"(^|/)([._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|my\.cnf|s3cfg))$",
    ),
    ("credential file", r"(^|/)(\.?credentials|kubeconfig)$|\.(tfstate(\.backup)?|tfvars)$"),
    (
        "credential file",
        r"(^|[/._-])(?<!external-)(?<!sealed-)(credentials|secrets?)\.(json|ya?ml|toml|ini|csv|xml|properties)$",
    ),
    ("credential file", r"(^|/)(service[-_]?account|client_secret)[^/]*\.json$"),
)


def is_template(path: str) -> bool:
    """`.env.example` and its like."""
    return bool(_TEMPLATE.search(_normal(path).rpartition("/")[2]))


def secret_file_kind(path: str) -> str | None:
    name = _normal(path)
    if is_template(name):
        return None
    if _ENV_FILE.search(name) and not _SOURCE_CODE.search(name):
        return "env file"
    return next((kind for kind, pattern in _KINDS if re.search(pattern, name)), None)


def _normal(path: str) -> str:
    # Windows ignores case, and trailing dots and spaces; editors keep backups under a tilde.
    return path.replace("\\", "/").lower().rstrip(". ~")
