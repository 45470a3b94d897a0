"""The rig file: `CameraInfo`'s keys, and the pose of each optical frame in the room."""

from pathlib import Path

import numpy as np
import yaml

from actrec_ros.core.errors import ErrorCode
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.files import atomic_write
from actrec_ros.core.support.installation import format_actrec_command
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.geometry.yaml_nodes import (
    NodeError,
    parse_fields,
    parse_mapping,
    parse_number,
    parse_text,
    read_yaml_file,
)

_POSE_KEYS = ("position", "orientation")
_INTRINSICS_KEYS = (
    "image_width",
    "image_height",
    "camera_matrix",
    "distortion_coefficients",
    "distortion_model",
)


def read_rig(path: Path | str) -> Rig:
    """Read a rig file. Invalid content raises `InputError` with the path, line and cause."""
    return read_yaml_file(Path(path), _parse_rig, ErrorCode.INVALID_CALIBRATION)


def write_rig(rig: Rig, path: Path | str, poses: bool = True) -> None:
    """Write a rig file atomically. With `poses` false, it holds only the intrinsics."""
    content: dict[str, object] = {"frame_id": rig.frame_id}
    if rig.frame_rate:
        content["frame_rate"] = float(rig.frame_rate)
    content["cameras"] = {
        camera.name: {
            "image_width": int(camera.width),
            "image_height": int(camera.height),
            "camera_matrix": camera.matrix.ravel().tolist(),
            "distortion_model": camera.distortion_model,
            "distortion_coefficients": camera.distortion.tolist(),
        }
        | {key: getattr(camera, key).tolist() for key in _POSE_KEYS if poses}
        for camera in rig.cameras
    }
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=200)
    with atomic_write(Path(path)) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def _parse_rig(root: yaml.Node | None) -> Rig:
    fields = parse_fields(root, "the file", ("cameras",))
    camera_nodes = parse_mapping(fields["cameras"], "cameras")
    cameras = tuple(_parse_camera(name, node) for name, node in camera_nodes.items())
    frame_id = parse_text(fields["frame_id"], "frame_id") if "frame_id" in fields else "room"
    if "frame_rate" not in fields:
        return Rig(cameras, frame_id)
    frame_rate = parse_number(fields["frame_rate"], "frame_rate")
    if not 0.01 <= frame_rate <= 1000:
        raise NodeError(
            fields["frame_rate"], f"frame_rate is {frame_rate:g}; expected 0.01 to 1000"
        )
    return Rig(cameras, frame_id, frame_rate)


def _parse_camera(name: str, node: yaml.Node) -> Camera:
    fields = parse_fields(node, f"camera {name}", _INTRINSICS_KEYS)
    if missing_keys := [key for key in _POSE_KEYS if key not in fields]:
        raise NodeError(
            node,
            f"camera {name} has no {' and no '.join(missing_keys)}; find the poses from a board "
            f"on the floor with `{format_actrec_command('rig')}`",
            ErrorCode.UNCALIBRATED_CAMERA,
        )
    entries = {key: (value, f"camera {name}: {key}") for key, value in fields.items()}
    return Camera(
        name,
        round(parse_number(*entries["image_width"])),
        round(parse_number(*entries["image_height"])),
        _parse_array(*entries["camera_matrix"]),
        parse_text(*entries["distortion_model"]).lower(),
        _parse_array(*entries["distortion_coefficients"]),
        _parse_array(*entries["position"]),
        _parse_array(*entries["orientation"]),
    )


def _parse_array(node: yaml.Node, description: str) -> FloatArray:
    """Parse a list, a 3 x 3 list of rows, `camera_info`'s `data:` block, or `{x:, y:, z:, w:}`."""
    if isinstance(node, yaml.MappingNode):
        fields = parse_fields(node, description)
        if "data" not in fields:
            components = [fields[axis] for axis in "xyzw" if axis in fields]
            return np.array([parse_number(component, description) for component in components])
        node = fields["data"]
    if not isinstance(node, yaml.SequenceNode):
        raise NodeError(node, f"{description} must be a list of numbers")
    items = node.value
    if len(items) <= 3 and all(isinstance(row, yaml.SequenceNode) for row in items):
        items = [item for row in items for item in row.value]
    return np.array([parse_number(item, description) for item in items])
