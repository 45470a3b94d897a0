"""The project's joint names, and the bones between them."""

from itertools import pairwise

SIDES = ("left", "right")
_LIMBS = (("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot"))

FULL_BODY = (
    "pelvis",
    "spine",
    "neck",
    "head",
    *(f"{side}_{joint}" for limb in _LIMBS for side in SIDES for joint in limb),
)

BONES = (
    ("pelvis", "spine"),
    ("spine", "neck"),
    ("neck", "head"),
    *(("neck", f"{side}_shoulder") for side in SIDES),
    *(("pelvis", f"{side}_hip") for side in SIDES),
    *(
        (f"{side}_{parent}", f"{side}_{child}")
        for limb in _LIMBS
        for side in SIDES
        for parent, child in pairwise(limb)
    ),
)

FACE_JOINTS = ("nose", "left_eye", "right_eye", "left_ear", "right_ear")

# One hand, in MediaPipe's order. `hand_base` is the hand network's own estimate of the wrist.
HAND_KEYPOINTS = (
    "hand_base",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(
        f"{finger}_{joint}"
        for finger in ("index", "middle", "ring", "pinky")
        for joint in ("mcp", "pip", "dip", "tip")
    ),
)
HAND_JOINTS = tuple(f"{side}_{keypoint}" for side in SIDES for keypoint in HAND_KEYPOINTS)

# Two pixels of the static scene, which carry the camera's own motion: the scene's origin, and a
# point straight above it. They are the same for each person, and NaN for a still, upright camera.
BACKGROUND_JOINTS = ("background_origin", "background_up")


def mirror_joint_name(name: str) -> str:
    """Return the name of the same joint on the other side of the body."""
    side, _, joint = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{joint}" if side in SIDES else name


def rename_feet_to_ankles(joints: tuple[str, ...]) -> tuple[str, ...]:
    """Return `joints` with each foot renamed to its ankle, if that ankle is not among them.

    A foot never replaces an ankle that is merely unseen: switching between them would be motion.
    """
    renamed = {f"{side}_foot": f"{side}_ankle" for side in SIDES if f"{side}_ankle" not in joints}
    return tuple(renamed.get(joint, joint) for joint in joints)
