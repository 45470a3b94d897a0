import dataclasses
import random
from itertools import islice

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.options import TrackerOptions
from actrec_ros.io.messages.trackers.tracker import TrackerReader
from actrec_ros.io.messages.transforms import TransformBuffer
from actrec_ros.simulation.demo_scene import DemoScene
from actrec_ros.skeleton.frames import HandShape
from test import standins
from test.io.messages import wire
from test.io.messages.scenes import (
    generate_scene,
    get_points,
    make_empty_frame,
)
from test.io.messages.wire import SENDERS, read_frames


@pytest.mark.parametrize("name", SENDERS)
def test_each_tracker_gives_back_the_joints_that_it_was_given(name):
    sender = SENDERS[name]
    frames = generate_scene(30)
    actual = {
        round(frame.time * 30): frame
        for frame in read_frames(sender.serialize(frames), **sender.parameters)
    }
    # Where bodies or joints come one by one, the first frame only tells who there is.
    for index in range(1, 20):
        frame = actual[index]
        expected = sender.select_joints(frames[index])
        scale = wire.IMAGE_SIZE[1] if name == "ros4hri" else 1
        assert [person.removeprefix("body") for person in frame.people] == ["1", "2"]
        assert frame.stamp_ns == wire.to_stamp_ns(expected.time)
        assert np.allclose(
            get_points(frame, expected.joints) * scale, expected.points, atol=1e-3, equal_nan=True
        )
        other_joints = [joint for joint in frame.joints if joint not in expected.joints]
        assert np.isnan(get_points(frame, other_joints)).all()


@pytest.mark.parametrize("name", SENDERS)
def test_damaged_messages_give_frames_or_an_error(name):
    rng = random.Random(1)
    sender = SENDERS[name]
    messages = sender.serialize(generate_scene(3))
    tracker = TrackerReader(TrackerOptions(**sender.parameters), TransformBuffer())
    error_count = 0
    with np.errstate(all="raise", under="ignore"):
        for _ in range(250):
            message = rng.choice(messages)
            data = bytearray(message.data)
            for _ in range(rng.choice([1, 4, 30])):
                data[rng.randrange(len(data))] = rng.choice([0, 127, 255, rng.randrange(256)])
            try:
                frames = tracker.read(
                    *message._replace(
                        data=bytes(data[: rng.choice([None, None, rng.randrange(99)])])
                    )
                )
            except InputError as error:
                error_count += 1
                assert str(error).startswith(message.topic)
                continue
            for frame in frames:
                assert frame.points.shape[:2] == (len(set(frame.people)), len(frame.joints))
                assert not np.isinf(frame.points).any()
    assert 0 < error_count < 250


def make_marker(number, position=(1, 2, 3), **fields):
    fields = {"header": wire.make_header(1), "type": 2, "pose": wire.make_pose(position), **fields}
    return wire.make_message("visualization_msgs/Marker", id=number, **fields)


def serialize_markers(markers):
    return wire.serialize(
        "/markers", wire.make_message("visualization_msgs/MarkerArray", markers=markers), 1
    )


@pytest.mark.parametrize("seed", range(20))
def test_markers_of_uneven_length_and_either_byte_order(seed):
    rng = random.Random(seed)
    lengths = rng.choice([[0], [3], [0, 0, 0, 8], range(12)])
    markers = [make_marker(0, action=3, header=wire.make_message("std_msgs/Header"))][: seed % 2]
    markers += [
        make_marker(700 + index, (index, 1, 0), ns="n" * rng.choice(lengths))
        for index in range(seed + 1)
    ]
    markers += [make_marker(31, type=9, text="a caption"), make_marker(30, action=2)][: seed % 3]
    array = wire.make_message("visualization_msgs/MarkerArray", markers=markers)
    data = wire.get_test_typestore().serialize_cdr(
        array, array.__msgtype__, little_endian=seed % 5 > 0
    )
    (frame,) = read_frames([serialize_markers([])._replace(data=bytes(data))])
    assert (frame.people, frame.stamp_ns) == (("7",), wire.to_stamp_ns(1))
    assert frame.points[0, : seed + 1, 0].tolist() == list(range(seed + 1))
    assert np.isnan(frame.points[0, seed + 1 :]).all()


