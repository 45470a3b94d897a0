"""A classifier of cut clips with scikit-learn's conventions."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IDLE, IGNORE, normalize_action_name
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.evaluation.clips import score_clip
from actrec_ros.io.in_memory import make_labelled_track, make_track
from actrec_ros.runtime.input_kinds import SKELETONS
from actrec_ros.runtime.registry import check_input, get_method
from actrec_ros.skeleton.frames import Motion
from actrec_ros.training.train import fit_model


class ActionClassifier(ClassifierMixin, BaseEstimator):
    """Classifies each `Motion` of `X`, by any skeleton method.

    After `fit`, `model_` is an ordinary model: save it for a node, or play recordings through it.
    A clip labelled `idle` is a negative example, and `idle` is never predicted.
    """

    def __init__(self, method: str = "trisarea", random_state: int = 0) -> None:
        self.method = method
        self.random_state = random_state

    def fit(
        self, X: Sequence[Motion], y: Sequence[Hashable], groups: Sequence[Hashable] | None = None
    ) -> "ActionClassifier":
        """Train on clips. `groups` gives each clip's subject, for choosing the threshold.

        Raises:
            InputError: The method reads cameras, or the clips are not all 2D or all 3D.
        """
        check_consistent_length(X, y, groups)
        check_classification_targets(y)
        if get_method(self.method).input is not SKELETONS:
            raise InputError(
                f"{self.method} reads cameras; train it from labels with `train`.",
                ErrorCode.MODEL_MISMATCH,
            )
        dimensions = {np.shape(motion.points)[-1] for motion in X}
        if len(dimensions) != 1:
            raise InputError(
                "X needs at least one clip, and either all in 2D or all in 3D.",
                ErrorCode.INVALID_ARGUMENT,
            )
        labels = {normalize_action_name(str(label)): label for label in np.unique(np.asarray(y))}
        subjects = [None] * len(X) if groups is None else [str(group) for group in groups]
        tracks = [
            make_labelled_track(motion, [_make_interval(motion, label)], f"clip {index}", subject)
            for index, (motion, label, subject) in enumerate(zip(X, y, subjects, strict=True))
        ]
        self.model_ = fit_model(tracks, self.method, dimensions.pop(), self.random_state)
        actions = [action for action in labels if action not in (IDLE, IGNORE)]
        self.classes_: NDArray[np.generic] = np.array([labels[action] for action in actions])
        self._columns = [self.model_.actions.index(action) for action in actions]
        return self

    def decision_function(self, X: Sequence[Motion]) -> FloatArray:
        """Return `(clips, classes)` scores; for two classes, the second's minus the first's."""
        scores = self._score_clips(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Sequence[Motion]) -> NDArray[np.generic]:
        """Return the `(clips,)` classes."""
        class_indices = self._score_clips(X).argmax(axis=1)
        return self.classes_.take(class_indices)

    def _score_clips(self, X: Sequence[Motion]) -> FloatArray:
        check_is_fitted(self)
        scores = np.empty((len(X), len(self.classes_)))
        for index, motion in enumerate(X):
            name = f"clip {index}"
            check_input(self.model_, SKELETONS, np.shape(motion.points)[-1], name)
            scores[index] = score_clip(self.model_, make_track(motion, name))[self._columns]
        return scores


def _make_interval(motion: Motion, label: Hashable) -> LabelInterval:
    action = normalize_action_name(str(label))
    return LabelInterval(action, min(motion.times, default=0), max(motion.times, default=0))
