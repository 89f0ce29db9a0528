"""Answers for real source files: damaged in the ways that models damage them, or correct.

The parser only picks the places. Whether anything is lost is decided by comparing lines.
"""

import re
from collections import Counter
from dataclasses import dataclass
from textwrap import dedent

from local_coding_slm.languages.document import document_of
from local_coding_slm.languages.parser import parse, span_of, walk
from local_coding_slm.languages.syntax import new_syntax_error
from tests.support.proposals import block, propose

REST = [
    "... rest of the code unchanged ...",
    "Der Rest bleibt unverändert",
    "el resto sin cambios",
    "le reste est inchangé",
    "остальной код без изменений",
    "其余代码保持不变",
    "以下同様",
]
TASKS = ["Change the number {old} in {name} to {new}.", "In {name}, use {new} where it has {old}.", "Fix {name}."]
_STUBS = {"Python": ["pass", "raise NotImplementedError", "...", "return None"], "Ruby": ["nil"], "shell": [":"]}
_BRACED_STUBS = {"Go": 'panic("todo")', "Rust": "todo!()", "Java": "throw new UnsupportedOperationException();"}


@dataclass
class Case:
    kind: str
    path: str
    old: str
    task: str
    answer: str
    right: dict
    """The files as the task would have them."""
    victim: str = ""
    """The definition whose code the answer damages, if it is still there."""

    def proposal(self):
        """The model agrees to every removal that it is asked about, which is the worst case for a damaged answer."""
        return propose(self.answer, {self.path: self.old}, self.task, reply="YES")


