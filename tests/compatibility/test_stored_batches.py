"""batches-1 holds one finished file of an unfinished batch, in format 1.

batches-2 holds the units of one, in format 2, and a job's record in its format 1. Neither ever changes.
"""

import os
import shutil
from pathlib import Path

import pytest

from local_coding_slm.calls.inputs import Source
from local_coding_slm.jobs.files import JobFile
from local_coding_slm.jobs.format_1 import FinishedFiles
from local_coding_slm.jobs.job import Candidate, NotNeeded
from local_coding_slm.jobs.records import JobRecords
from local_coding_slm.jobs.store import UnitStore
from local_coding_slm.jobs.unit_log import UnitLog


@pytest.fixture
def state(tmp_path):
    return shutil.copytree(Path(__file__).with_name("batches-1"), tmp_path / "state")


def recalled(state):
    source = Source("a.py", "x = 1\n", False)
    return FinishedFiles(state, [["sample"]]).recall(("a.py",), JobFile(source, "a.py", source))


def test_a_finished_file_is_recalled_whole(state):
    result = recalled(state)
    assert (result.text, result.proofs) == ("# One.\nx = 1\n", ("Only comments changed.",))


@pytest.mark.parametrize(("old", "new"), [("# One.", "# Two."), ('"format": 1', '"format": 2'), ("{", "")])
def test_one_that_is_damaged_or_newer_is_done_again(state, old, new):
    [file] = state.rglob("*.json")
    file.write_text(file.read_text().replace(old, new))
    assert recalled(state) is None


@pytest.fixture
def later(tmp_path):
    return shutil.copytree(Path(__file__).with_name("batches-2"), tmp_path / "later", copy_function=shutil.copy)


def stored_units(state):
    [file] = state.rglob("*.jsonl")
    os.utime(file.parent)
    return UnitStore(state, ["sample"]).recall(file.stem)


def test_stored_units_are_recalled_and_a_line_that_a_kill_cut_short_loses_no_other(later):
    whole = {"one": Candidate("One.", ("import os",)), "two": NotNeeded(), "three": None}
    assert stored_units(later) == whole
    [file] = later.rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-9])
    del whole["three"]
    assert stored_units(later) == whole


def test_a_job_that_ended_is_read_whole(later):
    [record] = JobRecords(later).newest_first()
    assert (record.status, record.units["done"], record.result, record.exit_code) == ("ended", 1, {"changed": 1}, 3)


def test_a_jobs_units_are_read_on_from_the_last_whole_line(later):
    file = later / "jobs" / "c0123456789a.units"
    whole, log = file.read_bytes(), UnitLog(file)
    file.write_bytes(whole[:-9])
    assert log.read_on() and [row.state for row in log.rows.values()] == ["done", "waiting"]
    file.write_bytes(whole)
    assert log.read_on() and not log.read_on()
    assert (log.rows[1].reason, [each.model for each in log.rows[0].attempts]) == ("It timed out.", ["fast", "strong"])
