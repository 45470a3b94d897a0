"""Skeleton frames laid out as each tracker sends them, and bags of such messages.

The joint orders are spelt out again here, so that an error in the product's tables shows.
"""

import dataclasses
import sqlite3
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from actrec_ros.io.bags.recovery import BagMessage
from actrec_ros.io.messages.options import TrackerOptions
from actrec_ros.io.messages.trackers.tracker import TrackerReader
from actrec_ros.io.messages.transforms import TransformBuffer, read_transforms
from test import standins

EPOCH_NS = 1_700_000_000 * 10**9
IMAGE_SIZE = (1280, 720)


def _parse_order(text):
    sides = {"L": "left_", "R": "right_"}
    return [sides.get(word[0], word[0]) + word[1:] for word in text.split()]


AZURE = _parse_order(
    "pelvis spine - neck - Lshoulder Lelbow Lwrist Lhand - - - Rshoulder Relbow Rwrist Rhand - - "
    "Lhip Lknee Lankle Lfoot Rhip Rknee Rankle Rfoot head - - - - -"
)
OPENPOSE_18 = _parse_order(
    "nose neck Rshoulder Relbow Rwrist Lshoulder Lelbow Lwrist Rhip Rknee Rankle Lhip Lknee Lankle "
    "- - - -"
)
COCO = _parse_order(
    "nose - - - - Lshoulder Rshoulder Lelbow Relbow Lwrist Rwrist "
    "Lhip Rhip Lknee Rknee Lankle Rankle"
)
ZED_38 = _parse_order(
    "pelvis - spine - neck nose - - - - - - Lshoulder Rshoulder Lelbow Relbow Lwrist Rwrist "
    "Lhip Rhip Lknee Rknee Lankle Rankle Lfoot Rfoot - - - - - - - - Lhand Rhand - -"
)
OPENNI = _parse_order(
    "head neck spine Lshoulder Lelbow Lhand Lhip Lknee Lfoot "
    "Rshoulder Relbow Rhand Rhip Rknee Rfoot"
)


@cache
def get_test_typestore():
    types = get_typestore(Stores.ROS2_HUMBLE)
    for package in ("hri_msgs", "zed_msgs", "yolo_msgs"):
        for name, text in standins.read_definitions(package).items():
            types.register(get_types_from_msg(text, f"{package}/msg/{name}"))
    for file in (Path(__file__).parents[3] / "msg").glob("*.msg"):
        types.register(get_types_from_msg(file.read_text(), f"actrec_ros/msg/{file.stem}"))
    return types


def make_message(message_type, /, **fields):
    """Return a message such as `std_msgs/Header`, with zeros in the fields not given."""
    message_type = message_type if "/msg/" in message_type else message_type.replace("/", "/msg/")
    return get_test_typestore().types[message_type](
        **{**_get_default_fields(message_type), **fields}
    )


@cache
def _get_default_fields(message_type):
    return {
        name: _make_default(*field)
        for name, field in get_test_typestore().fielddefs[message_type][1]
    }


def _make_default(node_type, detail):
    if node_type.name == "NAME":
        return make_message(detail)
    if node_type.name == "BASE":
        return "" if detail[0] == "string" else 0
    (element_node_type, element), length = detail
    length *= node_type.name == "ARRAY"
    if element_node_type.name == "BASE" and element[0] != "string":
        return np.zeros(length, element[0])
    return [_make_default(element_node_type, element)] * length


def to_stamp_ns(time):
    return EPOCH_NS + round(time * 1e9)


