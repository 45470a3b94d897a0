"""The solver for the weights of a kernel classifier."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray

RIDGE = 0.2
_MAX_STEPS = 12
_MAX_COLUMN_STEPS = 600  # steps times classes
_JITTER = 1e-3  # two centres may coincide
_CHUNK_SIZE = 2048


def solve(
    kernel_values: FloatArray,
    centres: FloatArray,
    targets: FloatArray,
    importance: FloatArray,
    one_sided: bool = True,
) -> FloatArray:
    """Return `(centres, classes)` weights that minimise the weighted squared error.

    Args:
        kernel_values: `(examples, centres)`.
        centres: `(centres, rank)`, for the regularisation term.
        targets: `(examples, classes)`.
        importance: The `(examples,)` sample weights.
        one_sided: A negative score has no loss where the target is 0, which leaves the weights
            free for the classes that are hard to separate.
    """
    from scipy.linalg import cho_factor, cho_solve

    offsets = -0.5 * (centres**2).sum(axis=1)
    penalty = np.float32(RIDGE) * np.exp(centres @ centres.T + offsets + offsets[:, None])
    sample_weights = importance.astype(np.float32)[:, None]
    # The Gram matrix needs float64, but its centred part is small enough for float32 products.
    mean = sample_weights[:, 0] @ kernel_values / sample_weights.sum()
    system = penalty + _JITTER * np.eye(len(centres))
    system += np.outer(mean, importance.sum() * mean.astype(float))
    for first in range(0, len(targets), _CHUNK_SIZE):
        rows = slice(first, first + _CHUNK_SIZE)
        scaled = (kernel_values[rows] - mean) * np.sqrt(sample_weights[rows])
        system += scaled.T @ scaled
    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)[0].astype(np.float32)
    targets = targets.astype(np.float32)
    floor = np.where((targets == 0) & one_sided, np.float32(0), np.float32(-np.inf))
    weights = np.zeros((len(centres), targets.shape[1]), np.float32)
    previous = weights
    step_count = min(_MAX_STEPS, _MAX_COLUMN_STEPS // max(targets.shape[1], 1)) if one_sided else 2
    # Newton steps with momentum on the two-sided loss, which is an upper bound of the one-sided.
    for step in range(step_count):
        lookahead = weights + max(step - 1, 0) / (step + 2) * (weights - previous)
        errors = (targets - np.maximum(kernel_values @ lookahead, floor)) * sample_weights
        descent = kernel_values.T @ errors - penalty @ lookahead
        previous = weights
        weights = lookahead + cho_solve((factor, False), descent, check_finite=False)
    return np.ascontiguousarray(weights, np.float32)
