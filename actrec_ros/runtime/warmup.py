"""Loads a model's compiled kernels ahead of time, so that no live frame waits for them."""

from dataclasses import replace
from typing import TYPE_CHECKING

from actrec_ros.core.events import Side
from actrec_ros.core.states import Cues, Posture
from actrec_ros.models.model import Model
from actrec_ros.runtime.detectors.pipeline import DetectorPipeline
from actrec_ros.runtime.registry import create_features, create_state_detectors, get_method
from actrec_ros.runtime.replay import replay_ticks

if TYPE_CHECKING:
    from actrec_ros.runtime.input_kinds import Finder


def warm_up(model: Model, finder: "Finder" = None) -> None:
    """Run every stage on a second of synthetic input. A camera model needs its `finder`."""
    if finder:
        finder.warm_up()
    method = get_method(model.method)
    features = create_features(model)
    # All dimensions are run, because a node may change its model when the first frame arrives.
    for dimensions, track in method.warmup_tracks(finder).items():
        detectors = create_state_detectors(model)
        pipeline = DetectorPipeline(replace(model, dimensions=dimensions), features, detectors)
        for _ in replay_ticks(track, pipeline):
            pass
        for side in Side:  # The synthetic person does not point.
            method.monitor(dimensions).update(
                track, Cues(Posture.STANDING, side, needs_vetoes=True)
            )
        if (model.classifiers or model.verifier) and dimensions == model.dimensions:
            window = track.times[None, [0, -1]]
            features.measure_activity(track, window)
            features.detect_side(track, *window[0])
            model.compute_scores(features.describe(track, window))
