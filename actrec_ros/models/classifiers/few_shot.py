"""Few-shot learning beside a classifier that stays unchanged.

A base class's score changes only if the base classifier assigns taught motion to that class, so
teaching costs the base classes nothing unless there is a collision.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.models.classifiers.base import (
    MEMBER_SCORE,
    Classifier,
    Examples,
    SummaryFunction,
    count_classes,
)
from actrec_ros.models.classifiers.kernel_ridge import KernelRidge
from actrec_ros.models.classifiers.landmarks import fit_landmarks, sample_indices
from actrec_ros.models.classifiers.ridge_solver import solve
from actrec_ros.models.classifiers.stored_types import register_stored_type
from actrec_ros.models.classifiers.whitening import Whitening

_CENTRES_PER_CLASS = 70
_MAX_CENTRES = 1800
_NEIGHBOUR_COUNT = 150
_NEGATIVE_WEIGHT = 0.4  # of the taught tracks' other windows, which resemble their actions
_BACKGROUND_WEIGHT = 700.0  # of all background descriptors together
_MIN_COLLIDING_FRACTION = 0.03  # of a track's windows, for it to collide with a base class
_PROTOTYPE_WEIGHT = 0.5  # of each prototype of that class, against the colliding windows
_VETO_WEIGHT = 10.0  # of the colliding windows together; more would overfit them
_VETO_START = 0.5
_VETO_END = 0.75


@register_stored_type("empty")
@dataclass(frozen=True)
class EmptyClassifier(Classifier):
    """The base of a model that had no window classifier before it was taught."""

    descriptor_size: IntArray

    @property
    def size(self) -> int:
        """The length of the descriptors that it reads."""
        return int(self.descriptor_size)

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, 0)` scores."""
        return np.empty((len(X), 0), np.float32)

    def get_prototypes(self) -> FloatArray:
        """Return no prototypes."""
        return np.empty((0, self.size), np.float32)

    def remove_class(self, class_index: int) -> "EmptyClassifier":
        """Raise IndexError, as there is no class."""
        raise IndexError(f"class_index is {class_index}, but the classifier has no classes")


