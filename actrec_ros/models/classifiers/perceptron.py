"""A multilayer perceptron on window descriptors, which stored skeleton models may hold."""

from dataclasses import dataclass, replace

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.classifiers.landmarks import LandmarkClassifier, Landmarks
from actrec_ros.models.classifiers.products import multiply_matrices
from actrec_ros.models.classifiers.stored_types import register_stored_type


@register_stored_type("network")
@dataclass(frozen=True)
class Perceptron(LandmarkClassifier):
    """Three dense layers on the landmarks' normalisation. Each layer's last row is its bias."""

    landmarks: Landmarks
    first: FloatArray
    second: FloatArray
    last: FloatArray

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, classes)` scores."""
        hidden = self.landmarks.normalize(X)
        for layer in (self.first, self.second):
            hidden = np.maximum(multiply_matrices(hidden, layer[:-1]) + layer[-1], 0)
        return compute_sigmoid(hidden @ self.last[:-1] + self.last[-1])

    def remove_class(self, class_index: int) -> "Perceptron":
        """Return a classifier that treats this class as background."""
        return replace(self, last=np.delete(self.last, class_index, axis=1))


def compute_sigmoid(log_odds: FloatArray) -> FloatArray:
    """Return the logistic function of `log_odds`, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
