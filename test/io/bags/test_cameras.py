"""Which of a bag's image topics are read, and the camera that 2D skeletons get from a bag."""

import json
import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import ErrorCode, InputError, get_warning_code
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.messages.depth import decode_depth
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.skeleton.frames import SkeletonFrame
from test.io.messages import wire
from test.io.messages.scenes import generate_scene, get_points
from test.io.messages.wire import SENDERS, write_bag

COLOUR = np.random.default_rng(0).integers(0, 255, (36, 64, 3), np.uint8)
DEPTH_MM = np.full((36, 64), 2000, np.uint16)
CAMERA = replace(CameraView.from_horizontal_fov(70, *wire.IMAGE_SIZE).camera, name="sensor")
OPTICAL = Rotation.from_euler("xz", (-90, -90), degrees=True).as_quat()
FRAMES = generate_scene(12)


def make_image(encoding, header):
    if encoding == "zstd":
        return wire.make_compressed_image(b"\x28\xb5\x2f\xfd" * 9, header, "zstd")
    if encoding == "jpeg":
        return wire.make_compressed_image(cv2.imencode(".jpg", COLOUR)[1], header, "jpeg")
    pixels = {"bgr8": COLOUR, "mono8": COLOUR[..., 0].copy(), "16UC1": DEPTH_MM}[encoding]
    return wire.make_raw_image(pixels, header, encoding)


def serialize_info(topic="/camera/camera_info", camera=CAMERA, **fields):
    return wire.serialize(topic, wire.make_camera_info(camera, **fields), 0)


def serialize_depth(time, frame_id="sensor", topic="/camera/stereo/image_raw", delay_s=0.05):
    """Return a depth image whose value in millimetres is 2000 plus its frame's index."""
    pixels = DEPTH_MM + np.uint16(round(time * 30))
    image = wire.make_raw_image(pixels, wire.make_header(time, frame_id), "16UC1")
    return wire.serialize(topic, image, time + delay_s)


def serialize_mount(parent, height_m):
    transform = wire.make_transform(0, parent, "sensor", (0, 0, height_m), OPTICAL)
    return wire.serialize_tf([transform], 0, "/tf_static")


def read_bag(tmp_path, extra_messages, sender="yolo_2d", **options):
    messages = [
        message for message in SENDERS[sender].serialize(FRAMES) if "info" not in message.topic
    ]
    messages = sorted([*extra_messages, *messages], key=lambda message: message.arrival_ns)
    return list(
        open_recording(write_bag(tmp_path / "bag", messages), ReadOptions(**options)).frames()
    )


@pytest.mark.parametrize(
    "encodings",
    [
        {"/image_raw": "bgr8", "/image_raw/zstd": "zstd", "/image_raw/compressed": "jpeg"},
        {"/oak/rgb/image_raw": "bgr8", "/oak/stereo/image_raw": "16UC1"},
        {
            "/oak/rgb/image_raw": "bgr8",
            "/oak/left/image_raw": "mono8",
            "/oak/right/image_raw": "mono8",
        },
        {"/depth_camera/color/image_raw/compressed": "jpeg", "/depth_camera/range": "16UC1"},
        {"/cam/image_rect_color": "bgr8", "/cam/image_mono": "mono8"},
        {"/cam/image_raw": "mono8", "/cam/depth/image_raw": "bgr8"},
    ],
    ids=["zstd", "depth", "stereo", "depth in the name", "image_proc", "rendered depth"],
)
def test_one_camera_is_found_by_encoding(tmp_path, encodings):
    messages = [
        wire.serialize(topic, make_image(encoding, wire.make_header(0)), 0)
        for topic, encoding in encodings.items()
    ]
    recording = open_recording(write_bag(tmp_path / "bag", messages))
    assert recording.has_images and recording.topic == next(iter(encodings))


def test_a_bag_with_only_unsupported_images_is_refused(tmp_path):
    message = wire.serialize("/image_raw/zstd", make_image("zstd", wire.make_header(0)), 0)
    with pytest.raises(InputError, match="no camera with a supported encoding"):
        open_recording(write_bag(tmp_path / "bag", [message]))


@pytest.mark.parametrize("sender", ["yolo_2d", "ros4hri"])
def test_2d_skeletons_get_the_intrinsics_pose_and_depth_of_their_camera(tmp_path, sender, caplog):
    other_camera = replace(CAMERA.resize(640, 480), name="rear")
    messages = [serialize_info(), serialize_info("/a/camera_info", other_camera)]
    messages += [serialize_mount("odom", 1.2), *(serialize_depth(frame.time) for frame in FRAMES)]
    messages += [serialize_depth(0, "depth_optical", "/camera/depth/image_rect_raw")]
    frames = read_bag(tmp_path, messages, sender)
    for frame in frames[2:]:
        index = round(frame.time * 30)
        expected = SENDERS[sender].select_joints(FRAMES[index])
        assert np.allclose(
            get_points(frame, expected.joints), expected.points, atol=0.01, equal_nan=True
        )
        assert (frame.frame_id, frame.view.frame_id, frame.view.has_floor) == (
            "sensor",
            "odom",
            True,
        )
        assert np.allclose(frame.view.camera.matrix, CAMERA.matrix)
        assert np.allclose(frame.view.camera.project(np.array([[3, 0, 1.2]]))[0], (639.5, 359.5))
        assert frame.view.sample_depth(np.array([9.0, 9.0])) == pytest.approx(2 + index / 1000)
    assert len(frames) >= 12 and not caplog.messages


