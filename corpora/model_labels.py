"""Labels for unlabelled 3D motion, inferred from its geometry and its recording's description.

The labels are model-labelled. They rely on clean joints and on later frames, so they can teach a
causal network that sees noisy or 2D copies. Motion is in metres with +Z up.
"""

import re
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d, uniform_filter1d

from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import BoolArray, FloatArray, IntArray
from actrec_ros.skeleton.frames import Motion
from actrec_ros.skeleton.joints import SIDES
from corpora.corpus import CorpusRecording, Split, read_corpus
from corpora.labelled_motion import LabelledMotion

AMBIGUOUS_POSTURE = -1
# Performances, in which any gesture may be meant, whether or not the description names it.
_EXPRESSIVE = (
    r"danc|salsa|charl|lindy|nursery|human subject|pantomime|signal|traffic|directions|vignette"
    r"|acrobat|flip|cartwheel|martial|tai chi|yoga|range.?of.?motion|calibration|mickey|jackson"
    r"|actor everyday.*(happy|upset|angry|scared|excited|flex|crying|wav)|high.?five|peek|story"
    r"|teaching|various activities|unknown.*indian|^unknown \[(?!walk)|superhero|swat|avoid.*attack"
    r"|shoulder (abd|flex|forward)|arm extensions|elbow flexion|side tap|block|sword|gun|elated|joy"
)
_MIN_POSTURE_DURATIONS_S = {
    Posture.STANDING: 0.2,
    Posture.SITTING: 0.6,
    Posture.CROUCHING: 0.15,
    Posture.LYING: 0.3,
}
_DESCRIBED_ACTIONS = {
    "wave_hands": r"\bwav(e|ing)\b|jumping jacks",
    "clap": r"clap",
    "punch": r"punch|boxing|strike|oiduki",
    "kick": r"kick|geri\b",
    "jump": r"jump|hop|leap|skip",
    "point": r"point",
}


class _Kinematics:
    """Smoothed joints of one motion; paired joints are `(frames, 2, 3)`."""

    def __init__(self, motion: Motion) -> None:
        self.times = motion.times
        self.rate_hz = (len(self.times) - 1) / np.ptp(self.times)
        self._joints = motion.joints
        self._points = gaussian_filter1d(motion.points, self.rate_hz / 30, axis=0, mode="nearest")
        self.shoulders = self._get_pair("shoulder")
        self.elbows = self._get_pair("elbow")
        self.wrists = self._get_pair("wrist")
        self.hips = self._get_pair("hip")
        self.knees = self._get_pair("knee")
        self.ankles = self._get_pair("ankle")
        self.arm_length = _measure_limb(self.shoulders, self.elbows, self.wrists)
        self.leg_length = _measure_limb(self.hips, self.knees, self.ankles)
        self.trunk_tilt_deg = _measure_tilt((self.shoulders - self.hips).mean(axis=1))
        supports = np.concatenate([self.hips, self.knees, self.ankles], axis=1)
        self.support_height = supports[..., 2].min(axis=1)
        self.hip_height = (self.hips[..., 2].mean(axis=1) - self.support_height) / self.leg_length

    def count_frames(self, seconds: float) -> int:
        return max(round(seconds * self.rate_hz), 1)

    def differentiate(self, values: FloatArray) -> FloatArray:
        return np.gradient(values, axis=0) * self.rate_hz

    def _get_pair(self, joint: str) -> FloatArray:
        return self._points[:, [self._joints.index(f"{side}_{joint}") for side in SIDES]]


def _measure_limb(roots: FloatArray, middles: FloatArray, ends: FloatArray) -> float:
    lengths = np.linalg.norm(middles - roots, axis=2) + np.linalg.norm(ends - middles, axis=2)
    return float(np.nanmedian(lengths))


def _measure_tilt(vectors: FloatArray) -> FloatArray:
    """Return the angle from straight up, in degrees."""
    return np.degrees(np.arctan2(np.linalg.norm(vectors[..., :2], axis=-1), vectors[..., 2]))


def find_runs(mask: BoolArray) -> IntArray:
    """Return `(runs, 2)`: the first index of each run of true values, and the index after it."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def label_postures(motion: Motion) -> IntArray:
    """Return each frame's `Posture`, or `AMBIGUOUS_POSTURE`."""
    return _label_postures(_Kinematics(motion))


