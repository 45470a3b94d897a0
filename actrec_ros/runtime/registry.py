"""The registry of methods, each a list of stages, and the recognisers built from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.observations import Observer
from actrec_ros.core.states import Monitor, NullMonitor
from actrec_ros.core.support.arrays import IntArray
from actrec_ros.core.tracks import Features, Frame, FrameT, Track
from actrec_ros.models.classifiers.base import FitFunction, TeachFunction
from actrec_ros.models.classifiers.few_shot import fit_residual_classifier
from actrec_ros.models.classifiers.kernel_ridge import fit_kernel_ridge
from actrec_ros.models.classifiers.statistical import (
    GaussianBayes,
    MixtureNaiveBayes,
    NearestCentroid,
)
from actrec_ros.models.model import Model, Selection
from actrec_ros.runtime import stages
from actrec_ros.runtime.clip_embedding import ClipEmbedder
from actrec_ros.runtime.decoders.base import DecodingStrategy
from actrec_ros.runtime.decoders.segments import Segments
from actrec_ros.runtime.decoders.sliding_windows import SlidingWindows
from actrec_ros.runtime.detectors.base import Detector
from actrec_ros.runtime.detectors.monitor import MonitorDetector
from actrec_ros.runtime.detectors.pipeline import DetectorPipeline
from actrec_ros.runtime.detectors.window import WindowDetector, WindowScorer
from actrec_ros.runtime.input_kinds import CAMERAS, SKELETONS, InputKind
from actrec_ros.runtime.motion_bank import EmptyBank, MotionBank, RenderedBank, SkeletonBank
from actrec_ros.runtime.recognizer import Recognizer, Stages
from actrec_ros.runtime.synthetic_negatives import (
    generate_no_negatives,
    generate_walking_hulls,
    generate_walking_skeletons,
)
from actrec_ros.runtime.warmup_tracks import make_hull_tracks, make_skeleton_tracks
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

if TYPE_CHECKING:
    from actrec_ros.runtime.input_kinds import Finder
    from actrec_ros.volume.people.finder import PeopleFinder

_HISTORY_MARGIN_S = 2.0


@dataclass(frozen=True)
class Method:
    """The stages from a frame to an event.

    Attributes:
        observer: Creates an `Observer` of the input's frames; for cameras, from the given finder.
        features: Creates `Features` for 2 or 3 dimensions, given what `select` learnt, if anything.
        classifier: Fits a classifier of descriptors.
        decoding: Chooses the windows to classify, and turns their scores into events.
        teaching: Adds examples to a fitted classifier.
        negatives: Generates tracks that must raise no event, given the training tracks and model.
        bank: Gives the shipped bank of real motion as this method's tracks.
        embedder: Embeds cut clips for the classifier's clip stage, if there is one.
        select: Learns what the features need, from cut clips and their class indices.
        network: Creates the detector that runs before the monitor, if there is one.
        monitor: Creates one person's `Monitor`, for 2 or 3 dimensions.
        warmup_tracks: Creates a short track that exercises every kernel, by dimensions.
    """

    name: str
    input: InputKind
    observer: Callable[["Finder"], Observer[Any]]
    features: Callable[[int, Selection], Features]
    classifier: FitFunction = fit_kernel_ridge
    decoding: DecodingStrategy = SlidingWindows()  # noqa: RUF009 (it has no state)
    teaching: TeachFunction = fit_residual_classifier
    negatives: Callable[[Sequence[LabelledTrack], Model], list[LabelledTrack]] = (
        generate_no_negatives
    )
    bank: MotionBank = EmptyBank()  # noqa: RUF009 (it has no state)
    embedder: ClipEmbedder | None = None
    select: Callable[[Sequence[Track], IntArray, np.random.Generator], Selection] = lambda *_: {}
    network: Callable[[], Detector] | None = None
    monitor: Callable[[int], Monitor] = lambda _: NullMonitor()
    warmup_tracks: Callable[["Finder"], Mapping[int, Track]] = lambda _: {}


METHODS: dict[str, Method] = {}


def register(method: Method) -> None:
    """Make a method available by its name to training, model files and recognisers."""
    METHODS[method.name] = method


def get_method(name: str) -> Method:
    """Return a registered method; raise `InputError` for an unknown `name`."""
    if name not in METHODS:
        raise InputError(
            f"there is no method '{name}'; choose from {', '.join(METHODS)}.",
            ErrorCode.INVALID_ARGUMENT,
        )
    return METHODS[name]


def get_input_kind(model: Model) -> InputKind:
    """Return the kind of input that a model reads."""
    return get_method(model.method).input


def create_features(model: Model) -> Features:
    """Return the features that a model's classifiers read."""
    return get_method(model.method).features(model.dimensions, model.selection)