def make_header(time, frame_id="sensor"):
    sec, nanosec = divmod(to_stamp_ns(time), 10**9)
    stamp = make_message("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
    return make_message("std_msgs/Header", stamp=stamp, frame_id=frame_id)


def serialize(topic, message, time):
    message_type = message.__msgtype__
    return BagMessage(
        topic,
        message_type,
        bytes(get_test_typestore().serialize_cdr(message, message_type)),
        to_stamp_ns(time),
    )


def make_vector(message_type, values):
    return make_message(
        f"geometry_msgs/{message_type}", **dict(zip("xyzw", map(float, values), strict=False))
    )


def make_pose(point):
    return make_message("geometry_msgs/Pose", position=make_vector("Point", point))


def make_transform(time, parent, child, position, orientation=(0, 0, 0, 1)):
    rigid_transform = make_message(
        "geometry_msgs/Transform",
        translation=make_vector("Vector3", position),
        rotation=make_vector("Quaternion", orientation),
    )
    return make_message(
        "geometry_msgs/TransformStamped",
        header=make_header(time, parent),
        child_frame_id=child,
        transform=rigid_transform,
    )


def serialize_tf(transforms, time=0.0, topic="/tf"):
    return serialize(topic, make_message("tf2_msgs/TFMessage", transforms=transforms), time)


def reorder_bodies(frame, order):
    """Return each person's id and points in a tracker's order, NaN for an absent joint."""
    padded = np.concatenate([frame.points, np.full_like(frame.points[:, :1], np.nan)], axis=1)
    columns = [frame.joints.index(name) if name in frame.joints else -1 for name in order]
    return zip(frame.people, padded[:, columns], strict=True)


def list_visible_joints(body):
    return [(index, point) for index, point in enumerate(body) if np.isfinite(point).all()]


def serialize_azure(frame, topic="/body_tracking_data"):
    stamp = make_header(frame.time, "depth_camera_link")
    markers = [
        make_message(
            "visualization_msgs/Marker", header=stamp, id=int(person) * 100 + index, type=2
        )
        for person in frame.people
        for index in range(32)
    ]
    points = [point for _, body in reorder_bodies(frame, AZURE) for point in body]
    for marker, point in zip(markers, points, strict=True):
        marker.pose = make_pose(point)
    yield serialize(
        topic, make_message("visualization_msgs/MarkerArray", markers=markers), frame.time
    )


def serialize_zed(frame, body_format=2, state=1):
    objects = [
        make_message("zed_msgs/Object", label="Body_99", skeleton_available=True, tracking_state=1)
    ]
    for person, body in reorder_bodies(
        frame, (OPENPOSE_18, [*AZURE, "-", "-"], ZED_38)[body_format]
    ):
        slots = np.zeros(210, np.float32)
        slots[: body.size] = body.ravel()
        objects.append(
            dataclasses.replace(
                objects[0],
                label=f"Body_{person}",
                label_id=int(person) if state else -1,
                tracking_state=state,
                skeleton_3d=slots,
            )
        )
    for body_object in objects:
        body_object.body_format = body_format
    message = make_message(
        "zed_msgs/ObjectsStamped", header=make_header(frame.time), objects=objects
    )
    yield serialize("/zed/zed_node/body_trk/skeletons", message, frame.time)


def serialize_yolo(frame, topic="/yolo/tracking"):
    axes = frame.points.shape[2]
    outline = [make_message("yolo_msgs/Point2D")] * 3
    detections = [make_message("yolo_msgs/Detection", class_name="chair", mask_outline=outline)]
    for person, body in reorder_bodies(frame, COCO):
        points = [
            make_message(f"yolo_msgs/KeyPoint{axes}D", id=index + 1, point=point.copy(), score=0.9)
            for index, point in list_visible_joints(body)
        ]
        fields = {"keypoints": points}
        if axes == 3:
            fields = {"keypoints3d": points, "keypoints3d_frame_id": "base_link"}
        person = "" if topic == "/yolo/detections" else person
        detections.append(
            make_message("yolo_msgs/Detection", class_name="person", id=person, **fields)
        )
    message = make_message(
        "yolo_msgs/DetectionArray", header=make_header(frame.time), detections=detections
    )
    yield serialize(topic, message, frame.time)


def to_hri_id(person):
    return f"body{person}"


def serialize_hri_list(people, time):
    ids = make_message("hri_msgs/IdsList", header=make_header(time), ids=[*map(to_hri_id, people)])
    return serialize("/humans/bodies/tracked", ids, time)


def serialize_ros4hri(frame):
    width, height = IMAGE_SIZE
    info = make_message(
        "sensor_msgs/CameraInfo", header=make_header(frame.time), width=width, height=height
    )
    yield serialize("/camera/camera_info", info, frame.time)
    yield serialize_hri_list(frame.people, frame.time)
    for person, body in reorder_bodies(frame, OPENPOSE_18):
        # A lost joint is a guess with a low score.
        points = [
            (*point, 0.9) if np.isfinite(point[0]) else (1.2, 0.5, 0.05)
            for point in body / IMAGE_SIZE
        ]
        skeleton = [
            make_message("hri_msgs/NormalizedPointOfInterest2D", x=x, y=y, c=confidence)
            for x, y, confidence in points
        ]
        message = make_message(
            "hri_msgs/Skeleton2D", header=make_header(frame.time), skeleton=skeleton
        )
        yield serialize(f"/humans/bodies/{to_hri_id(person)}/skeleton2d", message, frame.time)


def serialize_hri_gesture(person, time, gesture, handedness):
    message = make_message(
        "hri_msgs/Gesture", header=make_header(time), gesture=gesture, handedness=handedness
    )
    return serialize(f"/humans/bodies/{to_hri_id(person)}/gesture", message, time)


def serialize_openni(frame):
    yield serialize_tf(
        [make_transform(frame.time, "base_link", "head_1_link", (0, 0, 1))], frame.time
    )
    for person, body in reorder_bodies(frame, OPENNI):
        for index, point in list_visible_joints(body):
            name = OPENNI[index].replace("spine", "torso")
            time = frame.time + index * 1e-9  # each is stamped as it is sent
            yield serialize_tf(
                [make_transform(time, "openni_depth_frame", f"{name}_{person}", point)], frame.time
            )


def serialize_pose_array(frame):
    poses = [
        make_pose(np.nan_to_num(point)) for _, body in reorder_bodies(frame, COCO) for point in body
    ]
    message = make_message("geometry_msgs/PoseArray", header=make_header(frame.time), poses=poses)
    yield serialize("/skeleton_poses", message, frame.time)


def serialize_skeleton_array(frame):
    skeletons = [
        make_message(
            "actrec_ros/Skeleton", id=person, joints=[make_vector("Point", point) for point in body]
        )
        for person, body in zip(frame.people, frame.points, strict=True)
    ]
    message = make_message(
        "actrec_ros/SkeletonArray",
        header=make_header(frame.time),
        joint_names=[joint.title().replace("_", "") for joint in frame.joints],
        is_2d=frame.points.shape[2] == 2,
        skeletons=skeletons,
    )
    yield serialize("/skeletons", message, frame.time)


@dataclasses.dataclass
class TrackerSender:
    """A tracker: how it sends a frame, its file in config/trackers, and what it can carry."""

    send: object
    config: str
    order: list
    dimensions: int = 3
    parameters: dict = dataclasses.field(default_factory=dict)

    def select_joints(self, frame):
        """Return the part of a Kinect's frame that this tracker would know."""
        joints = tuple(
            "nose" if name == "head" and "nose" in self.order else name for name in frame.joints
        )
        indices = [index for index, name in enumerate(joints) if name in self.order]
        points = frame.points[:, indices]
        if self.dimensions == 2:
            points = np.divide(IMAGE_SIZE, 2) - 700 * points[..., :2] / points[..., 2:]
        return dataclasses.replace(
            frame, joints=tuple(joints[index] for index in indices), points=points
        )

    def serialize(self, frames):
        return [message for frame in frames for message in self.send(self.select_joints(frame))]


SENDERS = {
    "azure_kinect": TrackerSender(serialize_azure, "azure_kinect", AZURE),
    "zed_18": TrackerSender(partial(serialize_zed, body_format=0), "zed", OPENPOSE_18),
    "zed_34": TrackerSender(partial(serialize_zed, body_format=1, state=0), "zed", AZURE),
    "zed_38": TrackerSender(serialize_zed, "zed", ZED_38),
    "yolo_2d": TrackerSender(serialize_yolo, "yolo", COCO, 2),
    "yolo_no_ids": TrackerSender(
        partial(serialize_yolo, topic="/yolo/detections"),
        "yolo",
        COCO,
        2,
        {"topic": "/yolo/detections"},
    ),
    "yolo_3d": TrackerSender(partial(serialize_yolo, topic="/yolo/detections_3d"), "yolo_3d", COCO),
    "ros4hri": TrackerSender(serialize_ros4hri, "ros4hri", OPENPOSE_18, 2),
    "tf": TrackerSender(serialize_openni, "tf", OPENNI),
    "pose_array": TrackerSender(serialize_pose_array, "pose_array", COCO, 3, {"layout": "coco"}),
    "skeleton_array": TrackerSender(serialize_skeleton_array, "skeleton_array", AZURE),
}


def read_frames(messages, **options):
    """Return the frames that a tracker's messages give."""
    tracker = TrackerReader(TrackerOptions(**options), TransformBuffer())
    frames = []
    messages = list(messages)
    has_other = any(message.message_type != "tf2_msgs/msg/TFMessage" for message in messages)
    for message in messages:
        if message.topic == "/tf_static" or (
            message.topic == "/tf" and (has_other or "fixed_frame" in options)
        ):
            tracker.transforms.add(read_transforms(message.data), message.topic == "/tf_static")
        else:
            frames += tracker.read(*message)
    return frames


def write_bag(path, messages, storage="mcap", compression=None):
    """Write `mcap`, `sqlite3`, or `humble`: sqlite3 with no message definitions."""
    plugin = StoragePlugin.MCAP if storage == "mcap" else StoragePlugin.SQLITE3
    writer = Writer(path, version=8, storage_plugin=plugin)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, message_type, data, arrival_ns in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message_type, typestore=get_test_typestore()
                )
            writer.write(connections[topic], arrival_ns, data)
    if storage == "humble":
        with closing(sqlite3.connect(next(path.glob("*.db3")))) as database:
            database.executescript(
                "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
                "ALTER TABLE topics DROP COLUMN type_description_hash;"
            )
    return path