def _label_postures(body: _Kinematics) -> IntArray:
    chest = body.shoulders.mean(axis=1)
    pelvis = body.hips.mean(axis=1)
    feet = body.ankles.mean(axis=1)
    chest_height = (chest[:, 2] - body.support_height) / body.leg_length
    thigh_tilts = _measure_tilt(body.hips - body.knees)
    across = (body.hips[:, 0] - body.hips[:, 1])[:, :2]
    forward = across[:, ::-1] * (1, -1) / (np.linalg.norm(across, axis=1, keepdims=True) + 1e-9)
    center_of_mass = 0.6 * pelvis + 0.4 * chest
    feet_ahead = ((feet - center_of_mass)[:, :2] * forward).sum(axis=1) / body.leg_length
    stride = np.linalg.norm(body.ankles[:, 0] - body.ankles[:, 1], axis=1) / body.leg_length

    postures = np.full(len(chest), AMBIGUOUS_POSTURE, np.int8)
    is_low = body.hip_height < 0.66
    is_upright = body.trunk_tilt_deg < 60
    postures[(body.hip_height > 0.8) & (thigh_tilts.min(axis=1) < 38)] = Posture.STANDING
    postures[is_low & (body.hip_height > 0.1) & (feet_ahead < 0.13) & (stride < 0.8)] = (
        Posture.CROUCHING
    )
    is_on_seat = (thigh_tilts.min(axis=1) > 55) & (feet_ahead > 0.22)
    postures[is_upright & (is_on_seat | (body.hip_height < 0.08))] = Posture.SITTING
    is_level = (body.trunk_tilt_deg > 55) & (body.hip_height < 0.45) & (chest_height < 0.55)
    postures[is_level] = AMBIGUOUS_POSTURE
    is_lying = (body.trunk_tilt_deg > 64) & (body.hip_height < 0.33) & (abs(chest_height) < 0.42)
    postures[is_lying] = Posture.LYING
    postures[body.trunk_tilt_deg > 125] = AMBIGUOUS_POSTURE
    return postures


def _label_transitions(body: _Kinematics) -> tuple[list[LabelInterval], dict[str, BoolArray]]:
    """Return the clear changes of posture, and the frames in which one may be under way."""
    postures = _label_postures(body)
    runs = sorted(
        (start, end, posture)
        for posture, seconds in _MIN_POSTURE_DURATIONS_S.items()
        for start, end in find_runs(postures == posture)
        if end - start >= body.count_frames(seconds)
    )
    intervals = []
    for (_, end, before), (start, stop, after) in pairwise(runs):
        if body.times[start] - body.times[end - 1] > 2.0:
            continue
        begin_s = body.times[end - 1] - 0.4
        bottom = start + body.hip_height[start : min(stop, start + body.count_frames(1))].argmin()
        is_deep = body.hip_height[bottom] < 0.6 and body.trunk_tilt_deg[bottom] < 58
        is_seat = body.hip_height[start if after == Posture.SITTING else end - 1] > 0.25
        if (before, after) == (Posture.STANDING, Posture.SITTING) and is_seat:
            intervals.append(LabelInterval("sit_down", begin_s, body.times[start] + 0.8))
        elif (before, after) == (Posture.SITTING, Posture.STANDING) and is_seat:
            intervals.append(LabelInterval("stand_up", begin_s, body.times[start] + 0.5))
        elif (before, after) == (Posture.STANDING, Posture.CROUCHING) and is_deep:
            intervals.append(LabelInterval("crouch", begin_s, body.times[bottom] + 0.5))

    window = body.count_frames(4)
    is_changing = (
        maximum_filter1d(body.hip_height, window) - minimum_filter1d(body.hip_height, window) > 0.2
    )
    was_seated = maximum_filter1d(postures == Posture.SITTING, window)
    was_down = minimum_filter1d(body.hip_height, window) < 0.3
    candidates = {
        "crouch": is_changing & (body.hip_height < 0.7) & (postures != Posture.SITTING),
        "sit_down": is_changing & (postures == Posture.SITTING),
        "stand_up": is_changing
        & (was_seated | was_down)
        & (body.differentiate(body.hip_height) > 0.2),
        "fall": (postures == Posture.LYING) & is_changing,
    }
    return intervals, candidates


