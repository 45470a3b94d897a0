"""The joint orders of common trackers, and other tools' spellings of joint names."""

import re
from functools import lru_cache

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.limits import MAX_JOINTS
from actrec_ros.skeleton.joints import BACKGROUND_JOINTS, FACE_JOINTS, HAND_JOINTS, SIDES


def _list_left_first(joints: str) -> tuple[str, ...]:
    return tuple(f"{side}_{joint}" for side in SIDES for joint in joints.split())


def _list_right_first(joints: str) -> tuple[str, ...]:
    return tuple(f"{side}_{joint}" for side in reversed(SIDES) for joint in joints.split())


def _list_pairs(joints: str) -> tuple[str, ...]:
    return tuple(f"{side}_{joint}" for joint in joints.split() for side in SIDES)


_ARM = "shoulder elbow wrist"
_LEG = "hip knee ankle"
_OPENPOSE_UPPER_BODY = ("nose", "neck", *_list_right_first(_ARM))
_OPENPOSE_FACE = _list_right_first("eye") + _list_right_first("ear")
_KINECT_LIMBS = _list_left_first(f"{_ARM} hand") + _list_left_first(f"{_LEG} foot")

# `neck` is between the shoulders, so a tracker's higher one is `upper_neck`.
LAYOUTS: dict[str, tuple[str, ...]] = {
    "azure_kinect": (
        *("pelvis", "spine", "chest", "neck"),
        *_list_left_first(f"clavicle {_ARM} hand hand_tip thumb"),
        *_list_left_first(f"{_LEG} foot"),
        *("head", "nose", *_list_left_first("eye ear")),
    ),
    "coco": ("nose", *_list_pairs(f"eye ear {_ARM} {_LEG}")),
    "h36m": (
        *("pelvis", *_list_right_first(_LEG)),
        *("spine", "neck", "nose", "head", *_list_left_first(_ARM)),
    ),
    "kinect_v1": ("pelvis", "spine", "neck", "head", *_KINECT_LIMBS),
    "kinect_v2": (
        *("pelvis", "spine", "upper_neck", "head", *_KINECT_LIMBS),
        *("neck", *_list_left_first("hand_tip thumb")),
    ),
    "mediapipe": (
        *("nose", *_list_left_first("eye_inner eye eye_outer")),
        *_list_pairs(f"ear mouth {_ARM} little_finger hand thumb {_LEG} heel foot"),
    ),
    "nuitrack": (
        *("unused", "head", "neck", "spine", "pelvis"),
        *_list_left_first(f"clavicle {_ARM} hand hand_tip"),
        *_list_left_first(f"{_LEG} foot"),
    ),
    "openpose_18": (*_OPENPOSE_UPPER_BODY, *_list_right_first(_LEG), *_OPENPOSE_FACE),
    "openpose_25": (
        *(*_OPENPOSE_UPPER_BODY, "pelvis", *_list_right_first(_LEG), *_OPENPOSE_FACE),
        *_list_left_first("foot small_toe heel"),
    ),
    "ros4hri": (*_OPENPOSE_UPPER_BODY, *_list_right_first(_LEG), *_list_pairs("eye ear")),
    "zed_38": (
        *("pelvis", "lower_spine", "spine", "chest", "neck", "nose"),
        *_list_pairs(f"eye ear clavicle {_ARM} {_LEG} foot small_toe heel"),
        *_list_pairs("thumb index_finger hand little_finger"),
    ),
}
LAYOUTS["zed_34"] = LAYOUTS["azure_kinect"] + _list_pairs("heel")

_SYNONYMS = {
    **dict.fromkeys(("midhip", "hips", "hipcenter", "hipcentre", "spinebase", "body"), "pelvis"),
    **dict.fromkeys(("spinemid", "spinenavel", "torso"), "spine"),
    **dict.fromkeys(("shouldercenter", "shouldercentre", "spineshoulder"), "neck"),
    **dict.fromkeys(("footindex", "bigtoe"), "foot"),
    **dict.fromkeys(("sho", "shldr"), "shoulder"),
    **dict.fromkeys(("wri", "wra"), "wrist"),
    "elb": "elbow",
    "asi": "hip",
    "kne": "knee",
    "ank": "ankle",
}
# Animation rigs name bones, and a bone's position is the joint at which it starts.
_RIG_BONES = {
    ("shoulder", "elbow"): (
        ("upperarm", "uparm", "uarm", "humerus", "arm", "shoulder"),
        ("forearm", "lowerarm", "lowarm", "farm", "radius"),
    ),
    ("hip", "knee"): (
        ("upleg", "upperleg", "thigh", "femur", "hip"),
        ("lowerleg", "lowleg", "shin", "shank", "calf", "tibia", "leg"),
    ),
}
_LIMB_PARTS = (
    *f"{_ARM} {_LEG} hand foot".split(),
    *(word for word, joint in _SYNONYMS.items() if joint not in ("pelvis", "spine", "neck")),
    *(bone for limb in _RIG_BONES.values() for bones in limb for bone in bones),
)
_NON_LIMB_JOINTS = frozenset(
    ("pelvis", "spine", "neck", "head", *FACE_JOINTS, *HAND_JOINTS, *BACKGROUND_JOINTS)
)
_PAIRED_PATTERN = "|".join([*_LIMB_PARTS, "eye", "ear", "heel", "thumb", "clavicle"])
_SIDE_FIRST = re.compile(f"(?P<side>left|right|l|r)(?P<joint>{_PAIRED_PATTERN})")
_SIDE_LAST = re.compile(f"(?P<joint>{_PAIRED_PATTERN})(?P<side>left|right|l|r)")
_HAND_JOINTS_BY_LETTERS = {name.replace("_", ""): name for name in HAND_JOINTS}


