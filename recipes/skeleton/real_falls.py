"""Real falls and their look-alikes: 2D clips, and getting down in motion capture, sped up."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.skeleton.body import extract_bodies
from actrec_ros.skeleton.frames import Motion
from corpora.corpus import Split, read_corpus
from corpora.model_labels import find_runs
from corpora.paths import DATA
from recipes.skeleton.arm_paths import count_frames
from recipes.skeleton.clips import (
    HANDS,
    HEAD,
    HIPS,
    JOINTS,
    SHOULDERS,
    WRISTS,
    Clip,
    resample_points,
)
from recipes.targets import CLIP_RATE_HZ, IGNORED, TimedAction, make_frame_labels

_GMDCSA_SPLITS = {"s1": "training", "s2": "training", "s3": "training", "s4": "test"}
_GMDCSA_POSTURES = {
    "Standing": Posture.STANDING,
    "Walking": Posture.STANDING,
    "Sitting": Posture.SITTING,
    "Sleeping": Posture.LYING,
}
_POSTURE_CHANGES = ("crouch", "sit_down", "stand_up")
_TORSO_M = 0.5


def _to_plane(motion: Motion) -> FloatArray:
    """Return pixels as points in the plane x = 0, scaled to about metres."""
    pixels = resample_points(motion)
    # The observer completes a pair from either joint, and the detector interpolates short gaps.
    for pair in (SHOULDERS, HIPS):
        np.copyto(pixels[:, pair], pixels[:, pair][:, ::-1].copy(), where=np.isnan(pixels[:, pair]))
    for start, stop in find_runs(np.isnan(pixels[:, 0, 0])):
        if start > 0 and stop < len(pixels) and stop - start < CLIP_RATE_HZ:
            pixels[start - 1 : stop + 1] = np.linspace(
                pixels[start - 1], pixels[stop], stop - start + 2
            )
    torsos = np.linalg.norm((pixels[:, SHOULDERS] - pixels[:, HIPS]).mean(axis=1), axis=1)
    scale = _TORSO_M / np.nanpercentile(np.append(torsos, 60), 70)
    return (np.pad(pixels * (scale, -scale), ((0, 0), (0, 0), (1, 0)))).astype(np.float32)


def _label_image_clip(
    points: FloatArray,
    fall: tuple[float, float] | None,
    postures: list[tuple[Posture, float, float]],
) -> Clip:
    """Return a 2D clip; `fall` is an interval that contains the descent."""
    times = np.arange(len(points)) / CLIP_RATE_HZ
    occurrences = []
    if fall:
        centers = np.ma.masked_invalid(points[:, : HIPS.stop]).mean(axis=1).filled(np.nan)
        is_seen = np.isfinite(centers[:, 2])
        path = np.stack(
            [np.interp(times, times[is_seen], axis) for axis in centers[is_seen].T], axis=1
        )
        steps = np.gradient(gaussian_filter1d(path, 5, axis=0, mode="nearest"), axis=0)
        speed = (0.4 * abs(steps[:, 1]) - steps[:, 2]) * ((fall[0] <= times) & (times <= fall[1]))
        onset = times[speed.argmax()] + 0.65
        occurrences.append(TimedAction("fall", onset - 1.3, onset, onset + 1.3))
        postures = [*postures, (Posture.LYING, onset + 0.5, np.inf)]
    # Changes of posture are not timed, except that a fall is none of them.
    end = fall[0] - 0.3 if fall else np.inf
    uncertain = [
        LabelInterval(action, 0, end) for action in _POSTURE_CHANGES if postures or not fall
    ]
    uncertain += [
        LabelInterval("fall", occurrence.start, occurrence.end + 1.5) for occurrence in occurrences
    ]
    labels = make_frame_labels(len(points), occurrences, uncertain)
    for posture, start, stop in postures:
        labels["posture"][(start + 0.4 <= times) & (times <= stop - 0.4)] = posture
    return Clip(points, labels, is_2d=True)


def read_caucafall(split: Split) -> Iterator[Clip]:
    """Yield CAUCAFall's clips."""
    for recording in read_corpus("caucafall", split):
        points = _to_plane(recording.motion)
        kind = recording.description.partition(",")[0]
        if timing := re.search(r"from ([\d.]+) to ([\d.]+) s", recording.description):
            start, end = map(float, timing.groups())
            postures = [] if kind == "fall_sitting" else [(Posture.STANDING, -1.0, start)]
            clip = _label_image_clip(points, (start, end + 0.3), postures)
            if kind == "fall_sitting":
                clip.labels["posture"][: count_frames(start)] = IGNORED
        else:
            is_upright = kind in ("walk", "hop")
            clip = _label_image_clip(points, None, [(Posture.STANDING, -1.0, np.inf)] * is_upright)
            uncertain = {"walk": (), "hop": ("jump", "kick")}.get(kind, _POSTURE_CHANGES)
            intervals = [LabelInterval(action, 0, np.inf) for action in uncertain]
            clip.labels["targets"] = make_frame_labels(len(points), (), intervals)["targets"]
        yield clip


