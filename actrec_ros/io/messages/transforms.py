"""A TF tree over time, as plain data."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.messages.serialization import deserialize_message, join_definitions

TF_TYPE = "tf2_msgs/msg/TFMessage"

# Nested fields are flattened, so that each transform is one object. The bytes are the same.
_ENTRY_DEFINITION = "int32 sec\nuint32 nanosec\nstring parent\nstring child\n" + "\n".join(
    f"float64 {name}" for name in ("x", "y", "z", "qx", "qy", "qz", "qw")
)
_TF_DEFINITION = join_definitions("Entry[] entries", {"tf2_flattened/Entry": _ENTRY_DEFINITION})
_HISTORY_NS = 10 * 10**9
_MAX_REORDERING_NS = 10**9  # a larger step back is a restart of time
_HOLD_NS = 15 * 10**8  # how long a transform is valid after the last sample, or before the first
_MAX_FRAME_COUNT = 4096
_MAX_SAMPLE_COUNT = 10_000


class RigidTransform(NamedTuple):
    """The pose of a child frame in its parent: metres, and a quaternion as x, y, z, w."""

    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    orientation: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)

    @classmethod
    def from_matrix(cls, matrix: FloatArray) -> "RigidTransform":
        """Return the transform of a `(4, 4)` homogeneous matrix."""
        orientation = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        return cls(tuple(matrix[:3, 3].tolist()), tuple(orientation.tolist()))

    def to_matrix(self) -> FloatArray:
        """Return the `(4, 4)` homogeneous matrix from the child frame to the parent."""
        matrix: FloatArray = _make_matrices([self])[0]
        return matrix

    def apply(self, points: FloatArray) -> FloatArray:
        """Transform `(..., 3)` points from the child frame to the parent."""
        return transform_points(self.to_matrix(), points)

    def compose(self, child: "RigidTransform") -> "RigidTransform":
        """Return the pose of a frame whose pose in this one's child frame is `child`."""
        return RigidTransform.from_matrix(self.to_matrix() @ child.to_matrix())


class StampedTransform(NamedTuple):
    """One entry of a TF message: the pose of `child` in `parent`."""

    stamp_ns: int
    parent: str
    child: str
    pose: RigidTransform


