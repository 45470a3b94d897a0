"""Checks of what a tracker sends."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.diagnostics.findings import DiagnosticReport, Finding
from actrec_ros.diagnostics.models import check_skeleton_model
from actrec_ros.diagnostics.timing import estimate_rate_hz
from actrec_ros.models.model import Model
from actrec_ros.skeleton.body import (
    BODY_JOINTS,
    REQUIRED_JOINTS,
    build_source_table,
    extract_bodies,
)
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.joints import SIDES, mirror_joint_name
from actrec_ros.skeleton.observer import SkeletonObserver
from actrec_ros.skeleton.sizes import compute_body_sizes

_MIN_RATE_HZ = 8.0
_MAX_LOST_FRACTION = 0.5
_MIN_BODY_SIZE_M = 0.05
_MAX_DESK_DISTANCE_M = 1.3
_LEG_JOINTS = tuple(name for name in BODY_JOINTS if name.endswith(("hip", "knee", "ankle")))


def check_skeletons(
    report: DiagnosticReport,
    source: str,
    frames: Sequence[SkeletonFrame],
    model: Model | None,
    from_images: bool = False,
) -> None:
    """Add what is wrong with consecutive frames; `model` is None for the shipped ones.

    `from_images` says that the pose networks found the skeletons in a recording.
    """
    rate_hz = estimate_rate_hz([frame.time for frame in frames])
    rate_text = f" at {rate_hz:.1f} Hz" if rate_hz else ""
    report.notes.append(f"{source}: {len(frames)} frames{rate_text}.")
    occupied = [frame for frame in frames if frame.people]
    if not occupied:
        report.notes.append(f"{source}: nobody was in view, so joints and units are unchecked.")
        return
    if rate_hz and rate_hz < _MIN_RATE_HZ:
        report.add(_make_rate_finding(source, rate_hz, from_images))
    dimensions = occupied[-1].points.shape[2]
    report.add(*check_skeleton_model(model, source, dimensions))
    bodies = collect_bodies(occupied)
    _check_joints(report, source, occupied[-1], bodies, model)
    if dimensions == 3 and (size_m := compute_median_size(bodies)) < _MIN_BODY_SIZE_M:
        cause = f"{source}'s bodies are {size_m * 1000:.1f} mm tall: metres divided by 1000."
        fix = "With yolo_ros and a depth image in metres, set depth_image_units_divisor to 1."
        report.add(Finding("wrong units", cause, fix))
    report.notes.extend(_describe_axes(source, occupied))


def collect_bodies(frames: Sequence[SkeletonFrame]) -> FloatArray:
    """Return the `(bodies, 15, 3)` `BODY_JOINTS` of everyone in `frames`, NaN where lost."""
    return np.concatenate([extract_bodies(frame.points, frame.joints) for frame in frames])


def compute_median_size(bodies: FloatArray) -> float:
    """Return the median diagonal of `(bodies, joints, 3)` points; infinity if none has any."""
    sizes = compute_body_sizes(bodies)
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else np.inf


def _make_rate_finding(source: str, rate_hz: float, from_images: bool) -> Finding:
    if from_images:
        cause = f"{source} gives {rate_hz:.1f} images a second, so quick actions may be missed."
        fix = "Record at 15 images a second or more. If the file's rate is wrong, add --fps."
        return Finding("slow camera", cause, fix)
    cause = f"{source} sends {rate_hz:.1f} frames a second, so quick actions may be missed."
    fix = "Run the tracker at 15 Hz or more. The Azure Kinect driver's default is 5: fps:=30."
    return Finding("slow tracker", cause, fix)


def _check_joints(
    report: DiagnosticReport,
    source: str,
    frame: SkeletonFrame,
    bodies: FloatArray,
    model: Model | None,
) -> None:
    """Report joints that have no name in `frame`, or are usually lost in `bodies`."""
    absent = _find_absent_joints(bodies, is_2d=frame.points.shape[2] == 2)
    source_table = build_source_table(frame.joints)
    is_close = _is_close_range(frame, bodies, absent)
    if is_close:
        report.notes.append(
            f"{source}: only the upper body is in view, as at a desk. Hand and arm signals work "
            "while the hand is in view; actions of the legs do not."
        )
    for joints, consequence in (
        (REQUIRED_JOINTS, "no action can be recognised without the arms"),
        (_LEG_JOINTS, "actions of the legs will be missed"),
    ):
        names = [name for name in joints if name in absent]
        if model and model.joints:
            names = [name for name in names if name in (*REQUIRED_JOINTS, *model.joints)]
        cause = f"{source} lacks {', '.join(names)} most of the time; {consequence}."
        if any(source_table[BODY_JOINTS.index(name)].max() < 0 for name in names):
            fix = f"Set `layout`, or name the joints so. It has: {', '.join(frame.joints)}."
            report.add(Finding("absent joints", cause, fix))
        elif names and not is_close:
            fix = "Move or tilt the sensor until the whole body is in view."
            report.add(Finding("absent joints", cause, fix))


def _find_absent_joints(bodies: FloatArray, is_2d: bool) -> set[str]:
    lost_fractions = np.isnan(bodies[..., 0]).mean(axis=0)
    lost = set(compress(BODY_JOINTS, lost_fractions > _MAX_LOST_FRACTION))
    # One shoulder or hip locates the other, and an image from the side hides the far limbs.
    return {
        name
        for name in lost
        if mirror_joint_name(name) in lost or not (is_2d or name.endswith(("shoulder", "hip")))
    }


def _is_close_range(frame: SkeletonFrame, bodies: FloatArray, absent: set[str]) -> bool:
    """Return whether the shoulders are in view, and the legs are not because the person is near."""
    if "left_shoulder" in absent or not {"left_ankle", "right_ankle"} <= absent:
        return False
    if frame.points.shape[2] == 2 or "left_hip" in absent:
        return True
    shoulders = bodies[:, [BODY_JOINTS.index(f"{side}_shoulder") for side in SIDES]]
    distances_m = np.linalg.norm(shoulders - (frame.sensor_position or (0, 0, 0)), axis=-1)
    return bool(np.nanmedian(distances_m) < _MAX_DESK_DISTANCE_M)


def _describe_axes(source: str, frames: Sequence[SkeletonFrame]) -> Iterator[str]:
    """Describe how the recogniser interprets the input's axes."""
    observer = SkeletonObserver()
    observations = [observation for frame in frames for observation in observer.observe(frame)]
    visible = [observation for observation in observations if observation.is_visible]
    if not visible:
        return
    last_frame = frames[-1]
    if not last_frame.up and last_frame.to_world is None:
        up = visible[-1].row["up"]
        axis = np.argmax(np.abs(up))
        angle_deg = np.degrees(np.arccos(min(abs(up[axis]), 1)))
        name = f"{'-' if up[axis] < 0 else '+'}{'xyz'[axis]}"
        direction = f"{angle_deg:.0f}° from {name}"
        yield f"{source}: up is taken to be {direction}. If that is wrong, set `up`."
    if observer.handedness.is_mirrored:
        yield (
            f"{source}: the bodies are mirrored, by left-handed axes or exchanged sides. "
            "That is allowed for. If events name the wrong side, change `swap_sides`."
        )
    elif last_frame.points.shape[2] == 3:
        yield f"{source}: the bodies are right-handed."
