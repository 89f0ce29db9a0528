"""Reading regular text files, within a limit."""

import os
import stat

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_file_name
from local_coding_slm.workspace.decoding import Decoded, decoded
from local_coding_slm.workspace.root import WorkspacePath

# Should the file be swapped after its check, a FIFO must not block and a link must not be followed.
_CAREFULLY = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)


def check_not_secret(located: WorkspacePath) -> None:
    check_file_name(located.name)
    if located.real_name != located.name:
        check_file_name(located.real_name, f"{located.name}, a link to {located.real_name},")


def read_bytes(located: WorkspacePath, limit: int, too_large: str) -> bytes:
    """`too_large` ends the sentence that refuses a file over the limit."""
    check_not_secret(located)
    try:
        _check_regular(located, located.real.stat())
        with open(located.real, "rb", opener=lambda path, flags: os.open(path, flags | _CAREFULLY)) as stream:
            status = os.fstat(stream.fileno())
            _check_regular(located, status)
            if status.st_size <= limit and len(data := stream.read(limit + 1)) <= limit:
                return data
    except (FileNotFoundError, NotADirectoryError):
        raise SlmError(
            Code.FILE_NOT_FOUND,
            f"{located.name} does not exist in the workspace.",
            "Give its path from the project's root. A file that is to be created belongs in the task, not in files.",
        ) from None
    except OSError as error:
        message = f"{located.name} cannot be read: {error.strerror}."
        raise SlmError(Code.INVALID_INPUT, message, "Pass a readable file.") from None
    raise SlmError(Code.INPUT_TOO_LARGE, f"{located.name} {too_large}.", "Send less at a time.")


def read_text(located: WorkspacePath, limit: int) -> Decoded:
    return as_text(located, read_bytes(located, limit, "takes the call past its limit of 1 MiB of text"))


def as_text(located: WorkspacePath, data: bytes) -> Decoded:
    try:
        reading = decoded(data, located.name)
        if "\0" in reading.text:
            raise ValueError("is binary, or UTF-16 with no byte order mark")
    except ValueError as fault:
        next_step = "Pass only text files; save this one as UTF-8."
        raise SlmError(Code.INVALID_INPUT, f"{located.name} {fault}.", next_step) from None
    return reading


def _check_regular(located: WorkspacePath, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise SlmError(Code.INVALID_INPUT, f"{located.name} is {what}, not a regular file.", "Name each text file.")
