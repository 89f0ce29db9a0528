"""The real llama.cpp server, from conda-forge."""

import os
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock

from slm_console.demo.downloads import ensure_program
from slm_console.demo.host import kept_running, trial_cache
from tests.support.ports import spare_port
from tests.support.waiting import until

KEY = "for-the-tests"
_SPEC = "llama.cpp ==9222 cpu*"


@dataclass(frozen=True)
class LlamaServer:
    url: str
    keeper_pid: int
    model: str = "small"

    @property
    def settings(self):
        models = {"OLLAMA_FAST_MODEL": self.model, "OLLAMA_STRONG_MODEL": self.model, "SLM_FAST_TIMEOUT": "900"}
        return models | {"SLM_BACKEND": "openai", "OLLAMA_BASE_URL": f"{self.url}/v1", "SLM_API_KEY": KEY}

    def is_ready(self):
        with suppress(httpx.HTTPError):
            return httpx.get(f"{self.url}/health", trust_env=False).status_code == 200


@contextmanager
def running_llama_server(weights, *flags):
    with FileLock(trial_cache() / "llama-server.lock"):
        program = ensure_program("llama-server", "llama.cpp", _SPEC, trial_cache(), lambda _: None)
    port = spare_port()
    words = [program, "--model", weights, "--alias", "small", "--host", "127.0.0.1", "--port", str(port)]
    words += ["--ctx-size", "8192", "--parallel", "1", "--threads", "1", "--api-key", KEY, "--offline", *flags]
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        with kept_running(words, port, environment, Path(home, "log")) as keeper_pid:
            host = LlamaServer(f"http://127.0.0.1:{port}", keeper_pid)
            until(host.is_ready, 120)
            yield host
