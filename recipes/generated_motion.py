"""Generated people for the shipped models: what they do, and how often."""

from actrec_ros.core.events import IGNORE
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.simulation.falls import FALLS, LYING_DOWN, generate_descent
from corpora.labelled_motion import LabelledMotion
from recipes.motion import library

FIRST_SEED = 100_000  # above those of every test and benchmark
# An arm that is held out in these may fairly be called pointing.
_AMBIGUOUS = ("pointing", "showing", "signalling_stop")
_EVERYDAY = tuple(name for name in library.EVERYDAY if name not in _AMBIGUOUS)
ACTING = (
    *library.ACTIONS,
    *library.STYLES,
    *("boxing", "jab", "lunge_punch", "hard_kick", "bound", "hop", "squat", "kick", "jump"),
    *("take_a_seat", "leave_the_seat", "sit_down", "stand_up", "resting_arms", "walking"),
    *("beckon", "wide_beckon", "clap", "single_clap", "on_the_way", "turning", "standing"),
)
IDLING = tuple(
    name
    for name in (
        *_EVERYDAY,
        *library.CHORES,
        *library.DISTRACTORS,
        *library.PLAY,
        *library.FOOTWORK,
        *("hand_to_head", "fetching", "writing_on_a_board", "drawing", "throwing", "picking_up"),
    )
    if name not in _AMBIGUOUS
)
SITTING = ("sitting", "shifting_in_the_seat", "resting_arms")


def generate_person(seed: int, repertoire: tuple[str, ...], seconds: float = 25) -> LabelledMotion:
    """Return a random performance of `repertoire`; a quarter of the people start seated."""
    is_seated = seed % 4 == 0 or repertoire == SITTING
    performance = library.generate_random_performance(seconds, seed, repertoire, seated=is_seated)
    return LabelledMotion.from_performance(performance, f"generated {seed}")


def generate_descending_person(seed: int) -> LabelledMotion:
    """Return someone who falls or lies down, and may get up again."""
    kinds = [*FALLS, *LYING_DOWN]
    performance = generate_descent(kinds[seed % len(kinds)], seed, get_up=seed % 3 > 0)
    item = LabelledMotion.from_performance(performance, f"generated {seed}")
    uncertain = [
        LabelInterval("crouch", interval.start, interval.end + 1)
        for interval in item.intervals
        if interval.action == "lie_down"
    ]
    intervals = tuple(interval for interval in item.intervals if interval.action != IGNORE)
    return LabelledMotion(item.motion, intervals, item.name, item.subject, tuple(uncertain))
