"""The camera behind 2D skeletons, from `CameraInfo`, depth and TF, for a node and for a bag."""

import logging
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.geometry.camera_view import CameraView, DepthImage
from actrec_ros.io.messages.camera_info import (
    CAMERA_INFO_TYPE,
    create_camera,
    get_camera_info_topic,
    get_image_size,
    is_rectified,
)
from actrec_ros.io.messages.depth import decode_depth, is_aligned_depth
from actrec_ros.io.messages.images import IMAGE_MESSAGE_TYPES
from actrec_ros.io.messages.options import TrackerOptions
from actrec_ros.io.messages.sensor_motion import MIN_MOUNT_OFFSET_M, find_world_frame
from actrec_ros.io.messages.serialization import RosMessage, deserialize_message, read_header
from actrec_ros.io.messages.transforms import RigidTransform, TransformBuffer

logger = logging.getLogger(__name__)

SKELETON_SOURCE_TYPE = "actrec_ros/msg/SkeletonSource"
CAMERA_MESSAGE_TYPES = (CAMERA_INFO_TYPE, SKELETON_SOURCE_TYPE, *IMAGE_MESSAGE_TYPES)
"""The types that `CameraViewReader.read` takes; an image is a depth image."""

_SKELETON_SOURCE_DEFINITION = """std_msgs/Header header
string image_topic
uint32 width
uint32 height
string error_code
string error_message"""
_DEPTH_HISTORY_LENGTH = 12  # skeletons arrive later than the depth image of the same moment
_MAX_DEPTH_OFFSET_NS = 200_000_000
_MAX_ASPECT_RATIO_ERROR = 0.02
_MAX_UPWARD_TILT = 0.9  # the optical axis's z; more suggests a frame with x forward and z up


class _StampedDepth(NamedTuple):
    stamp_ns: int
    frame_id: str
    topic: str
    message: RosMessage


