"""A body around a skeleton, made of tapered capsules."""

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.skeleton.joints import FULL_BODY, SIDES

SKIN, SHIRT, TROUSERS = range(3)

# Two endpoints (a joint, or the mean of several), the radius at each in metres, and the material.
_CENTRAL_CAPSULES = (
    ("head", "head", 0.1, 0.1, SKIN),
    ("neck", "head", 0.055, 0.075, SKIN),
    ("pelvis", "spine", 0.12, 0.12, SHIRT),
    ("spine", "spine neck neck", 0.12, 0.11, SHIRT),
)
_PAIRED_CAPSULES = (
    ("*hip", "spine spine pelvis *shoulder", 0.095, 0.095, SHIRT),
    ("spine spine pelvis *shoulder", "spine neck *shoulder *shoulder", 0.095, 0.09, SHIRT),
    ("neck", "*shoulder", 0.055, 0.06, SHIRT),
    ("*shoulder", "*elbow", 0.056, 0.044, SHIRT),
    ("*elbow", "*wrist", 0.044, 0.032, SKIN),
    ("*wrist", "*hand", 0.036, 0.042, SKIN),
    ("*hip", "*knee", 0.09, 0.062, TROUSERS),
    ("*knee", "*ankle", 0.062, 0.045, TROUSERS),
    ("*ankle", "*foot", 0.048, 0.04, TROUSERS),
)
_CAPSULES = [
    *_CENTRAL_CAPSULES,
    *(
        (first.replace("*", f"{side}_"), last.replace("*", f"{side}_"), *rest)
        for side in SIDES
        for first, last, *rest in _PAIRED_CAPSULES
    ),
]
CAPSULE_MATERIALS = np.array([capsule[4] for capsule in _CAPSULES])
_JOINT_WEIGHTS = np.array(
    [
        [[names.count(joint) / len(names) for joint in FULL_BODY] for names in map(str.split, ends)]
        for ends in (map(str, capsule[:2]) for capsule in _CAPSULES)
    ]
)


def compute_capsule_endpoints(points: FloatArray) -> FloatArray:
    """Return `(frames, capsules, 2, 3)` endpoints for `(frames, FULL_BODY, 3)` joints."""
    return np.asarray(_JOINT_WEIGHTS @ points[:, None])


def sample_capsule_radii(random: np.random.Generator) -> FloatArray:
    """Return `(capsules, 2)` radii in metres, for a random build and fit of clothes."""
    girth = random.uniform(0.85, 1.25) ** np.array([0.5, 1.0, 1.0])
    girth *= random.uniform(0.92, 1.12, 3)
    radii = np.array([capsule[2:4] for capsule in _CAPSULES])
    return np.asarray(radii * girth[CAPSULE_MATERIALS, None])
