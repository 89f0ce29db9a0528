"""When a job gives up: its host is gone, or its yield so far makes success unlikely."""

from dataclasses import dataclass

from local_coding_slm.errors import Code, SlmError
from local_coding_slm.jobs.job import Finding, Stop

GO_ON = "The same call or command again does only what is missing or has changed."
OUT_OF_TIME = Stop("Its time budget is used up.", GO_ON)

# How many such faults in a row end a job. The slow ones cost minutes each; the quick ones can be bad luck.
_PATIENCE = {
    **dict.fromkeys((Code.CONNECTION_FAILURE, Code.MODEL_NOT_ALLOWED, Code.MODEL_NOT_FOUND), 1),
    **dict.fromkeys((Code.OUT_OF_MEMORY, Code.INVALID_SETTINGS, Code.DELEGATION_PAUSED), 1),
    **dict.fromkeys((Code.HOST_BUSY, Code.TIMEOUT), 5),
    **dict.fromkeys((Code.HOST_ERROR, Code.STREAM_TRUNCATED), 40),
}
# A job goes on while one answer in eight would be good, had three more been. At one in three, one job in 10,000 stops.
_LEAST_YIELD, _BENEFIT_OF_DOUBT = 1 / 8, 3


@dataclass
class Pace:
    stop: Stop | None = None
    good: int = 0
    _first_answers: int = 0
    _faults_in_a_row: int = 0

    def requested(self, error: SlmError | None) -> None:
        self._faults_in_a_row = self._faults_in_a_row + 1 if error and error.code in _PATIENCE else 0
        if error and self._faults_in_a_row >= _PATIENCE.get(error.code, 1) and not (self.stop and self.stop.cause):
            if error.code is Code.DELEGATION_PAUSED:
                for_agent = f"{error.for_agent} The same call then does only what is missing."
                self.stop = Stop(error.message, f"{error.next_step} {GO_ON}", error, for_agent)
            else:
                reason = f"The host failed ({error.code}): {error.message}"
                self.stop = Stop(
                    reason, f"{error.next_step} {GO_ON}", error, f"{GO_ON} For the user: {error.next_step}"
                )

    def first_answered(self, failure: Finding | None) -> None:
        """Later attempts say nothing of the job, since only its hard units get them."""
        self._first_answers += 1
        self.good += failure is None
        if failure and not self.stop and self.good + _BENEFIT_OF_DOUBT < self._first_answers * _LEAST_YIELD:
            self.stop = Stop(
                f"Only {self.good} of the first {self._first_answers} answers were of use. The last: {failure.message}",
                'Make the task plainer, try model "strong", or do the work yourself.',
            )
