"""The association step that every tracker uses to match detections to known people."""

import numpy as np
from numpy.typing import ArrayLike


def associate(costs: ArrayLike, max_cost: float = np.inf) -> list[tuple[int, int]]:
    """Return the one-to-one `(row, column)` pairs of a 2D cost matrix, ordered by row.

    A pair is allowed if its cost is finite and at most `max_cost`. With a finite `max_cost`, the
    result maximizes the sum of `max_cost - cost`, so one close pair can outweigh two distant ones.
    Otherwise it has as many pairs as possible, at the minimum total cost.
    """
    matrix = np.asarray(costs, np.float64)
    if not matrix.size:
        return []
    is_allowed = np.isfinite(matrix) & (matrix <= max_cost)
    rows, columns = (indices.tolist() for indices in np.nonzero(is_allowed))
    if len(set(rows)) == len(set(columns)) == len(rows):  # No two allowed pairs compete.
        return list(zip(rows, columns, strict=True))

    from scipy.optimize import linear_sum_assignment  # Its import takes 0.3 s.

    if np.isinf(max_cost):
        allowed_costs = matrix[is_allowed]
        max_cost = allowed_costs.max() + (np.ptp(allowed_costs) + 1) * min(matrix.shape)
    solution = linear_sum_assignment(np.where(is_allowed, matrix, np.nextafter(max_cost, np.inf)))
    return [
        (int(row), int(column)) for row, column in np.transpose(solution) if is_allowed[row, column]
    ]