class CameraViewReader:
    """Collects a camera's messages, and returns its `CameraView` at the time of each image.

    The intrinsics are `calibration` if it is given, else `options.horizontal_fov`, else those of
    the `CameraInfo`. Whatever prevents a view, its pose or its depth is logged once.

    Attributes:
        image_topic: The topic of the images that the skeletons come from, or "" if it is unknown.
        image_size: The width and height of those images, or None if only `CameraInfo` tells.
        source_error: Why the node that finds the skeletons cannot be relied on, if it says so.
        is_rig: Whether that node triangulates from several cameras.
    """

    def __init__(
        self,
        options: TrackerOptions,
        transforms: TransformBuffer,
        calibration: CameraView | None = None,
    ) -> None:
        self.image_topic = ""
        self.image_size: tuple[int, int] | None = None
        self.source_error: InputError | None = None
        self.is_rig = False
        self._options = options
        self._transforms = transforms
        self._calibration = calibration
        self._infos: dict[str, RosMessage] = {}  # by topic
        self._depths: deque[_StampedDepth] = deque(maxlen=_DEPTH_HISTORY_LENGTH)
        self._intrinsics_key: tuple[object, ...] = ()
        self._intrinsics: CameraView | None = None
        self._world_pose: tuple[str, RigidTransform] | None = None
        self._logged_codes: set[ErrorCode] = set()

    @property
    def has_camera(self) -> bool:
        """Whether there is any source of intrinsics, so that TF is of use for 2D input."""
        is_calibrated = any(info.k[0] for info in self._infos.values())
        return bool(self._calibration or self._options.horizontal_fov or is_calibrated)

    def read(self, topic: str, message_type: str, data: bytes) -> None:
        """Store a serialised message of `CAMERA_MESSAGE_TYPES`. Raises `InputError` if damaged."""
        if message_type == SKELETON_SOURCE_TYPE:
            self._read_source(deserialize_message(data, message_type, _SKELETON_SOURCE_DEFINITION))
        elif message_type == CAMERA_INFO_TYPE:
            self._infos[topic] = deserialize_message(data, message_type)
        else:
            message = deserialize_message(memoryview(data), message_type)
            self._depths.append(_StampedDepth(*read_header(message), topic, message))

    def get_aspect_ratio(self, frame_id: str) -> float | None:
        """Return the images' width over their height, or None if no message or file tells."""
        if size := self._get_image_size(self._select_info(frame_id)):
            return size[0] / size[1]
        sizes = [get_image_size(info) for info in self._infos.values()]
        ratios = {width / height for width, height in sizes if width and height}
        return ratios.pop() if len(ratios) == 1 else None

    def get_view(
        self, frame_id: str, stamp_ns: int, default_size: tuple[int, int] | None = None
    ) -> CameraView | None:
        """Return the view of the image with this header, or None if there are no intrinsics.

        `default_size` is the image size to assume if no message or file states one.
        """
        if not self.has_camera:
            return None
        info = self._select_info(frame_id)
        frame_id = (info and read_header(info)[1]) or frame_id
        try:
            view = self._get_intrinsics(info, frame_id, self._get_image_size(info) or default_size)
            if view is None:
                return None
            view = self._apply_pose(view, frame_id, stamp_ns)
        except InputError as error:
            self._warn_once(error, "People have no position.")
            return None
        try:
            depth = self._find_depth(view, frame_id, stamp_ns)
        except InputError as error:
            self._warn_once(error, "Distances are estimated without depth.")
            return view
        return view if depth is None else replace(view, depth=depth)

    def _read_source(self, source: RosMessage) -> None:
        self.image_topic = source.image_topic
        self.image_size = (source.width, source.height) if source.width * source.height else None
        self.is_rig = not source.image_topic
        self.source_error = None
        if source.error_code:
            codes = {code.value: code for code in ErrorCode}
            code = codes.get(source.error_code, ErrorCode.INVALID_MESSAGE)
            self.source_error = InputError(source.error_message, code)

    def _select_info(self, frame_id: str) -> RosMessage | None:
        if self.image_topic and (info := self._infos.get(get_camera_info_topic(self.image_topic))):
            return info
        infos = list(self._infos.values())
        only_info = infos[0] if len(infos) == 1 else None
        return next((info for info in infos if read_header(info)[1] == frame_id), only_info)

    def _get_image_size(self, info: RosMessage | None) -> tuple[int, int] | None:
        if self.image_size:
            return self.image_size
        if info and all(size := get_image_size(info)):
            return size
        if self._calibration:
            return self._calibration.camera.width, self._calibration.camera.height
        return None

    def _get_intrinsics(
        self, info: RosMessage | None, frame_id: str, size: tuple[int, int] | None
    ) -> CameraView | None:
        """Return the view without TF and depth. It is rebuilt only when its inputs change."""
        values = info and (info.roi, *(array.tobytes() for array in (info.k, info.d, info.p)))
        key = (values, frame_id, size, self.image_topic)
        if key != self._intrinsics_key:
            self._intrinsics = self._create_intrinsics(info, frame_id, size)
            self._intrinsics_key = key
        return self._intrinsics

    def _create_intrinsics(
        self, info: RosMessage | None, frame_id: str, size: tuple[int, int] | None
    ) -> CameraView | None:
        if self._calibration and size:
            view = self._calibration.resize(*size)
            return view if view.has_floor else replace(view, frame_id=frame_id)
        if self._options.horizontal_fov:
            if size is None:
                raise InputError(
                    "A horizontal field of view needs the image size, and no CameraInfo states it.",
                    ErrorCode.UNCALIBRATED_CAMERA,
                )
            return CameraView.from_horizontal_fov(self._options.horizontal_fov, *size, frame_id)
        if not (info and info.k[0] and size):
            return None
        camera = create_camera(frame_id, info, RigidTransform(), is_rectified(self.image_topic))
        return CameraView(camera, frame_id).resize(*size)

    def _apply_pose(self, view: CameraView, frame_id: str, stamp_ns: int) -> CameraView:
        """Return `view` at its TF pose, if it has one. The last is held through a gap in TF."""
        fixed_frame = self._options.fixed_frame
        world = fixed_frame or find_world_frame(self._transforms, frame_id)
        if view.has_floor or world in ("", frame_id):
            return view
        try:
            matrix = self._transforms.lookup_matrix(world, frame_id, stamp_ns)
        except InputError as error:
            if fixed_frame:
                raise
            self._warn_once(error, "Until then, the camera is taken to stand still.")
        else:
            # A camera's internal tree, or a placeholder for RViz, says nothing about the floor.
            is_plausible = matrix[2, 3] >= MIN_MOUNT_OFFSET_M and matrix[2, 2] < _MAX_UPWARD_TILT
            self._world_pose = None
            if fixed_frame or is_plausible:
                offset = RigidTransform(tuple(view.camera.position), tuple(view.camera.orientation))
                self._world_pose = (world, RigidTransform.from_matrix(matrix @ offset.to_matrix()))
        if self._world_pose is None:
            return view
        world, pose = self._world_pose
        return view.move_to(pose.position, pose.orientation, world)

    def _find_depth(self, view: CameraView, frame_id: str, stamp_ns: int) -> DepthImage | None:
        if not self._depths:
            return None
        nearest = min(self._depths, key=lambda depth: abs(depth.stamp_ns - stamp_ns))
        if abs(nearest.stamp_ns - stamp_ns) > _MAX_DEPTH_OFFSET_NS:
            offset_s = abs(nearest.stamp_ns - stamp_ns) / 1e9
            raise InputError(
                f"{nearest.topic}: the nearest depth image is {offset_s:.1f} s from the skeletons.",
                ErrorCode.LOST_FRAMES,
            )
        try:
            depth = decode_depth(nearest.message)
        except InputError as error:
            raise error.with_prefix(nearest.topic) from None
        height, width = depth.values.shape
        ratio_error = width * view.camera.height / (height * view.camera.width) - 1
        is_aligned = is_aligned_depth(nearest.topic, nearest.frame_id, frame_id)
        if not is_aligned or abs(ratio_error) > _MAX_ASPECT_RATIO_ERROR:
            raise InputError(
                f"{nearest.topic} ({width} x {height}, frame {nearest.frame_id!r}) is not aligned "
                f"with the image ({view.camera.width} x {view.camera.height}, frame {frame_id!r}).",
                ErrorCode.INVALID_MESSAGE,
            )
        return depth

    def _warn_once(self, error: InputError, consequence: str) -> None:
        if error.code not in self._logged_codes:
            self._logged_codes.add(error.code)
            log_warning(logger, error.code, "%s %s", error, consequence)
