from dataclasses import replace

import pytest

from actrec_ros.api import InputError, Label, extend, recognize
from actrec_ros.core.errors import ErrorCode
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.simulation.falls import FALLS, generate_descent
from actrec_ros.teaching.corrections import make_correction
from test.teaching.robot import FPS, Robot, generate_motion, load_shipped


def save_event(motion, action, path):
    """Write `motion` as evidence, and return the label of its event of `action`."""
    write_skeleton_csv(MotionRecording(motion).frames(), path)
    event = next(event for event in recognize(motion) if event.action == action)
    return Label(path, action, max(event.start, 0), event.time)


def list_reported(motion, model):
    return [event.action for event in recognize(motion, model)]


@pytest.mark.usefixtures("quick_teaching")
def test_a_correction_outlives_its_evidence_and_can_be_replaced_and_undone(tmp_path):
    kick = generate_motion("kick")
    event = save_event(kick, "kick", tmp_path / "evidence.csv")
    robot = Robot(tmp_path / "data")
    confirmed = robot.teacher.add_corrections([make_correction(event, "Kick")])
    assert list_reported(kick, robot.model) == ["kick"] and not robot.model.classifiers

    rejected = robot.teacher.add_corrections([make_correction(event, "idle")])
    (correction_id,) = rejected.correction_ids
    assert confirmed.correction_ids == (correction_id,)
    event.recording.unlink()
    next(tmp_path.glob("data/*/cache/*")).unlink()
    robot = Robot(tmp_path / "data")
    assert robot.teacher.list_corrections() == [(correction_id, "kick", "idle")]
    assert list_reported(kick, robot.model) == []
    assert list_reported(generate_motion("crouch"), robot.model) == ["crouch"]

    robot.teacher.undo_correction(correction_id)
    assert list_reported(kick, robot.model) == ["kick"]
    assert not list(tmp_path.glob("data/*/corrections/*"))
    with pytest.raises(InputError) as raised:
        robot.teacher.undo_correction(correction_id)
    assert raised.value.code == ErrorCode.UNKNOWN_EVENT


@pytest.mark.usefixtures("quick_teaching")
def test_a_correction_to_another_name_replaces_the_event(tmp_path):
    crouch = generate_motion("crouch")
    event = save_event(crouch, "crouch", tmp_path / "evidence.csv")
    assert list_reported(crouch, extend(load_shipped(), [make_correction(event, "duck")])) == [
        "duck"
    ]


@pytest.mark.usefixtures("quick_teaching")
def test_an_unusable_correction_leaves_nothing(tmp_path):
    event = save_event(generate_motion("kick"), "kick", tmp_path / "evidence.csv")
    robot = Robot(tmp_path / "data")
    with pytest.raises(InputError, match="no person 'bo'"):
        robot.teacher.add_corrections([make_correction(replace(event, person="bo"), "idle")])
    assert not list(tmp_path.glob("data/**/*.csv"))


def test_corrections_that_cost_true_falls_are_kept_only_if_forced(tmp_path):
    falls = [generate_descent(kind, seed, FPS).motion for seed, kind in enumerate(FALLS)]
    falls = [motion for motion in falls if "fall" in list_reported(motion, load_shipped())][:3]
    events = [save_event(motion, "fall", tmp_path / f"{id(motion)}.csv") for motion in falls]
    verdicts = [make_correction(event, "idle") for event in events]
    robot = Robot(tmp_path / "data")
    review = robot.teacher.add_corrections(verdicts)
    assert not review.is_kept and "true events of 'fall'" in review.format_warnings()[0]
    assert robot.model is robot.base and not list(tmp_path.glob("data/**/*.csv"))
    assert robot.teacher.add_corrections(verdicts, force=True).is_kept
    assert "fall" not in list_reported(falls[0], robot.model)
