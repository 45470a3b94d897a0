"""The actions that a body's state rules out, for stored window classifiers that rely on that.

Models that were built on the shipped window classifier give false events without these vetoes.
"""

from collections import deque
from math import acos, asin, cos, inf, isnan, radians, sin

from actrec_ros.core.events import FALL, POINT
from actrec_ros.core.states import Posture
from actrec_ros.models.fall_detector import VETO_DURATION_S, VETOED_WHILE_DOWN, PostureDebouncer
from actrec_ros.skeleton.body import ELBOW, SHOULDER, WRIST, compute_offset
from actrec_ros.skeleton.states.legacy_posture import classify_posture
from actrec_ros.skeleton.states.poses import BodyPose, PoseHistory
from actrec_ros.skeleton.vectors import compute_height_above, dot, norm, normalize

_MAX_STAND_UP_S = 4.0
_MIN_CROUCH_DEPTH = 0.43  # of the hips, in torsos
_VETOED_AFTER_POINTING = frozenset({"punch", "raise_hand"})

# An arm that has stopped where it may point. Its extension is 1 if it is straight.
_MIN_PAUSE_S = 0.15
_STILL_COSINE = cos(radians(8.5))
_MIN_RISE = sin(radians(-20))
_MAX_RISE = sin(radians(42))
_MAX_RISE_2D = sin(radians(32))  # an arm that reaches away looks steeper than it is
_MIN_STRAIGHT_EXTENSION = 0.88
_MIN_BENT_EXTENSION = 0.68
_MAX_FOREARM_ELEVATION = radians(37)


class LegacyVetoes:
    """Finds one person's vetoes."""

    def __init__(self, is_2d: bool) -> None:
        self._is_2d = is_2d
        self._debouncer = PostureDebouncer()
        self._last_down_time = -inf
        self._last_pointing_time = -inf
        self._standing_since = inf
        self._hip_heights: deque[float] = deque(maxlen=30)

    def update(
        self, poses: PoseHistory, fallback_posture: Posture, actions: frozenset[str]
    ) -> frozenset[str]:
        """Return the vetoes at the last of `poses`, given the network's `actions` in progress."""
        pose = poses[-1]
        posture = classify_posture(pose, self._is_2d) or fallback_posture
        posture = self._debouncer.update(pose.time, posture)
        is_standing = posture == Posture.STANDING
        self._standing_since = min(self._standing_since, pose.time) if is_standing else inf
        if posture == Posture.LYING or FALL in actions:
            self._last_down_time = pose.time
        if POINT in actions:
            self._last_pointing_time = pose.time
        self._hip_heights.append(dot(pose.hips, pose.up))

        vetoed: frozenset[str] = frozenset()
        if pose.time - self._last_down_time < VETO_DURATION_S:
            vetoed |= VETOED_WHILE_DOWN
        if pose.time - self._last_pointing_time < VETO_DURATION_S:
            vetoed |= _VETOED_AFTER_POINTING
        earlier = poses.get_earlier(_MIN_PAUSE_S)
        if any(self._is_held_out(pose, earlier, side) for side in (0, 1)):
            vetoed |= {"raise_hand"}
        hip_range = max(self._hip_heights) - min(self._hip_heights)
        if not self._is_2d and hip_range < _MIN_CROUCH_DEPTH * pose.torso_length:
            vetoed |= {"crouch"}
        descent = compute_height_above(poses.get_earlier(1.5).chest, pose.chest, pose.up)
        is_descending = not is_standing and descent > 0.3 * pose.torso_length
        # In an image from above, someone who sits can look as if they stand.
        has_stood = not self._is_2d and pose.time - self._standing_since > _MAX_STAND_UP_S
        return vetoed | {"stand_up"} if is_descending or has_stood else vetoed

    def _is_held_out(self, pose: BodyPose, earlier: BodyPose, side: int) -> bool:
        arm = compute_offset(pose.body, 0, SHOULDER + side, WRIST + side)
        rise = dot(normalize(arm), pose.up)
        if not _MIN_RISE < rise < (_MAX_RISE_2D if self._is_2d else _MAX_RISE):
            return False
        earlier_arm = compute_offset(earlier.body, 0, SHOULDER + side, WRIST + side)
        length = norm(compute_offset(pose.body, 0, SHOULDER + side, ELBOW + side))
        length += norm(compute_offset(pose.body, 0, ELBOW + side, WRIST + side))
        extension = 1.0 if isnan(length) else min(norm(arm) / length, 1.0)
        is_level = asin(rise) + acos(extension) < _MAX_FOREARM_ELEVATION
        min_extension = _MIN_BENT_EXTENSION if is_level else _MIN_STRAIGHT_EXTENSION
        is_still = dot(normalize(arm), normalize(earlier_arm)) > _STILL_COSINE
        return is_still and extension > min_extension
