import pytest

from local_coding_slm.errors import SlmError
from local_coding_slm.guard.tags import check_tag, is_official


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
