import os
import signal
from importlib.util import find_spec
from pathlib import Path

import pytest

from actrec_ros.nodes.base.transport import get_loopback_environment

os.environ.update(get_loopback_environment())
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def skip_or_fail(requirement):
    """Skip a test that cannot run here; in CI, where everything must run, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {requirement}")


@pytest.fixture(scope="session")
def data():
    """The directory of public data sets, which is not part of the project."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        skip_or_fail("the data sets in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def networks():
    """The directory of the real pose networks in the user's cache, downloaded if need be."""
    from actrec_ros.pose.network_files import fetch_networks

    if not find_spec("ai_edge_litert"):
        skip_or_fail("the extra `pose`")
    return fetch_networks()


@pytest.fixture
def videos(data, networks, tmp_path, monkeypatch):
    """The directory of public videos, to be read with the networks and no cached skeletons."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "cache" / "actrec_ros").mkdir(parents=True)
    (tmp_path / "cache" / "actrec_ros" / "networks").symlink_to(networks)
    return data / "videos"


@pytest.fixture
def actrec(capsys):
    """Run the command in this process, and return its exit status, output and error text."""
    from actrec_ros.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return (ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def graph():
    """A ROS graph that nothing else can join, for this process and its children."""
    from test.nodes.harness import open_private_graph

    with open_private_graph() as graph:
        yield graph


def pytest_collection_modifyitems(items):
    """Start with the slowest directories, so that no worker is left with one of them at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("nodes", "cli", "visualization"))
