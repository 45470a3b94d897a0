"""The effects of keeping a take or a correction: what is learnt, and the cost to known actions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from actrec_ros.core.events import FALL, IDLE, Side
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.support.parallel import limit_blas_threads
from actrec_ros.models.model import Model
from actrec_ros.models.training_summary import format_false_rate
from actrec_ros.runtime.registry import create_features
from actrec_ros.teaching.corrections import Correction
from actrec_ros.teaching.replays import replay_with_copies

_MIN_COLLIDING_FRACTION = 0.15  # of the new examples and their augmented copies
_MIN_REPORTED_LOSS = 0.1  # of a known action's events
_MIN_REPORTED_FALL_LOSS = 0.02
_MIN_REFUSED_FALL_LOSS = 0.35  # a correction with less is kept, with a warning
_MIN_PROTOTYPE_COUNT = 10  # of a class, to estimate its loss from


class Collision(NamedTuple):
    """A known action, the `fraction` of new examples that raised it, and its `lost` fraction."""

    action: str
    fraction: float
    lost: float


class Loss(NamedTuple):
    """The estimated `fraction` of a known action's true events that a change suppresses."""

    action: str
    fraction: float

    def format_warning(self) -> str:
        """Return the loss as a sentence."""
        if self.action == FALL:
            return "This motion resembles a true fall: learning it may cost true events of 'fall'."
        return (
            f"This motion resembles a true {self.action!r}: learning it costs about "
            f"{self.fraction:.0%} of the true events of {self.action!r}."
        )


@dataclass(frozen=True)
class Review:
    """The effect of one action's examples.

    Attributes:
        side: Unknown unless one side of the body alone is learnt.
        overriding: The actions whose detectors take precedence over any taught action.
        false_per_hour: The action's rate on the bank of everyday motion, if it was measured.
    """

    action: str
    repetitions: int
    side: Side = Side.UNKNOWN
    either_hand: bool = False
    collisions: tuple[Collision, ...] = ()
    overriding: tuple[str, ...] = ()
    false_per_hour: float | None = None

    def describe_take(self) -> str:
        """Return what the take holds, as text."""
        return f"Saw {self._format_count()} of {self.action!r}.{self._format_rate()}"

    def describe_result(self) -> str:
        """Return what was learnt, as text."""
        detail = ""
        if self.either_hand:
            detail = ", with either hand"
        elif self.side in (Side.LEFT, Side.RIGHT):
            side = self.side.name.lower()
            detail = f", with the {side} hand or foot only; --either-hand learns both"
        return f"Learnt {self.action!r} from {self._format_count()}{detail}.{self._format_rate()}"

    def format_warnings(self) -> list[str]:
        """Return a warning for each collision."""
        return [self._format_collision(collision) for collision in self.collisions]

    def _format_collision(self, collision: Collision) -> str:
        other = collision.action
        if self.action == IDLE:
            return Loss(other, collision.lost).format_warning()
        text = f"{self.action!r} is confusable with {other!r}."
        if collision.fraction:
            text += f" {collision.fraction:.0%} of the examples looked like {other!r}."
        if other in self.overriding:
            return f"{text} {other!r} is measured, so it wins until it is forgotten."
        return f"{text} Keeping it costs about {collision.lost:.0%} of the events of {other!r}."

    def _format_count(self) -> str:
        return "1 example" if self.repetitions == 1 else f"{self.repetitions} examples"

    def _format_rate(self) -> str:
        rate = self.false_per_hour
        return "" if rate is None else f" {format_false_rate(self.action, rate)}"


@dataclass(frozen=True)
class CorrectionReview:
    """The effect of some corrections, which are not kept if they are very like true falls."""

    corrections: tuple[Correction, ...]
    losses: tuple[Loss, ...]
    is_kept: bool

    @property
    def correction_ids(self) -> tuple[str, ...]:
        """The ids by which the corrections can be undone; none unless they were kept."""
        return tuple(item.correction_id for item in self.corrections if self.is_kept)

    def describe_result(self) -> str:
        """Return what was done, as text."""
        if not self.is_kept:
            return (
                "Nothing was kept, as rejecting these 'fall' events would suppress true falls. "
                "Leave them out, or repeat the request with force."
            )
        if len(self.corrections) == 1:
            return f"Kept the correction {self.correction_ids[0]}."
        return f"Kept {len(self.corrections)} corrections."

    def format_warnings(self) -> list[str]:
        """Return a warning for each action that loses true events."""
        return [loss.format_warning() for loss in self.losses]


def review_corrections(
    before: Model, after: Model, corrections: Sequence[Correction], force: bool
) -> CorrectionReview:
    """Compare the models without and with `corrections`."""
    losses = list_lost_actions(before, after)
    is_kept = force or dict(losses).get(FALL, 0.0) < _MIN_REFUSED_FALL_LOSS
    return CorrectionReview(tuple(corrections), tuple(losses), is_kept)


