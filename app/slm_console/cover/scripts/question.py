"""What the model is asked: calls that reach the lines which the search did not."""

import re
import textwrap
from collections.abc import Iterator, Set

from local_coding_slm.backends.base import Message
from local_coding_slm.jobs.job import Prompt, Reply
from local_coding_slm.languages.script_functions import Script, ScriptFunction
from slm_console.cover.scripts.recording import Result, Scenario

_ANSWER_TOKENS = 150
_MOST_LINES, _AROUND_A_GAP, _MOST_HEADS, _LONGEST_TYPE = 45, 3, 4, 400
# The same for every question, so that a host reads it once.
_OPENING = (
    Message(
        "system",
        "You write JavaScript calls that reach the marked lines. Give at most 6 short lines of calls with realistic "
        "arguments, and plain objects as fakes. No imports, comments, assertions or prose.",
    ),
    Message(
        "user",
        "function fee(order, rates) {\n  if (order.code?.startsWith('EU-')) return rates.get('eu') // <- reach\n"
        "  if (!order.items.length) throw new Error('empty') // <- reach\n  return 0\n}\nCall fee.",
    ),
    Message(
        "assistant",
        "```js\nconst rates = { get: () => 5 }\nfee({ code: 'EU-17', items: [1] }, rates)\n"
        "fee({ items: [] }, rates)\n```",
    ),
)


def question_about(
    function: ScriptFunction, script: Script, exported: Result, gaps: Set[int], worked: Scenario | None, failure: str
) -> Prompt:
    entry = _entry_for(function, script, exported)
    used = function.mentions | entry.mentions
    types = [" ".join(text.split()) for name, text in script.types.items() if name in used]
    makers = [each for each in script.functions if (each.owner, each.name) == (entry.owner, "constructor")]
    heads = dict.fromkeys(each.head for each in (*makers, entry) if each is not function)
    parts = [text for text in types[:_MOST_HEADS] if len(text) <= _LONGEST_TYPE]
    parts += [f"{head} {{ … }}" for head in heads]
    parts.append(textwrap.dedent("\n".join(_marked(function, gaps, is_reached=worked is not None))))
    if worked:
        parts.append("This works: " + "; ".join(line.actual for line in worked.lines[: len(worked.steps)]))
    elif failure:
        parts.append(f"The last call failed: {failure}")
    parts.append(f"Call {_called(entry, exported)}{'' if worked else ', to reach every line'}.")
    return Prompt([*_OPENING, Message("user", "\n".join(parts))], _ANSWER_TOKENS, stop=("\n```\n",))


def code_in(reply: Reply) -> str:
    """Without the last line of a cut answer, which may parse and yet be half of a call."""
    text = reply.text.rpartition("\n")[0] if reply.is_cut else reply.text
    return "\n".join(re.findall(r"```\w*\n(.*?)(?:```|\Z)", text, re.S)) or text


def _is_public(function: ScriptFunction, script: Script, exported: Result) -> bool:
    is_hidden = function.name.startswith(("_", "#")) or function.name in script.private
    return not is_hidden and (function.owner or function.name) in (*exported.names, "default")


def _entry_for(function: ScriptFunction, script: Script, exported: Result) -> ScriptFunction:
    """The nearest function that a test can call, and that leads to this one."""
    leading = [function]
    for each in leading:
        if _is_public(each, script, exported):
            return each
        name = each.owner if each.name == "constructor" else each.name
        leading += [other for other in script.functions if name in other.mentions and other not in leading]
    return function


def _called(entry: ScriptFunction, exported: Result) -> str:
    owner, name = (exported.whole if each == "default" else each for each in (entry.owner, entry.name))
    if (owner or name) not in exported.names:
        return f"it through {', '.join(exported.names[:_MOST_HEADS])}"
    return f"new {owner}" if name == "constructor" else f"{name} of {owner}" if owner else name


def _marked(function: ScriptFunction, gaps: Set[int], is_reached: bool) -> Iterator[str]:
    lines = function.code.split("\n")
    first = function.lines.stop - len(lines)
    shown = {number: line.rstrip() for number, line in enumerate(lines, first) if line.strip()}
    if len(shown) > _MOST_LINES:
        near = {number + step for number in (first, *gaps) for step in range(-_AROUND_A_GAP, _AROUND_A_GAP)}
        shown = {number: shown[number] for number in [each for each in shown if each in near][:_MOST_LINES]}
    yield from (line + " // <- reach" * (is_reached and number in gaps) for number, line in shown.items())
