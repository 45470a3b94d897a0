import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Camera
from actrec_ros.io.messages.camera_info import create_camera, get_camera_info_topic, is_rectified
from actrec_ros.io.messages.transforms import RigidTransform
from test.io.messages import wire

POSE = RigidTransform(
    (1.0, -3.0, 2.0), tuple(Rotation.from_euler("x", -110, degrees=True).as_quat())
)
MATRIX = [[800, 0, 640], [0, 810, 350], [0, 0, 1]]
CAMERA = Camera("hall", 1280, 720, MATRIX, "plumb_bob", [-0.1, 0.02, 0.001, 0, 0], *POSE)
POINTS = np.random.default_rng(0).uniform((0, -0.5, 0), (2, 1, 1.8), (20, 3))
PIXELS = CAMERA.project(POINTS)[0]


def test_binning_and_a_region_move_the_pixels():
    region = wire.make_message(
        "sensor_msgs/RegionOfInterest", x_offset=100, y_offset=40, width=800, height=600
    )
    camera = create_camera(
        "hall", wire.make_camera_info(CAMERA, binning_x=2, binning_y=4, roi=region), POSE
    )
    assert (camera.width, camera.height) == (400, 150)
    assert np.allclose(camera.project(POINTS)[0], (PIXELS - (100, 40)) / (2, 4))


def test_rectified_pixels_are_where_opencv_puts_them():
    rotation = Rotation.from_rotvec([0.02, -0.05, 0.01]).as_matrix()
    projection = np.array([[700.0, 0, 600, 0], [0, 700, 360, 0], [0, 0, 1, 0]])
    info = wire.make_camera_info(CAMERA, r=rotation.ravel(), p=projection.ravel())
    expected = cv2.undistortPoints(
        PIXELS[:, None], CAMERA.matrix, CAMERA.distortion, R=rotation, P=projection
    )
    assert np.allclose(
        create_camera("hall", info, POSE, True).project(POINTS)[0], expected[:, 0], atol=0.01
    )
    assert np.allclose(create_camera("hall", info, POSE).project(POINTS)[0], PIXELS)


@pytest.mark.parametrize(("frame", "baseline_m"), [("stereo", 0.12), ("zed_right_optical", 0)])
def test_a_pairs_second_camera_stands_beside_the_frame_that_they_share(frame, baseline_m):
    rotation = Rotation.from_rotvec([0.02, -0.05, 0.01]).as_matrix()
    projection = np.array([[700.0, 0, 600, -700 * 0.12], [0, 700, 360, 0], [0, 0, 1, 0]])
    info = wire.make_camera_info(
        CAMERA, r=rotation.ravel(), p=projection.ravel(), header=wire.make_header(0, frame)
    )
    projected = (
        (POINTS - CAMERA.position) @ CAMERA.rotation @ rotation.T - (baseline_m, 0, 0)
    ) @ projection[:, :3].T
    rectified, raw = (
        create_camera("right", info, POSE, is_rectified_image)
        for is_rectified_image in (True, False)
    )
    assert np.allclose(rectified.project(POINTS)[0], projected[:, :2] / projected[:, 2:])
    assert np.allclose(raw.position, rectified.position)


def test_no_distortion_needs_no_model_and_no_calibration_is_refused():
    undistorted = wire.make_camera_info(CAMERA, distortion_model="", d=np.zeros(0))
    assert not create_camera("hall", undistorted, POSE).distortion.any()
    with pytest.raises(InputError, match=r"hall.*not calibrated"):
        create_camera("hall", wire.make_camera_info(CAMERA, k=np.zeros(9)), POSE)


def test_topic_names():
    assert get_camera_info_topic("/a/color/image_rect_color/compressed") == "/a/color/camera_info"
    assert is_rectified("/a/color/image_rect_color/compressed")
    assert not is_rectified("/directors_room/image_raw")
