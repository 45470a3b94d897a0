"""Selecting the joints among a table's headings, however they are spelt or numbered."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.limits import MAX_JOINTS
from actrec_ros.skeleton.layouts import is_joint, is_limb, normalize_joint_names

Words = tuple[str, ...]
PointColumns = dict[str, int]
"""The column of each of a point's x, y, z and `CONFIDENCE`."""

CONFIDENCE = "confidence"
_AXIS = re.compile(r"(?:p|pos|position|coord)?([xyz])(?:pos|position|coord|coordinate)?")
# In order of preference, since a single letter may also be part of a joint's prefix.
_CONFIDENCE_PATTERNS = (
    re.compile(
        r"visib(?:ility|le)|vis|conf(?:idence)?s?|scores?|likelihood|lik|prob(?:ability)?|certainty"
        r"|reliability|quality|presence|valid"
    ),
    re.compile("[vcsp]"),
)
_NON_BODY_WORD = re.compile(
    r"orientation|ori|rot\w*|quat\w*|q|angles?|euler|vel\w*|acc\w*|face|hand|b?box|speed"
)
_NUMBERED_SIDE = re.compile(r"(wrist|elbow|shoulder|hand|hip|knee|ankle)_?(\d+|[ab])$")
_MAX_NAME_WORD_COUNT = 3  # as in LeftUpLeg
_MIN_NAMED_LIMB_COUNT = 3
_MIN_NUMBERED_JOINT_COUNT = 6


class JointSelection(NamedTuple):
    """The joints among a table's points.

    Attributes:
        names: The joints' normalised names, or their numbers as text.
        indices_by_person: The index of each joint among the points. There is one person, with an
            empty id, unless the names distinguish several by a number.
        numbers: The joints' numbers if they have no names; a layout then has to name them.
    """

    names: tuple[str, ...]
    indices_by_person: dict[str, list[int]]
    numbers: tuple[int, ...] = ()


class _Affixes(NamedTuple):
    """The words before and after a joint's name, with `#` for any number."""

    prefix: Words = ()
    suffix: Words = ()

    @property
    def words(self) -> Words:
        return self.prefix + self.suffix

    def strip(self, words: Words) -> tuple[str, str] | None:
        """Return the name between these affixes and the numbers in them, if `words` have them."""
        start = len(self.prefix)
        stop = len(words) - len(self.suffix)
        if start >= stop or _make_affixes(words, start, stop) != self:
            return None
        numbers = [word for word in words[:start] + words[stop:] if word.isdecimal()]
        return "_".join(words[start:stop]), "_".join(numbers)


def group_point_columns(names: Sequence[str]) -> dict[str, PointColumns]:
    """Group the columns with these snake-case `names` by the point that they describe."""
    points: dict[str, PointColumns] = defaultdict(dict)
    for column, name in enumerate(names):
        if split := _split_component(name):
            point, component = split
            points[point].setdefault(component, column)
    return {point: columns for point, columns in points.items() if set(columns) != {CONFIDENCE}}


def select_joints(points: Sequence[str], has_z: Sequence[bool], layout_size: int) -> JointSelection:
    """Select the body's joints among `points`, which may also be rotations, a face or boxes.

    Joints often share a prefix or a suffix, as in `mixamorig_left_arm` or `pose_11`. Of several
    such sets, the largest wins, then one that `has_z`, then the one with the shortest affixes.
    `layout_size` is 0 without a layout. Raises `InputError` if the names are ambiguous.
    """
    names = [_split_name(point) for point in points]
    limb_affixes, limb_count = _select_best_affixes(list(map(_find_limb_affixes, names)), has_z)
    number_affixes, numbered_count = _select_best_affixes(
        list(map(_find_number_affixes, names)), has_z, layout_size
    )
    if limb_count < _MIN_NAMED_LIMB_COUNT and numbered_count >= _MIN_NUMBERED_JOINT_COUNT:
        number_texts, indices_by_person = _collect_members(names, number_affixes, is_named=False)
        return _make_numbered_selection(list(map(int, number_texts)), indices_by_person)
    if not limb_count and layout_size and len(points) == layout_size:
        indices = list(range(layout_size))
        return _make_numbered_selection(indices, {"": indices})
    if not limb_count:
        _check_sides_are_named(points)
    joints, indices_by_person = _collect_members(names, limb_affixes, is_named=True)
    return JointSelection(normalize_joint_names(tuple(joints)), indices_by_person)


