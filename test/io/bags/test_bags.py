import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionMode

from actrec_ros.core.errors import InputError
from actrec_ros.core.events import Event, Side
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import write_rig
from actrec_ros.io.bags.event_bag import LABEL_TYPE, write_event_bag
from actrec_ros.io.messages.mask_png import MASK_FORMAT, encode_mask
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.msg import ActionLabel
from actrec_ros.nodes.outputs.label_messages import make_label_message
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.skeleton.frames import SkeletonFrame
from test.io.messages import wire
from test.io.messages.scenes import (
    SMALL_RIG,
    generate_masks,
    generate_scene,
    get_points,
    make_empty_frame,
)
from test.io.messages.wire import SENDERS, write_bag


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "humble"])
@pytest.mark.parametrize("name", SENDERS)
def test_a_bag_gives_the_frames_that_its_messages_would(tmp_path, name, storage):
    sender = SENDERS[name]
    messages = sender.serialize(generate_scene(5))
    recording = open_recording(
        write_bag(tmp_path / "bag", messages, storage), ReadOptions(**sender.parameters)
    )
    expected = wire.read_frames(messages, **sender.parameters)
    assert recording.dimensions == sender.dimensions
    for actual, frame in zip(recording.frames(), expected, strict=True):
        assert (actual.time, actual.people) == (frame.time, frame.people)
        assert np.array_equal(actual.points, frame.points, equal_nan=True)


def test_time_counts_from_the_first_message_though_nobody_is_in_it(tmp_path):
    frames = [make_empty_frame(-2), make_empty_frame(-1), *generate_scene(2)]
    bag = write_bag(tmp_path / "bag", SENDERS["azure_kinect"].serialize(frames))
    times = [frame.time for frame in open_recording(next(bag.glob("*.mcap"))).frames()]
    assert times == pytest.approx([0, 1, 2, 2 + 1 / 30])


def test_an_empty_room_gives_a_warning_only_where_the_tracker_is_certainly_set_up(tmp_path, caplog):
    frames = [make_empty_frame(0), make_empty_frame(1)]
    kinect = write_bag(tmp_path / "kinect", SENDERS["azure_kinect"].serialize(frames))
    assert [frame.people for frame in open_recording(kinect).read_validated_frames()] == [(), ()]
    assert "nobody is in view" in caplog.text
    with pytest.raises(InputError, match="holds no skeleton"):  # as with a model for boxes alone
        open_recording(write_bag(tmp_path / "yolo", SENDERS["yolo_2d"].serialize(frames)))


def test_metadata_that_disagrees_with_the_files_hides_no_message(tmp_path):
    bag = write_bag(tmp_path / "bag", SENDERS["zed_38"].serialize(generate_scene(3)))
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    zero_duration = {"sec": 0, "nsec": 0}
    qos = dict.fromkeys(("history", "depth", "reliability", "durability", "liveliness"), 1)
    qos |= dict.fromkeys(("deadline", "lifespan", "liveliness_lease_duration"), zero_duration)
    qos["avoid_ros_namespace_conventions"] = False
    (topic,) = metadata["rosbag2_bagfile_information"]["topics_with_message_count"]
    topic["topic_metadata"]["offered_qos_profiles"] = yaml.safe_dump([qos])
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert len(list(open_recording(bag).frames())) == 3


