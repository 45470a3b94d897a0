"""Whether a taught gesture's hand shape is part of it, and the extra examples that show so."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from actrec_ros.core.events import IGNORE
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import BoolArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.features import TrajectoryFeatures
from actrec_ros.skeleton.hands.window_features import (
    find_hand_frames,
    remove_hands,
    replace_hand_shapes,
)
from actrec_ros.teaching.repetitions import measure_motion

_MIN_HOLD_S = 0.5
_MARGIN_S = 0.6  # an interval of a held pose may end where the hold begins
_MAX_HOLD_ACTIVITY = 0.5  # above sensor noise
_CHANGED_COPY_COUNT = 3


def has_hands(tracks: Sequence[LabelledTrack]) -> bool:
    """Return whether a labelled interval has hand keypoints for at least `_MIN_HOLD_S`."""
    return any(
        _measure_duration(clip, find_hand_frames(clip)) >= _MIN_HOLD_S
        for labelled in tracks
        for interval in labelled.intervals
        if interval.action != IGNORE
        for clip in [_slice_with_margin(labelled.track, interval)]
    )


def make_hand_variants(
    tracks: Sequence[LabelledTrack],
    actions: Collection[str],
    dimensions: int,
    random: np.random.Generator,
) -> list[LabelledTrack]:
    """Return copies of the examples of `actions` that have hand keypoints.

    A pose that is held with a hand in view is about that hand, so its copies have other shapes and
    are negatives. Any other gesture gets a copy without hands, so that it is found from afar too.
    """
    examples = [
        (labelled, interval)
        for labelled in tracks
        for interval in labelled.intervals
        if interval.action in actions and has_hands([replace(labelled, intervals=(interval,))])
    ]
    variants = []
    for action in actions:
        clips = [
            LabelledTrack(
                labelled.track.slice_time(interval.start - 1, interval.deadline), (interval,)
            )
            for labelled, interval in examples
            if interval.action == action
        ]
        is_static = 2 * sum(_is_held(clip, dimensions) for clip in clips) > len(clips)
        for clip in clips:
            if is_static:
                variants += [
                    LabelledTrack(replace_hand_shapes(clip.track, dimensions, random), ())
                    for _ in range(_CHANGED_COPY_COUNT)
                ]
            else:
                variants.append(replace(clip, track=remove_hands(clip.track)))
    return variants


def _is_held(example: LabelledTrack, dimensions: int) -> bool:
    """Return whether the arms are still for most of the time in which a hand is in view."""
    clip = _slice_with_margin(example.track, example.intervals[0])
    times, activity = measure_motion(clip, TrajectoryFeatures(dimensions))
    is_still = np.interp(clip.times, times, activity) < _MAX_HOLD_ACTIVITY
    has_hand = find_hand_frames(clip)
    held_s = _measure_duration(clip, has_hand & is_still)
    return held_s >= max(_MIN_HOLD_S, _measure_duration(clip, has_hand) / 2)


def _slice_with_margin(track: Track, interval: LabelInterval) -> Track:
    return track.slice_time(interval.start, interval.end + _MARGIN_S)


def _measure_duration(clip: Track, is_selected: BoolArray) -> float:
    """Return the time from each selected frame to the next frame, summed."""
    return float(np.diff(clip.times)[is_selected[:-1]].sum())
