"""Refusing a recording in which no body can be tracked, so that no events means nobody acted."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import SIDES

_BONES = (
    *(
        (f"{side}_{parent}", f"{side}_{child}")
        for side in SIDES
        for parent, child in (
            ("shoulder", "elbow"),
            ("elbow", "wrist"),
            ("hip", "knee"),
            ("knee", "ankle"),
        )
    ),
    ("left_shoulder", "right_shoulder"),  # the only whole bone of a person at a desk
)
_MAX_LISTED_JOINT_COUNT = 12
_MIN_FRAME_INTERVAL_S = 0.0002
_MAX_FRAME_INTERVAL_S = 1.0


def describe_invalid_frame_rate(distinct_times: FloatArray, median_interval_s: float) -> str:
    """Return why `(frames,)` sorted times cannot be a tracker's seconds, or an empty string."""
    if len(distinct_times) <= 2:
        return ""
    mean_interval_s = np.ptp(distinct_times) / (len(distinct_times) - 1)
    if mean_interval_s >= _MIN_FRAME_INTERVAL_S and median_interval_s < _MAX_FRAME_INTERVAL_S:
        return ""
    return (
        f"the median frame interval is {median_interval_s:g} s; expected at least "
        f"{_MIN_FRAME_INTERVAL_S:g} s and under {_MAX_FRAME_INTERVAL_S:g} s"
    )


def validate_frames(
    frames: Iterator[SkeletonFrame], path: Path, requires_person: bool
) -> Iterator[SkeletonFrame]:
    """Yield `frames`, and raise `InputError` after the last if none of them had a usable body.

    Frames that all have no person are an error only with `requires_person`.
    """
    error = None
    if requires_person:
        error = _make_error("nobody is in view in any frame", ErrorCode.NO_PERSON)
    for frame in frames:
        yield frame
        if frame.people and (error := _find_frame_error(frame)) is None:
            yield from frames
            return
    if error is not None:
        raise error.with_prefix(path)


def _find_frame_error(frame: SkeletonFrame) -> InputError | None:
    """Return why no person in `frame` can be tracked, or None if one can."""
    if missing_joints := _find_missing_arm_joints(frame.joints):
        listed_joints = ", ".join(frame.joints[:_MAX_LISTED_JOINT_COUNT])
        ellipsis = ", ..." if len(frame.joints) > _MAX_LISTED_JOINT_COUNT else ""
        return _make_error(
            f"its joints ({listed_joints}{ellipsis}) have no {' or '.join(missing_joints)} under a "
            "known name",
            ErrorCode.MISSING_JOINTS,
        )
    points = dict(zip(frame.joints, frame.points.swapaxes(0, 1), strict=True))
    lost = np.full_like(frame.points[:, 0], np.nan)
    shoulders = [points.get(name, lost) for name in ("neck", "left_shoulder", "right_shoulder")]
    bones = [points.get(parent, lost) - points.get(child, lost) for parent, child in _BONES]
    has_shoulder = np.isfinite(shoulders).all(axis=2).any(axis=0)
    has_bone = (np.abs(bones).sum(axis=2) > 0).any(axis=0)
    if (has_shoulder & has_bone).any():
        return None
    return _make_error(
        "no body ever has both shoulders in view, or one and both ends of an arm or leg bone",
        ErrorCode.MISSING_JOINTS,
    )


@lru_cache(maxsize=32)
def _find_missing_arm_joints(joints: tuple[str, ...]) -> list[str]:
    present = {joint.partition("_")[2] for joint in joints if joint.startswith(SIDES)}
    if "hand_base" in present:  # Hand signals are recognised from the hand's keypoints alone.
        present |= {"elbow", "wrist"}
    if "hand" in present:
        present.add("wrist")
    return [joint for joint in ("shoulder", "elbow", "wrist") if joint not in present]


def _make_error(cause: str, code: ErrorCode) -> InputError:
    return InputError(f"{cause}, so no action can be recognised.", code)
