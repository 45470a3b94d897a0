import dataclasses
import json

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import MarkerArray

from actrec_ros.io.tables.labels import read_labels
from actrec_ros.msg import ActionLabel, ActionLabelArray
from actrec_ros.nodes.outputs.label_messages import make_header, set_coordinates, to_nanoseconds
from actrec_ros.nodes.tools.replay import create_marker_array
from actrec_ros.training.train import train
from test import standins
from test.nodes.feeding import Feed, generate_motion, get_labels, make_skeleton_frames

WAVE = make_skeleton_frames(generate_motion("wave_hands"))
CROUCH = make_skeleton_frames(generate_motion("crouch"))


def test_replayed_recordings_give_the_right_labels_as_offline_at_any_rate(
    graph, actrec, data, tmp_path
):
    directory = data / "skeletons/precog"
    model = tmp_path / "precog.actrec"
    train(read_labels(directory / "train.csv")).save(model)
    truth = read_labels(directory / "test.csv")
    graph.start("skeleton_node", model=model)
    actions = graph.listen(ActionLabel, "actions")
    states = graph.listen(ActionLabelArray, "current_actions")
    first, second = sorted({label.recording for label in truth})[:2]
    for recording, rate in ((first, 2), (first, 5), (second, 5)):
        _, output, _ = actrec("recognize", recording, "--model", model, "--json")
        offline_events = [json.loads(line) for line in output.splitlines()]
        actions.clear()
        assert graph.run_actrec("replay", recording, "--rate", rate).finish() == 0
        graph.wait_until(lambda: not states[-1].actions, "the person to leave")
        assert get_labels(actions) == [event["action"] for event in offline_events]
        for label, event in zip(actions, offline_events, strict=True):
            duration_s = (to_nanoseconds(label.header.stamp) - to_nanoseconds(label.start)) / 1e9
            assert duration_s == pytest.approx(event["time"] - event["start"], abs=1e-3)
            assert label.confidence == pytest.approx(event["confidence"], abs=2e-3)
        expected = [label for label in truth if label.recording == recording]
        hit_count = sum(
            label.action == event["action"] and label.start <= event["time"] <= label.end + 1
            for event in offline_events
            for label in expected
        )
        assert hit_count >= 0.8 * max(len(expected), len(offline_events))


def test_a_wave_on_every_output(feed):
    graph = feed.graph
    markers = graph.listen(MarkerArray, "markers")
    initial_frame_count = int(feed.get_status()["frames"])
    motions = generate_motion("wave_hands"), generate_motion(20.0, position=(3, 0))
    frames = [
        dataclasses.replace(frame, time=frame.time + feed.time)
        for frame in make_skeleton_frames(*motions)
    ]
    for first in range(0, len(frames), 20):
        feed.send(frames[first : first + 20])
    (wave,) = feed.actions
    assert (wave.label, wave.person_id, wave.source) == ("wave_hands", "1", "skeleton")
    assert wave.side in (ActionLabel.SIDE_RIGHT, ActionLabel.SIDE_BOTH)
    assert 0.5 < wave.confidence <= 1
    assert len(wave.other_labels) == len(wave.other_confidences)
    start, end, decision_time = map(feed.to_seconds, (wave.start, wave.end, wave.header.stamp))
    assert feed.time <= start < end <= decision_time
    assert min(abs(frame.time - decision_time) for frame in frames) < 1e-6
    assert wave.has_position and wave.header.frame_id == "room"
    assert (wave.position.x, wave.position.y) == pytest.approx((0.5, 0.5), abs=0.3)

    current = {
        (label.person_id, label.label, label.event_id)
        for state in feed.states
        for label in state.actions
    }
    assert current == {("1", "idle", 0), ("1", "wave_hands", wave.event_id), ("2", "idle", 0)}
    assert get_labels(feed.states[-1].actions) == ["idle", "idle"]
    drawn = [marker for array in markers for marker in array.markers]
    assert any(marker.text.startswith("1: wave_hands") for marker in drawn)
    assert any(marker.ns == "skeletons" and marker.points for marker in drawn)
    assert all(marker.pose.position.z > 1.5 for marker in drawn if marker.text)

    graph.wait_until(lambda: not feed.states[-1].actions, "an empty list once the input stops")
    status = feed.get_status()
    assert (int(status["frames"]) - initial_frame_count, status["people"]) == (len(frames), "0")


def test_a_looped_bag_repeats_its_events_and_a_late_message_resets_nothing(feed):
    frames = make_skeleton_frames(generate_motion("wave_hands", "sit_down"))
    with_late_frame = [*frames[:70], frames[5], *frames[70:]]
    laps = [
        [(label.label, label.header.stamp) for label in feed.send(lap)]
        for lap in (frames, frames, with_late_frame)
    ]
    assert [action for action, _ in laps[0]] == ["wave_hands", "sit_down"]
    assert laps[0] == laps[1] == laps[2]
    assert len({label.event_id for label in feed.actions}) == 6


