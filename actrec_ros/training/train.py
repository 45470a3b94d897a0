"""Training of a model, with its accuracy estimated on held-out people."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IDLE, IGNORE
from actrec_ros.core.labelled_tracks import LabelledTrack, extract_clips, list_actions
from actrec_ros.core.support.arrays import IntArray
from actrec_ros.core.support.limits import MAX_ACTIONS
from actrec_ros.core.support.parallel import limit_blas_threads
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.evaluation.clips import ClipScores, score_clips
from actrec_ros.evaluation.dataset import mirror_labelled_tracks, read_labelled_tracks
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.tables.labels import Label, normalize_action_names
from actrec_ros.models.model import Model
from actrec_ros.models.training_summary import Estimate, TrainingRecord
from actrec_ros.runtime.input_kinds import INPUTS
from actrec_ros.runtime.registry import get_method
from actrec_ros.training.fitting import FitResult, fit_classifiers
from actrec_ros.training.folds import assign_folds
from actrec_ros.training.thresholds import calibrate, choose_threshold, estimate_f1, replay_held_out

_MAX_REPLAYED_S = 1800
_MAX_REPLAYED_TRACKS = 300

ModelFitter = Callable[
    [Model, Sequence[LabelledTrack], IntArray, np.random.Generator, Progress], FitResult
]


def train(
    labels: Sequence[Label],
    method: str | None = None,
    seed: int = 0,
    options: ReadOptions = DEFAULT_OPTIONS,
    progress: Progress = null_progress,
    either_hand: bool = False,
) -> Model:
    """Train a model of the labelled actions. `method` defaults to that of the recordings' kind.

    Raises:
        InputError: A recording is unusable, or an action has no example with a person in view.
    """
    labels = normalize_action_names(labels)
    collect_action_names(label.action for label in labels)
    first = open_recording(labels[0].recording, options)
    method = method or INPUTS[first.source].default_method
    dimensions = get_method(method).input.adapt_recording(first, options, seed)[0].dimensions
    tracks = read_labelled_tracks(labels, method, dimensions, options, seed, progress)
    return fit_model(tracks, method, dimensions, seed, progress, either_hand=either_hand)


@limit_blas_threads()
def fit_model(
    tracks: Sequence[LabelledTrack],
    method: str,
    dimensions: int = 3,
    seed: int = 0,
    progress: Progress = null_progress,
    threshold: float | None = None,
    fitting: ModelFitter = fit_classifiers,
    either_hand: bool = False,
) -> Model:
    """Train on tracks in memory. Without a `threshold`, cross-validation chooses one."""
    random = np.random.default_rng(seed)
    stages = get_method(method)
    joints = stages.input.list_observed_joints([labelled.track for labelled in tracks])
    actions = collect_action_names(list_actions(tracks))
    example_counts = count_examples(tracks, actions)
    has_idle_class = stages.decoding.learns_idle and extract_clips(tracks, [IDLE])[0]
    classes = (*actions, IDLE) if has_idle_class else actions
    grouping, folds = assign_folds(tracks)
    training_tracks = list(tracks)
    training_folds = folds
    if either_hand:
        training_tracks += mirror_labelled_tracks(tracks, method, actions)
        has_action = [bool(list_actions([labelled])) for labelled in tracks]
        training_folds = np.r_[folds, folds[has_action]]
    untrained_model = Model(method, dimensions, joints, classes, ())
    model, held_out_models = fitting(
        untrained_model, training_tracks, training_folds, random, progress
    )
    held_out = [
        (labelled, fold)
        for labelled, fold in zip(tracks, folds.tolist(), strict=True)
        if fold in held_out_models
    ]
    clips = [
        clip
        for labelled, fold in held_out
        for clip in score_clips(held_out_models[fold], [labelled]).clips
    ]
    estimate = None
    if clips:
        summary = ClipScores(model.actions, clips).summary()
        estimate = Estimate(
            held_out=grouping,
            accuracy=summary["accuracy"],
            clips=summary["clips"],
            recall=summary["recall"],
            mean_recall=summary["mean_recall"],
            confusions=summary["confusions"],
        )
        model, f1 = _calibrate_threshold(
            model, _sample_held_out(held_out, random), held_out_models, threshold, progress
        )
        if f1 is not None:
            estimate["f1"] = f1
    record: TrainingRecord = {
        "examples": example_counts,
        "recordings": len({labelled.recording for labelled in tracks}),
        "subjects": len({labelled.subject for labelled in tracks} - {None}),
        "minutes": round(sum(labelled.duration_s for labelled in tracks) / 60, 2),
        "seed": seed,
        "estimate": estimate,
    }
    return replace(model, trained_on=record)


def collect_action_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the sorted actions among `names`; raise InputError for none or too many."""
    actions = tuple(sorted(set(names) - {IDLE, IGNORE}))
    if not actions:
        raise InputError(
            f"there is nothing to learn: no label names an action but {IDLE}.",
            ErrorCode.INSUFFICIENT_EXAMPLES,
        )
    if len(actions) > MAX_ACTIONS:
        raise InputError(
            f"the labels name {len(actions)} actions; the limit is {MAX_ACTIONS}.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    return actions


def count_examples(tracks: Sequence[LabelledTrack], actions: Sequence[str]) -> dict[str, int]:
    """Return the number of usable examples of each action; raise InputError if one has none."""
    counts = Counter(actions[class_index] for class_index in extract_clips(tracks, actions)[1])
    for action in actions:
        if not counts[action]:
            raise InputError(
                f"no label of '{action}' has two frames with a person: "
                "nobody is in view, or the labels are too short.",
                ErrorCode.INSUFFICIENT_EXAMPLES,
            )
    return dict(sorted(counts.items()))


def _sample_held_out(
    held_out: Sequence[tuple[LabelledTrack, int]], random: np.random.Generator
) -> list[tuple[LabelledTrack, int]]:
    """Return a random subset within `_MAX_REPLAYED_S` and `_MAX_REPLAYED_TRACKS`."""
    order = random.permutation(len(held_out))
    elapsed_s = np.cumsum([0, *(held_out[index][0].duration_s for index in order[:-1])])
    return [held_out[index] for index in order[elapsed_s < _MAX_REPLAYED_S][:_MAX_REPLAYED_TRACKS]]


def _calibrate_threshold(
    model: Model,
    held_out: Sequence[tuple[LabelledTrack, int]],
    held_out_models: Mapping[int, Model],
    fixed_threshold: float | None,
    progress: Progress,
) -> tuple[Model, float | None]:
    """Return the model with its threshold and calibration, and its estimated F1."""
    thresholds = get_method(model.method).decoding.thresholds
    if fixed_threshold:
        thresholds = np.array([fixed_threshold])
    results = [
        replay_held_out(labelled, fold, held_out_models[fold], thresholds)
        for labelled, fold in progress(held_out, "Choosing the threshold", len(held_out))
    ]
    threshold = choose_threshold(results, thresholds)
    nearest = int(np.abs(thresholds - threshold).argmin())
    calibration = calibrate([event for result in results for event in result.events[nearest]])
    model = replace(model, threshold=threshold, calibration=calibration)
    return model, estimate_f1(results, thresholds)
