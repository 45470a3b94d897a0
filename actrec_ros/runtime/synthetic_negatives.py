"""Generated walking, so that a model needs no examples to learn that walking is idle."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.tracks import Track
from actrec_ros.models.model import Model
from actrec_ros.runtime.motion_bank import render_hull_tracks

_HULL_PERSON_COUNT = 10
_HULL_DURATION_S = 8.0
_SKELETON_PERSON_COUNT = 8
_SKELETON_DURATION_S = 4.0
_SKELETON_FPS = 15.0
_MAX_STATIONARY_TRAVEL_M = 0.8
_TORSO_M = 0.5


def generate_no_negatives(tracks: Sequence[LabelledTrack], model: Model) -> list[LabelledTrack]:
    """Return no tracks, for a method that is trained on labelled intervals alone."""
    return []


def generate_walking_skeletons(
    tracks: Sequence[LabelledTrack], model: Model
) -> list[LabelledTrack]:
    """Return walking skeletons with the model's joints, unless an action includes walking."""
    from actrec_ros.skeleton.body import BODY_JOINTS

    if _has_travelling_action(tracks, model, _measure_skeleton_travel):
        return []
    is_absent = ~np.isin(BODY_JOINTS, model.joints)
    negatives = []
    for track in _generate_skeleton_tracks(model.dimensions):
        rows = track.rows.copy()
        rows["body"][:, is_absent] = np.nan
        negatives.append(LabelledTrack(Track(track.times, rows), ()))
    return negatives


def generate_walking_hulls(tracks: Sequence[LabelledTrack], model: Model) -> list[LabelledTrack]:
    """Return walking hulls, unless an action includes walking."""
    if _has_travelling_action(tracks, model, _measure_hull_travel):
        return []
    return [LabelledTrack(track, ()) for track in _generate_hull_tracks()]


def _has_travelling_action(
    tracks: Sequence[LabelledTrack], model: Model, measure_travel: Callable[[Track], float]
) -> bool:
    """Return whether an action's median travel exceeds `_MAX_STATIONARY_TRAVEL_M`."""
    distances_m = defaultdict(list)
    for labelled in tracks:
        for interval in labelled.intervals:
            clip = labelled.track.slice_time(interval.start, interval.end)
            if interval.action in model.classes and len(clip.times):
                distances_m[interval.action].append(measure_travel(clip))
    return any(np.median(values) > _MAX_STATIONARY_TRAVEL_M for values in distances_m.values())


def _measure_hull_travel(clip: Track) -> float:
    return float(np.linalg.norm(np.ptp(clip.rows["axis"], axis=0)))


def _measure_skeleton_travel(clip: Track) -> float:
    """Return the displacement of the hips in metres, scaled by the torso's length."""
    from actrec_ros.skeleton.body import HIP, SHOULDER

    body = clip.rows["body"]
    hips = body[:, HIP : HIP + 2].mean(axis=1)
    torsos = np.linalg.norm(body[:, SHOULDER : SHOULDER + 2].mean(axis=1) - hips, axis=1)
    is_seen = torsos > 0
    if not is_seen.any():
        return 0.0
    displacement = np.linalg.norm(hips[is_seen][-1] - hips[is_seen][0])
    return float(_TORSO_M * displacement / np.median(torsos[is_seen]))


@cache
def _generate_hull_tracks() -> list[Track]:
    from actrec_ros.simulation.motion_generator import generate_random_performance

    motions = (
        generate_random_performance(_HULL_DURATION_S, seed, ("walking",)).motion
        for seed in range(_HULL_PERSON_COUNT)
    )
    return [track for motion in motions for track in render_hull_tracks(motion)]


@cache
def _generate_skeleton_tracks(dimensions: int) -> list[Track]:
    """Return walking in 3D, or as a distant level camera sees it."""
    from actrec_ros.io.in_memory import make_track
    from actrec_ros.simulation.motion_generator import generate_random_performance

    repertoire = ("walking", "walking", "walking", "carrying")
    motions = (
        generate_random_performance(_SKELETON_DURATION_S, seed, repertoire, _SKELETON_FPS).motion
        for seed in range(_SKELETON_PERSON_COUNT)
    )
    projection = np.eye(3) if dimensions == 3 else np.array([[0, 0], [1, 0], [0, -1]])
    return [make_track(replace(motion, points=motion.points @ projection)) for motion in motions]
