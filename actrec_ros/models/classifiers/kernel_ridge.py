"""The default methods' classifier: ridge regression on Gaussian kernels about stored examples.

A score is near 1 on a class's examples, near 0 on all other training data, and decays to 0 far from
both, which rejects unknown motion.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.classifiers.base import Classifier, Examples, SummaryFunction
from actrec_ros.models.classifiers.landmarks import (
    RANK,
    LandmarkClassifier,
    Landmarks,
    fit_landmarks,
    sample_indices,
)
from actrec_ros.models.classifiers.mirroring import should_mirror
from actrec_ros.models.classifiers.ridge_solver import solve
from actrec_ros.models.classifiers.stored_types import register_stored_type
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.stream_network import StreamNetwork


class _KernelSettings(NamedTuple):
    centre_count: int
    rank: int
    relevance_exponent: float
    one_sided: bool


_WINDOW_SETTINGS = _KernelSettings(1800, RANK, relevance_exponent=1.5, one_sided=True)
_CLIP_SETTINGS = _KernelSettings(800, 400, relevance_exponent=0.5, one_sided=False)
_CLIP_STAGE_WEIGHT = 0.75
# A clip that matches no class may use the other hand. A higher weight confuses left with right.
_MIRROR_WEIGHT = 0.6


@register_stored_type("kernel_ridge")
@dataclass(frozen=True)
class KernelRidge(LandmarkClassifier):
    """`weights` is `(centres, classes)`."""

    landmarks: Landmarks
    weights: FloatArray

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, classes)` scores."""
        return self.landmarks.compute_kernel(X, self.weights)

    def remove_class(self, class_index: int) -> "KernelRidge":
        """Return a classifier that treats this class as background."""
        return replace(self, weights=np.delete(self.weights, class_index, axis=1))


@register_stored_type("kernel_ridge_with_clips")
@dataclass(frozen=True)
class ClipKernelRidge(KernelRidge):
    """Adds a stage that is fitted to whole clips alone, which classifies a cut clip better.

    That stage also reads the embedding of `network`, of which it keeps its own copy.
    """

    whitening: Whitening
    clips: KernelRidge
    network: StreamNetwork | None = None

    @property
    def mirror_weight(self) -> float:
        """The factor on the scores of a cut clip's mirror image."""
        return _MIRROR_WEIGHT

    def score_clip(self, crops: FloatArray, summarize: SummaryFunction) -> FloatArray:
        """Return the weighted mean of the clip stage's scores and the crops' scores."""
        summary = self.whitening.apply(summarize(self.network)[None])
        clip_scores = self.clips.decision_function(summary)[0]
        crop_scores = super().score_clip(crops, summarize)
        return np.asarray(_CLIP_STAGE_WEIGHT * clip_scores + (1 - _CLIP_STAGE_WEIGHT) * crop_scores)

    def remove_class(self, class_index: int) -> "ClipKernelRidge":
        """Return a classifier that treats this class as background."""
        weights = np.delete(self.weights, class_index, axis=1)
        return replace(self, weights=weights, clips=self.clips.remove_class(class_index))


def fit_kernel_ridge(
    examples: Examples, folds: IntArray, random: np.random.Generator, part_size: int
) -> tuple[Classifier, dict[int, Classifier]]:
    """A `FitFunction`. Each run of `part_size` columns is weighted by its class separation.

    A held-out fit shares nothing with the full fit, so that its fold cannot leak into it, and has
    half as many centres.
    """
    centre_count = min(_WINDOW_SETTINGS.centre_count, max(len(folds) // 3, 1000))
    clips = examples.describe_clips() if examples.describe_clips else None

    def fit(held_out_fold: int | None) -> Classifier:
        count = centre_count if held_out_fold is None else centre_count // 2
        windows = _fit_kernels(
            examples if held_out_fold is None else examples.select_rows(folds != held_out_fold),
            _WINDOW_SETTINGS._replace(centre_count=count),
            random,
            part_size,
        )
        if clips is None:
            return windows
        clip_examples, clip_folds = clips
        used = clip_folds != held_out_fold
        clip_examples = clip_examples.select_rows(used)
        return _add_clip_stage(windows, clip_examples, clip_folds[used], random, part_size)

    return fit(None), {
        fold: fit(fold)
        for fold in np.unique(folds[folds >= 0]).tolist()
        if examples.targets[folds != fold].any()
    }


def _add_clip_stage(
    windows: KernelRidge,
    clips: Examples,
    folds: IntArray,
    random: np.random.Generator,
    part_size: int,
) -> ClipKernelRidge:
    """Fit the clip stage; `clips` holds the clips followed by their mirror images."""
    if not should_mirror(clips, folds, random):
        clips = clips.select_rows(np.arange(len(folds) // 2))
    whitening = clips.whitening or Whitening.create_identity(windows.size, part_size)
    clips = replace(clips, descriptors=whitening.apply(clips.descriptors))
    clip_stage = _fit_kernels(clips, _CLIP_SETTINGS, random, part_size)
    return ClipKernelRidge(windows.landmarks, windows.weights, whitening, clip_stage, clips.network)


def _fit_kernels(
    examples: Examples, settings: _KernelSettings, random: np.random.Generator, part_size: int
) -> KernelRidge:
    X = examples.descriptors
    targets = examples.targets
    is_positive = targets.max(axis=1) > 0.9
    relevance = _compute_relevance(
        X[is_positive] - X.mean(axis=0), targets[is_positive].argmax(axis=1), part_size
    )
    centres = X[sample_indices(examples.importance, settings.centre_count, random)]
    landmarks = fit_landmarks(centres, relevance**settings.relevance_exponent, rank=settings.rank)
    kernel_values = landmarks.compute_kernel(X)
    weights = solve(
        kernel_values, landmarks.centres, targets, examples.importance, settings.one_sided
    )
    return KernelRidge(landmarks, weights)


def _compute_relevance(rows: FloatArray, class_indices: IntArray, part_size: int) -> FloatArray:
    """Return for each column its part's ratio of total to within-class variance."""

    def compute_part_variances(values: FloatArray) -> FloatArray:
        squares = (values**2).sum(axis=0).reshape(-1, part_size).sum(axis=1)
        return np.asarray(squares + 1e-3 * len(values) + 1e-9)

    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20)
    residuals = rows.copy()
    for class_index in np.unique(class_indices):
        members = class_indices == class_index
        residuals[members] -= rows[members].mean(axis=0)
    return np.repeat(compute_part_variances(rows) / compute_part_variances(residuals), part_size)
