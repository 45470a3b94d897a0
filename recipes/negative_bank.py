"""Rebuilds the shipped bank of everyday motion and of true examples of the shipped actions.

python -m recipes.negative_bank

Hours of everyday motion are cut into segments and clustered. Each cluster gives one random segment
to train against and one to measure with, so rare motion is covered as well as walking is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import interp1d
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from actrec_ros.core.observations import make_rows
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.tracks import Track
from actrec_ros.runtime.motion_bank import (
    BANK_PATH,
    LOST_POSITION,
    NEGATIVE,
    RATE_HZ,
    RATE_SAMPLE,
    RESOLUTION_M,
    SEGMENT_DTYPE,
    STORED_JOINT_COUNT,
)
from actrec_ros.simulation.falls import FALLS, generate_descent
from actrec_ros.simulation.pointing import generate_pointing
from actrec_ros.skeleton.body import BODY_JOINTS, ELBOW, HEAD, HIP, SHOULDER, WRIST, extract_bodies
from actrec_ros.skeleton.features import TrajectoryFeatures
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.hands.features import SIGNALS
from corpora.corpus import read_corpus
from corpora.labelled_motion import LabelledMotion
from corpora.model_labels import is_everyday
from recipes.generated_motion import ACTING, FIRST_SEED, generate_person
from recipes.hand_motion import TIMES, generate_hand_motion, track_hand
from recipes.recorded_motion import read_kard, read_motion_capture, read_precog
from recipes.targets import ACTIONS, CLIP_RATE_HZ, locate_occurrence

_SEGMENT_S = 5.0
_MIN_SEGMENT_S = 2.0
_CLUSTER_COUNT = 400
_EXAMPLES_PER_SOURCE = 24  # of one action: this many recorded, and this many generated
_GENERATED_PERSON_COUNT = 150
_LEAD_IN_S = 2.6
_MAX_REPORT_S = 1.2
_TORSO_M = 0.5
_SHOULDER_WIDTH_M = 0.36
_HAND_NEGATIVE_COUNT = 60
_HAND_EXAMPLE_COUNT = 30  # of a signal that only hands give; a third as many of the others


class Segment(NamedTuple):
    """`(frames, 15, 3)` body joints at `RATE_HZ`, and the fields of `SEGMENT_DTYPE`."""

    bodies: FloatArray
    role: str
    start: float = 0.0
    end: float = 0.0
    weight: float = 0.0
    dimensions: int = 3
    right_hand: FloatArray | None = None


def resample_bodies(motion: Motion, start: float, end: float, rate_hz: float) -> FloatArray:
    """Return `(frames, 15, 3)` body joints from `start` to `end`; the outer poses are held."""
    times = np.clip(np.arange(start, end, 1 / rate_hz), motion.times[0], motion.times[-1])
    return extract_bodies(interp1d(motion.times, motion.points, axis=0)(times), motion.joints)


def normalize_heading(bodies: FloatArray) -> FloatArray:
    """Return bodies that are centred on the vertical axis and face +X on average."""
    left_x, left_y, _ = np.nanmean(bodies[:, SHOULDER] - bodies[:, SHOULDER + 1], axis=0)
    sine, cosine = np.array([left_x, left_y]) / np.hypot(left_x, left_y)
    rotation = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    return (bodies - np.nanmean(bodies, axis=(0, 1)) * (1, 1, 0)) @ rotation


def split_everyday_motion() -> list[FloatArray]:
    """Return the training people's everyday motion in segments of up to `_SEGMENT_S`."""
    segments = []
    for set_name in ("cmu", "reactidle", "ponton_locomotion"):
        for recording in read_corpus(set_name, "training"):
            duration_s = recording.motion.times[-1]
            if not is_everyday(recording.description):
                continue
            for start in np.arange(0, duration_s - _MIN_SEGMENT_S, _SEGMENT_S):
                end = min(start + _SEGMENT_S, duration_s)
                bodies = resample_bodies(recording.motion, start, end, RATE_HZ)
                if np.isfinite(bodies[:, :STORED_JOINT_COUNT]).all():
                    segments.append(normalize_heading(bodies))
    return segments


