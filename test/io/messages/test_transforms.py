import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.transforms import (
    RigidTransform,
    StampedTransform,
    TransformBuffer,
    read_transforms,
)
from test.io.messages import wire


def make_odometry(time, x, yaw=0.0):
    orientation = tuple(Rotation.from_euler("z", yaw).as_quat() * (-1 if yaw else 1))
    return StampedTransform(
        round(time * 1e9), "odom", "base", RigidTransform((x, 0.0, 0.0), orientation)
    )


def test_lookups_across_a_tree_equal_matrix_products():
    rng = np.random.default_rng(0)
    buffer = TransformBuffer()
    root_matrices = [np.eye(4)]
    for child in range(1, 12):
        parent = rng.integers(child)
        position = rng.normal(size=3)
        rotation = Rotation.from_quat(rng.normal(size=4))
        message = wire.serialize_tf(
            [wire.make_transform(0, f"/f{parent}", f"f{child}", position, rotation.as_quat())]
        )
        buffer.add(read_transforms(message.data), static=True)
        root_matrices.append(
            root_matrices[parent] @ np.r_[np.c_[rotation.as_matrix(), position], [[0, 0, 0, 1]]]
        )
    for target, source in rng.integers(12, size=(40, 2)):
        expected = np.linalg.solve(root_matrices[target], root_matrices[source]) @ (1, 2, 3, 1)
        pose = buffer.lookup(f"f{target}", f"f{source}", 10**18)
        assert pose.apply(np.array([1, 2, 3])) == pytest.approx(expected[:3])


def test_poses_are_interpolated_the_short_way_held_briefly_and_then_refused():
    buffer = TransformBuffer()
    buffer.add([make_odometry(10.5, 1.0, yaw=0.4), make_odometry(10, 0.0)])
    halfway = buffer.lookup("odom", "base", round(10.25e9))
    assert halfway.position[0] == pytest.approx(0.5)
    assert Rotation.from_quat(halfway.orientation).as_rotvec() == pytest.approx([0, 0, 0.2])
    assert buffer.lookup("odom", "base", 11 * 10**9).position[0] == 1
    with pytest.raises(InputError, match="use_sim_time"):
        buffer.lookup("odom", "base", 20 * 10**9)


def test_the_future_is_forgotten_when_time_jumps_back():
    buffer = TransformBuffer()
    buffer.add([*(make_odometry(time, 9.0) for time in range(6)), make_odometry(0.5, 1.0)])
    assert buffer.lookup("odom", "base", 10**9).position[0] == 1


def test_a_loop_does_not_hang_and_frames_in_use_outlive_short_lived_ones():
    buffer = TransformBuffer()
    buffer.add(
        [StampedTransform(0, a, b, RigidTransform((1.0, 0.0, 0.0))) for a, b in ("ab", "ba")],
        static=True,
    )
    for number in range(10_000):
        buffer.add([StampedTransform(0, "a", f"head_{number}", RigidTransform())])
        if number % 1000 == 0:
            assert abs(buffer.lookup("a", "b").position[0]) == 1
    assert buffer.get_ancestors("head_0") == ["head_0"]
    assert buffer.get_ancestors("head_9999") == ["head_9999", "a", "b"]
