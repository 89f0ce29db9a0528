"""A model server's failures, in this product's codes and words."""

import json
import re
from dataclasses import dataclass

from local_coding_slm.config.host import Backend, HostConfig
from local_coding_slm.errors import Code, SlmError


@dataclass(frozen=True)
class _Words:
    server: str
    start: str
    install: str
    widen: str
    shrink: str


WORDS: dict[Backend, _Words] = {
    "ollama": _Words(
        "Ollama",
        "Start it with `ollama serve`",
        "Run `local-coding-slm pull {tag}`.",
        "raise OLLAMA_NUM_CTX",
        "Use the fast model or lower OLLAMA_NUM_CTX; `local-coding-slm fit` shows what fits.",
    ),
    "openai": _Words(
        "The model server",
        "Start it",
        "Load it there, or set OLLAMA_FAST_MODEL and OLLAMA_STRONG_MODEL (`host edit --fast`) to a model that it has.",
        "start the server with a larger context",
        "Start the server with a smaller model, a smaller context or fewer slots.",
    ),
}


@dataclass(frozen=True)
class _Known:
    wording: str
    code: Code
    message: str
    next_step: str
    quoted: bool = True


_SEND_LESS = "Send fewer or smaller files, or {widen}."
_SEE_LOG = "Try once more; if it happens again, read the server's log on the host."
_LOOPED = "{tag} repeated itself in a loop, and was stopped."
_LOOPS = "Try the strong model or a smaller task, or do the work yourself."
_KNOWN = (
    # First, and not quoted, because it holds the model's own text.
    _Known(
        r"pars\w+ tool call|tool call pars",
        Code.MALFORMED_TOOL_CALL,
        "{tag} wrote a tool call that does not parse.",
        "Try again with a plainer task.",
        quoted=False,
    ),
    _Known(
        r"exceeds? the (available )?context|exceed_context_size|(longer|larger|greater) than the (max )?context"
        r"|maximum (context|model) length|context_length_exceeded"
        r"|trying to keep the first \d+ tokens",
        Code.INPUT_TOO_LARGE,
        "The prompt does not fit the context of {tag}.",
        _SEND_LESS,
    ),
    _Known(
        r"requires more (system|gpu) memory|requires .{1,20} but only .{1,20} available|out.?of.?(device.)?memory"
        r"|(unable|failed) to allocate|(allocation|malloc) failed|(insufficient|not enough) (memory|system resources)",
        Code.OUT_OF_MEMORY,
        "The host has too little memory for {tag}.",
        "{shrink}",
    ),
    _Known(
        r"invalid json schema|invalid format|failed to (parse|compile) grammar|failed to initialize samplers"
        r"|json schema (conversion|error|contains)|grammar error",
        Code.INVALID_INPUT,
        "The host cannot hold {tag} to this JSON schema.",
        "Simplify jsonSchema.",
    ),
    _Known(r"token repeat limit", Code.OUTPUT_LIMIT, _LOOPED, _LOOPS),
    _Known(r"server busy", Code.HOST_BUSY, "The host's own queue is full.", "Try again in a minute."),
    _Known(r"^loading model", Code.HOST_BUSY, "The host is still loading its model.", "Try again in a minute."),
)
_NO_MODEL = re.compile(r"model.* (not found|does not exist)|no models loaded", re.IGNORECASE)


class Crowded(SlmError):
    """llama.cpp's slots share one context by default. When it is full, every request in it fails."""

    def __init__(self) -> None:
        message = "The context that the host's slots share was filled by several requests at once."
        super().__init__(Code.HOST_BUSY, message, "Start the server with a larger -c, or with -np for a part each.")


def looping(tag: str) -> SlmError:
    return SlmError(Code.OUTPUT_LIMIT, _LOOPED.format(tag=tag), _LOOPS)


def truncated(cause: str) -> SlmError:
    return SlmError(Code.STREAM_TRUNCATED, f"The answer broke off: {cause}.", _SEE_LOG)


