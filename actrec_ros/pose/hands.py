"""Tracks one person's hands, while they are raised or held out and large enough to read."""

import math
from dataclasses import dataclass, replace

import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.support.arrays import BoolArray, FloatArray, ImageArray
from actrec_ros.pose.bodies import CLEAR_FIT, ELBOWS, HANDS, HIPS, SHOULDERS, WRISTS
from actrec_ros.pose.changes import ReferencePatch
from actrec_ros.pose.crops import Crop, to_complex
from actrec_ros.pose.flow import compute_crop_flow, fit_similarity
from actrec_ros.pose.networks import BodyPose, HandPose, PoseNetworks
from actrec_ros.skeleton.joints import HAND_KEYPOINTS, SIDES

# Sides of the body's crop in pixels, of which a hand's length is about a twelfth.
_MIN_BODY_SIDE_PX = 240
_CLOSE_BODY_SIDE = 1.5  # times the image's shorter side: only the upper body is in view

# In sides of the body's crop.
_HAND_CROP_SIDE = 0.125
_PALM_REGION_SIDE = 0.45
_MAX_WRIST_DISTANCE = 0.12
_MAX_WRIST_SPEED = 0.3  # a second

# Heights above the hips, in trunk lengths. A tracked hand is kept down to the lower one.
_RAISED_HEIGHT = 0.3
_LOWERED_HEIGHT = 0.1
_MAX_TRUNK_LEAN = math.radians(50)

_MIN_ARM_CONFIDENCE = 0.35
_MIN_HAND_SCORE = 0.4
_MIN_NEW_HAND_SCORE = 0.6
_CROP_SCALE = 2.0  # the side of a hand's crop, in extents of `_PALM`
# Between estimates, optical flow moves the keypoints; for longer if the hand keeps its shape.
_MIN_INTERVAL_S = 0.095
_RIGID_INTERVAL_S = 0.3
_MAX_DEFORMATION = 0.06  # in sides of the hand's crop
_MAX_FLOW_RESIDUAL = 10.0  # grey levels
_RETRY_STEP_S = 0.09
_MAX_RETRY_INTERVAL_S = 0.8
_CLOSE_SEARCH_INTERVAL_S = 5.0
_BASE = HAND_KEYPOINTS.index("hand_base")
_PALM = [i for i, name in enumerate(HAND_KEYPOINTS) if not name.endswith(("dip", "tip"))]
_KNUCKLES = [HAND_KEYPOINTS.index(f"{finger}_mcp") for finger in ("index", "middle", "ring")]


@dataclass
class _HandTrack:
    hand: HandPose
    crop: Crop
    patch: ReferencePatch
    estimated_s: float
    deformation: float = 0.0


