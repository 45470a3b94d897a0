"""Evaluation of a model on cut clips."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import IDLE, IGNORE, get_action_key, normalize_action_name
from actrec_ros.core.labelled_tracks import LabelledTrack, describe_crops, summarize_clip
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.core.tracks import Track
from actrec_ros.evaluation.dataset import RecordedTrack, read_labelled_tracks
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.tables.labels import Label, normalize_action_names
from actrec_ros.models.model import Model
from actrec_ros.models.stream_network import StreamNetwork
from actrec_ros.models.training_summary import ClipSummary
from actrec_ros.runtime.decoders.base import TICK_S
from actrec_ros.runtime.registry import create_features, get_method
from actrec_ros.runtime.replay import TrackReplay

TEST_SEED = 1_000_003  # renders skeletons at other positions than any usual training seed
NOBODY_IN_VIEW = "nobody is in view"
LABEL_TOO_SHORT = "the label is shorter than two frames"
_HOLD_S = 2.0
_MIN_DETECTION_OVERLAP_S = 0.3  # with the clip, so that the held pose alone is no detection

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClipResult:
    """One labelled interval, and the model's forced choice.

    Attributes:
        prediction: `idle` only if the clip has less than two frames, or no action has any score.
        people: The ids that its person had.
        missing_reason: Why it has less than two frames; else empty.
    """

    action: str
    prediction: str
    scores: FloatArray
    track: Track
    label: Label | None = None
    people: frozenset[str] = frozenset()
    missing_reason: str = ""


@dataclass(frozen=True)
class ClipScores:
    """The clips of an evaluation; their `scores` are in the order of `actions`."""

    actions: tuple[str, ...]
    clips: list[ClipResult]

    def summary(self) -> ClipSummary:
        """Return the metrics."""
        pairs = Counter((clip.action, clip.prediction) for clip in self.clips)
        totals = Counter(clip.action for clip in self.clips)
        recall = {action: pairs[action, action] / totals[action] for action in sorted(totals)}
        return {
            "accuracy": sum(pairs[action, action] for action in totals) / len(self.clips),
            "clips": len(self.clips),
            "recall": recall,
            "mean_recall": sum(recall.values()) / len(recall),
            "confusions": [
                {"action": action, "taken_for": prediction, "clips": count}
                for (action, prediction), count in pairs.most_common()
                if action != prediction
            ],
        }


def score_clip(model: Model, clip: Track) -> FloatArray:
    """Return the `(actions,)` scores of a cut clip of two frames or more."""
    scores = score_detectors(model, clip)
    if model.classifiers:
        class_scores = _score_classes(model, clip)
        if mirror_weight := model.classifiers[0].mirror_weight:
            mirrored = get_method(model.method).input.mirror_track(clip)
            class_scores = np.maximum(class_scores, mirror_weight * _score_classes(model, mirrored))
        for name, score in zip(model.classes, class_scores.tolist(), strict=True):
            scores[name] = max(score, scores.get(name, score))
    return np.array([scores[action] for action in model.actions])


def _score_classes(model: Model, clip: Track) -> FloatArray:
    features = create_features(model)
    crops = describe_crops(features, [clip], get_method(model.method).decoding.crops)[0]
    classifier = model.classifiers[0]
    if np.isnan(crops[:, classifier.size - 1]).any():
        return np.asarray(model.compute_scores(crops).mean(axis=0))

    def summarize(network: StreamNetwork | None) -> FloatArray:
        summary = summarize_clip(features, clip, crops)[: classifier.size]
        return np.r_[summary, compute_embeddings(model, network, [clip])[0]] if network else summary

    return classifier.score_clip(crops[:, : classifier.size], summarize)


def compute_embeddings(model: Model, network: StreamNetwork, clips: Sequence[Track]) -> FloatArray:
    """Return `(clips, n)` embeddings, padded with zeros to whole parts of the model's features."""
    embedder = get_method(model.method).embedder
    if embedder is None:
        raise InputError(f"the method {model.method} has no embedding.", ErrorCode.INVALID_MODEL)
    embeddings = np.array([embedder.encode(network, model.dimensions, clip) for clip in clips])
    padding = -embeddings.shape[1] % create_features(model).part_size
    return np.pad(embeddings, ((0, 0), (0, padding)))


