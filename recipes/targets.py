"""What the streaming network should output at each frame of labelled motion."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray, IntArray, RecordArray
from actrec_ros.models.training_summary import TrainingRecord

CLIP_RATE_HZ = 30.0
ARM_ACTIONS = ("beckon", "clap", "point", "punch", "raise_hand", "wave_hands")
BODY_ACTIONS = ("crouch", "fall", "jump", "kick", "sit_down", "stand_up")
ACTIONS = (*ARM_ACTIONS, *BODY_ACTIONS)
# These can be recognized by someone who did not see them begin.
SUSTAINED_ACTIONS = ("beckon", "clap", "point", "raise_hand", "wave_hands")
IGNORED = -1  # A target that is neither rewarded nor penalized.
LABEL_DTYPE = np.dtype(
    [
        ("targets", np.int8, (len(ACTIONS),)),
        ("sides", np.int8, (len(ACTIONS),)),
        ("elapsed_s", np.float16, (len(ACTIONS),)),
        ("posture", np.int8),
    ]
)

_REPEAT_ONSET_S = 1.2
_MIN_POSITIVE_S = 0.45
_AFTERMATH_S = 0.7


class Batch(NamedTuple):
    """`(batch, frames, ...)` inputs and targets; see `LABEL_DTYPE`.

    The embedding also learns to give `auxiliary`, where that is not NaN. So it keeps the motion
    itself, which teaching needs, and a network that reads 2D learns the depth that it lacks.
    """

    features: FloatArray
    targets: IntArray
    sides: IntArray
    elapsed_s: FloatArray
    postures: IntArray
    auxiliary: FloatArray


class TimedAction(NamedTuple):
    """An action that begins at `start`, is certain from `onset`, and is over at `end`."""

    action: str
    start: float
    onset: float
    end: float
    side: Side = Side.UNKNOWN


def make_frame_labels(
    frame_count: int, occurrences: Iterable[TimedAction], uncertain: Iterable[LabelInterval] = ()
) -> RecordArray:
    """Return `(frame_count,)` labels at `CLIP_RATE_HZ`, with every posture ignored."""
    times = np.arange(frame_count) / CLIP_RATE_HZ
    labels = np.zeros(frame_count, LABEL_DTYPE)
    labels["posture"] = IGNORED
    occurrences = list(occurrences)
    margins = [
        LabelInterval(action, (start + onset) / 2, max(end, onset + _MIN_POSITIVE_S) + _AFTERMATH_S)
        for action, start, onset, end, _ in occurrences
    ]
    for interval in (*uncertain, *margins):
        is_inside = (interval.start <= times) & (times <= interval.end)
        labels["targets"][is_inside, ACTIONS.index(interval.action)] = IGNORED
    for action, start, onset, end, side in occurrences:
        is_inside = (onset <= times) & (times <= max(end, onset + _MIN_POSITIVE_S))
        labels["targets"][is_inside, ACTIONS.index(action)] = 1
        labels["sides"][is_inside, ACTIONS.index(action)] = side
        labels["elapsed_s"][is_inside, ACTIONS.index(action)] = times[is_inside] - start
    return labels


def locate_occurrence(interval: LabelInterval, points: FloatArray) -> TimedAction:
    """Return an interval with the onset and side that `(frames, 15, 3)` upright `points` show."""
    action, start, end = interval[:3]
    first = min(max(round(start * CLIP_RATE_HZ), 0), len(points) - 2)
    window = points[first : max(round(end * CLIP_RATE_HZ) + 1, first + 2)]
    chest = window[:, :2, 2].mean(axis=1)
    hips = window[:, 6:8, 2].mean(axis=1)
    arms = window[:, 4:6] - window[:, :2]

    def find_crossing(signal: FloatArray, fraction: float) -> float:
        rise = np.nan_to_num(signal - signal[0])
        return float(first + np.argmax(rise >= fraction * rise.max())) / CLIP_RATE_HZ

    if action == "kick":
        side = Side(1 + int(np.ptp(window[:, 10:12, 2], axis=0).argmax()))
        onset = find_crossing(abs(window[:, 10, 2] - window[:, 11, 2]), 0.85) + 0.25
        return TimedAction(action, start, onset, min(end, onset + 0.6), side)
    if action == "jump":
        return TimedAction(action, start, find_crossing(hips, 0.7) + 0.15, end, Side.BOTH)
    if action == "fall":
        onset = find_crossing(-chest, 0.85) + 0.3
        return TimedAction(action, start, onset, onset + 1.3)
    if action in BODY_ACTIONS:
        onset = find_crossing(hips, 0.7)
        if action != "stand_up":  # A crouch that ends at once is the start of a jump or a fall.
            onset = find_crossing(-hips, 0.9) + (0.35 if action == "crouch" else 0.2)
        return TimedAction(action, start, onset, onset + 0.7, Side.BOTH)

    left, right = np.linalg.norm(arms.std(axis=0), axis=1)
    side = Side.BOTH if min(left, right) > 0.6 * max(left, right) else Side(1 + int(right > left))
    if action in ("raise_hand", "point"):
        heights = arms[:, int(right > left), 2]
        onset = find_crossing(heights, 0.92) + 0.55
        held = np.flatnonzero(~(heights < heights.max() - 0.15))
        return TimedAction(action, start, onset, (first + held[-1]) / CLIP_RATE_HZ, side)
    onset = start + min(0.7 * (end - start), _REPEAT_ONSET_S)
    return TimedAction(action, start, onset, end, Side.BOTH if action == "clap" else side)


def describe_training(clip_labels: Sequence[RecordArray], credits: Sequence[str]) -> TrainingRecord:
    """Return the record of what a network learnt from, given each clip's labels."""
    onsets = sum(
        (np.diff(labels["targets"] > 0, axis=0, prepend=0) > 0).sum(axis=0)
        for labels in clip_labels
    )
    return TrainingRecord(
        examples=dict(zip(ACTIONS, onsets.tolist(), strict=True)),
        recordings=len(clip_labels),
        minutes=round(sum(map(len, clip_labels)) / CLIP_RATE_HZ / 60),
        credits=list(credits),
    )