def test_messages_of_one_size_but_other_string_lengths_are_each_parsed():
    messages = [
        serialize_markers(
            [make_marker(index, (index, 1, 1), ns=ns) for index, ns in enumerate(namespaces)]
        )
        for namespaces in (["n" * 16, "", ""], ["", "n" * 16, ""], ["", "n" * 16, ""])
    ]
    assert len({len(message.data) for message in messages}) == 1
    assert [frame.points[0, :3, 0].tolist() for frame in read_frames(messages)] == [[0, 1, 2]] * 3


def test_markers_that_are_no_skeleton_and_crowds_are_refused():
    with pytest.raises(InputError, match=r"body \* 100"):
        read_frames([serialize_markers([make_marker(number) for number in range(40)])])
    with pytest.raises(InputError, match="limit of 64 people"):
        read_frames([serialize_markers([make_marker(100 * number) for number in range(65)])])


@pytest.mark.parametrize("rate", [0.1, 1, 20])
def test_empty_marker_arrays_keep_time_at_any_playback_rate(rate):
    frames = [
        make_empty_frame(frame.time) if 5 <= index < 65 else frame
        for index, frame in enumerate(generate_scene(70))
    ]
    messages = [
        message._replace(arrival_ns=round(index / 30 / rate * 1e9))
        for index, message in enumerate(SENDERS["azure_kinect"].serialize(frames))
    ]
    actual = read_frames(messages)
    assert [frame.time for frame in actual] == pytest.approx(np.arange(70) / 30, abs=1e-6)
    assert [len(frame.people) for frame in actual] == [len(frame.people) for frame in frames]


def test_a_header_that_is_never_filled_gives_way_to_the_time_of_arrival():
    message = serialize_markers([make_marker(100, header=wire.make_message("std_msgs/Header"))])
    frames = read_frames(
        [message._replace(arrival_ns=wire.to_stamp_ns(step / 10)) for step in range(4)]
    )
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3])


def test_zed_bodies_that_are_only_predicted_are_left_out():
    assert read_frames(wire.serialize_zed(generate_scene()[0], state=2))[0].people == ()


@pytest.mark.parametrize("joints", [["left_wrist"], ["left_wrist", "left_elbow", "nose"]])
def test_yolo_joints_with_no_depth_are_lost(joints):
    frame = SENDERS["yolo_3d"].select_joints(generate_scene()[0])
    for joint in joints:
        frame.points[0, frame.joints.index(joint)] = (0.1, 0, 1.2)  # where the camera is
    (actual,) = read_frames(wire.serialize_yolo(frame))
    lost = np.isnan(get_points(actual, frame.joints)[0, :, 0])
    assert {joint for joint, is_lost in zip(frame.joints, lost, strict=True) if is_lost} == set(
        joints
    )


def test_a_pose_array_needs_a_layout_that_fits():
    messages = SENDERS["pose_array"].serialize(generate_scene(1, ("1",)))
    with pytest.raises(InputError, match=r"17 points come without joint names.*coco"):
        read_frames(messages)
    with pytest.raises(InputError, match="17 points do not fit 33"):
        read_frames(messages, layout="mediapipe")
    with pytest.raises(InputError, match="kinect_v2"):
        read_frames(messages, layout="kinect")
    (frame,) = read_frames(
        messages, layout=", ".join(["RWrist", *(f"j{index}" for index in range(16))])
    )
    assert frame.joints[:2] == ("right_wrist", "j0")


def test_poses_without_z_and_normalized_points_are_2d():
    frame = SENDERS["pose_array"].select_joints(generate_scene()[0])
    (fractions,) = read_frames(wire.serialize_pose_array(frame), layout="coco", aspect_ratio=2.0)
    assert np.allclose(get_points(fractions, frame.joints), frame.points[..., :2] * (2, 1))
    frame.points[..., 2] = 0
    assert read_frames(wire.serialize_pose_array(frame), layout="coco")[0].points.shape == (
        2,
        17,
        2,
    )


def test_sides_are_swapped_and_millimetres_converted(caplog):
    frame = generate_scene()[0]
    large = dataclasses.replace(frame, points=frame.points * 1000)
    actual = read_frames(
        [*wire.serialize_azure(large), *wire.serialize_azure(large)], swap_sides=True, up="-y"
    )[0]
    assert np.allclose(get_points(actual, ["left_wrist"]), get_points(frame, ["right_wrist"]))
    assert actual.up == (0, -1, 0)
    assert caplog.text.count("in mm") == 1


