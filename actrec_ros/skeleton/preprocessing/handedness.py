"""Detects 3D skeletons that are mirror images, as with left-handed axes or swapped sides."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.kernels import njit
from actrec_ros.skeleton.body import HIP, LIMB_BONES, SHOULDER, compute_midpoint, compute_offset
from actrec_ros.skeleton.vectors import Vector, combine_linear, cross, dot, normalize, subtract

_MAX_EVIDENCE = 30.0  # bounded, so that the estimate follows a tracker that is reconfigured
_PRIOR_EVIDENCE = 0.2
_ARM_DEAD_ZONE = 0.15
_LEG_DEAD_ZONE = 0.55  # depth cameras slant and bend the legs of someone who stands straight


class HandednessEstimator:
    """Accumulates evidence from one sensor's bodies: limbs bend one way, and work in front."""

    def __init__(self) -> None:
        self._evidence = _PRIOR_EVIDENCE

    @property
    def is_mirrored(self) -> bool:
        """Whether people face opposite to what their sides and right-handed axes imply."""
        return self._evidence < 0

    def update(self, body: FloatArray, interval_s: float) -> Vector:
        """Add a `(1, 15, 3)` body seen for `interval_s`; return its unit `front` vector."""
        front, evidence_rate = _estimate_front(body)
        evidence = self._evidence + interval_s * evidence_rate
        self._evidence = min(max(evidence, -_MAX_EVIDENCE), _MAX_EVIDENCE)
        return (-front[0], -front[1], -front[2]) if self.is_mirrored else front


@njit(cache=True, error_model="numpy")
def _estimate_front(body: FloatArray) -> tuple[Vector, float]:
    """Return the front, assuming that the body is not mirrored, and the evidence for that."""
    left = normalize(compute_offset(body, 0, SHOULDER + 1, SHOULDER))
    trunk = subtract(compute_midpoint(body, 0, SHOULDER), compute_midpoint(body, 0, HIP))
    front = normalize(cross(left, trunk))
    evidence = 0.0
    for bone in range(0, len(LIMB_BONES), 2):
        root, middle = LIMB_BONES[bone]
        upper = normalize(compute_offset(body, 0, root, middle))
        lower = normalize(compute_offset(body, 0, middle, LIMB_BONES[bone + 1, 1]))
        bend = dot(cross(upper, lower), left)
        forward_reach = dot(combine_linear(0.5, upper, 0.5, lower), front)
        is_arm = root < HIP
        dead_zone = _ARM_DEAD_ZONE if is_arm else _LEG_DEAD_ZONE
        for cue in (-bend if is_arm else bend, forward_reach):
            if abs(cue) > dead_zone:
                evidence += cue - np.sign(cue) * dead_zone
    return front, evidence
