"""Fetching Ollama and the model's weights, saying the size first."""

import asyncio
import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from local_coding_slm.errors import Code, SlmError
from slm_console.display import size

MODEL_REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
_MODEL_FILES = ["model.safetensors", "config.json", "*_config.json", "tokenizer.json", "special_tokens_map.json"]
_OLLAMA_SPEC = "ollama 0.24.* cpu*"

Say = Callable[[str], None]


def ensure_ollama(cache: Path, say: Say) -> Path:
    """The path of the trial's Ollama program, installed if need be."""
    prefix = cache / "ollama"
    installed = cache / "ollama.installed"
    if not (installed.exists() and _program(prefix)):
        with _downloading("Ollama", "rattler"):
            asyncio.run(_install(prefix, cache / "packages", say))
        installed.touch()
    if program := _program(prefix):
        return program
    raise SlmError(Code.HOST_ERROR, "The Ollama package holds no program.", f"Delete {cache} and try again.")


def download_weights(folder: Path, say: Say) -> None:
    with _downloading("The model", "huggingface_hub"):
        from huggingface_hub import hf_hub_download, snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        with disable_progress_bars():
            files = snapshot_download(MODEL_REPOSITORY, local_dir=folder, allow_patterns=_MODEL_FILES, dry_run=True)
        missing = sum(file.file_size or 0 for file in files if file.will_download)
        say(f"Downloading {MODEL_REPOSITORY} from Hugging Face: {size(missing)}.")
        # One by one, because snapshot_download leaves its bars open, and they garble what is printed next.
        for file in files:
            hf_hub_download(MODEL_REPOSITORY, file.filename, local_dir=folder)


async def _install(prefix: Path, package_cache: Path, say: Say) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=package_cache)
    platform = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [_OLLAMA_SPEC], gateway, virtual_packages=platform)
    say(f"Downloading Ollama from conda-forge: {size(sum(record.size or 0 for record in records))}.")
    await rattler.install(records, prefix, cache_dir=package_cache)


def _program(prefix: Path) -> Path | None:
    places = ("bin/ollama.exe", "Library/bin/ollama.exe") if os.name == "nt" else ("bin/ollama",)
    return next((prefix / place for place in places if (prefix / place).is_file()), None)


@contextmanager
def _downloading(what: str, module: str) -> Iterator[None]:
    if importlib.util.find_spec(module) is None:
        raise SlmError(
            Code.INVALID_SETTINGS,
            "`try` needs py-rattler and huggingface-hub, which are in the `trial` extra.",
            'In a clone, run `pip install ".[trial]"`, or use `uv run local-coding-slm try`.',
        )
    try:
        yield
    except Exception as error:  # Neither library has one base class for its failures.
        raise SlmError(
            Code.HOST_ERROR,
            f"{what} could not be downloaded: {str(error)[:300]}",
            "Check the internet connection and the free disk space, then try again. It resumes.",
        ) from error