def check_input(model: Model, kind: InputKind, dimensions: int, location: Path | str) -> None:
    """Raise `InputError`, naming `location`, unless the model reads this kind of input."""
    expected = get_input_kind(model).get_display_name(model.dimensions)
    actual = kind.get_display_name(dimensions)
    if expected != actual:
        raise InputError(
            f"{location}: the model ({model.method}) reads {expected}, but the input is {actual}. "
            f"Use the model 'default', or one trained on {actual}.",
            ErrorCode.MODEL_MISMATCH,
        )


def create_state_detectors(model: Model) -> list[Detector]:
    """Return the detectors that run before the window classifier, in order."""
    method = get_method(model.method)
    monitor = MonitorDetector(method.monitor)
    return [method.network(), monitor] if method.network else [monitor]


def create_pipeline(model: Model) -> DetectorPipeline:
    """Return all of a model's detectors, with no state."""
    detectors = [*create_state_detectors(model), WindowDetector(_create_scorer)]
    return DetectorPipeline(model, create_features(model), detectors)


def create_recognizer(model: Model, finder: "Finder" = None) -> Recognizer[Frame]:
    """Return a recogniser of the frames that `model` reads. A camera model needs a `finder`."""
    return Recognizer(model, partial(_create_stages, finder))


def skeleton_recognizer(model: Model) -> Recognizer[SkeletonFrame]:
    """Return a recogniser of `SkeletonFrame`s; raise `InputError` for a camera model."""
    check_input(model, SKELETONS, model.dimensions, "skeleton_recognizer")
    return Recognizer(model, partial(_create_stages, None))


def create_volume_recognizer(model: Model, finder: "PeopleFinder") -> Recognizer[CameraFrames]:
    """Return a recogniser of the finder's rig; raise `InputError` for a skeleton model."""
    check_input(model, CAMERAS, 3, "create_volume_recognizer")
    return Recognizer(model, partial(_create_stages, finder))


def _create_scorer(model: Model) -> WindowScorer:
    return WindowScorer(model, create_features(model), get_method(model.method).decoding)


def _create_stages(finder: "Finder", model: Model) -> Stages[FrameT]:
    method = get_method(model.method)
    return Stages(
        partial(method.input.check_frame, dimensions=model.dimensions),
        method.observer(finder),
        create_pipeline(model),
        method.decoding.memory_s + _HISTORY_MARGIN_S,
    )


_SkeletonMethod = partial(
    Method,
    input=SKELETONS,
    observer=stages.create_skeleton_observer,
    network=stages.create_skeleton_network_detector,
    monitor=stages.create_skeleton_monitor,
    warmup_tracks=make_skeleton_tracks,
)
_AreaVariationMethod = partial(
    _SkeletonMethod,
    features=stages.create_area_features,
    select=stages.select_triangles,
    decoding=Segments(),
)
_TrisareaMethod = partial(
    _SkeletonMethod,
    features=stages.create_trisarea_features,
    select=stages.select_trajectories,
    negatives=generate_walking_skeletons,
    bank=SkeletonBank(),
    embedder=ClipEmbedder(stages.load_shipped_network, stages.create_skeleton_encoder),
)
register(_TrisareaMethod("trisarea"))
# Its models have their own network. Their Trisarea classifier finds only what is taught later.
register(_TrisareaMethod("stream"))
register(
    Method(
        "mhv",
        CAMERAS,
        stages.create_hull_observer,
        stages.create_mhv_features,
        negatives=generate_walking_hulls,
        bank=RenderedBank(),
        monitor=stages.create_hull_monitor,
        warmup_tracks=partial(make_hull_tracks, stages.create_hull_observer),
    )
)
register(
    _AreaVariationMethod(
        "trisarea-bayes", classifier=MixtureNaiveBayes.fit, teaching=MixtureNaiveBayes.refit
    )
)
register(
    _AreaVariationMethod(
        "trisarea-centroid", classifier=NearestCentroid.fit, teaching=NearestCentroid.refit
    )
)
register(
    Method(
        "mhv-bayes",
        CAMERAS,
        stages.create_invariant_observer,
        stages.create_invariant_features,
        GaussianBayes.fit,
        decoding=Segments(),
        teaching=GaussianBayes.refit,
        monitor=stages.create_hull_monitor,
        warmup_tracks=partial(make_hull_tracks, stages.create_invariant_observer),
    )
)
