"""What reaches the terminal, and the exit status, whatever the input holds."""

import os
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from actrec_ros.cli.main import COMMANDS
from actrec_ros.io.tables.labels import Label, write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.runtime import model_loading
from actrec_ros.simulation.motion_generator import perform
from test.visualization.conftest import make_frames

CONTROL_TEXT = "é\x1b[2J\nx"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A kick, with control characters in the person's id and in the path."""
    path = tmp_path_factory.mktemp("terminal") / f"{CONTROL_TEXT}.csv"
    frames = make_frames(perform(["kick"]).motion)
    write_skeleton_csv((replace(frame, people=(CONTROL_TEXT,)) for frame in frames), path)
    write_labels([Label(path, "é\x1b[2Jkick")], path.parent / "labels.csv")
    return path


def run_process(*arguments, **options):
    command = [sys.executable, "-m", "actrec_ros", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)


@pytest.mark.parametrize(
    "command",
    [
        "recognize {recording}",
        "people {recording}",
        "recognize {recording}.absent",
        "track {recording} -o {recording}.csv",
        "evaluate default {labels} --stream --min-recall 1",
    ],
)
def test_control_characters_are_escaped(actrec, recording, command):
    paths = {"recording": recording, "labels": recording.parent / "labels.csv"}
    _, output, errors = actrec(*(word.format(**paths) for word in command.split()))
    assert r"\x1b[2" in output + errors
    assert "\x1b" not in output + errors
    assert "\nx" not in output + errors


def test_an_ascii_locale_gets_escapes_also_in_warnings(recording, tmp_path):
    (tmp_path / "take.csv").write_bytes(recording.read_bytes())
    write_labels([Label(tmp_path / "take.csv", "é\x1b[2jkick")], tmp_path / "labels.csv")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = ("evaluate", "default", tmp_path / "labels.csv", "--stream")
    process = run_process(*arguments, stdout=subprocess.PIPE, env=environment)
    assert process.returncode == 0, process.stderr
    assert r"\xe9\x1b[2jkick" in process.stdout
    assert r"does not know \xe9\x1b[2jkick" in process.stderr


def test_a_full_disk_or_a_closed_pipe_is_no_failed_gate():
    with Path("/dev/full").open("w") as full_disk:
        process = run_process("info", "default", stdout=full_disk)
    assert (process.returncode, process.stderr) == (
        2,
        "actrec: standard output: No space left on device.\n",
    )
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = run_process("info", "default", stdout=write_end)
    os.close(write_end)
    assert (process.returncode, process.stderr) == (141, "")


@pytest.mark.parametrize("error", [KeyError(CONTROL_TEXT), EOFError(CONTROL_TEXT)])
def test_an_internal_error_has_its_own_status(actrec, monkeypatch, error):
    def fail(name):
        raise error

    monkeypatch.setattr(model_loading, "open_model", fail)
    status, _, errors = actrec("info", "default")
    assert (status, "Traceback" in errors, "\x1b" in errors) == (3, True, False)


def test_every_command_has_help(actrec):
    for name, function_name in COMMANDS.items():
        docstring = getattr(import_module(f"actrec_ros.cli.{name}"), function_name).__doc__
        status, output, _ = actrec(name, "--help")
        assert (status, docstring[:30] in output) == (0, True)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--forget",
        "--correct 3",
        "bow --list",
        "bow --forget --correct 3",
        "--undo a --labels b",
    ],
)
def test_teach_takes_exactly_one_task(actrec, arguments):
    status, _, errors = actrec("teach", *arguments.split())
    assert (status, "give NAME to teach" in errors) == (2, True)
