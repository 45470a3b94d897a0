"""MediaPipe's networks: detectors of people and of palms, and the landmarks of a body or a hand."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, ImageArray
from actrec_ros.pose.crops import Crop
from actrec_ros.pose.network_files import (
    BODY_LANDMARKS,
    HAND_LANDMARKS,
    PALM_DETECTOR,
    PERSON_DETECTOR,
    read_networks,
)
from actrec_ros.skeleton.layouts import LAYOUTS

JOINTS = LAYOUTS["mediapipe"]
OUTPUT_TENSORS = {
    PERSON_DETECTOR: (441, 429),  # offsets from the anchors, and their logits
    PALM_DETECTOR: (239, 236),
    BODY_LANDMARKS: (337, 342, 298),  # landmarks, the person's score, a heat map for each landmark
    HAND_LANDMARKS: (165, 164, 162),  # landmarks, the hand's score, its probability of being right
}
RANGES_FILE = Path(__file__).with_name("ranges.json")

_PERSON_DETECTOR_PX = 224
_PALM_DETECTOR_PX = 192
_BODY_PX = 256
_HAND_PX = 224
_HEAT_CELL_PX = 4
_NEIGHBOUR_OFFSETS = np.arange(-3, 4)
_MAIN_JOINTS = [
    JOINTS.index(joint) for joint in LAYOUTS["coco"] if not joint.endswith(("eye", "ear"))
]
_MIN_FIT_JOINT_COUNT = 3  # A fit that rests on less than a head and shoulders is scaled down.
_VISIBILITY_WEIGHT = 0.3  # of a confidence; the heat map has the rest, and is wrong less often
_MIN_BRIGHTNESS = 0.25  # to which the mean of a dim crop is raised
_MIN_GAMMA = 0.45
_PALM_CROP_SCALE = 2.6  # the side of a hand's crop, in sides of the detected palm's box


@dataclass(frozen=True)
class CropDetection:
    """A detector's candidate: the crop in which to estimate a body's or a hand's landmarks."""

    crop: Crop
    score: float


@dataclass(frozen=True)
class BodyPose:
    """The output of the body landmark network for one crop.

    Attributes:
        points: The pixels of `JOINTS`, `(33, 2)`. A joint that cannot be seen is estimated.
        confidences: `(33,)`, from 0 to 1. Below 0.5 a joint may be hidden; outside the image, 0.
        score: The network's own probability that the crop holds a person.
        fit: How sharply the main joints show. Most people get over 0.5, and furniture under 0.4.
        crop: The crop that fits this body, to be used in the next image.
        detector_score: The score of the detection that led to this pose, or 0.
    """

    points: FloatArray
    confidences: FloatArray
    score: float
    fit: float
    crop: Crop
    detector_score: float = 0.0


@dataclass(frozen=True)
class HandPose:
    """The output of the hand landmark network for one crop.

    Attributes:
        points: The pixels of `HAND_KEYPOINTS`, `(21, 2)`.
        score: The probability that the crop holds a hand.
        right_probability: The probability that it is a right hand, if the image is not mirrored.
    """

    points: FloatArray
    score: float
    right_probability: float


