"""The camera model's training scenes: recorded and generated people, in many random rooms."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from actrec_ros.simulation.actor import Actor, make_arm_goals
from actrec_ros.simulation.falls import FALLS, LYING_DOWN, generate_descent
from actrec_ros.skeleton.joints import SIDES
from corpora.labelled_motion import LabelledMotion
from corpora.scenes import Scene, generate_crowd, group_into_triples
from recipes.camera.labels import read_recorded_motions, relabel_for_hulls
from recipes.motion import library

PersonGroup = list[LabelledMotion]
"""The people of one scene."""

ACTING = (
    *library.ACTIONS,
    *library.ACTIONS,
    *library.STYLES,
    *("raise_hand", "wave_hands", "walking", "walking", "walking", "standing"),
)
# A hull shows too little of the hands for `GESTURES`, so they must raise no event.
IDLING = (
    *library.EVERYDAY,
    *library.CHORES,
    *library.DISTRACTORS,
    *library.PLAY,
    *library.GESTURES,
    *library.FOOTWORK,
    *["lifting_a_foot"] * 3,
)
_MIXED = (*ACTING, *IDLING, *["walking"] * 12)
_WALKING = ("walking", "walking", "walking", "turning", "standing")
_ROOMS_PER_CATEGORY = 24
_CAMERA_COUNTS = (4, 5, 3, 4, 6, 4, 5, 8)


def generate_training_scenes() -> list[Scene]:
    """Return recorded and generated people, alone and in crowds, in rooms of every quality."""
    recorded = read_recorded_motions()
    # A triple is one person three times, so that cross-validation still holds people out.
    subjects = sorted({item.subject for item in recorded if "precog" not in item.name}, key=str)
    triples = [
        triple
        for subject in subjects
        for triple in group_into_triples([item for item in recorded if item.subject == subject], 0)
    ]
    walking_crowds = [_generate_crowd(seed, 4, 12, _WALKING) for seed in range(61, 71)]
    categories = (
        [[person] for person in recorded],
        triples,
        generate_single_people(range(130), ACTING),
        generate_single_people(range(200, 350), IDLING),
        [[generate_balancing_person(seed)] for seed in range(24)],
        [[generate_descending_person(seed)] for seed in range(64)],
        [_generate_crowd(seed, 3, 25, _MIXED) for seed in range(1, 9)],
        walking_crowds,
    )
    scenes = [
        scene for seed, groups in enumerate(categories) for scene in assign_rooms(groups, seed)
    ]
    # Filling a large gap among several people leaves phantoms, which look like kicks and punches.
    scenes_with_gaps = [
        replace(scene, room=(scene.room[0], 4), fps=min(scene.fps, 10), has_mask_gap=True)
        for scene in assign_rooms(walking_crowds, len(categories))
    ]
    return scenes + scenes_with_gaps


def assign_rooms(groups: Sequence[PersonGroup], seed: int) -> list[Scene]:
    """Seed each group's room from its name, so that adding a group changes no other scene."""
    scenes = []
    for group in groups:
        random = np.random.default_rng([seed, zlib.crc32(group[0].name.encode())])
        room_index, scene_seed = random.integers((_ROOMS_PER_CATEGORY, 2**31)).tolist()
        room = (1000 * seed + room_index, _CAMERA_COUNTS[room_index % len(_CAMERA_COUNTS)])
        noise, miscalibration_deg = random.uniform(0, (1.4, 0.2))
        fps = random.choice((5, 8, 10, 10, 15))
        people = [relabel_for_hulls(person) for person in group]
        scenes.append(Scene(people, room, fps, noise, miscalibration_deg, scene_seed))
    return sorted(scenes, key=lambda scene: scene.room)  # Consecutive scenes share a cached rig.


def generate_single_people(
    seeds: Iterable[int], repertoire: Sequence[str], seconds: float = 30
) -> list[PersonGroup]:
    """Return one random performance for each seed; a third of the people start seated."""
    groups = []
    for seed in seeds:
        performance = library.generate_random_performance(
            seconds, seed, repertoire, seated=seed % 3 == 0
        )
        groups.append([LabelledMotion.from_performance(performance, f"generated {seed}")])
    return groups


def generate_balancing_person(seed: int, seconds: float = 25) -> LabelledMotion:
    """Return a person who repeatedly lifts a knee, as on a beam or a stair, which is no kick."""
    actor = Actor(np.random.default_rng(seed))
    while actor.time < seconds:
        side = actor.pick(*SIDES)
        ankle = f"{side}_ankle"
        arm_angle = actor.pick(0, actor.sample_uniform(20, 100))
        if actor.pick(True, False, False):
            library.apply_motion(actor, "walking")
        raise_s = actor.sample_duration(0.5, 1)
        arm_goal = (arm_angle, 80, arm_angle + actor.sample_uniform(5, 40), 70)
        actor.move(raise_s, **make_arm_goals(SIDES, arm_goal))
        for _ in actor.sample_range(1, 3):
            offset = actor.sample_box((-0.2, -0.1, 0.15), (0.25, 0.12, 0.55))
            goals = {ankle: actor.get_ankle_position(side, *offset)}
            goals["trunk"] = actor.sample_box((-5, -12, 0), (20, 12, 0))
            actor.move_and_wait(actor.sample_duration(0.35, 1.0), **goals)
            actor.wait(actor.pick(0, actor.sample_uniform(0, 1.5)))
        lower_s = actor.sample_duration(0.4, 1.0)
        goals = actor.make_rest_goals() | {ankle: actor.get_ankle_position(side)}
        actor.move_and_wait(lower_s, **goals)
        actor.wait(actor.sample_uniform(0.2, 1.2))
    name = f"balancing {seed}"
    return LabelledMotion(actor.build_performance().motion, (), name, name)


def generate_descending_person(seed: int) -> LabelledMotion:
    """Return a person who falls or lies down, and gets up. The seed cycles through the kinds."""
    kinds = (*FALLS, *LYING_DOWN)
    performance = generate_descent(kinds[seed % len(kinds)], seed, get_up=True)
    return LabelledMotion.from_performance(performance, f"going down {seed}")  # seeds the room


def _generate_crowd(seed: int, size: int, seconds: float, repertoire: Sequence[str]) -> PersonGroup:
    generate = partial(library.generate_random_performance, seconds, repertoire=repertoire)
    return generate_crowd(seed, size, generate)
