"""Whitening by the within-class covariance, which reduces differences between people."""

from dataclasses import dataclass

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.classifiers.stored_types import register_stored_type

_RANK = 48
_VARIANCE_FLOOR = 2.0  # times the mean variance; a direction with less is almost unchanged


@register_stored_type("whitening")
@dataclass(frozen=True)
class Whitening:
    """Shrinks each part of a descriptor along its `(parts, part_size, rank)` orthogonal `axes`.

    An axis's squared length is the fraction that is removed. Each part is then multiplied by its
    element of the `(parts,)` `weights`.
    """

    axes: FloatArray
    weights: FloatArray

    @classmethod
    def create_identity(cls, size: int, part_size: int) -> "Whitening":
        """Return the whitening that changes nothing."""
        part_count = size // part_size
        axes = np.zeros((part_count, part_size, 0), np.float32)
        return cls(axes, np.ones(part_count, np.float32))

    @classmethod
    def fit(cls, residuals: FloatArray, part_size: int) -> "Whitening":
        """Fit to the `(examples, size)` differences between examples and their class means."""
        from sklearn.decomposition import PCA

        parts = residuals.reshape(len(residuals), -1, part_size).swapaxes(0, 1).astype(float)
        floor = _VARIANCE_FLOOR * parts.var(axis=1).mean()
        axes = []
        for part in parts:
            components = PCA(min(_RANK, *part.shape), svd_solver="full").fit(part)
            retained = (1 + components.explained_variance_ / floor) ** -0.5
            axes.append(components.components_.T * np.sqrt(1 - retained))
        return cls(np.array(axes, np.float32), np.ones(len(parts), np.float32))

    def truncate(self, size: int) -> "Whitening":
        """Return the whitening of the first `size` columns."""
        part_count = size // self.axes.shape[1]
        return Whitening(self.axes[:part_count], self.weights[:part_count])

    def apply(self, X: FloatArray) -> FloatArray:
        """Return the whitened `(descriptors, size)` descriptors."""
        return self._transform(X, -self.axes, self.weights)

    def undo(self, X: FloatArray) -> FloatArray:
        """Return the `(descriptors, size)` descriptors for which `apply` gives `X`."""
        retained = 1 - (self.axes**2).sum(axis=1, keepdims=True)
        return self._transform(X, self.axes / retained, 1 / self.weights)

    def _transform(self, X: FloatArray, steps: FloatArray, weights: FloatArray) -> FloatArray:
        parts = X.reshape(len(X), *self.axes.shape[:2]).swapaxes(0, 1)
        transformed = (parts + parts @ steps @ self.axes.swapaxes(1, 2)) * weights[:, None, None]
        return np.asarray(transformed.swapaxes(0, 1).reshape(X.shape))
