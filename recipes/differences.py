"""Rebuilds the shipped prior on how people differ when they perform the same action.

python -m recipes.differences
"""

from collections.abc import Sequence

import numpy as np

from actrec_ros.core.labelled_tracks import (
    LabelledTrack,
    describe_crops,
    extract_clips,
    list_actions,
)
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.in_memory import make_labelled_track
from actrec_ros.io.tables.labels import read_labels
from actrec_ros.models.classifiers.whitening import Whitening
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import create_features, get_method
from actrec_ros.skeleton.features import TRAJECTORY_SELECTION
from actrec_ros.training.differences import DIFFERENCES_PATH, get_descriptor_name
from corpora.labelled_motion import project_motion, read_labelled_motions
from corpora.paths import DATA

_SOURCES = ("kard/train.csv", "precog/labels.csv")
_YAW_STD_DEG = 25  # of a camera's view of people who face it


def compute_residuals(model: Model, tracks: Sequence[LabelledTrack]) -> FloatArray:
    """Return `(n, size)`: how each crop, and its mirror image, differs from its action's mean."""
    method = get_method(model.method)
    clips, class_indices, _ = extract_clips(tracks, list_actions(tracks))
    residuals = []
    for view in (clips, [method.input.mirror_track(clip) for clip in clips]):
        X = describe_crops(create_features(model), view, method.decoding.crops)
        is_complete = np.isfinite(X).all(axis=(1, 2))
        for class_index in np.unique(class_indices):
            members = X[(class_indices == class_index) & is_complete].reshape(-1, X.shape[2])
            residuals.append(members - members.mean(axis=0))
    return np.concatenate(residuals)


def main() -> None:
    """Write the file into the package, for the descriptors of new models and of stored ones."""
    random = np.random.default_rng(0)
    datasets_3d = [
        read_labelled_motions(read_labels(DATA / "skeletons" / name)) for name in _SOURCES
    ]
    datasets_2d = [
        [project_motion(item, random.normal(0, _YAW_STD_DEG)) for item in items]
        for items in datasets_3d
    ]
    axes = {}
    for dimensions, datasets in ((3, datasets_3d), (2, datasets_2d)):
        track_sets = [
            [make_labelled_track(item.motion, item.intervals) for item in items]
            for items in datasets
        ]
        for selection in (TRAJECTORY_SELECTION, {}):
            model = Model("trisarea", dimensions, (), (), (), selection=selection)
            residuals = np.concatenate([compute_residuals(model, tracks) for tracks in track_sets])
            whitening = Whitening.fit(residuals, create_features(model).part_size)
            axes[get_descriptor_name(model)] = whitening.axes.astype(np.float16)
    np.savez_compressed(DIFFERENCES_PATH, allow_pickle=False, **axes)


if __name__ == "__main__":
    main()
