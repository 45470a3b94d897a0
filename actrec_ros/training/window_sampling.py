"""Sampling of the windows and target scores that a classifier is fitted to."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from actrec_ros.core.events import IGNORE
from actrec_ros.core.labelled_tracks import LabelledTrack, describe_clips, extract_clips
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.parallel import map_in_threads
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.core.tracks import Features, Track
from actrec_ros.models.classifiers.base import Examples
from actrec_ros.runtime.decoders.base import TICK_S, DecodingStrategy, compute_recent_activity
from actrec_ros.runtime.decoders.window_decoder import WINDOWS_S

# A window's target is the product of three ramps. Each pair is where its ramp is 0 and where 1.
_COVERAGE_RAMP = (0.4, 0.8)  # the fraction of the interval that is in the window
_FILL_RAMP = (0.25, 0.55)  # the fraction of the window that is in the interval
_LAG_RAMP_S = (0.7, 0.3)  # from the interval's end to the window's
_FULL_COVERAGE_S = 1.6  # of a longer action, this much counts as all of it
_CYCLIC_FULL_COVERAGE_S = 1.15  # likewise, of an action that consists of quick cycles
_WINDOWS_PER_INTERVAL = 4
_ONSET_S = 1.3
_WINDOWS_PER_ONSET = 2
_NEGATIVES_PER_S = 2.0
_NEGATIVE_WEIGHT = 1.6
_MIN_COPY_COUNT = 3  # the original track, and augmented copies
_ORIGINAL_WEIGHT = 2.0
_MAX_WINDOWS = 80_000
_MIN_WINDOWS_PER_ACTION = 150
_MIN_WINDOWS = 6000
_PADDING_S = 1.5
_PADDING_RATE_HZ = 15

MirrorFunction = Callable[[Track], Track]


def sample_training_examples(
    decoding: DecodingStrategy,
    tracks: Sequence[LabelledTrack],
    classes: Sequence[str],
    features: Features,
    random: np.random.Generator,
    progress: Progress = null_progress,
    mirror: MirrorFunction | None = None,
) -> Examples:
    """Return sliding windows if `decoding` scores those, and else one example for each clip."""
    if len(decoding.window_lengths_s):
        return sample_examples(tracks, classes, features, random, progress, mirror)
    clips, class_indices, track_indices = extract_clips(tracks, classes)
    targets = np.eye(len(classes))[class_indices]
    return Examples(describe_clips(features, clips), targets, np.ones(len(clips)), track_indices)


def sample_examples(
    tracks: Sequence[LabelledTrack],
    actions: Sequence[str],
    features: Features,
    random: np.random.Generator,
    progress: Progress = null_progress,
    mirror: MirrorFunction | None = None,
) -> Examples:
    """Sample windows from each track and from augmented copies; more where examples are few.

    With `mirror`, there is one more copy, and every second copy is a mirror image.
    """
    counts = Counter(
        interval.action
        for labelled in tracks
        for interval in labelled.intervals
        if interval.action in actions
    )
    duration_s = sum(labelled.duration_s for labelled in tracks)
    windows_per_copy = counts.total() * 2 * _WINDOWS_PER_INTERVAL + duration_s * _NEGATIVES_PER_S
    density = min(1, _MAX_WINDOWS / max(_MIN_COPY_COUNT * windows_per_copy, 1))
    results = map_in_threads(
        partial(_sample_track, counts, actions, features, density, mirror),
        list(zip(tracks, random.spawn(len(tracks)), strict=True)),
    )
    parts = list(progress(results, "Describing examples", len(tracks)))
    descriptors, targets, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    # Rare actions get more weight; the square root keeps one outlier from dominating.
    totals = targets.T @ weights
    balance = np.sqrt(totals.sum() / max(len(counts), 1) / (totals + 1e-9))
    degree = targets.max(axis=1, initial=0)
    class_weights = balance[targets.argmax(axis=1)] if len(actions) else 0
    importance = weights * (degree * class_weights + (1 - degree) * _NEGATIVE_WEIGHT)
    track_indices = np.repeat(np.arange(len(tracks)), [len(part[1]) for part in parts])
    return Examples(descriptors, targets, importance, track_indices)


def _sample_track(
    counts: Counter[str],
    actions: Sequence[str],
    features: Features,
    density: float,
    mirror: MirrorFunction | None,
    labelled: LabelledTrack,
    random: np.random.Generator,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return one track's descriptors, targets and weights; more copies add no total weight."""
    min_count = min(
        (counts[interval.action] or np.inf for interval in labelled.intervals), default=np.inf
    )
    windows_per_action = min(_MIN_WINDOWS_PER_ACTION, _MIN_WINDOWS / max(len(counts), 1))
    required_copies = windows_per_action / (min_count * _WINDOWS_PER_INTERVAL)
    copy_count = int(np.clip(required_copies, _MIN_COPY_COUNT, 4 * _MIN_COPY_COUNT)) + bool(mirror)
    descriptors = [_describe_static_pose(labelled.track, features, random)]
    targets: list[FloatArray] = [np.zeros((1, len(actions)))]
    weights = [1 / _MIN_COPY_COUNT]
    for copy_index in range(copy_count):
        copy = augment_labelled_track(labelled, features, random) if copy_index else labelled
        if mirror and copy_index % 2:
            copy = replace(copy, track=mirror(copy.track))
        windows, window_targets = sample_windows(
            copy.track, copy.intervals, actions, features, density, random
        )
        descriptors.append(features.describe(copy.track, windows))
        targets.append(window_targets)
        weights += [(1 if copy_index else _ORIGINAL_WEIGHT) / copy_count] * len(windows)
    return np.concatenate(descriptors), np.concatenate(targets, dtype=np.float32), np.array(weights)


