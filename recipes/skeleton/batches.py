"""The skeleton network's batches: sampled clips, through random sensors, as features."""

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray
from actrec_ros.skeleton.stream_features import (
    POSITIONS,
    VIEW_DTYPE,
    compute_stream_features,
    create_feature_states,
)
from recipes.sequences import SequenceSampler
from recipes.skeleton.clips import ANKLES, ELBOWS, KNEES, WRISTS
from recipes.skeleton.sensors import simulate_sensors
from recipes.skeleton.sources import SHARES, Groups
from recipes.targets import Batch

_AUXILIARY_COLUMNS = (
    POSITIONS + np.r_[3 * ELBOWS.start : 3 * WRISTS.stop, 3 * KNEES.start : 3 * ANKLES.stop]
)
_AUXILIARY_LAGS = (0, 4, 9)  # frames


def _compute_features(points: FloatArray, up: FloatArray, is_2d: BoolArray) -> FloatArray:
    views = np.zeros(len(points), VIEW_DTYPE)
    views["up"] = up
    views["is_2d"] = is_2d
    return compute_stream_features(points, views, create_feature_states(len(points)))


class SkeletonBatches:
    """Makes a seeded batch for each step. `residuals` are a real tracker's jitter."""

    def __init__(
        self,
        groups: Groups,
        residuals: FloatArray,
        batch_size: int,
        frame_count: int,
        fraction_2d: float = 0.5,
    ) -> None:
        groups = {name: group for name, group in groups.items() if group}
        self._sampler = SequenceSampler(groups, SHARES)
        self._is_image = np.array([clip.is_2d for group in groups.values() for clip in group])
        self._residuals = residuals
        self._fraction_2d = fraction_2d
        self._shape = (batch_size, frame_count)

    def make_batch(self, step: int) -> Batch:
        """Return the batch of a step. Its auxiliary targets are the limbs' true 3D positions."""
        random = np.random.default_rng(step)
        points, labels, clips = self._sampler.sample(*self._shape, random)
        is_image = self._is_image[clips]
        with np.errstate(invalid="ignore"):
            sensed = simulate_sensors(
                points, labels, is_image, self._residuals, self._fraction_2d, random
            )
        features = _compute_features(sensed.points, sensed.up, sensed.is_2d)
        up = np.tile(np.float32([0, 0, 1]), (len(points), 1))
        limbs = _compute_features(sensed.clean_points, up, np.zeros(len(points), bool))[
            ..., _AUXILIARY_COLUMNS
        ]
        limbs[is_image] = np.nan
        frames = np.arange(self._shape[1])
        auxiliary = np.concatenate(
            [limbs[:, (frames - lag).clip(min=0)] for lag in _AUXILIARY_LAGS], axis=2
        )
        return Batch(
            features,
            labels["targets"],
            labels["sides"],
            labels["elapsed_s"],
            labels["posture"],
            auxiliary,
        )