def sample_clusters(segments: Sequence[FloatArray], random: np.random.Generator) -> list[Segment]:
    """Return a negative and a rate sample from each cluster of similar segments."""
    features = TrajectoryFeatures(3)
    descriptors = []
    for bodies in segments:
        track = Track(np.arange(len(bodies)) / RATE_HZ, make_rows(bodies, (0, 0, 1)))
        descriptors.append(features.describe(track, track.times[None, [0, -1]])[0])
    # The upper body matters most, as most gestures are made with the arms.
    upper_body = np.array(descriptors)[:, : features.partial_sizes[0]]
    reduced = normalize(PCA(48, random_state=0).fit_transform(upper_body))
    clusters = KMeans(_CLUSTER_COUNT, n_init=1, random_state=0).fit_predict(reduced)
    frame_counts = np.array([len(bodies) for bodies in segments])
    hours = frame_counts.sum() / RATE_HZ / 3600
    print(f"{len(segments)} segments, {hours:.2f} hours")
    sampled = []
    for cluster in np.unique(clusters):
        members = random.permutation(np.flatnonzero(clusters == cluster))
        weight = frame_counts[members].sum() / frame_counts[members[0]] / hours
        sampled.append(Segment(segments[members[0]], RATE_SAMPLE, weight=weight))
        sampled += [Segment(segments[index], NEGATIVE) for index in members[1:2]]
    return sampled


def extract_examples(items: Iterable[LabelledMotion], random: np.random.Generator) -> list[Segment]:
    """Return up to `_EXAMPLES_PER_SOURCE` random examples of each shipped action."""
    by_action = defaultdict(list)
    for item in items:
        for interval in item.intervals:
            if interval.action in ACTIONS:
                by_action[interval.action].append((item.motion, interval))
    examples = []
    for action, occurrences in sorted(by_action.items()):
        for index in random.permutation(len(occurrences))[:_EXAMPLES_PER_SOURCE]:
            motion, interval = occurrences[index]
            timing = locate_occurrence(
                interval, resample_bodies(motion, 0, motion.times[-1], CLIP_RATE_HZ)
            )
            report_s = float(np.clip(timing.end - timing.onset, 0.3, _MAX_REPORT_S))
            end = timing.onset + report_s + 1 / RATE_HZ
            bodies = normalize_heading(
                resample_bodies(motion, timing.onset - _LEAD_IN_S, end, RATE_HZ)
            )
            examples.append(Segment(bodies, action, _LEAD_IN_S, _LEAD_IN_S + report_s))
    return examples


def generate_examples() -> Iterator[LabelledMotion]:
    """Yield generated people who perform the shipped actions, point, or fall."""
    seeds = range(FIRST_SEED, FIRST_SEED + _GENERATED_PERSON_COUNT)
    for seed in seeds:
        yield generate_person(seed, ACTING, seconds=12)
    for seed in seeds[:_EXAMPLES_PER_SOURCE]:
        fall = generate_descent([*FALLS][seed % len(FALLS)], seed)
        yield LabelledMotion.from_performance(fall, "fall")
        yield LabelledMotion.from_performance(generate_pointing(seed)[0], "point")


def extract_recorded_falls() -> Iterator[Segment]:
    """Yield CAUCAFall's 2D falls, scaled to metres, in the plane that a frontal view shows."""
    for recording in read_corpus("caucafall", "training"):
        if match := re.search(r"to ([\d.]+) s", recording.description):
            onset = float(match[1]) + 0.3
            end = onset + _MAX_REPORT_S + 1 / RATE_HZ
            pixels = resample_bodies(recording.motion, onset - _LEAD_IN_S, end, RATE_HZ)
            torsos = np.linalg.norm(pixels[:, SHOULDER] - pixels[:, HIP], axis=1)
            if np.isfinite(torsos[-RATE_HZ:]).mean() > 0.5:
                centred = pixels - np.nanmean(pixels, axis=(0, 1))
                bodies = centred[..., [2, 0, 1]] * (0, 1, -1) * _TORSO_M / np.nanmedian(torsos)
                yield Segment(bodies, "fall", _LEAD_IN_S, _LEAD_IN_S + _MAX_REPORT_S, dimensions=2)


