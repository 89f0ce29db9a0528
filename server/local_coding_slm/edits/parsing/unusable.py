from local_coding_slm.patches.problems import Problem


class Unusable(Exception):
    """No patch can be taken from the answer with certainty."""

    def __init__(self, reason: str | Problem) -> None:
        self.problem = Problem("unreadable", detail=reason) if isinstance(reason, str) else reason
        super().__init__(str(self.problem))