def test_a_fixed_frame_takes_out_the_motion_of_the_sensor():
    still = generate_scene()[0]
    messages = []
    messages.append(
        wire.serialize_tf(
            [wire.make_transform(0, "base", "depth_camera_link", (0, 0, 1))], 0, "/tf_static"
        )
    )
    for time in np.arange(10) / 10:
        rotation = Rotation.from_euler("zy", (time, time / 3))
        messages.append(
            wire.serialize_tf(
                [wire.make_transform(time, "odom", "base", (time, 0, 0), rotation.as_quat())]
            )
        )
        seen = rotation.inv().apply(still.points.reshape(-1, 3) - (time, 0, 0)) - (0, 0, 1)
        messages += wire.serialize_azure(
            dataclasses.replace(still, time=time, points=seen.reshape(2, -1, 3))
        )
    frames = read_frames(messages, fixed_frame="odom")
    assert len(frames) == 10
    for frame in frames:
        assert np.allclose(get_points(frame), still.points)
        assert (frame.frame_id, frame.up) == ("odom", (0, 0, 1))
    with pytest.raises(InputError, match="no transform from 'depth_camera_link' to 'map'"):
        read_frames(messages, fixed_frame="map")


@pytest.mark.parametrize("people", [("1",), ("1", "2")])
def test_markers_of_foxy_and_galactic(people):
    (frame,) = generate_scene(1, people)
    (message,) = wire.serialize_azure(frame)
    current = wire.get_test_typestore().deserialize_cdr(message.data, message.message_type)
    older = get_typestore(Stores.ROS2_FOXY).serialize_cdr(current, message.message_type)
    assert len(older) < len(message.data)
    (actual,) = read_frames([message._replace(data=bytes(older))])
    assert np.allclose(get_points(actual), frame.points)


def test_zed_messages_with_34_slots():
    types = get_typestore(Stores.ROS2_FOXY)
    for name, text in standins.read_definitions("zed_msgs").items():
        text = text.replace("[140]", "[68]").replace("[210]", "[102]")
        types.register(get_types_from_msg(text, f"zed_msgs/msg/{name}"))
    (frame,) = generate_scene(1)
    (message,) = wire.serialize_zed(frame, body_format=1)
    objects = wire.get_test_typestore().deserialize_cdr(message.data, message.message_type)
    for body in objects.objects:
        body.skeleton_2d = body.skeleton_2d[:68]
        body.skeleton_3d = body.skeleton_3d[:102]
    (actual,) = read_frames(
        [message._replace(data=bytes(types.serialize_cdr(objects, message.message_type)))]
    )
    assert np.allclose(get_points(actual), frame.points)


def test_ros4hri_bodies_come_and_go_and_a_lagging_one_is_waited_for():
    sender = SENDERS["ros4hri"]
    frames = generate_scene(30)
    for index in range(10, 30):
        person_count = 1 if index < 20 else 0
        frames[index] = dataclasses.replace(
            frames[index], people=("1",)[:person_count], points=frames[index].points[:person_count]
        )
    messages = sender.serialize(frames)
    lagging = [message for message in messages if "body2" in message.topic][3]
    messages.insert(messages.index(lagging) + 3, messages.pop(messages.index(lagging)))
    actual = read_frames(messages)[2:]
    assert [len(frame.people) for frame in actual] == [2] * 9 + [1] * 10 + [0] * 10
    assert [frame.time for frame in actual] == pytest.approx(np.arange(1, 30) / 30, abs=1e-6)


def test_ros4hri_without_camera_info_says_what_it_assumes(caplog):
    messages = [
        message
        for message in SENDERS["ros4hri"].serialize(generate_scene())
        if "info" not in message.topic
    ]
    stated = read_frames(messages, aspect_ratio=16 / 9)[-1]
    assert not caplog.text
    assumed = read_frames(messages)[-1]
    assert caplog.text.count("aspect_ratio") == 1
    assert np.allclose(assumed.points * (4 / 3, 1), stated.points, equal_nan=True)


