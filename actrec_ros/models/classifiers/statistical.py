"""The classifiers of the two papers. Each stores its few examples, so that it can be refitted."""

import warnings
from dataclasses import dataclass

import numpy as np

from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.models.classifiers.base import Classifier, Examples
from actrec_ros.models.classifiers.stored_types import register_stored_type

RETAINED_VARIANCE = 0.9
_MAX_COMPONENTS = 3
_VARIANCE_FLOOR = 0.01  # of the variance over all classes, as a class may have one example
_MIXTURE_VARIANCE_FLOOR = 0.15  # likewise; a few people vary less than the population
_EXAMPLES_PER_COMPONENT = 10


@dataclass(frozen=True)
class StatisticalClassifier(Classifier):
    """Stores the `(examples, size)` descriptors `examples`, and their class indices `answers`."""

    examples: FloatArray
    answers: IntArray

    @property
    def size(self) -> int:
        """The length of the descriptors that it reads."""
        return int(self.examples.shape[1])

    @classmethod
    def from_examples(cls, X: FloatArray, y: IntArray) -> "StatisticalClassifier":
        """Fit to descriptors `X` and class indices `y`, which run from 0 without a gap."""
        by_class = [X[y == class_index].astype(float) for class_index in range(y.max() + 1)]
        return cls(X, y, *cls._estimate_parameters(X.astype(float), by_class))

    @classmethod
    def fit(
        cls, examples: Examples, folds: IntArray, random: np.random.Generator, part_size: int
    ) -> tuple[Classifier, dict[int, Classifier]]:
        """A `FitFunction`. A fold that has all the examples of a class is not held out."""
        X = examples.descriptors
        y = examples.targets.argmax(axis=1)
        return cls.from_examples(X, y), {
            fold: cls.from_examples(X[folds != fold], y[folds != fold])
            for fold in np.unique(folds[folds >= 0]).tolist()
            if set(y[folds != fold]) == set(y)
        }

    @classmethod
    def refit(
        cls, classifier: Classifier, examples: Examples, random: np.random.Generator
    ) -> Classifier:
        """A `TeachFunction`: fit to the examples that `classifier` stores and to the new ones."""
        X = np.vstack([classifier.get_prototypes(), examples.descriptors])
        stored_classes = classifier.get_prototype_membership().argmax(axis=1)
        return cls.from_examples(X, np.r_[stored_classes, examples.targets.argmax(axis=1)])

    def decision_function(self, X: FloatArray) -> FloatArray:
        """Return `(descriptors, classes)` scores that sum to 1 for each descriptor."""
        log_likelihood = self._compute_log_likelihood(X.astype(float))
        odds = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def get_prototypes(self) -> FloatArray:
        """Return the examples."""
        return self.examples

    def get_prototype_membership(self) -> BoolArray:
        """Return `(examples, classes)`: the stored class of each example."""
        return np.asarray(self.answers[:, None] == np.arange(self.answers.max() + 1))

    def remove_class(self, class_index: int) -> "StatisticalClassifier":
        """Return the classifier refitted without this class."""
        kept = self.answers != class_index
        y = self.answers[kept] - (self.answers[kept] > class_index)
        return self.from_examples(self.examples[kept], y)

    @staticmethod
    def _estimate_parameters(X: FloatArray, by_class: list[FloatArray]) -> tuple[FloatArray, ...]:
        raise NotImplementedError

    def _compute_log_likelihood(self, X: FloatArray) -> FloatArray:
        raise NotImplementedError


@register_stored_type("nearest_centroid")
@dataclass(frozen=True)
class NearestCentroid(StatisticalClassifier):
    """Chooses the class whose mean descriptor is nearest."""

    centroids: FloatArray
    variance: FloatArray

    @staticmethod
    def _estimate_parameters(X: FloatArray, by_class: list[FloatArray]) -> tuple[FloatArray, ...]:
        variance = np.mean([examples.var(axis=0) for examples in by_class])
        centroids = np.array([examples.mean(axis=0) for examples in by_class])
        return centroids, np.array(variance + _VARIANCE_FLOOR * X.var(axis=0).mean() + 1e-12)

    def _compute_log_likelihood(self, X: FloatArray) -> FloatArray:
        return np.asarray(-((X[:, None] - self.centroids) ** 2).sum(axis=2) / (2 * self.variance))


