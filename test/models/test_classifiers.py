import numpy as np
import pytest
from scipy.optimize import minimize

from actrec_ros.models.classifiers import kernel_ridge, ridge_solver
from actrec_ros.models.classifiers.base import Examples
from actrec_ros.models.classifiers.few_shot import fit_residual_classifier
from actrec_ros.models.classifiers.landmarks import fit_landmarks
from actrec_ros.models.classifiers.mirroring import should_mirror
from actrec_ros.models.classifiers.perceptron import Perceptron
from actrec_ros.models.classifiers.statistical import (
    GaussianBayes,
    MixtureNaiveBayes,
    NearestCentroid,
)
from actrec_ros.models.classifiers.whitening import Whitening

CENTRES = np.random.default_rng(0).normal(size=(5, 30))


def sample_blobs(classes, seed, count=40):
    y = np.repeat(classes, count)
    return np.random.default_rng(seed).normal(CENTRES[y], 0.3).astype(np.float32), y


def fit_kernels(X, targets, folds=None):
    folds = np.full(len(X), -1) if folds is None else folds
    examples = Examples(X, targets, np.ones(len(X)), folds)
    return kernel_ridge.fit_kernel_ridge(examples, folds, np.random.default_rng(0), 30)


def teach_examples(classifier, X, targets, importance=3):
    examples = Examples(X, targets, np.full(len(X), importance), np.zeros(len(X), int))
    return fit_residual_classifier(classifier, examples, np.random.default_rng(0))


def fit_two_actions(folds=None):
    """Actions 0 and 1; blob 2 is background."""
    X, y = sample_blobs([0, 1, 2], 1)
    return fit_kernels(X, np.eye(3)[y, :2], folds)


@pytest.mark.parametrize("classifier_type", [NearestCentroid, MixtureNaiveBayes, GaussianBayes])
def test_statistical_classifiers_tell_blobs_apart_and_forget_one(classifier_type):
    classifier = classifier_type.from_examples(*sample_blobs([0, 1, 2], 1, count=15))
    X, y = sample_blobs([0, 1, 2], 2)
    scores = classifier.decision_function(X)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert (scores.argmax(axis=1) == y).all()
    assert (
        classifier.remove_class(0).decision_function(X[y > 0]).argmax(axis=1) == y[y > 0] - 1
    ).all()


def test_kernel_ridge_is_high_on_its_action_and_low_on_background():
    X, y = sample_blobs([0, 1, 2], 2)
    scores = fit_two_actions()[0].decision_function(X)
    np.testing.assert_array_equal(scores > 0.5, np.eye(3, dtype=bool)[y, :2])


def test_a_held_out_fit_knows_nothing_of_its_fold():
    _, held_out = fit_two_actions(np.repeat([0, -1, -1], 40))
    assert np.abs(held_out[0].decision_function(sample_blobs([0], 1)[0])[:, 0]).max() < 1e-3


def test_teaching_adds_an_action_and_keeps_the_others():
    X, y = sample_blobs([3], 3, count=10)
    taught = teach_examples(fit_two_actions()[0], X, np.eye(3)[y - 1])
    X, y = sample_blobs([0, 1, 2, 3], 4)
    expected = np.eye(4, dtype=bool)[y][:, [0, 1, 3]]
    np.testing.assert_array_equal(taught.decision_function(X) > 0.5, expected)


def test_teaching_leaves_the_scores_of_actions_that_it_does_not_collide_with():
    known = make_perceptron()
    X, y = sample_blobs([3], 3, count=10)
    taught = teach_examples(known, X, np.eye(3)[y - 1])
    probes = sample_blobs([0, 1, 2, 3, 4], 4)[0]
    np.testing.assert_allclose(
        taught.decision_function(probes)[:, :2], known.decision_function(probes), atol=1e-6
    )


def test_a_held_out_fit_is_the_same_whatever_its_fold_is_labelled():
    X, y = sample_blobs([0, 1, 2], 1)
    folds = np.arange(120) % 2
    true, false = (
        fit_kernels(X, np.eye(3)[classes], folds)[1][0] for classes in (y, np.where(folds, y, 0))
    )
    np.testing.assert_allclose(true.decision_function(X), false.decision_function(X), atol=0.01)


