"""Gaussian kernels about a sample of the training descriptors (the Nystrom method)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.classifiers.base import Classifier
from actrec_ros.models.classifiers.products import multiply_matrices
from actrec_ros.models.classifiers.stored_types import register_stored_type

RANK = 256
CENTRE_COUNT = 2400
SHARPNESS = 0.7  # the kernel of two orthogonal descriptors is exp(-SHARPNESS)
_CHUNK_SIZE = 1024


@register_stored_type("landmarks")
@dataclass(frozen=True)
class Landmarks:
    """Descriptors are centred on `mean`, multiplied by `gain` and scaled to the length `radius`.

    The `(centres, rank)` `centres` are coordinates in the `(size, rank)` `basis`, which keeps
    scoring cheap.
    """

    mean: FloatArray
    gain: FloatArray
    basis: FloatArray
    centres: FloatArray
    radius: FloatArray

    @cached_property
    def _offsets(self) -> FloatArray:
        return np.asarray(-0.5 * ((self.centres**2).sum(axis=1) + self.radius**2))

    @cached_property
    def _contiguous_basis(self) -> FloatArray:
        return np.ascontiguousarray(self.basis)

    @cached_property
    def _centre_columns(self) -> FloatArray:
        return np.ascontiguousarray(self.centres.T)

    def normalize(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, size)` directions from the mean, so that amplitude counts less."""
        return _normalize(X, self.mean, self.gain, self.radius)

    def compute_kernel(self, X: FloatArray, weights: FloatArray | None = None) -> FloatArray:
        """Return `(descriptors, centres)` kernel values, or their product with `weights`."""
        column_count = len(self.centres) if weights is None else weights.shape[1]
        result = np.empty((len(X), column_count), np.float32)
        for first in range(0, len(X), _CHUNK_SIZE):
            rows = slice(first, first + _CHUNK_SIZE)
            coordinates = multiply_matrices(self.normalize(X[rows]), self._contiguous_basis)
            values = multiply_matrices(coordinates, self._centre_columns)
            np.exp(np.add(values, self._offsets, out=values), out=values)
            result[rows] = values if weights is None else values @ weights
        return result


class LandmarkClassifier(Classifier):
    """The part of a `Classifier` that follows from its `landmarks`."""

    landmarks: Landmarks

    @property
    def size(self) -> int:
        """The length of the descriptors that it reads."""
        return len(self.landmarks.mean)

    def get_prototypes(self) -> FloatArray:
        """Return the centres as `(centres, size)` descriptors."""
        landmarks = self.landmarks
        return landmarks.centres @ landmarks.basis.T / landmarks.gain + landmarks.mean

    def project(self, X: FloatArray) -> FloatArray:
        """Return the descriptors with each column multiplied by its gain."""
        return X * self.landmarks.gain

    def get_explained_variance(self, X: FloatArray) -> tuple[FloatArray, int] | None:
        """Return the fraction of the variance of `X` along each basis vector; None if it is 0."""
        scaled = np.nan_to_num(self.project(X - self.landmarks.mean))
        if not scaled.any():
            return None
        variances = ((scaled @ self.landmarks.basis) ** 2).sum(axis=0)
        return np.sort(variances)[::-1] / (scaled**2).sum(), len(variances)


def fit_landmarks(
    X: FloatArray,
    relevance: FloatArray | float = 1.0,
    reference: FloatArray | None = None,
    rank: int = RANK,
) -> Landmarks:
    """Return landmarks whose centres are the `(centres, size)` descriptors `X`.

    The mean and the variance are those of `reference`, by default `X`. `relevance` multiplies the
    gain of each column.
    """
    reference = X if reference is None else reference
    mean = reference.mean(axis=0)
    variance = reference.var(axis=0)
    gain = relevance * (variance + 0.2 * variance.mean() + 1e-12) ** -0.1
    # At this scale the prototypes have the same spread as the descriptors.
    gain *= np.sqrt(SHARPNESS / ((variance * gain**2).sum() + 1e-12))
    radius = np.array(SHARPNESS**0.5, np.float32)
    directions = _normalize(X, mean, gain, radius)
    basis = round_to_float16(compute_principal_axes(directions, rank))
    return Landmarks(mean, gain, basis, round_to_float16(directions @ basis), radius)


def _normalize(X: FloatArray, mean: FloatArray, gain: FloatArray, radius: FloatArray) -> FloatArray:
    scaled = X - mean
    scaled *= gain
    scaled *= radius / np.sqrt(np.einsum("ij,ij->i", scaled, scaled) + 1e-20)[:, None]
    return scaled


def round_to_float16(values: FloatArray) -> FloatArray:
    """Return float32 values with the precision of float16, which halves the compressed file."""
    return values.astype(np.float16).astype(np.float32)


def sample_indices(importance: FloatArray, count: int, random: np.random.Generator) -> IntArray:
    """Return up to `count` sorted indices, drawn without replacement by `importance`."""
    probabilities = importance / importance.sum()
    count = min(count, len(importance))
    return np.sort(random.choice(len(importance), count, replace=False, p=probabilities))


def compute_principal_axes(rows: FloatArray, rank: int) -> FloatArray:
    """Return up to `rank` orthonormal `(size, axes)` columns that best span the uncentred rows."""
    from sklearn.utils.extmath import randomized_svd

    _, singular_values, axes = randomized_svd(
        rows, min(rank, *rows.shape), n_iter=1, power_iteration_normalizer="none", random_state=0
    )
    return np.ascontiguousarray(axes[singular_values**2 > 1e-6 * len(rows)].T, np.float32)