def score_detectors(model: Model, clip: Track) -> dict[str, float]:
    """Return the highest confidence of each of `model.detectors` in a clip.

    The last pose is held, because a fall is detected only if the person stays down.
    """
    confidences = dict.fromkeys(model.detectors, 0.0)
    if not confidences:
        return confidences
    end = clip.times[-1]
    times = np.r_[clip.times, end + np.arange(TICK_S, _HOLD_S, TICK_S)]
    track = Track(times, clip.rows[np.minimum(np.arange(len(times)), len(clip.times) - 1)])
    detector_model = replace(model, classes=(), classifiers=())
    for _, _, active_events in TrackReplay(track, detector_model).iter_steps():
        for event in active_events:
            if event.start < end - _MIN_DETECTION_OVERLAP_S:
                confidences[event.action] = max(confidences[event.action], event.confidence)
    return confidences


def score_clips(
    model: Model, tracks: Sequence[LabelledTrack], spellings: Collection[str] = ()
) -> ClipScores:
    """Classify each interval of an action from its own frames; spell actions as `spellings`."""
    actions = tuple(normalize_action_name(action, spellings) for action in model.actions)
    clips = []
    for labelled in tracks:
        recorded = (
            labelled
            if isinstance(labelled, RecordedTrack)
            else RecordedTrack(labelled.track, labelled.intervals)
        )
        clips += [
            _classify_interval(model, actions, recorded, interval, label)
            for interval, label in zip_longest(recorded.intervals, recorded.labels)
            if interval.action not in (IDLE, IGNORE)
        ]
    return ClipScores(actions, clips)


def _classify_interval(
    model: Model,
    actions: Sequence[str],
    recorded: RecordedTrack,
    interval: LabelInterval,
    label: Label | None,
) -> ClipResult:
    clip = recorded.track.slice_time(interval.start, interval.end)
    first = int(np.searchsorted(recorded.track.times, interval.start))
    people = frozenset(recorded.ids[first : first + len(clip.times)])
    if len(clip.times) < 2:
        is_short = interval.end - interval.start < 2 * recorded.frame_interval_s
        reason = LABEL_TOO_SHORT if is_short else NOBODY_IN_VIEW
        return ClipResult(
            interval.action, IDLE, np.zeros(len(actions)), clip, label, people, reason
        )
    scores = score_clip(model, clip)
    prediction = actions[int(scores.argmax())] if scores.any() else IDLE
    return ClipResult(interval.action, prediction, scores, clip, label, people)


def select_clip_labels(labels: Sequence[Label], actions: Collection[str] | None) -> list[Label]:
    """Return the labels that name an action; with `actions`, those that name one of them."""
    keys = {get_action_key(action) for action in actions or ()}
    return [
        label
        for label in labels
        if label.action not in (IDLE, IGNORE) and (not keys or get_action_key(label.action) in keys)
    ]


def score_labels(
    model: Model,
    labels: Sequence[Label],
    options: ReadOptions,
    progress: Progress,
    spellings: Collection[str] = (),
) -> ClipScores:
    """Classify the clip of each label. A clip without a person is a miss, with a warning."""
    tracks = read_labelled_tracks(
        labels, model.method, model.dimensions, options, TEST_SEED, progress, allow_nobody=True
    )
    for recorded in tracks:
        if not len(recorded.track.times):
            message = "%s: nobody is in view in this recording, so its labels count as misses."
            log_warning(_log, ErrorCode.NO_PERSON, message, recorded.recording)
    return score_clips(model, tracks, spellings)


def evaluate_clips(
    model: Model,
    labels: Sequence[Label],
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = null_progress,
    actions: Collection[str] | None = None,
) -> ClipScores:
    """Make a forced choice among the model's actions for each label, or each of these `actions`.

    A label whose action the model lacks is a miss.

    Raises:
        InputError: No label names an action of the model, or no label has a person in view.
    """
    selected = select_clip_labels(normalize_action_names(labels, model.actions), actions)
    if not any(label.action in model.actions for label in selected):
        raise InputError(
            f"no label names an action of the model: {', '.join(model.actions)}.",
            ErrorCode.UNKNOWN_ACTION,
        )
    scores = score_labels(model, selected, options, progress)
    if all(clip.missing_reason == NOBODY_IN_VIEW for clip in scores.clips):
        raise InputError(
            f"{selected[0].recording}: nobody is in view in any label.", ErrorCode.NO_PERSON
        )
    return scores
