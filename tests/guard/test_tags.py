import pytest

from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import check_tag, is_official, model_warning


@pytest.mark.parametrize("tag", ["qwen3.5:9b", "devstral-small-2", "QWEN3:8B", "qwen2.5-coder:7b"])
def test_official_tags_are_known(tag):
    assert is_official(tag)


@pytest.mark.parametrize("tag", ["qwen3.5:9b-evil", "qwen3:9b", "someone/qwen3:8b", "hf.co/a/qwen3:8b", "qwen3.5x"])
def test_other_tags_need_the_setting(tag):
    with pytest.raises(SlmError, match="not on the list"):
        check_tag(tag, allow_unofficial=False)
    check_tag(tag, allow_unofficial=True)


@pytest.mark.parametrize("tag", ["qwen3.5:cloud", "gpt-oss:120b-cloud", "glm-CLOUD"])
def test_cloud_tags_are_refused_whatever_the_setting(tag):
    with pytest.raises(SlmError, match="cloud model"):
        check_tag(tag, allow_unofficial=True)


@pytest.mark.parametrize(
    "tag",
    ["qwen2.5-coder:32b-instruct-q8_0", "devstral-small-2:24b-instruct-2512-q4_K_M", "qwen3-coder:30b-a3b-fp16",
     "gemma3:27b-it-qat", "qwen3.8:27b-mlx", "gemma4:e2b-nvfp4", "qwen3.6:27b", "codestral:22b-v0.1-q5_K_S",
     "granite3.3:2b", "granite4:small-h", "granite4:32b-a9b-h", "granite4.1:8b-q8_0", "ministral-3:14b"],
)  # fmt: skip
def test_the_librarys_variants_of_a_listed_model_are_official(tag):
    assert is_official(tag)


@pytest.mark.parametrize(
    "tag", ["qwen3:9b-q8_0", "qwen3:8b-q8_0-evil", "qwen3:8b-", "a/qwen3:8b-q8_0", "qwen3:8b-q9_0"]
)
def test_a_variant_does_not_make_a_tag_official(tag):
    assert not is_official(tag)


def test_only_the_small_gpt_oss_is_warned_of():
    tags = ["gpt-oss", "gpt-oss:20b", "openai/gpt-oss-20b", "gpt-oss:120b", "qwen3:8b"]
    assert ["local_map" in (model_warning(tag) or "") for tag in tags] == [True, True, True, False, False]