def _make_numbered_selection(
    numbers: list[int], indices_by_person: dict[str, list[int]]
) -> JointSelection:
    if len(numbers) > MAX_JOINTS:
        raise InputError(
            f"{len(numbers)} joints are more than the limit of {MAX_JOINTS}.",
            ErrorCode.LIMIT_EXCEEDED,
        )
    return JointSelection(tuple(map(str, numbers)), indices_by_person, tuple(numbers))


def _check_sides_are_named(points: Sequence[str]) -> None:
    """Raise for pairs such as `wrist1` and `wrist2`: tools differ in which is the left one."""
    names_by_joint: dict[str, list[str]] = defaultdict(list)
    for point in points:
        if match := _NUMBERED_SIDE.search(point):
            names_by_joint[match[1]].append(match[1] + match[2])
    for joint in sorted(names_by_joint, key=lambda joint: joint != "wrist"):
        if len(names := names_by_joint[joint]) > 1:
            raise InputError(
                f"joints such as {names[0]!r} and {names[1]!r} do not say which side they are on. "
                f"Name them like left_{joint} and right_{joint}, or give --layout all "
                f"{len(points)} joints' names in order, with commas between them.",
                ErrorCode.AMBIGUOUS_INPUT,
            )


@lru_cache(maxsize=4096)
def _split_component(name: str) -> tuple[str, str] | None:
    """Return the point that a column describes, and which axis or `CONFIDENCE` it holds."""
    words = name.split("_")
    for pattern in (_AXIS, *_CONFIDENCE_PATTERNS):
        for index in reversed(range(len(words))):
            if match := pattern.fullmatch(words[index]):
                point = "_".join(words[:index] + words[index + 1 :])
                return point, match[1] if pattern is _AXIS else CONFIDENCE
    if name.endswith(tuple("xyzvcsp")) and is_joint(name[:-1]):
        return name[:-1], name[-1] if name[-1] in "xyz" else CONFIDENCE
    return None


def _split_name(name: str) -> Words:
    return tuple(re.sub(r"(?<![^_])([23])_d(?![^_])", r"\1d", name).split("_"))


def _make_affixes(words: Words, start: int, stop: int) -> _Affixes:
    masked_words = tuple("#" if word.isdecimal() else word for word in words)
    return _Affixes(masked_words[:start], masked_words[stop:])


@lru_cache(maxsize=4096)
def _find_limb_affixes(words: Words) -> _Affixes | None:
    for length in range(_MAX_NAME_WORD_COUNT, 0, -1):
        for start in range(len(words) - length + 1):
            if is_limb("".join(words[start : start + length])):
                affixes = _make_affixes(words, start, start + length)
                is_finger = "hand" in words and affixes.suffix[-1:] == ("#",)
                return None if is_finger else affixes
    return None


def _find_number_affixes(words: Words) -> _Affixes | None:
    indices = [index for index, word in enumerate(words) if word.isdecimal()]
    return _make_affixes(words, indices[-1], indices[-1] + 1) if indices else None


def _select_best_affixes(
    point_affixes: Sequence[_Affixes | None], has_z: Sequence[bool], expected_count: int = 0
) -> tuple[_Affixes, int]:
    """Return the affixes of exactly `expected_count` points, else of the most, and their count."""
    counts = Counter(
        affixes
        for affixes in point_affixes
        if affixes and not any(map(_NON_BODY_WORD.fullmatch, affixes.words))
    )
    affixes_with_z = {affixes for affixes, is_3d in zip(point_affixes, has_z, strict=True) if is_3d}
    best = max(
        counts,
        key=lambda affixes: (
            counts[affixes] == expected_count,
            "pose" in affixes.words and counts[affixes] >= _MIN_NUMBERED_JOINT_COUNT,
            counts[affixes],
            affixes in affixes_with_z,
            -len(affixes.words),
        ),
        default=_Affixes(),
    )
    return best, counts[best]


def _collect_members(
    names: Sequence[Words], affixes: _Affixes, is_named: bool
) -> tuple[list[str], dict[str, list[int]]]:
    """Return the names or numbers between `affixes`, and each person's indices in `names`."""
    members = {
        index: stripped
        for index, words in enumerate(names)
        if (stripped := affixes.strip(words)) and (is_named or stripped[0].isdecimal())
    }
    joints = list(dict.fromkeys(joint for joint, _ in members.values()))
    people: dict[str, dict[str, int]] = defaultdict(dict)
    for index, (joint, person) in members.items():
        people[person if len(joints) < len(members) else ""][joint] = index
    if is_named and len(joints) > MAX_JOINTS and any(map(is_joint, joints)):  # with a face mesh
        joints = list(filter(is_joint, joints))
    joints = [joint for joint in joints if all(joint in indices for indices in people.values())]
    return joints, {person: [people[person][joint] for joint in joints] for person in people}
