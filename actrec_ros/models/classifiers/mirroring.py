"""Cross-validation of whether to train on the mirror images of the clips.

They double the data where people use either hand, or face either way. They reduce accuracy where
one action is another's mirror image, such as a left and a right punch.
"""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.models.classifiers.base import Examples
from actrec_ros.models.classifiers.landmarks import SHARPNESS
from actrec_ros.models.classifiers.ridge_solver import RIDGE

_MAX_CLIPS = 500
_TEMPERATURE = 0.1  # of the softmax; hard accuracy on a few clips rarely changes


def should_mirror(clips: Examples, folds: IntArray, random: np.random.Generator) -> bool:
    """Return whether mirror images raise the cross-validated accuracy.

    `clips` holds the clips followed by their mirror images, and `folds` the fold of each.
    """
    if len(np.unique(folds)) < 2:
        return False
    originals = random.permutation(len(folds) // 2)[:_MAX_CLIPS]
    count = len(originals)
    rows = np.r_[originals, originals + len(folds) // 2]
    sample = clips.select_rows(rows)
    X = sample.whitening.apply(sample.descriptors) if sample.whitening else sample.descriptors
    X = X - X[:count].mean(axis=0)
    X /= np.linalg.norm(X, axis=1, keepdims=True) + 1e-20
    system = np.exp(SHARPNESS * (X @ X.T - 1)) + np.diag(RIDGE / sample.importance)

    def compute_expected_hits(size: int) -> float:
        scores = _score_held_out(system[:size, :size], sample.targets[:size], folds[rows[:size]])
        odds = np.exp(scores[:count] / _TEMPERATURE)
        return float((odds * sample.targets[:count] / odds.sum(axis=1, keepdims=True)).sum())

    return compute_expected_hits(2 * count) > compute_expected_hits(count)


def _score_held_out(system: FloatArray, targets: FloatArray, folds: IntArray) -> FloatArray:
    """Return each row's kernel ridge scores without its fold; one inverse serves all folds."""
    inverse = np.linalg.inv(system)
    weights = inverse @ targets
    scores = targets.astype(float)
    for fold in np.unique(folds):
        rows = folds == fold
        scores[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
    return scores