def test_filters_change_at_run_time(graph):
    node = graph.start("skeleton_node", actions=["Crouch", "Jump"], **{"min_confidence.jump": 1})
    feed = Feed.from_skeletons(graph)

    def set_parameter(name, value):
        return graph.set_parameter("/skeleton_node", name, value)

    three_actions = make_skeleton_frames(generate_motion("wave_hands", "jump", "crouch"))
    assert get_labels(feed.play(three_actions)) == ["crouch"]
    assert "wave_hands" not in {label.label for state in feed.states for label in state.actions}
    assert set_parameter("actions", "").successful and set_parameter("min_confidence", 1).successful
    assert not feed.play(WAVE)
    assert set_parameter("min_confidence.Wave_Hands", 0.3).successful
    assert get_labels(feed.play(WAVE) + feed.play(CROUCH)) == ["wave_hands"]
    assert set_parameter("min_confidence", 0.3).successful
    assert set_parameter("max_range", 0.5).successful
    assert not feed.play(WAVE) and not feed.states[-1].actions
    assert set_parameter("max_range", 3).successful
    assert get_labels(feed.play(WAVE)) == ["wave_hands"]

    for name, value in (
        ("min_confidence", 2),
        ("max_range", "far"),
        ("topic", "/other"),
        ("min_confidence.fall", 2.0),
        ("min_confidence.fall", "low"),
    ):
        assert name in set_parameter(name, value).reason
    assert set_parameter("actions", "moonwalk").successful
    node.wait_for_log("the model has no 'moonwalk'")


def test_a_best_effort_tracker_is_received(graph):
    graph.start("skeleton_node")
    actions = graph.listen(ActionLabel, "actions")
    qos = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
    tracker = graph.create_publisher(MarkerArray, "body_tracking_data", qos)
    frames = iter(make_skeleton_frames(generate_motion(0.5, *["wave_hands"] * 3)))

    def publish_until_labelled():
        frame = next(frames)
        header = make_header(round((1 + frame.time) * 1e9), "room")
        tracker.publish(create_marker_array(frame, header))
        return actions

    assert get_labels(graph.wait_until(publish_until_labelled, "a label")) == ["wave_hands"]


def compute_sensor_pose(time):
    position = np.array([-2 + 0.8 * np.sin(1.1 * time), 0.6 * np.sin(0.7 * time), 1.2])
    angles = (0.7 * np.sin(1.9 * time), 0.3 * np.sin(2.7 * time), 0)
    return position, Rotation.from_euler("ZYX", angles)


@pytest.mark.parametrize("fixed_frame", ["", "odom"])
def test_a_sensor_that_drives_pans_and_tilts_sees_only_true_actions(
    graph, monkeypatch, fixed_frame
):
    standins.use(monkeypatch, "tf2_msgs")
    from tf2_msgs.msg import TFMessage

    graph.start("skeleton_node", fixed_frame=fixed_frame)
    tf_publisher = graph.create_publisher(TFMessage, "/tf")
    feed = Feed.from_skeletons(graph)

    def publish_transform(time):
        position, rotation = compute_sensor_pose(time)
        message = TransformStamped(header=feed.make_header(time, "odom"), child_frame_id="sensor")
        set_coordinates(message.transform.translation, position)
        message.transform.rotation = Quaternion(
            **dict(zip("xyzw", rotation.as_quat(), strict=True))
        )
        tf_publisher.publish(TFMessage(transforms=[message]))

    def play_in_sensor_frame(frames):
        labels = []
        for first in range(0, len(frames), 60):
            batch = []
            for frame in frames[first : first + 60]:
                time = feed.time + frame.time
                publish_transform(time)
                position, rotation = compute_sensor_pose(time)
                points = (frame.points - position) @ rotation.as_matrix()
                batch.append(
                    dataclasses.replace(frame, time=time, points=points, frame_id="sensor")
                )
            labels += feed.send(batch)
        feed.time = time + 1 / 30
        return labels

    assert not play_in_sensor_frame(make_skeleton_frames(generate_motion(12.0)))
    labels = play_in_sensor_frame(make_skeleton_frames(generate_motion("wave_hands", "sit_down")))
    assert get_labels(labels) == ["wave_hands", "sit_down"]
    wave = labels[0]
    assert wave.header.frame_id == (fixed_frame or "sensor")
    position = np.array([wave.position.x, wave.position.y, wave.position.z])
    if not fixed_frame:
        sensor_position, rotation = compute_sensor_pose(feed.to_seconds(wave.header.stamp))
        position = rotation.apply(position) + sensor_position
    assert position[:2] == pytest.approx((0.5, 0.5), abs=0.3)
