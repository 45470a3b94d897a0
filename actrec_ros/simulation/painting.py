"""Rasterising capsules, fast enough to render hours of training footage."""

import cv2
import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.geometry.rig import Camera

_TILE_M = 0.5


def project_spheres(camera: Camera, centres: FloatArray, radii_m: FloatArray) -> FloatArray:
    """Return the `(..., 3)` column, row and radius in pixels of spheres; NaN outside the lens."""
    view_rays = centres - camera.position
    across = np.cross(view_rays, camera.rotation[:, 1])
    pixels, is_valid = camera.project(centres)
    radii_px = np.zeros(is_valid.shape)
    for direction in (across, np.cross(view_rays, across)):
        step = direction * (radii_m / np.linalg.norm(direction, axis=-1).clip(1e-9))[..., None]
        rim, is_rim_valid = camera.project(centres + step)
        radii_px += np.linalg.norm(rim - pixels, axis=-1) / 2
        is_valid &= is_rim_valid
    is_valid &= (np.abs(pixels).max(axis=-1) < 4 * camera.width) & (radii_px < camera.width)
    return np.where(
        is_valid[..., None], np.concatenate([pixels, np.expand_dims(radii_px, -1)], -1), np.nan
    )


@njit(cache=True)
def draw_capsules(image: ImageArray, capsules: FloatArray, colours: ImageArray) -> None:
    """Draw `(n, 2, 3)` projected capsules in order, in `(n, channels)` colours, on `image`."""
    height, width, channels = image.shape
    samples = image.reshape(-1)
    lefts = np.empty(height)
    rights = np.empty(height)
    for index in range(len(capsules)):
        (x0, y0, r0) = capsules[index, 0]
        (x1, y1, r1) = capsules[index, 1]
        if not min(r0, r1) > 0 or np.isnan(r0 + r1):
            continue
        top = max(int(np.ceil(min(y0 - r0, y1 - r1))), 0)
        bottom = max(min(int(max(y0 + r0, y1 + r1)) + 1, height), top)
        lefts[top:bottom] = width
        rights[top:bottom] = -1.0
        # A capsule is convex, so each row is filled between the extremes of its discs.
        steps = 1 + int(np.hypot(x1 - x0, y1 - y0) / max(0.6 * min(r0, r1), 1.0))
        for step in range(steps + 1):
            fraction = step / steps
            x = x0 + fraction * (x1 - x0)
            y = y0 + fraction * (y1 - y0)
            r = r0 + fraction * (r1 - r0)
            for row in range(max(int(np.ceil(y - r)), top), min(int(y + r) + 1, bottom)):
                half_width = np.sqrt(max(r * r - (row - y) ** 2, 0.0))
                lefts[row] = min(lefts[row], x - half_width)
                rights[row] = max(rights[row], x + half_width)
        for row in range(top, bottom):
            first = row * width + max(int(np.ceil(lefts[row])), 0)
            last = row * width + max(min(int(np.floor(rights[row])) + 1, width), 0)
            for channel in range(channels):
                samples[first * channels + channel : last * channels : channels] = colours[
                    index, channel
                ]


def render_empty_room(camera: Camera) -> ImageArray:
    """Return a camera's BGR image of a tiled floor between plain walls."""
    shades = np.linspace((205, 200, 195), (170, 168, 165), camera.height)
    image = np.repeat(shades.astype(np.uint8)[:, None], camera.width, axis=1)
    corners = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    for x in range(-8, 8):
        for y in range(-7, 7):
            pixels, is_valid = camera.project(_TILE_M * np.add(corners, (x, y, 0)))
            if is_valid.all() and np.abs(pixels).max() < 4 * camera.width:
                colour = (150, 162, 170) if (x + y) % 2 else (135, 146, 155)
                cv2.fillConvexPoly(image, pixels.round().astype(np.int32), colour, cv2.LINE_AA)
    return image
