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
    return ensure_program("ollama", "Ollama", _OLLAMA_SPEC, cache, say)


def ensure_program(name: str, title: str, spec: str, cache: Path, say: Say) -> Path:
    """The path of a program from conda-forge, installed if need be."""
    prefix = cache / name
    installed = cache / f"{name}.installed"
    if not (installed.exists() and _program(prefix)):
        with _downloading(title, "rattler"):
            asyncio.run(_install(title, spec, prefix, cache / "packages", say))
        installed.touch()
    if program := _program(prefix):
        return program
    raise SlmError(Code.HOST_ERROR, f"The {title} package holds no program.", f"Delete {cache} and try again.")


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


async def _install(title: str, spec: str, prefix: Path, package_cache: Path, say: Say) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=package_cache)
    platform = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=platform)
    say(f"Downloading {title} from conda-forge: {size(sum(record.size or 0 for record in records))}.")
    await rattler.install(records, prefix, cache_dir=package_cache)


def _program(prefix: Path) -> Path | None:
    name = prefix.name
    places = (f"bin/{name}.exe", f"Library/bin/{name}.exe") if os.name == "nt" else (f"bin/{name}",)
    return next((prefix / place for place in places if (prefix / place).is_file()), None)


def require(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise SlmError(
            Code.INVALID_SETTINGS,
            "`try` needs py-rattler, huggingface-hub and gguf, which are in the `trial` extra.",
            'In a clone, run `pip install ".[trial]"`, or use `uv run local-coding-slm try`.',
        )


@contextmanager
def _downloading(what: str, module: str) -> Iterator[None]:
    require(module)
    try:
        yield
    except Exception as error:  # Neither library has one base class for its failures.
        raise SlmError(
            Code.HOST_ERROR,
            f"{what} could not be downloaded: {str(error)[:300]}",
            "Check the internet connection and the free disk space, then try again. It resumes.",
        ) from error
