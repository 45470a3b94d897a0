"""The interfaces of a classifier, and of the functions that fit and teach one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.stream_network import StreamNetwork

MEMBER_SCORE = 0.5  # a descriptor with a higher score belongs to the class

# Returns a cut clip's `(size,)` summary, followed by its embedding if it is given a network.
SummaryFunction = Callable[[StreamNetwork | None], FloatArray]


@dataclass(frozen=True)
class Examples:
    """Training examples.

    Attributes:
        descriptors: `(examples, size)`.
        targets: The `(examples, classes)` expected scores, from 0 to 1.
        importance: The `(examples,)` sample weights.
        track_indices: The `(examples,)` indices of the tracks that they were sampled from.
        whitening: The prior on variation between people, if there is one.
        background: `(n, size)` descriptors of motion that is none of the taught actions.
        describe_clips: Returns examples of the whole clips followed by their mirror images, and
            the fold of each. Only a classifier with a clip stage calls it.
        network: The network whose embedding ends each descriptor, if one does.
    """

    descriptors: FloatArray
    targets: FloatArray
    importance: FloatArray
    track_indices: IntArray
    whitening: Whitening | None = None
    background: FloatArray | None = None
    describe_clips: Callable[[], tuple["Examples", IntArray]] | None = None
    network: StreamNetwork | None = None

    def select_rows(self, rows: IntArray | BoolArray) -> "Examples":
        """Return the examples at the indices, or in the mask, `rows`."""
        return replace(
            self,
            descriptors=self.descriptors[rows],
            targets=self.targets[rows],
            importance=self.importance[rows],
            track_indices=self.track_indices[rows],
        )


class Classifier(Protocol):
    """A fitted classifier: a registered dataclass of arrays, or of other such dataclasses.

    A subclass implements the first four members, and inherits the others unless it needs its own.
    """

    @property
    def size(self) -> int:
        """The length of the descriptors that it reads."""

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, classes)` scores, from about 0 to about 1."""

    def get_prototypes(self) -> FloatArray:
        """Return `(prototypes, size)` descriptors that represent its training set."""

    def remove_class(self, class_index: int) -> "Classifier":
        """Return a classifier without the score column `class_index`."""

    @property
    def mirror_weight(self) -> float:
        """The factor on the scores of a cut clip's mirror image; 0 skips the mirror image."""
        return 0.0

    def score_clip(self, crops: FloatArray, summarize: SummaryFunction) -> FloatArray:
        """Return the `(classes,)` scores of one cut clip.

        `crops` are its `(crops, size)` descriptors.
        """
        return np.asarray(self.decision_function(crops).mean(axis=0))

    def get_base(self) -> "Classifier":
        """Return the classifier before teaching, or itself if it cannot separate the two."""
        return self

    def scale_taught_scores(self, gains: FloatArray) -> "Classifier":
        """Return a classifier whose taught scores, if separate, are times `(classes,)` `gains`."""
        return self

    def get_prototype_membership(self) -> BoolArray:
        """Return `(prototypes, classes)`: whether each prototype is an example of each class."""
        return self.decision_function(self.get_prototypes()) > MEMBER_SCORE

    def project(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, size)` descriptors in the space where it measures distances."""
        return X

    def get_explained_variance(self, X: FloatArray) -> tuple[FloatArray, int] | None:
        """Return each principal component's fraction of the variance, and how many are kept.

        A classifier that stores no fractions measures them on the descriptors `X`. The result is
        None if it has no principal components.
        """
        return None


class FitFunction(Protocol):
    """Fits a classifier."""

    def __call__(
        self, examples: Examples, folds: IntArray, random: np.random.Generator, part_size: int
    ) -> tuple[Classifier, dict[int, Classifier]]:
        """Fit to all examples, and once without each fold; fold -1 is never held out."""


class TeachFunction(Protocol):
    """Adds examples to a classifier without its training set."""

    def __call__(
        self, classifier: Classifier, examples: Examples, random: np.random.Generator
    ) -> Classifier:
        """Return a classifier that also fits `examples`; new actions are appended columns."""


def count_classes(classifier: Classifier) -> int:
    """Return the number of score columns."""
    return int(classifier.decision_function(np.zeros((1, classifier.size), np.float32)).shape[1])
