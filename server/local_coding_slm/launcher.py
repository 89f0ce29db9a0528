"""Where this installation's command is, for shells and IDEs that lack it on their PATH."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence

from local_coding_slm import PRODUCT


def product_command() -> list[str]:
    """The absolute command that runs this very installation."""
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        if script := shutil.which(PRODUCT, path=sysconfig.get_path("scripts", scheme)):
            return [script]
    # -P keeps the user's project off the import path.
    return [sys.executable, "-P", "-m", "slm_console"]


def shell_line(words: Sequence[str]) -> str:
    if os.name == "nt":
        # Forward slashes and double quotes are what cmd, PowerShell and Git Bash have in common.
        return " ".join(f'"{word}"' if " " in word else word for word in words).replace("\\", "/")
    return shlex.join(words)