@limit_blas_threads()
def review_examples(
    before: Model, after: Model, tracks: Sequence[LabelledTrack], action: str, either_hand: bool
) -> Review:
    """Compare the models without and with the examples of `action` in `tracks`."""
    examples = [
        (labelled, interval)
        for labelled in tracks
        for interval in labelled.intervals
        if interval.action == action
    ]
    losses = dict(list_lost_actions(before, after, action))
    if action == IDLE:
        collisions = [Collision(name, 0.0, fraction) for name, fraction in losses.items()]
        return Review(action, len(examples), collisions=tuple(collisions))
    features = create_features(after)
    sides = Counter(
        features.detect_side(labelled.track, interval.start, interval.end)
        for labelled, interval in examples
    )
    side = Side.UNKNOWN if sides[Side.LEFT] and sides[Side.RIGHT] else sides.most_common(1)[0][0]
    fractions = _measure_collisions(before, tracks, action)
    all_losses = _estimate_losses(before, after, action)
    collisions = [
        Collision(name, fractions.get(name, 0.0), all_losses.get(name, 0.0))
        for name in {*fractions, *losses} - {action, IDLE}
    ]
    collisions.sort(key=lambda item: (-item.fraction, -item.lost, item.action))
    return Review(
        action,
        len(examples),
        side,
        either_hand,
        tuple(collisions),
        after.detectors if after.defers_to_detectors else (),
        after.trained_on.get("false_per_hour", {}).get(action),
    )


def _measure_collisions(
    model: Model, tracks: Sequence[LabelledTrack], action: str
) -> dict[str, float]:
    """Return the fraction of the examples of `action` for which `model` reports each action.

    It is the fraction of the examples themselves, or of their augmented copies if that is higher.
    """
    tracks = [
        labelled
        for labelled in tracks
        if any(item.action == action and not item.predicted for item in labelled.intervals)
    ]
    totals: Counter[bool] = Counter()
    counts: Counter[tuple[str, bool]] = Counter()
    for replay in replay_with_copies(model, tracks, np.random.default_rng(0)):
        for interval in replay.labelled.intervals:
            if interval.action == action:
                totals[replay.is_original] += 1
                reported = {event.action for event in replay.events if event.is_within(interval)}
                counts.update((name, replay.is_original) for name in reported)
    fractions: dict[str, float] = {}
    for (name, is_original), count in counts.items():
        fraction = count / totals[is_original]
        if is_original or fraction >= _MIN_COLLIDING_FRACTION:
            fractions[name] = max(fraction, fractions.get(name, 0.0))
    return fractions


def list_lost_actions(before: Model, after: Model, cause: str = IDLE) -> list[Loss]:
    """Return the actions that lose enough true events to report; see `_estimate_losses`."""
    return [
        Loss(action, fraction)
        for action, fraction in sorted(_estimate_losses(before, after, cause).items())
        if fraction >= (_MIN_REPORTED_FALL_LOSS if action == FALL else _MIN_REPORTED_LOSS)
    ]


def _estimate_losses(before: Model, after: Model, cause: str) -> dict[str, float]:
    """Return the fraction of each known action's true events that `after` loses.

    A class loses its prototypes that the class `cause` takes, or, for `idle`, that score too low.
    """
    old_costs = before.verifier.get_costs() if before.verifier else {}
    new_costs = after.verifier.get_costs() if after.verifier else {}
    losses = {name: max(cost - old_costs.get(name, 0.0), 0.0) for name, cost in new_costs.items()}
    if losses.get(FALL):  # the total, so that small losses cannot add up unreported
        losses[FALL] = new_costs[FALL]
    # The descriptors differ if the hands have just become part of them.
    is_comparable = bool(before.classifiers) and before.selection.keys() == after.selection.keys()
    if not (is_comparable and after.classifiers and cause in (*after.classes, IDLE)):
        return losses
    prototypes = before.classifiers[0].get_prototypes().astype(np.float32)
    old_scores = before.classifiers[0].decision_function(prototypes)
    new_scores = after.classifiers[0].decision_function(prototypes)
    for column, name in enumerate(before.classes):
        is_member = old_scores[:, column] >= before.threshold
        if name in after.classes and name != IDLE and is_member.sum() >= _MIN_PROTOTYPE_COUNT:
            scores = new_scores[is_member]
            if cause == IDLE:
                # Half the threshold, as prototypes near it change sides with any refit.
                is_lost = scores[:, after.classes.index(name)] < after.threshold / 2
            else:
                is_lost = scores.argmax(axis=1) == after.classes.index(cause)
            losses[name] = max(float(is_lost.mean()), losses.get(name, 0.0))
    return losses
