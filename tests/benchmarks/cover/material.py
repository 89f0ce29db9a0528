"""The libraries that tests are written for and the tools that write and score them, fetched into one folder."""

import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tomllib
import urllib.request
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
SETS = tomllib.loads(Path(__file__).with_name("sets.toml").read_text())
SERVICES = REPOSITORY / "examples" / "services"
OLD_RELEASE = "193d1fc"
PYTEST = "pytest==8.4.2"
ENVIRONMENTS = {
    "project": [PYTEST, "ruff==0.17.8", "mypy==2.5.0"],
    "scorer": [
        *(PYTEST, "coverage==7.18.1", "mutmut==2.5.1", "pytest-random-order==1.2.0"),
        *("freezegun==1.5.5", "hypothesis==6.179.0", "whatever==0.7"),  # The libraries' own tests import these.
    ],
    "pynguin": [PYTEST, "pynguin==0.48.0"],
    "coverup": [PYTEST, "coverup==0.6.3", "litellm==1.115.1"],
}
PROJECT_SETTINGS = """\
[tool.pytest.ini_options]
pythonpath = ["src"]
testpaths = ["tests"]

[tool.ruff]
src = ["src"]

[tool.ruff.lint]
select = ["E4", "E7", "E9", "F", "I", "B"]

[tool.mypy]
mypy_path = "src"
follow_imports = "silent"
check_untyped_defs = true
"""


@dataclass(frozen=True)
class Module:
    name: str
    release: str
    package: str
    own_tests: list
    broken: tuple = ()

    @property
    def path(self):
        return f"src/{self.name.replace('.', '/')}.py"


def modules_of(set_name):
    if set_name == SERVICES.name:
        return [Module(f"shop.{path.stem}", "", "", []) for path in sorted(SERVICES.glob("src/shop/[!_]*.py"))]
    return [Module(name, **row) for name, row in SETS[set_name].items()]


def environment(folder, name):
    """The folder of programs of one of ENVIRONMENTS, or of `old-release`."""
    venv = folder / "environments" / name
    if not (venv / "ready").exists():
        wanted = ENVIRONMENTS.get(name) or ["-c", REPOSITORY / ".ci/constraints.txt", _old_release(folder)]
        subprocess.run(["uv", "venv", "-q", "--clear", "-p", sys.executable, venv], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "-p", venv, *wanted], check=True)
        (venv / "ready").touch()
    return venv / "bin"


def _old_release(folder):
    archive = subprocess.run(["git", "archive", OLD_RELEASE], cwd=REPOSITORY, check=True, capture_output=True).stdout
    return unpack(archive, folder / "sources" / OLD_RELEASE)


def source_of(folder, release):
    """The unpacked source archive. uv names it, so that the user's own package index is asked."""
    unpacked = folder / "sources" / release.replace("==", "-")
    if not unpacked.exists():
        command = ["uv", "pip", "compile", "-q", "--no-deps", "--format", "pylock.toml", "-"]
        lock = subprocess.run(command, input=release, check=True, capture_output=True, text=True).stdout
        sdist = tomllib.loads(lock)["packages"][0]["sdist"]
        with urllib.request.urlopen(sdist["url"]) as download:
            archive = download.read()
        if hashlib.sha256(archive).hexdigest() != sdist["hashes"]["sha256"]:
            raise SystemExit(f"The archive of {release} is not the one that the index names.")
        unpack(archive, unpacked.parent)
    return unpacked


def unpack(archive, folder):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    return folder


def build_project(folder, modules, project):
    """One project that holds the libraries under src/, and no test."""
    shutil.rmtree(project, ignore_errors=True)
    if not modules[0].release:
        return shutil.copytree(SERVICES, project)
    (project / "tests").mkdir(parents=True)
    without_tests = shutil.ignore_patterns("tests", "__pycache__", "*.pyc", "locale")
    for module in modules:
        package = source_of(folder, module.release) / module.package
        shutil.copytree(package, project / "src" / package.name, ignore=without_tests, dirs_exist_ok=True)
    (project / "pyproject.toml").write_text(PROJECT_SETTINGS)
    return project
