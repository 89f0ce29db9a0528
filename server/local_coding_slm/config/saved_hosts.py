"""The file of host profiles, as far as a server needs it: to reach the hosts in use."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from local_coding_slm.config.host import ApiKey, Backend, HostKind, HostModels, Slots, Tier, Url
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.storage import read_versioned

FORMAT = 2
FORWARD_PORT = 11436
OLLAMA_PORT = 11434
Port = Annotated[int, Field(ge=1, le=65535)]
_NAME_RULE = "it must be 1 to 40 letters, digits, dots, dashes or underscores, starting with a letter or digit"
_FIELD_WORDS = {"ssh": "SSH destination", "url": "URL", "num_ctx": "context", "vram_gib": "VRAM", "api_key": "API key"}


class SavedHost(HostModels):
    model_config = ConfigDict(validate_by_name=True, validate_by_alias=False)

    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$")
    kind: HostKind
    ssh: str | None = None
    ssh_config: str | None = None
    local_port: Port = FORWARD_PORT
    remote_port: Port = OLLAMA_PORT
    url: Url | None = None
    """Set for this machine and the LAN. `base_url` serves every kind."""
    backend: Backend = "ollama"
    slots: Slots | None = None
    only: Tier | None = None
    api_key: ApiKey | None = Field(default=None, exclude=True)

    @property
    def base_url(self) -> str:
        return self.url or f"http://127.0.0.1:{self.local_port}"

    @property
    def way_in(self) -> str | None:
        return self.ssh and f"{self.ssh} {self.ssh_config} {self.remote_port}"

    def as_config(self) -> dict[str, Any]:
        """The fields of a HostConfig that it decides."""
        same = ("fast_model", "strong_model", "num_ctx", "base_url", "backend", "only", "api_key", "way_in")
        renamed = {"host_name": self.name, "host_kind": self.kind, "host_slots": self.slots or 1}
        return {name: getattr(self, name) for name in same} | renamed


class _File(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format: int = Field(ge=1)
    hosts: list[dict[str, Any]]


_Host = TypeVar("_Host", bound=SavedHost)


def read_hosts(path: Path, shape: type[_Host]) -> list[_Host]:
    try:
        return [shape.model_validate(host) for host in _File.model_validate(read_versioned(path, FORMAT)).hosts]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, RecursionError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else f"{error}."
        message = f"{path} cannot be read. {cause}"
        raise SlmError(Code.INVALID_SETTINGS, message, "Correct the file, or move it away.") from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "host")
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should").partition(", unable")[0]
    if problem["type"] == "string_pattern_mismatch":
        reason = _NAME_RULE
    return f"The {_FIELD_WORDS.get(field, field.replace('_', ' '))} is not valid: {reason}."
