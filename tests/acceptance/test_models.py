import pytest

from local_coding_slm.config.settings import save_user_settings
from tests.support.scripted_ollama import FAST, STRONG, answer, failure

COUNT = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10"


@pytest.fixture(autouse=True)
def no_hurry(monkeypatch):
    monkeypatch.setattr("slm_console.acceptance.models.QUICK_SECONDS", 600)


def on_gpu(ollama, tag, share):
    ollama.default = COUNT
    ollama.loaded = [] if share is None else [{"name": tag, "size": 1000, "size_vram": share * 10}]


async def test_a1_passes_only_with_both_models(check, ollama):
    assert (await check("A1")).status == "pass"

    ollama.installed[1]["remote_host"] = "https://example.com"
    assert "cloud model" in (await check("A1")).evidence

    del ollama.installed[1]
    result = await check("A1")
    assert (result.status, result.next) == ("fail", "Run `local-coding-slm pull devstral-small-2`.")


@pytest.mark.parametrize("check_id", ["A1", "A2", "A3"])
async def test_a_host_that_is_down_fails(check_id, check):
    result = await check(check_id)
    assert result.status == "fail"
    assert result.next


@pytest.mark.parametrize(
    ("check_id", "tag", "share", "status"),
    [
        ("A2", FAST, 100, "pass"),
        ("A2", FAST, 72, "warn"),
        ("A2", FAST, 0, "fail"),
        ("A2", STRONG, 100, "pending"),
        ("A2", FAST, 150, "pending"),
        ("A3", STRONG, 100, "pass"),
        ("A3", STRONG, 72, "pass"),
        ("A3", STRONG, 0, "fail"),
        ("A3", STRONG, None, "pending"),
    ],
)
async def test_placement_decides(check_id, tag, share, status, check, ollama):
    on_gpu(ollama, tag, share)
    result = await check(check_id)
    assert result.status == status
    assert "50 tokens/s" in result.evidence


@pytest.mark.parametrize(("check_id", "tag"), [("A2", FAST), ("A3", STRONG)])
async def test_full_gpu_at_the_speed_of_a_cpu_warns(check_id, tag, check, ollama):
    on_gpu(ollama, tag, 100)
    ollama.script(answer(COUNT, eval_count=20, eval_duration=4 * 10**9))
    result = await check(check_id)
    assert (result.status, "5.0 tokens/s, like a CPU" in result.evidence) == ("warn", True)


async def test_a2_fails_when_the_answer_is_slow(check, ollama, monkeypatch):
    monkeypatch.setattr("slm_console.acceptance.models.QUICK_SECONDS", 0.01)
    on_gpu(ollama, FAST, 100)
    ollama.script(answer(COUNT, after=0.05))
    result = await check("A2")
    assert result.status == "fail"
    assert "The limit is 0.01 s" in result.evidence


@pytest.mark.parametrize(
    "reply",
    [
        answer(" "),
        answer("1, 1, 1", done_reason="length"),
        failure(500, "cudaMalloc failed: out of memory"),
    ],
)
async def test_a3_fails_without_a_whole_answer(reply, check, ollama):
    on_gpu(ollama, STRONG, 100)
    ollama.script(reply)
    assert (await check("A3")).status == "fail"


async def test_a3_gives_up_at_the_models_timeout(check, ollama):
    save_user_settings({"SLM_STRONG_TIMEOUT": "0.05"})
    ollama.script(answer("late", after=600))
    assert "did not finish" in (await check("A3")).evidence


@pytest.mark.live
async def test_the_real_ollama_on_a_cpu_lists_its_model_and_fails_a2(check, live):
    assert (await check("A1")).status == "pass"
    result = await check("A2")
    assert result.status == "fail"
    assert "100% CPU" in result.evidence
