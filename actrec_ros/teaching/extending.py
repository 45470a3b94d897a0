"""Adding actions and corrections to a model, and removing actions, without its training data."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import IDLE, normalize_action_name
from actrec_ros.core.labelled_tracks import LabelledTrack, list_actions
from actrec_ros.core.support.parallel import limit_blas_threads
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.core.tracks import Features
from actrec_ros.evaluation.dataset import mirror_labelled_tracks, read_labelled_tracks
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.tables.labels import Label, normalize_action_names
from actrec_ros.models.classifiers.base import Classifier, count_classes
from actrec_ros.models.classifiers.few_shot import EmptyClassifier
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.model import Model
from actrec_ros.models.training_summary import TrainingRecord
from actrec_ros.runtime.decoders.base import TICK_S
from actrec_ros.runtime.registry import create_features, get_method
from actrec_ros.skeleton.features import TRAJECTORY_SELECTION
from actrec_ros.skeleton.hands.window_features import HAND_SELECTION
from actrec_ros.teaching.false_rates import set_thresholds
from actrec_ros.teaching.hand_shapes import has_hands, make_hand_variants
from actrec_ros.teaching.held_poses import expand_held_poses
from actrec_ros.teaching.repetitions import measure_motion
from actrec_ros.teaching.replays import ReplayedTrack, replay_with_copies
from actrec_ros.teaching.review import list_lost_actions, review_examples
from actrec_ros.teaching.verification import fit_verifier
from actrec_ros.training.bank_descriptors import get_bank_descriptors
from actrec_ros.training.differences import load_whitening
from actrec_ros.training.fitting import impute_descriptors, impute_missing_features
from actrec_ros.training.train import collect_action_names, count_examples
from actrec_ros.training.window_sampling import sample_training_examples

# Log odds that a taught event is right, from a logistic regression on other people's events.
_SCORE_SLOPE = 1.75  # on the score divided by the threshold
_AGREEMENT_SLOPE = 3.0
_OFFSET = -0.9
_LEGS_WEIGHT = 0.5
_MAX_MIN_DELAY_S = 2.0
_MAX_TAUGHT_BYTES = 128 * 2**20  # larger tracks are not stored, and become part of the base

ValueT = TypeVar("ValueT")

_log = logging.getLogger(__name__)


def extend(model: Model, labels: Sequence[Label], either_hand: bool = False) -> Model:
    """Return the model with the labelled actions, more examples of its own, or corrections.

    Raises:
        InputError: A recording is unusable, or an action has no example with a person in view.
    """
    return extend_from_labels(model, labels, either_hand=either_hand)


def extend_from_labels(
    model: Model,
    labels: Sequence[Label],
    options: ReadOptions = DEFAULT_OPTIONS,
    either_hand: bool = False,
    seed: int = 0,
    progress: Progress = null_progress,
) -> Model:
    """Like `extend`, which logs a warning for each collision, with the command's options."""
    labels = normalize_action_names(labels, model.actions)
    tracks = read_labelled_tracks(labels, model.method, model.dimensions, options, seed, progress)
    actions = list_actions(tracks)
    extended = extend_with_tracks(model, tracks, actions if either_hand else (), seed)
    reviews = [review_examples(model, extended, tracks, action, either_hand) for action in actions]
    warnings = [warning for review in reviews for warning in review.format_warnings()]
    reported = {collision.action for review in reviews for collision in review.collisions}
    warnings += [
        loss.format_warning()
        for loss in list_lost_actions(model, extended)
        if loss.action not in reported
    ]
    for warning in warnings:
        log_warning(_log, ErrorCode.ACTION_COLLISION, "%s", warning)
    return extended


