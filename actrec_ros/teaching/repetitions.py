"""Segmentation of a take into repetitions.

Pauses alone are not enough: people hold a pose in the middle of a gesture, and run one repetition
into the next. So the cuts are at those minima of activity that give the most similar segments and
omit the least motion.
"""

from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.tracks import Features, Track
from actrec_ros.runtime.decoders.base import TICK_S
from actrec_ros.runtime.decoders.segments import ACTIVITY_WINDOW_S, find_active_intervals

TimeRange = tuple[float, float]

_MIN_SEGMENT_S = 0.5
_MAX_SEGMENT_S = 8.0
_MAX_CANDIDATES = 600
_MAX_UNCOUNTED_REPETITIONS = 20
_MAX_MINIMUM_RATIO = 0.85  # of the activity on either side of a local minimum
# The unit of costs and distances is the median distance between the two halves of a segment.
_OMISSION_COST = 1.0  # for all of the take's motion
_LEAD_IN_COST = 1.0  # additional, for the motion before the first repetition
_NO_PAUSE_COST = 0.25
_FULL_PAUSE_S = 1.2
_SIMILAR_DISTANCE = 0.8
_MAX_DISTANCE = 1.25
_COST_MARGIN = 0.15
_MIN_REST_S = 0.4
_MAX_DROPOUT_S = 1.0
_FINAL_REST_S = 2.5


class Segmentation(NamedTuple):
    """Repetitions, the largest distance between consecutive ones, and the total cost."""

    intervals: list[TimeRange]
    max_distance: float
    cost: float


def measure_total_motion(track: Track, features: Features) -> float:
    """Return the sum of a track's activity above sensor noise."""
    return float(measure_motion(track, features)[1].sum())


def measure_motion(track: Track, features: Features) -> tuple[FloatArray, FloatArray]:
    """Return `(n,)` evenly spaced times, and the activity above sensor noise around each."""
    if len(track.times) < 2:
        return np.empty(0), np.empty(0)
    times = np.arange(track.times[0], track.times[-1], TICK_S)
    windows = times[:, None] + (-ACTIVITY_WINDOW_S / 2, ACTIVITY_WINDOW_S / 2)
    windows = np.clip(windows, track.times[0], track.times[-1])
    return times, np.maximum(features.measure_activity(track, windows) - 1, 0)


def find_repetitions(track: Track, features: Features, expected_count: int = 0) -> list[TimeRange]:
    """Return each repetition; fewer than `expected_count` only if the take cannot hold as many."""
    segmentation = _choose_segmentation(track, features, expected_count)
    return _trim_to_held_pose(track, features, segmentation.intervals) if segmentation else []


def is_take_complete(
    track: Track, features: Features, expected_count: int, unseen_s: float
) -> bool:
    """Return whether the repetitions are done and the person rests, or is unseen for `unseen_s`."""
    active = find_active_intervals(track, features)
    rest_s = track.times[-1] - active[-1][1] if active else 0
    rest_s += unseen_s if unseen_s > _MAX_DROPOUT_S else 0
    is_final_rest = bool(rest_s > _FINAL_REST_S)
    # One long wave can be cut in three, and one raised hand has yet to come down.
    if rest_s < _MIN_REST_S or not (is_final_rest or 1 < expected_count <= len(active)):
        return False
    segmentation = _choose_segmentation(track, features, expected_count)
    if not segmentation or len(segmentation.intervals) < expected_count:
        return False
    return is_final_rest or segmentation.max_distance < _SIMILAR_DISTANCE


def _trim_to_held_pose(
    track: Track, features: Features, intervals: list[TimeRange]
) -> list[TimeRange]:
    """Omit the return from a held pose, so that the event comes while the pose is held."""
    times, activity = measure_motion(track, features)
    trimmed = []
    held_count = 0
    for start, end in intervals:
        is_inside = (times > start + _MIN_SEGMENT_S) & (times < end - _MIN_SEGMENT_S)
        if not is_inside.any():
            return intervals
        minima = np.flatnonzero(is_inside & (activity == activity[is_inside].min()))
        last_pause = np.split(minima, np.flatnonzero(np.diff(minima) > 1) + 1)[-1]
        trimmed.append((start, float(times[last_pause[0]]) + TICK_S))
        held_count += len(last_pause) > 1
    return trimmed if 2 * held_count > len(intervals) else intervals


