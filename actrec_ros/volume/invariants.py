"""Five moments of a volume, invariant to translation, scale and rotation (Lo and Don, 1989)."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray


def compute_invariant_moments(points: FloatArray, masses: FloatArray) -> FloatArray:
    """Return the `(5,)` invariants of `(n, 3)` points with `(n,)` masses (value times volume).

    They are the trace, the sum of principal minors and the determinant of the second-order tensor,
    and the squared norms of the third-order tensor and of its contraction.
    """
    total_mass = masses.sum()
    if not total_mass > 0:
        return np.zeros(5)
    weights = masses / total_mass
    offsets = (points - weights @ points) / np.cbrt(total_mass)
    weighted_offsets = offsets.T * weights
    second_order = weighted_offsets @ offsets
    third_order = np.array([(weighted_offsets * component) @ offsets for component in offsets.T])
    trace = np.trace(second_order)
    return np.array(
        [
            trace,
            (trace**2 - np.sum(second_order**2)) / 2,
            np.linalg.det(second_order),
            np.sum(third_order**2),
            np.sum(np.trace(third_order) ** 2),
        ]
    )