@limit_blas_threads()
def extend_with_tracks(
    model: Model, tracks: Sequence[LabelledTrack], either_hand: Collection[str] = (), seed: int = 0
) -> Model:
    """Like `extend`, for tracks in memory; `either_hand` lists the actions to mirror.

    The tracks that `model` was taught before are learnt again together with these.
    """
    if not tracks:
        return model
    counts = Counter(model.trained_on.get("examples"))
    counts.update(count_examples(tracks, list_actions(tracks)))
    combined = [*model.taught, *tracks, *mirror_labelled_tracks(tracks, model.method, either_hand)]
    taught = sorted(
        (LabelledTrack(labelled.track, labelled.intervals) for labelled in combined),
        key=_hash_track,
    )
    base = _remove_taught(model)
    random = np.random.default_rng(seed)
    # Existing classifiers fix the features; without them, the taught tracks choose.
    reads_hands = bool(base.joints) and not base.classifiers and has_hands(taught)
    if base.joints and not base.classifiers:
        base = replace(base, selection=HAND_SELECTION if reads_hands else TRAJECTORY_SELECTION)
    features = create_features(base)
    whitening = _make_whitening(base, features)
    replays = []
    if base.detectors:
        detector_model = replace(base, classes=(), classifiers=(), verifier=None)
        replays = list(replay_with_copies(detector_model, taught, random))
    actions = [action for action in list_actions(taught) if not _is_detected(action, replays)]
    extended = base
    false_rates: dict[str, float] = {}
    if actions or base.classifiers:
        examples = taught
        pose_variants: list[LabelledTrack] = []
        if base.joints and len(get_method(base.method).decoding.window_lengths_s):
            examples, pose_variants = expand_held_poses(taught, actions, base.dimensions, random)
        examples = [_trim_intervals(labelled, features, actions) for labelled in examples]
        if reads_hands:
            examples += make_hand_variants(examples, actions, base.dimensions, random)
        examples += pose_variants
        extended = _teach_classifiers(base, examples, actions, whitening, random)
        extended, false_rates = set_thresholds(extended, actions)
    verifier = fit_verifier(base, replays, actions, whitening, random) if replays else None
    # A classifier that absorbs the examples cannot learn them again.
    is_separable = all(item.get_base() is not item for item in extended.classifiers)
    is_small = sum(labelled.track.rows.nbytes for labelled in taught) <= _MAX_TAUGHT_BYTES
    new_actions = [action for action in actions if action not in base.classes and is_separable]
    calibration = (_SCORE_SLOPE / base.threshold, _OFFSET, _AGREEMENT_SLOPE)
    record: TrainingRecord = {
        **model.trained_on,
        "examples": dict(counts),
        "estimate": None,
        "false_per_hour": {
            action: false_rates[action] for action in new_actions if action in false_rates
        },
    }
    return replace(
        extended,
        trained_on=record,
        taught=tuple(taught) if is_separable and is_small else (),
        calibrations={**model.calibrations, **dict.fromkeys(new_actions, calibration)},
        verifier=verifier or base.verifier,
    )


def _remove_taught(model: Model) -> Model:
    """Return the model that `model.taught` was added to."""
    if not model.taught:
        return model
    bases = tuple(classifier.get_base() for classifier in model.classifiers)
    class_count = count_classes(bases[0]) if bases else 0
    classifiers = bases if class_count else ()
    return replace(
        model, classes=model.classes[:class_count], classifiers=classifiers, verifier=None
    )


def _is_detected(action: str, replays: Sequence[ReplayedTrack]) -> bool:
    """Return whether the detectors report every example of `action`, so it needs no class."""
    return bool(replays) and all(
        any(event.action == action and event.is_within(interval) for event in replay.events)
        or interval.predicted == action
        for replay in replays
        for interval in replay.labelled.intervals
        if replay.is_original and interval.action == action
    )


def _teach_classifiers(
    base: Model,
    tracks: Sequence[LabelledTrack],
    actions: Sequence[str],
    whitening: Whitening,
    random: np.random.Generator,
) -> Model:
    """Return `base` with classifiers that also fit `tracks`, and a class for each of `actions`."""
    method = get_method(base.method)
    features = create_features(base)
    classes = tuple(dict.fromkeys((*base.classes, *actions)))
    collect_action_names((*classes, *base.detectors))
    examples = sample_training_examples(method.decoding, tracks, classes, features, random)
    other_actions = [action for action in base.detectors if action not in actions]
    background = get_bank_descriptors(base).collect_background(other_actions)
    classifiers: Sequence[Classifier] = base.classifiers or [
        EmptyClassifier(np.array(size)) for size in (features.size, *features.partial_sizes)
    ]
    taught_classifiers = []
    for classifier in classifiers:
        negatives = impute_descriptors(background[:, : classifier.size], random)
        donors = negatives if len(negatives) else classifier.get_prototypes()
        sized = replace(examples, whitening=whitening, background=negatives)
        imputed = impute_missing_features(sized, classifier.size, random, donors)
        taught_classifiers.append(method.teaching(classifier, imputed, random))
    return replace(base, classes=classes, classifiers=tuple(taught_classifiers))


