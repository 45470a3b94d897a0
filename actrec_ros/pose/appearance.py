"""The colours of a person's clothes and hair, which tell people apart."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.core.association import associate
from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.pose.bodies import ANKLES, EARS, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS
from actrec_ros.pose.networks import JOINTS, BodyPose, is_in_image

_SAMPLE_COUNT = 16  # for each body part
_RETENTION_S = 60.0
_MAX_DEPARTED_COUNT = 64
_MAX_DISTANCE = 0.9
_MIN_OTHER_DISTANCE = 1.0
_MIN_MARGIN = 0.15  # by which the best match must beat the next
_HIDDEN_PENALTY = 0.25  # as more people share a shirt than a whole outfit
_MAX_WEIGHT = 30.0  # in poses, after which older colours are gradually forgotten


def _make_samples(
    start: list[int], end: list[int], span: tuple[float, float], inset: float = 0.0
) -> FloatArray:
    """Return `(16, 33)` joint weights of points along `span` from the pair `start` to `end`."""
    fractions = np.linspace(*span, _SAMPLE_COUNT // 2)
    across = np.array([[1 - inset, inset], [inset, 1 - inset]])
    weights = np.zeros((_SAMPLE_COUNT, len(JOINTS)))
    weights[:, start + end] = np.kron(np.column_stack([1 - fractions, fractions]), across)
    return weights


_TRUNK = _make_samples(SHOULDERS, HIPS, (0.2, 0.8), 0.25)
_THIGHS = _make_samples(HIPS, KNEES, (0.2, 0.8))
_CLOTHES = np.stack([_TRUNK, _THIGHS])
# The parts that identify a person, and how much each counts.
_PARTS = np.stack(
    [
        _make_samples(SHOULDERS, HIPS, (0.05, 0.35), 0.2),
        _make_samples(SHOULDERS, HIPS, (0.45, 0.8), 0.3),
        _make_samples(SHOULDERS, ELBOWS, (0.1, 0.6)),
        _make_samples(ELBOWS, WRISTS, (0.1, 0.6)),
        _THIGHS,
        _make_samples(KNEES, ANKLES, (0.2, 0.7)),
        _make_samples(EARS, SHOULDERS, (-0.55, -0.35), 0.35),  # the hair
    ]
)
_PART_WEIGHTS = np.array([1.0, 1.0, 0.7, 0.5, 1.0, 0.7, 0.4])
_LAB_SCALES = np.array([20.0, 6.0, 6.0])  # the typical spread of one person, in 8-bit CIELAB
# Brighter light scales all of a person's colours away from this point, by one gain.
_LAB_BLACK = np.array([-41.0, 128.0, 128.0])
_LOG_GAINS = np.linspace(-0.6, 0.6, 25)
_GAIN_PENALTY = 0.4
_CHROMA_SCALE = 30.0  # A saturated colour varies more with the light.


def sample_clothes(pose: BodyPose, image: ImageArray) -> FloatArray:
    """Return the BGR colours of the top and the trousers of `pose`, `(2, 3)` from 0 to 1."""
    return _average_samples(_sample_pixels(_CLOTHES @ pose.points, image)) / 255


class Appearance:
    """A running mean of the CIELAB colour of each body part, over the poses that show it."""

    def __init__(self) -> None:
        self._colours = np.zeros((len(_PARTS), 3))
        self._weights = np.zeros(len(_PARTS))

    def add_pose(self, pose: BodyPose, image: ImageArray) -> None:
        """Add the colours under `pose` in the BGR `image`."""
        points = _PARTS @ pose.points
        is_inside = is_in_image(points.reshape(-1, 2), image).reshape(len(_PARTS), -1)
        confidences = (np.abs(_PARTS) @ pose.confidences).mean(axis=1)
        weights = (is_inside.mean(axis=1) > 0.9) * (confidences > 0.5)
        samples = np.asarray(cv2.cvtColor(_sample_pixels(points, image), cv2.COLOR_BGR2Lab), "B")
        self._weights = np.minimum(self._weights + weights, _MAX_WEIGHT)
        rates = weights / np.maximum(self._weights, 1)
        self._colours += rates[:, None] * (_average_samples(samples) - self._colours)

    def is_other_person(self, pose: BodyPose, image: ImageArray) -> bool:
        """Return whether the colours under `pose` in `image` fail to match a known appearance."""
        other = Appearance()
        other.add_pose(pose, image)
        return bool(self._weights[:2].any()) and self.compute_distance(other) > _MIN_OTHER_DISTANCE

    def compute_distance(self, other: "Appearance") -> float:
        """Return the dissimilarity to `other`; infinity if no part of the trunk is seen in both."""
        weights = _PART_WEIGHTS * (self._weights > 0) * (other._weights > 0)
        if not weights[:2].any():
            return math.inf
        gains = np.exp(_LOG_GAINS / 2)[:, None, None]
        differences = gains * (self._colours - _LAB_BLACK) - (other._colours - _LAB_BLACK) / gains
        chromas = np.linalg.norm(((self._colours + other._colours) / 2 - _LAB_BLACK)[:, 1:], axis=1)
        differences[..., 1:] /= 1 + chromas[:, None] / _CHROMA_SCALE
        distances = np.linalg.norm(differences / _LAB_SCALES, axis=2) @ weights / weights.sum()
        distances += _GAIN_PENALTY * np.abs(_LOG_GAINS)
        hidden_fraction = 1 - weights.sum() / _PART_WEIGHTS.sum()
        return float(distances.min() + _HIDDEN_PENALTY * hidden_fraction)


class _DepartedPerson(NamedTuple):
    id: str
    appearance: Appearance
    time: float


class AppearanceGallery:
    """The people who left during the last minute. It is kept in memory only."""

    def __init__(self) -> None:
        self._departed: list[_DepartedPerson] = []

    def __len__(self) -> int:
        return len(self._departed)

    def add_person(self, person_id: str, appearance: Appearance, time: float) -> None:
        """Remember someone who was last seen at `time`."""
        self._departed.append(_DepartedPerson(person_id, appearance, time))
        del self._departed[:-_MAX_DEPARTED_COUNT]

    def expire_people(self, time: float) -> None:
        """Forget those who left more than `_RETENTION_S` before `time`."""
        self._departed = [person for person in self._departed if time - person.time <= _RETENTION_S]

    def pop_matches(self, appearances: list[Appearance]) -> dict[int, str]:
        """Remove and return the id that each of `appearances` clearly matches, by its index."""
        distances = np.array(
            [
                [appearance.compute_distance(person.appearance) for person in self._departed]
                for appearance in appearances
            ]
        )
        matches = {
            row: self._departed[column].id
            for row, column in associate(distances, _MAX_DISTANCE)
            if np.count_nonzero(distances[row] < distances[row, column] + _MIN_MARGIN) == 1
        }
        self._departed = [person for person in self._departed if person.id not in matches.values()]
        return matches


def _sample_pixels(points: FloatArray, image: ImageArray) -> ImageArray:
    height, width = image.shape[:2]
    pixels = points.astype(int)
    rows = pixels[..., 1].clip(0, height - 1)
    columns = pixels[..., 0].clip(0, width - 1)
    return np.asarray(image[rows, columns], np.uint8)


def _average_samples(samples: ImageArray) -> FloatArray:
    """Return the interquartile mean of `(parts, 16, 3)` colours, as `(parts, 3)`."""
    return np.asarray(np.sort(samples, axis=1)[:, 4:12].sum(axis=1) / 8, float)
