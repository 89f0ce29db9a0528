"""The one reading of a task's English. It can only narrow what may change, and `only: any` turns it off."""

import re
from typing import Literal

Narrowed = Literal["comments", "annotations"]

_THINGS: dict[Narrowed, str] = {
    "comments": r"(doc[- ]?)?comments?|doc-?(string|block)s?|(js|ts|java|k|go|rust|php)docs?",
    "annotations": r"type[- ](hint|annotation)s?",
}
_JOINS = r"and|or|then|but|also|plus|while|after|before|by"
_PLACES = r"to|for|in|on|of|above|throughout|where"
_DEFINITIONS = (
    r"(function|method|class|module|type|constant|file|parameter|argument|return (value|type)|variable)(e?s)?"
)
# After the thing asked for may come where it goes. A joined word that is no kind of definition may be a second order.
_ONLY = (
    rf"(please )?(add|write) ((?!({_JOINS}|{_PLACES}|that|which|with|without) )[\w-]+ ){{0,4}}(%s)"
    rf"( ({_PLACES})( (?!({_JOINS})\b)[^\s,;]+|(,|,? and|,? or) (public )?{_DEFINITIONS}\b)*)?"
)


def kind_asked(task: str) -> Narrowed | None:
    """The kind, if the task's first sentence asks for nothing else."""
    sentence = " ".join(re.split(r"[.!](?:\s|$)|\n", task.strip(), maxsplit=1)[0].split())
    asked = (kind for kind, thing in _THINGS.items() if re.fullmatch(_ONLY % thing, sentence, re.IGNORECASE))
    return next(asked, None)


def narrowing_note(kind: Narrowed) -> str:
    return f"The task asks for {kind}, so it ran with `only: {kind}`. Pass `only: any` to allow other changes."
