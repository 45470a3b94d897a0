"""The shipped bank of real motion: everyday negatives, and true examples of the shipped actions.

It holds joint positions and no descriptors, so it serves every skeleton method, in 2D and in 3D.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.observations import make_rows
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray, IntArray, RecordArray
from actrec_ros.core.track_manager import extract_tracks
from actrec_ros.core.tracks import Track, merge_tracks
from actrec_ros.models.model import SHIPPED_DIRECTORY
from actrec_ros.skeleton.frames import Motion

BANK_PATH = SHIPPED_DIRECTORY / "motion_bank.npz"
RATE_HZ = 15
RESOLUTION_M = 0.006
STORED_JOINT_COUNT = 13  # the first of `BODY_JOINTS`
LOST_POSITION = np.iinfo(np.int16).min
# `role` is NEGATIVE, RATE_SAMPLE, or the action that a detector should report from `start` to
# `end`. An event in a rate sample counts as `weight` events an hour.
SEGMENT_DTYPE = np.dtype(
    [
        ("role", "U16"),
        ("first_frame", "i4"),
        ("frame_count", "i4"),
        ("dimensions", "i4"),
        ("start", "f4"),
        ("end", "f4"),
        ("weight", "f4"),
    ]
)
NEGATIVE = "negative"
RATE_SAMPLE = "rate_sample"

_MAX_JITTER_M = 0.015
_JOINT_OFFSET_M = 0.02
_YAW_STD_RAD = 0.6
_PITCH_RANGE_RAD = (-0.1, 0.45)
_RENDERED_EXAMPLE_COUNT = 12
_RENDERED_FPS = 10.0


class RateSample(NamedTuple):
    """A segment of everyday motion, in which one event counts as `weight` events an hour."""

    track: Track
    weight: float


class MotionBank(Protocol):
    """The bank as one method's tracks. The defaults are those of an empty bank."""

    def iter_negatives(self, dimensions: int) -> Iterator[Track]:
        """Yield segments of everyday motion to train against."""
        return iter(())

    def count_rate_samples(self) -> int:
        """Return the number of segments for measuring a rate of false events."""
        return 0

    def load_rate_sample(self, dimensions: int, index: int) -> RateSample:
        """Return one of those segments, none of which is among the negatives."""
        raise IndexError(f"index is {index}, but the bank has no rate samples")

    def iter_examples(self, dimensions: int, action: str) -> Iterator[LabelledTrack]:
        """Yield true examples; each one's interval is when a detector should report `action`."""
        return iter(())


class EmptyBank(MotionBank):
    """The bank of a method that has none."""


class SkeletonBank(MotionBank):
    """The bank as a noisy tracker gives it; in 2D, from a random viewpoint."""

    def iter_negatives(self, dimensions: int) -> Iterator[Track]:
        """Yield segments of everyday motion to train against."""
        return (_make_track(index, dimensions) for index in _find_segments(NEGATIVE, dimensions))

    def count_rate_samples(self) -> int:
        """Return the number of segments for measuring a rate of false events."""
        return len(_find_segments(RATE_SAMPLE, 3))

    def load_rate_sample(self, dimensions: int, index: int) -> RateSample:
        """Return one of those segments, none of which is among the negatives."""
        segment_index = int(_find_segments(RATE_SAMPLE, 3)[index])
        weight = float(_load_bank().segments[segment_index]["weight"])
        return RateSample(_make_track(segment_index, dimensions), weight)

    def iter_examples(self, dimensions: int, action: str) -> Iterator[LabelledTrack]:
        """Yield true examples; each one's interval is when a detector should report `action`."""
        for index in _find_examples(action, dimensions):
            yield LabelledTrack(_make_track(index, dimensions), (_get_interval(index),))


class RenderedBank(MotionBank):
    """A few of the bank's examples as hulls. Rendering its everyday motion would take minutes."""

    def iter_examples(self, dimensions: int, action: str) -> Iterator[LabelledTrack]:
        """Yield true examples; each one's interval is when a detector should report `action`."""
        for index in _find_examples(action, 3)[:_RENDERED_EXAMPLE_COUNT]:
            if tracks := render_hull_tracks(_load_motion(index)):
                yield LabelledTrack(merge_tracks(tracks), (_get_interval(index),))


