import os

import pytest

# A short run of Maven spends most of its time on compiling itself, and on threads for its collector.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def unavailable(reason):
    """Skip for want of a real program or download, except under .ci/run, where that is a failure."""
    if os.environ.get("SLM_TEST_REQUIRE_ALL"):
        pytest.fail(f"required here, but {reason}")
    pytest.skip(reason)