class PoseNetworks:
    """Runs the networks on BGR images of 8 bits, on the caller's thread.

    The files come from `directory`, or else from the user's cache, which `download` may fill.

    Raises:
        InputError: As `read_networks` does.
    """

    def __init__(self, directory: Path | None = None, download: bool = False) -> None:
        contents = read_networks(directory, download)
        from actrec_ros.pose.litert import LiteRtNetwork  # LiteRT is an optional dependency.

        ranges = json.loads(RANGES_FILE.read_text())
        self._networks = {
            name: LiteRtNetwork(
                content, OUTPUT_TENSORS[name], {row[0]: row[1:] for row in ranges.get(name, ())}
            )
            for name, content in contents.items()
        }
        self._person_anchors = _make_anchors([(28, 2), (14, 2), (7, 6)])
        self._palm_anchors = _make_anchors([(24, 2), (12, 6)])

    @property
    def has_hands(self) -> bool:
        """Whether `detect_palms` and `estimate_hand` are available."""
        return HAND_LANDMARKS in self._networks

    def warm_up(self) -> None:
        """Run each network once, as its first run is its slowest."""
        image = np.zeros((48, 64, 3), np.uint8)
        crop = Crop.from_image(image)
        self.detect_people(image)
        self.estimate_pose(image, crop)
        if self.has_hands:
            self.detect_palms(image, crop)
            self.estimate_hand(image, crop)

    def detect_people(
        self, image: ImageArray, region: Crop | None = None, min_score: float = 0.5
    ) -> list[CropDetection]:
        """Return the people in `region`, by default the whole image, by descending score."""
        region = region or Crop.from_image(image)
        offsets, logits = self._networks[PERSON_DETECTOR].run(make_detector_input(image, region))
        detections = _decode_detections(
            offsets / _PERSON_DETECTOR_PX, logits, self._person_anchors, min_score
        )
        # The first keypoint is the middle of the hips, and the second is above the head.
        return [
            CropDetection(Crop.from_body(*region.to_image(points[1:3])), score)
            for points, _, score in detections
        ]

    def estimate_pose(self, image: ImageArray, crop: Crop) -> BodyPose:
        """Return the pose of the person on whom `crop` is centred."""
        outputs, score, heat = self._networks[BODY_LANDMARKS].run(make_body_input(image, crop))
        rows = outputs.reshape(-1, 5)  # x, y, z, and logits of being visible and in the crop
        joints = rows[: len(JOINTS)]
        hips_and_top = rows[len(JOINTS) :][:2, :2]
        positions, peaks = _refine_positions(joints[:, :2], heat)
        points = crop.to_image(positions / _BODY_PX)
        is_inside = is_in_image(points, image)
        visibility = _apply_sigmoid(joints[:, 3:].min(axis=1))
        weights = (np.maximum(visibility, 0.1) * is_inside)[_MAIN_JOINTS]
        return BodyPose(
            points,
            (_VISIBILITY_WEIGHT * visibility + (1 - _VISIBILITY_WEIGHT) * peaks) * is_inside,
            float(score[0]),
            float(weights @ peaks[_MAIN_JOINTS] / max(weights.sum(), _MIN_FIT_JOINT_COUNT)),
            Crop.from_body(*crop.to_image(hips_and_top / _BODY_PX)),
        )

    def detect_palms(
        self, image: ImageArray, region: Crop, min_score: float = 0.5
    ) -> list[CropDetection]:
        """Return the crop of each hand in `region`, by descending score."""
        values = _extract_rgb(image, region, _PALM_DETECTOR_PX, cv2.BORDER_CONSTANT)
        offsets, logits = self._networks[PALM_DETECTOR].run(values)
        detections = []
        for points, size, score in _decode_detections(
            offsets / _PALM_DETECTOR_PX, logits, self._palm_anchors, min_score
        ):
            centre, wrist, _, middle_knuckle = region.to_image(points[:4])
            angle = Crop.from_body(wrist, middle_knuckle).angle
            palm = Crop(centre[0], centre[1], size * region.side, angle)
            x, y = palm.to_image(np.array([0.5, 0.0])).tolist()  # The fingers are above the palm.
            detections.append(CropDetection(Crop(x, y, _PALM_CROP_SCALE * palm.side, angle), score))
        return detections

    def estimate_hand(self, image: ImageArray, crop: Crop) -> HandPose:
        """Return the pose of the hand in `crop`, whose top must be towards the fingers."""
        values = _extract_rgb(image, crop, _HAND_PX, cv2.BORDER_REPLICATE)
        landmarks, score, handedness = self._networks[HAND_LANDMARKS].run(values)
        points = crop.to_image(landmarks.reshape(-1, 3)[:, :2] / _HAND_PX)
        return HandPose(points, float(score[0]), float(handedness[0]))


@cache
def load_shared_networks(directory: Path | None) -> PoseNetworks:
    """Return one `PoseNetworks` for the whole process, so that they are loaded only once."""
    return PoseNetworks(directory, download=True)


def make_detector_input(image: ImageArray, region: Crop) -> FloatArray:
    """Return `region` as the person detector's input: `(224, 224, 3)` RGB from -1 to 1."""
    return 2 * _extract_rgb(image, region, _PERSON_DETECTOR_PX, cv2.BORDER_CONSTANT) - 1


