"""Joints as TF frames, such as `left_elbow_1`, `user_1/left_elbow` or ROS4HRI's `l_elbow_<id>`."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import compress

import numpy as np

from actrec_ros.io.messages.trackers.frame_assembly import FrameAssembler
from actrec_ros.io.messages.trackers.raw_skeletons import RawSkeletons, check_person_count
from actrec_ros.io.messages.transforms import StampedTransform, TransformBuffer
from actrec_ros.skeleton.joints import FULL_BODY
from actrec_ros.skeleton.layouts import normalize_joint_names

_JOINTS = (*FULL_BODY, "nose")
_NUMBERED_TAG = re.compile(r"(?:(?:user|person|body|human|skeleton)_?)?(\d+)")
_LIMB_JOINTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_ROS4HRI_LINKS = ("torso", "head", *(f"{side}_{joint}" for side in "lr" for joint in _LIMB_JOINTS))
_MIN_JOINT_COUNT = 4
_MAX_WORD_COUNT = 12  # of a frame's name

_BodyTransforms = dict[str, StampedTransform]  # by joint


class TfJointReader:
    """Finds people among TF frames, and ignores a robot's head and wrists.

    A person's id is a number, or has a `body_<id>` frame as an ancestor. With a `layout`, only
    its joints count, and they may have any id or none.
    """

    def __init__(self, transforms: TransformBuffer, layout: tuple[str, ...]) -> None:
        self._transforms = transforms
        self._joints = tuple(dict.fromkeys(_JOINTS + layout))
        self._layout = layout
        self._has_ankles = False
        self._assembler: FrameAssembler[tuple[str, str, StampedTransform]] = FrameAssembler()

    def read(self, message: list[StampedTransform]) -> list[RawSkeletons]:
        """Return the frames that a `/tf` message completes. The buffer must already hold it."""
        for transform in message:
            for joint, tag in _parse_frame_name(transform.child, self._layout or _JOINTS):
                if (person := self._identify_person(tag, transform.child)) is not None:
                    part = (person, joint, transform)
                    self._assembler.add(transform.child, transform.stamp_ns, part)
                    break
        # If joints come one by one, only the next frame's first tells how many there are.
        if len(message) == 1 and self._assembler.is_first_frame():
            return []
        frames = []
        for stamp_ns, parts in self._assembler.pop_complete_frames():
            candidates: dict[str, _BodyTransforms] = defaultdict(dict)
            for person, joint, transform in parts.values():
                candidates[person][joint] = transform
            bodies = {
                person: body for person, body in candidates.items() if len(body) >= _MIN_JOINT_COUNT
            }
            if bodies:
                frames.append(self._make_skeletons(stamp_ns, bodies))
        return frames

    def _identify_person(self, tag: str, frame: str) -> str | None:
        if match := _NUMBERED_TAG.fullmatch(tag):
            return match[1]
        is_person = self._layout or f"body_{tag}" in self._transforms.get_ancestors(frame)
        return tag if is_person else None

    def _make_skeletons(self, stamp_ns: int, bodies: dict[str, _BodyTransforms]) -> RawSkeletons:
        points = np.full((check_person_count(len(bodies)), len(self._joints), 3), np.nan)
        sensor_frame = self._find_sensor_frame(*next(iter(bodies.items())))
        ros4hri_joints = normalize_joint_names(_ROS4HRI_LINKS)
        for body_points, (person, body) in zip(points, bodies.items(), strict=True):
            frames = {joint: transform.child for joint, transform in body.items()}
            for link, joint in zip(_ROS4HRI_LINKS, ros4hri_joints, strict=True):
                if self._transforms.is_static(f"{link}_{person}"):  # sent once, on /tf_static
                    frames[joint] = f"{link}_{person}"
            for joint, frame in frames.items():
                index = self._joints.index(joint)
                if joint in body and body[joint].parent == sensor_frame:
                    body_points[index] = body[joint].pose.position
                else:
                    matrix = self._transforms.lookup_matrix(sensor_frame, frame, stamp_ns)
                    body_points[index] = matrix[:3, 3]
        # Feet substitute for ankles only in a frame that does not list ankles.
        is_ankle = np.array([joint.endswith("ankle") for joint in self._joints])
        self._has_ankles |= bool(np.isfinite(points[:, is_ankle]).any())
        is_kept = ~is_ankle | self._has_ankles
        joints = tuple(compress(self._joints, is_kept))
        return RawSkeletons(stamp_ns, sensor_frame, tuple(bodies), joints, points[:, is_kept])

    def _find_sensor_frame(self, person: str, body: _BodyTransforms) -> str:
        """Return the parent of the person's topmost frame."""
        body_frames = {transform.child for transform in body.values()} | {f"body_{person}"}
        ancestors = self._transforms.get_ancestors(next(iter(body.values())).child)
        top_index = max(index for index, frame in enumerate(ancestors) if frame in body_frames)
        return ancestors[min(top_index + 1, len(ancestors) - 1)]


@lru_cache(maxsize=4096)
def _parse_frame_name(frame: str, joints: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each (joint, tag) that `frame` can be split into; the tag is a prefix or a suffix."""
    words = re.split(r"[_/]", frame)[:_MAX_WORD_COUNT]
    splits = [
        ("_".join(words[:index]), "_".join(words[index:])) for index in range(len(words), 0, -1)
    ]
    return [
        (joint, tag)
        for name, tag in [*splits, *(split[::-1] for split in reversed(splits))]
        if (joint := normalize_joint_names((name,))[0]) in joints
    ]
