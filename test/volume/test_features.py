"""The descriptors, on exact hulls, so that no camera's point of view enters."""

from functools import cache

import numpy as np
import pytest

from actrec_ros.core.hull_rows import CELL_COUNT, HULL_DTYPE, HullHeights
from actrec_ros.core.tracks import Track
from actrec_ros.simulation.body_shape import compute_capsule_endpoints, sample_capsule_radii
from actrec_ros.simulation.figure import rotate_about_z
from actrec_ros.volume import windows
from actrec_ros.volume.cells import make_hull_rows
from actrec_ros.volume.features import MhvFeatures
from actrec_ros.volume.frames import Body
from actrec_ros.volume.invariant_features import InvariantFeatures, InvariantObserver
from test.volume.scenes import get_joints_at, make_walker

WINDOW = np.array([[0.0, 2.4]])
FEATURES = MhvFeatures()
parametrize_seed = pytest.mark.parametrize("seed", range(4))


def voxelize_body(joints, voxel_m):
    """Return the body whose voxels are those inside the limbs' capsules."""
    rods = compute_capsule_endpoints(joints[None])[0]
    voxel_sets = []
    for (first, last), radii in zip(
        rods, sample_capsule_radii(np.random.default_rng(0)), strict=True
    ):
        low = np.floor((np.minimum(first, last) - radii.max()) / voxel_m).astype(int)
        high = np.ceil((np.maximum(first, last) + radii.max()) / voxel_m).astype(int)
        voxels = np.argwhere(np.ones(high - low)) + low
        offsets = (voxels + 0.5) * voxel_m - first
        axis = last - first
        along = (offsets @ axis / (axis @ axis + 1e-12)).clip(0, 1)
        inside = np.linalg.norm(offsets - along[:, None] * axis, axis=1) < radii.mean()
        voxel_sets.append(voxels[inside & (voxels[:, 2] >= 0)])
    voxels = np.concatenate(voxel_sets)
    first_indices = np.unique(voxels @ (2**32, 2**16, 1), return_index=True)[1]
    return Body("1", voxels[first_indices].astype(np.int16), voxel_m, 0, 0, 0)


@cache
def generate_hulls(action, heading=0.0, position=(0, 0), mirror=1, fps=10, voxel_m=0.03):
    motion = make_walker([(0, 0, 0)], (action,), first_act_s=0.2)
    times = np.arange(round(2.4 * fps) + 1) / fps
    poses = (
        rotate_about_z(get_joints_at(motion, time) * (1, mirror, 1), heading) for time in times
    )
    return times, [voxelize_body(pose + np.append(position, 0), voxel_m) for pose in poses]


def make_track(*arguments, **options):
    times, bodies = generate_hulls(*arguments, **options)
    return Track(times, make_hull_rows(bodies))


def describe_default(*arguments, **options):
    return FEATURES.describe(make_track(*arguments, **options), WINDOW)[0]


def describe_published(*arguments):
    times, bodies = generate_hulls(*arguments)
    observer = InvariantObserver(None)
    track = Track(times, np.concatenate([observer.make_rows([body]) for body in bodies]))
    return InvariantFeatures().describe(track, WINDOW)[0]


@parametrize_seed
def test_position_heading_and_side_count_far_less_than_the_action(seed):
    random = np.random.default_rng(seed)
    action = ("raise_hand", "kick", "crouch", "wave_hands")[seed]
    moved = describe_default(
        action, random.uniform(0, 360), (*random.uniform(-9, 9, 2),), (-1) ** seed
    )
    reference = describe_default(action)
    other = describe_default("jump")
    assert np.linalg.norm(moved - reference) < 0.25 * np.linalg.norm(other - reference)


@pytest.mark.parametrize("describe", [describe_default, describe_published])
def test_a_rotation_shift_and_mirror_that_fit_the_lattice_change_nothing(describe):
    moved = describe("kick", 90.0, (0.03 * 7, -0.03 * 50), -1)
    np.testing.assert_allclose(moved, describe("kick"), atol=2e-3)