class HandTracker:
    """Finds a person's hands from their body pose, then follows each by its own keypoints."""

    def __init__(self, networks: PoseNetworks) -> None:
        self._networks = networks
        self._tracks: list[_HandTrack] = []
        self._sides: list[int] = []
        self._search_count = 0
        self._searched_s = -math.inf
        self._time = -math.inf
        self._wrists: FloatArray = np.full((len(SIDES), 2), np.nan)
        self._searched_pose: BodyPose | None = None

    @property
    def has_hand(self) -> bool:
        """Whether a hand is being tracked."""
        return bool(self._tracks)

    @property
    def crops(self) -> list[Crop]:
        """The crop of each tracked hand."""
        return [track.crop for track in self._tracks]

    @property
    def points(self) -> FloatArray:
        """The pixels of `HAND_JOINTS`, `(42, 2)`; NaN for a hand that is not tracked."""
        points = np.full((len(SIDES), len(HAND_KEYPOINTS), 2), np.nan)
        for side, track in zip(self._sides, self._tracks, strict=True):
            points[side] = track.hand.points
        return points.reshape(-1, 2)

    def clear(self) -> None:
        """Forget both hands."""
        self._tracks = []
        self._sides = []

    def update(
        self,
        pose: BodyPose,
        image: ImageArray,
        greys: tuple[ImageArray, ImageArray],
        time: float,
        roll: float,
    ) -> None:
        """Find the hands of the body `pose` in the BGR `image`.

        `greys` are the previous and the current image in grey. `roll` is the clockwise angle of
        the scene's up direction in the image, in radians.
        """
        lean = abs(math.remainder(pose.crop.angle - roll, math.tau))
        if pose.crop.side < _MIN_BODY_SIDE_PX or lean > _MAX_TRUNK_LEAN:
            self.clear()
            return
        is_close = pose.crop.side > _CLOSE_BODY_SIDE * min(image.shape[:2])
        followed = (self._track_hand(track, image, greys, time) for track in self._tracks)
        self._tracks = [
            track
            for track in followed
            if track and _compute_heights(pose, track.hand.points).mean() > _LOWERED_HEIGHT
        ]
        self._assign_sides(pose, is_close)

        is_missing = _find_raised_hands(pose)
        if is_close and not self._tracks:
            # A hand near the lens spoils the body pose, or its wrists.
            is_missing |= pose.fit < CLEAR_FIT or time - self._searched_s > _CLOSE_SEARCH_INTERVAL_S
        is_missing[self._sides] = False
        if not is_close:  # A small hand that moves fast is a blur.
            steps = np.linalg.norm(pose.points[WRISTS] - self._wrists, axis=1)
            is_missing &= ~(steps > _MAX_WRIST_SPEED * pose.crop.side * (time - self._time))
        self._wrists = pose.points[WRISTS]
        self._time = time
        retry_interval_s = min(self._search_count * _RETRY_STEP_S, _MAX_RETRY_INTERVAL_S)
        elapsed_s = time - self._searched_s
        if not is_missing.any() and elapsed_s > _MAX_RETRY_INTERVAL_S:
            self._search_count = 0
        elif is_missing.any() and elapsed_s >= retry_interval_s and pose is not self._searched_pose:
            for crop in self._propose_crops(pose, image, is_missing, is_close):
                self._start_track(crop, image, greys[1], time)
            self._assign_sides(pose, is_close)
            self._search_count += 1
            self._searched_s = time
            self._searched_pose = pose

    def _track_hand(
        self,
        track: _HandTrack,
        image: ImageArray,
        greys: tuple[ImageArray, ImageArray],
        time: float,
    ) -> _HandTrack | None:
        if not track.patch.has_changed(greys[1]):
            return track
        view = replace(track.crop, side=1.5 * track.crop.side, angle=0.0)
        points = track.hand.points
        flow = compute_crop_flow(*greys, points, view, 96, 11)
        is_reliable = flow.is_found & (flow.residuals < _MAX_FLOW_RESIDUAL)
        deformation = math.inf
        if is_reliable.mean() > 0.3:
            points = fit_similarity(points[is_reliable], flow.points[is_reliable]).apply(points)
            errors = np.linalg.norm(flow.points - points, axis=1) / track.crop.side
            if is_reliable.mean() > 0.8:
                deformation = track.deformation + float(errors[is_reliable].max())
        hand = replace(track.hand, points=points)
        interval_s = _RIGID_INTERVAL_S if deformation < _MAX_DEFORMATION else _MIN_INTERVAL_S
        if time - track.estimated_s < interval_s:
            return replace(track, hand=hand, crop=_fit_crop(hand), deformation=deformation)
        hand = self._networks.estimate_hand(image, _fit_crop(hand))
        if hand.score < _MIN_HAND_SCORE:
            return None
        right_probability = 0.7 * track.hand.right_probability + 0.3 * hand.right_probability
        return _make_track(replace(hand, right_probability=right_probability), greys[1], time)

    def _propose_crops(
        self, pose: BodyPose, image: ImageArray, is_missing: BoolArray, is_close: bool
    ) -> list[Crop]:
        """Return the crops of untracked hands: by the palm detector if `is_close`, else by arm."""
        if is_close:
            region = replace(Crop.from_image(image), angle=pose.crop.angle)
            if region.side > _PALM_REGION_SIDE * pose.crop.side:
                x, y = pose.points[HANDS[is_missing]].mean(axis=(0, 1)).tolist()
                region = Crop(x, y, _PALM_REGION_SIDE * pose.crop.side, pose.crop.angle)
            palms = self._networks.detect_palms(image, region, 0.4)
            return [palm.crop for palm in palms[: len(SIDES)]]
        crops = []
        for side in np.flatnonzero(is_missing):
            wrist, index, _, little_finger = pose.points[HANDS[side]]
            knuckles = (index + little_finger) / 2
            direction = knuckles - wrist + 0.1 * (wrist - pose.points[ELBOWS[side]])
            angle = Crop.from_body(wrist, wrist + direction).angle
            crops.append(Crop(knuckles[0], knuckles[1], _HAND_CROP_SIDE * pose.crop.side, angle))
        return crops

    def _start_track(self, crop: Crop, image: ImageArray, grey: ImageArray, time: float) -> None:
        if len(self._tracks) == len(SIDES) or self._is_tracked(crop):
            return
        hand = self._networks.estimate_hand(image, crop)
        if 0.15 < hand.score < 0.9:  # A hand's own keypoints give a better crop.
            hand = self._networks.estimate_hand(image, _fit_crop(hand))
        if hand.score >= _MIN_NEW_HAND_SCORE and not self._is_tracked(_fit_crop(hand)):
            self._tracks.append(_make_track(hand, grey, time))

    def _is_tracked(self, crop: Crop) -> bool:
        return any(_is_same_hand(crop, track.crop) for track in self._tracks)

    def _assign_sides(self, pose: BodyPose, is_close: bool) -> None:
        """Match the hands to the arms, and drop any that fits neither."""
        if len(self._tracks) > 1 and _is_same_hand(self._tracks[0].crop, self._tracks[1].crop):
            del self._tracks[1]
        costs = []
        for track in self._tracks:
            offsets = pose.points[WRISTS] - track.hand.points[_BASE]
            distances = np.linalg.norm(offsets, axis=1) / (_MAX_WRIST_DISTANCE * pose.crop.side)
            mismatches = np.abs(np.array([0, 1]) - track.hand.right_probability)
            # At close range the body network's wrists are poor, and the hand's shape is clear.
            if is_close:
                costs.append(0.1 * distances + 0.5 * mismatches)
            else:
                costs.append(0.7 * distances + 0.25 * mismatches)
        pairs = associate(costs, 1.0)
        self._tracks = [self._tracks[row] for row, _ in pairs]
        self._sides = [side for _, side in pairs]


