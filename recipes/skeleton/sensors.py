"""A batch of labelled motion as random sensors see it: from any side, and partly out of view."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from actrec_ros.core.events import Side
from actrec_ros.core.states import Posture
from actrec_ros.core.support.arrays import BoolArray, FloatArray, RecordArray
from recipes.random_fields import RandomFields
from recipes.skeleton import tracker_noise
from recipes.skeleton.clips import (
    ANKLES,
    ELBOWS,
    HANDS,
    HEAD,
    HIPS,
    JOINTS,
    KNEES,
    SHOULDERS,
    WRISTS,
)
from recipes.skeleton.tracker_noise import rotate_points
from recipes.targets import ACTIONS, ARM_ACTIONS, BODY_ACTIONS, IGNORED

_MIRRORED_JOINTS = [*(np.arange(HEAD) ^ 1), HEAD, HANDS.start + 1, HANDS.start]
_MIRRORED_SIDES = np.int8([Side.UNKNOWN, Side.RIGHT, Side.LEFT, Side.BOTH])
_JOINT_INDICES = np.arange(len(JOINTS))
_JOINT_SIDES = np.array([name.startswith("right") for name in JOINTS])
_IS_LIMB = np.array([name.endswith(("elbow", "wrist", "knee", "ankle")) for name in JOINTS])
_IS_ARM = np.array([name.endswith(("elbow", "wrist")) for name in JOINTS])
_IS_CARRIED = np.array([name.endswith(("shoulder", "hip", "knee")) for name in JOINTS])
_FALL = ACTIONS.index("fall")
_KICK = ACTIONS.index("kick")


class SensedBatch(NamedTuple):
    """`points` and `up` as a tracker gives them, and the same motion in 3D without errors."""

    points: FloatArray
    up: FloatArray
    is_2d: BoolArray
    clean_points: FloatArray


def simulate_sensors(
    points: FloatArray,
    labels: RecordArray,
    is_image: BoolArray,
    residuals: FloatArray,
    fraction_2d: float,
    random: np.random.Generator,
) -> SensedBatch:
    """Return what sensors report of `(batch, frames, JOINTS, 3)` clips at the network's rate.

    `labels` are changed in place to what can be seen. `is_image` marks clips that are 2D already.
    """
    fields = RandomFields(random, *points.shape[:2])
    is_mirrored = fields.sample_flags(0.5, 1)
    points[is_mirrored] = points[is_mirrored][:, :, _MIRRORED_JOINTS] * np.float32([1, -1, 1])
    labels["sides"][is_mirrored] = _MIRRORED_SIDES[labels["sides"][is_mirrored]]
    images = points[is_image]
    is_2d = fields.sample_flags(fraction_2d, 1) | is_image

    tracker_noise.add_missing_hands(points)
    tracker_noise.vary_proportions(points, fields)
    tracker_noise.add_sway(points, fields)
    _rotate_to_sensor(points, fields)
    clean_points = points.copy()
    has_leg_action = (labels["targets"][:, :, len(ARM_ACTIONS) :] > 0).any(axis=(1, 2))
    is_down = labels["posture"] == Posture.LYING
    trunks = (points[:, :, SHOULDERS] - points[:, :, HIPS]).mean(axis=2)
    is_bent = trunks[..., 2] < 0.5 * np.linalg.norm(trunks, axis=2)
    tracker_noise.add_tracking_errors(points, residuals, has_leg_action, is_down | is_bent, fields)
    is_close = fields.sample_flags(0.11, 3)
    is_hidden = _sample_occlusions(clean_points, is_2d, is_close, fields)
    # The pose tracker carries only the trunk and the knees of someone whom it cannot read.
    is_unreadable = (
        is_down & is_2d[:, None] & (fields.sample_noise(6) > fields.sample_uniform(-1, 3, 2))
    )
    is_hidden |= is_unreadable[..., None] & ~_IS_CARRIED
    is_hidden &= ~is_image[:, None, None]

    _rotate_sensor(points, is_2d, fields)
    points[is_2d] = _project_points(points, is_close, fields)[is_2d]
    points[is_image] = _augment_images(images, RandomFields(random, *images.shape[:2]))
    points = tracker_noise.apply_timing(points, fields)
    tracker_noise.apply_hand_convention(points, fields)
    points[is_hidden] = np.nan
    _mask_labels(labels, np.isfinite(points[..., 0]))

    points[is_2d] = points[is_2d][..., [1, 2, 0]] * np.float32([1, -1, 0])
    up = np.where(is_2d[:, None], np.float32([0, -1, 0]), np.float32([0, 0, 1]))
    return SensedBatch(points, up, is_2d, clean_points)


def _rotate_to_sensor(points: FloatArray, fields: RandomFields) -> None:
    """Center and rotate each person: most face the sensor at +X, some show a side or the back."""
    chest = np.nan_to_num(points[:, :, SHOULDERS].mean(axis=2, keepdims=True))
    points -= chest.mean(axis=1, keepdims=True) * np.float32([1, 1, 0])
    across = np.nan_to_num(points[:, :, 0] - points[:, :, 1]).mean(axis=1)
    heading = np.arctan2(across[:, 0], across[:, 1])[:, None, None]
    choice = fields.sample_uniform(0, 1, 3)
    side_view = np.sign(fields.sample_normal(1, 3)) * np.pi / 2 + fields.sample_normal(0.35, 3)
    yaws = [fields.sample_normal(0.25, 3), fields.sample_normal(0.8, 3), side_view]
    yaw = np.select(
        [choice < 0.42, choice < 0.68, choice < 0.9], yaws, fields.sample_uniform(-np.pi, np.pi, 3)
    )
    rotate_points(points, heading + yaw, 0, 1)


def _sample_occlusions(
    points: FloatArray, is_2d: BoolArray, is_close: BoolArray, fields: RandomFields
) -> BoolArray:
    """Return `(batch, frames, JOINTS)`: the joints that the sensor does not report."""
    heights = points[..., 2]
    chest_height = np.nan_to_num(heights[:, :, :1]).max(axis=1, keepdims=True)
    first_hidden = fields.random.choice(
        [HIPS.start, KNEES.start, ANKLES.start, HEAD],
        (fields.batch_size, 1, 1),
        p=[0.03, 0.07, 0.05, 0.85],
    )
    first_hidden = np.where(is_close, HIPS.start, first_hidden)
    is_hidden = np.broadcast_to(
        (first_hidden <= _JOINT_INDICES) & (_JOINT_INDICES < HEAD), heights.shape
    ).copy()

    # The image's edges, and furniture in front.
    is_hidden |= (
        is_close
        & fields.sample_flags(0.7, 3)
        & (heights < chest_height - fields.sample_uniform(0.15, 0.6, 3))
    )
    is_hidden |= fields.sample_flags(0.08, 3) & (
        heights < chest_height - fields.sample_uniform(0.7, 1.3, 3)
    )
    is_hidden |= fields.sample_flags(0.08, 3) & (
        heights > chest_height + fields.sample_uniform(0.12, 0.5, 3)
    )
    is_hidden |= (
        fields.sample_flags(0.3, 3)
        & _IS_LIMB
        & (fields.sample_noise(2, len(JOINTS)) > fields.sample_uniform(1.1, 2.3, 3))
    )
    is_hidden |= (
        fields.sample_flags(0.06, 3) & _IS_ARM & (fields.sample_flags(0.5, 3) == _JOINT_SIDES)
    )
    is_hidden[..., HEAD] |= fields.sample_flags(0.04, 2)

    # In an image, the body covers the far limbs of someone who is side-on.
    chest = points[:, :, SHOULDERS].mean(axis=2, keepdims=True)
    across = points[:, :, :1] - points[:, :, 1:2]
    is_far = (across[..., 0] > 0) == _JOINT_SIDES
    is_covered = abs(points[..., 1] - chest[..., 1]) < fields.sample_uniform(0.05, 0.35, 3)
    is_candidate = np.where(fields.sample_flags(0.5, 3), _IS_ARM, _IS_LIMB) & is_2d[:, None, None]
    is_hidden |= (
        fields.sample_flags(0.65, 3)
        & (abs(across[..., 1]) < 0.2)
        & is_far
        & is_covered
        & is_candidate
    )

    is_hidden[..., HANDS] |= is_hidden[..., WRISTS]
    for pair in (SHOULDERS, HIPS):  # The observer completes a pair from either joint.
        is_hidden[..., pair] = is_hidden[..., pair].all(axis=2, keepdims=True)
    is_hidden[..., KNEES] |= is_hidden[..., HIPS]
    return is_hidden


def _rotate_sensor(points: FloatArray, is_2d: BoolArray, fields: RandomFields) -> None:
    """Pitch and roll a camera, or misjudge a 3D sensor's gravity."""
    camera_pitch = np.where(
        fields.sample_flags(0.65, 3),
        fields.sample_uniform(-0.25, 0.3, 3),
        fields.sample_uniform(0.25, 0.95, 3),
    )
    pitch = np.where(is_2d[:, None, None], camera_pitch, fields.sample_normal(0.13, 3))
    # A sensor that drives, pans or nods without TF moves the whole body.
    is_moving = fields.sample_flags(0.12)
    velocity = fields.sample_noise(20, 1, 3) * np.float32([0.035, 0.035, 0.02])
    points += (is_moving * fields.sample_uniform(0, 1) * velocity).cumsum(axis=1)
    turns = is_moving[..., 0] * fields.sample_noise(12, 2) * fields.sample_uniform(0, 1, 3)
    rotate_points(points, 0.5 * turns[..., :1], 0, 1)
    pitch = pitch + 0.12 * turns[..., 1:]
    points[..., 2] -= np.nan_to_num(points[:, :, :1, 2]).mean(
        axis=1, keepdims=True
    ) - fields.sample_uniform(-0.2, 0.7, 3)
    rotate_points(points, -pitch, 0, 2)
    rotate_points(points, fields.sample_normal(0.05, 3), 1, 2)


