import pytest

from local_coding_slm.errors import SlmError
from local_coding_slm.jobs.plan import plan_batch
from local_coding_slm.workspace.root import Workspace
from tests.support.fake_secrets import fake_secrets


@pytest.fixture
def plan(project, tmp_path):
    for name in ("a.py", "x/b.py", "x/test_b.py", "y/b.py", "y/A.py", "../api/c.py"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("def f(): ...\n")
    (project / "link.py").symlink_to("a.py")
    return lambda files, target="": plan_batch(Workspace(project, [tmp_path / "api"]), files, target)


@pytest.mark.parametrize(
    ("files", "template", "targets"),
    [
        (["a.py", "x/b.py"], "tests/test_{stem}.py", ["tests/test_a.py", "tests/test_x_b.py"]),
        (["a.py", "y/b.py"], "{dir}/{name}.md", ["a.py.md", "y/b.py.md"]),
        (["x"], "{dir}/test_{stem}.py", ["x/test_b.py"]),
        (["@api"], "tests\\{dir}\\{name}", ["@api/tests/c.py"]),
        (["*.py"], "", ["a.py"]),
    ],
)
def test_each_source_has_one_target(plan, files, template, targets):
    assert [item.target for item in plan(files, template)] == targets


def test_empty_package_markers_do_not_clash(plan, project):
    for package in "xy":
        (project / package / "__init__.py").touch()
    assert len(plan(["*/__init__.py"], "tests/test_{stem}.py")) == 2


def test_a_name_that_holds_a_secret_is_never_repeated(plan, project):
    (project / "x" / (secret := fake_secrets()["GitHub"])).touch()
    with pytest.raises(SlmError, match="holds a secret") as refusal:
        plan(["x"])
    assert secret not in str(refusal.value.as_json())


def test_selections_of_one_file_go_together(plan):
    [item] = plan(["a.py::f", "a.py:1-1"])
    assert (item.path, item.selections) == ("a.py", ("a.py::f", "a.py:1-1"))


@pytest.mark.parametrize(
    ("files", "template", "cause"),
    [
        (["x/b.py", "y/b.py"], "test_{stem}.py", "x/b.py and y/b.py would share"),
        (["a.py", "y/A.py"], "test_{stem}.py", "would share"),
        (["a.py"], "../{name}", "outside the workspace"),
        (["a.py"], ".git/hooks/{stem}", "inside .git"),
        (["a.py"], "{stem}.pem", "secret"),
        (["a.py"], "{base}.py", "stands for nothing"),
        (["a.py"], "tests/", "is a folder"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(plan, files, template, cause):
    with pytest.raises(SlmError, match=cause):
        plan(files, template)