@register_stored_type("mixture_naive_bayes")
@dataclass(frozen=True)
class MixtureNaiveBayes(StatisticalClassifier):
    """Naive Bayes with Gaussian mixtures. Each array is `(classes, features, components)`."""

    shares: FloatArray  # the mixture weights
    means: FloatArray
    variances: FloatArray

    @staticmethod
    def _estimate_parameters(X: FloatArray, by_class: list[FloatArray]) -> tuple[FloatArray, ...]:
        floors = _MIXTURE_VARIANCE_FLOOR * X.var(axis=0) + 1e-12
        mixtures = [
            [_fit_mixture(values, floor) for values, floor in zip(examples.T, floors, strict=True)]
            for examples in by_class
        ]
        return tuple(np.moveaxis(np.array(mixtures), 2, 0))

    def _compute_log_likelihood(self, X: FloatArray) -> FloatArray:
        squares = (X[:, None, :, None] - self.means) ** 2 / self.variances
        densities = self.shares * np.exp(-squares / 2) / np.sqrt(self.variances)
        return np.asarray(np.log(densities.sum(axis=3) + 1e-300).sum(axis=2))


def _fit_mixture(values: FloatArray, variance_floor: float) -> FloatArray:
    """Return `(3, components)` weights, means and variances of the mixture with the lowest BIC."""
    from sklearn.mixture import GaussianMixture

    parameters = np.array([[0.0], [0.0], [1.0]]).repeat(_MAX_COMPONENTS, axis=1)
    parameters[:, 0] = (1, values.mean(), values.var() + variance_floor)
    counts = range(1, min(_MAX_COMPONENTS, len(values) // _EXAMPLES_PER_COMPONENT) + 1)
    if len(counts) > 1:
        column = values[:, None]
        options = {"covariance_type": "spherical", "init_params": "k-means++", "random_state": 0}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a mixture that has not converged is still usable
            mixtures = [
                GaussianMixture(count, reg_covar=variance_floor, **options).fit(column)
                for count in counts
            ]
        best = min(mixtures, key=lambda mixture: mixture.bic(column))
        parameters[:, : best.n_components] = (best.weights_, best.means_[:, 0], best.covariances_)
    return parameters


@register_stored_type("gaussian_bayes")
@dataclass(frozen=True)
class GaussianBayes(StatisticalClassifier):
    """Principal components of the standardised descriptors, then one Gaussian for each class."""

    variances: FloatArray  # each component's fraction of the total
    projection: FloatArray
    means: FloatArray
    precisions: FloatArray

    def project(self, X: FloatArray) -> FloatArray:
        """Return the `(descriptors, components)` coordinates along the retained components."""
        return X @ self.projection

    def get_explained_variance(self, X: FloatArray) -> tuple[FloatArray, int]:
        """Return the stored fractions of the variance, and the number of retained components."""
        return self.variances, self.projection.shape[1]

    @staticmethod
    def _estimate_parameters(X: FloatArray, by_class: list[FloatArray]) -> tuple[FloatArray, ...]:
        from sklearn.decomposition import PCA

        deviations = X.std(axis=0) + 1e-30
        with np.errstate(invalid="ignore", divide="ignore"):  # one example has no variance
            components = PCA(svd_solver="full").fit((X - X.mean(axis=0)) / deviations)
        variances = components.singular_values_**2 + 1e-30
        variances /= variances.sum()
        count = count_retained_components(variances)
        projection = components.components_[:count].T / deviations[:, None]
        reduced = [examples @ projection for examples in by_class]
        covariances = [
            np.cov(rows, rowvar=False, bias=True) + _VARIANCE_FLOOR / len(rows) * np.eye(count)
            for rows in reduced
        ]
        means = np.array([rows.mean(axis=0) for rows in reduced])
        return variances, projection, means, np.linalg.inv(covariances)

    def _compute_log_likelihood(self, X: FloatArray) -> FloatArray:
        offsets = self.project(X)[:, None] - self.means
        squares = np.einsum("nai,aij,naj->na", offsets, self.precisions, offsets)
        return np.asarray((np.linalg.slogdet(self.precisions)[1] - squares) / 2)


def count_retained_components(variance_fractions: FloatArray) -> int:
    """Return how many of the leading components hold `RETAINED_VARIANCE`."""
    return int(np.searchsorted(variance_fractions.cumsum(), RETAINED_VARIANCE)) + 1
