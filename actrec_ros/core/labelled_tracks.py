"""Labelled tracks, which every method is trained on, and descriptors of their clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actrec_ros.core.events import IDLE, IGNORE
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Features, Track

_SHORT_WINDOW_S = 0.5
_MAX_SHORT_WINDOWS = 12


@dataclass(frozen=True)
class LabelledTrack:
    """One person's track in one recording, with its labelled intervals."""

    track: Track
    intervals: tuple[LabelInterval, ...]
    recording: str = ""
    subject: str | None = None

    @property
    def duration_s(self) -> float:
        """The time from the first frame to the last."""
        return float(np.ptp(self.track.times))


def list_actions(tracks: Sequence[LabelledTrack]) -> list[str]:
    """Return the sorted actions of the tracks' intervals, without `idle` and `ignore`."""
    actions = {interval.action for labelled in tracks for interval in labelled.intervals}
    return sorted(actions - {IDLE, IGNORE})


def extract_clips(
    tracks: Sequence[LabelledTrack], classes: Sequence[str]
) -> tuple[list[Track], IntArray, IntArray]:
    """Return the intervals of `classes` that have two frames or more.

    Returns:
        The clips, their `(clips,)` indices in `classes`, and their `(clips,)` indices in `tracks`.
    """
    clips = []
    class_indices = []
    track_indices = []
    for track_index, labelled in enumerate(tracks):
        for interval in labelled.intervals:
            clip = labelled.track.slice_time(interval.start, interval.end)
            if interval.action in classes and len(clip.times) > 1:
                clips.append(clip)
                class_indices.append(classes.index(interval.action))
                track_indices.append(track_index)
    return clips, np.array(class_indices, int), np.array(track_indices, int)


def describe_clips(features: Features, clips: Sequence[Track]) -> FloatArray:
    """Return the `(clips, size)` descriptors of whole clips."""
    descriptors = [features.describe(clip, clip.times[None, [0, -1]]) for clip in clips]
    return np.concatenate([np.empty((0, features.size), np.float32), *descriptors])


def describe_crops(features: Features, clips: Sequence[Track], crops: FloatArray) -> FloatArray:
    """Return `(clips, crops, size)` descriptors. `crops` is `(crops, 2)`, in clip lengths."""
    descriptors = [
        features.describe(clip, clip.times[0] + crops * (np.ptp(clip.times) + 1e-9))
        for clip in clips
    ]
    return np.array(descriptors, np.float32).reshape(len(clips), len(crops), features.size)


def summarize_clip(features: Features, clip: Track, crop_descriptors: FloatArray) -> FloatArray:
    """Return a clip's `(size,)` descriptor for the clip classifier.

    It is the mean of the `(crops, size)` `crop_descriptors` and of short windows weighted by their
    activity. The short windows describe a cyclic motion independently of its initial phase.
    """
    duration_s = float(np.ptp(clip.times))
    length_s = min(_SHORT_WINDOW_S, duration_s)
    count = min(round(1 + 3 * (duration_s - length_s) / _SHORT_WINDOW_S), _MAX_SHORT_WINDOWS)
    starts = clip.times[0] + np.linspace(0, duration_s - length_s, count)
    windows = np.column_stack([starts, starts + length_s])
    descriptors = features.describe(clip, windows)
    weights = features.measure_activity(clip, windows) + 0.1
    short_mean = weights @ np.nan_to_num(descriptors) / (weights @ np.isfinite(descriptors) + 1e-9)
    return np.asarray((crop_descriptors.mean(axis=0) + short_mean) / 2, np.float32)
