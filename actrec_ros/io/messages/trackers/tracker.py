"""Any tracker's messages as skeleton frames, in the same way for a node and for a bag."""

import logging
from dataclasses import replace
from functools import reduce

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.io.messages.camera_views import CAMERA_MESSAGE_TYPES, CameraViewReader
from actrec_ros.io.messages.options import TrackerOptions
from actrec_ros.io.messages.sensor_motion import SensorMotion
from actrec_ros.io.messages.stamps import StampClock
from actrec_ros.io.messages.trackers.generic import (
    POSES_TYPE,
    SKELETONS_TYPE,
    read_poses,
    read_skeletons,
)
from actrec_ros.io.messages.trackers.markers import MARKERS_TYPE, MarkerParser
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons
from actrec_ros.io.messages.trackers.ros4hri import IDS_TYPE, SKELETON_2D_TYPE, Ros4HriReader
from actrec_ros.io.messages.trackers.tf_joints import TfJointReader
from actrec_ros.io.messages.trackers.yolo import YOLO_TYPES, read_yolo
from actrec_ros.io.messages.trackers.zed import ZED_TYPES, read_zed
from actrec_ros.io.messages.transforms import (
    TF_TYPE,
    TransformBuffer,
    read_transforms,
    transform_points,
)
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.identities import IdAssigner
from actrec_ros.skeleton.joints import mirror_joint_name
from actrec_ros.skeleton.layouts import normalize_joint_names, parse_layout
from actrec_ros.skeleton.sizes import METRES_PER_UNIT, LengthUnitEstimator

logger = logging.getLogger(__name__)

_PARSERS = {
    SKELETONS_TYPE: read_skeletons,
    POSES_TYPE: read_poses,
    **dict.fromkeys(ZED_TYPES, read_zed),
    **dict.fromkeys(YOLO_TYPES, read_yolo),
}
TRACKER_TYPES = (MARKERS_TYPE, *_PARSERS, IDS_TYPE, SKELETON_2D_TYPE, TF_TYPE)
"""The types of topic that skeletons can be read from."""

_MAX_COORDINATE = 1e9
_DEFAULT_ASPECT_RATIO = 4 / 3
_DEFAULT_IMAGE_HEIGHT = 720  # for normalised points and a field of view, if no size is stated


