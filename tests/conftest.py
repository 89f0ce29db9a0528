import gc
import os
import signal
import sys
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from local_coding_slm.config.settings import KEYS, load_folders, save_user_settings
from local_coding_slm.errors import SlmError
from local_coding_slm.journal.reader import Journal
from local_coding_slm.launcher import product_command
from tests.support import warm_start
from tests.support.hosts import put_in_use, use_together
from tests.support.requirements import unavailable
from tests.support.scripted_ollama import ScriptedOllama
from tests.support.scripted_openai import ScriptedOpenAi
from tests.support.stdio import StdioServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws on the constants of whichever modules a worker has imported so far, which no seed fixes.
providers.is_local_module_file = lambda _: False
# A shell ignores Ctrl+C in a background job, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):  # The same goes for a hang-up under nohup.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


# The tests start hundreds of servers and commands, and each would compile its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# With all that a worker imports, the console's tests would spend much of their time in full collections.
gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    for item in items:
        if not os.environ.get("SLM_TEST_LONG") and any(map(item.get_closest_marker, ("long", "live"))):
            item.add_marker(pytest.mark.skip(reason="a long run; SLM_TEST_LONG=1 turns it on"))
    # The longest files start first, so that no worker is left with them at the end.
    items.sort(key=lambda item: item.path.name != "test_installs.py")


@pytest.fixture(autouse=True)
def slm_home(tmp_path_factory, monkeypatch):
    """Keeps every test away from the developer's own settings, journal and Ollama."""
    home = tmp_path_factory.mktemp("slm-home")
    for key in (*KEYS, "CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"):
        monkeypatch.delenv(key, raising=False)
    monkeypatch.setenv("SLM_HOME", str(home))
    monkeypatch.setenv("SLM_ENV_FILE", os.devnull)
    # A pytest that runs as a user's check would take four times as long to start with this project's plugins.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # The SDK is slow to import, so only where a test module has.
    if client := sys.modules.get("slm_console.mcp_client"):
        monkeypatch.setattr(client, "StdioServerParameters", warm_start.relayed(client.StdioServerParameters))
    save_user_settings({"OLLAMA_BASE_URL": "http://127.0.0.1:9", "SLM_WARM_UP": "0"})
    return home


@pytest.fixture
def project(tmp_path):
    """The user's project: the working directory of servers and commands."""
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def ollama(slm_home):
    """A scripted host that the user's settings point at."""
    host = ScriptedOllama().start()
    save_user_settings({"OLLAMA_BASE_URL": host.url})
    yield host
    host.stop()


@pytest.fixture
def use_hosts(slm_home):
    """Starts a scripted host for each dict of profile fields, and puts them all in use."""
    started = []

    def use(*fields):
        hosts = [(ScriptedOpenAi if each.get("backend") == "openai" else ScriptedOllama)().start() for each in fields]
        started.extend(hosts)
        put_in_use(hosts, fields)
        return hosts

    yield use
    for host in started:
        host.stop()


@pytest.fixture
def two_remote_hosts(tmp_path):
    """Two scripted hosts in use, and the real sshd before each."""
    from slm_console.hosts.forward.control import take_down
    from tests.support.sshd import RemoteHost

    with ExitStack() as stack:
        hosts, remotes = [], []
        for number in range(2):
            hosts.append(ScriptedOllama().start())
            stack.callback(hosts[-1].stop)
            remotes.append(RemoteHost(tmp_path / f"sshd-{number}", hosts[-1].port).start())
            stack.callback(remotes[-1].kill)
        stack.callback(take_down, load_folders())
        use_together(*remotes)
        yield hosts, remotes


@pytest.fixture
def journal(slm_home):
    with Journal(slm_home / "state") as opened:
        yield opened


@pytest.fixture
def start_server(project):
    started = []

    def start(client="test-client", *, cwd=project, roots=None, command=None, **env):
        started.append(StdioServer(cwd, env, command, warm=True))
        return started[-1].initialize(client, roots) if client else started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("shared-home")
    env = dict.fromkeys(KEYS, "") | {"SLM_HOME": str(home), "SLM_ENV_FILE": os.devnull, "SLM_WARM_UP": "0"}
    server = StdioServer(home, env, warm=True).initialize()
    server.home = home
    with Journal(home / "state") as server.journal:
        yield server
    server.close()


@pytest.fixture
def server(shared_server, ollama, project, monkeypatch):
    """A server that many tests share. It takes up this test's host and project."""
    monkeypatch.setenv("SLM_HOME", str(shared_server.home))
    save_user_settings(dict.fromkeys(KEYS) | {"OLLAMA_BASE_URL": ollama.url, "SLM_ROOT": str(project)})
    shared_server.notifications.clear()
    return shared_server


@pytest.fixture
def cli(project):
    def run(*arguments, cwd=project, env=None, input=""):
        return warm_start.run([*product_command(), *map(str, arguments)], cwd, {**os.environ, **(env or {})}, input)

    return run


@pytest.fixture(scope="session")
def trial_host():
    from slm_console.demo.host import running_trial_host

    try:
        with running_trial_host(threads=1) as host:
            yield host
    except SlmError as error:
        unavailable(f"the real Ollama cannot be had: {error.message}")


@pytest.fixture
def live(trial_host, slm_home):
    """The real Ollama and small model, which the user's settings point at. Mark the test `live`."""
    save_user_settings(trial_host.settings)
    return trial_host


@pytest.fixture
def store(slm_home):
    """The user's saved patches."""
    from local_coding_slm.patches.store import PatchStore

    return PatchStore(slm_home / "state")