def serialize_rig(rig, frames, encode, topic="image_raw", calibrated=True):
    """Yield a rig's calibration and images; `encode(image, header)` makes each message."""
    if calibrated:
        mounts = [
            make_transform(0, "room", camera.name, camera.position, camera.orientation)
            for camera in rig.cameras
        ]
        yield serialize_tf(mounts, topic="/tf_static")
        for camera in rig.cameras:
            yield serialize(f"/{camera.name}/camera_info", make_camera_info(camera), 0)
    for frame in frames:
        for index, (name, image) in enumerate(frame.images.items()):
            time = frame.time + index / 1000
            yield serialize(f"/{name}/{topic}", encode(image, make_header(time, name)), time)


def make_camera_info(camera, **fields):
    default_fields = {
        "header": make_header(0, camera.name),
        "width": camera.width,
        "height": camera.height,
        "distortion_model": camera.distortion_model,
        "d": camera.distortion,
        "k": camera.matrix.ravel(),
    }
    return make_message("sensor_msgs/CameraInfo", **{**default_fields, **fields})


def make_raw_image(image, header, encoding=None):
    pixels = image if encoding else image.astype(np.uint8)
    return make_message(
        "sensor_msgs/Image",
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        encoding=encoding or ("mono8" if image.ndim == 2 else "bgr8"),
        step=pixels[0].nbytes,
        data=pixels.ravel().view(np.uint8),
    )


def make_compressed_image(data, header, image_format):
    content = np.frombuffer(data, np.uint8)
    return make_message(
        "sensor_msgs/CompressedImage", header=header, format=image_format, data=content
    )
