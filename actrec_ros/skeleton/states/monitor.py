"""The skeleton methods' `Monitor`."""

from actrec_ros.core.events import FALL, POINT
from actrec_ros.core.states import NO_CUES, Cues, Measurement, Posture
from actrec_ros.core.tracks import Track
from actrec_ros.models.fall_detector import VETOED_WHILE_DOWN, PostureDebouncer
from actrec_ros.skeleton.hands.signals import HandSignalDetector
from actrec_ros.skeleton.states.attention import AttentionEstimator
from actrec_ros.skeleton.states.floor import FloorEstimator
from actrec_ros.skeleton.states.legacy_vetoes import LegacyVetoes
from actrec_ros.skeleton.states.poses import BodyPose, PoseHistory
from actrec_ros.skeleton.states.rays import compute_ray
from actrec_ros.skeleton.states.walking import GaitEstimator


class SkeletonMonitor:
    """Adds geometry and hand signals to the network's outputs for one person."""

    def __init__(self, dimensions: int) -> None:
        self._is_2d = dimensions == 2
        self._poses = PoseHistory()
        self._gait = GaitEstimator(self._is_2d)
        self._attention = AttentionEstimator(self._is_2d)
        self._hands = HandSignalDetector(self._is_2d)
        self._floor = FloorEstimator()
        self._debouncer = PostureDebouncer()
        self._vetoes = LegacyVetoes(self._is_2d)

    def update(self, track: Track, cues: Cues = NO_CUES) -> Measurement:
        """Return the state at the end of `track`, which holds the last few seconds."""
        if (pose := self._poses.add(track)) is None:
            self._attention.update_unseen(float(track.times[-1]))
            return Measurement(
                cues.posture,
                vetoed=VETOED_WHILE_DOWN if cues.needs_vetoes else frozenset(),
                attending=self._attention.attending,
                attending_since=self._attention.attending_since,
            )
        self._gait.update(self._poses)
        self._attention.update(pose)
        posture = self._complete_posture(pose, cues.posture)
        is_down = posture == Posture.LYING or FALL in cues.actions
        vetoed: frozenset[str] = frozenset()
        if cues.needs_vetoes:
            vetoed = self._vetoes.update(self._poses, posture, cues.actions)
        hand_signal = self._hands.update(track, pose, cues.actions)
        finger_side = hand_signal.side if hand_signal and hand_signal.action == POINT else None
        ray = None
        if (side := finger_side or cues.pointing_side) is not None:
            floor_point = self._floor.get_floor_point(pose)
            ray = compute_ray(pose, track, side, self._is_2d, floor_point, finger_side is not None)
        return Measurement(
            posture=posture,
            walking=self._gait.is_walking and posture == Posture.STANDING,
            speed=self._gait.speed,
            facing=None if is_down else self._attention.facing,
            pointing=ray,
            vetoed=vetoed,
            attending=self._attention.attending,
            attending_since=self._attention.attending_since,
            head_yaw=self._attention.head_yaw,
            hand_signal=hand_signal,
            excluded_by_hand=self._hands.excluded_actions,
        )

    def _complete_posture(self, pose: BodyPose, posture: Posture) -> Posture:
        """Return the network's `posture`, or if that is unknown in 3D, the one from the height."""
        if self._is_2d:
            return posture
        completed = self._floor.update(pose, posture, self._gait.is_walking)
        debounced = self._debouncer.update(pose.time, completed)
        return debounced if posture == Posture.UNKNOWN else posture