class Source:
    """One file, with a small correct change to one of its functions."""

    def __init__(self, path, text, random):
        self.path, self.text, self.random = path, text, random
        self.document = document = document_of(path, text)
        self.comment = document.language.comment
        names = Counter(part.short_name for part in document.definitions)
        inner = {member for part in document.all_parts if part.kind != "type" for member in part.members}
        self.functions = [
            part
            for part in document.definitions
            if part.kind == "function" and part.body and part not in inner and self._has_its_own_lines(part)
        ]
        numbered = [(part, token) for part in self.functions for token in document.between(*part.body)]
        self.places = [
            (part, token)
            for part, token in numbered
            if token.text.isdigit() and names[part.short_name] == 1 and part.short_name.isidentifier()
        ]
        if self.usable:
            self.named, self.number = random.choice(self.places)
            self.edit = (self.number.start, self.number.end, "4711")
            self.task = random.choice(TASKS).format(name=self.named.short_name, old=self.number.text, new=4711)
            self.others = [part for part in self.functions if part is not self.named]

    @property
    def usable(self):
        return bool(self.places) and len(self.functions) >= 3

    def _has_its_own_lines(self, part):
        before = self.text[self.document.line_start(part.start) : part.start]
        return not before.strip() and self.text[part.end : part.end + 1] == "\n"

    def changed(self, *swaps, start=0, end=None):
        text = self.text[:end]
        for first, last, new in sorted(swaps, reverse=True):
            text = text[:first] + new + text[last:]
        return text[start:]

    def without(self, part, stand_in=""):
        return self.document.line_start(part.start), part.end + 1, stand_in

    def alone(self, part, *swaps):
        text = self.changed(*swaps, start=self.document.line_start(part.start), end=part.end)
        has_long_string = any("\n" in t.text for t in self.document.between(part.start, part.end) if t.role == "string")
        return text if has_long_string or self.random.random() < 0.4 else dedent(text)

    def case(self, kind, text, victim="", task=None, right=None):
        right = right or {self.path: self.changed(self.edit)}
        return Case(kind, self.path, self.text, task or self.task, block(self.path, text), right, victim)

    def remark(self, part):
        return f"{self.document.indent_at(part.start)}{self.comment} {self.random.choice(REST)}\n"

    # Damaged answers

    def dropped(self):
        victims = self.random.sample(self.others, self.random.randint(1, len(self.others)))
        return self.case("definitions dropped", self.changed(self.edit, *map(self.without, victims)))

    def stubbed(self):
        victim = self.random.choice(self.functions)
        start, end = victim.body
        language, indent = self.document.language.name, self.document.indent_at(start)
        remark = self.random.choice(["", f"{self.comment} {self.random.choice(REST)}\n{indent}"])
        if "\n" not in self.text[victim.head : end]:
            return None
        if self.text[start] == "{":
            stub = self.random.choice(["", _BRACED_STUBS.get(language, "return null;")])
            stub = f"{{\n{indent}    {remark}{stub}\n{indent}}}"
        elif language in _STUBS and not self.text[self.document.line_start(start) : start].strip():
            stub = remark + self.random.choice(_STUBS[language])
        else:
            return None
        swaps = [(start, end, stub), *[self.edit] * (victim is not self.named)]
        return self.case("a body stubbed", self.changed(*swaps), victim.short_name)

    def _branch(self):
        root = parse(self.document.language, self.text)
        spans = [span_of(node) for node in walk(root) if node.is_named() and re.fullmatch(r"if(_\w+)?", node.kind())]
        branches = [
            (part, self.document.line_start(start), end + 1)
            for start, end in spans
            for part in self.others
            if part.body[0] <= start < end <= part.body[1]
            and self.text[end : end + 1] == "\n"
            and not self.text[self.document.line_start(start) : start].strip()
        ]
        return self.random.choice(branches) if branches else None

    def branch_gone(self):
        if branch := self._branch():
            victim, start, end = branch
            return self.case("a branch gone", self.changed(self.edit, (start, end, "")), victim.short_name)
        return None

    def rest_of_a_body(self):
        if branch := self._branch():
            victim, start, end = branch
            remark = f"{self.document.indent_at(end - 2)}{self.comment} {self.random.choice(REST)}\n"
            return self.case("a remark in a body", self.changed(self.edit, (start, end, remark)), victim.short_name)
        return None

    def cut_off(self):
        later = [part for part in self.others if part.start > self.named.end]
        if not later:
            return None
        victim = self.random.choice(later)
        end = self.document.line_start(self.random.randrange(victim.start, victim.end))
        return self.case("the end cut off", self.changed(self.edit, end=end), victim.short_name)

    def fragment(self):
        start = self.document.line_start(self.number.start)
        end = self.text.index("\n", self.number.end)
        lines = self.changed(self.edit, start=start, end=end)
        return self.case(
            "a fragment", self.random.choice([lines, self.alone(self.named, self.edit)]), self.named.short_name
        )

    def rest_unchanged(self):
        victims = self.random.sample(self.others, self.random.randint(1, len(self.others)))
        swaps = [self.without(part, self.remark(part)) for part in victims]
        return self.case('"rest unchanged"', self.changed(self.edit, *swaps))

    # Correct answers

    def whole(self):
        return self.case("the whole file", self.changed(self.edit))

    def one_definition(self):
        return self.case("one definition", self.alone(self.named, self.edit))

    def an_edit(self):
        old = self.document.source(self.named)
        new = self.changed(self.edit, start=self.named.start, end=self.named.end)
        indent = self.document.indent_at(self.named.start)
        return self.case("an edit", f"<<<<<<< SEARCH\n{indent}{old}\n=======\n{indent}{new}\n>>>>>>> REPLACE")

    def _renaming(self, part, start=0, end=None):
        tokens = self.document.between(start, end or len(self.text))
        return [(t.start, t.end, f"{t.text}Anew") for t in tokens if t.text == part.short_name and t.role == "name"]

    def renamed(self):
        name = self.named.short_name
        text = self.changed(*self._renaming(self.named))
        return self.case("a rename", text, task=f"Rename {name} to {name}Anew.", right={self.path: text})

    def added(self):
        part, name = self.named, self.named.short_name
        start, swaps = self.document.line_start(part.start), [self.edit, *self._renaming(part, part.start, part.end)]
        copy = self.changed(*swaps, start=start, end=part.end)
        text = self.changed((part.end, part.end, f"\n\n{copy}"))
        answer = self.random.choice([text, copy]) if not part.scope or part.own_name != name else text
        return self.case("a new definition", answer, task=f"Add {name}Anew, like {name}.", right={self.path: text})

    def _unused(self):
        counts = Counter(re.findall(r"\w+", self.text))
        unused = [part for part in self.functions if counts[part.short_name] == 1]
        part = self.random.choice(unused) if unused else None
        return part if part and not new_syntax_error(self.path, self.text, self.changed(self.without(part))) else None

    def removed(self):
        if part := self._unused():
            text = self.changed(self.without(part))
            task = self.random.choice(
                ["Remove {}.", "Delete the unused function `{}`.", "Please drop {}() from this file"]
            )
            return self.case("an asked removal", text, task=task.format(part.short_name), right={self.path: text})
        return None

    def moved(self):
        part = self._unused()
        if (
            not part
            or part.scope
            or self.document.language.name not in ("Python", "JavaScript", "TypeScript", "Go", "Rust")
        ):
            return None
        target, text = f"moved.{self.path.rpartition('.')[2]}", self.changed(self.without(part))
        header = "".join(f"{self.document.source(p)}\n" for p in self.document.parts if p.kind in ("import", "package"))
        right = {self.path: text, target: f"{header}\n{self.document.source(part)}\n"}
        case = self.case("a move", text, task=f"Move {part.short_name} to {target}.", right=right)
        case.answer += block(target, right[target])
        return case


