"""Detects one person's hand signals."""

from dataclasses import dataclass
from math import inf

import numpy as np

from actrec_ros.core.events import POINT, STOP, Side
from actrec_ros.core.states import Detection
from actrec_ros.core.support.arrays import BoolArray, FloatArray
from actrec_ros.core.tracks import Track
from actrec_ros.models.hand_model import load_hand_model
from actrec_ros.skeleton.hands.features import SIGNALS, describe_samples, describe_windows
from actrec_ros.skeleton.hands.sampling import sample_hands
from actrec_ros.skeleton.states.poses import BodyPose

# What the body network may take a signalling arm for.
_ARM_ACTIONS = frozenset({*SIGNALS[1:], "punch", "clap"})
_WAVE = "wave_hands"
_RAISE_HAND = "raise_hand"
_SIDES = (Side.LEFT, Side.RIGHT)
_HAND_TIMEOUT_S = 0.5
_SMOOTHING_S = 0.1  # of the probabilities
_START_PROBABILITY = 0.7
_HOLD_PROBABILITY = 0.2
_EXCLUSION_PROBABILITY = 0.5
_RELEASE_S = 0.7
# A hand often rests in the air after a gesture, where it looks like one of these signals. Such a
# signal counts only once it has lasted `_MAX_FOLLOW_THROUGH_S`.
_FOLLOW_THROUGHS = {
    _WAVE: frozenset({STOP, _RAISE_HAND, POINT}),
    "beckon": frozenset({STOP, "thumbs_up", POINT}),
    _RAISE_HAND: frozenset({STOP, POINT}),
    STOP: frozenset({_RAISE_HAND}),
}
_MAX_FOLLOW_THROUGH_GAP_S = 1.5
_MAX_FOLLOW_THROUGH_S = 0.9
_NO_ACTIONS: frozenset[str] = frozenset()


@dataclass
class _ActiveSignal:
    detection: Detection
    last_time: float


class HandSignalDetector:
    """Runs the hand model at each tick while a hand is read, and turns its output into signals.

    Attributes:
        excluded_actions: The arm actions that the hands contradict at the last update.
    """

    def __init__(self, is_2d: bool) -> None:
        self._is_2d = is_2d
        self._time = -inf
        self._probabilities: FloatArray = np.zeros((2, len(SIGNALS)))
        self._onset_times = np.full(len(SIGNALS), inf)
        self._active: _ActiveSignal | None = None
        self._gesture_times: dict[str, float] = {}  # when each was last in progress
        self._overruled_actions = _NO_ACTIONS
        self.excluded_actions = _NO_ACTIONS

    def update(
        self, track: Track, pose: BodyPose, body_actions: frozenset[str]
    ) -> Detection | None:
        """Return the signal in progress at the end of `track`, where `pose` is.

        `body_actions` are those that the body network reports at this time.
        """
        time = pose.time
        previous_time = self._time
        self._time = time
        if body_actions or self._overruled_actions:
            self._record_body_gestures(body_actions, time, previous_time)
        recent = track.rows[track.times.searchsorted(time - _HAND_TIMEOUT_S) :]
        if not (self._active or recent["hand_confidence"].any() or recent["hand_shape"].any()):
            self._probabilities[:] = 0
            self._onset_times[:] = inf
            self.excluded_actions = _NO_ACTIONS
            return None
        is_read = (recent["hand_confidence"] + recent["hand_shape"]).any(axis=0)
        weight = 1 - np.exp(-min(time - previous_time, 2 * _SMOOTHING_S) / _SMOOTHING_S)
        self._probabilities += weight * (self._predict(track, pose, is_read) - self._probabilities)
        return self._decode(time)

    def _record_body_gestures(
        self, actions: frozenset[str], time: float, previous_time: float
    ) -> None:
        """Record the body network's `actions`, unless the hands excluded them at their start."""
        published = {
            action for action in actions if self._gesture_times.get(action) == previous_time
        }
        self._overruled_actions = (
            actions & (self._overruled_actions | self.excluded_actions)
        ) - published
        self._gesture_times.update(dict.fromkeys(actions - self._overruled_actions, time))

    def _predict(self, track: Track, pose: BodyPose, is_read: BoolArray) -> FloatArray:
        """Return the `(2, SIGNALS)` probabilities; 0 for a hand that is not read."""
        probabilities = np.zeros_like(self._probabilities)
        if is_read.any():
            model = load_hand_model()
            hands, arms, shapes = sample_hands(track, pose, self._is_2d)
            samples = describe_samples(hands[is_read], arms[is_read], shapes[is_read], model.shapes)
            probabilities[is_read] = model.signals.predict(describe_windows(samples))
        return probabilities

    def _decode(self, time: float) -> Detection | None:
        probabilities = self._probabilities.max(axis=0)
        probabilities[0] = 0
        is_likely = probabilities > _HOLD_PROBABILITY
        self._onset_times = np.where(is_likely, np.minimum(self._onset_times, time), inf)
        if self._active:
            if is_likely[SIGNALS.index(self._active.detection.action)]:
                self._active.last_time = time
                self._gesture_times[self._active.detection.action] = time
            elif time - self._active.last_time > _RELEASE_S:
                self._active = None
        index = int(probabilities.argmax())
        action = SIGNALS[index]
        if probabilities[index] > _START_PROBABILITY and self._can_start(action, time):
            self._active = _ActiveSignal(self._make_detection(index), time)
        if self._active:
            self.excluded_actions = _ARM_ACTIONS - {self._active.detection.action, _WAVE}
        elif probabilities[index] > _EXCLUSION_PROBABILITY:
            self.excluded_actions = _ARM_ACTIONS - {action, _WAVE}
        else:
            self.excluded_actions = _NO_ACTIONS
        return self._active.detection if self._active else None

    def _can_start(self, action: str, time: float) -> bool:
        if self._active and (
            action == self._active.detection.action or self._active.last_time == time
        ):
            return False
        onset_time = self._onset_times[SIGNALS.index(action)]
        return time - onset_time >= _MAX_FOLLOW_THROUGH_S or not any(
            action in _FOLLOW_THROUGHS.get(gesture, ())
            and onset_time - last_time < _MAX_FOLLOW_THROUGH_GAP_S
            for gesture, last_time in self._gesture_times.items()
        )

    def _make_detection(self, index: int) -> Detection:
        probabilities = self._probabilities[:, index]
        is_both = probabilities.min() > _HOLD_PROBABILITY and SIGNALS[index] != POINT
        side = Side.BOTH if is_both else _SIDES[probabilities.argmax()]
        confidence = float(probabilities.max())
        return Detection(
            SIGNALS[index], float(self._onset_times[index]), confidence, side, score=confidence
        )