@register_stored_type("extended")
@dataclass(frozen=True)
class ResidualClassifier(Classifier):
    """`added` has a score column for each class, then a veto column for each class of `base`."""

    base: Classifier
    whitening: Whitening
    added: KernelRidge

    @property
    def size(self) -> int:
        """The length of the descriptors that it reads."""
        return self.base.size

    @property
    def mirror_weight(self) -> float:
        """The base's factor on the scores of a cut clip's mirror image."""
        return self.base.mirror_weight

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, classes)` scores."""
        added = self.added.decision_function(self.whitening.apply(X))
        return _combine_scores(self.base.decision_function(X), added)

    def score_clip(self, crops: FloatArray, summarize: SummaryFunction) -> FloatArray:
        """Return the base's scores of the clip, combined with the taught scores of its crops."""
        added = self.added.score_clip(self.whitening.apply(crops), summarize)
        return _combine_scores(self.base.score_clip(crops, summarize)[None], added[None]).ravel()

    def get_prototypes(self) -> FloatArray:
        """Return the base's prototypes, and the taught examples that are kernel centres."""
        taught = self.whitening.undo(self.added.get_prototypes())
        return np.vstack([self.base.get_prototypes(), taught])

    def get_base(self) -> Classifier:
        """Return the classifier before teaching."""
        return self.base

    def scale_taught_scores(self, gains: FloatArray) -> "ResidualClassifier":
        """Return a classifier whose taught scores are multiplied by the `(classes,)` `gains`."""
        weights = self.added.weights.copy()
        weights[:, : len(gains)] *= gains
        return replace(self, added=replace(self.added, weights=weights))

    def project(self, X: FloatArray) -> FloatArray:
        """Return the descriptors in the base's space."""
        return self.base.project(X)

    def get_explained_variance(self, X: FloatArray) -> tuple[FloatArray, int] | None:
        """Return the explained variance of the base, or else of the taught kernels."""
        return self.base.get_explained_variance(X) or self.added.get_explained_variance(
            self.whitening.apply(np.nan_to_num(X))
        )

    def remove_class(self, class_index: int) -> "ResidualClassifier":
        """Return a classifier that treats this class as background."""
        base_count = count_classes(self.base)
        added = self.added.remove_class(class_index)
        if class_index >= base_count:
            return replace(self, added=added)
        added = added.remove_class(class_index - base_count)
        return ResidualClassifier(self.base.remove_class(class_index), self.whitening, added)


def _combine_scores(base_scores: FloatArray, added: FloatArray) -> FloatArray:
    """Apply the vetoes to the base's scores, and scale the taught scores by what remains."""
    base_count = base_scores.shape[1]
    scores, vetoes = np.split(added, [added.shape[1] - base_count], axis=1)
    base_scores = base_scores * np.clip((_VETO_END - vetoes) / (_VETO_END - _VETO_START), 0, 1)
    scores = scores * (1 - base_scores.max(axis=1, keepdims=True, initial=0).clip(max=1))
    scores[:, :base_count] = np.maximum(scores[:, :base_count], base_scores)
    return np.asarray(scores)


def fit_residual_classifier(
    classifier: Classifier, examples: Examples, random: np.random.Generator
) -> ResidualClassifier:
    """A `TeachFunction`. The negatives are the classifier's prototypes and the background."""
    whitening = examples.whitening or Whitening.create_identity(classifier.size, classifier.size)
    background = classifier.get_prototypes().astype(np.float32)
    if examples.background is not None:
        background = np.vstack([background, examples.background])
    example_scores = classifier.decision_function(examples.descriptors)
    background_scores = classifier.decision_function(background)
    X = whitening.apply(examples.descriptors)
    background = whitening.apply(background)
    targets = examples.targets
    is_taught = targets.any(axis=0)
    degree = targets.max(axis=1, initial=0)
    importance = examples.importance * (degree + _NEGATIVE_WEIGHT * (1 - degree))

    centre_count = min(_CENTRES_PER_CLASS * (int(is_taught.sum()) + 1), _MAX_CENTRES)
    centres = X[sample_indices(importance, centre_count, random)]
    neighbours = select_neighbours(background, centres, _NEIGHBOUR_COUNT)
    landmarks = fit_landmarks(np.vstack([centres, neighbours]), reference=background)
    example_kernel = landmarks.compute_kernel(X)
    background_kernel = landmarks.compute_kernel(background)

    # More examples of a base class must not contradict its prototypes.
    background_targets = np.zeros((len(background), targets.shape[1]))
    background_targets[:, : background_scores.shape[1]] = background_scores.clip(0, 1)
    weights = solve(
        np.vstack([example_kernel, background_kernel]),
        landmarks.centres,
        np.vstack([targets, background_targets * is_taught]),
        np.r_[importance, np.full(len(background), _BACKGROUND_WEIGHT / len(background))],
        one_sided=False,
    )
    vetoes = []
    for class_index, scores in enumerate(example_scores.T):
        colliding = _find_colliding_windows(examples, scores >= MEMBER_SCORE, class_index)
        vetoes.append(
            _fit_veto(
                example_kernel[colliding],
                examples.importance[colliding],
                scores[colliding],
                background_kernel[background_scores[:, class_index] > MEMBER_SCORE / 2],
                landmarks.centres,
            )
        )
    added = KernelRidge(landmarks, np.column_stack([weights, *vetoes]))
    return ResidualClassifier(classifier, whitening, added)


def select_neighbours(candidates: FloatArray, centres: FloatArray, count: int) -> FloatArray:
    """Return every second of the `2 * count` candidates with the smallest angle to a centre."""
    from sklearn.metrics.pairwise import cosine_similarity

    mean = candidates.mean(axis=0)
    similarity = cosine_similarity(candidates - mean, centres - mean).max(axis=1)
    return candidates[np.argsort(-similarity)[: 2 * count : 2]]


def _fit_veto(
    colliding_kernel: FloatArray,
    importance: FloatArray,
    base_scores: FloatArray,
    prototype_kernel: FloatArray,
    centres: FloatArray,
) -> FloatArray:
    """Return `(centres,)` weights that separate colliding windows from a class's prototypes."""
    if not len(colliding_kernel):
        return np.zeros(len(centres), np.float32)
    severity = 0.1 + base_scores.clip(0, 1)
    importance = np.r_[importance * severity, np.full(len(prototype_kernel), _PROTOTYPE_WEIGHT)]
    is_colliding = np.arange(len(importance)) < len(colliding_kernel)
    importance *= _VETO_WEIGHT / importance[is_colliding].sum()
    kernel_values = np.vstack([colliding_kernel, prototype_kernel])
    targets = is_colliding[:, None].astype(np.float32)
    weights = solve(kernel_values, centres, targets, importance, one_sided=False)[:, 0]
    # Where the two are not separable, the taught examples take precedence.
    mean_veto = float(np.average(colliding_kernel @ weights, weights=severity))
    return weights * max(1.0, _VETO_END / mean_veto)


def _find_colliding_windows(
    examples: Examples, is_detected: BoolArray, class_index: int
) -> IntArray:
    """Return the indices of the windows of the tracks in which a base class is falsely detected."""
    tracks = examples.track_indices
    targets = examples.targets
    has_class = np.bincount(tracks, targets[:, class_index]) > 0
    has_action = np.bincount(tracks, targets.sum(axis=1)) > 0
    # In a track with an example of the class, only windows of other actions are certain negatives.
    is_negative = (targets[:, class_index] == 0) & (targets.any(axis=1) | ~has_class[tracks])
    # An idle track tolerates no detection.
    tolerated = _MIN_COLLIDING_FRACTION * np.bincount(tracks, is_negative) * has_action
    collides = np.bincount(tracks, is_negative & is_detected) > tolerated
    return np.flatnonzero(is_negative & collides[tracks])


@register_stored_type("taught")
@dataclass(frozen=True)
class AdditiveCorrection(Classifier):
    """What a model of format 2 was taught: a `correction` that is added to the base's scores."""

    base: Classifier
    correction: KernelRidge

    @cached_property
    def _pruned_correction(self) -> KernelRidge:
        is_used = self.correction.weights.any(axis=1)
        landmarks = self.correction.landmarks
        landmarks = replace(landmarks, centres=landmarks.centres[is_used])
        return KernelRidge(landmarks, self.correction.weights[is_used])

    @property
    def size(self) -> int:
        """The length of the descriptors that it reads."""
        return self.base.size

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, classes)` scores."""
        scores = self._pruned_correction.decision_function(X)
        base_scores = self.base.decision_function(X)
        scores[:, : base_scores.shape[1]] += base_scores
        return scores

    def get_prototypes(self) -> FloatArray:
        """Return the correction's centres, which include the base's prototypes."""
        return self.correction.get_prototypes()

    def project(self, X: FloatArray) -> FloatArray:
        """Return the descriptors in the correction's space."""
        return self.correction.project(X)

    def get_explained_variance(self, X: FloatArray) -> tuple[FloatArray, int] | None:
        """Return the explained variance of the correction's basis."""
        return self.correction.get_explained_variance(X)

    def remove_class(self, class_index: int) -> "AdditiveCorrection":
        """Return a classifier that treats this class as background."""
        is_base_class = class_index < count_classes(self.base)
        base = self.base.remove_class(class_index) if is_base_class else self.base
        return AdditiveCorrection(base, self.correction.remove_class(class_index))
