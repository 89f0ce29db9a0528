import tempfile

import pytest

from tests.support.sandboxes import EVERY_WAY, SANDBOXED, use_sandbox


@pytest.fixture(params=EVERY_WAY)
def every_way(request, monkeypatch):
    return use_sandbox(request.param, monkeypatch)


@pytest.fixture(params=SANDBOXED)
def sandboxed(request, monkeypatch):
    return use_sandbox(request.param, monkeypatch)


@pytest.fixture
def copies(tmp_path_factory, monkeypatch):
    """A temporary folder that holds only this test's copies."""
    folder = tmp_path_factory.mktemp("t")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
