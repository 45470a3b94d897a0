import os
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import Side
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import Label, read_labels, write_labels
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.teaching import extending
from actrec_ros.teaching.take import SkeletonTake
from actrec_ros.teaching.teacher import Teacher
from test.teaching.robot import (
    FPS,
    NEW_MOTION,
    ONE_HANDED_MOTION,
    REST,
    Robot,
    generate_frames,
    generate_motion,
    load_shipped,
    mirror_frames,
    recognize_frames,
    recognize_motion,
)

pytestmark = pytest.mark.usefixtures("quick_teaching")
TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def first_teaching(tmp_path_factory):
    directory = tmp_path_factory.mktemp("taught")
    robot = Robot(directory)
    robot.teacher.start("idle")
    robot.show(generate_frames(REST, 2))
    robot.teacher.review()
    review = robot.teach(" Pick  Up", generate_frames(NEW_MOTION, 3, with_bystander=True), 3)
    return directory, review, robot


@pytest.fixture
def directory(first_teaching, tmp_path):
    return shutil.copytree(first_teaching[0], tmp_path / "data")


def list_stored_actions(directory):
    return [label.action for label in read_labels(directory / "skeleton_3d/labels.csv")]


def test_a_new_action_is_added_to_the_old(first_teaching):
    _, review, robot = first_teaching
    assert (review.action, review.repetitions) == ("pick up", 3)
    assert "false event" in review.describe_result()
    assert recognize_motion(robot.model, NEW_MOTION) == ["pick up"]
    assert recognize_motion(robot.model, "kick") == ["kick"]
    assert recognize_motion(robot.model, REST) == []
    expected_counts = dict.fromkeys(robot.base.actions, 0) | {"pick up": 3}
    assert robot.teacher.count_taught_examples() == expected_counts


