import math
from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.geometry.camera_view import CameraView, DepthImage
from actrec_ros.geometry.position import PositionEstimator, backproject_keypoints
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.simulation.rooms import make_look_at_camera
from actrec_ros.skeleton.joints import FULL_BODY
from test.geometry.depth_scenes import project_keypoints, remove_pose, render_depth, sample_view

HIPS = [FULL_BODY.index(name) for name in ("left_hip", "right_hip")]
IS_LEG = np.array([name.endswith(("knee", "ankle", "foot")) for name in FULL_BODY])
STANDING = perform([], seed=0, fps=1).motion.points[0]
# It looks along -x, at the front of a person at the origin.
FRONT_VIEW = CameraView(
    make_look_at_camera("camera", (4, 0, 1.4), (0, 0, 1), 640, 480, 460.0), "room", True
)


def estimate_position(view, pixels, joints=FULL_BODY):
    return PositionEstimator().update(0.0, view, joints, pixels)


def get_true_distance(view, points):
    return math.dist(points[HIPS].mean(axis=0), view.camera.position)


@pytest.mark.parametrize(
    ("source", "max_median_error"), [("floor", 0.05), ("size", 0.1), ("depth", 0.025)]
)
def test_random_people_are_located_within_the_stated_deviation(source, max_median_error):
    rng = np.random.default_rng(0)
    errors = []
    for seed in range(20):
        points = perform([], seed, fps=1, seated=seed % 2 == 1).motion.points[0]
        posed_view = sample_view(points[0], rng, 3.0, 5.0)
        view = posed_view if source == "floor" else remove_pose(posed_view)
        if source == "depth":
            view = replace(view, depth=render_depth(posed_view, points, rng))
        estimate = estimate_position(view, project_keypoints(posed_view, points, rng))
        assert estimate.has_depth == (source == "depth")
        distance = get_true_distance(posed_view, points)
        error = abs(estimate.distance - distance)
        errors.append((error / distance, error <= 2 * estimate.distance_std))
    relative_errors, is_covered = np.transpose(errors)
    assert np.median(relative_errors) < max_median_error
    assert is_covered.mean() >= 0.9


@pytest.mark.parametrize("distortion", [(), (-0.36, 0.17, 0, 0, -0.05)])
def test_the_bearing_is_positive_to_the_left_and_the_position_is_in_the_views_frame(distortion):
    view = replace(FRONT_VIEW, camera=replace(FRONT_VIEW.camera, distortion=distortion))
    points = STANDING + np.array([0, -2, 0])
    pixels = view.camera.project(points)[0]
    posed = estimate_position(view, pixels)
    optical = estimate_position(remove_pose(view), pixels)
    assert [posed.bearing, optical.bearing] == pytest.approx([math.atan2(2, 4)] * 2, abs=0.01)
    assert posed.position == pytest.approx(points[HIPS].mean(axis=0), abs=0.3)
    assert optical.position[0] < 0 < optical.position[2]


def test_a_child_is_located_by_the_floor_and_stays_there_when_the_legs_are_hidden():
    child = 0.6 * STANDING
    pixels = FRONT_VIEW.camera.project(child)[0]
    estimator = PositionEstimator()
    for index in range(20):
        if index == 10:
            pixels[IS_LEG] = np.nan
        estimate = estimator.update(index / 10, FRONT_VIEW, FULL_BODY, pixels)
        assert estimate.distance == pytest.approx(get_true_distance(FRONT_VIEW, child), rel=0.08)


def test_a_person_on_a_platform_is_not_placed_behind_it():
    points = STANDING + np.array([0, 0, 0.6])
    estimate = estimate_position(FRONT_VIEW, FRONT_VIEW.camera.project(points)[0])
    error_m = abs(estimate.distance - get_true_distance(FRONT_VIEW, points))
    assert error_m < 2 * estimate.distance_std < 0.8


def test_a_steady_approach_is_followed_without_lag():
    estimator = PositionEstimator()
    for index in range(30):
        points = STANDING + np.array([index / 10 - 2.5, 0, 0])
        pixels = FRONT_VIEW.camera.project(points)[0]
        estimate = estimator.update(index / 10, FRONT_VIEW, FULL_BODY, pixels)
    assert estimate.distance == pytest.approx(
        estimate_position(FRONT_VIEW, pixels).distance, abs=0.05
    )


def test_a_head_and_shoulders_at_a_desk_have_a_position():
    view = CameraView.from_horizontal_fov(70, 640, 480)
    joints = ("left_shoulder", "right_shoulder", "left_eye", "right_eye")
    points = np.array(
        [(0.17, 0.15, 0.8), (-0.17, 0.15, 0.8), (0.032, -0.1, 0.72), (-0.032, -0.1, 0.72)]
    )
    estimate = estimate_position(view, view.camera.project(points)[0], joints)
    assert estimate.position == pytest.approx((0, 0.65, 0.8), abs=0.1)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 100.0])
def test_degenerate_keypoints_give_no_position(value):
    assert estimate_position(FRONT_VIEW, np.full((len(FULL_BODY), 2), value)) is None


@pytest.mark.filterwarnings("error")
def test_arbitrary_keypoints_give_a_finite_position_or_none():
    rng = np.random.default_rng(0)
    depth = DepthImage(rng.choice([0, np.nan, np.inf, 1.0, 3.0], (48, 64)))
    estimator = PositionEstimator()
    for index in range(300):
        view = replace(sample_view(np.zeros(3), rng, 0.01), depth=depth if index % 2 else None)
        pixels = rng.uniform(-200, 800, (len(FULL_BODY), 2)).round(-2)
        pixels[rng.random(len(pixels)) < 0.4] = np.nan
        if estimate := estimator.update(index / 10, view, FULL_BODY, pixels):
            assert np.isfinite([*estimate.position, estimate.bearing, estimate.distance_std]).all()
            assert estimate.distance > 0
            assert not np.isinf(backproject_keypoints(view, pixels, estimate)).any()


@pytest.mark.parametrize("depth_m", [0.0, np.nan, 0.5, 20.0])
def test_depth_without_the_person_in_it_is_not_used(depth_m):
    view = replace(FRONT_VIEW, depth=DepthImage(np.full((480, 640), depth_m)))
    estimate = estimate_position(view, view.camera.project(STANDING)[0])
    assert not estimate.has_depth
    assert estimate.distance == pytest.approx(4, rel=0.1)


def test_keypoints_are_lifted_to_3d_only_where_there_is_depth():
    view = replace(FRONT_VIEW, depth=render_depth(FRONT_VIEW, STANDING, np.random.default_rng(0)))
    pixels = view.camera.project(STANDING)[0]
    estimate = estimate_position(view, pixels)
    errors = np.linalg.norm(backproject_keypoints(view, pixels, estimate) - STANDING, axis=1)
    assert np.mean(errors < 0.15) > 0.75
    assert np.isnan(backproject_keypoints(FRONT_VIEW, pixels, estimate)).all()


def test_a_field_of_view_spans_the_image_and_must_be_in_degrees():
    view = CameraView.from_horizontal_fov(90, 640, 480).resize(320, 240)
    assert view.camera.project(np.array([1.0, 0, 1]))[0] == pytest.approx((319.5, 119.5))
    with pytest.raises(InputError, match="degrees"):
        CameraView.from_horizontal_fov(1.2, 640, 480)
    with pytest.raises(InputError) as refusal:
        view.resize(1280, 720)
    assert refusal.value.code is ErrorCode.WRONG_IMAGE_SIZE
