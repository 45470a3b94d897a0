import dataclasses
import signal

import numpy as np

from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.srv import FinishTake, ForgetAction, ListActions, StartTake
from benchmarks.teaching import split_after_third_repetition
from test.nodes.feeding import Feed, generate_motion, get_labels, make_skeleton_frames, render_masks

SKELETON = "/skeleton_node/teach"
VOLUME = "/volume_node/teach"


def shift_to_zero(frames):
    return [dataclasses.replace(frame, time=frame.time - frames[0].time) for frame in frames]


def repeat_three_times(motion):
    points = np.concatenate([motion.points] * 3)
    return dataclasses.replace(motion, times=np.arange(len(points)) / 30, points=points)


def test_three_real_repetitions_teach_the_fourth_and_survive_a_crash(graph, data):
    labels = read_labels(data / "skeletons/msrc12_dev/labels.csv")
    labels = [label for label in labels if (label.action, label.subject) == ("push_right", "s03")]
    first_three, fourth = split_after_third_repetition(labels)
    node = graph.start("skeleton_node")
    feed = Feed.from_skeletons(graph)

    assert graph.call(StartTake, f"{SKELETON}/start", action="push").success
    feed.play(first_three)
    # The input stops before the teacher has rested, and `wait_s` exceeds the harness's timeout.
    response = graph.call(FinishTake, f"{SKELETON}/finish", repetitions=3, wait_s=150.0)
    assert (response.success, response.repetitions) == (True, 3), response.message
    assert get_labels(feed.play(shift_to_zero(fourth))) == ["push"]
    shipped_actions = ["wave_hands", "kick", "sit_down"]
    assert (
        get_labels(feed.play(make_skeleton_frames(generate_motion(*shipped_actions))))
        == shipped_actions
    )

    node.popen.send_signal(signal.SIGKILL)
    node.finish()
    graph.start("skeleton_node")
    graph.wait_until(
        lambda: graph.node.count_subscribers("body_tracking_data") >= 2, "the new node"
    )
    list_command = graph.run_actrec("teach", "--list")
    assert list_command.finish() == 0 and "push: 3 taught examples" in list_command.log
    assert "push" in get_labels(feed.play(first_three + fourth))


def test_the_command_leads_the_dialogue_and_frames_continue_meanwhile(graph):
    node = graph.start("skeleton_node")
    feed = Feed.from_skeletons(graph)
    command = graph.run_actrec("teach", "Duck", "--rest", 2, "--countdown", 0)
    rest = make_skeleton_frames(generate_motion())[:15]
    graph.wait_until(
        lambda: feed.play(rest) or "Go!" in command.log or not command.running, "the cue"
    )
    feed.play(make_skeleton_frames(repeat_three_times(generate_motion("crouch"))))

    processed_count = 0  # each `play` waits for its last frame to be processed
    while "Learnt 'duck'" not in node.log and command.running:
        feed.play(rest[-1:])
        processed_count += 1
    assert command.finish() == 0, command.log
    assert processed_count > 1 and "from 3 examples" in command.log
    assert "100% of the examples looked like 'crouch'" in command.log

    forget_command = graph.run_actrec("teach", "crouch", "--forget", "--node", "/skeleton_node")
    assert forget_command.finish() == 0
    assert get_labels(feed.play(make_skeleton_frames(generate_motion("crouch")))) == ["duck"]
    response = graph.call(ForgetAction, f"{SKELETON}/forget", action="../crouch")
    assert not response.success and "has no '../crouch'" in response.message
    assert node.stop() == 0 and "Traceback" not in node.log


def test_ctrl_c_drops_the_take_that_is_being_finished(graph, tmp_path):
    node = graph.start("skeleton_node", data_folder=tmp_path / "data")
    feed = Feed.from_skeletons(graph)
    command = graph.run_actrec("teach", "idle", "--rest", 120, "--countdown", 0)
    graph.wait_until(lambda: node.log.count("Recording 'idle'") == 2, "the take")
    feed.play(make_skeleton_frames(generate_motion("kick")))
    command.popen.send_signal(signal.SIGINT)
    assert command.finish() != 0
    graph.wait_until(lambda: "the take was cancelled" in node.log, "the node to drop it")
    assert node.stop() == 0 and not list(tmp_path.glob("data/**/*.csv"))


def test_a_volume_node_is_taught_and_can_train_again_from_its_masks(graph, actrec, tmp_path):
    write_rig(get_default_rig(), tmp_path / "rig.yaml")
    graph.start("volume_node", rig=tmp_path / "rig.yaml", data_folder=tmp_path / "data")
    feed = Feed.from_cameras(graph)
    feed.play(render_masks(generate_motion()))

    assert graph.call(StartTake, f"{VOLUME}/start", action="pick up").success
    feed.play(render_masks(repeat_three_times(generate_motion("picking_up"))))
    response = graph.call(FinishTake, f"{VOLUME}/finish", repetitions=3)
    assert (response.success, response.repetitions) == (True, 3), response.message
    assert get_labels(feed.play(render_masks(generate_motion("picking_up", "sit_down")))) == [
        "pick up",
        "sit_down",
    ]
    assert graph.call(ListActions, f"{VOLUME}/list").data_folder == str(tmp_path / "data")

    assert actrec("train", tmp_path / "data/volume/labels.csv", "-o", tmp_path / "model")[0] == 0
    recording = read_labels(tmp_path / "data/volume/labels.csv")[0].recording
    events = actrec("recognize", recording, "--model", tmp_path / "model", "--json")[1]
    assert events.count("pick up") == 3


def test_the_command_names_a_missing_argument(actrec):
    for arguments in ([], ["wave", "--list"], ["--forget"]):
        status, _, error = actrec("teach", *arguments)
        assert status == 2 and "NAME" in error