@pytest.mark.parametrize("options", [{"fps": 5}, {"fps": 30}, {"voxel_m": 0.05}])
def test_frame_rate_and_voxel_size_count_far_less_than_the_action(options):
    reference = describe_default("crouch")
    other = describe_default("jump")
    changed = describe_default("crouch", **options)
    assert np.linalg.norm(changed - reference) < 0.3 * np.linalg.norm(other - reference)


def test_descriptors_have_the_size_that_is_declared():
    assert len(describe_default("kick")) == FEATURES.size
    assert len(describe_published("kick")) == InvariantFeatures.size


def test_the_direction_of_time_counts():
    down = make_track("sit_down")
    up = FEATURES.describe(Track(down.times, down.rows[::-1]), WINDOW)[0]
    reference = describe_default("sit_down")
    other = describe_default("jump")
    assert np.linalg.norm(up - reference) > 0.6 * np.linalg.norm(other - reference)


def test_a_window_reads_no_later_frame():
    track = make_track("kick")
    window = np.array([[0.3, 1.45]])
    for measure in (FEATURES.describe, FEATURES.measure_activity):
        assert (measure(track, window) == measure(track.slice_time(0, 1.45), window)).all()


@parametrize_seed
def test_on_binary_cells_the_volumes_are_the_paper_s(seed):
    step_count = 20
    flips = np.random.default_rng(seed).random((step_count + 1, CELL_COUNT)) < 0.05
    rows = np.zeros(step_count + 1, HULL_DTYPE)
    rows["occupancy"] = flips.cumsum(axis=0) % 2
    history = np.zeros(CELL_COUNT)
    for is_moving in flips[1:]:
        history = np.where(is_moving, step_count, np.maximum(history - 1, 0))
    times = np.arange(step_count + 1) / 10
    (volumes,) = windows.summarize_windows(times, rows, np.array([[0.0, 2.0]])).volumes
    np.testing.assert_allclose(volumes[windows.HISTORY], history / step_count, atol=1e-5)
    np.testing.assert_allclose(volumes[windows.ENERGY], history > 0, atol=1e-5)


def test_an_oscillation_has_a_swing_and_a_ramp_has_none():
    times = np.arange(21) / 10
    rows = np.zeros(21, HULL_DTYPE)
    rows["occupancy"][:, 0] = times / 2
    rows["occupancy"][:, 1] = np.sin(2 * np.pi * times / 0.6)
    (dynamics,) = windows.summarize_windows(times, rows, np.array([[0.0, 2.0]])).dynamics
    np.testing.assert_allclose(dynamics[:, :, 0], [(0.1**2, 0)] * windows.PHASE_COUNT, atol=1e-6)
    assert (dynamics[:, 1, 1] > 0.3).all()


def test_an_extended_leg_does_not_shift_the_axis():
    times, bodies = generate_hulls("kick", 0.0, (2.0, -1.0))
    motion = make_walker([(0, 2, -1)], ("kick",), first_act_s=0.2)
    for time, body, row in zip(times, bodies, make_hull_rows(bodies), strict=True):
        spine = get_joints_at(motion, time)[motion.joints.index("spine")]
        assert row["axis"] == pytest.approx(spine[:2], abs=0.08)
        top_m = (body.voxels[:, 2].max() + 1) * 0.03
        assert HullHeights(*row["heights"]).top == pytest.approx(top_m, abs=0.05)


def test_an_augmented_track_is_still_the_same_action():
    augmented = FEATURES.augment(make_track("kick"), np.random.default_rng(0))
    reference = describe_default("kick")
    other = describe_default("jump")
    change = np.linalg.norm(FEATURES.describe(augmented, WINDOW)[0] - reference)
    assert 0 < change < 0.6 * np.linalg.norm(other - reference)
