"""Every setting: where it is read from, what it may be, and how the user's file is changed."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, ValidationError

from local_coding_slm import PRODUCT
from local_coding_slm.config import env_file
from local_coding_slm.config.env_file import invalid
from local_coding_slm.config.host import AnyCase, HostConfig, Seconds
from local_coding_slm.config.saved_hosts import SavedHost, read_hosts
from local_coding_slm.errors import SlmError
from local_coding_slm.guard.url import check_base_url
from local_coding_slm.storage import locked

Mode = Literal["local-first", "local-only", "premium-only"]
LogLevel = Literal["off", "summary", "full"]

ENVIRONMENT = "the environment"
DEFAULT = "default"
_OF_A_PROFILE = ("SLM_HOST_NAME", "SLM_HOST_KIND", "SLM_MORE_HOSTS", "SLM_BACKEND", "SLM_API_KEY")


@dataclass(frozen=True)
class Folders:
    config: Path
    state: Path
    home: Path | None
    """SLM_HOME, when it is set."""

    @property
    def user_file(self) -> Path:
        return self.config / ".env"

    @property
    def hosts_file(self) -> Path:
        return self.config / "hosts.json"

    @property
    def trial(self) -> Path:
        """The home of `try`."""
        return self.state / "trial"


class Settings(HostConfig):
    """Everything that can be set, the first host in use included."""

    more_hosts: str | None = Field(default=None, alias="SLM_MORE_HOSTS")
    mode: Annotated[Mode, AnyCase] = Field(default="local-first", alias="SLM_MODE")
    escalate_to: Annotated[Literal["premium", "strong"], AnyCase] = Field(default="premium", alias="SLM_ESCALATE_TO")
    repairs: int = Field(default=1, ge=0, le=3, alias="SLM_REPAIRS")
    attempts: int = Field(default=3, ge=1, le=10, alias="SLM_ATTEMPTS")
    warm_up: bool = Field(default=True, alias="SLM_WARM_UP")
    reply_within: Seconds | None = Field(default=None, alias="SLM_REPLY_WITHIN")
    root: str | None = Field(default=None, alias="SLM_ROOT")
    output_dir: str = Field(default=".slm/out", alias="SLM_OUTPUT_DIR")
    log: Annotated[LogLevel, AnyCase] = Field(default="summary", alias="SLM_LOG")

    folders: Folders
    sources: Mapping[str, str]
    """For each key that is set, the environment or the file that set it."""
    others: tuple[SavedHost, ...] = ()
    """The profiles that `more_hosts` names."""

    def attempts_each(self, asked: int | None = None) -> int:
        """For a job's units. `asked` is a command's --attempts."""
        return asked or (self.attempts if self.repairs else 1)

    def each_host(self) -> list["Settings"]:
        """These settings as they hold on each host in use, beginning with the first."""
        return [self, *map(self.on_host, self.others)]

    def on_host(self, host: SavedHost) -> "Settings":
        """These settings with that host alone in use."""
        return self.model_copy(update=host.as_config() | {"more_hosts": None, "others": ()})

    def source(self, key: str) -> str:
        return self.sources.get(key, DEFAULT)

    def by_key(self) -> dict[str, object]:
        return {key: getattr(self, name) for key, name in _FIELD_OF.items()}


_FIELD_OF = {field.alias: name for name, field in Settings.model_fields.items() if field.alias}
KEYS = (*_FIELD_OF, "SLM_HOME")


@dataclass(frozen=True)
class _Source:
    name: str
    values: Mapping[str, str]


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    higher = _higher_sources(environ)
    folders = _folders(higher)
    user = _file_source(folders.user_file)
    settings = _merged([*higher, user], folders)
    if not _same_url(user, settings.base_url):
        # What was saved describes another host than the one that a higher source points at.
        foreign = _OF_A_PROFILE if "SLM_HOST_KIND" in user.values else ("SLM_API_KEY",)
        own = {key: value for key, value in user.values.items() if key not in foreign}
        settings = _merged([*higher, _Source(user.name, own)], folders)
    return _with_profiles(settings)


def _merged(highest_first: list[_Source], folders: Folders) -> Settings:
    values: dict[str, str] = {}
    sources: dict[str, str] = {}
    for source in reversed(highest_first):
        values.update(source.values)
        sources.update(dict.fromkeys(source.values, source.name))
    return _validated(values, sources, folders)


def _with_profiles(settings: Settings) -> Settings:
    """Adds what only the profiles hold: the further hosts, and the first one's key."""
    if not (settings.more_hosts or settings.host_name):
        return settings
    try:
        saved = {host.name: host for host in read_hosts(settings.folders.hosts_file, SavedHost)}
    except SlmError:
        if settings.more_hosts or settings.backend == "openai":
            raise
        return settings  # One Ollama host can be reached without its profile.
    named = [saved[name] for name in re.split(r"[,\s]+", settings.more_hosts or "") if name in saved]
    others = {host.base_url: host for host in named if host.base_url != settings.base_url}
    update: dict[str, object] = {"others": tuple(others.values())}
    if (first := saved.get(settings.host_name or "")) and first.base_url == settings.base_url:
        # A key in the environment may have been exported for another of the hosts.
        anothers = any(host.api_key and host.api_key == settings.api_key for host in saved.values())
        key = first.api_key or (None if anothers else settings.api_key)
        update |= {"only": first.only if settings.more_hosts else None, "way_in": first.way_in, "api_key": key}
        if first.api_key:
            update["sources"] = {**settings.sources, "SLM_API_KEY": str(settings.folders.hosts_file)}
    return settings.model_copy(update=update)