def generate_hand_segments(random: np.random.Generator) -> Iterator[Segment]:
    """Yield 2D upper bodies whose right hand gives a signal, or does something else."""
    remaining = Counter(
        {signal: _HAND_EXAMPLE_COUNT // (3 if signal in ACTIONS else 1) for signal in SIGNALS[1:]}
    )
    remaining[NEGATIVE] = _HAND_NEGATIVE_COUNT
    times = np.arange(0, TIMES[-1], 1 / RATE_HZ)
    frames = TIMES.searchsorted(times, "right") - 1
    # From hand coordinates, whose x is outwards and whose unit is the shoulder width.
    to_bank = _SHOULDER_WIDTH_M * np.array([[0, -1, 0], [0, 0, 1]])
    while remaining.total():
        motion = generate_hand_motion(random)
        tracked = track_hand(motion, random)
        label = max(motion.labels.max(), 0)
        role = SIGNALS[label] or NEGATIVE
        labelled_times = TIMES[tracked.signal_labels == label]
        if not remaining[role] or len(labelled_times) < 5 or np.isnan(tracked.hands).all():
            continue
        remaining[role] -= 1
        bodies = np.full((len(times), len(BODY_JOINTS), 2), np.nan)
        bodies[:, [SHOULDER, SHOULDER + 1, HEAD]] = ((-0.5, 0), (0.5, 0), (0, 0.6))
        bodies[:, [HIP, HIP + 1]] = ((-0.25, -1.4), (0.25, -1.4))
        bodies[:, [ELBOW + 1, WRIST + 1]] = tracked.arms[frames]
        start = max(labelled_times[1], 0.6)
        end = min(labelled_times[-1], start + _MAX_REPORT_S, times[-1])
        hand = tracked.hands[frames] @ to_bank
        yield Segment(bodies @ to_bank, role, start, end, dimensions=2, right_hand=hand)


def encode_points(points: FloatArray) -> IntArray:
    """Return the `(joints, 3, frames)` int16 differences of `(frames, joints, 3)` points."""
    positions = np.nan_to_num(np.round(points / RESOLUTION_M), nan=LOST_POSITION).astype(np.int16)
    return np.ascontiguousarray(np.diff(positions.transpose(1, 2, 0), axis=2, prepend=np.int16(0)))


def write_bank(segments: Sequence[Segment]) -> None:
    """Write `BANK_PATH`, with the segments that have a hand first."""
    segments = sorted(segments, key=lambda segment: segment.right_hand is None)
    frame_counts = [len(segment.bodies) for segment in segments]
    first_frames = np.cumsum([0, *frame_counts[:-1]])
    records = [
        (segment.role, first, count, segment.dimensions, segment.start, segment.end, segment.weight)
        for segment, first, count in zip(segments, first_frames, frame_counts, strict=True)
    ]
    points = np.concatenate([segment.bodies[:, :STORED_JOINT_COUNT] for segment in segments])
    hands = [segment.right_hand for segment in segments if segment.right_hand is not None]
    np.savez_compressed(
        BANK_PATH,
        segments=np.array(records, SEGMENT_DTYPE),
        steps=encode_points(points),
        hand_steps=encode_points(np.concatenate(hands)),
    )


def main() -> None:
    """Write the bank into the package."""
    random = np.random.default_rng(0)
    recorded = [*read_motion_capture("training"), *read_precog(), *read_kard()]
    write_bank(
        [
            *sample_clusters(split_everyday_motion(), random),
            *extract_examples(recorded, random),
            *extract_examples(generate_examples(), random),
            *extract_recorded_falls(),
            *generate_hand_segments(random),
        ]
    )


if __name__ == "__main__":
    main()
