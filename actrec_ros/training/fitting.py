"""Fitting of a method's classifiers: to all tracks, and once without each fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from actrec_ros.core.labelled_tracks import (
    LabelledTrack,
    describe_crops,
    extract_clips,
    summarize_clip,
)
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.progress import Progress, null_progress
from actrec_ros.core.tracks import Track
from actrec_ros.evaluation.clips import compute_embeddings
from actrec_ros.models.classifiers.base import Classifier, Examples
from actrec_ros.models.classifiers.mirroring import should_mirror
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import create_features, get_method
from actrec_ros.training.bank_descriptors import get_bank_descriptors
from actrec_ros.training.differences import load_whitening
from actrec_ros.training.window_sampling import sample_training_examples

FitResult = tuple[Model, dict[int, Model]]
_CLIP_WEIGHT = 4.0
_EMBEDDING_VARIANCE_RATIO = 0.4  # to that of the whitened descriptors
_MAX_PARTIAL_FRACTION = 0.02
_BANK_ROW_FRACTION = 0.25  # of the number of the other examples
_BANK_WEIGHT_FRACTION = 0.07  # of their total weight


def fit_classifiers(
    untrained_model: Model,
    tracks: Sequence[LabelledTrack],
    folds: IntArray,
    random: np.random.Generator,
    progress: Progress = null_progress,
) -> FitResult:
    """Fit one classifier for whole bodies, and one for each partial view.

    Returns:
        The model of all tracks, and for each fold in the `(tracks,)` `folds` one without it.
    """
    method = get_method(untrained_model.method)
    clips, class_indices, _ = extract_clips(tracks, untrained_model.classes)
    model = replace(untrained_model, selection=method.select(clips, class_indices, random))
    features = create_features(model)
    describe_clips = cache(partial(_describe_clips, model, tracks))
    mirror = None
    # Mirroring returns the track itself if the features do not tell left from right.
    if (
        len(method.decoding.window_lengths_s)
        and method.input.mirror_track(clips[0]) is not clips[0]
    ):
        size = min(features.partial_sizes, default=features.size)
        clip_examples = impute_missing_features(describe_clips(), size, random)
        if should_mirror(clip_examples, folds[clip_examples.track_indices], random):
            mirror = method.input.mirror_track
    negatives = method.negatives(tracks, model)
    examples = sample_training_examples(
        method.decoding, [*tracks, *negatives], model.classes, features, random, progress, mirror
    )
    example_folds = np.pad(folds, (0, len(negatives)), constant_values=-1)[examples.track_indices]
    sizes = [
        size
        for size in (features.size, *features.partial_sizes)
        if np.isfinite(examples.descriptors[:, size - 1]).any()
    ]
    # Held-out tracks need the partial classifiers only if the first cannot score all their windows.
    partial_fraction = np.isnan(examples.descriptors[:, sizes[0] - 1]).mean()
    partial_folds = np.where(partial_fraction > _MAX_PARTIAL_FRACTION, example_folds, -1)
    examples = _add_bank_negatives(examples, model, random)
    padding = (0, len(examples.targets) - len(example_folds))
    fits: list[tuple[Classifier, dict[int, Classifier]]] = []
    for size in progress(sizes, "Fitting", len(sizes)):
        imputed = impute_missing_features(examples, size, random)
        if not fits:
            describe = partial(
                _prepare_clips, model, tracks, describe_clips, folds, imputed.descriptors, random
            )
            imputed = replace(imputed, describe_clips=describe)
        used_folds = np.pad(partial_folds if fits else example_folds, padding, constant_values=-1)
        fits.append(method.classifier(imputed, used_folds, random, features.part_size))
    held_out_models = {
        fold: replace(model, classifiers=tuple(fit[1][fold] for fit in fits if fold in fit[1]))
        for fold in fits[0][1]
    }
    return replace(model, classifiers=tuple(fit[0] for fit in fits)), held_out_models


def _add_bank_negatives(examples: Examples, model: Model, random: np.random.Generator) -> Examples:
    """Append windows of the bank's everyday motion.

    Their weight is small, because the bank may hold some of the actions, such as walking.
    """
    negatives = get_bank_descriptors(model).negatives
    count = min(len(negatives), round(_BANK_ROW_FRACTION * len(examples.targets)))
    if not count:
        return examples
    descriptors = negatives[random.permutation(len(negatives))[:count]]
    weight = _BANK_WEIGHT_FRACTION * examples.importance.sum() / count
    return Examples(
        np.vstack([examples.descriptors, descriptors]),
        np.pad(examples.targets, ((0, count), (0, 0))),
        np.pad(examples.importance, (0, count), constant_values=weight),
        np.pad(
            examples.track_indices, (0, count), constant_values=examples.track_indices.max() + 1
        ),
    )


def _describe_clips(model: Model, tracks: Sequence[LabelledTrack]) -> Examples:
    """Return examples of the whole clips, followed by their mirror images."""
    method = get_method(model.method)
    features = create_features(model)
    clips, class_indices, track_indices = _extract_with_mirror_images(model, tracks)
    crops = describe_crops(features, clips, method.decoding.crops)
    return Examples(
        np.array([summarize_clip(features, *pair) for pair in zip(clips, crops, strict=True)]),
        np.eye(len(model.classes))[class_indices],
        np.full(len(clips), _CLIP_WEIGHT),
        track_indices,
        load_whitening(model),
    )


def _prepare_clips(
    model: Model,
    tracks: Sequence[LabelledTrack],
    describe_clips: Callable[[], Examples],
    folds: IntArray,
    donors: FloatArray,
    random: np.random.Generator,
) -> tuple[Examples, IntArray]:
    """Return the clips in the size of the `(n, size)` `donors`, embedded, and the fold of each."""
    clips = impute_missing_features(describe_clips(), donors.shape[1], random, donors)
    if embedder := get_method(model.method).embedder:
        network = embedder.load_network()
        embeddings = compute_embeddings(
            model, network, _extract_with_mirror_images(model, tracks)[0]
        )
        clips = replace(_append_embeddings(clips, embeddings), network=network)
    return clips, folds[clips.track_indices]


def _append_embeddings(clips: Examples, embeddings: FloatArray) -> Examples:
    """Append `(clips, n)` embeddings, which the whitening scales to `_EMBEDDING_VARIANCE_RATIO`."""
    whitening = clips.whitening
    assert whitening
    variance = whitening.apply(clips.descriptors).var(axis=0).sum()
    scale = np.sqrt(_EMBEDDING_VARIANCE_RATIO * variance / (embeddings.var(axis=0).sum() + 1e-9))
    padding = (0, embeddings.shape[1] // whitening.axes.shape[1])
    return replace(
        clips,
        descriptors=np.hstack([clips.descriptors, embeddings]),
        whitening=Whitening(
            np.pad(whitening.axes, (padding, (0, 0), (0, 0))),
            np.pad(whitening.weights, padding, constant_values=scale),
        ),
    )


def _extract_with_mirror_images(
    model: Model, tracks: Sequence[LabelledTrack]
) -> tuple[list[Track], IntArray, IntArray]:
    """Return the result of `extract_clips`, followed by the same for the mirror images."""
    clips, class_indices, track_indices = extract_clips(tracks, model.classes)
    mirror_images = [get_method(model.method).input.mirror_track(clip) for clip in clips]
    return clips + mirror_images, np.tile(class_indices, 2), np.tile(track_indices, 2)


def impute_missing_features(
    examples: Examples, size: int, random: np.random.Generator, donors: FloatArray | None = None
) -> Examples:
    """Return the examples truncated to `size` columns, with NaN replaced from random donors.

    An action that was recorded with the legs hidden is then independent of the legs. `donors` are
    `(n, size)` descriptors, by default the complete examples.
    """
    return replace(
        examples,
        descriptors=impute_descriptors(examples.descriptors[:, :size], random, donors),
        whitening=examples.whitening and examples.whitening.truncate(size),
    )


def impute_descriptors(
    descriptors: FloatArray, random: np.random.Generator, donors: FloatArray | None = None
) -> FloatArray:
    """Return `(n, size)` descriptors whose NaN columns are taken from random `donors`."""
    is_partial = np.isnan(descriptors[:, -1])
    if not is_partial.any():
        return descriptors
    donors = descriptors[~is_partial] if donors is None else donors
    partial_rows = descriptors[is_partial]
    imputed = descriptors.copy()
    imputed[is_partial] = np.where(
        np.isnan(partial_rows), random.choice(donors, len(partial_rows)), partial_rows
    )
    return imputed