def _trim_intervals(
    labelled: LabelledTrack, features: Features, actions: Collection[str]
) -> LabelledTrack:
    """Trim the rest off each of `actions`, and delay its event until half its motion is done.

    Gestures begin alike, as a hand comes up, and a few examples cannot show that.
    """
    intervals = []
    for interval in labelled.intervals:
        clip = labelled.track.slice_time(interval.start, interval.end)
        times, activity = measure_motion(clip, features)
        if interval.action not in actions or not activity.any():
            intervals.append(interval)
            continue
        progress = np.cumsum(activity) / activity.sum()
        start, middle, end = times[progress.searchsorted((0.02, 0.5, 0.98))].tolist()
        min_delay_s = min(middle - start, _MAX_MIN_DELAY_S)
        intervals.append(
            interval._replace(start=start - TICK_S, end=end + TICK_S, min_delay_s=min_delay_s)
        )
    return LabelledTrack(labelled.track, tuple(intervals))


def _make_whitening(model: Model, features: Features) -> Whitening:
    """Parts that may be out of view count less: a teacher's stance is no part of a gesture."""
    whitening = load_whitening(model)
    part_ends = (1 + np.arange(len(whitening.weights))) * features.part_size
    is_always_seen = part_ends <= min(features.partial_sizes, default=features.size)
    return replace(whitening, weights=np.where(is_always_seen, 1, _LEGS_WEIGHT).astype(np.float32))


def _hash_track(labelled: LabelledTrack) -> bytes:
    """Return a sort key that depends on a track's content, and not on when it was taught."""
    return hashlib.sha256(
        labelled.track.rows.tobytes() + repr(labelled.intervals).encode()
    ).digest()


def forget(model: Model, action: str) -> Model:
    """Return the model without `action`, whose motion then raises no event.

    Raises:
        InputError: The model does not have `action`, or cannot work without it.
    """
    action = normalize_action_name(action, model.actions)
    if action not in model.actions:
        raise InputError(
            f"the model has no action '{action}'; it has {', '.join(model.actions)}.",
            ErrorCode.UNKNOWN_ACTION,
        )
    classifiers = model.classifiers
    if action in model.classes:
        if get_method(model.method).decoding.learns_idle and len(model.actions) == 1:
            raise InputError(
                f"'{action}' is the only action of this {model.method} model.",
                ErrorCode.INVALID_STATE,
            )
        class_index = model.classes.index(action)
        classifiers = tuple(classifier.remove_class(class_index) for classifier in classifiers)
    classes = tuple(name for name in model.classes if name != action)
    record = model.trained_on.copy()
    record["estimate"] = None
    record["examples"] = _remove_key(record.get("examples", {}), action)
    record["false_per_hour"] = _remove_key(record.get("false_per_hour", {}), action)
    return replace(
        model,
        classes=classes,
        classifiers=classifiers if classes or not model.network else (),
        trained_on=record,
        detectors=tuple(name for name in model.detectors if name != action),
        taught=tuple(_remove_intervals(labelled, action) for labelled in model.taught),
    )


def _remove_key(values: dict[str, ValueT], key: str) -> dict[str, ValueT]:
    return {name: value for name, value in values.items() if name != key}


def _remove_intervals(labelled: LabelledTrack, action: str) -> LabelledTrack:
    """Return a track in which the motion of `action` is a negative example."""
    intervals = (
        interval._replace(action=IDLE) if interval.action == action else interval
        for interval in labelled.intervals
    )
    return LabelledTrack(labelled.track, tuple(intervals))
