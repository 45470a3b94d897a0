"""3D vectors as tuples, which kernels keep in registers; array slices are reference-counted."""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]
NAN_VECTOR: Vector = (np.nan, np.nan, np.nan)


def to_vector(values: Sequence[float] | FloatArray) -> Vector:
    """Return three numbers as a `Vector`; this is the one function here that is no kernel."""
    return float(values[0]), float(values[1]), float(values[2])


@njit(cache=True)
def get_vector(array: FloatArray, row: int, column: int) -> Vector:
    """Return one vector of a `(rows, columns, 3)` array."""
    return (
        np.float64(array[row, column, 0]),
        np.float64(array[row, column, 1]),
        np.float64(array[row, column, 2]),
    )


@njit(cache=True)
def get_row_vector(array: FloatArray, row: int) -> Vector:
    """Return one vector of a `(rows, 3)` array."""
    return np.float64(array[row, 0]), np.float64(array[row, 1]), np.float64(array[row, 2])


@njit(cache=True)
def set_vector(array: FloatArray, row: int, column: int, vector: Vector) -> None:
    """Set one vector of a `(rows, columns, 3)` array."""
    array[row, column, 0] = vector[0]
    array[row, column, 1] = vector[1]
    array[row, column, 2] = vector[2]


@njit(cache=True)
def set_row_vector(array: FloatArray, row: int, vector: Vector) -> None:
    """Set one vector of a `(rows, 3)` array."""
    array[row, 0] = vector[0]
    array[row, 1] = vector[1]
    array[row, 2] = vector[2]


@njit(cache=True)
def scale_vector(factor: float, vector: Vector) -> Vector:
    """Return `factor * vector`."""
    return factor * vector[0], factor * vector[1], factor * vector[2]


@njit(cache=True)
def add(first: Vector, second: Vector) -> Vector:
    """Return `first + second`."""
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@njit(cache=True)
def subtract(first: Vector, second: Vector) -> Vector:
    """Return `first - second`."""
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


@njit(cache=True)
def combine_linear(
    first_weight: float, first: Vector, second_weight: float, second: Vector
) -> Vector:
    """Return `first_weight * first + second_weight * second`."""
    return add(scale_vector(first_weight, first), scale_vector(second_weight, second))


@njit(cache=True)
def dot(first: Vector, second: Vector) -> float:
    """Return the dot product."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@njit(cache=True)
def cross(first: Vector, second: Vector) -> Vector:
    """Return the cross product: twice the oriented area of the triangle that the two span."""
    return (
        first[1] * second[2] - first[2] * second[1],
        first[2] * second[0] - first[0] * second[2],
        first[0] * second[1] - first[1] * second[0],
    )


@njit(cache=True)
def norm(vector: Vector) -> float:
    """Return the Euclidean length."""
    return float(np.sqrt(dot(vector, vector)))


@njit(cache=True)
def normalize(vector: Vector) -> Vector:
    """Return the unit vector along `vector`; NaN if its length is zero."""
    length = norm(vector)
    return scale_vector(1 / length if length else np.nan, vector)


@njit(cache=True)
def project_horizontal(vector: Vector, up: Vector) -> Vector:
    """Return the component of `vector` that is perpendicular to the unit vector `up`."""
    return combine_linear(1.0, vector, -dot(vector, up), up)


@njit(cache=True)
def project_onto_axes(axes: Axes, vector: Vector) -> Vector:
    """Return the components of `vector` along three orthonormal `axes`."""
    return dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector)


@njit(cache=True)
def compute_height_above(top: Vector, bottom: Vector, up: Vector) -> float:
    """Return how far `top` is above `bottom`, along the unit vector `up`."""
    return dot(subtract(top, bottom), up)
