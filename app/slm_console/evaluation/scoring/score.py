"""The result of scoring one answer."""

from dataclasses import dataclass, field

from slm_console.evaluation.case import Layer


@dataclass(frozen=True)
class Score:
    failed: Layer | None = None
    """The first layer that failed, or None for a pass."""
    reason: str = ""
    tests_executed: int = 0
    files: dict[str, str] = field(default_factory=dict)
    """The files that a passing answer adds or changes."""


class Failed(Exception):
    """Ends scoring at a layer."""

    def __init__(self, layer: Layer, reason: str, tests_executed: int = 0) -> None:
        super().__init__(reason)
        self.score = Score(layer, reason[:400], tests_executed)
