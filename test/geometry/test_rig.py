from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.geometry.rig import Rig
from actrec_ros.simulation.rooms import make_look_at_camera

BARREL = (-0.36, 0.174, -0.0002, 0.0005, -0.049)


def make_camera(model="plumb_bob", distortion=BARREL):
    return make_look_at_camera("cam", (3, 1, 2), (0, 0, 1), 640, 480, 500.0, model, distortion)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", BARREL),
        ("plumb_bob", (-0.1, 0.02, 0.003, -0.002)),
        ("rational_polynomial", (0.4, -0.1, 0.001, 0.002, 0.01, 0.7, -0.05, 0.02)),
        ("equidistant", (-0.03, 0.01, -0.004, 0.001)),
    ],
)
def test_projection_agrees_with_opencv(model, distortion):
    camera = make_camera(model, distortion)
    points = np.random.default_rng(0).uniform((-1, -1, 0), (1, 1, 2), (200, 3))
    to_optical = Rotation.from_quat(camera.orientation).inv()
    pose = to_optical.as_rotvec(), -to_optical.apply(camera.position)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(points[None], *pose, camera.matrix, camera.distortion)[0].reshape(-1, 2)
    pixels, is_valid = camera.project(points)
    assert is_valid.all()
    np.testing.assert_allclose(pixels, expected, atol=1e-6)


def test_points_outside_the_field_never_fold_into_the_image():
    camera = make_camera()
    angles = np.radians(np.arange(0, 180, 0.25))
    points = camera.position + np.c_[np.sin(angles), 0 * angles, np.cos(angles)] @ camera.rotation.T
    is_folded = (np.abs(camera.project(points)[0][:, 0] - 320) < 320) & (angles > np.radians(55))
    assert is_folded.any(), "the bare polynomial does fold back"
    assert np.degrees(angles[camera.is_visible(points)].max()) < 40


def test_a_fisheye_sees_past_ninety_degrees():
    camera = make_look_at_camera(
        "cam", (0, 0, 2), (1, 0, 2), 800, 800, 220.0, "equidistant", (0, 0, 0, 0)
    )
    assert camera.is_visible(np.array([(-0.1, 1, 2), (-1, 0.1, 2)])).tolist() == [True, False]


def test_resizing_preserves_pixel_centres():
    point = np.array([[0.3, 0.2, 1.4]])
    full = make_camera().project(point)[0]
    half = make_camera().resize(320, 240).project(point)[0]
    np.testing.assert_allclose(half + 0.5, (full + 0.5) / 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"matrix": np.zeros(9)}, "no focal length"),
        ({"matrix": make_camera().matrix.T}, "row by row"),
        ({"position": (0, np.nan, 1)}, "not finite"),
        ({"orientation": (0, 0, 0, 0)}, "length 1"),
        ({"orientation": (0.1, 0.2, 0.3)}, "needs 4"),
        ({"distortion_model": "omni"}, "none of"),
        ({"width": 100_000}, "a side may be"),
    ],
)
def test_impossible_cameras_are_refused(change, cause):
    with pytest.raises(InputError, match=f"camera cam: .*{cause}"):
        replace(make_camera(), **change)


def test_a_rig_has_a_limited_number_of_distinct_cameras():
    with pytest.raises(InputError, match="two cameras have this name"):
        Rig((make_camera(), make_camera()))
    with pytest.raises(InputError, match="not 33"):
        Rig(tuple(replace(make_camera(), name=str(number)) for number in range(33)))