def render_hull_tracks(motion: Motion) -> list[Track]:
    """Return the hull tracks of one person's 3D motion, as the default rig sees it."""
    from actrec_ros.io.rendered import render_motions
    from actrec_ros.volume.observer import VolumeObserver

    recording = render_motions({"1": motion}, fps=_RENDERED_FPS)
    people = extract_tracks(recording.frames(), VolumeObserver(recording.create_finder()))
    return [person.track for person in people]


class _Bank(NamedTuple):
    segments: RecordArray
    positions: IntArray  # (frames, joints, 3), in units of RESOLUTION_M
    right_hands: IntArray  # (frames, 21, 3), likewise, for the first segments alone


@cache
def _load_bank() -> _Bank:
    with np.load(BANK_PATH) as archive:
        # Differences between frames compress well; their int16 sum wraps around to the positions.
        positions, right_hands = (
            archive[name].cumsum(axis=2, dtype=np.int16).transpose(2, 0, 1)
            for name in ("steps", "hand_steps")
        )
        return _Bank(archive["segments"], positions, right_hands)


@cache
def _find_segments(role: str, max_dimensions: int) -> IntArray:
    segments = _load_bank().segments
    return np.flatnonzero((segments["role"] == role) & (segments["dimensions"] >= max_dimensions))


def _find_examples(action: str, dimensions: int) -> list[int]:
    if action in (NEGATIVE, RATE_SAMPLE):
        return []
    return [int(index) for index in _find_segments(action, dimensions)]


def _get_interval(index: int) -> LabelInterval:
    segment = _load_bank().segments[index]
    return LabelInterval(str(segment["role"]), float(segment["start"]), float(segment["end"]))


def _decode_points(positions: IntArray, index: int) -> FloatArray:
    """Return the frames of `positions` that belong to a segment, in metres; NaN where lost."""
    segment = _load_bank().segments[index]
    stored = positions[segment["first_frame"] :][: segment["frame_count"]]
    return np.where(stored == LOST_POSITION, np.nan, stored * RESOLUTION_M)


def _load_motion(index: int) -> Motion:
    """Return a segment in metres, with +Z up and the person facing +X on average."""
    from actrec_ros.skeleton.body import BODY_JOINTS

    points = _decode_points(_load_bank().positions, index)
    return Motion(np.arange(len(points)) / RATE_HZ, BODY_JOINTS[:STORED_JOINT_COUNT], points)


def _make_track(index: int, dimensions: int) -> Track:
    """Return a segment with tracker noise, which is the same at every call."""
    from actrec_ros.skeleton.body import BODY_JOINTS
    from actrec_ros.skeleton.rows import mirror_rows

    motion = _load_motion(index)
    random = np.random.default_rng(index)
    points = random.normal(motion.points, random.uniform(0, _MAX_JITTER_M))
    points += random.normal(0, _JOINT_OFFSET_M, points.shape[1:])
    up = (0.0, 0.0, 1.0)
    projection: FloatArray = np.eye(3)
    if dimensions == 2:
        is_3d = _load_bank().segments[index]["dimensions"] == 3
        yaw = random.normal(0, _YAW_STD_RAD) * is_3d
        projection = _make_projection(yaw, random.uniform(*_PITCH_RANGE_RAD) * is_3d)
        up = (0.0, -1.0, 0.0)
    body = np.full((len(points), len(BODY_JOINTS), 3), np.nan, np.float32)
    body[:, :STORED_JOINT_COUNT] = points @ projection
    rows = make_rows(body, up)
    right_hand = _decode_points(_load_bank().right_hands, index)
    if len(right_hand):
        rows["hands"][:, 1] = right_hand @ projection
        rows = mirror_rows(rows) if index % 2 else rows
    return Track(motion.times, rows)


def _make_projection(yaw: float, pitch: float) -> FloatArray:
    """Return the `(3, 3)` orthographic projection to image axes: x right, y down, z = 0."""
    right = np.array([-np.sin(yaw), np.cos(yaw), 0])
    towards_camera = np.array([np.cos(yaw), np.sin(yaw), 0])
    down = np.sin(pitch) * towards_camera - np.cos(pitch) * np.array([0, 0, 1])
    return np.column_stack([right, down, np.zeros(3)])
