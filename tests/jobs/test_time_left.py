import asyncio

from local_coding_slm.jobs.job import Candidate, Outcome, Unit
from local_coding_slm.jobs.records import JobRecord, JobRecords, Progress


async def test_the_time_left_is_published_again_while_no_unit_ends(tmp_path, monkeypatch):
    progress, shown, units = Progress(), asyncio.Queue(), [Unit("a.py", name) for name in "ab"]
    progress.begin(units, {})
    progress.ended(units[0], Outcome(Candidate("")))
    record = JobRecord("c0123456789a", "cover", "", str(tmp_path))

    async with JobRecords(tmp_path).running(record, progress, lambda each: shown.put_nowait(each.seconds_left)):
        await shown.get()
        monkeypatch.setattr(Progress, "seconds_left", 500)
        while await shown.get() != 500:
            pass

        assert JobRecords(tmp_path).load(record.id).seconds_left == 500
