"""The report's charts, each as a `data:` URL. None holds any of the user's text."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Track
from actrec_ros.evaluation.streams import StreamSummary
from actrec_ros.skeleton.area_variation import compute_areas
from actrec_ros.skeleton.body import BODY_JOINTS
from actrec_ros.visualization.stick_figure import StickFigure

_MIN_ANNOTATION_DISTANCE = (0.08, 0.06)  # in fractions of a chart's width and height
# A body from the front in the order of BODY_JOINTS, with limbs bent so that their triangles show.
_LEFT_POINTS = np.array([(12, 22), (29, 32), (27, 52), (7, 54), (17, 75), (9, 98)], float)
_BODY_POINTS = np.vstack(
    [
        np.stack([_LEFT_POINTS, _LEFT_POINTS * (-1, 1)], axis=1).reshape(-1, 2),
        [(0, 8), (0, 20), (0, 38)],
    ]
)


class TriangleDiagram(NamedTuple):
    """A triangle to draw over the `bones` of a body, in a box from (-35, 0) to (35, 102)."""

    joints: tuple[str, ...]
    corners: list[float]
    colour: str
    bones: list[list[float]]


def make_triangle_diagrams(triangles: IntArray) -> list[TriangleDiagram]:
    """Return a diagram of each of `(n, 3)` triangles, in the colour of its line in `plot_areas`."""
    figure = StickFigure.from_joints(BODY_JOINTS, _BODY_POINTS)
    bones = np.vstack([figure.get_bones(side) for side in ("left", "middle", "right")])
    return [
        TriangleDiagram(
            tuple(BODY_JOINTS[corner] for corner in corners),
            _BODY_POINTS[corners].ravel().tolist(),
            _get_colour(index),
            bones.reshape(-1, 4).tolist(),
        )
        for index, corners in enumerate(triangles)
    ]


def plot_areas(track: Track, triangles: IntArray) -> str:
    """Plot the areas of `(n, 3)` triangles over a clip, as fractions of the largest."""
    figure, axes = _create_chart((3.4, 2.0), "seconds", "area")
    areas = compute_areas(track.rows["body"], triangles)
    areas /= np.nan_to_num(areas).max() or 1
    for index, curve in enumerate(areas.T):
        axes.plot(track.times - track.times[0], curve, color=_get_colour(index), linewidth=1.2)
    axes.set_ylim(0, 1.05)
    return _encode_chart(figure)


def plot_variance(fractions: FloatArray, kept_count: int) -> str:
    """Plot the cumulative sum of the components' variance `fractions`, and mark `kept_count`."""
    figure, axes = _create_chart((5.6, 2.6), "principal components", "variance retained, %")
    retained = 100 * np.cumsum([0, *fractions[: 3 * kept_count]])
    kept_percent = retained[kept_count]
    axes.plot(retained, color=_get_colour(0))
    axes.plot([0, kept_count, kept_count], [kept_percent, kept_percent, 0], ":", color="grey")
    axes.plot(kept_count, kept_percent, "o", color=_get_colour(0))
    axes.set(xlim=(0, None), ylim=(0, 103))
    axes.locator_params(axis="x", integer=True)
    return _encode_chart(figure)


def plot_tradeoff(runs: Sequence[Mapping[float, StreamSummary]]) -> str:
    """Plot misses against false events, by `min_confidence`, for a model and any baseline."""
    figure, axes = _create_chart((5.6, 3.6), "false events an hour", "missed occurrences")
    curves = [
        np.array(
            [
                (summary["false_per_hour"], summary["occurrences"] - summary["hits"])
                for summary in run.values()
            ]
        )
        for run in runs
    ]
    for index, (name, curve) in enumerate(zip(("model", "baseline"), curves, strict=False)):
        axes.plot(*curve.T, "o-", color=_get_colour(index), label=name, zorder=3 - index)
    extent = np.vstack([*curves, (1, 1)]).max(axis=0)
    last_annotated = np.full(2, np.inf)
    for min_confidence, point in zip(runs[0], curves[0], strict=True):
        if (abs(point - last_annotated) > extent * _MIN_ANNOTATION_DISTANCE).any():
            text = f"{min_confidence:g}"
            axes.annotate(text, point, (4, 4), textcoords="offset points", fontsize=8)
            last_annotated = point
    x_limits, y_limits = np.outer(extent, (-0.04, 1.1))
    axes.set(xlim=x_limits, ylim=y_limits)
    axes.locator_params(axis="y", integer=True)
    if len(runs) > 1:
        axes.legend(frameon=False)
    return _encode_chart(figure)


def encode_data_url(media_type: str, content: bytes) -> str:
    """Return a file as a `data:` URL."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _get_colour(index: int) -> str:
    return to_hex(colormaps["tab20"]((2 * index + index // 10) % 20))


def _create_chart(inches: tuple[float, float], x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(inches, layout="tight")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _encode_chart(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return encode_data_url("image/svg+xml", file.getvalue())
