"""All generated motion: the package's, and the styles and distractors for training.

The functions are those of `actrec_ros.simulation.motion_generator`, over `FULL_LIBRARY`.
"""

from functools import partial

from actrec_ros.simulation import everyday, motion_generator
from actrec_ros.simulation.actor import Actor
from actrec_ros.simulation.motion_generator import BASIC_LIBRARY, MotionFunction, MotionLibrary
from recipes.motion import chores, distractors, footwork, gesture_styles, styles

ACTIONS = motion_generator.ACTIONS
GESTURES = motion_generator.GESTURES
EVERYDAY = motion_generator.EVERYDAY
DISTRACTORS: dict[str, MotionFunction] = {
    "jogging": distractors.perform_jogging,
    "swinging_across": distractors.perform_swinging_across,
    "tracing": distractors.perform_tracing,
    "hands_to_head": distractors.perform_hands_to_head,
    "stepping_aside": distractors.perform_stepping_aside,
    "dipping": distractors.perform_dipping,
}
GESTURE_STYLES: dict[str, MotionFunction] = {
    "wide_beckon": gesture_styles.perform_wide_beckon,
    "single_clap": gesture_styles.perform_single_clap,
}
# Further styles of the actions.
STYLES: dict[str, MotionFunction] = {
    "casual_wave": gesture_styles.perform_casual_wave,
    "kick_aside": styles.perform_kick_aside,
    "kick_stepping": styles.perform_kick_stepping,
    "hard_kick": styles.perform_hard_kick,
    "boxing": styles.perform_boxing,
    "jab": styles.perform_jab,
    "duck": styles.perform_duck,
    "lunge_punch": styles.perform_lunge_punch,
    "hop": styles.perform_hop,
    "bound": styles.perform_bound,
    "squat": styles.perform_squat,
    "take_a_seat": styles.perform_taking_a_seat,
    "leave_the_seat": styles.perform_leaving_the_seat,
}
# More `idle` motion: hands at home and in shops, sport and play, and legs.
CHORES: dict[str, MotionFunction] = {
    "hand_to_head": chores.perform_hand_to_head,
    "eating": chores.perform_eating,
    "fetching": chores.perform_fetching,
    "working": chores.perform_working,
    "writing_on_a_board": chores.perform_writing_on_a_board,
    "working_overhead": chores.perform_working_overhead,
    "fiddling": chores.perform_fiddling,
    "shaking_hands": chores.perform_shaking_hands,
    "showing": chores.perform_showing,
    "rummaging": chores.perform_rummaging,
    "resting_arms": chores.perform_resting_arms,
    "bowing": chores.perform_bowing,
}
PLAY: dict[str, MotionFunction] = {
    "drawing": distractors.perform_drawing,
    "swiping": distractors.perform_swiping,
    "throwing": distractors.perform_throwing,
    "lobbing": distractors.perform_lobbing,
    "stretching": distractors.perform_stretching,
    "pushing": distractors.perform_pushing,
    "crossing_forearms": distractors.perform_crossing_forearms,
    "signalling_stop": distractors.perform_signalling_stop,
    "catching": distractors.perform_catching,
    "knocking": distractors.perform_knocking,
    "embracing": distractors.perform_embracing,
    "exercising": distractors.perform_exercising,
}
FOOTWORK: dict[str, MotionFunction] = {
    "shuffling": footwork.perform_shuffling,
    "staggering": footwork.perform_staggering,
    "lifting_a_foot": footwork.perform_lifting_a_foot,
    "lunging": footwork.perform_lunging,
    "stooping": footwork.perform_stooping,
    "bobbing": footwork.perform_bobbing,
    "striding": footwork.perform_striding,
    "shifting_in_the_seat": footwork.perform_shifting_in_the_seat,
}


def _perform_gesture_while_walking(actor: Actor, side: str) -> None:
    start = actor.time
    everyday.perform_walking(actor, side, swinging_sides=())
    end = actor.time
    actor.time = start + actor.sample_uniform(0, 1)
    name = actor.pick("casual_wave", "raise_hand", "beckon", "hand_to_head", "fiddling", "talking")
    FULL_LIBRARY.motions[name](actor, side)
    actor.time = max(actor.time, end)


_SEATED_ONLY = frozenset({"leave_the_seat", "shifting_in_the_seat"})
FULL_LIBRARY = MotionLibrary(
    {**BASIC_LIBRARY.motions, "on_the_way": _perform_gesture_while_walking}
    | (STYLES | GESTURE_STYLES | DISTRACTORS | CHORES | PLAY | FOOTWORK),
    seated_only=BASIC_LIBRARY.seated_only | _SEATED_ONLY,
    standing_only=BASIC_LIBRARY.standing_only
    | {"kick_aside", "kick_stepping", "hard_kick", "lunge_punch", "hop", "bound", "squat", "duck"}
    | {"take_a_seat", "jogging", "stepping_aside", "dipping", "on_the_way"}
    | (FOOTWORK.keys() - _SEATED_ONLY),
)

perform = partial(motion_generator.perform, library=FULL_LIBRARY)
generate_random_performance = partial(
    motion_generator.generate_random_performance, library=FULL_LIBRARY
)
apply_motion = partial(motion_generator.apply_motion, library=FULL_LIBRARY)
