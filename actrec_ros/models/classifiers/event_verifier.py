"""The verifier through which corrections and taught gestures overrule a model's detectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from actrec_ros.core.states import Detection
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, Track
from actrec_ros.models.classifiers.kernel_ridge import KernelRidge
from actrec_ros.models.classifiers.stored_types import register_stored_type
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.verifier import EventContext

WINDOW_LENGTHS_S = np.array([1.0, 1.6, 2.5])


@register_stored_type("event_verifier")
@dataclass(frozen=True)
class EventVerifier:
    """Holds a detection back while its motion is more like taught motion than like its action.

    A true action that only begins like taught motion is published once the two differ.

    Attributes:
        actions: The `(columns,)` actions that it checks.
        kernels: Score near 1 for taught motion, and near 0 for true examples of a column's action.
        thresholds: The `(columns,)` scores from which a detection is held back.
        costs: The `(columns,)` cross-validated fractions of true examples that are never published.
            For `fall`, it is the resemblance of the rejected events to true falls if that is high.
    """

    actions: NDArray[np.str_]
    whitening: Whitening
    kernels: KernelRidge
    thresholds: FloatArray
    costs: FloatArray

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {action: column for column, action in enumerate(self.actions.tolist())}

    def get_costs(self) -> dict[str, float]:
        """Return `costs` by action."""
        return dict(zip(self._columns, self.costs.tolist(), strict=True))

    def verify(self, detection: Detection, context: EventContext) -> Detection | None:
        """Return `detection`, or None to hold it back at this tick."""
        column = self._columns.get(detection.action)
        if column is None:
            return detection
        descriptors = describe_ticks(context.features, context.history, np.array([context.time]))[0]
        # A part that is out of view gets the mean, so it is no evidence either way.
        mean = self.whitening.undo(self.kernels.landmarks.mean[None])
        X = self.whitening.apply(np.where(np.isnan(descriptors), mean, descriptors))
        score = self.kernels.decision_function(X)[:, column].mean()
        return None if score >= self.thresholds[column] else detection


def describe_ticks(features: Features, track: Track, times: FloatArray) -> FloatArray:
    """Return the `(times, window lengths, size)` descriptors of the windows that end at `times`."""
    ends = times.repeat(len(WINDOW_LENGTHS_S))
    starts = np.maximum(ends - np.tile(WINDOW_LENGTHS_S, len(times)), track.times[0])
    descriptors = features.describe(track, np.column_stack([starts, ends]))
    return descriptors.reshape(len(times), len(WINDOW_LENGTHS_S), features.size)
