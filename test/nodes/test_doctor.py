import dataclasses
import itertools
import json
import signal
import time

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.msg import ActionLabel
from actrec_ros.nodes.tools.replay import RigPublisher, SkeletonPublisher
from actrec_ros.runtime.model_loading import open_model
from actrec_ros.simulation.rooms import get_default_rig
from test import standins
from test.nodes.feeding import generate_motion, make_skeleton_frames, render_masks


def run_doctor(graph, *arguments, sensor=None, frames=(), rate_hz=15, publish=None):
    """Run the doctor while a sensor sends frames, stamped now; return findings and notes."""
    doctor = graph.run_actrec("doctor", "--json", "--seconds", 2.5, *arguments)
    for frame in itertools.cycle(frames):
        if not doctor.running:
            break
        # Stamps keep to the rate even where a loaded machine cannot.
        now_s = (time.time_ns() - sensor.origin_ns) / 1e9
        (publish or sensor.publish)(
            dataclasses.replace(frame, time=now_s // (1 / rate_hz) / rate_hz)
        )
        time.sleep(0.9 / rate_hz)
    status = doctor.finish()
    report = json.loads(doctor.log.splitlines()[-1])
    assert status == bool(report["findings"])
    findings = {}
    for finding in report["findings"]:
        findings[finding["kind"]] = findings.get(finding["kind"], "") + finding["cause"]
    return findings, " ".join(report["notes"])


@pytest.fixture
def still_frames():
    return make_skeleton_frames(generate_motion())[:1]


def test_a_healthy_remapped_node(graph, still_frames):
    graph.start(
        "skeleton_node", "-r", "body_tracking_data:=/k4a/body_tracking_data", namespace="/a"
    )
    sensor = SkeletonPublisher(graph.node, still_frames[0], "/k4a/body_tracking_data")
    findings, notes = run_doctor(graph, sensor=sensor, frames=still_frames, rate_hz=30)
    assert not findings and "/a/skeleton_node" in notes and "/k4a/body_tracking_data" in notes


def test_a_node_that_answers_discovery_late_is_found(graph, still_frames):
    node = graph.start("skeleton_node").popen
    node.send_signal(signal.SIGSTOP)
    sensor = SkeletonPublisher(graph.node, still_frames[0])

    def publish(frame):
        listeners = graph.node.get_subscriptions_info_by_topic("/body_tracking_data")
        if any(subscription.node_name == "actrec_doctor" for subscription in listeners):
            node.send_signal(signal.SIGCONT)
        sensor.publish(frame)

    _, notes = run_doctor(
        graph, "--seconds", 5, sensor=sensor, frames=still_frames, publish=publish
    )
    assert "Checking the input of /skeleton_node" in notes


def test_no_publisher_and_a_subscriber_that_asks_too_much(graph):
    graph.start("skeleton_node", topic="/bodies")
    graph.create_publisher(MarkerArray, "/k4a/bodies", matched=False)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.listen(ActionLabel, "actions", latched, matched=False)
    findings, _ = run_doctor(graph)
    assert set(findings) == {"no publisher", "mismatched QoS"}
    assert "/k4a/bodies" in findings["no publisher"] and "/test_peer" in findings["mismatched QoS"]


def test_a_best_effort_tracker_that_sends_nothing(graph):
    graph.create_publisher(
        MarkerArray, "body_tracking_data", qos_profile_sensor_data, matched=False
    )
    graph.listen(MarkerArray, "body_tracking_data", matched=False)
    findings, _ = run_doctor(graph)
    assert set(findings) == {"silent publisher", "mismatched QoS"}
    assert "actrec_doctor" not in findings["mismatched QoS"]


def test_a_tracker_that_is_silent_because_its_camera_is_absent(graph):
    graph.create_publisher(MarkerArray, "body_tracking_data", matched=False)
    graph.listen(Image, "/front/image_raw", matched=False)
    findings, _ = run_doctor(graph)
    assert set(findings) == {"no publisher"} and "/front/image_raw" in findings["no publisher"]


def test_a_slow_tracker_in_millimetres_with_a_wrong_clock_and_model(graph, still_frames, tmp_path):
    open_model("default", dimensions=2).save(tmp_path / "2d.actrec")
    frames = [dataclasses.replace(still_frames[0], points=still_frames[0].points * 1000)]
    sensor = SkeletonPublisher(graph.node, frames[0])
    findings, _ = run_doctor(
        graph,
        *("--model", tmp_path / "2d.actrec"),
        sensor=sensor,
        frames=frames,
        rate_hz=5,
        publish=lambda frame: sensor.publish(dataclasses.replace(frame, time=frame.time + 30)),
    )
    assert set(findings) == {"slow tracker", "wrong units", "clock offset", "wrong model"}
    assert "ahead of this computer's clock" in findings["clock offset"]


def test_a_fixed_frame_that_tf_does_not_know(graph, still_frames, monkeypatch):
    standins.use(monkeypatch, "tf2_msgs")
    sensor = SkeletonPublisher(graph.node, still_frames[0])
    findings, _ = run_doctor(graph, "--fixed-frame", "odom", sensor=sensor, frames=still_frames)
    assert set(findings) == {"missing transform"} and "'odom'" in findings["missing transform"]


def test_healthy_cameras_are_found_and_calibrated_from_the_graph(graph, monkeypatch):
    standins.use(monkeypatch, "tf2_msgs")
    sensor = RigPublisher(graph.node, get_default_rig())
    findings, notes = run_doctor(
        graph, sensor=sensor, frames=render_masks(generate_motion())[:1], rate_hz=10
    )
    assert not findings and "silhouettes agree" in notes


def test_a_volume_node_with_a_dead_camera_and_a_late_one(graph, tmp_path):
    write_rig(get_default_rig(), tmp_path / "rig.yaml")
    graph.start("volume_node", rig=tmp_path / "rig.yaml", cameras="cam1,cam2,cam3,cam4,cam5")
    sensor = RigPublisher(graph.node, get_default_rig())

    def publish(frame):
        for name, delay_s in {"cam1": 0, "cam2": 2, "cam3": 0, "cam4": 0}.items():
            images = {name: frame.images[name]}
            sensor.publish(dataclasses.replace(frame, time=frame.time - delay_s, images=images))

    frames = render_masks(generate_motion())[:1]
    findings, _ = run_doctor(graph, sensor=sensor, frames=frames, rate_hz=10, publish=publish)
    assert set(findings) == {"silent publisher", "clock offset"}
    assert "/cam5/" in findings["silent publisher"] and "/cam2/" in findings["clock offset"]
