"""The groups of clips that the skeleton network learns from, and each group's share."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.states import Posture
from corpora.corpus import Split, read_corpus
from corpora.labelled_motion import LabelledMotion
from corpora.model_labels import find_runs, is_everyday, label_recording
from recipes import generated_motion, recorded_motion
from recipes.skeleton import real_falls
from recipes.skeleton.arm_paths import count_frames
from recipes.skeleton.clips import HIPS, SHOULDERS, Clip, make_clip
from recipes.skeleton.grafting import graft_gestures
from recipes.skeleton.leg_motions import graft_leg_motions
from recipes.targets import ACTIONS, IGNORED

CREDITS = (
    *recorded_motion.CREDITS,
    "KARD (Gaglio, Lo Re and Morana 2015), CC BY 4.0",
    "MM-Fit (Stromback, Huang and Radu 2020), CC BY 4.0, with landmarks by David Dabert, MIT",
    "MARS (An and Ogras 2021), MIT",
    "IntelliRehabDS (Miron et al. 2021), CC BY 4.0",
    "CAUCAFall (Eraso et al.), CC BY 4.0, with poses by the Worker-Fall-Detection team",
    "GMDCSA-24 (Alam et al. 2024), MIT",
    "Motion Matching (Jose Luis Ponton), MIT",
)
# The share of training sequences from each group.
SHARES = {
    "everyday": 0.15,
    "performances": 0.045,
    "corpus_actions": 0.03,
    "exercises": 0.025,
    "motion_capture": 0.06,
    "precog": 0.02,
    "kard": 0.045,
    "image_falls": 0.045,
    "grafted": 0.32,
    "legs": 0.04,
    "acting": 0.1,
    "idling": 0.07,
    "generated_falls": 0.035,
    "retimed_falls": 0.015,
}
_GENERATED_COUNTS = {
    "grafted": 12_000,
    "legs": 1_500,
    "acting": 1_200,
    "idling": 900,
    "generated_falls": 900,
    "retimed_falls": 500,
}
_GRAFT_S = 11.0
_ANKLE_HEIGHT_M = 0.08
Groups = dict[str, list[Clip]]


def read_recorded_groups(split: Split) -> Groups:
    """Return the real clips of a split."""
    groups: Groups = {name: [] for name in SHARES if name not in _GENERATED_COUNTS}
    for set_name in ("cmu", "reactidle", "ponton_locomotion", "mmfit", "mars", "irds"):
        for recording in read_corpus(set_name, split):
            clip = make_clip(label_recording(recording))
            if set_name in ("mmfit", "mars", "irds"):
                groups["exercises"].append(_correct_exercise(clip, set_name, recording.description))
                continue
            groups["everyday" if is_everyday(recording.description) else "performances"].append(
                clip
            )
            for start, stop in find_runs((clip.labels["targets"] > 0).any(axis=1)):
                groups["corpus_actions"].append(
                    _slice_clip(clip, start - count_frames(4), stop + count_frames(2))
                )
    groups["motion_capture"] = [
        make_clip(item) for item in recorded_motion.read_motion_capture(split)
    ]
    groups["image_falls"] = [*real_falls.read_caucafall(split), *real_falls.read_gmdcsa(split)]
    if split == "training":
        groups["precog"] = [make_clip(item) for item in recorded_motion.read_precog()]
        groups["kard"] = [make_clip(item) for item in recorded_motion.read_kard()]
    return groups


def _correct_exercise(clip: Clip, set_name: str, description: str) -> Clip:
    """Take postures from the description where a tracker's legs are too poor for geometry."""
    postures = clip.labels["posture"]
    if set_name == "irds":
        postures[:] = Posture.STANDING if "stand" in description else Posture.SITTING
        for action in ("crouch", "sit_down", "stand_up", "jump", "kick"):
            clip.labels["targets"][:, ACTIONS.index(action)] = 0
    else:
        postures[np.isin(postures, (Posture.SITTING, Posture.LYING))] = IGNORED
    if set_name == "mmfit":  # Its origin is the pelvis.
        lowest = np.fmin.reduce(clip.points[:, HIPS.start : HIPS.stop + 4, 2], axis=1)
        clip.points[..., 2] += _ANKLE_HEIGHT_M - lowest[:, None]
    return clip


def _slice_clip(clip: Clip, start: int, stop: int) -> Clip:
    frames = slice(max(start, 0), stop)
    return Clip(clip.points[frames], clip.labels[frames], clip.is_2d)