def read_gmdcsa(split: Split) -> Iterator[Clip]:
    """Yield GMDCSA-24's clips, as the project's own pose tracker sees them."""
    for set_name in ("gmdcsa24", "gmdcsa24_more"):
        yield from _read_gmdcsa_part(DATA / "videos" / set_name, split)


def _read_gmdcsa_part(directory: Path, split: Split) -> Iterator[Clip]:
    with (directory / "labels.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if _GMDCSA_SPLITS[row["subject"]] == split]
    for row in rows:
        description = row.get("description", "")
        motions = collect_motions(open_recording(directory / row["recording"])).values()
        motion = max(motions, key=lambda motion: len(motion.times))
        points = _to_plane(_reduce_to_body(motion))
        fall = None
        if row["action"] == "fall":
            start = float(row["start"] or 0)
            fall = (start, start + 2.5 if row["start"] else np.inf)
        if fall and motion.times[-1] < fall[0] + 0.8:
            continue
        postures = [
            (_GMDCSA_POSTURES[name], float(start), float(end))
            for name, spans in re.findall(r"(\w+) ?\[([^\]]*)\]", description)
            for start, end in re.findall(r"([\d.]+) to ([\d.]+)", spans)
            if name in _GMDCSA_POSTURES
        ]
        points[: count_frames(motion.times[0]) - 2] = np.nan
        clip = _label_image_clip(points, fall, postures)
        if "Exercis" in description:
            uncertain = [
                LabelInterval(action, 0, np.inf)
                for action in (*_POSTURE_CHANGES, "jump", "point", "raise_hand")
            ]
            clip.labels["targets"] = make_frame_labels(len(points), (), uncertain)["targets"]
        yield clip


def _reduce_to_body(motion: Motion) -> Motion:
    """Return the observer's joints of a pose tracker's motion, with the wrists and hands apart."""
    bodies = extract_bodies(motion.points, motion.joints)[:, : HEAD + 1, :2]
    points = np.concatenate([bodies, bodies[:, WRISTS]], axis=1)
    for joints in (WRISTS, HANDS):
        points[:, joints] = motion.points[:, [motion.joints.index(name) for name in JOINTS[joints]]]
    return Motion(motion.times, JOINTS, points)


def find_descents(clips: Iterable[Clip]) -> list[FloatArray]:
    """Return each passage between standing and the floor in 3D clips, played downwards."""
    descents = []
    for clip in clips:
        postures = clip.labels["posture"]
        is_on_floor = np.isin(postures, (Posture.LYING, Posture.SITTING)) & (
            clip.points[:, HIPS, 2].mean(axis=1) < 0.22
        )
        runs = sorted(
            (start, stop, is_down)
            for is_down, mask in enumerate((postures == Posture.STANDING, is_on_floor))
            for start, stop in find_runs(mask)
            if stop - start > 10
        )
        for (_, first, was_down), (last, _, is_down) in pairwise(runs):
            if was_down != is_down and last - first < 8 * CLIP_RATE_HZ:
                margins = (15, count_frames(2.5)) if is_down else (count_frames(2.5), 15)
                points = clip.points[max(first - margins[0], 0) : last + margins[1]]
                descents.append(points if is_down else points[::-1])
    return descents


def retime_descent(points: FloatArray, is_fall: bool, random: np.random.Generator) -> Motion:
    """Return a descent that starts after 2 s, as an accelerating fall or at a deliberate pace."""
    chest = points[:, SHOULDERS, 2].mean(axis=1)
    frames = np.arange(len(points))
    if is_fall:
        # Pauses on the way are skipped, since time follows the chest's height.
        progress = np.maximum.accumulate((chest[0] - chest) / np.ptp(chest)) + 0.15 * frames / len(
            frames
        )
        times = random.uniform(0.7, 1.7) * (progress / progress[-1]) ** random.uniform(0.5, 0.9)
    else:
        times = (
            frames / CLIP_RATE_HZ * max(random.uniform(0.85, 1.3), 4.5 * CLIP_RATE_HZ / len(frames))
        )
    times = np.concatenate([[0], 2 + times, [2 + times[-1] + 4]])
    motion = Motion(times, JOINTS, points[[0, *frames, -1]])
    smoothed = gaussian_filter1d(resample_points(motion), 2, axis=0, mode="nearest")
    return Motion(np.arange(len(smoothed)) / CLIP_RATE_HZ, JOINTS, smoothed)
