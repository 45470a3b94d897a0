"""The state of one person in a rig: where to search for them, and in which cameras."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.geometry.rig import Camera
from actrec_ros.pose.bodies import CERTAIN_FIT
from actrec_ros.pose.changes import ReferencePatch
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.flow import propagate_joints
from actrec_ros.pose.networks import BodyPose
from actrec_ros.pose.rig.lifting import HIPS, SHOULDERS, LiftedSkeleton, PoseView, compute_midpoint

_MAX_COASTING_S = 0.4
_MAX_FLOW_S = 0.15  # so the network runs on every second update of a view
_PRIOR_TIMEOUT_S = 0.5
_MIN_RADIUS_M = 0.5
_MAX_RADIUS_M = 1.4
_BODY_WIDTH_M = 0.45
_PROBE_LENGTH_M = 0.1
_FULL_DETAIL_PX = 160  # A crop of this side holds all the detail that the network uses.
_DEFAULT_SUPPORT = 0.6
_OCCLUSION_FACTOR = 0.3


class _Estimate(NamedTuple):
    time: float
    pose: BodyPose
    grey: ImageArray


class RigPerson:
    """Starts as a hypothesis of someone's hips, size and lean; has `points` once views agree.

    Attributes:
        points: `RIG_JOINTS` in metres, `(15, 3)`.
        seen_s: When `points` were last valid.
        estimated_s: When the landmark network last ran on this person.
        miss_count: The number of consecutive estimates that gave no skeleton.
    """

    def __init__(self, hips: FloatArray, radius_m: float, time: float, trunk: ArrayLike) -> None:
        self.id = ""
        self.points: FloatArray | None = None
        self.hips = hips
        self.seen_s = time
        self.estimated_s = -math.inf
        self.skeleton_count = 0
        self.miss_count = 0
        self._radius_m = radius_m
        self._trunk = 0.5 * _normalize_vector(np.asarray(trunk))
        self._velocity: FloatArray = np.zeros(3)
        self._prior_s = -math.inf
        self._prior_offsets: FloatArray = np.zeros(3)
        self._support: dict[str, float] = {}
        self._used_s: dict[str, float] = {}
        self._patches: dict[Camera, ReferencePatch] = {}
        self._estimates: dict[Camera, _Estimate] = {}

    def predict_hips(self, time: float) -> FloatArray:
        """Return the expected `(3,)` position of the hips at `time`."""
        return self.hips + self._velocity * min(time - self.seen_s, _MAX_COASTING_S)

    def predict_skeleton(self, time: float) -> FloatArray | None:
        """Return the last skeleton on whose sides all views agreed, moved to `time`, if recent."""
        if time - self._prior_s > _PRIOR_TIMEOUT_S:
            return None
        return self._prior_offsets + self.predict_hips(time)

    def predict_crop(self, camera: Camera, time: float) -> Crop | None:
        """Return the expected crop in the image of `camera`, or None if it is out of view."""
        offsets = [np.zeros(3), self._trunk, *(_PROBE_LENGTH_M * camera.rotation.T[:2])]
        probes = self.predict_hips(time) + np.array(offsets)
        if not camera.is_visible(probes[:2]).any():
            return None
        (centre, chest, *beside), is_valid = camera.project(probes)
        pixels_per_metre = np.linalg.norm(beside - centre, axis=1).mean() / _PROBE_LENGTH_M
        up = (chest - centre) / (np.linalg.norm(chest - centre) + 1e-9)
        top = centre + self._radius_m * pixels_per_metre * up
        return Crop.from_body(centre, top) if is_valid.all() else None

    def rank_views(
        self, cameras: Sequence[Camera], time: float, others: Sequence["RigPerson"]
    ) -> list[tuple[Camera, Crop]]:
        """Return the best pair of views, and then the rest, least recently used first."""
        views = [(camera, crop) for camera in cameras if (crop := self.predict_crop(camera, time))]
        qualities = {
            camera.name: self._support.get(camera.name, _DEFAULT_SUPPORT)
            * min(crop.side / _FULL_DETAIL_PX, 1)
            * (_OCCLUSION_FACTOR if any(self._is_occluded(camera, p) for p in others) else 1)
            for camera, crop in views
        }

        def score_pair(pair: Sequence[tuple[Camera, Crop]]) -> float:
            first, second = (_normalize_vector(self.hips - camera.position) for camera, _ in pair)
            baseline = math.sqrt(max(1 - float(first @ second) ** 2, 0))
            return min(baseline, 0.8) * math.prod(qualities[camera.name] for camera, _ in pair)

        best = max(combinations(views, 2), key=score_pair, default=())
        rest = [view for view in views if view not in best]
        return [*best, *sorted(rest, key=lambda view: self._used_s.get(view[0].name, -math.inf))]

    def has_moved(self, greys: Mapping[Camera, ImageArray]) -> bool:
        """Return whether another estimate on the images `greys` could give another skeleton."""
        cameras = self._patches.keys() & greys.keys()
        return not cameras or any(self._patches[c].has_changed(greys[c]) for c in cameras)

    def keep_skeleton(self, time: float) -> None:
        """Record that the last skeleton is still valid at `time`."""
        self.seen_s = time
        self._velocity = np.zeros(3)

    def propagate_pose(self, camera: Camera, grey: ImageArray, time: float) -> BodyPose | None:
        """Return the last estimate in `camera` moved by optical flow, if that is reliable."""
        last = self._estimates.get(camera)
        if not last or time - last.time > _MAX_FLOW_S or last.pose.fit < CERTAIN_FIT:
            return None
        return propagate_joints(last.pose, last.grey, grey)

    def record_estimate(
        self, camera: Camera, pose: BodyPose, grey: ImageArray, time: float
    ) -> None:
        """Record the network's `pose` in the image `grey` of `camera`."""
        self._estimates[camera] = _Estimate(time, pose, grey)
        self.estimated_s = time

    def record_view(self, camera: Camera, time: float) -> None:
        """Record a use of `camera`, which lowers its support unless it gives a skeleton."""
        self._used_s[camera.name] = time
        self._support[camera.name] = self._support.get(camera.name, _DEFAULT_SUPPORT) / 2

    def update_skeleton(
        self,
        skeleton: LiftedSkeleton,
        views: Sequence[PoseView],
        greys: Mapping[Camera, ImageArray],
        time: float,
    ) -> None:
        """Accept the `skeleton` that was triangulated from `views` at `time`."""
        hips = compute_midpoint(skeleton.points, HIPS)
        if self.points is not None and time > self.seen_s:
            self._velocity = (self._velocity + (hips - self.hips) / (time - self.seen_s)) / 2
        self.points = skeleton.points
        self.hips = hips
        self.seen_s = time
        self._trunk = compute_midpoint(skeleton.points, SHOULDERS) - hips
        self.skeleton_count += 1
        self.miss_count = 0
        if skeleton.is_unanimous:
            self._prior_s = time
            self._prior_offsets = skeleton.points - hips
        ratios = [
            pose.crop.side / crop.side
            for camera, pose in views
            if (crop := self.predict_crop(camera, time))
        ]
        radius_m = self._radius_m * float(np.median(ratios or 1))
        self._radius_m = min(max(radius_m, _MIN_RADIUS_M), _MAX_RADIUS_M)
        for (camera, _), support in zip(views, skeleton.support.tolist(), strict=True):
            self._support[camera.name] += support / 2
        self._patches = {
            camera: ReferencePatch(greys[camera], compute_reach_box(pose.crop))
            for camera, pose in views[:2]
        }

    def _is_occluded(self, camera: Camera, other: "RigPerson") -> bool:
        direction = _normalize_vector(self.hips - camera.position)
        offset = other.hips - camera.position
        depth = float(offset @ direction)
        is_in_front = other is not self and 0 < depth < math.dist(self.hips, camera.position)
        return is_in_front and math.hypot(*(offset - depth * direction)[:2]) < _BODY_WIDTH_M


def compute_reach_box(crop: Crop) -> FloatArray:
    """Return the `(2, 2)` corners of the part of the image that the person in `crop` can reach."""
    return replace(crop, angle=0.0).to_image(np.array([[0.1, 0.05], [0.9, 0.95]]))


def _normalize_vector(vector: FloatArray) -> FloatArray:
    return vector / float(np.linalg.norm(vector))
