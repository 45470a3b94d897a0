"""Extra examples of a gesture that is a held pose, which people reach along different paths."""

from collections.abc import Collection, Sequence
from itertools import cycle, islice

import numpy as np
from scipy.ndimage import minimum_filter1d

from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import BoolArray, FloatArray, RecordArray
from actrec_ros.core.tracks import Track
from actrec_ros.skeleton.body import ELBOW, SHOULDER, WRIST
from actrec_ros.skeleton.features import TrajectoryFeatures
from actrec_ros.skeleton.hands.window_features import find_hand_frames
from actrec_ros.teaching.repetitions import measure_motion

_MARGIN_S = 1.0  # an interval of a held pose may end where the hold begins
_MIN_HOLD_TICKS = 5
_MIN_WRIST_HEIGHT = -0.3  # of a raised arm: above the shoulder, in arm lengths
_MAX_PATH_RATIO = 1.7  # of a wrist's path to its displacement; a longer path is itself the gesture
_COPY_COUNT = 6  # of one gesture
_POSE_STD = 0.25  # of a bone's unit direction
_RISE_RANGE_S = (0.5, 1.2)
_REST_S = 0.4
_HOLD_S = 0.8
_RATE_HZ = 15


def expand_held_poses(
    tracks: Sequence[LabelledTrack],
    actions: Collection[str],
    dimensions: int,
    random: np.random.Generator,
) -> tuple[list[LabelledTrack], list[LabelledTrack]]:
    """Treat those `actions` as poses of which at least half the examples are held poses.

    Returns:
        `tracks` with a pose's intervals ending at its hold, so that lowering the arms raises no
        second event; and generated examples of each pose.
    """
    intervals = [list(labelled.intervals) for labelled in tracks]
    variants = []
    for action in actions:
        candidates = {
            (track_index, index): _find_held_pose(labelled.track, interval, dimensions)
            for track_index, labelled in enumerate(tracks)
            for index, interval in enumerate(labelled.intervals)
            if interval.action == action
        }
        poses = {key: pose for key, pose in candidates.items() if pose}
        if not poses or 2 * len(poses) < len(candidates):
            continue
        for (track_index, index), pose in poses.items():
            interval = intervals[track_index][index]
            intervals[track_index][index] = interval._replace(end=min(interval.end, pose.times[0]))
        variants += [
            _generate_approach(pose.rows, action, dimensions, random)
            for pose in islice(cycle(poses.values()), _COPY_COUNT)
        ]
    shortened = [
        LabelledTrack(labelled.track, tuple(track_intervals))
        for labelled, track_intervals in zip(tracks, intervals, strict=True)
    ]
    return shortened, variants


def _find_held_pose(track: Track, interval: LabelInterval, dimensions: int) -> Track | None:
    """Return the one frame in which raised arms come to rest after a direct path, if they do."""
    clip = track.slice_time(interval.start, interval.end + _MARGIN_S)
    times, activity = measure_motion(clip, TrajectoryFeatures(dimensions))
    frames = clip.times.searchsorted(times).clip(max=len(clip.times) - 1)
    is_still = minimum_filter1d(activity == 0, _MIN_HOLD_TICKS, mode="constant")
    is_raised = _find_raised_arms(clip.rows[frames])
    holds = np.flatnonzero(is_still & is_raised.any(axis=1) & (np.cumsum(activity) > 0))
    # A pose with a hand in view is about the hand's shape, which varied paths would outweigh.
    if not len(holds) or find_hand_frames(clip.select(frames[holds])).any():
        return None
    bodies = clip.rows["body"][frames[: holds[0] + 1]]
    wrists = (bodies[:, WRIST : WRIST + 2] - bodies[:, SHOULDER : SHOULDER + 2])[
        :, is_raised[holds[0]]
    ]
    path_length = np.nansum(np.linalg.norm(np.diff(wrists, axis=0), axis=2))
    displacement = np.nan_to_num(np.linalg.norm(wrists - wrists[-1], axis=2)).max(axis=0).sum()
    return clip.select(frames[holds[:1]]) if path_length <= _MAX_PATH_RATIO * displacement else None


def _find_raised_arms(rows: RecordArray) -> BoolArray:
    """Return `(frames, 2)`: whether the left and the right wrist is above `_MIN_WRIST_HEIGHT`."""
    shoulders, elbows, wrists = (
        rows["body"][:, joint : joint + 2] for joint in (SHOULDER, ELBOW, WRIST)
    )
    lengths = np.linalg.norm(elbows - shoulders, axis=2) + np.linalg.norm(wrists - elbows, axis=2)
    heights = ((wrists - shoulders) * rows["up"][:, None]).sum(axis=2)
    return np.asarray(heights > _MIN_WRIST_HEIGHT * lengths)


def _generate_approach(
    pose: RecordArray, action: str, dimensions: int, random: np.random.Generator
) -> LabelledTrack:
    """Return motion in which hanging arms rise to about `pose`, sideways or forwards."""
    rise_s = random.uniform(*_RISE_RANGE_S)
    times = np.arange(0, _REST_S + rise_s + _HOLD_S, 1 / _RATE_HZ)
    phase = np.sin(np.pi / 2 * np.clip((times - _REST_S) / rise_s, 0, 1))[:, None] ** 2
    rows = pose.repeat(len(times))
    body = pose["body"][0]
    up = pose["up"][0]
    left = _normalize(body[SHOULDER] - body[SHOULDER + 1])
    forward = np.cross(left, up)
    azimuth = random.uniform(0, np.pi / 2)
    deviation = random.normal(0, _POSE_STD, 3)
    for side in np.flatnonzero(_find_raised_arms(pose)[0]):
        outward = left * (1 - 2 * side)
        detour = np.sin(azimuth) * outward + np.cos(azimuth) * forward
        for parent, child in ((SHOULDER + side, ELBOW + side), (ELBOW + side, WRIST + side)):
            bone = body[child] - body[parent]
            final = _normalize(_normalize(bone) + deviation @ np.array([outward, forward, up]))
            # The higher a bone ends, the less its final direction says about its path.
            control = _normalize(final - up + (1 + final @ up) ** 2 * detour)
            curve = (1 - phase) ** 2 * -up + 2 * phase * (1 - phase) * control + phase**2 * final
            offsets = _normalize(curve) * np.linalg.norm(bone)
            offsets[:, dimensions:] = 0
            rows["body"][:, child] = rows["body"][:, parent] + offsets
    interval = LabelInterval(action, _REST_S, _REST_S + rise_s + 0.2, min_delay_s=0.8 * rise_s)
    return LabelledTrack(Track(times, rows), (interval,))


def _normalize(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))