def transform_points(matrix: FloatArray, points: FloatArray) -> FloatArray:
    """Apply a `(4, 4)` homogeneous matrix to `(..., 3)` points."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def read_transforms(data: bytes) -> list[StampedTransform]:
    """Return the finite transforms of a serialised `TFMessage`. Raises `InputError` if damaged."""
    transforms = []
    for entry in deserialize_message(data, "tf2_flattened/msg/TFMessage", _TF_DEFINITION).entries:
        position = (entry.x, entry.y, entry.z)
        orientation = (entry.qx, entry.qy, entry.qz, entry.qw)
        norm = math.hypot(*orientation)
        if not math.hypot(*position, norm) < 1e100:  # also excludes NaN, and overflow in a product
            continue
        # Trackers that know no orientation leave it at zero.
        pose = RigidTransform(position, orientation) if norm > 1e-6 else RigidTransform(position)
        stamp_ns = entry.sec * 10**9 + entry.nanosec
        transforms.append(
            StampedTransform(stamp_ns, entry.parent.lstrip("/"), entry.child.lstrip("/"), pose)
        )
    return transforms


class _LinkHistory(NamedTuple):
    parent: str
    is_static: bool
    stamps_ns: list[int]
    poses: list[RigidTransform]


class TransformBuffer:
    """The last few seconds of a TF tree. A link's history is cleared when its time jumps back."""

    def __init__(self) -> None:
        self._links: dict[str, _LinkHistory] = {}  # by child frame, least recently used first

    def add(self, transforms: Iterable[StampedTransform], static: bool = False) -> None:
        """Store transforms from `/tf`, or from `/tf_static`."""
        for stamp_ns, parent, child, pose in transforms:
            link = self._links.pop(child, None)
            if (
                not link
                or static
                or link.is_static
                or link.parent != parent
                or stamp_ns < link.stamps_ns[-1] - _MAX_REORDERING_NS
            ):
                link = _LinkHistory(parent, static, [], [])
            index = bisect_left(link.stamps_ns, stamp_ns)
            link.stamps_ns.insert(index, stamp_ns)
            link.poses.insert(index, pose)
            expired_count = bisect_left(link.stamps_ns, stamp_ns - _HISTORY_NS)
            expired_count = max(expired_count, len(link.poses) - _MAX_SAMPLE_COUNT)
            del link.stamps_ns[:expired_count]
            del link.poses[:expired_count]
            self._links[child] = link
            if len(self._links) > _MAX_FRAME_COUNT:
                del self._links[next(iter(self._links))]

    def is_static(self, frame: str) -> bool:
        """Return whether a frame is fixed to its parent."""
        return frame in self._links and self._links[frame].is_static

    def is_parent(self, frame: str) -> bool:
        """Return whether a frame has any child."""
        return any(link.parent == frame for link in self._links.values())

    def get_ancestors(self, frame: str) -> list[str]:
        """Return a frame, its parent and so on, up to the root."""
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def lookup(self, target: str, source: str, stamp_ns: int | None = None) -> RigidTransform:
        """Return the pose of `source` in `target`, as `lookup_matrix` does."""
        return RigidTransform.from_matrix(self.lookup_matrix(target, source, stamp_ns))

    def lookup_matrix(self, target: str, source: str, stamp_ns: int | None = None) -> FloatArray:
        """Return the `(4, 4)` matrix from `source` to `target` at a time, or the latest one.

        Raises `InputError` if the frames are not connected, or a link has no sample near that time.
        """
        target_chain = self.get_ancestors(target.lstrip("/"))
        source_chain = self.get_ancestors(source.lstrip("/"))
        common = next((frame for frame in source_chain if frame in target_chain), None)
        if common is None:
            raise InputError(
                f"TF has no transform from {source_chain[0]!r} to {target_chain[0]!r}: the root of "
                f"one is {source_chain[-1]!r}, and that of the other {target_chain[-1]!r}.",
                ErrorCode.MISSING_TRANSFORM,
            )
        # Frames in use, above all static ones, must outlive a stream of short-lived ones.
        for frame in target_chain + source_chain:
            if frame in self._links:
                self._links[frame] = self._links.pop(frame)
        matrix = self._compose_links(source_chain[: source_chain.index(common)], stamp_ns)
        if target_links := target_chain[: target_chain.index(common)]:
            common_from_target = self._compose_links(target_links, stamp_ns)
            matrix[:3, 3] -= common_from_target[:3, 3]
            matrix[:3] = common_from_target[:3, :3].T @ matrix[:3]
        return matrix

    def _compose_links(self, frames: list[str], stamp_ns: int | None) -> FloatArray:
        """Return the matrix from the first of a chain of frames to the parent of the last."""
        matrix: FloatArray = np.eye(4)
        if frames:
            for link_matrix in _make_matrices([self._sample(frame, stamp_ns) for frame in frames]):
                matrix = link_matrix @ matrix
        return matrix

    def _sample(self, frame: str, stamp_ns: int | None) -> RigidTransform:
        parent, is_static, stamps_ns, poses = self._links[frame]
        if is_static or stamp_ns is None:
            return poses[-1]
        if not stamps_ns[0] - _HOLD_NS <= stamp_ns <= stamps_ns[-1] + _HOLD_NS:
            raise InputError(
                f"TF has no transform from {frame!r} to {parent!r} near the input's stamps. "
                "Check that it is still sent, and that the clocks and use_sim_time agree.",
                ErrorCode.CLOCK_OFFSET,
            )
        index = bisect_left(stamps_ns, stamp_ns)
        if index == len(poses):
            return poses[-1]
        if index == 0 or stamps_ns[index] == stamp_ns:
            return poses[index]
        fraction = (stamp_ns - stamps_ns[index - 1]) / (stamps_ns[index] - stamps_ns[index - 1])
        return _interpolate(poses[index - 1], poses[index], fraction)


def _make_matrices(transforms: list[RigidTransform]) -> FloatArray:
    """Return `(n, 4, 4)` matrices. A SciPy call costs the same for one rotation as for many."""
    matrices = np.zeros((len(transforms), 4, 4))
    matrices[:, :3, :3] = Rotation.from_quat([pose.orientation for pose in transforms]).as_matrix()
    matrices[:, :3, 3] = [pose.position for pose in transforms]
    matrices[:, 3, 3] = 1
    return matrices


def _interpolate(start: RigidTransform, end: RigidTransform, fraction: float) -> RigidTransform:
    """Interpolate linearly, the short way round; `_make_matrices` normalises the quaternion.

    SciPy's interpolation takes 0.2 ms, which adds over 5% to the CPU time of a node on a robot.
    """
    pairs = list(zip(start.orientation, end.orientation, strict=True))
    sign = math.copysign(1, sum(first * last for first, last in pairs))
    return RigidTransform(
        tuple(
            first + fraction * (last - first)
            for first, last in zip(start.position, end.position, strict=True)
        ),
        tuple(first + fraction * (sign * last - first) for first, last in pairs),
    )
