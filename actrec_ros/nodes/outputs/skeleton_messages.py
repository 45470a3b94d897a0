"""Conversion of skeleton frames to `SkeletonArray` messages."""

import math

from geometry_msgs.msg import Point
from std_msgs.msg import Header

from actrec_ros.msg import Skeleton, SkeletonArray
from actrec_ros.skeleton.frames import SkeletonFrame

# Shared between joints, because most hand keypoints are missing in most frames.
_MISSING_JOINT = Point(x=math.nan, y=math.nan, z=math.nan)


def make_skeleton_array(frame: SkeletonFrame, header: Header) -> SkeletonArray:
    """Return the message for 2D or 3D skeletons."""
    skeletons = [
        Skeleton(id=person, joints=[_make_joint(*point) for point in body])
        for person, body in zip(frame.people, frame.points.tolist(), strict=True)
    ]
    is_2d = frame.points.shape[2] == 2
    return SkeletonArray(header=header, joint_names=frame.joints, is_2d=is_2d, skeletons=skeletons)


def _make_joint(x: float, y: float, z: float = 0.0) -> Point:
    return _MISSING_JOINT if math.isnan(x) else Point(x=x, y=y, z=z)