def test_whitening_shrinks_what_varies_within_actions_and_can_be_undone():
    random = np.random.default_rng(0)
    residuals = random.normal(size=(500, 100)) * np.r_[10, np.ones(99)]
    whitening = Whitening.fit(residuals, 50)
    X = np.eye(100, dtype=np.float32)
    lengths = np.linalg.norm(whitening.apply(X), axis=1)
    assert lengths[0] < 0.3 * lengths[1:].min()
    np.testing.assert_allclose(whitening.undo(whitening.apply(X)), X, atol=1e-4)


def test_the_part_that_tells_the_actions_apart_counts_most():
    random = np.random.default_rng(0)
    informative, y = sample_blobs([0, 1, 2], 1)
    X = np.hstack([informative, random.permutation(informative)])
    gain = fit_kernels(X, np.eye(3)[y])[0].landmarks.gain
    assert gain[:30].min() > 5 * gain[30:].max()


def make_perceptron():
    """Actions 0 and 1, each found by a unit that points at its blob; blob 2 is background."""
    landmarks = fit_landmarks(sample_blobs([0, 1, 2], 1)[0])
    first = np.vstack([landmarks.normalize(CENTRES[:2]).T, [0, 0]])
    last = np.vstack([40 * np.eye(2), [-20, -20]])
    return Perceptron(landmarks, first, np.eye(3, 2), last)


def test_a_perceptron_is_taught_and_forgets_like_kernels():
    X, y = sample_blobs([3], 3, count=10)
    taught = teach_examples(make_perceptron(), X, np.eye(3)[y - 1])
    X, y = sample_blobs([0, 1, 2, 3], 4)
    expected = np.eye(4, dtype=bool)[y][:, [0, 1, 3]]
    np.testing.assert_array_equal(taught.decision_function(X) > 0.5, expected)
    for action in range(3):
        remaining = taught.remove_class(action).decision_function(X)
        np.testing.assert_array_equal(remaining > 0.5, np.delete(expected, action, axis=1))


def test_a_perceptron_can_be_taught_that_its_action_is_background():
    X, y = sample_blobs([0], 3, count=10)
    taught = teach_examples(make_perceptron(), X, np.zeros((len(y), 2)), 10)
    X, y = sample_blobs([0, 1], 4)
    assert np.mean((taught.decision_function(X).max(axis=1) > 0.5) == y) > 0.95


def test_the_solver_reaches_the_least_one_sided_loss():
    random = np.random.default_rng(0)
    points = random.normal(0, 0.6, (200, 3)).astype(np.float32)
    targets = (points[:, :1] > 0.5) * 1.0
    importance = random.uniform(0.5, 1.5, 200)
    kernel_values = np.exp(-((points[:, None] - points[:20]) ** 2).sum(axis=2) / 2)

    def compute_loss(weights):
        scores = kernel_values @ weights
        errors = np.where(targets[:, 0] == 0, np.maximum(scores, 0), 1 - scores)
        return importance @ errors**2 + ridge_solver.RIDGE * weights @ kernel_values[:20] @ weights

    weights = ridge_solver.solve(kernel_values, points[:20], targets, importance)
    plain = ridge_solver.solve(kernel_values, points[:20], targets, importance, one_sided=False)
    assert (
        compute_loss(weights[:, 0])
        < 1.1 * minimize(compute_loss, np.zeros(20)).fun
        < compute_loss(plain[:, 0])
    )


def check_mirroring(clips, folds, random):
    """A descriptor's halves are the two arms, which a mirror exchanges."""
    X = clips + random.normal(0, 0.5, clips.shape)
    X = np.vstack([X, np.roll(X, 20, axis=1)])
    examples = Examples(X, np.tile(np.eye(4), (8, 1)), np.full(32, 4.0), np.tile(np.arange(16), 2))
    return should_mirror(examples, np.tile(folds, 2), random)


@pytest.mark.parametrize("seed", range(3))
def test_mirror_images_are_learnt_only_where_people_use_either_hand(seed):
    random = np.random.default_rng(seed)
    classes = np.tile(np.arange(4), 4)
    people = np.arange(4).repeat(4)
    right = np.pad(random.normal(size=(4, 20)), ((0, 0), (20, 0)))
    left = np.roll(right, 20, axis=1)
    one_left_hander = np.where(people[:, None] == 0, left[classes], right[classes])
    assert check_mirroring(one_left_hander, people, random)
    assert not check_mirroring(np.vstack([right[:2], left[:2]])[classes], people, random)
    assert not check_mirroring(one_left_hander, np.full(16, -1), random)
