import dataclasses

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image
from visualization_msgs.msg import MarkerArray

from actrec_ros.io.bags.recovery import BagMessage
from actrec_ros.io.messages.images import decode_image
from actrec_ros.io.messages.trackers.markers import MARKERS_TYPE
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.io.video.camera_directory import write_camera_directory
from actrec_ros.msg import ActionLabelArray, SkeletonArray
from actrec_ros.nodes.outputs.label_messages import make_header
from actrec_ros.nodes.tools.replay import create_marker_array
from actrec_ros.skeleton.observer import SkeletonObserver
from test.io.messages import wire
from test.io.messages.scenes import (
    SMALL_RIG,
    generate_masks,
    generate_scene,
)
from test.nodes.feeding import generate_motion, make_skeleton_frames


def test_a_looped_bag_repeats_its_frames_and_stamps_in_a_namespace(graph, tmp_path):
    frames = generate_scene(4)
    bag = wire.write_bag(tmp_path / "bag", wire.SENDERS["zed_34"].serialize(frames), "humble")
    replay = graph.run_actrec("replay", bag, "--loop", "--namespace", "robot", "--to", "bodies")
    # ZED's heels are no Azure Kinect joints, so a MarkerArray could not carry them.
    received = graph.listen(SkeletonArray, "/robot/bodies")
    graph.wait_until(lambda: len(received) >= 8, "two laps")
    assert replay.stop() == 0
    assert [message.header for message in received[:4]] == [
        message.header for message in received[4:8]
    ]
    pelvises = [message.skeletons[1].joints[0].x for message in received[:4]]
    assert pelvises == pytest.approx([frame.points[1, 0, 0] for frame in frames])


def test_3d_goes_as_markers_and_2d_with_names_reaches_the_same_node(graph, tmp_path):
    frames = generate_scene(20, ("7",))
    write_skeleton_csv(frames, tmp_path / "3d.csv")
    frames_2d = [
        dataclasses.replace(frame, people=("Ann",), points=frame.points[..., :2])
        for frame in frames
    ]
    write_skeleton_csv(frames_2d, tmp_path / "2d.csv")
    markers = graph.listen(MarkerArray, "/markers_in", matched=False)
    replay = graph.run_actrec("replay", tmp_path / "3d.csv", "--rate", 10, "--topic", "markers_in")
    graph.start("skeleton_node")
    states = graph.listen(ActionLabelArray, "/current_actions")
    assert graph.run_actrec("replay", tmp_path / "2d.csv").finish() == replay.finish() == 0
    graph.wait_until(
        lambda: any(state.actions and state.actions[0].person_id == "Ann" for state in states),
        "Ann",
    )
    assert len(markers) == 20
    left_wrist = next(marker for marker in markers[0].markers if marker.id == 707)
    expected = frames[0].points[0, frames[0].joints.index("left_wrist"), 0]
    assert left_wrist.pose.position.x == pytest.approx(expected, abs=1e-6)


def test_cameras_send_the_empty_room_first_and_their_calibration(graph, tmp_path):
    frames = generate_masks(3)
    write_camera_directory(tmp_path / "room", SMALL_RIG, frames[1:], 25)
    write_camera_directory(tmp_path / "room/background", SMALL_RIG, frames[:1], 25)
    received = {
        name: graph.listen(Image, f"/{name}/image_raw", matched=False) for name in SMALL_RIG.names
    }
    infos = graph.listen(CameraInfo, f"/{SMALL_RIG.names[0]}/camera_info", matched=False)
    assert graph.run_actrec("replay", tmp_path / "room").finish() == 0
    graph.wait_until(
        lambda: infos and all(len(images) == 3 for images in received.values()), "the images"
    )
    for name, images in received.items():
        for image, frame in zip(images, frames, strict=True):
            assert np.array_equal(decode_image(image) > 0, frame.images[name] > 0)
    assert np.allclose(infos[0].k, SMALL_RIG.cameras[0].matrix.ravel())


@pytest.mark.parametrize(
    "option", [("--rate", "0"), ("--namespace", "a b"), ("--to", "a b"), ("--up", "z")]
)
def test_bad_options_give_one_message(graph, actrec, tmp_path, option):
    write_skeleton_csv(generate_scene(2), tmp_path / "take.csv")
    status, _, errors = actrec("replay", tmp_path / "take.csv", *option)
    assert (status, errors.count("\n")) == (2, 1)
    assert option[1] in errors


def test_a_tracker_with_feet_and_no_ankles_keeps_its_legs_as_markers_and_as_tf():
    frames = [
        wire.SENDERS["tf"].select_joints(frame)
        for frame in make_skeleton_frames(generate_motion())[:3]
    ]
    markers = serialize_message(create_marker_array(frames[0], make_header(10**9, "room")))
    expected = SkeletonObserver().observe(frames[0])[0].row["body"]
    assert "left_ankle" not in frames[0].joints and np.isfinite(expected).all()
    for messages in (
        [BagMessage("/body_tracking_data", MARKERS_TYPE, markers, 0)],
        wire.SENDERS["tf"].serialize(frames),
    ):
        assert np.allclose(
            SkeletonObserver().observe(wire.read_frames(messages)[0])[0].row["body"], expected
        )
