"""From one camera's images to skeletons with persistent ids."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from operator import attrgetter

import cv2
import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.pose import bodies
from actrec_ros.pose.appearance import AppearanceGallery
from actrec_ros.pose.background import BackgroundModel
from actrec_ros.pose.camera_motion import CameraMotionEstimator
from actrec_ros.pose.changes import ReferencePatch
from actrec_ros.pose.crops import Crop, downsample_image, to_grey
from actrec_ros.pose.flow import propagate_joints, propagate_trunk
from actrec_ros.pose.hands import HandTracker
from actrec_ros.pose.health import ImageHealthMonitor
from actrec_ros.pose.networks import JOINTS, BodyPose, CropDetection, PoseNetworks
from actrec_ros.pose.person import TRACK_TIMEOUT_S, CameraImage, ImagePerson
from actrec_ros.pose.search import RejectedCrops, SearchScheduler
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS, HAND_JOINTS

TRACKER_JOINTS = JOINTS + HAND_JOINTS + BACKGROUND_JOINTS
UP = (0.0, -1.0, 0.0)
MAX_PERSON_COUNT = 12
# This takes every second image at 25 or 30 fps; the recogniser reads 15 Hz.
MIN_FRAME_INTERVAL_S = 0.055

_IDLE_DELAY_S = 2.0
_THUMBNAIL_PX = 160
_MIN_DETECTOR_SCORE = 0.4
_MOTION_SCORE = 0.5  # the detector score that motion alone is worth
_MIN_MOTION_SCALE = 0.5
_MAX_SMALL_SIDE = 0.25  # of the image's longer side
_MAX_CROP_SCALE = 2.0  # times a zoomed region; a larger body is left to a wider region
_MIN_REFINEMENT_FIT = 0.33
_MAX_REFINEMENT_COUNT = 3
_MIN_RECOVERY_FIT = 0.35
_IDENTIFICATION_TIMEOUT_S = 0.4
_CROWD_WARNING_S = 3.0


class PoseTracker:
    """Tracks everyone in a camera's images, and runs the networks only where those change."""

    def __init__(self, networks: PoseNetworks) -> None:
        self._networks = networks
        self._ids = count(1)
        self._health = ImageHealthMonitor()
        empty = np.empty((0, 0), np.uint8)
        self._image = CameraImage(-math.inf, empty, empty, empty)
        self._reset()

    @property
    def is_idle(self) -> bool:
        """Whether there has been nobody, and no motion, for `_IDLE_DELAY_S`."""
        return self._image.time - self._active_s > _IDLE_DELAY_S

    def is_due(self, time: float) -> bool:
        """Return whether an image at `time` is worth tracking, or comes too soon after the last."""
        return not 0 <= time - self._image.time < MIN_FRAME_INTERVAL_S

    def track(self, image: ImageArray, time: float) -> SkeletonFrame:
        """Return the skeletons in `image`, as pixels of `TRACKER_JOINTS`.

        `image` is `(height, width, 3)` BGR or `(height, width)` grey, of 8 bits. `time` is in
        seconds; an image that repeats the last one's time is skipped, and an earlier one restarts
        the tracker.

        Raises:
            InputError: `image` has another shape or type, or `time` is not finite.
        """
        _check_input(image, time)
        if time != self._image.time:
            self._process_image(image, time)
        visible = [person for person in self._people if person.id and person.is_in_view]
        points = np.empty((len(visible), len(TRACKER_JOINTS), 2))
        for row, person in zip(points, visible, strict=True):
            row[:] = np.concatenate([person.points, self._camera.points]).round(2)
        ids = tuple(person.id for person in visible)
        return SkeletonFrame(time, ids, TRACKER_JOINTS, points, UP, stamp_ns=round(time * 1e9))

    def get_problems(self) -> list[InputError]:
        """Return what is wrong with the camera's images, as of the last call of `track`."""
        problems = self._health.get_problems()
        if turn_count := self._camera.quarter_turns:
            orientation = "upside down" if turn_count == 2 else "on its side"
            message = f"the image is {orientation}. That is corrected for, but mount it upright."
            problems.append(InputError(message, ErrorCode.ROTATED_CAMERA))
        if self._image.time - self._crowded_s < _CROWD_WARNING_S:
            message = f"more than {MAX_PERSON_COUNT} people are in view; the rest are not tracked."
            problems.append(InputError(message, ErrorCode.TOO_MANY_PEOPLE))
        return problems

    def _process_image(self, image: ImageArray, time: float) -> None:
        self._begin_image(image, time)
        if self._health.is_uniform:
            self._assign_poses([])
            self._search = SearchScheduler()
        else:
            poses = [pose for person in self._people if (pose := self._track_person(person))]
            poses = bodies.deduplicate_poses(poses + self._find_new_poses(poses))
            self._assign_poses(poses)
        for person in self._people:
            if person.is_in_view:
                self._update_visible_person(person)
        self._assign_ids()
        if self._search.motion or any(person.id for person in self._people):
            self._active_s = time

    def _reset(self) -> None:
        self._people: list[ImagePerson] = []
        self._gallery = AppearanceGallery()
        self._camera = CameraMotionEstimator()
        self._background = BackgroundModel()
        self._search = SearchScheduler()
        self._rejected = RejectedCrops()
        self._active_s = -math.inf
        self._crowded_s = -math.inf
        self._excess_patch: ReferencePatch | None = None

    def _begin_image(self, image: ImageArray, time: float) -> None:
        """Update everything that does not depend on the poses in `image`."""
        colour = np.dstack([image] * 3) if image.ndim == 2 else image
        grey = to_grey(colour)
        previous = self._image
        is_continuous = grey.shape == previous.grey.shape and time > previous.time
        if not is_continuous:
            self._reset()
        is_after_gap = not is_continuous or time - previous.time >= TRACK_TIMEOUT_S
        if is_after_gap:
            self._search = SearchScheduler()
            self._active_s = time

        for person in [p for p in self._people if is_after_gap or p.is_expired(time)]:
            self._people.remove(person)
            if person.id:
                self._gallery.add_person(person.id, person.appearance, person.seen_s)
        self._gallery.expire_people(time)

        scale = max(1, min(round(max(grey.shape) / _THUMBNAIL_PX), *grey.shape))
        thumbnail = downsample_image(grey, scale)
        is_repeated = is_continuous and not cv2.norm(grey, previous.grey, cv2.NORM_INF)
        self._health.update(thumbnail, is_repeated, time)
        boxes = [person.box for person in self._people if person.is_in_view]
        self._camera.update(thumbnail, scale, boxes, time)
        if self._camera.is_moving:
            self._background = BackgroundModel()
        self._background.update(thumbnail, scale, [person.box for person in self._people], time)
        previous_grey = previous.grey if is_continuous else grey
        self._image = CameraImage(time, colour, grey, previous_grey, self._camera.roll)

    def _track_person(self, person: ImagePerson) -> BodyPose | None:
        """Return the best pose where `person` is expected."""
        image = self._image
        has_moved = person.detect_motion(image.grey)
        can_skip = has_moved and person.can_skip_estimate(image.time)
        if can_skip and (pose := propagate_joints(person.pose, image.previous_grey, image.grey)):
            return pose
        poses = [person.pose] if person.is_in_view and not has_moved else []
        if has_moved or person.needs_retry:
            poses += self._estimate_candidates(person)
            if person.hands.has_hand and all(pose.fit < bodies.CLEAR_FIT for pose in poses):
                return person.pose  # A hand near the lens hides the body.
        poses = [
            pose
            for pose in filter(bodies.is_plausible, poses)
            if pose.fit >= bodies.POOR_FIT or person.has_same_top(pose, image)
        ]
        if poses or not (person.id and person.is_in_view):
            return max(poses, key=attrgetter("fit"), default=None)
        pose = person.pose
        if has_moved:
            pose = propagate_trunk(person.pose, image.previous_grey, image.grey)
        if pose and person.has_same_top(pose, image):
            return pose
        if person.is_down(image.roll) and self._detect_foreground(person):
            return replace(person.pose, score=0.0, fit=bodies.MIN_FIT)
        return None

    def _estimate_candidates(self, person: ImagePerson) -> list[BodyPose]:
        """Return the network's poses for `person`, from further crops if the first is poor."""
        image = self._image
        person.estimated_s = image.time
        alternative = person.pop_alternative_crop(image.roll)
        crop = alternative or person.predict_crop(image.time)
        pose = self._networks.estimate_pose(image.colour, crop)
        poses = [] if alternative and pose.fit < _MIN_RECOVERY_FIT else [pose]
        if pose.fit >= bodies.POOR_FIT or person.hands.has_hand:
            return poses
        if (angle := person.pop_retry_angle(image.time)) is not None:
            # The crop has drifted, or the body has rotated in a fall, so detect it again.
            region = replace(crop, side=1.5 * crop.side, angle=crop.angle + angle)
            others = [p.pose for p in self._people if p.is_in_view and p is not person]
            poses += self._detect_poses([region], others)
        return poses

    def _detect_foreground(self, person: ImagePerson) -> bool | None:
        return self._background.detect_foreground(person.pose.points[bodies.TRUNK + bodies.KNEES])

    def _update_visible_person(self, person: ImagePerson) -> None:
        image = self._image
        if self._networks.has_hands:
            person.update_hands(image)
        if person.id and person.unclear_count:
            person.extend_timeout(image, self._detect_foreground(person))
        if not self._camera.is_moving:
            evidence = person.orientation.update(person.pose, image.time, self._camera.roll)
            self._camera.observe_orientation(person.pose.crop.angle, evidence)

    def _find_new_poses(self, known_poses: list[BodyPose]) -> list[BodyPose]:
        """Return the poses of people who are new or lost, if a search is due."""
        tracked = [person for person in self._people if person.id and not person.unclear_count]
        boxes = [person.box for person in tracked]
        regions = self._search.select_regions(self._image.grey, self._image.time, boxes)
        roll = self._image.roll
        poses = self._detect_poses([replace(r, angle=r.angle + roll) for r in regions], known_poses)
        motion = None if self._camera.is_moving else self._search.motion
        # A change that is much smaller than everyone in view is a shadow or a limb.
        min_side = _MIN_MOTION_SCALE * min((p.pose.crop.side for p in tracked), default=0)
        if motion and motion.side >= min_side and not poses:
            # The detector goes by heads, and misses one that is blurred, hidden or out of view.
            detection = CropDetection(replace(motion, angle=roll), _MOTION_SCORE)
            pose = self._estimate_first_pose(detection)
            lost = [person for person in self._people if person.id and person.unclear_count]
            is_recovery = pose.fit >= bodies.POOR_FIT and any(
                person.has_same_top(pose, self._image) for person in lost
            )
            return [pose] if is_recovery or bodies.is_clear(pose) else []
        return poses

    def _detect_poses(self, regions: Sequence[Crop], known_poses: list[BodyPose]) -> list[BodyPose]:
        """Return a clear pose for each person detected in `regions`, other than `known_poses`."""
        image = self._image.colour
        detections = [
            detection
            for region in regions
            for detection in self._networks.detect_people(image, region, _MIN_DETECTOR_SCORE)[
                : MAX_PERSON_COUNT + 1
            ]
            if region.side >= max(image.shape)
            or detection.crop.side < _MAX_CROP_SCALE * region.side
        ]
        poses: list[BodyPose] = []
        for detection in sorted(detections, key=attrgetter("score"), reverse=True):
            crop = detection.crop
            is_known = any(bodies.is_centred_on(crop, pose) for pose in known_poses + poses)
            if is_known or self._rejected.contains_crop(crop, self._image.grey):
                continue
            pose = self._estimate_first_pose(detection)
            is_small = crop.side < _MAX_SMALL_SIDE * max(image.shape)
            if is_small and pose.fit >= _MIN_REFINEMENT_FIT and not bodies.is_clear(pose):
                # The detector misjudges the rotation of a small body, so zoom in on it.
                region = Crop(crop.x, crop.y, 1.5 * crop.side, self._image.roll)
                for closer in self._networks.detect_people(image, region)[:1]:
                    pose = self._estimate_first_pose(closer)
            if bodies.is_clear(pose):
                poses.append(pose)
            else:
                self._rejected.add_crop(crop, self._image.grey)
        return poses

    def _estimate_first_pose(self, detection: CropDetection) -> BodyPose:
        pose = self._networks.estimate_pose(self._image.colour, detection.crop)
        for _ in range(_MAX_REFINEMENT_COUNT):  # A pose's own crop fits the body better.
            if not _MIN_REFINEMENT_FIT <= pose.fit < bodies.CERTAIN_FIT:
                break
            refined = self._networks.estimate_pose(self._image.colour, pose.crop)
            if refined.fit <= pose.fit:
                break
            pose = refined
        return replace(pose, detector_score=detection.score)

    def _assign_poses(self, poses: list[BodyPose]) -> None:
        """Give each pose to the person whom it matches best, or to a new person."""
        image = self._image
        unmatched = dict(enumerate(poses))
        missing = list(self._people)
        # Confirmed people choose first, and clear poses are offered first.
        for is_confirmed, min_fit in ((True, bodies.CLEAR_FIT), (True, 0.0), (False, 0.0)):
            people = [person for person in missing if bool(person.id) == is_confirmed]
            indices = [index for index, pose in unmatched.items() if pose.fit >= min_fit]
            costs = [[person.compute_cost(poses[i], image) for i in indices] for person in people]
            for row, column in associate(costs, 1.0):
                people[row].update_pose(unmatched.pop(indices[column]), image)
                missing.remove(people[row])
        for person in missing:
            person.mark_missing(image)
        self._add_people(list(filter(bodies.is_clear, unmatched.values())))

    def _add_people(self, poses: list[BodyPose]) -> None:
        """Start a track for each of `poses`, and note any that exceed `MAX_PERSON_COUNT`."""
        image = self._image
        free_count = max(MAX_PERSON_COUNT - sum(person.is_in_view for person in self._people), 0)
        for pose in poses[:free_count]:
            self._people.append(ImagePerson(pose, image, HandTracker(self._networks)))
            self._background.forget_box(self._people[-1].box)
        # The search does not find the same untracked person again until they move.
        if excess := poses[free_count:]:
            self._excess_patch = ReferencePatch(image.grey, excess[0].crop.compute_box(0.5))
        elif self._excess_patch and (free_count or self._excess_patch.has_changed(image.grey)):
            self._excess_patch = None
        if self._excess_patch:
            self._crowded_s = image.time

    def _assign_ids(self) -> None:
        """Give each newly confirmed person the id under which they left, or else a new one."""
        people = [p for p in self._people if not p.id and p.has_enough_evidence]
        matches = self._gallery.pop_matches([person.appearance for person in people])
        is_anyone_lost = any(person.id and not person.is_in_view for person in self._people)
        for index, person in enumerate(people):
            # The first image of someone who enters often shows too little to identify them.
            is_overdue = self._image.time - person.first_seen_s >= _IDENTIFICATION_TIMEOUT_S
            if index in matches:
                person.id = matches[index]
            elif is_overdue or not (self._gallery or is_anyone_lost):
                person.id = str(next(self._ids))


def _check_input(image: object, time: float) -> None:
    if not math.isfinite(time):
        raise InputError(f"time is {time}; expected seconds.", ErrorCode.INVALID_TIMESTAMPS)
    if not isinstance(image, np.ndarray):
        description = f"of type {type(image).__name__}"
    elif image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        description = f"a {image.dtype} array of shape {image.shape}"
    elif not image.size:
        description = "empty"
    else:
        return
    raise InputError(
        f"image is {description}; expected a uint8 array, either (height, width, 3) BGR or "
        "(height, width) grey.",
        ErrorCode.UNSUPPORTED_ENCODING,
    )