def _find_bodies(clips: Iterable[Clip], posture: Posture) -> list[Clip]:
    """Return the long stretches in which someone keeps a posture, upright unless they lie."""
    bodies = []
    for clip in clips:
        trunks = (clip.points[:, SHOULDERS] - clip.points[:, HIPS]).mean(axis=1)
        is_upright = trunks[:, 2] > 0.85 * np.linalg.norm(trunks, axis=1)
        is_usable = (clip.labels["posture"] == posture) & (is_upright | (posture == Posture.LYING))
        runs = find_runs(is_usable & np.isfinite(clip.points[:, :12]).all(axis=(1, 2)))
        bodies += [
            _slice_clip(clip, start, stop) for start, stop in runs if stop - start > count_frames(4)
        ]
    return bodies


def _sample_stretch(bodies: Sequence[Clip], random: np.random.Generator) -> Clip:
    lengths = np.array([len(body.points) for body in bodies])
    body = bodies[random.choice(len(bodies), p=lengths / lengths.sum())]
    start = random.integers(max(len(body.points) - count_frames(_GRAFT_S), 1))
    return _slice_clip(body, start, start + count_frames(_GRAFT_S))


def _generate_grafted(body: Clip, keeps_arms: bool, seed: int) -> Clip:
    random = np.random.default_rng(seed)
    return graft_gestures(body, random, keeps_arms and random.random() < 0.7)


def _generate_retimed(points: np.ndarray, seed: int) -> Clip:
    is_fall = seed % 2 == 0
    motion = real_falls.retime_descent(points, is_fall, np.random.default_rng(seed))
    end = motion.times[-1] - 3.5
    intervals = (LabelInterval("fall", 2.0, end),) if is_fall else ()
    uncertain = (
        ()
        if is_fall
        else tuple(LabelInterval(name, 2.0, end + 1) for name in ("crouch", "sit_down"))
    )
    return make_clip(LabelledMotion(motion, intervals, "", None, uncertain))


def _generate_clip(generate: Callable[[int], LabelledMotion], seed: int) -> Clip:
    return make_clip(generate(seed))


def add_generated_groups(groups: Groups, first_seed: int, fraction: float = 1.0) -> None:
    """Add `fraction` of the generated clips to recorded `groups`, whose bodies they reuse."""
    random = np.random.default_rng(first_seed)
    parallel = Parallel(-1, batch_size=50)
    counts = {name: round(fraction * count) for name, count in _GENERATED_COUNTS.items()}
    counts["sitting"] = counts["grafted"] // 60
    generators = {
        "acting": partial(generated_motion.generate_person, repertoire=generated_motion.ACTING),
        "idling": partial(generated_motion.generate_person, repertoire=generated_motion.IDLING),
        "sitting": partial(generated_motion.generate_person, repertoire=generated_motion.SITTING),
        "generated_falls": generated_motion.generate_descending_person,
    }
    for index, (name, generate) in enumerate(generators.items()):
        seeds = first_seed + 10_000 * index + np.arange(counts[name])
        groups[name] = parallel(delayed(_generate_clip)(generate, int(seed)) for seed in seeds)

    captured = [*groups["everyday"], *groups["performances"], *groups["motion_capture"]]
    descents = real_falls.find_descents(captured)
    groups["retimed_falls"] = [
        _generate_retimed(descents[random.integers(len(descents))], seed)
        for seed in range(first_seed, first_seed + counts["retimed_falls"] * bool(descents))
    ]

    standing = _find_bodies(groups["everyday"], Posture.STANDING)
    is_stationary = [np.ptp(body.points[:, HIPS.start], axis=0).max() < 0.8 for body in standing]
    # Each kind of body: its stretches, its share, and whether its own arms are idle.
    kinds = [
        ([body for body, flag in zip(standing, is_stationary, strict=True) if flag], 0.55, True),
        (
            [body for body, flag in zip(standing, is_stationary, strict=True) if not flag],
            0.12,
            True,
        ),
        (_find_bodies(groups["exercises"], Posture.STANDING), 0.08, False),
        (_find_bodies(groups["exercises"], Posture.SITTING), 0.05, False),
        (_find_bodies(groups["everyday"], Posture.SITTING), 0.06, True),
        (_find_bodies(groups.pop("sitting"), Posture.SITTING), 0.12, True),
        (
            _find_bodies(groups["generated_falls"] + groups["retimed_falls"], Posture.LYING),
            0.02,
            True,
        ),
    ]
    jobs = []
    for bodies, share, keeps_arms in kinds:
        for _ in range(round(share * counts["grafted"]) * bool(bodies)):
            body = _sample_stretch(bodies, random)
            jobs.append(delayed(_generate_grafted)(body, keeps_arms, first_seed + len(jobs)))
    groups["grafted"] = parallel(jobs)
    stationary = [body for body in kinds[0][0] if len(body.points) > count_frames(_GRAFT_S)]
    groups["legs"] = [
        graft_leg_motions(_sample_stretch(stationary, random), random)
        for _ in range(counts["legs"])
    ]
