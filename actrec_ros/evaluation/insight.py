"""A model's view of clips: the data behind the papers' plots."""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.labelled_tracks import describe_clips
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.evaluation.clips import ClipResult
from actrec_ros.models.classifiers.statistical import count_retained_components
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import create_features
from actrec_ros.skeleton.body import LIMB_BONES

_LIMB_TRIANGLES = np.column_stack([LIMB_BONES[::2], LIMB_BONES[1::2, 1]])


def get_triangles(model: Model) -> IntArray:
    """Return the `(n, 3)` corners, as indices in `BODY_JOINTS`, of the model's triangles."""
    if not model.joints:
        return np.empty((0, 3), int)
    return np.asarray(model.selection.get("triangles", _LIMB_TRIANGLES), int)


def compute_explained_variance(
    model: Model, clips: Sequence[ClipResult]
) -> tuple[FloatArray, int] | None:
    """Return each principal component's fraction of the variance, and how many the model keeps.

    The result is None if the model has no components, or must measure them and has no clip.
    """
    if not model.classifiers:
        return None
    if "variances" in model.selection:
        fractions = np.asarray(model.selection["variances"], float)
        return fractions, count_retained_components(fractions)
    return model.classifiers[0].get_explained_variance(_describe_visible(model, clips))


def compute_prototype_distances(
    model: Model, clips: Sequence[ClipResult]
) -> dict[str, dict[str, float]]:
    """Return the mean distance from each action's clips to each class's prototype; the mean is 1.

    A prototype is the mean of the model's examples of a class, in its classifier's own space.
    """
    actions = np.array([clip.action for clip in clips if not clip.missing_reason])
    if not (model.classifiers and len(actions)):
        return {}
    classifier = model.classifiers[0]
    projected = classifier.project(_describe_visible(model, clips))
    examples = classifier.project(classifier.get_prototypes())
    distances = {
        name: np.sqrt(np.nansum((projected - examples[members].mean(axis=0)) ** 2, axis=1))
        for name, members in zip(
            model.classes, classifier.get_prototype_membership().T, strict=True
        )
        if members.any()
    }
    if not distances:
        return {}
    mean_distance = np.mean(list(distances.values())) or 1.0
    return {
        action: {
            name: float(values[actions == action].mean() / mean_distance)
            for name, values in distances.items()
        }
        for action in np.unique(actions).tolist()
    }


def _describe_visible(model: Model, clips: Sequence[ClipResult]) -> FloatArray:
    tracks = [clip.track for clip in clips if not clip.missing_reason]
    return describe_clips(create_features(model), tracks)[:, : model.classifiers[0].size]
