"""The fall rule for hulls: the chest drops far and fast, and the body stays down."""

from math import exp

import numpy as np

from actrec_ros.core.states import Detection, Posture
from actrec_ros.core.support.arrays import FloatArray

VETO_DURATION_S = 1.0  # how long a state's vetoes hold after it ends
VETOED_WHILE_DOWN = frozenset({"stand_up", "sit_down", "crouch", "jump", "kick", "punch"})

_LANDING_TOLERANCE = 0.25  # between the chest's height at landing and its last height
_DROP_DURATION_S = 1.1
_PLUNGE_DURATION_S = 0.4
_MIN_PLUNGE = 0.8
_IMMEDIATE_PLUNGE = 1.4
# Someone who lies down on purpose first gets low. From there, only a faster plunge is a fall.
_MIN_PRIOR_DESCENT = 0.7
_EXTRA_PLUNGE = 0.4
_MIN_LYING_S = 0.15
_MIN_DOWN_S = 0.5
_REPORT_DURATION_S = 3.0
_RECOVERY_S = 1.0
_POSTURE_DEBOUNCE_S = 0.25


class FallDetector:
    """Detects falls from one person's chest height. Lengths are in torsos.

    In a fall the chest drops by `min_drop` in about a second, and moves by `_MIN_PLUNGE` in the
    fastest 0.4 s of that. After a plunge of `_IMMEDIATE_PLUNGE`, the fall is reported without
    waiting for the person to stay down, as they may be about to leave the view.
    """

    def __init__(self, min_drop: float) -> None:
        self._min_drop = min_drop
        self._start_time = -np.inf
        self._detection_time = -np.inf
        self._last_down_time = -np.inf
        self._lying_since = np.inf
        self._log_odds = 0.0

    def update(
        self,
        times: FloatArray,
        heights: FloatArray,
        is_tipped: bool,
        is_lying: bool,
    ) -> Detection | None:
        """Return the fall for `_REPORT_DURATION_S` after it is detected, otherwise None.

        `heights` holds the chest's `(samples,)` heights at `times`, and is read only if `is_lying`.
        A fall ends once `is_tipped` has been false for `_RECOVERY_S`.
        """
        now = float(times[-1])
        self._lying_since = min(self._lying_since, now) if is_tipped and is_lying else np.inf
        if now - self._last_down_time < _RECOVERY_S:
            if is_tipped:
                self._last_down_time = now
        elif now - self._lying_since > _MIN_LYING_S and self._has_fallen(
            times, heights - heights[-1]
        ):
            self._detection_time = now
            self._last_down_time = now
        return self._get_active_detection(now)

    def _get_active_detection(self, now: float) -> Detection | None:
        has_recovered = now - self._last_down_time >= _RECOVERY_S
        if has_recovered or now - self._detection_time > _REPORT_DURATION_S:
            return None
        log_odds = self._log_odds + self._last_down_time - self._detection_time
        return Detection("fall", self._start_time, 1 / (1 + exp(-log_odds)))

    def _has_fallen(self, times: FloatArray, heights: FloatArray) -> bool:
        airborne_indices = np.flatnonzero(heights > _LANDING_TOLERANCE)
        if not len(airborne_indices):
            return False
        landing_time = times[airborne_indices[-1] + 1]
        self._start_time = float(max(landing_time - _DROP_DURATION_S, times[0]))
        drop = float(np.interp(self._start_time, times, heights))
        descents = np.interp(times - _PLUNGE_DURATION_S, times, heights) - heights
        plunge = descents[times > self._start_time].max(initial=0)
        min_plunge = _MIN_PLUNGE + _EXTRA_PLUNGE * (heights.max() - drop > _MIN_PRIOR_DESCENT)
        margin = min(drop - self._min_drop, 2 * (plunge - min_plunge))
        self._log_odds = min(0.5 + 3 * margin, 3.5)
        has_stayed_down = times[-1] - landing_time >= _MIN_DOWN_S
        return bool(margin > 0 and (plunge > _IMMEDIATE_PLUNGE or has_stayed_down))


class PostureDebouncer:
    """Accepts the first posture at once, and a change once it has lasted `_POSTURE_DEBOUNCE_S`."""

    def __init__(self) -> None:
        self.posture = Posture.UNKNOWN
        self._candidate = Posture.UNKNOWN
        self._candidate_since = -np.inf

    def update(self, time: float, posture: Posture) -> Posture:
        """Return the posture to report, given the `posture` that is measured at `time`."""
        if posture != self._candidate:
            self._candidate = posture
            self._candidate_since = time
        if self.posture == Posture.UNKNOWN or time - self._candidate_since >= _POSTURE_DEBOUNCE_S:
            self.posture = posture
        return self.posture
