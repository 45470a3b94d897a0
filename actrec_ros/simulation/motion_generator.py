"""Seeded performances: sequences of actions and everyday motion, with their labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.simulation import actions, everyday, gestures
from actrec_ros.simulation.actor import Actor, Performance
from actrec_ros.skeleton.joints import SIDES

MotionFunction = Callable[[Actor, str], None]
"""Schedules one motion on an actor, given the side that leads."""

ACTIONS: dict[str, MotionFunction] = {
    "raise_hand": actions.perform_raise_hand,
    "wave_hands": actions.perform_wave_hands,
    "punch": actions.perform_punch,
    "kick": actions.perform_kick,
    "jump": actions.perform_jump,
    "crouch": actions.perform_crouch,
    "sit_down": actions.perform_sit_down,
    "stand_up": actions.perform_stand_up,
}
GESTURES: dict[str, MotionFunction] = {
    "beckon": gestures.perform_beckon,
    "clap": gestures.perform_clap,
}
EVERYDAY: dict[str, MotionFunction] = {
    "standing": everyday.perform_stillness,
    "sitting": everyday.perform_stillness,
    "walking": everyday.perform_walking,
    "turning": everyday.perform_turning,
    "carrying": everyday.perform_carrying,
    "pointing": everyday.perform_pointing,
    "touching_face": everyday.perform_touching_face,
    "scratching_head": everyday.perform_scratching_head,
    "drinking": everyday.perform_drinking,
    "reaching": everyday.perform_reaching,
    "folding_arms": everyday.perform_folding_arms,
    "hands_on_hips": everyday.perform_hands_on_hips,
    "talking": everyday.perform_talking,
    "shifting_weight": everyday.perform_shifting_weight,
    "picking_up": everyday.perform_picking_up,
}


class MotionLibrary(NamedTuple):
    """Motions by name, and the names of those that are possible only seated or only standing."""

    motions: Mapping[str, MotionFunction]
    seated_only: frozenset[str]
    standing_only: frozenset[str]

    def can_perform(self, actor: Actor, name: str) -> bool:
        """Return whether the actor's current posture allows a motion."""
        return name not in (self.seated_only if actor.seat_height is None else self.standing_only)


BASIC_LIBRARY = MotionLibrary(
    ACTIONS | GESTURES | EVERYDAY,
    seated_only=frozenset({"sitting", "stand_up"}),
    standing_only=frozenset(
        {"kick", "jump", "crouch", "sit_down"}
        | {"standing", "walking", "turning", "carrying", "picking_up"}
    ),
)


def perform(
    script: Iterable[str],
    seed: int = 0,
    fps: float = 30.0,
    seated: bool = False,
    library: MotionLibrary = BASIC_LIBRARY,
) -> Performance:
    """Generate the motions named in `script` in order, with short rests between them.

    The person sits down or stands up, with a label, where the next motion needs that.
    Raises `InputError` for a name that is not in `library`.
    """
    actor = _create_actor(seed, seated)
    for name in script:
        apply_motion(actor, name, library=library)
        actor.wait(actor.sample_uniform(0.6, 1.5))
    return actor.build_performance(fps)


def generate_random_performance(
    seconds: float,
    seed: int = 0,
    repertoire: Sequence[str] = (*ACTIONS, *EVERYDAY),
    fps: float = 30.0,
    seated: bool = False,
    library: MotionLibrary = BASIC_LIBRARY,
) -> Performance:
    """Generate at least `seconds` of random motions that the current posture allows.

    A name that is in `repertoire` several times is chosen more often.
    """
    actor = _create_actor(seed, seated)
    while actor.time < seconds:
        possible_names = [name for name in repertoire if library.can_perform(actor, name)]
        apply_motion(actor, actor.pick(*possible_names or repertoire), library=library)
        actor.wait(actor.sample_uniform(0.3, 1.5))
    return actor.build_performance(fps)


def apply_motion(
    actor: Actor, name: str, side: str | None = None, library: MotionLibrary = BASIC_LIBRARY
) -> None:
    """Schedule one motion, led by `side` or a random one. An unknown name raises `InputError`."""
    if name not in library.motions:
        raise InputError(
            f"there is no generated motion {name!r}; expected one of {', '.join(library.motions)}.",
            ErrorCode.UNKNOWN_ACTION,
        )
    side = side or actor.pick(*SIDES)
    if not library.can_perform(actor, name):
        ACTIONS["sit_down" if actor.seat_height is None else "stand_up"](actor, side)
        actor.wait(actor.sample_uniform(0.6, 1.5))
    library.motions[name](actor, side)


def _create_actor(seed: int, seated: bool) -> Actor:
    actor = Actor(np.random.default_rng(seed))
    if seated:
        apply_motion(actor, "sit_down")
        actor.reset_timeline()
    actor.wait(actor.sample_uniform(1.0, 1.5))
    return actor