def _compute_heights(pose: BodyPose, points: FloatArray) -> FloatArray:
    """Return how far `(..., 2)` pixels lie above the hips along the trunk, in trunk lengths."""
    chest, hips = to_complex(pose.points[[SHOULDERS, HIPS]]).sum(axis=1) / 2
    return np.asarray(((to_complex(points) - hips) / (chest - hips + 1e-9)).real, float)


def _find_raised_hands(pose: BodyPose) -> BoolArray:
    """Return for each side whether the body network sees a hand at the belly or above."""
    is_seen = pose.confidences[HANDS].max(axis=1) >= _MIN_ARM_CONFIDENCE
    heights = _compute_heights(pose, pose.points[HANDS]).mean(axis=1)
    return np.asarray(is_seen & (heights > _RAISED_HEIGHT))


def _fit_crop(hand: HandPose) -> Crop:
    """Return the crop that fits `hand`, with its fingers at the top."""
    axes = Crop.from_body(hand.points[_BASE], hand.points[_KNUCKLES].mean(axis=0))
    axes = replace(axes, side=1.0)
    local = axes.from_pixels(hand.points[_PALM])
    extent = np.ptp(local, axis=0)
    centre = local.min(axis=0) + extent * (0.5, 0.4)  # towards the fingers
    x, y = axes.to_image(centre).tolist()
    return Crop(x, y, max(_CROP_SCALE * float(extent.max()), 1.0), axes.angle)


def _make_track(hand: HandPose, grey: ImageArray, time: float) -> _HandTrack:
    crop = _fit_crop(hand)
    return _HandTrack(hand, crop, ReferencePatch(grey, crop.compute_box(0.8), 16), time)


def _is_same_hand(crop: Crop, other: Crop) -> bool:
    return math.hypot(crop.x - other.x, crop.y - other.y) < 0.25 * max(crop.side, other.side)
