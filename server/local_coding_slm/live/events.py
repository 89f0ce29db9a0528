"""What a server tells a watching console, as one line of JSON each."""

import json
from dataclasses import dataclass
from typing import Literal

AnswerState = Literal["writing", "whole", "broken"]


@dataclass(frozen=True)
class News:
    """More of the answer to one request."""

    call: str
    number: int
    path: str
    """The batch's file that the request is for, or nothing."""
    host: str
    model: str
    state: AnswerState = "writing"
    text: str = ""
    tokens: int = 0
    seconds: float = 0
    """Since the first token."""


def encode(news: News) -> bytes:
    return json.dumps(vars(news)).encode() + b"\n"


def decode(line: bytes) -> News | None:
    """None for a line that is not news."""
    try:
        return News(**json.loads(line))
    except (ValueError, TypeError):
        return None
