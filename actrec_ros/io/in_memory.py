"""Motion that is already in arrays, as a recording and as a track."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.track_manager import extract_tracks
from actrec_ros.core.tracks import Track, merge_tracks
from actrec_ros.io.keypoint_camera import create_keypoint_view
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.recording import SkeletonRecording
from actrec_ros.io.tables.columns.image_coordinates import is_in_pixels
from actrec_ros.io.tables.columns.numbered_joints import name_numbered_joints
from actrec_ros.io.validation import describe_invalid_frame_rate
from actrec_ros.skeleton.frames import Motion, SkeletonFrame
from actrec_ros.skeleton.joints import mirror_joint_name
from actrec_ros.skeleton.layouts import normalize_joint_names
from actrec_ros.skeleton.observer import SkeletonObserver


class MotionRecording(SkeletonRecording):
    """One person's motion as a recording, to which `options` apply as they do to a table.

    `motion.joints` may also be a layout's name, or names with commas between them.

    Raises:
        InputError: If the arrays do not match, or the times are not increasing seconds.
    """

    requires_person = True

    def __init__(
        self, motion: Motion, name: str = "motion", options: ReadOptions = DEFAULT_OPTIONS
    ) -> None:
        self.path = Path(name)
        self._options = options
        try:
            times = _parse_times(motion.times)
            points = _parse_points(motion.points, len(times))
            joints = _resolve_joint_names(motion.joints, points, options)
        except InputError as error:
            raise error.with_prefix(name) from None
        is_normalized = bool(options.aspect_ratio) and not is_in_pixels(points, joints)
        if is_normalized:
            points = points[..., :2] * (options.aspect_ratio, 1)
        self.frame_count, _, self.dimensions = points.shape
        self._view = None
        if self.dimensions == 2:
            self._view, pixels_per_unit = create_keypoint_view(options, is_normalized, self.path)
            points = points * pixels_per_unit
        if options.swap_sides:
            joints = tuple(map(mirror_joint_name, joints))
        self.motion = Motion(times, joints, points)

    def frames(self) -> Iterator[SkeletonFrame]:
        """Yield a frame for each of the motion's times."""
        up = self._options.up_vector
        for time, points in zip(self.motion.times.tolist(), self.motion.points, strict=True):
            yield SkeletonFrame(
                time,
                ("1",),
                self.motion.joints,
                points[None],
                up,
                view=self._view,
                has_swapped_sides=self._options.swap_sides,
            )


def _convert_to_array(values: ArrayLike, description: str) -> FloatArray:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        message = f"{description} must be an array of numbers."
        raise InputError(message, ErrorCode.INVALID_ARGUMENT) from None


def _parse_times(values: ArrayLike) -> FloatArray:
    times = _convert_to_array(values, "times")
    if times.ndim != 1 or not np.isfinite(times).all():
        cause = "times must be a 1D array of finite numbers"
    elif (np.diff(times) < 0).any():
        index = int(np.argmax(np.diff(times) < 0)) + 1
        cause = f"times[{index}] is {times[index]:g}, which is before the frame that precedes it"
    elif len(times) > 2 * len(distinct_times := np.unique(times)):
        cause = "most frames have the same time as another"
    else:
        interval_s = float(np.median(np.diff(distinct_times))) if len(distinct_times) > 1 else 0.0
        cause = describe_invalid_frame_rate(distinct_times, interval_s)
    if cause:
        raise InputError(
            f"{cause}. Give increasing times in seconds.", ErrorCode.INVALID_TIMESTAMPS
        )
    return times


def _parse_points(values: ArrayLike, frame_count: int) -> FloatArray:
    points = _convert_to_array(values, "points")
    if points.ndim != 3 or len(points) != frame_count or points.shape[2] not in (2, 3):
        raise InputError(
            f"points have the shape {points.shape}; expected ({frame_count}, joints, 2 or 3).",
            ErrorCode.INVALID_ARGUMENT,
        )
    return points


def _resolve_joint_names(
    joints: Sequence[str] | str, points: FloatArray, options: ReadOptions
) -> tuple[str, ...]:
    joint_count = points.shape[1]
    if isinstance(joints, str) and joint_count:
        return name_numbered_joints(range(joint_count), points, replace(options, layout=joints))
    if len(joints) != joint_count or not joint_count:
        raise InputError(
            f"points have the shape {points.shape}, but there are {len(joints)} joint names.",
            ErrorCode.INVALID_ARGUMENT,
        )
    names = tuple(map(str, joints))
    if all(name.isdecimal() for name in names):
        return name_numbered_joints(list(map(int, names)), points, options)
    return normalize_joint_names(names)


def make_labelled_track(
    motion: Motion,
    intervals: Iterable[LabelInterval],
    name: str = "motion",
    subject: str | None = None,
) -> LabelledTrack:
    """Return a motion and its label intervals as training input for the skeleton methods."""
    return LabelledTrack(make_track(motion, name), tuple(intervals), name, subject)


def make_track(motion: Motion, name: str = "motion") -> Track:
    """Return a motion, which must be one person throughout, as one track.

    Raises:
        InputError: If no frame has a body that can be tracked.
    """
    tracks = extract_tracks(MotionRecording(motion, name).frames(), SkeletonObserver())
    if not tracks:
        raise InputError(
            f"{name}: no frame has a shoulder and one whole bone among its joints.",
            ErrorCode.MISSING_JOINTS,
        )
    return merge_tracks([track for _, track in tracks])
