"""From an answer to a test file that stands by itself, with every test that can be saved."""

import re

from local_coding_slm.edits.parsing.unusable import Unusable
from local_coding_slm.edits.testing.joining import is_main_block, with_tests
from local_coding_slm.edits.testing.salvage import code_in
from local_coding_slm.edits.testing.subject import Subject
from local_coding_slm.edits.testing.tidying import tidied
from local_coding_slm.languages.document import Document, parsed
from local_coding_slm.languages.outline import Part
from local_coding_slm.languages.rewriting import removal, swapped
from local_coding_slm.languages.syntax import new_syntax_error

_ASSERTS = re.compile(r"\b(assert|expect)")


def tests_in(answer: str, path: str, subject: Subject, *, is_cut: bool = False) -> str:
    """`path` is the test file's. Raises Unusable if no test is left."""
    old, blocks, unbound = subject.old, [], set[str]()
    for code in code_in(answer, path, is_cut=is_cut):
        block = subject.bound(tidied(parsed(old.language, code), path, old, subject.framework))
        # What uses a name that nothing binds goes, and so in turn does what uses that.
        while (names := subject.unbound(block)) and (rest := _without_users(block, names)).text != block.text:
            unbound, block = unbound | names, rest
        if tests_of(block) and not names and not new_syntax_error(path, "", block.text):
            blocks.append(block)
    if not blocks:
        why = f": nothing defines {', '.join(sorted(unbound)[:5])}" if unbound else ""
        raise Unusable(f"it holds no whole test{why}")
    return with_tests(blocks[0], [block.text for block in blocks[1:]]) if blocks[1:] else blocks[0].text


def tests_of(document: Document) -> list[Part]:
    """With a script's own assertions, which run without a framework."""
    scripted = [part for part in document.all_parts if part.kind == "statement" or part.short_name.startswith("main")]
    asserting = [
        part for part in scripted if _ASSERTS.search(document.source(part)) and not is_main_block(document, part)
    ]
    return [*document.tests, *asserting]


def _without_users(block: Document, names: set[str]) -> Document:
    def users(parts: tuple[Part, ...]) -> list[Part]:
        found: list[Part] = []
        for part in parts:
            if part.kind != "import" and not names.isdisjoint(block.names(part.start, part.end)):
                inner = users(part.members) if part.kind == "type" else []
                are_tests = all(block.is_test(each) or each.kind == "type" for each in inner)
                is_left = any(
                    each not in inner and (block.is_test(each) or each.kind == "type") for each in part.members
                )
                found += inner if inner and are_tests and is_left else [part]
        return found

    return parsed(
        block.language, swapped(block.text, [removal(block, part.start, part.end) for part in users(block.parts)])
    )
