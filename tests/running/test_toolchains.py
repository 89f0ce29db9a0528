"""Real tools, with warm caches and no flag: each tests the copy, never the old code, and leaves the project alone."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from slm_console.running.runner import open_runner
from tests.support.requirements import QUICK_JAVA, unavailable
from tests.support.sandboxes import EVERY_WAY, use_sandbox
from tests.support.saved_patches import picture, write_files

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
# The tests of `verify` and `cover` run these tools under bubblewrap with overlays.
OTHER_WAYS = ["bubblewrap without overlays", "landlock"]
FINDER = """
import importlib.util, sys
MAPPING = {"shop": %r}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.append(Finder)
"""


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            unavailable(f"{program} is not installed")


def shell(script, cwd):
    done = subprocess.run(script, shell=True, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def holds(project, monkeypatch, source, *commands, ways=EVERY_WAY):
    """The source's 42 becomes 43, and then 42 again: the same size, and maybe within one second."""
    shell(commands[0], project)
    before, broken = picture(project), {project / source: (project / source).read_bytes().replace(b"42", b"43")}
    for way in ways:
        with monkeypatch.context() as patch, open_runner(project, use_sandbox(way, patch)) as runner:
            for command in commands:
                failed, passed = runner.run(command, files=broken), runner.run(command)
                assert passed.passed, (way, command, passed.output)
                assert (failed.passed, "43" in failed.output, failed.denied) == (False, True, ""), (way, failed.output)
        assert picture(project) == before, way


def python_project(project, venv):
    need("uv")
    pyproject = (
        '[project]\nname = "shop"\nversion = "1"\n[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"'
    )
    test = "import shop\ndef test_it():\n    assert shop.N == 42\n"
    write_files(project, {"pyproject.toml": pyproject, "src/shop/__init__.py": "N = 42", "tests/test_shop.py": test})
    shell(f"UV_PROJECT_ENVIRONMENT={venv} uv sync --offline --python {shutil.which('python')}", project)
    packages = next(venv.glob("lib/*/site-packages"))
    script = f"#!{venv}/bin/python\nimport pytest\nraise SystemExit(pytest.console_main())"
    write_files(venv, {packages / "tools.pth": sysconfig.get_path("purelib"), "bin/pytest": script})
    (venv / "bin/pytest").chmod(0o755)
    return packages


@pytest.mark.long
def test_pytest_with_an_editable_install(project, monkeypatch):
    monkeypatch.delenv("UV_NO_SYNC", raising=False)
    python_project(project, project / ".venv")
    activated = ". .venv/bin/activate && PYTHONPATH=tests pytest"
    holds(project, monkeypatch, "src/shop/__init__.py", "uv run --offline pytest", activated, ways=OTHER_WAYS)


@pytest.mark.long
@pytest.mark.parametrize("install", ["path", "finder"])
def test_pytest_from_an_environment_elsewhere(project, tmp_path, monkeypatch, install):
    packages = python_project(project, tmp_path / "venv")
    if install == "finder":
        # As setuptools does it.
        finder = FINDER % str(project / "src/shop")
        write_files(packages, {"shop.pth": "import __editable___shop_finder", "__editable___shop_finder.py": finder})
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    holds(project, monkeypatch, "src/shop/__init__.py", "pytest", ways=["landlock"])


@pytest.mark.long
def test_npm_workspaces_lead_into_the_copy(project, monkeypatch):
    need("npm")
    files = {
        "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "check"}}),
        "packages/n/package.json": json.dumps({"name": "@shop/n", "version": "1.0.0"}),
        "packages/n/index.js": "exports.n = 42",
        "packages/check/package.json": json.dumps({"name": "check", "version": "1.0.0", "bin": "check.js"}),
        "packages/check/check.js": "#!/usr/bin/env node\nrequire('assert').equal(require('@shop/n').n, 42)",
    }
    write_files(project, files)
    shell("npm install --offline --no-audit --no-fund --no-update-notifier", project)
    holds(project, monkeypatch, "packages/n/index.js", "npm test --no-update-notifier", ways=EVERY_WAY[:3])