class Faults:
    def __init__(self, host: HostConfig) -> None:
        self._host, self._words = host, WORDS[host.backend]

    def unreachable(self) -> SlmError:
        cause = f"{self._words.server} does not answer at {self._host.base_url}"
        if self._host.host_kind == "ssh":
            cause += ": the SSH forward is down, or nothing listens behind it"
            next_step = "Run `local-coding-slm tunnel up`."
        elif self._host.host_kind == "external":
            cause += ": the SSH forward that is run by hand is down"
            next_step = "Start it again; `local-coding-slm tunnel status` prints its `ssh -N -L` command."
        else:
            next_step = f"{self._words.start}; `local-coding-slm status` shows the broken hop."
        return SlmError(Code.CONNECTION_FAILURE, f"{cause}.", next_step)

    def not_installed(self, tag: str, more: str = "") -> SlmError:
        message = f"{tag} is not installed on the host.{more}"
        return SlmError(Code.MODEL_NOT_FOUND, message, self._words.install.format(tag=tag))

    def foreign(self, what: str) -> SlmError:
        kind = "Ollama's" if self._host.backend == "ollama" else "that of OpenAI's chat API"
        return SlmError(
            Code.HOST_ERROR,
            f"The host's reply is not {kind}: {what}.",
            "Check that OLLAMA_BASE_URL and any forward lead to the server's port, and that SLM_BACKEND suits it.",
        )

    def prompt_was_cut(self, tag: str) -> SlmError:
        message = f"The host cut the prompt to fit {tag}, so its answer was discarded."
        return SlmError(Code.INPUT_TOO_LARGE, message, _SEND_LESS.format(widen=self._words.widen))

    def from_stream(self, error: object, tag: str) -> SlmError:
        """An error in a stream that began with status 200."""
        said = _words_of(error)
        return self._known(said, tag) or truncated(f"the host said {self.quote(said)}")

    def from_pull(self, error: object, tag: str) -> SlmError:
        return SlmError(
            Code.HOST_ERROR,
            f"{tag} was not downloaded: the host said {self.quote(str(error))}.",
            "Check the tag, and the host's disk space and internet access. Pulling again resumes.",
        )

    def from_status(self, status: int, body: bytes, tag: str) -> SlmError:
        said = _error_text(body)
        if status in (401, 403) and self._host.backend == "openai":
            problem = "refuses the API key" if self._host.api_key else "asks for an API key"
            next_step = "Set SLM_API_KEY, or run `local-coding-slm host edit NAME --ask-key`."
            return SlmError(Code.INVALID_SETTINGS, f"The model server {problem} (HTTP {status}).", next_step)
        if known := self._known(said or "", tag):
            return known
        if status in (429, 503):
            return SlmError(Code.HOST_BUSY, f"The host is too busy (HTTP {status}).", "Try again in a minute.")
        if status == 403 and not body.strip():
            return SlmError(
                Code.HOST_ERROR,
                "Ollama refused the request's Host header (HTTP 403), as it does when it is bound to loopback.",
                "Reach it as 127.0.0.1 through an SSH forward, not through a proxy.",
            )
        if said is None:
            redirect = ", and redirects are not followed" if 300 <= status < 400 else ""
            return self.foreign(f"it answered HTTP {status}{redirect}")
        if status in (400, 404) and tag and _NO_MODEL.search(said):
            return self.not_installed(tag)
        return SlmError(Code.HOST_ERROR, f"{self._words.server} answered HTTP {status}: {self.quote(said)}.", _SEE_LOG)

    def quote(self, said: str) -> str:
        # A server may repeat the key that it was sent.
        if self._host.api_key:
            said = said.replace(self._host.api_key.get_secret_value(), "…")
        return json.dumps(said[:300], ensure_ascii=False)

    def _known(self, said: str, tag: str) -> SlmError | None:
        if "context size has been exceeded" in said.lower():
            return Crowded()
        for row in _KNOWN:
            if re.search(row.wording, said, re.IGNORECASE):
                quoted = f" The host said {self.quote(said)}." if row.quoted else ""
                return SlmError(
                    row.code, row.message.format(tag=tag) + quoted, row.next_step.format(**vars(self._words))
                )
        return None


def _error_text(body: bytes) -> str | None:
    try:
        fields = json.loads(body)
        # Older versions of vLLM put the message at the top.
        return _words_of(fields["error"] if "error" in fields else fields["message"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _words_of(error: object) -> str:
    if isinstance(error, dict) and isinstance(error.get("message"), str):
        kinds = [kind for key in ("type", "code") if isinstance(kind := error.get(key), str)]
        return str(error["message"]) + "".join(f" ({kind})" for kind in kinds)
    return str(error)