def make_body_input(image: ImageArray, crop: Crop) -> FloatArray:
    """Return `crop` as the body landmark network's input: `(256, 256, 3)` RGB from 0 to 1."""
    return _extract_rgb(image, crop, _BODY_PX, cv2.BORDER_REPLICATE)


def is_in_image(points: FloatArray, image: ImageArray) -> BoolArray:
    """Return which of the `(n, 2)` pixels `points` lie inside `image`."""
    return np.asarray(((points >= 0) & (points < image.shape[1::-1])).all(axis=1))


def _extract_rgb(image: ImageArray, crop: Crop, size: int, border: int) -> FloatArray:
    """Return `crop` as `(size, size, 3)` RGB from 0 to 1, gamma-corrected if it is dim."""
    rgb = cv2.cvtColor(crop.extract(image, size, border), cv2.COLOR_BGR2RGB)
    centre = rgb[size // 4 : -size // 4 : 4, size // 4 : -size // 4 : 4]
    brightness = float(centre.mean()) / 255
    if 0 < brightness < _MIN_BRIGHTNESS:
        gamma = max(math.log(_MIN_BRIGHTNESS) / math.log(brightness), _MIN_GAMMA)
        return np.asarray(cv2.LUT(rgb, np.linspace(0, 1, 256, dtype="f") ** gamma), np.float32)
    return np.multiply(rgb, np.float32(1 / 255), dtype=np.float32)


def _make_anchors(grids: Sequence[tuple[int, int]]) -> FloatArray:
    """Return `(n, 2)` anchor centres from 0 to 1, for grids of (cells a side, anchors a cell)."""
    return np.concatenate(
        [
            np.repeat((np.indices((size, size)).T.reshape(-1, 2) + 0.5) / size, anchor_count, 0)
            for size, anchor_count in grids
        ]
    )


def _decode_detections(
    offsets: FloatArray, logits: FloatArray, anchors: FloatArray, min_score: float
) -> Iterator[tuple[FloatArray, float, float]]:
    """Yield (box centre and keypoints, box side, score) after weighted non-maximum suppression.

    Each row of `offsets` holds a box's centre and size, then keypoints, as fractions of the input.
    """
    remaining = np.flatnonzero(logits[:, 0] >= math.log(min_score / (1 - min_score)))
    remaining = remaining[np.argsort(-logits[remaining, 0])]
    while len(remaining):
        pairs = offsets[remaining].reshape(len(remaining), -1, 2)
        sizes = np.abs(pairs[:, 1, 0])
        points = np.delete(pairs, 1, axis=1) + anchors[remaining, None]
        is_same = np.abs(points[:, 0] - points[0, 0]).max(axis=1) <= sizes[0] / 2
        scores = _apply_sigmoid(logits[remaining[is_same], 0])
        yield (
            np.average(points[is_same], axis=0, weights=scores),
            float(np.average(sizes[is_same], weights=scores)),
            float(scores[0]),
        )
        remaining = remaining[~is_same]


def _refine_positions(positions: FloatArray, heat: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each joint moved to the centroid of the heat about it, and the peak of that heat."""
    cells = np.floor(positions / _HEAT_CELL_PX).astype(int)[..., None] + _NEIGHBOUR_OFFSETS
    columns, rows = cells.clip(0, len(heat) - 1).swapaxes(0, 1)
    joints = np.arange(len(positions))[:, None, None]
    windows = _apply_sigmoid(heat[rows[:, :, None], columns[:, None], joints]) + 1e-9
    centroids = np.column_stack([(windows.sum(1) * columns).sum(1), (windows.sum(2) * rows).sum(1)])
    centroids *= _HEAT_CELL_PX / windows.sum(axis=(1, 2))[:, None]
    peaks = windows.max(axis=(1, 2))
    centroid_weights = np.clip(4 * peaks - 1, 0, 1)[:, None]
    return positions + centroid_weights * (centroids - positions), peaks


def _apply_sigmoid(logits: FloatArray) -> FloatArray:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, logits.dtype)
