from slm_console.demo import samples
from tests.support.sandboxes import use_sandbox
from tests.support.saved_patches import save_patch


async def test_with_no_sandbox_the_sample_patch_is_applied_and_not_run(project, store, monkeypatch):
    use_sandbox("none", monkeypatch)
    printed = await samples._verified(project, save_patch(store, project, {"a.py": "x = 1\n"}))
    assert printed.startswith("There is no sandbox here")
    assert (project / "a.py").read_text() == "x = 1\n"