@pytest.mark.parametrize("messages", [[], [serialize_info(k=np.zeros(9))]], ids=["none", "zeros"])
def test_without_intrinsics_there_is_no_camera(tmp_path, messages):
    assert all(frame.view is None for frame in read_bag(tmp_path, messages))


def test_a_cameras_internal_tf_tree_gives_no_floor(tmp_path):
    view = read_bag(tmp_path, [serialize_info(), serialize_mount("camera_link", 0.01)])[-1].view
    assert (view.frame_id, view.has_floor) == ("sensor", False)


def test_an_unconnected_fixed_frame_gives_a_warning_and_no_position(tmp_path, caplog):
    frames = read_bag(tmp_path, [serialize_info()], fixed_frame="odom")
    assert len(frames) == 12 and frames[-1].view is None
    assert list(map(get_warning_code, caplog.records)) == [ErrorCode.MISSING_TRANSFORM]


@pytest.mark.parametrize(
    "message",
    [
        serialize_info(k=np.zeros(9)),
        wire.serialize(
            "/image", wire.make_raw_image(np.zeros((720, 1280)), wire.make_header(0)), 0
        ),
    ],
    ids=["CameraInfo", "image"],
)
def test_a_field_of_view_takes_the_image_size_from_the_bag(tmp_path, message):
    view = read_bag(tmp_path, [message], horizontal_fov=90)[-1].view
    assert (view.camera.width, view.camera.matrix[0, 0]) == (1280, pytest.approx(640))


def test_a_field_of_view_without_an_image_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs the image size"):
        read_bag(tmp_path, [], horizontal_fov=90)


def test_a_calibration_file_replaces_the_camera_info(tmp_path):
    camera = CameraView.from_horizontal_fov(90, 640, 360).camera
    write_rig(Rig((camera,)), tmp_path / "camera.yaml", poses=False)
    view = read_bag(tmp_path, [serialize_info()], camera_info=tmp_path / "camera.yaml")[-1].view
    assert (view.camera.width, view.camera.matrix[0, 0]) == (1280, pytest.approx(640))


def test_a_bags_images_get_their_camera_also_from_the_cache(videos, tmp_path):
    messages = [serialize_info(), serialize_mount("room", 2.0)]
    for time in (0, 0.1, 0.2):
        image = make_image("bgr8", wire.make_header(time))
        messages += [wire.serialize("/camera/image_raw", image, time), serialize_depth(time)]
    bag = write_bag(tmp_path / "bag", messages)
    for _ in range(2):
        views = [frame.view for frame in open_recording(bag).frames()]
        assert [view.depth.values[0, 0] for view in views] == [2000, 2003, 2006]
        assert (views[0].camera.width, views[0].frame_id, views[0].camera.position[2]) == (
            64,
            "room",
            2,
        )


def test_depth_that_is_not_aligned_is_not_used(caplog):
    messages = [serialize_info(), serialize_depth(0, "depth_optical", "/depth/image_rect_raw")]
    (frame,) = wire.read_frames([*messages, *SENDERS["yolo_2d"].serialize(FRAMES[:1])])
    assert frame.view.depth is None and "not aligned" in caplog.text


def test_each_depth_encoding_gives_metres():
    header = wire.make_header(0)
    png = cv2.imencode(".png", DEPTH_MM)[1].tobytes()
    big_endian = wire.make_raw_image(DEPTH_MM.astype(">u2"), header, "16UC1")
    big_endian.is_bigendian = 1
    for message in (
        big_endian,
        wire.make_raw_image(DEPTH_MM / np.float32(1000), header, "32FC1"),
        wire.make_compressed_image(png, header, "16UC1; png compressed"),
        wire.make_compressed_image(bytes(12) + png, header, "16UC1; compressedDepth png"),
        wire.make_compressed_image(
            struct.pack("<iff", 0, 6000, -1000) + png, header, "32FC1; compressedDepth png"
        ),
    ):
        depth = decode_depth(message)
        assert np.allclose(depth.values * depth.metres_per_unit, np.full((36, 64), 2))
    with pytest.raises(InputError, match="'bgr8' is not supported for depth"):
        decode_depth(wire.make_raw_image(COLOUR, header))


def test_people_in_a_2d_bag_have_the_bearing_and_distance_of_their_depth(actrec, tmp_path):
    sample = next(DemoScene().generate_skeleton_frames())
    body = sample.points[0] - get_points(sample, ["pelvis"])[0] + (3, 1, 1)
    camera = replace(CAMERA, position=np.array([0, 0, 1.0]), orientation=OPTICAL)
    pixels = camera.project(body)[0][None]
    messages = [serialize_info()]
    for time in np.arange(15) / 15:
        depth = wire.make_raw_image(DEPTH_MM + np.uint16(900), wire.make_header(time), "16UC1")
        messages.append(wire.serialize("/camera/aligned_depth_to_color/image_raw", depth, time))
        messages += wire.serialize_yolo(SkeletonFrame(time, ("1",), sample.joints, pixels))
    status, output, _ = actrec("people", "--json", write_bag(tmp_path / "bag", messages))
    person = json.loads(output.splitlines()[-1])
    assert status == 0 and person["bearing"] == pytest.approx(np.arctan2(1, 3), abs=0.02)
    assert person["distance"] == pytest.approx(np.hypot(1, 3), abs=0.15)
