"""The floor plan of a rig, with the number of cameras that see each position."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.files import atomic_write
from actrec_ros.geometry.rig import Camera, Rig

_HEIGHTS_M_BY_TITLE = {
    "A point 1 m above the floor": (1.0,),
    "A standing person, shins to head": (0.3, 1, 1.8),
}
_GRID_SIDE = 240


def compute_coverage(
    rig: Rig, x: FloatArray, y: FloatArray, heights_m: tuple[float, ...]
) -> IntArray:
    """Return, in the shape of `x` and `y` (metres), how many cameras see all of `heights_m`."""
    points = np.stack(np.broadcast_arrays(x[..., None], y[..., None], heights_m), axis=-1)
    is_visible = [camera.is_visible(points).all(axis=-1) for camera in rig.cameras]
    return np.asarray(np.sum(is_visible, axis=0))


def write_floor_plan(rig: Rig, path: Path) -> None:
    """Write the plan as an image file."""
    positions = np.array([[0, 0], *(camera.position[:2] for camera in rig.cameras)])
    centre = (positions.min(axis=0) + positions.max(axis=0)) / 2
    half_side_m = np.ptp(positions, axis=0).max() / 2 + 2
    offsets = np.linspace(-half_side_m, half_side_m, _GRID_SIDE)
    x, y = np.meshgrid(centre[0] + offsets, centre[1] + offsets)
    camera_count = len(rig.cameras)
    min_view_count = min(3, camera_count)
    colour_map = colormaps["YlGnBu"].resampled(camera_count + 1)
    figure = Figure(figsize=(12, 5.8), layout="constrained")
    panels = figure.subplots(1, len(_HEIGHTS_M_BY_TITLE), sharey=True)
    for axes, (title, heights_m) in zip(panels, _HEIGHTS_M_BY_TITLE.items(), strict=True):
        coverage = compute_coverage(rig, x, y, heights_m)
        mesh = axes.pcolormesh(x, y, coverage, cmap=colour_map, vmin=-0.5, vmax=camera_count + 0.5)
        area_m2 = (coverage >= min_view_count).sum() * (offsets[1] - offsets[0]) ** 2
        axes.set(aspect="equal", xlabel="x (m)")
        axes.set_title(f"{title}\n{area_m2:.1f} m² of this plan seen by {min_view_count} or more")
        axes.plot(0, 0, "+", color="crimson", markersize=12)
        for camera in rig.cameras:
            _plot_camera(axes, camera, half_side_m)
    panels[0].set_ylabel("y (m)")
    figure.colorbar(mesh, ax=panels, ticks=range(camera_count + 1), label="cameras", shrink=0.8)
    with atomic_write(path) as temporary_path:
        figure.savefig(temporary_path, dpi=100, bbox_inches="tight")


def _plot_camera(axes: Axes, camera: Camera, half_side_m: float) -> None:
    x, y, height_m = camera.position
    dx, dy = camera.rotation[:2, 2] * half_side_m / 7
    axes.plot(x, y, "o", color="crimson")
    axes.arrow(x, y, dx, dy, color="crimson", width=half_side_m / 200)
    axes.annotate(
        f"{camera.name}\n{height_m:.2f} m",
        (x, y),
        xytext=(0, -24 if dy > 0 else 24),
        textcoords="offset points",
        ha="center",
        va="center",
        fontsize=8,
        parse_math=False,
        bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5},
    )
