"""Installation advice, the choice of Python, and the first start."""

import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.core.support.installation import (
    describe_missing_package,
    format_actrec_command,
    format_install_command,
)

ROOT = Path(__file__).parents[1]
PROGRAM = "from actrec_ros import programs; programs.{}()"
WITHOUT_NUMBA = "import sys; sys.modules['numba'] = None; "
KERNEL = """
from actrec_ros.core.support.kernels import njit
__name__ = "actrec_ros.example"
@njit(cache=True)
def double(number):
    return 2 * number
import logging; logging.basicConfig()
print(double(21))
"""


def test_a_workspace_gets_each_dependency_from_ubuntu_or_pip():
    dependencies_text = (ROOT / "pyproject.toml").read_text().partition("\ndependencies = [")[2]
    dependencies = set(re.findall(r'"(.+)",', dependencies_text.partition("\n]")[0]))
    left_to_ros = dependencies - set((ROOT / "requirements.txt").read_text().splitlines())
    assert {requirement.partition(">")[0] for requirement in left_to_ros} == {
        "cv-bridge",
        "opencv-python-headless",
    }
    keys = re.findall("<exec_depend>(.+)<", (ROOT / "package.xml").read_text())
    assert {"cv_bridge", "python3-opencv"} <= set(keys)
    # On Ubuntu 24.04, either kind of key stops `rosdep install`.
    assert not [key for key in keys if "numba" in key or re.fullmatch("python3-.+-pip", key)]


def test_every_kernel_goes_through_our_decorator():
    direct_import = re.compile(r"^from numba import .*\bn?jit\b|numba\.n?jit", re.MULTILINE)
    sources = (ROOT / "actrec_ros").rglob("*.py")
    assert [path.name for path in sources if direct_import.search(path.read_text())] == [
        "kernels.py"
    ]


def test_a_kernel_runs_without_a_writable_cache(tmp_path):
    (tmp_path / "example.py").write_text(KERNEL)
    (tmp_path / "__pycache__").touch()  # Not even root can write in a file as in a directory.
    unwritable_caches = dict.fromkeys(
        ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), f"{tmp_path}/__pycache__"
    )
    command = [sys.executable, tmp_path / "example.py"]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | unwritable_caches
    )
    assert result.stdout == "42\n" and "set NUMBA_CACHE_DIR" in result.stderr


@pytest.mark.parametrize("program", ["skeleton_node", "volume_node"])
def test_a_missing_library_is_named(graph, program):
    node = graph.run(sys.executable, "-c", WITHOUT_NUMBA + PROGRAM.format(program))
    assert node.finish() == 2
    assert "numba" in node.log and "pip install numba" in node.log and "Traceback" not in node.log


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_a_first_start_says_that_it_compiles_and_can_be_stopped(
    graph, monkeypatch, tmp_path, stop_signal
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    node = graph.start("skeleton_node", ready="Compiling")
    node.popen.send_signal(stop_signal)
    assert node.finish() == 0
    assert "Active" not in node.log and "Traceback" not in node.log


@pytest.mark.parametrize("command", [["skeleton_node"], ["actrec", "replay", "absent.csv"]])
def test_ctrl_c_during_the_imports_exits_cleanly(graph, command):
    send_sigint = (
        "sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'numpy' and raise_signal(2)); "
    )
    script = (
        f"import sys; from signal import raise_signal; {send_sigint}{PROGRAM.format(command[0])}"
    )
    process = graph.run(sys.executable, "-c", script, *command[1:])
    assert (process.finish(), process.log) == (0, "")


def write_program(path, body="exit 0"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_advised_commands_run_without_an_activated_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    command = f"{format_actrec_command('--help')} && {format_install_command('--help')}"
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert result.returncode == 0 and "recognize" in result.stdout


def test_a_colcon_workspace_on_an_externally_managed_python_gets_its_own_advice(
    tmp_path, monkeypatch
):
    for program in ("bin/ros2", "bin/python3", "lib/actrec_ros/actrec"):
        write_program(tmp_path / program)
    (tmp_path / "EXTERNALLY-MANAGED").touch()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bin/python3"))
    monkeypatch.setattr(sys, "prefix", sys.base_prefix)
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    assert format_actrec_command("networks") == "ros2 run actrec_ros actrec networks"
    assert describe_missing_package(ModuleNotFoundError(name="sklearn.svm")).endswith(
        "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user scikit-learn "
        f"numpy=={np.__version__}"
    )


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="needs a Python with the ROS wheels")
def test_setup_passes_over_a_python_that_is_too_new(tmp_path):
    pretend_newer = "import sys; sys.version_info = (3, 15); "
    write_program(tmp_path / "python3", f'exec {sys.executable} -c "{pretend_newer}$2" "$3"')
    write_program(tmp_path / "python3.11", f'exec {sys.executable} "$@"')
    for program in ("cat", "dirname"):
        (tmp_path / program).symlink_to(shutil.which(program))
    environment = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    script = ROOT / "scripts/find-python"
    assert subprocess.run([script, "python3"], env=environment).returncode == 1
    assert subprocess.check_output([script], env=environment, text=True) == f"{sys.executable}\n"