def load_folders(environ: Mapping[str, str] = os.environ) -> Folders:
    """The folders alone, which can be found even when another setting is invalid."""
    return _folders(_higher_sources(environ))


class LiveSettings:
    """The settings as they are now; the files are parsed again only after they change."""

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        self._environ = environ
        folders = load_folders(environ)
        self._files = [path for path in (_named_file(environ), folders.user_file, folders.hosts_file) if path]
        self._stamps = self._stamp_files()
        self._settings = load_settings(environ)

    @property
    def last_valid(self) -> Settings:
        return self._settings

    def current(self) -> Settings:
        stamps = self._stamp_files()
        if stamps != self._stamps:
            self._settings = load_settings(self._environ)
            self._stamps = stamps
        return self._settings

    def _stamp_files(self) -> list[tuple[int, ...]]:
        return [env_file.stamp(path) for path in self._files]


def save_user_settings(changes: Mapping[str, str | None], environ: Mapping[str, str] = os.environ) -> list[str]:
    """Set keys in the user's file (None removes one). Returns a warning for each that is shadowed."""
    higher = _higher_sources(environ)
    folders = _folders(higher)
    path = folders.user_file
    added = {key: value for key, value in changes.items() if value is not None}
    _validated(added, dict.fromkeys(added, "this change"), folders)
    with locked(folders.config / ".env.lock"):
        env_file.rewrite(path, changes)
    shadows = {key: next((source for source in higher if key in source.values), None) for key in added}
    return [
        f"{key} is also set in {source.name}, which wins. Remove it there for this change to take effect."
        for key, source in shadows.items()
        if source and source.values[key] != added[key]
    ]


def _validated(values: Mapping[str, str], sources: Mapping[str, str], folders: Folders) -> Settings:
    try:
        return Settings.model_validate({**values, "folders": folders, "sources": sources})
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise invalid(
            f"{key}, set in {sources[key]}, is not valid: {reason}.", f"Correct or remove {key} there."
        ) from None


def _same_url(source: _Source, base_url: str) -> bool:
    try:
        return check_base_url(source.values.get("OLLAMA_BASE_URL", base_url)).url == base_url
    except ValueError:
        return False


def _higher_sources(environ: Mapping[str, str]) -> list[_Source]:
    sources = [_Source(ENVIRONMENT, _set_values(environ))]
    if path := _named_file(environ):
        sources.append(_file_source(path))
    return sources


def _named_file(environ: Mapping[str, str]) -> Path | None:
    if is_set(named := environ.get("SLM_ENV_FILE", "")):
        path = Path(named).expanduser().absolute()
        if not path.exists():
            raise invalid(f"The env file {path} does not exist.", "Correct --env-file or SLM_ENV_FILE.")
        return path
    source_root = Path(__file__).parents[2]
    in_checkout = source_root.name == "server" and (source_root.parent / "pyproject.toml").is_file()
    return source_root.parent / ".env" if in_checkout else None


def _folders(higher: list[_Source]) -> Folders:
    for source in higher:
        if named := source.values.get("SLM_HOME"):
            # A file's relative path must not depend on which project an IDE starts the server in.
            base = Path.cwd() if source.name == ENVIRONMENT else Path(source.name).parent
            home = base / Path(named).expanduser()
            return Folders(home / "config", home / "state", home)
    folders = platformdirs.PlatformDirs(PRODUCT, appauthor=False)
    return Folders(folders.user_config_path, folders.user_state_path, None)


def _file_source(path: Path) -> _Source:
    return _Source(str(path), _set_values(env_file.read(path)))


def is_set(value: str) -> bool:
    """Clients pass on variables that they could not expand as a literal ${…}."""
    return bool(value.strip()) and not re.search(r"\$\{.*\}", value)


def _set_values(pairs: Mapping[str, str]) -> dict[str, str]:
    return {key: pairs[key].strip() for key in KEYS if is_set(pairs.get(key, ""))}
