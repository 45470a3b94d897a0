"""Turns the streaming network's outputs for one person into occurrences and a posture."""

from collections import deque

import numpy as np

from actrec_ros.core.events import Side
from actrec_ros.core.states import Detection, Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.models.classifiers.perceptron import compute_sigmoid
from actrec_ros.models.stream_network import NetworkOutput, StreamNetwork

SMOOTHING_FRAMES = 4
# An occurrence ends after this many frames in a row below this logit.
RELEASE_FRAMES = 5
RELEASE_LOGIT = -1.5
_POSTURE_FRAMES = 5  # A new posture is reported once it has lasted this long.
_MAX_RUNNERS_UP = 3
_MIN_RUNNER_UP_PROBABILITY = 0.01


class FrameDecoder:
    """One person's decoder. Actions are independent, so several can be under way at once."""

    def __init__(self, network: StreamNetwork, dimensions: int) -> None:
        self._actions = network.actions
        self._thresholds = network.thresholds[dimensions - 2]
        self._calibration = network.calibration[dimensions - 2]
        low_logits = np.full(len(self._actions), RELEASE_LOGIT, np.float32)
        self._logits = deque([low_logits] * SMOOTHING_FRAMES, SMOOTHING_FRAMES)
        self._postures: deque[int] = deque(maxlen=_POSTURE_FRAMES)
        self._detections: dict[int, Detection] = {}
        self._low_frame_counts: dict[int, int] = {}
        self.posture = Posture.UNKNOWN

    @property
    def detections(self) -> tuple[Detection, ...]:
        """The occurrences that are under way, in order of detection."""
        return tuple(self._detections.values())

    def update(self, time: float, output: NetworkOutput, index: tuple[int, int]) -> None:
        """Take the frame of `output` at `index`, which is `(person, frame)`."""
        self._update_posture(int(output.posture_logits[index].argmax()))
        logits = output.action_logits[index]
        self._logits.append(logits)
        if not self._detections and (logits < self._thresholds).all():
            return
        scores = np.mean(self._logits, axis=0)
        # The mean decides, as it ignores a spike. The peak tells better how certain an event is.
        peaks = np.max(self._logits, axis=0).tolist()
        for action in list(self._detections):
            self._update_detection(action, time, float(scores[action]), peaks[action])
        for action in np.flatnonzero(np.minimum(scores, logits) >= self._thresholds).tolist():
            if action not in self._detections:
                confidence = self._compute_confidence(action, peaks[action])
                self._low_frame_counts[action] = 0
                self._detections[action] = Detection(
                    self._actions[action],
                    time - max(float(output.elapsed_s[index][action]), 0.0),
                    confidence,
                    Side(int(output.side_logits[index][action].argmax())),
                    end=time,
                    runners_up=self._rank_runners_up(action, scores, confidence),
                    score=peaks[action],
                )

    def _update_detection(self, action: int, time: float, score: float, peak: float) -> None:
        if score >= RELEASE_LOGIT:
            self._low_frame_counts[action] = 0
            detection = self._detections[action]
            confidence = max(detection.confidence, self._compute_confidence(action, peak))
            self._detections[action] = detection._replace(end=time, confidence=confidence)
            return
        self._low_frame_counts[action] += 1
        if self._low_frame_counts[action] >= RELEASE_FRAMES:
            del self._detections[action]

    def _compute_confidence(self, action: int, score: float) -> float:
        slope, offset = self._calibration[action]
        return float(compute_sigmoid(slope * score + offset))

    def _rank_runners_up(
        self, action: int, scores: FloatArray, confidence: float
    ) -> tuple[tuple[str, float], ...]:
        """Return the likeliest other actions, which share at most `1 - confidence`."""
        probabilities = compute_sigmoid(scores)
        probabilities[action] = 0
        shares = (1 - confidence) * probabilities / max(float(probabilities.sum()), 1.0)
        return tuple(
            (self._actions[other], float(shares[other]))
            for other in np.argsort(-shares)[:_MAX_RUNNERS_UP]
            if probabilities[other] >= _MIN_RUNNER_UP_PROBABILITY
        )

    def _update_posture(self, posture: int) -> None:
        self._postures.append(posture)
        if self._postures.count(posture) == len(self._postures):
            self.posture = Posture(posture)