class TrackerReader:
    """Reads the messages of one tracker, and those of the camera behind 2D skeletons.

    `calibration` replaces that camera's `CameraInfo`.

    Attributes:
        transforms: The TF tree, which the caller updates. 2D input needs it only with intrinsics.
        cameras: The camera behind 2D skeletons.
        is_2d: Whether the last points were in an image.
    """

    def __init__(
        self,
        options: TrackerOptions,
        transforms: TransformBuffer,
        calibration: CameraView | None = None,
    ) -> None:
        self.transforms = transforms
        self.cameras = CameraViewReader(options, transforms, calibration)
        self.is_2d = False
        self.ros4hri = Ros4HriReader()
        self._options = options
        self._layout = normalize_joint_names(parse_layout(options.layout)) if options.layout else ()
        self._parsers = {MARKERS_TYPE: MarkerParser().parse, **_PARSERS}
        self._tf_joints = TfJointReader(transforms, self._layout)
        self._sensor_motion = SensorMotion(transforms, options.up_vector)
        self._clock = StampClock()
        self._id_assigner = IdAssigner()
        self._unit_estimator = LengthUnitEstimator()
        self._logged_units = {"m"}
        self._has_logged_aspect_ratio = False
        self._last_frame = SkeletonFrame(0.0, (), (), np.empty((0, 0, 3)))

    def read(
        self, topic: str, message_type: str, data: bytes, arrival_ns: int
    ) -> list[SkeletonFrame]:
        """Return the frames that a serialised message completes, usually one.

        `message_type` is in `TRACKER_TYPES` or `CAMERA_MESSAGE_TYPES`, or is ROS4HRI's `Gesture`.
        A frame's `time` counts from the first message; `stamp_ns` is the tracker's. Raises
        `InputError` for a bad message, and can continue afterwards.
        """
        try:
            parsed = self._parse(topic, message_type, data)
            return [self._make_frame(skeletons, arrival_ns) for skeletons in parsed]
        except InputError as error:
            raise error.with_prefix(topic) from None

    def _parse(self, topic: str, message_type: str, data: bytes) -> list[RawSkeletons]:
        if message_type in self._parsers:
            skeletons = self._parsers[message_type](data, self._layout)
            if self._options.aspect_ratio:  # the z of normalised points is no true depth
                skeletons = skeletons._replace(points=skeletons.points[..., :2], is_normalized=True)
            return [skeletons]
        if message_type == TF_TYPE:
            transforms = read_transforms(data)
            self.transforms.add(transforms)
            return self._tf_joints.read(transforms)
        if message_type in CAMERA_MESSAGE_TYPES:
            self.cameras.read(topic, message_type, data)
            return []
        return self.ros4hri.read(topic, message_type, data)

    def _make_frame(self, skeletons: RawSkeletons, arrival_ns: int) -> SkeletonFrame:
        time, stamp_ns = self._clock.assign_time(skeletons.stamp_ns, arrival_ns)
        skeletons = _drop_invalid(skeletons)
        if not skeletons.people:
            return self._make_empty_frame(skeletons, time, stamp_ns)
        frame = SkeletonFrame(
            time,
            skeletons.people,
            skeletons.joints,
            skeletons.points,
            self._options.up_vector,
            skeletons.frame_id,
            stamp_ns,
            confidences=skeletons.confidences,
            hand_shapes=skeletons.hand_shapes,
        )
        self.is_2d = frame.points.shape[2] == 2
        if self.is_2d:
            frame = self._attach_view(frame, skeletons.is_normalized)
        else:
            frame = self._apply_transforms(self._convert_to_metres(frame), skeletons.sensor_frame)
            if self.cameras.is_rig:
                frame = replace(frame, sensor_position=None)
        if not all(frame.people):
            frame = self._assign_ids(frame)
        if self._options.swap_sides:
            frame = swap_sides(frame)
        self._last_frame = frame
        return frame

    def _make_empty_frame(self, raw: RawSkeletons, time: float, stamp_ns: int) -> SkeletonFrame:
        """Return a frame without people, with the joints and coordinate frame of the last one."""
        last = self._last_frame
        return replace(
            last,
            time=time,
            people=(),
            points=last.points[:0] if last.joints else np.empty((0, 0, raw.points.shape[2])),
            frame_id=last.frame_id or raw.frame_id,
            stamp_ns=stamp_ns,
            confidences=None,
            hand_shapes=None,
        )

    def _attach_view(self, frame: SkeletonFrame, is_normalized: bool) -> SkeletonFrame:
        """Attach the camera, and scale normalised points to its pixels, or else to square units."""
        if not is_normalized:
            view = self.cameras.get_view(frame.frame_id, frame.stamp_ns)
            return frame if view is None else replace(frame, view=view)
        ratio = self._get_aspect_ratio(frame.frame_id)
        default_size = (round(ratio * _DEFAULT_IMAGE_HEIGHT), _DEFAULT_IMAGE_HEIGHT)
        view = self.cameras.get_view(frame.frame_id, frame.stamp_ns, default_size)
        scale = (view.camera.width, view.camera.height) if view else (ratio, 1)
        return replace(frame, points=frame.points * scale, view=view)

    def _get_aspect_ratio(self, frame_id: str) -> float:
        if ratio := self._options.aspect_ratio or self.cameras.get_aspect_ratio(frame_id):
            return ratio
        if not self._has_logged_aspect_ratio:
            self._has_logged_aspect_ratio = True
            log_warning(
                logger,
                ErrorCode.AMBIGUOUS_INPUT,
                "No CameraInfo states the image size in frame %r, so 4:3 is assumed. "
                "Set `aspect_ratio` to the image's width over its height.",
                frame_id,
            )
        return _DEFAULT_ASPECT_RATIO

    def _convert_to_metres(self, frame: SkeletonFrame) -> SkeletonFrame:
        unit = self._unit_estimator.update(frame.points, frame.joints)
        if unit not in self._logged_units:
            self._logged_units.add(unit)
            message = "Going by the size of the bodies, the tracker's positions are in %s."
            log_warning(logger, ErrorCode.WRONG_UNITS, message, unit)
        return frame if unit == "m" else replace(frame, points=frame.points * METRES_PER_UNIT[unit])

    def _apply_transforms(self, frame: SkeletonFrame, sensor_frame: str) -> SkeletonFrame:
        """Transform 3D points to the fixed frame, or else attach the sensor's motion."""
        if fixed_frame := self._options.fixed_frame:
            matrix = self.transforms.lookup_matrix(fixed_frame, frame.frame_id, frame.stamp_ns)
            points = transform_points(matrix, frame.points)
            if sensor_frame not in ("", frame.frame_id):
                matrix = self.transforms.lookup_matrix(fixed_frame, sensor_frame, frame.stamp_ns)
            return replace(
                frame,
                points=points,
                up=(0.0, 0.0, 1.0),
                frame_id=fixed_frame,
                sensor_position=_to_tuple(matrix[:3, 3]),
            )
        to_world = self._sensor_motion.lookup_to_world(frame.frame_id, frame.stamp_ns, frame.points)
        if to_world is None:
            return frame
        return replace(frame, up=_to_tuple(to_world[2, :3]), to_world=to_world)

    def _assign_ids(self, frame: SkeletonFrame) -> SkeletonFrame:
        prefix = "unnamed_" if any(frame.people) else ""
        assigned_ids = self._id_assigner.assign(frame.time, frame.points)
        people = tuple(
            person or prefix + assigned_id
            for person, assigned_id in zip(frame.people, assigned_ids, strict=True)
        )
        return replace(frame, people=people)


def swap_sides(frame: SkeletonFrame) -> SkeletonFrame:
    """Return `frame` with left and right exchanged in its joint names and hand shapes."""
    hand_shapes = None if frame.hand_shapes is None else frame.hand_shapes[:, ::-1]
    joints = tuple(map(mirror_joint_name, frame.joints))
    return replace(frame, joints=joints, hand_shapes=hand_shapes, has_swapped_sides=True)


def _drop_invalid(skeletons: RawSkeletons) -> RawSkeletons:
    """Mark joints at the origin or out of range as lost; drop empty bodies and duplicate ids."""
    magnitudes = reduce(np.maximum, np.abs(skeletons.points).transpose(2, 0, 1))  # faster than max
    is_valid = (magnitudes > 0) & (magnitudes < _MAX_COORDINATE)
    people = skeletons.people
    indices = [
        index
        for index, has_joint in enumerate(is_valid.any(axis=1).tolist())
        if has_joint and not (people[index] and people[index] in people[:index])
    ]
    confidences = skeletons.confidences
    if confidences is not None:
        confidences = np.where(is_valid & (confidences > 0), np.fmin(confidences, 1), 0)[indices]
    return skeletons._replace(
        people=tuple(people[index] for index in indices),
        points=np.where(is_valid[..., None], skeletons.points, np.nan)[indices],
        confidences=confidences,
        hand_shapes=None if skeletons.hand_shapes is None else skeletons.hand_shapes[indices],
    )


def _to_tuple(vector: FloatArray) -> tuple[float, float, float]:
    x, y, z = vector.tolist()
    return x, y, z