def _find_gestures(body: _Kinematics) -> dict[str, tuple[BoolArray, BoolArray]]:
    """Return, for each action, the frames that may show it and those that clearly do."""
    arms = (body.wrists - body.shoulders) / body.arm_length
    reach = np.linalg.norm(arms, axis=2)
    height = arms[..., 2]
    speed = np.linalg.norm(body.differentiate(arms), axis=2)
    mean_speed = uniform_filter1d(np.nan_to_num(speed), body.count_frames(0.6), axis=0)
    extension_rate = body.differentiate(reach)
    wrist_gap = np.linalg.norm(body.wrists[:, 0] - body.wrists[:, 1], axis=1)
    is_alone = height[:, ::-1] < -0.4
    is_held_out = (reach > 0.8) & (abs(height) < 0.7) & (mean_speed < 0.6)
    is_held_up = (height > 0.25) & (mean_speed < 0.7)
    is_waving = minimum_filter1d((height > -0.1) & (mean_speed > 0.5), body.count_frames(1), axis=0)
    foot_lift = (body.ankles[..., 2] - body.support_height[:, None]) / body.leg_length
    foot_speed = np.linalg.norm(body.differentiate(body.ankles - body.hips), axis=2)
    leg_reach = np.linalg.norm(body.ankles - body.hips, axis=2) / body.leg_length
    is_kicking = (foot_lift > 0.3) & (leg_reach > 0.85)
    is_kicking &= maximum_filter1d(foot_speed, body.count_frames(0.4), axis=0) > 2.5
    is_thrusting = (reach > 0.78) & (abs(height) < 0.45)
    is_thrusting &= maximum_filter1d(extension_rate, body.count_frames(0.3), axis=0) > 1.8

    # In flight the trunk accelerates downwards; a runner's flights are shorter than a jumper's.
    trunk_height = (body.hips + body.shoulders)[..., 2].mean(axis=1) / 2
    smooth_height = gaussian_filter1d(trunk_height, body.rate_hz / 30)
    is_falling = body.differentiate(body.differentiate(smooth_height)) < -5.5
    is_jumping = minimum_filter1d(is_falling, body.count_frames(0.3)) & (body.trunk_tilt_deg < 45)
    may_jump = minimum_filter1d(is_falling, body.count_frames(0.23))

    never = np.zeros(len(arms), bool)
    return {
        "point": (is_held_out.any(axis=1), never),
        "raise_hand": (((is_held_up | (height > 0.8)) & is_alone).any(axis=1), never),
        "wave_hands": (((height > -0.1) & (mean_speed > 0.3)).any(axis=1), is_waving.any(axis=1)),
        "beckon": (((height > -0.45) & is_alone & (mean_speed > 0.4)).any(axis=1), never),
        "clap": ((wrist_gap < 0.2) & (speed.min(axis=1) > 0.6), never),
        "punch": (
            ((extension_rate > 1.3) & (abs(height) < 0.6)).any(axis=1),
            is_thrusting.any(axis=1),
        ),
        "kick": ((foot_lift > 0.25).any(axis=1), is_kicking.any(axis=1)),
        "jump": (may_jump, is_jumping),
    }


def _to_intervals(
    action: str, mask: BoolArray, times: FloatArray, before_s: float, after_s: float
) -> list[LabelInterval]:
    """Return the runs of `mask`, widened and then merged where they overlap."""
    intervals: list[LabelInterval] = []
    for first, stop in find_runs(mask):
        start = float(times[first] - before_s)
        if intervals and start <= intervals[-1].end:
            start = intervals.pop().start
        intervals.append(LabelInterval(action, start, float(times[stop - 1] + after_s)))
    return intervals


def label_recording(recording: CorpusRecording) -> LabelledMotion:
    """Return a 3D recording with its clear occurrences and its uncertain intervals."""
    body = _Kinematics(recording.motion)
    description = recording.description.lower()
    title = description.partition("[")[0]
    is_expressive = bool(re.search(_EXPRESSIVE, description))
    transitions, candidates = _label_transitions(body)
    # A deep squat or a climb can pass for sitting, and a lunge for a crouch.
    is_confirmed = {
        "sit_down": bool(re.search(r"\bsit|chair", title)),
        "crouch": "squat" in title or not re.search(r"lunge|\bsit|chair", title),
    }
    is_confirmed["stand_up"] = is_confirmed["sit_down"]
    intervals = [interval for interval in transitions if is_confirmed[interval.action]]
    if "squat" in title:
        candidates["crouch"] |= candidates.pop("sit_down")
        del candidates["stand_up"]
    for action, (may_occur, occurs) in _find_gestures(body).items():
        is_described = bool(re.search(_DESCRIBED_ACTIONS.get(action, "$^"), title))
        if is_described and (action != "wave_hands" or len(title) < 15):
            intervals += _to_intervals(action, occurs, body.times, 0.45, 0.3)
        if is_described or is_expressive or action == "jump":
            candidates[action] = may_occur | occurs
    uncertain = [
        interval
        for action, mask in candidates.items()
        for interval in _to_intervals(action, mask, body.times, 0.3, 1.0)
    ]
    if not is_expressive and not re.search(r"fall|slip", title):
        uncertain = [interval for interval in uncertain if interval.action != "fall"]
    intervals.sort(key=lambda interval: interval.start)
    return LabelledMotion(
        recording.motion, tuple(intervals), recording.name, recording.subject, tuple(uncertain)
    )


def is_everyday(description: str) -> bool:
    """Return whether a description names no performance and none of the gestures."""
    title = description.lower().partition("[")[0]
    names_action = any(re.search(pattern, title) for pattern in _DESCRIBED_ACTIONS.values())
    return not names_action and not re.search(_EXPRESSIVE, description.lower())


def read_everyday_motions(split: Split) -> list[LabelledMotion]:
    """Return a split's everyday motion, in which every gesture is a false event.

    Its only labels are of sitting down, standing up, crouching and jumping.
    """
    return [
        label_recording(recording)
        for set_name in ("cmu", "reactidle")
        for recording in read_corpus(set_name, split)
        if is_everyday(recording.description)
    ]