@pytest.mark.parametrize("mode", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_compressed_bags(tmp_path, mode):
    bag = write_bag(
        tmp_path / "bag", SENDERS["zed_38"].serialize(generate_scene(3)), "sqlite3", mode
    )
    assert len(list(open_recording(bag).frames())) == 3


def test_several_trackers_are_listed_and_one_can_be_chosen(tmp_path):
    (frame,) = generate_scene(1)
    messages = [
        *wire.serialize_azure(frame, "/a"),
        *wire.serialize_azure(frame, "/b"),
        *wire.serialize_azure(make_empty_frame(0), "/rviz"),
    ]
    bag = write_bag(tmp_path / "bag", messages)
    with pytest.raises(InputError, match=r"one of:\n  --topic /a\n  --topic /b$"):
        open_recording(bag)
    assert open_recording(bag, ReadOptions(topic="b")).topic == "/b"
    with pytest.raises(InputError, match=r"/c is no tracker.*\n  /a \(visualization_msgs"):
        open_recording(bag, ReadOptions(topic="/c"))


def test_a_bag_that_needs_a_layout_or_a_transform_says_so(tmp_path):
    mount = wire.serialize_tf(
        [wire.make_transform(1, "odom", "sensor", (0, 0, 1))], 1, "/tf_static"
    )
    bag = write_bag(tmp_path / "bag", [*SENDERS["pose_array"].serialize(generate_scene(1)), mount])
    with pytest.raises(InputError, match=r"bag: /skeleton_poses: .*`layout` to coco"):
        open_recording(bag)
    with pytest.raises(InputError, match="no transform from 'sensor' to 'map'"):
        open_recording(bag, ReadOptions(layout="coco", fixed_frame="map"))
    (frame,) = open_recording(bag, ReadOptions(layout="coco", fixed_frame="odom")).frames()
    moved = get_points(frame, ["left_hip"]) - get_points(generate_scene(1)[0], ["left_hip"])
    assert np.allclose(moved, (0, 0, 1))


@pytest.mark.parametrize("has_metadata", [True, False])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_truncated_bag_gives_what_it_holds_with_one_warning(
    tmp_path, caplog, storage, has_metadata
):
    bag = write_bag(
        tmp_path / "bag", SENDERS["azure_kinect"].serialize(generate_scene(60)), storage
    )
    (file,) = bag.glob("bag*")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    if not has_metadata:
        (bag / "metadata.yaml").unlink()
    times = [frame.time for frame in open_recording(bag).frames()]
    assert 30 <= len(times) <= 36
    assert times == pytest.approx(np.arange(len(times)) / 30, abs=1e-6)
    assert caplog.text.count("cut short") == 1


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_damaged_bags_give_frames_or_a_message(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", SENDERS["zed_38"].serialize(generate_scene(4)), storage)
    (file,) = bag.glob("bag*")
    intact = file.read_bytes()
    rng = random.Random(0)
    counts = []
    for _ in range(60):
        data = bytearray(intact)
        for _ in range(rng.choice([1, 200])):
            data[rng.randrange(len(data))] = rng.randrange(256)
        file.write_bytes(data[: rng.choice([None, rng.randrange(len(data))])])
        try:
            counts.append(len(list(open_recording(file).frames())))
        except InputError as error:
            assert str(error).startswith(str(file))
    assert 4 in counts
    assert len(counts) < 60


def encode_png(mask, header):
    return wire.make_compressed_image(encode_mask(mask), header, MASK_FORMAT)


@pytest.mark.parametrize(
    ("encode", "topic", "storage"),
    [(wire.make_raw_image, "image_raw", "humble"), (encode_png, "mask/compressed", "mcap")],
)
def test_a_camera_bag_gives_its_rig_and_grouped_images(tmp_path, encode, topic, storage):
    frames = generate_masks()
    recording = open_recording(
        write_bag(tmp_path / "bag", wire.serialize_rig(SMALL_RIG, frames, encode, topic), storage)
    )
    assert (recording.source, recording.rig.frame_id) == ("volume", "room")
    for actual, camera in zip(recording.rig.cameras, SMALL_RIG.cameras, strict=True):
        assert actual.name == camera.name
        assert np.allclose(actual.project(np.eye(3))[0], camera.project(np.eye(3))[0])
    for actual, frame in zip(recording.frames(), frames, strict=True):
        assert actual.time == pytest.approx(frame.time, abs=0.003)
        assert all(
            np.array_equal(actual.images[name] > 0, frame.images[name] > 0)
            for name in SMALL_RIG.names
        )


@pytest.mark.parametrize("counts", [True, False], ids=["simulated time", "no stamps"])
def test_stamps_at_zero(tmp_path, counts):
    def encode_from_zero(image, header):
        header.stamp.sec = 0
        header.stamp.nanosec *= counts
        return wire.make_raw_image(image, header)

    bag = write_bag(
        tmp_path / "bag", wire.serialize_rig(SMALL_RIG, generate_masks(), encode_from_zero)
    )
    times = [frame.time for frame in open_recording(bag).frames()]
    assert times == pytest.approx(np.arange(8) / 25, abs=0.003)


def test_a_bad_image_is_left_out_with_a_warning(tmp_path, caplog):
    messages = list(wire.serialize_rig(SMALL_RIG, generate_masks(), wire.make_raw_image))
    messages[-5] = messages[-5]._replace(data=messages[-5].data[:99])
    frames = open_recording(write_bag(tmp_path / "bag", messages)).frames()
    assert [len(frame.images) for frame in frames] == [3] * 6 + [2, 3]
    assert f"{messages[-5].topic}: a message is damaged" in caplog.text


def test_a_camera_bag_with_no_calibration_takes_a_rig_file(tmp_path):
    bag = write_bag(
        tmp_path / "bag",
        wire.serialize_rig(SMALL_RIG, generate_masks(), wire.make_raw_image, calibrated=False),
    )
    with pytest.raises(InputError, match=r"no /.*/camera_info.*--rig"):
        open_recording(bag)
    write_rig(Rig(SMALL_RIG.cameras[:2]), tmp_path / "two.yaml")
    frames = open_recording(bag, ReadOptions(rig=tmp_path / "two.yaml")).frames()
    assert [set(frame.images) for frame in frames] == [set(SMALL_RIG.names[:2])] * 8
    write_rig(get_default_rig(), tmp_path / "five.yaml")
    with pytest.raises(InputError, match="has no image topic"):
        open_recording(bag, ReadOptions(rig=tmp_path / "five.yaml"))


def read_event_bag(path):
    """Return the topic and the messages of a bag whose `ActionLabel` is the installed one."""
    with AnyReader([path]) as reader:
        (connection,) = reader.connections
        installed = wire.get_test_typestore().fielddefs[LABEL_TYPE]
        assert reader.typestore.fielddefs[LABEL_TYPE] == installed
        labels = [deserialize_message(bytes(data), ActionLabel) for _, _, data in reader.messages()]
    return connection.topic, labels


def test_written_events_are_what_a_node_would_send_and_what_release_0_1_0_wrote(tmp_path):
    frame = SkeletonFrame(3.0, (), (), np.empty((0, 0, 3)), None, "odom", wire.to_stamp_ns(3))
    events = [
        Event(3.0, "7", "wave", 0.75, 1.5, 2.5, 4, Side.LEFT, (1.0, 2.0, 3.0), (("kick", 0.25),)),
        Event(3.0, "8", "bow", 0.5, 2.0, 3.0, 5),
    ]
    recording = SimpleNamespace(source="skeleton", rig=None)
    write_event_bag(tmp_path / "out", recording, [(frame, events), (frame, [])])
    labels = [make_label_message(event, frame, "odom", "skeleton") for event in events]
    for path in (tmp_path / "out", Path(__file__).with_name("fixtures") / "events_0_1_0"):
        assert read_event_bag(path) == ("/actrec/skeleton/actions", labels)
    with pytest.raises(InputError, match="exists already"):
        write_event_bag(tmp_path / "out", recording, [])