def test_examples_are_ordinary_recordings_of_the_teacher_alone(directory):
    labels = read_labels(directory / "skeleton_3d/labels.csv")
    assert [label.action for label in labels] == ["idle", "pick up", "pick up", "pick up"]
    frames = open_recording(labels[1].recording).frames()
    assert {frame.people for frame in frames} == {("teacher",)}
    period_s = len(generate_motion(NEW_MOTION).times) / FPS
    assert [int(label.start // period_s) for label in labels[1:]] == [0, 1, 2]


def test_a_restart_does_not_train_again(directory, monkeypatch):
    monkeypatch.setattr(extending, "extend_with_tracks", None)
    assert recognize_motion(Robot(directory).model, NEW_MOTION) == ["pick up"]


def test_a_damaged_cache_trains_from_the_recordings(directory):
    next(directory.glob("*/cache/*")).write_bytes(b"PK")
    assert recognize_motion(Robot(directory).model, NEW_MOTION) == ["pick up"]
    assert "pick up" not in Robot(directory, load_shipped(2)).model.actions


def test_forgetting_lasts_and_keeps_the_recordings(directory):
    robot = Robot(directory)
    robot.teacher.forget("Pick up")
    assert list_stored_actions(directory) == ["idle"]
    robot.teacher.forget("Idle")
    robot.teacher.forget("Fall")
    assert "idle" not in (directory / "skeleton_3d/labels.csv").read_text()
    shutil.rmtree(directory / "skeleton_3d/cache")
    for model in (robot.model, Robot(directory).model):
        assert set(model.actions) == set(robot.base.actions) - {"fall"}
    assert len(list(directory.glob("*/recordings/*.csv"))) == 2
    with pytest.raises(InputError, match="has no 'fall'") as raised:
        robot.teacher.forget("fall")
    assert raised.value.code == ErrorCode.UNKNOWN_ACTION


def test_forgetting_an_action_keeps_the_others_of_its_recording(tmp_path):
    frames = generate_frames(NEW_MOTION) + generate_frames(ONE_HANDED_MOTION)
    frames = [replace(frame, time=index / FPS) for index, frame in enumerate(frames)]
    path = tmp_path / "skeleton_3d/both.csv"
    write_skeleton_csv(frames, path)
    middle_s = len(generate_motion(NEW_MOTION).times) / FPS
    labels = [Label(path, "lift", 0, middle_s), Label(path, "sip", middle_s, frames[-1].time)]
    write_labels(labels, path.with_name("labels.csv"))
    robot = Robot(tmp_path)
    robot.teacher.forget("lift")
    assert list_stored_actions(tmp_path) == ["ignore", "sip"]
    assert "lift" not in robot.model.actions
    assert recognize_motion(robot.model, ONE_HANDED_MOTION) == ["sip"]


def test_a_known_motion_under_a_new_name_is_warned_of(tmp_path):
    robot = Robot(tmp_path)
    robot.teacher.start("duck")
    robot.show(generate_frames("crouch", 3))
    collision = robot.teacher.review(3).collisions[0]
    assert (collision.action, collision.fraction) == ("crouch", 1.0)
    assert robot.model is robot.base and not list(tmp_path.rglob("labels.csv"))
    robot.teacher.cancel()
    assert not list(tmp_path.rglob("*.csv"))


def test_a_name_is_never_a_path_or_a_formula(tmp_path):
    robot = Robot(tmp_path / "a/b/data")
    robot.teach("=../../up", generate_frames(NEW_MOTION))
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert all(path.parts[:3] == ("a", "b", "data") and "up" not in path.name for path in files)
    assert ",=" not in (tmp_path / "a/b/data/skeleton_3d/labels.csv").read_text()
    assert "=../../up" in Robot(tmp_path / "a/b/data").model.actions
    for name in ("", " ", "Ignore", "a\0b", "x" * 65):
        with pytest.raises(InputError, match="name"):
            robot.teacher.start(name)


def test_a_refused_take_leaves_nothing_not_even_the_rest_before_it(tmp_path):
    robot = Robot(tmp_path)
    robot.teacher.start("idle")
    robot.show(generate_frames(REST))
    robot.teacher.review()
    nobody = [replace(frame, people=(), points=frame.points[:0]) for frame in generate_frames(REST)]
    for frames, person, cause in [
        (generate_frames(NEW_MOTION, 2), "", "2 of 3"),
        ([], "", "no input"),
        (nobody, "", "nobody was in view"),
        (generate_frames(REST, 3), "", "0 of 3"),
        (generate_frames(NEW_MOTION), "7", "only teacher"),
    ]:
        with pytest.raises(InputError, match=cause):
            robot.teach("new", frames, 3, person)
    with pytest.raises(InputError, match="no take"):
        robot.teacher.finish()
    assert robot.model is robot.base and not list(tmp_path.rglob("*.csv"))


@pytest.mark.parametrize("name", [NEW_MOTION, "wave_hands", "crouch"])
def test_a_take_is_complete_only_after_its_last_repetition(name, tmp_path):
    robot = Robot(tmp_path)
    robot.teacher.start("new")
    frames = generate_frames(name, 3)
    frames += frames[-3:] * 5
    for shown_count in range(0, len(frames), 5):
        robot.show(frames[shown_count : shown_count + 5])
        if robot.teacher.is_take_complete(3):
            break
    assert robot.teacher.is_take_complete(3)
    assert shown_count > 2.2 * len(generate_motion(name).times)


def test_uncounted_repetitions_and_a_tracker_that_changes_its_id(tmp_path):
    frames = generate_frames(NEW_MOTION, 4)
    frames[75:] = [replace(frame, people=("9",)) for frame in frames[75:]]
    assert Robot(tmp_path).teach("new", frames, 0).repetitions == 4


@pytest.mark.parametrize("write_count", [0, 1, 2])
def test_a_crash_between_any_two_writes_loses_nothing(write_count, directory, monkeypatch):
    robot = Robot(directory)
    allowed_syncs = [None] * write_count
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(os, "fsync", lambda _: allowed_syncs.pop())
        robot.teach("hop", generate_frames("jump"))
    actions = Robot(directory).model.actions
    assert "pick up" in actions and ("hop" in actions) == (write_count == 2)


def test_a_damaged_store_is_named_and_left_as_it_is(directory, caplog):
    path = directory / "skeleton_3d/labels.csv"
    path.write_text("not,labels\n1,2\n")
    robot = Robot(directory)
    assert robot.model is robot.base and "labels.csv" in caplog.text
    with pytest.raises(InputError, match=r"labels\.csv"):
        robot.teach("hop", generate_frames("jump"))
    assert path.read_text() == "not,labels\n1,2\n"


def test_edits_made_while_a_node_runs_outlive_its_next_take(directory):
    (directory / "skeleton_3d/forgotten.txt").write_text("kick\n")
    robot = Robot(directory)
    assert "kick" not in robot.model.actions
    path = directory / "skeleton_3d/labels.csv"
    path.write_text(path.read_text().replace(",pick up,", ",lift,"))
    (directory / "skeleton_3d/forgotten.txt").write_text("")
    robot.teach("idle", generate_frames(REST))
    for model in (robot.model, Robot(directory).model):
        assert set(model.actions) == {*robot.base.actions, "lift"}


def test_nodes_that_share_a_directory_lose_nothing(tmp_path):
    robots = [Robot(tmp_path), Robot(tmp_path)]
    robots[0].teach("lift", generate_frames(NEW_MOTION))
    robots[1].teach("sip", generate_frames(ONE_HANDED_MOTION))
    assert {"lift", "sip"} <= set(Robot(tmp_path).model.actions)


def test_a_directory_of_version_0_1_opens_whole_and_its_stale_cache_is_replaced(tmp_path):
    directory = shutil.copytree(TESTS / "teaching/release", tmp_path / "data")
    base = Model.load(TESTS / "models/version_2/network.actrec")
    cached = Model.load(next(directory.glob("*/cache/*")))
    assert recognize_motion(cached, NEW_MOTION) == ["pick"]  # labels.csv has since renamed it
    model = Robot(directory, base).model
    assert model.actions == (*base.actions[1:], "pick up")
    assert recognize_motion(model, NEW_MOTION) == ["pick up"]


def test_a_directory_of_the_last_release_opens_whole(tmp_path):
    directory = shutil.copytree(TESTS / "teaching/release_with_either_hand", tmp_path / "data")
    robot = Robot(directory)
    assert set(robot.model.actions) == {*robot.base.actions, "sip"} - {"kick"}
    assert robot.teacher.count_taught_examples()["sip"] == 2
    frames = generate_frames(ONE_HANDED_MOTION)
    assert recognize_frames(robot.model, frames) == ["sip"]
    assert recognize_frames(robot.model, mirror_frames(frames)) == ["sip"]


def test_a_review_says_which_hand_is_learnt_and_both_can_be(tmp_path):
    robot = Robot(tmp_path)
    frames = generate_frames(ONE_HANDED_MOTION)
    review = robot.teach("sip", frames)
    assert review.side == Side.RIGHT and "right hand" in review.describe_result()
    assert recognize_frames(robot.model, mirror_frames(frames)) == []
    robot.teacher.start("sip", either_hand=True)
    robot.show(frames)
    assert "either hand" in robot.teacher.finish(1).describe_result()
    assert recognize_frames(Robot(tmp_path).model, mirror_frames(frames)) == ["sip"]


def test_one_unreadable_recording_leaves_the_others_in(directory, caplog):
    min(directory.glob("*/recordings/*.csv")).write_text("damaged")
    assert "pick up" in Robot(directory).model.actions and "left out" in caplog.text


def test_until_someone_is_seen_both_kinds_of_tracker_are_taught(tmp_path):
    teacher = Teacher(tmp_path, SkeletonTake)
    teacher.load([load_shipped(3), load_shipped(2)])
    teacher.forget("kick")
    teacher.start("lift")
    teacher.set_dimensions(2)
    assert teacher.model.dimensions == 2 and "kick" not in teacher.model.actions
    recognizer = skeleton_recognizer(teacher.model)
    for frame in generate_frames(NEW_MOTION):
        projected = replace(frame, points=400 - 200 * frame.points[..., ::2])
        recognizer.update(projected)
        teacher.record(projected, recognizer)
    teacher.finish(1)
    assert "lift" in teacher.model.actions
    assert [path.parent.name for path in tmp_path.glob("*/labels.csv")] == ["skeleton_2d"]


def test_another_base_model_is_trained_in_another_thread(directory, monkeypatch):
    robot = Robot(directory)
    may_train = threading.Event()
    extend_with_tracks = extending.extend_with_tracks
    monkeypatch.setattr(
        extending,
        "extend_with_tracks",
        lambda *arguments: may_train.wait(60) and extend_with_tracks(*arguments),
    )
    robot.teacher.load([extending.forget(robot.base, "jump")], wait=False)
    assert "jump" in robot.model.actions
    may_train.set()
    next(thread for thread in threading.enumerate() if thread.name == "loading").join()
    assert "jump" not in robot.model.actions
    assert recognize_motion(robot.model, NEW_MOTION) == ["pick up"]


def test_examples_of_a_shipped_action_add_to_its_detector(tmp_path):
    robot = Robot(tmp_path)
    robot.teach("point", generate_frames(NEW_MOTION))
    assert robot.model.detectors == robot.base.detectors
    assert recognize_motion(robot.model, NEW_MOTION) == ["point"]


def test_an_idle_take_suppresses_the_motion_in_it(tmp_path):
    robot = Robot(tmp_path)
    robot.teach("idle", generate_frames(REST, 4) + generate_frames("kick"))
    assert recognize_motion(robot.base, "kick") == ["kick"]
    assert recognize_motion(robot.model, "kick") == []
    assert recognize_motion(robot.model, "crouch") == ["crouch"]
