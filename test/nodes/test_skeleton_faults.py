import dataclasses
import itertools
import shutil
from functools import partial

import numpy as np
import psutil
from rclpy.serialization import serialize_message
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from actrec_ros.nodes.outputs.label_messages import make_header
from actrec_ros.nodes.tools.replay import SkeletonPublisher, create_marker_array, pace_frames
from actrec_ros.runtime.model_loading import get_shipped_path, open_model
from test.nodes.feeding import Feed, generate_motion, get_labels, make_skeleton_frames

STILL = make_skeleton_frames(generate_motion(1.0))
WAVE = make_skeleton_frames(generate_motion("wave_hands"))


def assert_still_working(feed):
    """No false label was published, no error was logged twice, and a wave is still recognised."""
    assert not feed.actions
    assert get_labels(feed.play(STILL) + feed.play(WAVE)) == ["wave_hands"]
    log = feed.graph.processes[0].log
    errors = [line.split("]: ")[1] for line in log.splitlines() if "[INFO]" not in line]
    assert len(errors) == len(set(errors)) < 8, log


def test_corrupt_messages(feed):
    def set_joints(value, step, message):
        for marker in message.markers[::step]:
            marker.pose.position.x = value
        return message

    def truncate(message):
        data = serialize_message(message)
        return data[: len(data) // 2]

    def publish_with_corrupt_copy(corrupt, frame):
        if round((frame.time - start_time) * 30) % 2:
            message = create_marker_array(frame, feed.make_header(frame.time - 0.01, "room"))
            feed.sensor.publishers["skeletons"].publish(corrupt(message))
        feed.sensor.publish(frame)

    for corrupt in (
        partial(set_joints, np.nan, 1),
        partial(set_joints, np.inf, 3),
        partial(set_joints, -1e300, 2),
        lambda message: MarkerArray(),
        lambda message: MarkerArray(markers=message.markers[:3]),
        truncate,
    ):
        start_time = feed.time
        feed.play(STILL, partial(publish_with_corrupt_copy, corrupt))
    assert "/body_tracking_data: " in feed.graph.processes[0].log
    assert int(feed.get_status()["dropped"]) == len(STILL) // 2
    assert_still_working(feed)


def test_zero_repeated_and_backward_stamps(feed):
    origin_ns = feed.sensor.origin_ns
    for stamps_ns in (
        [0] * 30,
        [origin_ns] * 30,
        [origin_ns - step * 33_000_000 for step in range(30)],
        np.random.default_rng(0).integers(0, 2**31 * 10**9, 30).tolist(),
    ):
        feed.play(STILL)
        for frame, stamp_ns in zip(STILL, stamps_ns, strict=False):
            message = create_marker_array(frame, make_header(stamp_ns, "room"))
            feed.sensor.publishers["skeletons"].publish(message)
        feed.play(STILL[:10])
    assert_still_working(feed)


def test_a_tracker_that_restarts_with_its_clock_and_ids(feed):
    feed.play(make_skeleton_frames(generate_motion("sit_down", 1.0))[-45:])
    feed.graph.node.destroy_publisher(feed.sensor.publishers["skeletons"])
    feed.sensor = SkeletonPublisher(feed.graph.node, STILL[0])
    feed.sensor.origin_ns = 10**9
    feed.time = 0.0
    assert not feed.sensor.wait_for_subscribers(60)
    assert_still_working(feed)


def test_input_at_ten_times_the_normal_rate(feed):
    random = np.random.default_rng(0)
    frames = (
        dataclasses.replace(
            STILL[0], time=feed.time + step / 300, points=random.normal(STILL[0].points, 0.01)
        )
        for step in range(900)
    )
    for frame in pace_frames(frames):
        feed.sensor.publish(frame)
    feed.time += 3.0
    assert_still_working(feed)


def test_unusable_input_hostile_ids_and_ten_thousand_short_lived_ids(graph):
    node = graph.start("skeleton_node")
    named_frame = dataclasses.replace(STILL[0], people=("ann",))
    feed = Feed.from_skeletons(graph, named_frame)
    frame_indices = itertools.count()

    def publish_until_reported(code, interval_s, points):
        time = next(frame_indices) * interval_s
        feed.sensor.publish(dataclasses.replace(named_frame, time=time, points=points))
        status = feed.statuses.get_latest()
        return status.get("code") == code and "The input cannot be used" in status["message"]

    is_wrist = np.isin(named_frame.joints, "left_wrist")[:, None]
    for case in (
        ("invalid_timestamps", 0, named_frame.points),
        ("missing_joints", 1 / 30, np.where(is_wrist, named_frame.points, np.nan)),
    ):
        graph.wait_until(partial(publish_until_reported, *case), case[0])
    assert "its stamps do not advance" in node.log and "one whole bone" in node.log
    feed.time = next(frame_indices) / 30
    graph.wait_until(lambda: feed.play(STILL) or feed.get_status()["message"] == "OK", "OK")

    random = np.random.default_rng(0)

    def generate_crowds(frame_count):
        for index in range(frame_count):
            people = tuple(f"spurious{feed.time}_{index}_{number}" for number in range(25))
            points = WAVE[random.integers(len(WAVE))].points + random.uniform(-9, 9, (25, 1, 3))
            yield dataclasses.replace(named_frame, time=index / 30, people=people, points=points)

    process = psutil.Process(node.popen.pid)
    feed.play(generate_crowds(100))
    initial_bytes = process.memory_info().rss
    feed.play(generate_crowds(300))
    assert process.memory_info().rss < initial_bytes + 20e6
    assert_still_working(feed)

    feed.time += 100
    person = "a\n[ERROR] b\x1b[2J"
    (wave,) = feed.play(dataclasses.replace(frame, people=(person,)) for frame in WAVE)
    assert wave.person_id == person
    node.wait_for_log(r"a\n[ERROR] b\x1b[2J: wave_hands")
    assert node.stop() == 0


def test_a_mismatched_or_corrupt_model_is_named_and_the_old_one_stays(graph, tmp_path):
    model_2d = tmp_path / "2d.actrec"
    open_model("default", dimensions=2).save(model_2d)
    node = graph.start("skeleton_node", model=model_2d)
    feed = Feed.from_skeletons(graph)
    for frame in STILL:
        feed.sensor.publish(frame)
    node.wait_for_log("reads 2D skeletons, but the input is 3D skeletons")
    model = tmp_path / "mine.actrec"
    open_model("default").save(model)
    assert graph.set_parameter("/skeleton_node", "model", str(model)).successful
    feed.time = 3.0
    feed.play(STILL)
    assert graph.call(Trigger, "/skeleton_node/reload_model").success
    for corrupt in (
        lambda: model.write_bytes(model.read_bytes()[:5000]),
        lambda: shutil.copy(get_shipped_path("volume"), model),
        lambda: shutil.copy(model_2d, model),
        model.unlink,
    ):
        corrupt()
        response = graph.call(Trigger, "/skeleton_node/reload_model")
        assert not response.success and "mine.actrec" in response.message
    result = graph.set_parameter("/skeleton_node", "model", "absent.actrec")
    assert not result.successful and "absent.actrec" in result.reason
    assert feed.get_status()["model"] == str(model)
    assert_still_working(feed)
    assert node.stop() == 0
