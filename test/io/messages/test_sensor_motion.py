"""With no `fixed_frame`, TF tells how the sensor moves, and the points stay in its frame."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actrec_ros.io.opening import open_recording
from test.io.messages import wire
from test.io.messages.scenes import (
    generate_scene,
    get_points,
)

SENSOR = "depth_camera_link"
OPTICAL = Rotation.from_euler("xz", (-90, -90), degrees=True)
LOOKING_DOWN = Rotation.from_euler("y", 30, degrees=True) * OPTICAL
(FRAME,) = generate_scene(1)


def serialize_mount(parent, position, rotation=LOOKING_DOWN):
    return wire.serialize_tf(
        [wire.make_transform(0, parent, SENSOR, position, rotation.as_quat())], 0, "/tf_static"
    )


def generate_drive(times, tf_times=None):
    """Return static people, and the messages of a robot that drives while its map jumps."""
    world_points = OPTICAL.apply(FRAME.points.reshape(-1, 3))
    messages = [serialize_mount("base_link", (0, 0, 1))]
    for time in times:
        rotation = Rotation.from_euler("z", time / 3)
        if tf_times is None or time in tf_times:
            links = [
                wire.make_transform(time, "map", "odom", (time * 7 % 1, 0, 0)),
                wire.make_transform(
                    time, "odom", "base_link", (time / 5, 0, 0), rotation.as_quat()
                ),
            ]
            messages.append(wire.serialize_tf(links, time))
        sensor_points = LOOKING_DOWN.inv().apply(
            rotation.inv().apply(world_points - (time / 5, 0, 0)) - (0, 0, 1)
        )
        messages += wire.serialize_azure(
            replace(FRAME, time=time, points=sensor_points.reshape(2, -1, 3))
        )
    return world_points.reshape(2, -1, 3), messages


@pytest.mark.parametrize("from_bag", [False, True])
def test_people_stand_still_in_the_world_while_the_robot_drives(tmp_path, from_bag):
    world_points, messages = generate_drive(np.arange(5) / 5)
    frames = wire.read_frames(messages)
    if from_bag:
        frames = list(open_recording(wire.write_bag(tmp_path / "bag", messages)).frames())
    assert len(frames) == 5
    for frame in frames:
        assert frame.frame_id == SENSOR
        assert np.allclose(frame.up, LOOKING_DOWN.inv().apply((0, 0, 1)))
        assert np.allclose(
            get_points(frame) @ frame.to_world[:3, :3].T + frame.to_world[:3, 3], world_points
        )


def test_a_gap_in_tf_drops_no_frame_and_a_jump_is_marked(caplog):
    frames = wire.read_frames(generate_drive(range(8), tf_times=[2, 6, 7])[1])
    assert [frame.to_world is None for frame in frames] == [0, 0, 1, 0, 0, 0, 1, 0]
    assert np.array_equal(frames[5].to_world, frames[3].to_world)
    assert caplog.text.count("taken to stand still") == 1


@pytest.mark.parametrize(
    ("link", "options", "is_used"),
    [
        (serialize_mount("lab", (0, 0, 2)), {}, True),
        (serialize_mount("map", (0, 0, 0)), {"up": "-y"}, True),
        (serialize_mount("map", (0, 0, 2)), {"up": "y"}, False),
        (serialize_mount("camera_base", (0, 0.03, 0), OPTICAL), {}, False),
        (serialize_mount("map", (0, 0, 0), OPTICAL), {}, False),
        (serialize_mount("map", (0, 0, 1), Rotation.identity()), {}, False),
    ],
    ids=["a room", "aimed", "against up", "the camera's own", "for RViz", "wrong axes"],
)
def test_tf_that_knows_nothing_of_gravity_is_ignored(link, options, is_used):
    (frame,) = wire.read_frames([link, *wire.serialize_azure(FRAME)], **options)
    assert (frame.to_world is not None) == is_used
