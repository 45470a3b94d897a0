"""Lens models: the projection from a camera's optical frame to its image."""

from typing import NamedTuple, TypeVar

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray

FISHEYE = "equidistant"
COEFFICIENT_COUNTS = {"plumb_bob": (0, 4, 5), "rational_polynomial": (8,), FISHEYE: (4,)}

_MAX_PINHOLE_ANGLE_RAD = np.radians(85.0)
_MAX_FISHEYE_ANGLE_RAD = np.radians(110.0)

_CoordinateT = TypeVar("_CoordinateT", float, FloatArray)


class Lens(NamedTuple):
    """Intrinsics as scalars, which a numba kernel can take as an argument.

    `max_field` is how far off the optical axis the model is valid: an angle in radians for a
    fisheye, otherwise the tangent of that angle.
    """

    fisheye: bool
    max_field: float
    fx: float
    fy: float
    cx: float
    cy: float
    skew: float
    k1: float = 0.0
    k2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0
    k5: float = 0.0
    k6: float = 0.0
    p1: float = 0.0
    p2: float = 0.0


def make_lens(matrix: FloatArray, model: str, coefficients: FloatArray) -> Lens:
    """Return the lens of a `(3, 3)` camera matrix and `CameraInfo`'s distortion model."""
    is_fisheye = model == FISHEYE
    term_names = "k1 k2 k3 k4" if is_fisheye else "k1 k2 p1 p2 k3 k4 k5 k6"
    terms = dict(zip(term_names.split(), coefficients.tolist(), strict=False))
    (fx, skew, cx), (_, fy, cy), _ = matrix.tolist()

    # Beyond its first maximum, a fitted polynomial would project outside points into the image.
    angles = np.linspace(
        0.0, _MAX_FISHEYE_ANGLE_RAD if is_fisheye else _MAX_PINHOLE_ANGLE_RAD, 2000
    )
    radial_lens = Lens(is_fisheye, np.inf, 1.0, 1.0, 0.0, 0.0, 0.0, **terms)._replace(
        p1=0.0, p2=0.0
    )
    with np.errstate(all="ignore"):
        radii = project_to_pixel(radial_lens, np.sin(angles), 0.0 * angles, np.cos(angles))[0]
        max_angle = angles[np.argmin(np.append(np.diff(radii) > 0, False))]
    max_field = float(max_angle if is_fisheye else np.tan(max_angle))
    return Lens(is_fisheye, max_field, fx, fy, cx, cy, skew, **terms)


def project_to_pixel(
    lens: Lens, x: _CoordinateT, y: _CoordinateT, z: _CoordinateT
) -> tuple[_CoordinateT, _CoordinateT, BoolArray]:
    """Return the column and row of optical-frame points, and whether the model is valid there.

    `x`, `y` and `z` are scalars, or arrays of one shape; the results have that shape.
    """
    if lens.fisheye:
        radius = np.sqrt(x * x + y * y) + 1e-12
        angle = np.arctan2(radius, z)
        r2 = angle * angle
        gain = 1.0 + r2 * (lens.k1 + r2 * (lens.k2 + r2 * (lens.k3 + r2 * lens.k4)))
        right = x * angle * gain / radius
        down = y * angle * gain / radius
        is_valid = angle < lens.max_field
    else:
        inverse_depth = 1.0 / (np.abs(z) + 1e-12)
        u = x * inverse_depth
        v = y * inverse_depth
        r2 = u * u + v * v
        gain = 1.0 + r2 * (lens.k1 + r2 * (lens.k2 + r2 * lens.k3))
        gain = gain / (1.0 + r2 * (lens.k4 + r2 * (lens.k5 + r2 * lens.k6)))
        right = u * gain + 2.0 * lens.p1 * u * v + lens.p2 * (r2 + 2.0 * u * u)
        down = v * gain + 2.0 * lens.p2 * u * v + lens.p1 * (r2 + 2.0 * v * v)
        is_valid = (z > 1e-9) & (r2 < lens.max_field * lens.max_field)
    return lens.fx * right + lens.skew * down + lens.cx, lens.fy * down + lens.cy, is_valid
