from dataclasses import dataclass

import numpy as np
import pytest

from actrec_ros import api
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.tables.skeleton_csv import write_skeleton_csv
from actrec_ros.models.classifiers.base import Classifier
from actrec_ros.models.classifiers.stored_types import register_stored_type
from actrec_ros.runtime import registry
from actrec_ros.runtime.input_kinds import SKELETONS
from actrec_ros.skeleton.body import HIP, WRIST
from actrec_ros.skeleton.features import TrisareaFeatures
from actrec_ros.skeleton.observer import SkeletonObserver


class HeightFeatures(TrisareaFeatures):
    """The height of the higher wrist at a window's end, and how far the hips have sunk."""

    size = 2
    part_size = 2
    partial_sizes = ()

    def describe(self, track, windows):
        heights = np.nan_to_num(track.rows["body"][:, :, 2])
        first, last = np.clip(np.searchsorted(track.times, windows.T), 0, len(heights) - 1)
        wrist = heights[last, WRIST : WRIST + 2].max(axis=1) - heights[last, HIP]
        return np.stack([wrist, 2 * (heights[first, HIP] - heights[last, HIP])], axis=1)


@register_stored_type("nearest_neighbour")
@dataclass(frozen=True)
class NearestNeighbours(Classifier):
    examples: np.ndarray
    targets: np.ndarray
    size = 2

    @classmethod
    def fit(cls, examples, folds, random, part_size):
        return cls(examples.descriptors, examples.targets), {}

    def decision_function(self, X):
        distances = np.linalg.norm(X[:, None] - self.examples, axis=2)
        return self.targets[distances.argsort(axis=1)[:, :5]].mean(axis=1)

    def get_prototypes(self):
        return self.examples


def test_a_method_from_outside_trains_saves_loads_and_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "METHODS", dict(registry.METHODS))
    method = registry.Method(
        "toy",
        SKELETONS,
        observer=lambda _: SkeletonObserver(),
        features=lambda dimensions, _: HeightFeatures(dimensions),
        classifier=NearestNeighbours.fit,
    )
    registry.register(method)
    labels = []
    for seed in range(6):
        motion, intervals = api.perform(["raise_hand", "sit_down"], seed)[:2]
        path = tmp_path / f"{seed}.csv"
        write_skeleton_csv(MotionRecording(motion).frames(), path)
        labels += [api.Label(path, *interval[:3]) for interval in intervals]
    api.train(labels, "toy").save(tmp_path / "model")
    events = api.recognize(api.perform(["raise_hand", "sit_down"], 9).motion, tmp_path / "model")
    assert [event.action for event in events] == ["raise_hand", "sit_down"]

    del registry.METHODS["toy"]
    with pytest.raises(api.InputError, match="there is no method 'toy'"):
        api.open_model(tmp_path / "model")