def _choose_segmentation(
    track: Track, features: Features, expected_count: int
) -> Segmentation | None:
    max_count = expected_count or min(
        len(find_active_intervals(track, features)) + 1, _MAX_UNCOUNTED_REPETITIONS
    )
    segmentations = _find_segmentations(track, features, max_count)
    # A single repetition has no cost, so it is only the fallback.
    repeated = [item for item in segmentations[1:] if item.max_distance < _MAX_DISTANCE]
    if not repeated:
        return segmentations[0] if segmentations else None
    # Four repetitions are also two pairs, so the higher count wins within a margin of cost.
    min_cost = min(item.cost for item in repeated)
    return [
        item
        for item in repeated
        if item.cost - min_cost < _COST_MARGIN * (2 if item.max_distance < _SIMILAR_DISTANCE else 1)
    ][-1]


def _find_segmentations(track: Track, features: Features, max_count: int) -> list[Segmentation]:
    """Return the cheapest segmentation into 1, 2, ... repetitions, by dynamic programming."""
    from sklearn.metrics.pairwise import euclidean_distances

    times, activity = measure_motion(track, features)
    candidates = _list_candidates(track, features, times, activity)
    if not len(candidates):
        return []
    starts, ends = candidates.T
    middles = candidates.mean(axis=1)
    whole, first_halves, second_halves = (
        np.nan_to_num(features.describe(track, np.column_stack(bounds)))
        for bounds in ((starts, ends), (starts, middles), (middles, ends))
    )
    unit = np.median(euclidean_distances(first_halves, second_halves)) + 1e-9
    distances = euclidean_distances(whole) / unit
    cumulative = np.cumsum(activity) / (activity.sum() + 1e-9)
    motion_before = np.interp(starts, times, cumulative)
    motion_until = np.interp(ends, times, cumulative)
    pauses_s = starts - ends[:, None]
    transitions = distances + _NO_PAUSE_COST * np.clip(1 - pauses_s / _FULL_PAUSE_S, 0, 1)
    transitions[pauses_s < 0] = np.inf
    omissions = _OMISSION_COST * (motion_before - motion_until[:, None])

    segmentations = []
    for count in range(1, max_count + 1):
        step_costs = transitions / max(count - 1, 1) + omissions
        costs = (_OMISSION_COST + _LEAD_IN_COST) * motion_before
        predecessors = []
        for _ in range(count - 1):
            path_costs = costs[:, None] + step_costs
            costs = path_costs.min(axis=0)
            predecessors.append(path_costs.argmin(axis=0))
        if np.isinf(costs).all():
            break
        costs += _OMISSION_COST * (1 - motion_until)
        path = [int(costs.argmin())]
        for predecessor in reversed(predecessors):
            path.insert(0, int(predecessor[path[0]]))
        intervals = [(start, end) for start, end in candidates[path].tolist()]
        max_distance = float(distances[path[:-1], path[1:]].max(initial=0))
        segmentations.append(Segmentation(intervals, max_distance, float(costs.min())))
    return segmentations


def _list_candidates(
    track: Track, features: Features, times: FloatArray, activity: FloatArray
) -> FloatArray:
    """Return `(n, 2)` segments that begin and end at a rest or at a local minimum of activity."""
    active = np.array(find_active_intervals(track, features), float).reshape(-1, 2)
    if not len(active):
        return active
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(np.pad(activity, 6), 13)
    is_minimum = activity <= neighbourhoods[:, 4:9].min(axis=1)
    peaks = np.minimum(neighbourhoods[:, :6].max(axis=1), neighbourhoods[:, 7:].max(axis=1))
    minima = times[is_minimum & (activity > 0) & (activity < _MAX_MINIMUM_RATIO * peaks)]
    active[1:, 0] = np.maximum(active[1:, 0], active[:-1, 1])
    for inner_cuts in (minima, minima[:0]):
        bounds = np.meshgrid(np.r_[active[:, 0], inner_cuts], np.r_[active[:, 1], inner_cuts])
        candidates = np.stack(bounds, axis=-1).reshape(-1, 2)
        lengths_s = candidates[:, 1] - candidates[:, 0]
        is_whole = (candidates[:, None] == active).all(axis=2).any(axis=1)
        is_plausible = (lengths_s >= _MIN_SEGMENT_S) & (lengths_s <= _MAX_SEGMENT_S)
        candidates = candidates[is_whole | is_plausible]
        if len(candidates) <= _MAX_CANDIDATES:
            break
    return candidates
