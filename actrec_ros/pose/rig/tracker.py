"""Tracks everyone in a rig's colour images, within a budget of network runs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, count

import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.geometry.triangulation import compute_ray_directions, compute_ray_distances
from actrec_ros.pose.bodies import is_clear, is_plausible
from actrec_ros.pose.crops import Crop, to_grey
from actrec_ros.pose.networks import BodyPose, PoseNetworks
from actrec_ros.pose.rig.lifting import (
    ANKLES,
    HIPS,
    MIN_CONFIDENCE,
    NETWORK_INDICES,
    RIG_JOINTS,
    SHOULDERS,
    PoseView,
    triangulate_skeleton,
)
from actrec_ros.pose.rig.person import RigPerson, compute_reach_box
from actrec_ros.pose.search import SearchScheduler
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

_UPDATE_INTERVAL_S = 0.1
_STILL_INTERVAL_S = 1.0
_SEARCH_INTERVAL_S = 0.25
_HULL_INTERVAL_S = 1.0
_TRACK_TIMEOUT_S = 1.0
_SETTLING_SKELETON_COUNT = 3
_MAX_VIEW_COUNT = 4
_THIRD_VIEW_PERIOD = 8  # updates
_MAX_PERSON_COUNT = 8
_DUPLICATE_DISTANCE_M = 0.25
_HULL_DISTANCE_M = 0.6
_MAX_REACQUISITION_DISTANCE_M = 1.2
_DEFAULT_RADIUS_M = 0.9
_DEFAULT_TRUNK_M = 0.5
_ANKLE_HEIGHT_M = 0.08
_UP = (0.0, 0.0, 1.0)

_resize_camera = lru_cache(maxsize=64)(Camera.resize)


class RigTracker:
    """Triangulates skeletons in the rig's frame, ten times a second.

    The more people move at once, the lower the rate. It needs no image of the empty room.
    """

    def __init__(self, rig: Rig, networks: PoseNetworks) -> None:
        self.rig = rig
        self._networks = networks
        self._ids = count(1)
        self._camera_indices = count()
        self._images: dict[Camera, ImageArray] = {}
        self._greys: dict[Camera, ImageArray] = {}
        self.reset()

    def reset(self) -> None:
        """Forget everyone, because time has restarted."""
        self._people: list[RigPerson] = []
        self._searches: dict[Camera, SearchScheduler] = defaultdict(SearchScheduler)
        self._time = -math.inf
        self._due_s = -math.inf
        self._searched_s = -math.inf
        self._hulls_checked_s = -math.inf

    def is_due(self, time: float) -> bool:
        """Return whether `update` would process the images of `time`."""
        return not self._time <= time < self._due_s

    def update(
        self, frames: CameraFrames, hulls: Sequence[Sequence[float]] = ()
    ) -> SkeletonFrame | None:
        """Return the skeletons in metres, if they are due.

        `hulls` are the `(x, y, z)` centres of what may be people.
        """
        time = frames.time
        if not self.is_due(time):
            return None
        self._begin_frames(frames)
        moving = [person for person in self._people if self._needs_estimate(person)]
        for person in self._people:
            if person in moving:
                self._estimate_skeleton(person)
            else:
                person.keep_skeleton(time)
        self._add_new_people(hulls)
        self._people = [person for person in self._people if self._should_keep(person)]
        interval_s = _UPDATE_INTERVAL_S * math.sqrt(max(len(moving), 1))
        self._due_s = max(self._due_s + interval_s, time + interval_s / 2) - 1e-6
        visible = [person for person in self._people if person.seen_s == time]
        points = np.array([person.points for person in visible]).reshape(-1, len(RIG_JOINTS), 3)
        ids = tuple(person.id for person in visible)
        return SkeletonFrame(
            time,
            ids,
            RIG_JOINTS,
            points,
            _UP,
            self.rig.frame_id,
            frames.stamp_ns,
            sensor_position=None,
        )

    @property
    def _located_people(self) -> list[RigPerson]:
        return [person for person in self._people if not person.miss_count]

    def _begin_frames(self, frames: CameraFrames) -> None:
        if frames.time < self._time:
            self.reset()
        self._time = frames.time
        self._images = {}
        for camera in self.rig.cameras:
            image = frames.images.get(camera.name)
            if image is None or image.ndim != 3:
                continue
            height, width = image.shape[:2]
            if not camera.describe_size_mismatch(width, height):
                self._images[_resize_camera(camera, width, height)] = image
        self._greys = {camera: to_grey(image) for camera, image in self._images.items()}

    def _needs_all_views(self, person: RigPerson) -> bool:
        is_stale = self._time - person.estimated_s >= _STILL_INTERVAL_S
        return is_stale or person.skeleton_count < _SETTLING_SKELETON_COUNT

    def _needs_estimate(self, person: RigPerson) -> bool:
        is_lost = person.miss_count > 0
        return is_lost or self._needs_all_views(person) or person.has_moved(self._greys)

    def _estimate_skeleton(self, person: RigPerson) -> bool:
        """Use two cameras, or more if there is time to spare or two do not suffice."""
        time = self._time
        needs_all_views = self._needs_all_views(person)
        if needs_all_views:
            view_count = _MAX_VIEW_COUNT
        else:
            view_count = 3 if person.skeleton_count % _THIRD_VIEW_PERIOD == 0 else 2
        candidates = person.rank_views(list(self._images), time, self._people)[:_MAX_VIEW_COUNT]
        views: list[PoseView] = []
        skeleton = None
        for used_count, (camera, crop) in enumerate(candidates, start=1):
            person.record_view(camera, time)
            grey = self._greys[camera]
            pose = None if needs_all_views else person.propagate_pose(camera, grey, time)
            if pose is None:
                pose = self._networks.estimate_pose(self._images[camera], crop)
                person.record_estimate(camera, pose, grey, time)
            if is_plausible(pose):
                views.append(PoseView(camera, pose))
            if len(views) >= (2 if used_count == len(candidates) else view_count):
                skeleton = triangulate_skeleton(views, person.predict_skeleton(time))
                if skeleton and (skeleton.is_unanimous or len(views) > 2):
                    break
        if skeleton:
            person.update_skeleton(skeleton, views[: len(skeleton.support)], self._greys, time)
        else:
            person.miss_count += 1
        return skeleton is not None

    def _add_new_people(self, hulls: Sequence[Sequence[float]]) -> None:
        """Add the hypotheses that hold, under the id of someone who was lost nearby or a new id."""
        new_people = []
        for person in chain(self._propose_from_hulls(hulls), self._propose_from_detector()):
            if len(self._people) < _MAX_PERSON_COUNT and self._verify_hypothesis(person):
                self._people.append(person)
                new_people.append(person)
        lost = [person for person in self._people if person.miss_count]
        distances = [[math.dist(new.hips, old.hips) for old in lost] for new in new_people]
        for row, column in associate(distances, _MAX_REACQUISITION_DISTANCE_M):
            new_people[row].id = lost[column].id
            self._people.remove(lost[column])
        for person in new_people:
            person.id = person.id or str(next(self._ids))

    def _verify_hypothesis(self, person: RigPerson) -> bool:
        # The first estimate only centres the crops.
        return self._is_vacant(person.hips, _DUPLICATE_DISTANCE_M) and all(
            self._estimate_skeleton(person) and self._is_vacant(person.hips, _DUPLICATE_DISTANCE_M)
            for _ in range(2)
        )

    def _should_keep(self, person: RigPerson) -> bool:
        """Return whether `person` was seen recently, and has not merged with an older track."""
        older_people = self._people[: self._people.index(person)]
        return self._time - person.seen_s <= _TRACK_TIMEOUT_S and not any(
            not older.miss_count and math.dist(older.hips, person.hips) < _DUPLICATE_DISTANCE_M
            for older in older_people
        )

    def _is_vacant(self, position: Sequence[float] | FloatArray, radius_m: float) -> bool:
        return all(math.dist(p.hips[:2], position[:2]) > radius_m for p in self._located_people)

    def _propose_from_hulls(self, hulls: Sequence[Sequence[float]]) -> list[RigPerson]:
        """Return a hypothesis for each hull that has no skeleton, at a limited rate."""
        centres = [c for c in hulls[:_MAX_PERSON_COUNT] if self._is_vacant(c, _HULL_DISTANCE_M)]
        interval_s = _HULL_INTERVAL_S * math.sqrt(len(centres))
        if not centres or self._time - self._hulls_checked_s < interval_s:
            return []
        self._hulls_checked_s = self._time
        return [RigPerson(np.array(c), _DEFAULT_RADIUS_M, self._time, _UP) for c in centres]

    def _propose_from_detector(self) -> Iterator[RigPerson]:
        """Yield hypotheses for the untracked people whom the detector finds, a camera at a time."""
        cameras = list(self._images)
        if self._time - self._searched_s < _SEARCH_INTERVAL_S or len(cameras) < 2:
            return
        if self._searches:
            cameras = [cameras[next(self._camera_indices) % len(cameras)]]
        self._searched_s = self._time
        for camera in cameras:
            crops = (person.predict_crop(camera, self._time) for person in self._located_people)
            boxes = [compute_reach_box(crop) for crop in crops if crop]
            search = self._searches[camera]
            for region in search.select_regions(self._greys[camera], self._time, boxes):
                detections = self._networks.detect_people(self._images[camera], region)
                for detection in detections[:_MAX_PERSON_COUNT]:
                    yield from self._propose_along_ray(camera, detection.crop)

    def _propose_along_ray(self, camera: Camera, crop: Crop) -> Iterator[RigPerson]:
        """Yield hypotheses at several depths for the person in `crop`, until one of them holds."""
        if not self._is_untracked(camera, crop):
            return
        pose = self._networks.estimate_pose(self._images[camera], crop)
        if not is_clear(pose):
            return
        hips_and_top = pose.crop.to_image(np.array([(0.5, 0.5), (0.5, 0.1)]))
        to_hips, to_top = compute_ray_directions(camera, hips_and_top)
        for depth in _estimate_depths(camera, pose):
            if self._is_untracked(camera, pose.crop):
                hips = camera.position + depth * to_hips
                radius_m = depth * math.dist(to_hips, to_top)
                yield RigPerson(hips, radius_m, self._time, to_top - to_hips)

    def _is_untracked(self, camera: Camera, crop: Crop) -> bool:
        direction = compute_ray_directions(camera, np.array([[crop.x, crop.y]]))[None]
        hips = np.array([person.hips for person in self._located_people]).reshape(-1, 3)
        distances = compute_ray_distances(hips, camera.position[None], direction)
        return bool((distances > _DUPLICATE_DISTANCE_M).all())


def _estimate_depths(camera: Camera, pose: BodyPose) -> list[float]:
    """Return candidate distances in metres from one view: by the feet on the floor, and by size."""
    rays = compute_ray_directions(camera, pose.points[NETWORK_INDICES])
    chest, hips, feet = rays[[SHOULDERS, HIPS, ANKLES]].mean(axis=1)
    depth_by_size = _DEFAULT_TRUNK_M / max(math.dist(chest, hips), 0.02)
    depths = [depth_by_size * factor for factor in (1, 0.85, 1.15, 0.7)]
    if pose.confidences[NETWORK_INDICES][ANKLES].min() > MIN_CONFIDENCE and feet[2] < -0.1:
        floor_distance = (_ANKLE_HEIGHT_M - camera.position[2]) / feet[2] * math.hypot(*feet[:2])
        depths.insert(0, floor_distance / max(math.hypot(*hips[:2]), 0.1))
    return depths