def _project_points(points: FloatArray, is_close: BoolArray, fields: RandomFields) -> FloatArray:
    """Return the points on the plane x = 0 of a pinhole camera on the +X axis, which may shake."""
    nearest = np.nan_to_num(points[..., 0]).max(axis=(1, 2), keepdims=True)
    distance = np.where(
        is_close, fields.sample_uniform(0.35, 1.5, 3), fields.sample_uniform(1.1, 6, 3)
    )
    projected = points * (distance / (nearest + distance - points[..., 0]))[..., None]
    projected += (
        fields.sample_flags(0.15) * fields.sample_noise(2, 1, 3) * fields.sample_level(0.07)
    )
    return projected * np.float32([0, 1, 1])


def _augment_images(points: FloatArray, fields: RandomFields) -> FloatArray:
    """Return real 2D clips with other proportions, roll and jitter."""
    points = points + fields.sample_noise(2.5, len(JOINTS), 3) * fields.sample_level(0.03)
    points += fields.sample_offsets(len(JOINTS), 3) * 0.02
    points[..., 1] *= fields.sample_uniform(0.8, 1.25, 3)
    rotate_points(points, fields.sample_normal(0.12, 3), 1, 2)
    return points


def _mask_labels(labels: RecordArray, is_visible: BoolArray) -> None:
    """An action whose limbs are out of view is no action, or is ignored if they just were in it."""
    targets = labels["targets"]
    wrists = is_visible[..., WRISTS]
    has_legs = is_visible[..., KNEES].any(axis=2) | is_visible[..., ANKLES].any(axis=2)
    for index, action in enumerate(ACTIONS):
        if action in ARM_ACTIONS:
            sides = labels["sides"][..., index]
            both = wrists.all(axis=2) if action == "clap" else wrists.any(axis=2)
            is_seen = np.select(
                [sides == Side.LEFT, sides == Side.RIGHT], [wrists[..., 0], wrists[..., 1]], both
            )
        elif index == _KICK:
            is_seen = is_visible[..., ANKLES].any(axis=2)
        else:
            is_seen = is_visible[..., 0]
        was_seen = maximum_filter1d(is_seen, 13, axis=1, origin=6, mode="constant")
        is_unseen = (targets[..., index] > 0) & ~is_seen
        # With the elbow in view, a wrist above the image's edge may still be told.
        may_show = was_seen | (action in ("raise_hand", "wave_hands", "clap")) & is_visible[
            ..., ELBOWS
        ].all(axis=2)
        replacement = np.where(was_seen & (index == _FALL), 1, np.where(may_show, IGNORED, 0))
        targets[..., index][is_unseen] = replacement[is_unseen]
        if action in BODY_ACTIONS and index not in (_FALL, _KICK):
            has_hips = is_visible[..., HIPS.start].any(axis=1, keepdims=True)
            targets[..., index][
                (targets[..., index] > 0) & ~has_hips & (action in ("crouch", "jump"))
            ] = IGNORED
    postures = labels["posture"]
    postures[~has_legs & (postures != Posture.LYING) & (postures != IGNORED)] = Posture.UNKNOWN
    postures[~is_visible[..., 0]] = IGNORED
