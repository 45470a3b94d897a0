"""Each tracker over real DDS into `skeleton_node`, set up by that tracker's parameter file."""

import dataclasses
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from scipy.spatial.transform import Rotation

from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.msg import ActionLabel, ActionLabelArray
from actrec_ros.nodes.inputs.tf_listener import STATIC_TF_QOS, import_message_class
from actrec_ros.nodes.outputs.label_messages import to_nanoseconds
from test import standins
from test.io.messages import wire
from test.io.messages.scenes import generate_scene
from test.io.messages.wire import SENDERS

CONFIG = Path(__file__).parents[2] / "config" / "trackers"
STANDINS = ("tf2_msgs", "hri_msgs", "zed_msgs", "yolo_msgs")
BATCH_SIZE = 45  # fewer than the node's queues hold


@pytest.fixture
def frames(data):
    """Someone who punches and kicks, seen by a Kinect that occasionally loses a knee."""
    frames = list(open_recording(data / "skeletons/precog/recordings/0001.csv").frames())
    for frame in frames[10::17]:
        frame.points[:, frame.joints.index("left_knee")] = np.nan
    # They stand still first, while the node discovers their topics.
    standing = [dataclasses.replace(frames[0], time=step / 30) for step in range(15)]
    return standing + [dataclasses.replace(frame, time=frame.time + 0.5) for frame in frames]


class TrackerPublisher:
    """Publishes serialised messages through their generated classes, as a driver would."""

    def __init__(self, graph, messages):
        self.graph = graph
        self.publishers = {}
        for topic, type_name in dict.fromkeys(message[:2] for message in messages):
            qos = STATIC_TF_QOS if topic == "/tf_static" else 1000
            self.publishers[topic] = graph.create_publisher(
                import_message_class(type_name, "A test"), topic, qos, False
            )

    def send(self, *messages):
        for topic, _, data, _ in messages:
            publisher = self.publishers[topic]
            publisher.publish(deserialize_message(data, publisher.msg_type))

    def has_subscriber(self, topic):
        return self.publishers[topic].get_subscription_count() > 0

    def repeat_until(self, messages, condition, description):
        self.graph.wait_until(lambda: self.send(*messages) or condition(), description)

    def play(self, messages):
        """Send `messages` as fast as the node processes them, and return its labels."""
        labels = self.graph.listen(ActionLabel, "/actions")
        states = self.graph.listen(ActionLabelArray, "/current_actions")

        def has_reached(stamp_ns):
            return any(0 <= to_nanoseconds(state.header.stamp) - stamp_ns < 1e9 for state in states)

        groups = [list(group) for _, group in groupby(messages, lambda message: message.arrival_ns)]
        self.repeat_until(
            groups[0], lambda: has_reached(groups[0][0].arrival_ns), "the first frame"
        )
        for start in range(1, len(groups), BATCH_SIZE):
            batch = groups[start : start + BATCH_SIZE]
            self.send(*(message for group in batch for message in group))
            last_ns = batch[-1][0].arrival_ns - 40_000_000  # a frame may wait for a lost joint
            self.graph.wait_until(lambda ns=last_ns: has_reached(ns), "the node to catch up")
        return labels


def start_node(graph, config, **parameters):
    return graph.start("skeleton_node", "--params-file", CONFIG / f"{config}.yaml", **parameters)


def recognize_offline(actrec, recording, *options):
    status, output, errors = actrec("recognize", recording, "--json", *options)
    assert status == 0, errors
    return [json.loads(line) for line in output.splitlines()]


def assert_same_events(graph, labels, events):
    assert len(events) >= 2
    graph.wait_until(lambda: len(labels) >= len(events), f"{events}")
    assert [label.label for label in labels] == [event["action"] for event in events]
    times = [(to_nanoseconds(label.header.stamp) - wire.EPOCH_NS) / 1e9 for label in labels]
    assert times == pytest.approx([event["time"] for event in events], abs=0.11)


