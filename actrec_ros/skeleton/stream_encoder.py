"""Resamples skeleton tracks to the streaming network's rate, and computes its input."""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.resampling import locate_times
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.stream_features import (
    VIEW_DTYPE,
    compute_stream_features,
    create_feature_states,
    extract_stream_points,
)


class SkeletonEncoder:
    """The `StreamEncoder` of 2D or 3D skeletons."""

    def __init__(self, dimensions: int) -> None:
        self._is_2d = dimensions == 2

    def create_states(self, person_count: int) -> RecordArray:
        """Return the `(person_count,)` states of people of whom no frame has been seen."""
        return create_feature_states(person_count)

    def encode(self, tracks: Sequence[Track], times: FloatArray, states: RecordArray) -> FloatArray:
        """Return `(people, frames, features)` at `(people, frames)` times, and advance `states`."""
        views = np.empty(len(tracks), VIEW_DTYPE)
        neighbors = []
        fractions = []
        for index, track in enumerate(tracks):
            before, after, fraction = locate_times(track.times, times[index])
            first = before[0]
            rows = track.rows[first : after[-1] + 1]
            points = extract_stream_points(rows)
            neighbors.append((points[before - first], points[after - first]))
            fractions.append(fraction)
            last_row = rows[rows["is_visible"].nonzero()[0].max(initial=0)]
            views[index] = (last_row["up"], self._is_2d, last_row["is_mirrored"])
        earlier, later = np.array(neighbors).swapaxes(0, 1)
        weights = np.array(fractions, np.float32)[..., None, None]
        points = earlier + weights * (later - earlier)
        # A joint that is lost in one of the two frames takes the nearer frame's value.
        np.copyto(points, np.where(weights < 0.5, earlier, later), where=np.isnan(points))
        return compute_stream_features(points, views, states)
