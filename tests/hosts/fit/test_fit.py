"""The estimate, against published figures and a real Ollama."""

import json
from contextlib import aclosing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from local_coding_slm.backends.base import LoadedModel
from local_coding_slm.backends.ollama.client import Ollama
from local_coding_slm.config.settings import load_settings
from slm_console.hosts.fit.estimate import estimate, judge
from slm_console.hosts.fit.shape import published_shape, shape_of
from slm_console.hosts.models import load_model, unload_model
from slm_console.hosts.survey import survey_hosts

GIB, KIB = 1 << 30, 1 << 10
QWEN, DEVSTRAL = published_shape("qwen3.5:9b"), published_shape("Devstral-Small-2")


def metadata(family, **numbers):
    return {"general.architecture": family} | {
        f"{family}.{key.replace('__', '.')}": value for key, value in numbers.items()
    }


@pytest.mark.parametrize(
    ("shape", "num_ctx", "seen"),
    [(QWEN, 4096, 5.5e9), (QWEN, 4096, 8.6e9), (QWEN, 4096, 8.9e9), (QWEN, 32768, 9.5e9), (DEVSTRAL, 32768, 17.13e9)],
)
def test_the_range_holds_the_published_figures(shape, num_ctx, seen):
    need = estimate(shape, num_ctx)
    assert need.low <= seen <= need.high < 2 * need.low


@pytest.mark.parametrize(
    "layers",
    [{"attention__head_count_kv": [0, 0, 0, 4] * 8}, {"attention__head_count_kv": 4, "full_attention_interval": 4}],
)
def test_a_hybrid_model_keeps_a_cache_in_some_layers(layers):
    lengths = {"attention__key_length": 256, "attention__value_length": 256}
    shape = shape_of(1, metadata("qwen35", block_count=32, attention__head_count=16, **lengths, **layers))
    assert shape.kv_bytes(1000) == 1000 * 32 * KIB == QWEN.kv_bytes(1000)


def test_a_sliding_window_and_the_trained_context_bound_the_cache():
    attention = {"attention__head_count": 4, "attention__head_count_kv": 1, "attention__sliding_window": 512}
    shape = shape_of(1, metadata("gemma3", block_count=12, embedding_length=1024, context_length=8192, **attention))
    assert shape.kv_bytes(100_000) == (2 * 8192 + 10 * 512) * (256 + 256) * 2


@pytest.mark.parametrize("info", [{}, metadata("x", block_count="many"), metadata("x", block_count=10**12)])
def test_metadata_without_attention_gives_no_estimate(info):
    assert shape_of(1, info) is None


@pytest.mark.parametrize(("gib", "verdict"), [(24, "fits"), (18, "tight"), (16, "spills"), (None, "unknown")])
def test_verdicts(gib, verdict):
    assert judge("strong", DEVSTRAL, 16384, gib and gib * GIB, installed=True).verdict == verdict


@given(st.integers(9 * GIB, 20 * GIB))
def test_the_largest_context_fits_and_the_next_does_not(vram):
    largest = judge("fast", QWEN, 4096, vram, installed=True).largest_ctx
    assert estimate(QWEN, largest).high <= vram < estimate(QWEN, largest + 1024).high


def test_a_measurement_replaces_the_estimate_at_its_own_context_only():
    on_gpu = LoadedModel("strong", 15 * GIB, 15 * GIB, 16384, None)
    fit = judge("strong", DEVSTRAL, 16384, 16 * GIB, installed=True, loaded=on_gpu)
    assert (fit.measured, fit.need.low, fit.need.high, fit.verdict) == (True, 15 * GIB, 15 * GIB, "fits")
    assert not judge("strong", DEVSTRAL, 32768, 16 * GIB, installed=True, loaded=on_gpu).measured
    assert judge("strong", DEVSTRAL, 16384, 8 * GIB, installed=True, loaded=on_gpu, what_if=True).verdict == "spills"


@pytest.mark.parametrize(
    ("gib", "together", "suggested"), [(8, "spills", 16384), (16, "spills", 11264), (48, "fits", 65536)]
)
async def test_both_models_together_and_the_suggested_context(gib, together, suggested):
    report = (await survey_hosts(load_settings(), vram=gib * GIB)).fit
    assert (report.together, report.suggested_ctx) == (together, suggested)


def test_the_command_judges_the_defaults_with_no_host(cli):
    fast, strong = json.loads(cli("fit", "--vram", 16, "--ctx", 8192, "--json").stdout)
    assert (fast["model"], fast["num_ctx"], fast["verdict"]) == ("qwen3.5:9b", 8192, "fits")
    assert (strong["kv_bytes"], strong["verdict"]) == (8192 * 160 * KIB, "tight")
    assert strong["low_bytes"] < 16 * GIB < strong["high_bytes"]
    assert fast["installed"] is None


def test_a_tier_is_named_in_any_case(ollama, cli):
    [fast] = json.loads(cli("fit", "Fast", "--json").stdout)
    assert (fast["model"], fast["installed"]) == ("qwen3.5:9b", True)


def test_the_command_refuses_what_it_cannot_judge(ollama, cli):
    absent = cli("fit", "qwen3:8b")
    assert (absent.returncode, "pull qwen3:8b" in absent.stderr) == (1, True)
    assert cli("fit", "--vram", "nan").returncode == 2


@pytest.mark.live
@pytest.mark.parametrize("num_ctx", [4096, 6144, 8192])
async def test_the_range_holds_what_a_real_ollama_reports(live, num_ctx):
    settings = load_settings().model_copy(update={"num_ctx": num_ctx})
    async with aclosing(Ollama(settings)) as backend:
        weights = next(model.size for model in await backend.installed() if model.tag == live.model)
        need = estimate(shape_of(weights, await backend.architecture(live.model)), num_ctx)
    await load_model(settings, live.model)
    try:
        survey = await survey_hosts(settings)
    finally:
        await unload_model(settings, live.model)
    row = survey.fit.row(live.model)
    print(f"{num_ctx}: {need}, /api/ps {row.need.high}")
    assert row.measured
    assert need.low <= row.need.high <= need.high
    assert row.need.high == pytest.approx(need.plain, rel=0.05)


@pytest.mark.parametrize(
    ("off_mib", "context", "advice"), [(200, 9216, "Set OLLAMA_NUM_CTX=9216."), (900, None, "No context")]
)
async def test_the_advice_for_a_spill_names_a_step_that_changes_something(ollama, off_mib, context, advice):
    lengths = {"attention__key_length": 256, "attention__value_length": 256}
    ollama.model_info = metadata("x", block_count=8, attention__head_count=16, attention__head_count_kv=4, **lengths)
    ollama.loaded = [
        {"name": "qwen3.5:9b", "size": 8 * GIB, "size_vram": 8 * GIB - (off_mib << 20), "context_length": 16384}
    ]
    survey = await survey_hosts(load_settings())
    [warning] = survey.chain.warnings
    assert advice in warning and "fit`" not in warning
    assert survey.fit.suggested_ctx == context
