"""Reading regular text files, within a limit."""

import os
import stat

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.guard.secrets import check_file_name
from local_coding_slm.workspace.root import Place

# Should the file be swapped after its check, a FIFO must not block and a link must not be followed.
_CAREFULLY = getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)


def check_not_secret(place: Place) -> None:
    check_file_name(place.name)
    if place.real_name != place.name:
        check_file_name(place.real_name, f"{place.name}, a link to {place.real_name},")


def read_bytes(place: Place, limit: int, too_large: str) -> bytes:
    """`too_large` ends the sentence that refuses a file over the limit."""
    check_not_secret(place)
    try:
        _check_regular(place, place.real.stat())
        with open(place.real, "rb", opener=lambda path, flags: os.open(path, flags | _CAREFULLY)) as stream:
            status = os.fstat(stream.fileno())
            _check_regular(place, status)
            if status.st_size <= limit and len(data := stream.read(limit + 1)) <= limit:
                return data
    except (FileNotFoundError, NotADirectoryError):
        raise SlmError(
            Code.FILE_NOT_FOUND,
            f"{place.name} does not exist in the workspace.",
            "Give its path from the project's root. A file that is to be created belongs in the task, not in files.",
        ) from None
    except OSError as error:
        message = f"{place.name} cannot be read: {error.strerror}."
        raise SlmError(Code.INVALID_INPUT, message, "Pass a readable file.") from None
    raise SlmError(Code.INPUT_TOO_LARGE, f"{place.name} {too_large}.", "Send less at a time.")


def read_text(place: Place, limit: int) -> str:
    """The file's exact text, with its byte order mark and line endings."""
    data = read_bytes(place, limit, "takes the call past its limit of 1 MiB of text")
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise SlmError(
            Code.INVALID_INPUT,
            f"{place.name} is binary, or text in another encoding than UTF-8.",
            "Pass only text files; save this one as UTF-8, or pass its content.",
        )
    return text


def _check_regular(place: Place, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise SlmError(Code.INVALID_INPUT, f"{place.name} is {what}, not a regular file.", "Name each text file.")