@lru_cache(maxsize=64)
def normalize_joint_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Respell joint names: `LeftWrist`, `l_wrist` and `wrist_left` all give `left_wrist`.

    A synonym, such as `torso`, is kept as it is if the joint is also present under its own name.
    The bones of an animation rig, such as `LeftForeArm`, give the joints at which they start.

    Raises:
        InputError: If there are over `MAX_JOINTS` names, or two names for one joint.
    """
    if len(names) > MAX_JOINTS:
        message = f"{len(names)} joints are more than the limit of {MAX_JOINTS}."
        raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
    normalized = [_normalize_spelling(name) for name in names]
    for index, name in enumerate(normalized):
        side, _, joint = name.partition("_") if name.startswith(SIDES) else ("", "", name)
        synonym = _SYNONYMS.get(joint.replace("_", ""))
        if synonym and (standard_name := f"{side}_{synonym}".lstrip("_")) not in normalized:
            normalized[index] = standard_name
    for side in SIDES:
        renamed = _map_bones_to_joints(normalized, side)
        normalized = [renamed.get(name, name) for name in normalized]
    for index, name in enumerate(normalized):
        if (first_index := normalized.index(name)) != index:
            message = f"{names[first_index]!r} and {names[index]!r} are the same joint."
            raise InputError(message, ErrorCode.INVALID_LAYOUT)
    return tuple(normalized)


def is_limb(name: str) -> bool:
    """Return whether `name`, in any spelling, is a joint or a bone of one arm or leg."""
    side, _, part = _normalize_spelling(name).partition("_")
    return side in SIDES and part in _LIMB_PARTS


def is_joint(name: str) -> bool:
    """Return whether `name`, in any spelling, is a keypoint that the observer reads."""
    normalized = _normalize_spelling(name)
    is_synonym = normalized.replace("_", "") in _SYNONYMS
    return is_limb(name) or is_synonym or normalized in _NON_LIMB_JOINTS


def parse_layout(layout: str) -> tuple[str, ...]:
    """Return the joints of a named layout, or of a comma-separated list in the user's spelling.

    Raises:
        InputError: If `layout` is neither.
    """
    if "," in layout:
        return tuple(name.strip() for name in layout.split(",") if name.strip())
    name = layout.strip().lower().replace("-", "_")
    if (name := "openpose_25" if name == "openpose" else name) not in LAYOUTS:
        raise InputError(
            f"layout: {layout!r} is neither joint names with commas between them nor one of "
            f"{', '.join(LAYOUTS)}.",
            ErrorCode.INVALID_LAYOUT,
        )
    return LAYOUTS[name]


def split_words(name: str) -> list[str]:
    """Return the lower-case words and numbers of a name such as `left_hip`, `LHip` or `x12`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def _map_bones_to_joints(names: list[str], side: str) -> dict[str, str]:
    renamed = {}
    for (root, middle), limb in _RIG_BONES.items():
        upper, lower = (
            next((name for bone in bones if (name := f"{side}_{bone}") in names), "")
            for bones in limb
        )
        if upper and lower and f"{side}_{middle}" not in names:
            # What such a rig calls the shoulder or the hip is nearer to the spine.
            renamed[f"{side}_{root}"] = f"{side}_inner_{root}"
            renamed |= {upper: f"{side}_{root}", lower: f"{side}_{middle}"}
    return renamed


@lru_cache(maxsize=4096)
def _normalize_spelling(name: str) -> str:
    words = re.findall(r"[^\W_]+", name.lower())
    letters = "".join(words)
    if match := _SIDE_FIRST.fullmatch(letters) or _SIDE_LAST.fullmatch(letters):
        return f"{SIDES[match['side'][0] == 'r']}_{match['joint']}"
    return _HAND_JOINTS_BY_LETTERS.get(letters, "_".join(words))
