"""A camera from what its driver publishes: `CameraInfo`, and a pose from TF."""

import re

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.rig import Camera
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.io.messages.transforms import RigidTransform

CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"

_TRANSPORT_SUFFIX = re.compile(r"/(compressed|compressedDepth|zstd|theora|ffmpeg)$")


def create_camera(
    name: str, info: RosMessage, pose: RigidTransform, rectified: bool = False
) -> Camera:
    """Return the camera of the images as they are delivered: binned, cropped, raw or rectified.

    `info` is a `CameraInfo`, and `pose` that of its frame in the room. Raises `InputError` if the
    camera is not calibrated, or its values are invalid.
    """
    if not info.k[0]:
        raise InputError(
            f"camera {name}: its CameraInfo says that it is not calibrated.",
            ErrorCode.UNCALIBRATED_CAMERA,
        )
    matrix = np.array(info.k, float).reshape(3, 3)
    if rectified and info.p[0]:
        matrix = np.array(info.p, float).reshape(3, 4)[:, :3]
    matrix[:2, 2] -= info.roi.x_offset, info.roi.y_offset
    matrix[:2] /= [[info.binning_x or 1], [info.binning_y or 1]]

    model = info.distortion_model
    distortion = np.array(info.d, float)
    if rectified or not len(distortion) or (model != "equidistant" and not distortion.any()):
        model = "plumb_bob"
        distortion = np.zeros(5)
    elif model == "equidistant" and not distortion[4:].any():  # some drivers pad it to five
        distortion = distortion[:4]

    frame_from_camera = np.eye(4)
    if baseline := _get_stereo_baseline(info):
        frame_from_camera[:3, 3] = _get_rectification(name, info).T @ baseline
    if rectified:
        frame_from_camera[:3, :3] = _get_rectification(name, info).T
    if baseline or rectified:
        pose = RigidTransform.from_matrix(pose.to_matrix() @ frame_from_camera)
    position, orientation = map(np.array, pose)
    return Camera(name, *get_image_size(info), matrix, model, distortion, position, orientation)


def get_image_size(info: RosMessage) -> tuple[int, int]:
    """Return the width and height of the delivered images, after cropping and binning."""
    width = (info.roi.width or info.width) // (info.binning_x or 1)
    height = (info.roi.height or info.height) // (info.binning_y or 1)
    return width, height


def get_base_topic(image_topic: str) -> str:
    """Return an image topic without image_transport's suffix, such as `/compressed`."""
    return _TRANSPORT_SUFFIX.sub("", image_topic)


def get_camera_namespace(image_topic: str) -> str:
    """Return the namespace of a camera's topics: `/hall` for `/hall/image_raw/compressed`."""
    return get_base_topic(image_topic).rpartition("/")[0]


def get_camera_info_topic(image_topic: str) -> str:
    """Return the `CameraInfo` topic that belongs to an image topic."""
    namespace = get_camera_namespace(image_topic)
    return f"{namespace}/camera_info" if namespace or image_topic[:1] == "/" else "camera_info"


def is_rectified(image_topic: str) -> bool:
    """Return whether a topic's name, such as `image_rect_color`, denotes rectified images."""
    return "rect" in image_topic.replace("/", "_").split("_")


def _get_stereo_baseline(info: RosMessage) -> tuple[float, ...]:
    """Return the offset of a stereo pair's second camera from the frame that both share.

    Some drivers, such as ZED's, give that camera a separate frame; then TF has the offset.
    """
    fx, _, _, tx, _, fy, _, ty = map(float, info.p[:8])
    if not (fx and fy and (tx or ty)) or re.search("right|infra2", info.header.frame_id):
        return ()
    return -tx / fx, -ty / fy, 0.0


def _get_rectification(name: str, info: RosMessage) -> FloatArray:
    """Return the `(3, 3)` rotation from the camera's frame to its rectified frame."""
    rotation = np.array(info.r, float).reshape(3, 3)
    if not rotation.any():
        return np.eye(3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2) or np.linalg.det(rotation) < 0:
        raise InputError(
            f"camera {name}: `r` in its CameraInfo is not a rotation.",
            ErrorCode.INVALID_CALIBRATION,
        )
    return rotation
