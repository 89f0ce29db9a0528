"""A glob, and the folders that can hold a match of it, so that a walk enters no others."""

import re

from local_coding_slm.errors import Code, SlmError

_MOST_ALTERNATIVES = 64


def is_glob(path: str) -> bool:
    return bool(re.search(r"[*?[]|\{[^{}]*,[^{}]*\}", path))


class Glob:
    def __init__(self, pattern: str, *, hidden: bool) -> None:
        """`hidden` lets a wildcard match a name that begins with a dot."""
        import bracex
        from wcmatch import glob

        try:
            patterns = bracex.expand(pattern, limit=_MOST_ALTERNATIVES)
        except bracex.ExpansionLimitException:
            message = f"A glob's braces stand for more than {_MOST_ALTERNATIVES} patterns."
            raise SlmError(Code.INVALID_INPUT, message, "Use a wildcard instead.") from None
        # Brackets may also be a part of a name, as in `**/[id]/page.tsx`.
        patterns += [each.replace("[", r"\[") for each in patterns if "[" in each]
        folders = [each[: end.start()] for each in patterns for end in re.finditer(r"/|(?<=\*\*)$", each)]
        flags = glob.GLOBSTAR | glob.FORCEUNIX | (glob.DOTGLOB if hidden else 0)
        self.matches = glob.compile(patterns, flags=flags, limit=0).match
        # `a/**` matches `a` itself only with a slash after it.
        self._folders = glob.compile(folders, flags=flags, limit=0)

    def may_match_in(self, folder: str) -> bool:
        return self._folders.match(f"{folder}/")