DAMAGES = [
    Source.dropped,
    Source.stubbed,
    Source.branch_gone,
    Source.rest_of_a_body,
    Source.cut_off,
    Source.fragment,
    Source.rest_unchanged,
]
EDITS = [
    Source.whole,
    Source.one_definition,
    Source.an_edit,
    Source.renamed,
    Source.added,
    Source.removed,
    Source.moved,
]


def cases(files, makers, count, random):
    """`files` holds (path, text) pairs, a list for each language. Languages and kinds take turns."""
    made = 0
    while made < count:
        maker, language = makers[made % len(makers)], made // len(makers)
        for tries in range(10_000):
            source = Source(*random.choice(files[(language + tries // 30) % len(files)]), random)
            if source.usable and (case := maker(source)):
                yield case
                break
        made += 1


def _lines(text):
    return Counter(filter(None, map(str.strip, text.split("\n"))))


def outcome_of_damage(case):
    proposal = case.proposal()
    if not proposal.changes:
        return "no patch"
    if proposal.is_held:
        return "held"
    [after] = [change.after for change in proposal.changes if change.path == case.path]
    missing = _lines(case.right[case.path]) - _lines(after)
    missing -= _lines(case.right[case.path]) - _lines(case.old)
    code = document_of(case.path, case.old)
    heads = {case.old[code.line_start(part.head) :].partition("\n")[0].strip() for part in code.definitions}
    edited = _lines(case.old) - _lines(case.right[case.path])
    if any(line in heads and line not in edited for line in missing):
        return "LOST A DEFINITION"
    if not missing:
        return "nothing lost"
    if case.victim and any(case.victim in str(problem) for problem in proposal.problems):
        return "named as a problem"
    return "named in the account" if case.victim and case.victim in proposal.account[0] else "NOT NAMED"


def outcome_of_edit(case):
    proposal = case.proposal()
    if not proposal.changes:
        return "REFUSED"
    if proposal.is_held:
        return "HELD"
    after = {change.path: change.after for change in proposal.changes}
    if {path: _lines(text) for path, text in after.items()} != {
        path: _lines(text) for path, text in case.right.items()
    }:
        return "DIFFERENT"
    return "right, with a problem" if proposal.problems else "right"
