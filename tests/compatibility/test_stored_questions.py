"""waiting-1 holds a command's waiting question and the server's answer, in format 1. It never changes."""

from pathlib import Path

from local_coding_slm.guard.withholding import StandIns
from local_coding_slm.jobs import waiting
from local_coding_slm.jobs.job import Reply
from local_coding_slm.workspace.root import Workspace
from tests.support.saved_patches import write_files

SAMPLE, JOB = Path(__file__).with_name("waiting-1"), "c0123456789a"


async def test_a_question_and_its_answer_are_read_whole(project, tmp_path, monkeypatch):
    write_files(project, {f".slm/waiting/{JOB}.json": (SAMPLE / "questions.json").read_text()})
    write_files(tmp_path, {f"jobs/{JOB}.answers": (SAMPLE / "answers.json").read_text()})
    [(key, prompt)] = waiting.waiting_work(Workspace(project), JOB, tmp_path).questions.items()
    assert (prompt.messages[0].content, prompt.max_tokens, prompt.seed) == ("Mend a.py.", 256, 1)
    monkeypatch.setattr(waiting, "digest", lambda _: key)
    asker = waiting.StoredAnswers(JOB, Workspace(project), tmp_path, 4096, StandIns([]))
    await asker.window()
    assert await asker.answer(prompt, "a.py") == Reply("x = 1", is_cut=True)
