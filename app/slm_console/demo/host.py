"""The trial's Ollama: on a port, a home and a model store of its own."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs
from filelock import FileLock

from local_coding_slm import PRODUCT
from local_coding_slm.errors import Code, SlmError
from local_coding_slm.storage import private_dir
from slm_console.demo.downloads import Say, download_weights, ensure_ollama, require
from slm_console.processes import free_port

TRIAL_MODEL = "smollm2-trial:360m"
_TRAINED_CONTEXT = 8192
_PRE_TOKENIZER = "smollm"
_START_SECONDS = 60
_MODELFILE = '''\
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_start|>
PARAMETER stop <|im_end|>
'''


@dataclass(frozen=True)
class TrialHost:
    url: str
    model: str
    program: Path
    environment: Mapping[str, str]
    """Under which `program` talks to this host."""
    log: Path
    keeper_pid: int

    @property
    def settings(self) -> dict[str, str]:
        return {
            "OLLAMA_BASE_URL": self.url,
            "OLLAMA_FAST_MODEL": self.model,
            "OLLAMA_STRONG_MODEL": self.model,
            "OLLAMA_NUM_CTX": str(_TRAINED_CONTEXT),
            "OLLAMA_ALLOW_UNOFFICIAL_TAGS": "1",
            "SLM_FAST_TIMEOUT": "300",
        }

    @property
    def weights(self) -> Path:
        """The model's GGUF file."""
        return Path(re.findall(r"^FROM (.+)", self.run("show", self.model, "--modelfile"), re.MULTILINE)[0].strip())

    def run(self, *arguments: str | Path) -> str:
        """Run Ollama's own command line against this host."""
        return _output_of([self.program, *arguments], f"`ollama {arguments[0]}`", self.environment)


def _output_of(command: list[str | Path], what: str, environment: Mapping[str, str]) -> str:
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        message = f"{what} failed: {done.stderr[-300:].strip()}"
        raise SlmError(Code.HOST_ERROR, message, "Check the free disk space, then try again.")
    return done.stdout


def trial_cache() -> Path:
    return private_dir(platformdirs.user_cache_path(PRODUCT, appauthor=False) / "trial")


@contextmanager
def running_trial_host(say: Say = lambda _: None, *, threads: int | None = None) -> Iterator[TrialHost]:
    """`threads` limits the model's CPU threads: on a busy machine one is faster than several."""
    cache = trial_cache()
    with ExitStack() as stack:
        with FileLock(cache / "setup.lock"):
            host = stack.enter_context(_serving(ensure_ollama(cache, say), cache))
            if not _has(host, TRIAL_MODEL):
                _import_model(host, cache / "weights", say)
            _mend_pre_tokenizer(host, say)
            if threads:
                host = _limited(host, threads)
        yield host


def _has(host: TrialHost, model: str) -> bool:
    return model in host.run("list").split()


def _import_model(host: TrialHost, weights: Path, say: Say) -> None:
    download_weights(weights, say)
    say("Converting the model for Ollama. This happens once, and takes about a minute.")
    (weights / "Modelfile").write_text(f"FROM .\n{_MODELFILE}", encoding="utf-8", newline="\n")
    host.run("create", TRIAL_MODEL, "-q", "q8_0", "-f", weights / "Modelfile")
    shutil.rmtree(weights)


def _mend_pre_tokenizer(host: TrialHost, say: Say) -> None:
    """Ollama's import marks SmolLM2's pre-tokenizer as `default`, under which the model writes `x  = 1`."""
    if re.search(rf"tokenizer\.ggml\.pre\s+{_PRE_TOKENIZER}\b", host.run("show", TRIAL_MODEL, "--verbose")):
        return
    require("gguf")
    say("Correcting the model's pre-tokenizer. This happens once.")
    mended, modelfile = host.log.with_name("mended.gguf"), host.log.with_name("Modelfile")
    rewrite = [sys.executable, "-P", "-m", "gguf.scripts.gguf_new_metadata", "--force"]
    _output_of([*rewrite, "--pre-tokenizer", _PRE_TOKENIZER, host.weights, mended], "Rewriting the model", os.environ)
    # First, so that an interrupted run leaves no model that was derived from the wrong one.
    for derived in re.findall(rf"^{re.escape(TRIAL_MODEL)}-t\d+", host.run("list"), re.MULTILINE):
        host.run("rm", derived)
    modelfile.write_text(f"FROM ./{mended.name}\n{_MODELFILE}", encoding="utf-8", newline="\n")
    host.run("create", TRIAL_MODEL, "-f", modelfile)
    mended.unlink()


def _limited(host: TrialHost, threads: int) -> TrialHost:
    model = f"{TRIAL_MODEL}-t{threads}"
    if not _has(host, model):
        modelfile = host.log.with_name("Modelfile")
        modelfile.write_text(f"FROM {TRIAL_MODEL}\nPARAMETER num_thread {threads}\n", encoding="utf-8")
        host.run("create", model, "-f", modelfile)
    return replace(host, model=model)


@contextmanager
def _serving(program: Path, cache: Path) -> Iterator[TrialHost]:
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="slm-trial-", ignore_cleanup_errors=True) as home:
        environment = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT", "TEMP", "TMPDIR") if key in os.environ}
        environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), home)
        environment |= {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_MODELS": str(cache / "models")}
        environment["OLLAMA_NO_CLOUD"] = "1"
        log = Path(home, "ollama.log")
        with kept_running([program, "serve"], port, environment, log) as keeper_pid:
            yield TrialHost(f"http://127.0.0.1:{port}", TRIAL_MODEL, program, environment, log, keeper_pid)


@contextmanager
def kept_running(words: list[str | Path], port: int, environment: Mapping[str, str], log: Path) -> Iterator[int]:
    """Runs a server that ends with this process, however that ends. Yields its keeper's id once it listens."""
    command = [sys.executable, "-P", "-m", "slm_console.demo.keeper", *words]
    with (
        log.open("wb") as output,
        # In a session of its own, so that Ctrl+C reaches it only through the closing pipe.
        subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
        ) as keeper,
    ):
        _await_port(port, keeper, log)
        yield keeper.pid


def _await_port(port: int, keeper: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while keeper.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return
        time.sleep(0.05)
    said = log.read_text(encoding="utf-8", errors="replace")[-300:].strip()
    raise SlmError(Code.HOST_ERROR, f"The model server did not start: {said}", "Try again.")