@pytest.mark.parametrize("swap_sides", [False, True])
def test_ros4hri_hand_shapes_reach_the_frames_while_they_are_sent(swap_sides):
    gestures = {2: (8, 2), 3: (11, 1), 4: (10, 1), 5: (12, 2), 6: (0, 0), 7: (9, 1)}
    messages = []
    for index, frame in enumerate(generate_scene(20)):
        messages += SENDERS["ros4hri"].serialize([frame])
        if index in gestures:
            messages.append(wire.serialize_hri_gesture("2", frame.time, *gestures[index]))
    frames = read_frames(messages, swap_sides=swap_sides)
    shapes = {
        round(frame.time * 30): frame.hand_shapes[:, :: -1 if swap_sides else 1] for frame in frames
    }
    assert [shapes[index][1].tolist() for index in (2, 3, 4, 5, 6, 7, 8, 19)] == [
        [HandShape.UNKNOWN, HandShape.UNKNOWN],
        [HandShape.OPEN_PALM, HandShape.UNKNOWN],
        [HandShape.UNKNOWN, HandShape.THUMB_UP],
        [HandShape.UNKNOWN, HandShape.THUMB_DOWN],
        [HandShape.OTHER, HandShape.UNKNOWN],
        [HandShape.UNKNOWN, HandShape.UNKNOWN],
        [HandShape.UNKNOWN, HandShape.POINTING],
        [HandShape.UNKNOWN, HandShape.UNKNOWN],
    ]
    assert not any(frame_shapes[0].any() for frame_shapes in shapes.values())


def test_a_partly_seen_body_keeps_its_unit():
    frames = list(islice(DemoScene().generate_skeleton_frames(), 20))
    is_seen = np.isin(frames[0].joints, ["left_shoulder", "left_elbow"])[:, None]
    for frame in frames[10:]:
        frame.points[:] = np.where(is_seen, frame.points, np.nan)
    scaled = [dataclasses.replace(frame, points=frame.points * 1000) for frame in frames]
    actual = read_frames(SENDERS["skeleton_array"].serialize(scaled))[-1]
    assert np.allclose(get_points(actual, ["left_elbow"]), get_points(frames[-1], ["left_elbow"]))


@pytest.mark.parametrize("up", [True, "true", "xy"])
def test_up_must_name_an_axis(up):
    with pytest.raises(InputError, match="is not one of x, y, z"):
        TrackerOptions(up=up)


def test_ros4hri_tf_chains_are_followed_and_a_robot_is_not_a_person():
    chain = ["sensor", "body_abc", "torso_abc", "l_y_shoulder_abc", "l_shoulder_abc", "l_elbow_abc"]
    robot = [f"{joint}_link" for joint in ("head", "torso", "l_elbow", "r_elbow", "l_wrist")]
    fixed = wire.make_transform(0, "l_elbow_abc", "l_wrist_abc", (0.1, 0, 0))
    messages = [wire.serialize_tf([fixed], topic="/tf_static")]
    for time in (0.0, 0.1):
        links = [
            wire.make_transform(time, *chain[index : index + 2], (0.1, 1, 0)) for index in range(5)
        ]
        links += [wire.make_transform(time, "base", link, (1, 1, 1)) for link in robot]
        messages.append(wire.serialize_tf(links, time))
    frame = read_frames(messages)[-1]
    assert (frame.people, frame.frame_id) == (("abc",), "sensor")
    joints = ["pelvis", "spine", "left_shoulder", "left_elbow", "left_wrist"]
    assert get_points(frame, joints)[0, :, 0] == pytest.approx([0.1, 0.2, 0.4, 0.5, 0.6])


@pytest.mark.parametrize(
    ("pattern", "layout", "person"),
    [
        ("user_3/{}", "", "3"),
        ("{}_12", "", "12"),
        ("{}", "kinect_v1", "1"),
        ("ann_{}", "kinect_v1", "ann"),
    ],
)
def test_tf_frames_are_named_in_several_ways(pattern, layout, person):
    names = ["Head", "LeftShoulder", "right_shoulder", "l_wrist"]
    links = [
        wire.make_transform(0, "sensor", pattern.format(name), (index, 1, 1))
        for index, name in enumerate(names)
    ]
    (frame,) = read_frames([wire.serialize_tf(links)], layout=layout)
    assert frame.people == (person,)
    assert get_points(frame, ["left_wrist"]).tolist() == [[[3, 1, 1]]]
