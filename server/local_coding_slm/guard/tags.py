"""Which model tags may be used."""

import re

from local_coding_slm.errors import Code, SlmError

_OFFICIAL_SIZES = {
    "codegemma": "latest 2b 7b",
    "codellama": "latest 7b 13b 34b",
    "codestral": "latest 22b",
    "deepseek-coder-v2": "latest 16b",
    "devstral": "latest 24b",
    "devstral-small-2": "latest 24b",
    "gemma3": "latest 270m 1b 4b 12b 27b",
    "gemma4": "latest e2b e4b 12b 26b 31b",
    "gpt-oss": "latest 20b 120b",
    "granite-code": "latest 3b 8b 20b 34b",
    "granite3.3": "latest 2b 8b",
    "granite4": "latest 350m 1b 3b 7b 32b micro tiny small",
    "granite4.1": "latest 3b 8b 30b",
    "granite4.2": "latest 3b 8b 30b",
    "llama3.1": "latest 8b 70b",
    "llama3.2": "latest 1b 3b",
    "ministral-3": "latest 3b 8b 14b",
    "mistral-small3.2": "latest 24b",
    "nemotron-3-nano": "latest 4b 30b",
    "phi4": "latest 14b",
    "qwen2.5-coder": "latest 0.5b 1.5b 3b 7b 14b 32b",
    "qwen3": "latest 0.6b 1.7b 4b 8b 14b 30b 32b",
    "qwen3-coder": "latest 30b 480b",
    "qwen3.5": "latest 0.8b 2b 4b 9b 27b 35b 122b",
    "qwen3.6": "latest 27b 35b",
    "qwen3.8": "latest 27b",
}
OFFICIAL_TAGS = frozenset(f"{name}:{size}" for name, sizes in _OFFICIAL_SIZES.items() for size in sizes.split())

# What the library appends to a size: the tuning, the release, the active parameters, then the quantisation or format.
_VARIANT = re.compile(
    r"(?:-(?:instruct|it|lite|coding|thinking|qat|h|a\d+b|\d{4}|v\d+(?:\.\d+)?))*"
    r"(?:-(?:q[2-8]_(?:[01]|k(?:_[sml])?)|fp16|bf16|nvfp4|mxfp[48]|int[48]|mlx))*"
)
_CLOUD = re.compile(r"[:-]cloud(?::|$)")


def full_tag(tag: str) -> str:
    """The spelling under which two names of one model compare equal."""
    tag = tag.strip().lower()
    return tag if ":" in tag.rsplit("/", 1)[-1] else f"{tag}:latest"


def is_official(tag: str) -> bool:
    size, dash, variant = full_tag(tag).rpartition(":")[2].partition("-")
    listed = f"{full_tag(tag).rpartition(':')[0]}:{size}" in OFFICIAL_TAGS
    return listed and (not dash or (size != "latest" and bool(_VARIANT.fullmatch(dash + variant))))


def thinks_by_level(name: str) -> bool:
    """gpt-oss cannot stop thinking, and takes a level in place of a switch."""
    return bool(re.search(r"gpt-?oss", name.lower()))


def model_warning(tag: str) -> str | None:
    if re.search(r"gpt-oss([:-](20b|latest)|$)", tag.lower()):
        return f"{tag} is reported to fail the answer format of local_map. Label tables with another model."
    return None


def cloud_refusal(tag: str) -> SlmError:
    return SlmError(
        Code.MODEL_NOT_ALLOWED,
        f"{tag} is a cloud model: Ollama would pass the prompt on to a hosted service.",
        "Set OLLAMA_FAST_MODEL and OLLAMA_STRONG_MODEL to models that run on the host.",
    )


def check_not_cloud(tag: str) -> None:
    if _CLOUD.search(full_tag(tag)):
        raise cloud_refusal(tag)


def check_tag(tag: str, *, allow_unofficial: bool) -> None:
    check_not_cloud(tag)
    if not (allow_unofficial or is_official(tag)):
        raise SlmError(
            Code.MODEL_NOT_ALLOWED,
            f"{tag} is not on the list of official Ollama library tags.",
            "Use an official tag such as qwen3.5:9b, or set OLLAMA_ALLOW_UNOFFICIAL_TAGS=1 if you trust it.",
        )