@pytest.mark.long
def test_tsc_and_vitest(project, monkeypatch):
    packages = Path(os.environ.get("SLM_TEST_CLIENTS", "")).absolute() / "node_modules"
    if not all((packages / name).is_dir() for name in ("typescript", "vitest")):
        unavailable("SLM_TEST_CLIENTS does not name a folder with TypeScript and Vitest")
    monkeypatch.setenv("PATH", f"{packages}/node/bin:{os.environ['PATH']}")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    large = shutil.ignore_patterns(
        "@anthropic-ai", "@openai", "@github", "node", "@ast-grep", "pyright", "*eslint*", "@babel", "*jest*"
    )
    shutil.copytree(
        packages,
        project / "node_modules",
        symlinks=True,
        ignore=lambda at, names: large(at, names) if at == str(packages) else (),
    )
    (project / "node_modules/.bin/node").unlink(missing_ok=True)
    files = {
        "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}),
        "tsconfig.json": json.dumps(
            {"compilerOptions": {"incremental": True, "outDir": "out", "types": []}, "files": ["n.ts", "use.ts"]}
        ),
        "n.ts": "export const n = 42",
        "use.ts": "import { n } from './n.js'\nexport const same: 42 = n",
        "n.test.ts": "import * as v from 'vitest'\nimport { n } from './n'\nv.test('n', () => v.expect(n).toBe(42))",
    }
    write_files(project, files)
    holds(project, monkeypatch, "n.ts", "npx tsc && npm test", "npm test", ways=OTHER_WAYS)


@pytest.mark.long
def test_go(project, monkeypatch):
    need("go")
    test = 'package shop\nimport "testing"\nfunc TestN(t *testing.T) { if N != 42 { t.Fatal(N) } }'
    write_files(project, {"go.mod": "module shop\ngo 1.19\n", "n.go": "package shop\nconst N = 42", "n_test.go": test})
    holds(project, monkeypatch, "n.go", "go test ./...", ways=OTHER_WAYS)


@pytest.mark.long
def test_cargo(project, monkeypatch):
    need("cargo")
    read = 'std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();'
    test = f"#[test] fn n() {{ assert_eq!(N, 42); {read} }}"
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"',
        "src/lib.rs": "pub const N: u8 = 42;",
        "tests/n.rs": f"use shop::N;\n{test}",
    }
    write_files(project, files)
    holds(project, monkeypatch, "src/lib.rs", "cargo test")


@pytest.mark.long
def test_maven(project, monkeypatch):
    need("mvn")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", QUICK_JAVA)
    plugins = "".join(
        f"<plugin><artifactId>{folder.name}</artifactId><version>{version}</version></plugin>"
        for name in ("compiler", "resources", "surefire")
        if (folder := MAVEN_REPOSITORY / f"org/apache/maven/plugins/maven-{name}-plugin").is_dir()
        for version in [max(folder.iterdir(), key=lambda path: [*map(int, path.name.split("."))]).name]
    )
    pom = f"""<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId>
        <version>1</version><build><plugins>{plugins}</plugins></build>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
        </properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
        <version>4.x</version></dependency></dependencies></project>"""
    test = """public class NTest { @org.junit.Test public void n() throws Exception {
        java.io.File.createTempFile("shop", "").delete(); org.junit.Assert.assertEquals(42, N.n()); } }"""
    files = {
        "pom.xml": pom,
        ".mvn/maven.config": f"-Dmaven.repo.local={MAVEN_REPOSITORY}",
        "src/main/java/N.java": "class N { static int n() { return 42; } }",
        "src/test/java/NTest.java": test,
    }
    write_files(project, files)
    holds(project, monkeypatch, "src/main/java/N.java", "mvn -o -q test", ways=["landlock"])