def augment_labelled_track(
    labelled: LabelledTrack, features: Features, random: np.random.Generator
) -> LabelledTrack:
    """Return an augmented copy at another speed, whose times start at 0.

    The first and last poses are held before and after it, as a cut clip has no rest around it.
    """
    times = labelled.track.times
    padding = np.arange(1, _PADDING_S * _PADDING_RATE_HZ) / _PADDING_RATE_HZ
    frames = np.clip(np.arange(-len(padding), len(times) + len(padding)), 0, len(times) - 1)
    times = np.r_[times[0] - padding[::-1], times, times[-1] + padding]
    time_scale = random.uniform(0.8, 1.25)
    track = Track((times - times[0]) * time_scale, labelled.track.rows[frames])
    intervals = tuple(
        interval._replace(
            start=(interval.start - times[0]) * time_scale,
            end=(interval.end - times[0]) * time_scale,
            min_delay_s=interval.min_delay_s * time_scale,
        )
        for interval in labelled.intervals
    )
    return LabelledTrack(features.augment(track, random), intervals)


def _describe_static_pose(
    track: Track, features: Features, random: np.random.Generator
) -> FloatArray:
    """Describe one of the track's poses, held: a posture is not the action that leads to it."""
    times = np.arange(0, random.choice(WINDOWS_S), 1 / _PADDING_RATE_HZ)
    static = Track(times, track.rows[np.full(len(times), random.integers(len(track.rows)))])
    return features.describe(features.augment(static, random), times[None, [0, -1]])


def sample_windows(
    track: Track,
    intervals: Sequence[LabelInterval],
    actions: Sequence[str],
    features: Features,
    density: float,
    random: np.random.Generator,
    lengths_s: FloatArray = WINDOWS_S,
    cyclic_actions: Collection[str] = (),
) -> tuple[FloatArray, FloatArray]:
    """Return `(n, 2)` windows in seconds and `(n, actions)` targets; `density` scales `n`."""
    first_s = track.times[0]
    last_s = track.times[-1]
    ends = np.arange(first_s + WINDOWS_S[0] * 0.7, last_s, TICK_S).repeat(len(WINDOWS_S))
    ends = np.minimum(ends + random.uniform(0, TICK_S, len(ends)), last_s)
    starts = np.maximum(ends - np.resize(lengths_s, len(ends)), first_s)
    windows = np.stack([starts, ends], axis=1)
    targets = np.zeros((len(windows), len(actions)))
    is_usable = np.ones(len(windows), bool)
    whole_intervals = []
    strata = []  # the indices of candidate windows, and how many of them to draw
    for interval in intervals:
        overlapping = np.flatnonzero((ends > interval.start) & (starts < interval.end))
        degree, fill = _compute_targets(
            windows[overlapping], interval, interval.action in cyclic_actions
        )
        frame_count = len(track.slice_time(interval.start, interval.end).times)
        if interval.action == IGNORE:
            is_usable[overlapping[fill > _FILL_RAMP[1]]] = False
        elif interval.action in actions and frame_count > 1:
            column = actions.index(interval.action)
            degree[ends[overlapping] < interval.start + interval.min_delay_s] = 0
            targets[overlapping, column] = np.maximum(targets[overlapping, column], degree)
            whole_intervals.append(
                (max(interval.start, first_s), min(interval.end, last_s), column)
            )
            length_factor = max(1, (interval.end - interval.start) / (2 * _FULL_COVERAGE_S))
            count = (_WINDOWS_PER_INTERVAL - 1) * density * length_factor
            is_partial = (degree < 0.9) & (ends[overlapping] < interval.end + 1)
            # An action's onset is the part that most resembles other actions.
            is_onset = (degree < 0.5) & (starts[overlapping] > interval.start - _ONSET_S / 2)
            is_onset &= ends[overlapping] < interval.start + _ONSET_S
            strata.append((overlapping[degree >= 0.9], count))
            strata.append((overlapping[is_partial], count))
            strata.append((overlapping[is_onset], _WINDOWS_PER_ONSET))
    negative_count = density * _NEGATIVES_PER_S * (last_s - first_s)
    strata.append((np.flatnonzero(~targets.any(axis=1)), negative_count))
    drawn = np.concatenate(
        [
            random.permutation(candidates[is_usable[candidates]])[: int(count + random.random())]
            for candidates, count in strata
        ]
    )
    drawn = drawn[compute_recent_activity(track, features, ends[drawn], features.recent_s) >= 1]
    whole = np.array(whole_intervals).reshape(-1, 3)
    return (
        np.vstack([windows[drawn], whole[:, :2]]),
        np.vstack([targets[drawn], whole[:, 2:] == np.arange(len(actions))]),
    )


def _compute_targets(
    windows: FloatArray, interval: LabelInterval, is_cyclic: bool
) -> tuple[FloatArray, FloatArray]:
    """Return each window's target for `interval`, and the fraction of it that is inside."""
    starts, ends = windows.T
    overlap_s = np.minimum(ends, interval.end) - np.maximum(starts, interval.start)
    full_coverage_s = _CYCLIC_FULL_COVERAGE_S if is_cyclic else _FULL_COVERAGE_S
    coverage = overlap_s / np.clip(interval.end - interval.start, 1e-3, full_coverage_s)
    fill = overlap_s / (ends - starts)
    targets = np.ones(len(windows))
    for values, (zero, one) in (
        (coverage, _COVERAGE_RAMP),
        (fill, _FILL_RAMP),
        (ends - interval.end, _LAG_RAMP_S),
    ):
        targets *= np.clip((values - zero) / (one - zero), 0, 1)
    return targets, fill