@pytest.mark.parametrize("name", SENDERS)
def test_a_tracker_gives_the_same_events_as_the_csv(
    graph, actrec, monkeypatch, tmp_path, frames, name
):
    sender = SENDERS[name]
    messages = sender.serialize(frames)
    packages = {message.message_type.split("/")[0] for message in messages}
    standins.use(monkeypatch, *packages.intersection(STANDINS))
    write_skeleton_csv(map(sender.select_joints, frames), tmp_path / "take.csv")
    tracker = TrackerPublisher(graph, messages)
    node = start_node(graph, sender.config, **sender.parameters)
    if name == "ros4hri":  # The node subscribes to a camera until it has one CameraInfo.
        graph.wait_until(lambda: tracker.has_subscriber("/camera/camera_info"))
        tracker.repeat_until(
            messages[:1], lambda: not tracker.has_subscriber("/camera/camera_info"), "no subscriber"
        )
    labels = tracker.play(messages)
    events = recognize_offline(actrec, tmp_path / "take.csv")
    assert_same_events(graph, labels, events)
    assert {label.person_id for label in labels} == {"body1" if name == "ros4hri" else "1"}
    assert all(label.has_position == (sender.dimensions == 3) for label in labels)
    assert "4:3" not in node.log

    bag = wire.write_bag(tmp_path / "bag", messages)
    options = ["--layout", "coco"] * ("layout" in sender.parameters)
    assert_same_events(graph, labels, recognize_offline(actrec, bag, *options))


@pytest.mark.parametrize("fixed_frame", ["odom", ""])
def test_a_robot_that_drives_and_pans_sees_the_same_through_tf(
    graph, actrec, monkeypatch, tmp_path, frames, fixed_frame
):
    standins.use(monkeypatch, "tf2_msgs")
    upright = [dataclasses.replace(frame, points=frame.points[..., [2, 0, 1]]) for frame in frames]
    write_skeleton_csv(map(SENDERS["azure_kinect"].select_joints, upright), tmp_path / "take.csv")
    mount = wire.serialize_tf(
        [wire.make_transform(0, "base", "depth_camera_link", (0, 0, 1))], 0, "/tf_static"
    )
    transforms = []
    messages = []
    for frame in upright:
        position = (frame.time / 4, 0, 0)
        rotation = Rotation.from_euler("zy", np.sin([frame.time] * 2) / 2)
        transforms.append(
            wire.make_transform(frame.time, "odom", "base", position, rotation.as_quat())
        )
        points = (frame.points - position) @ rotation.as_matrix() - (0, 0, 1)
        messages += SENDERS["azure_kinect"].serialize([dataclasses.replace(frame, points=points)])
    tracker = TrackerPublisher(graph, [mount, wire.serialize_tf(transforms), *messages])
    tracker.send(mount)  # before the node starts
    start_node(graph, "azure_kinect", **({"fixed_frame": fixed_frame} if fixed_frame else {}))
    graph.wait_until(
        lambda: tracker.has_subscriber("/tf") and tracker.has_subscriber("/tf_static"), "TF"
    )
    # All transforms are sent with the first frame, so that no skeleton overtakes its transform.
    labels = tracker.play([wire.serialize_tf(transforms), *messages])
    assert_same_events(graph, labels, recognize_offline(actrec, tmp_path / "take.csv", "--up", "z"))
    assert labels[0].header.frame_id == (fixed_frame or "depth_camera_link")
    frame_index = round((to_nanoseconds(labels[0].header.stamp) - wire.EPOCH_NS) * 30 / 1e9)
    pelvis = (upright if fixed_frame else wire.read_frames(messages))[frame_index].points[0, 0]
    assert [getattr(labels[0].position, axis) for axis in "xyz"] == pytest.approx(pelvis, abs=0.3)


def test_ros4hri_subscriptions_follow_the_list(graph, monkeypatch):
    standins.use(monkeypatch, "hri_msgs")
    tracker = TrackerPublisher(graph, SENDERS["ros4hri"].serialize(generate_scene(1)))
    node = start_node(graph, "ros4hri", aspect_ratio=1.5)
    first, second = (f"/humans/bodies/body{person}/skeleton2d" for person in "12")
    tracker.repeat_until(
        [wire.serialize_hri_list(["1", "/x y"], 0)], lambda: tracker.has_subscriber(first), first
    )
    node.wait_for_log("cannot be part of a topic's name")
    assert not tracker.has_subscriber(second)
    tracker.send(wire.serialize_hri_list(["2"], 1))
    graph.wait_until(
        lambda: tracker.has_subscriber(second) and not tracker.has_subscriber(first), "the change"
    )


def test_a_missing_package_is_named_and_the_node_continues(graph, monkeypatch):
    node = start_node(graph, "zed")
    standins.use(monkeypatch, "zed_msgs")
    message_class = import_message_class("zed_msgs/msg/ObjectsStamped", "A test")
    graph.create_publisher(
        message_class, "/zed/zed_node/body_trk/skeletons", qos_profile_sensor_data, False
    )
    node.wait_for_log("needs the package zed_msgs")
    assert node.running
