"""Factories of the built-in stages. Imports are local, so that no method loads another's code."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.states import Monitor
from actrec_ros.core.support.arrays import IntArray
from actrec_ros.core.tracks import Features, Track
from actrec_ros.models.model import SHIPPED_DIRECTORY, Model, Selection
from actrec_ros.models.stream_network import StreamNetwork
from actrec_ros.runtime.detectors.base import Detector
from actrec_ros.runtime.detectors.stream import StreamDetector, StreamEncoder
from actrec_ros.runtime.input_kinds import SKELETONS

if TYPE_CHECKING:
    from actrec_ros.runtime.input_kinds import Finder
    from actrec_ros.skeleton.observer import SkeletonObserver
    from actrec_ros.volume.observer import VolumeObserver


def create_skeleton_observer(finder: "Finder") -> "SkeletonObserver":
    """Return the observer of all skeleton methods."""
    from actrec_ros.skeleton.observer import SkeletonObserver

    return SkeletonObserver()


def create_skeleton_monitor(dimensions: int) -> Monitor:
    """Return one person's monitor for 2D or 3D skeletons."""
    from actrec_ros.skeleton.states.monitor import SkeletonMonitor

    return SkeletonMonitor(dimensions)


def create_skeleton_network_detector() -> Detector:
    """Return a detector that runs a model's own network, or else the shipped one."""
    return StreamDetector(_get_skeleton_network, create_skeleton_encoder)


def create_skeleton_encoder(dimensions: int) -> StreamEncoder:
    """Return the encoder of 2D or 3D skeleton tracks for the streaming network."""
    from actrec_ros.skeleton.stream_encoder import SkeletonEncoder

    return SkeletonEncoder(dimensions)


def _get_skeleton_network(model: Model) -> StreamNetwork:
    from actrec_ros.skeleton.stream_features import FEATURE_COUNT

    network = model.network or load_shipped_network()
    if network.feature_count != FEATURE_COUNT:
        message = f"its network reads {network.feature_count} features; expected {FEATURE_COUNT}."
        raise InputError(message, ErrorCode.INVALID_MODEL)
    return network


@cache
def load_shipped_network() -> StreamNetwork:
    """Return the shipped skeleton model's network."""
    network = Model.load(SHIPPED_DIRECTORY / SKELETONS.model_file_name).network
    assert network
    return network


def create_trisarea_features(dimensions: int, selection: Selection) -> Features:
    """Return Trisarea features, with joint trajectories and hands if `selection` has them."""
    if "hands" in selection:
        from actrec_ros.skeleton.hands.window_features import HandTrajectoryFeatures

        return HandTrajectoryFeatures(dimensions)
    from actrec_ros.skeleton import features

    if features.TRAJECTORY_SELECTION.keys() <= selection.keys():
        return features.TrajectoryFeatures(dimensions)
    return features.TrisareaFeatures(dimensions)


def select_trajectories(
    clips: Sequence[Track], class_indices: IntArray, random: np.random.Generator
) -> Selection:
    """Return the selection that adds joint trajectories to Trisarea features."""
    from actrec_ros.skeleton.features import TRAJECTORY_SELECTION

    return TRAJECTORY_SELECTION


def create_area_features(dimensions: int, selection: Selection) -> Features:
    """Return the variation in area of the triangles in `selection`."""
    from actrec_ros.skeleton.area_variation import ALL_TRIANGLES, AreaVariationFeatures

    return AreaVariationFeatures(dimensions, np.asarray(selection.get("triangles", ALL_TRIANGLES)))


def select_triangles(
    clips: Sequence[Track], class_indices: IntArray, random: np.random.Generator
) -> Selection:
    """Return the triangles that vary most in the clips of each class."""
    from actrec_ros.skeleton import area_variation

    return area_variation.choose_triangles(clips, class_indices, random)


def create_hull_observer(finder: "Finder") -> "VolumeObserver":
    """Return an observer of the hulls that `finder` carves."""
    from actrec_ros.volume.observer import VolumeObserver

    assert finder
    return VolumeObserver(finder)


def create_hull_monitor(dimensions: int) -> Monitor:
    """Return one person's monitor for hulls."""
    from actrec_ros.volume.monitor import HullMonitor

    return HullMonitor()


def create_mhv_features(dimensions: int, selection: Selection) -> Features:
    """Return motion history volume features."""
    from actrec_ros.volume.features import MhvFeatures

    return MhvFeatures()


def create_invariant_observer(finder: "Finder") -> "VolumeObserver":
    """Return an observer of the moving voxels in the hulls that `finder` carves."""
    from actrec_ros.volume.invariant_features import InvariantObserver

    assert finder
    return InvariantObserver(finder)


def create_invariant_features(dimensions: int, selection: Selection) -> Features:
    """Return the invariant moments of motion volumes."""
    from actrec_ros.volume.invariant_features import InvariantFeatures

    return InvariantFeatures()
