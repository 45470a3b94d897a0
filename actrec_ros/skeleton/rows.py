"""Operations on skeleton rows, whose dtype is `core.observations.SKELETON_DTYPE`."""

import numpy as np

from actrec_ros.core.observations import VECTOR_FIELDS
from actrec_ros.core.support.arrays import RecordArray
from actrec_ros.skeleton.body import BODY_JOINTS, HEAD

_MIRRORED_BODY_ORDER = [joint ^ 1 if joint < HEAD else joint for joint in range(len(BODY_JOINTS))]
_MIRRORED_ORDERS = {
    **dict.fromkeys(("body", "body_confidence", "lifted_body"), _MIRRORED_BODY_ORDER),
    **dict.fromkeys(("wrists", "palms", "hands", "hand_confidence", "hand_shape"), (1, 0)),
    **dict.fromkeys(("face", "face_confidence"), (0, 2, 1, 4, 3)),
}


def mirror_rows(rows: RecordArray) -> RecordArray:
    """Return the same motion on the other side of the body: x negated, and the sides swapped."""
    mirrored = rows.copy()
    for field, order in _MIRRORED_ORDERS.items():
        mirrored[field] = rows[field].take(order, axis=1)
    for field in VECTOR_FIELDS:
        mirrored[field][..., 0] *= -1
    return mirrored


def get_seen_joints(rows: RecordArray) -> tuple[str, ...]:
    """Return the names of the body joints that are seen in any of `rows`."""
    is_seen = np.isfinite(rows["body"][..., 0]).any(axis=0)
    return tuple(name for name, seen in zip(BODY_JOINTS, is_seen, strict=True) if seen)
