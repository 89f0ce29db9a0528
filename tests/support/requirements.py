import os

import pytest


def unavailable(reason):
    """Skip for want of a real program or download, except under .ci/run, where that is a failure."""
    if os.environ.get("SLM_TEST_REQUIRE_ALL"):
        pytest.fail(f"required here, but {reason}")
    pytest.skip(reason)
