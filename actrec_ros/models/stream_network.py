"""A causal network of dilated convolutions, which reads any number of people frame by frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from actrec_ros.core.events import Side
from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.classifiers.products import multiply_matrices
from actrec_ros.models.classifiers.stored_types import register_stored_type

RATE_HZ = 15.0
NORM_EPSILON = 1e-5
# Each action's outputs are its logit, its elapsed time, and a logit for each side.
OUTPUTS_PER_ACTION = 2 + len(Side)


class NetworkOutput(NamedTuple):
    """The network's outputs; every array starts with the axes `(people, frames)`."""

    action_logits: FloatArray  # (..., actions)
    elapsed_s: FloatArray  # (..., actions): the time since the occurrence began
    side_logits: FloatArray  # (..., actions, sides)
    posture_logits: FloatArray  # (..., postures)
    embedding: FloatArray  # (..., width)


@register_stored_type("stream")
@dataclass(frozen=True, eq=False)
class StreamNetwork:
    """The weights and the decision settings. The last row of each weight matrix is its bias.

    Attributes:
        action_names: `(actions,)` strings.
        dilations: `(blocks,)` frames between a block's three taps.
        input_weights: `(features + 1, width)`.
        mixing_weights: `(width + 1, width)`, after the input layer.
        temporal_weights: `(blocks, 3 * width + 1, width)`, oldest tap first.
        residual_weights: `(blocks, width + 1, width)`.
        output_weights: `(width + 1, actions * OUTPUTS_PER_ACTION + postures)`.
        thresholds: `(2, actions)` logits at which an event begins, for 2D and for 3D input.
        calibration: `(2, actions, 2)` slopes and offsets from a logit to the log odds of a hit.
    """

    action_names: NDArray[np.str_]
    dilations: IntArray
    input_weights: FloatArray
    mixing_weights: FloatArray
    temporal_weights: FloatArray
    residual_weights: FloatArray
    output_weights: FloatArray
    thresholds: FloatArray
    calibration: FloatArray

    @cached_property
    def actions(self) -> tuple[str, ...]:
        """The action of each output."""
        return tuple(self.action_names.tolist())

    @property
    def feature_count(self) -> int:
        """The length of one frame's input."""
        return len(self.input_weights) - 1

    def has_weights_of(self, other: "StreamNetwork") -> bool:
        """Return whether `other` is this network, perhaps loaded from another file."""
        return self is other or bool(np.array_equal(self.output_weights, other.output_weights))

    def create_history(self, person_count: int) -> FloatArray:
        """Return the `(person_count, taps, width)` state of people with no earlier frame."""
        shape = (person_count, 2 * int(self.dilations.sum()), self.mixing_weights.shape[1])
        return np.zeros(shape, np.float32)

    def run(self, features: FloatArray, history: FloatArray) -> NetworkOutput:
        """Read `(people, frames, feature_count)` features, and advance `history` past them."""
        person_count, frame_count, _ = features.shape
        layers = iter(self._layers)
        hidden = _apply_dense(features.reshape(-1, self.feature_count), next(layers))
        hidden = _apply_dense(np.maximum(hidden, 0), next(layers))
        width = hidden.shape[1]
        start = 0
        for dilation in self.dilations.tolist():
            past = history[:, start : start + 2 * dilation]
            start += 2 * dilation
            current = _normalize_rms(hidden).reshape(person_count, frame_count, width)
            sequence = np.concatenate([past, current], axis=1)
            past[:] = sequence[:, frame_count:]
            taps = [sequence[:, tap * dilation : tap * dilation + frame_count] for tap in range(3)]
            update = _apply_dense(np.concatenate(taps, axis=2).reshape(-1, 3 * width), next(layers))
            hidden += _apply_dense(np.maximum(update, 0), next(layers))
        embedding = _normalize_rms(hidden)
        outputs = _apply_dense(embedding, next(layers)).reshape(person_count, frame_count, -1)
        shape = (person_count, frame_count, len(self.actions), OUTPUTS_PER_ACTION)
        by_action = outputs[..., : -len(Posture)].reshape(shape)
        return NetworkOutput(
            by_action[..., 0],
            by_action[..., 1],
            by_action[..., 2:],
            outputs[..., -len(Posture) :],
            embedding.reshape(person_count, frame_count, width),
        )

    @cached_property
    def _layers(self) -> list[tuple[FloatArray, FloatArray]]:
        """Each layer's float32 weights and bias, in order of use."""
        matrices = [self.input_weights, self.mixing_weights]
        for block in zip(self.temporal_weights, self.residual_weights, strict=True):
            matrices += block
        matrices.append(self.output_weights)
        return [(matrix[:-1].astype("f4"), matrix[-1].astype("f4")) for matrix in matrices]


def _apply_dense(rows: FloatArray, layer: tuple[FloatArray, FloatArray]) -> FloatArray:
    weights, bias = layer
    result = multiply_matrices(rows, weights)
    result += bias
    return result


def _normalize_rms(rows: FloatArray) -> FloatArray:
    mean_squares = np.add.reduce(rows * rows, axis=1, keepdims=True) / rows.shape[1]
    normalized: FloatArray = rows / np.sqrt(mean_squares + NORM_EPSILON)
    return normalized
