"""The public Python API. These names are stable; other modules may change."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IDLE, IGNORE, Event, Side
from actrec_ros.core.states import PersonState, Posture, Ray
from actrec_ros.evaluation.clips import evaluate_clips
from actrec_ros.evaluation.streams import evaluate_stream
from actrec_ros.geometry.zones import Zone
from actrec_ros.io.in_memory import MotionRecording
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.opening import collect_motions, open_recording
from actrec_ros.io.recording import Recording
from actrec_ros.io.tables.labels import Label, read_labels
from actrec_ros.io.zones import read_zones
from actrec_ros.models.model import Model
from actrec_ros.runtime.incidents import Incident, IncidentState, IncidentTracker
from actrec_ros.runtime.input_kinds import SKELETONS
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model, open_model_for_recording
from actrec_ros.runtime.playback import play_recording
from actrec_ros.runtime.registry import skeleton_recognizer
from actrec_ros.simulation.motion_generator import perform
from actrec_ros.skeleton.frames import Motion, SkeletonFrame
from actrec_ros.teaching.extending import extend, forget
from actrec_ros.training.estimator import ActionClassifier
from actrec_ros.training.train import train

if TYPE_CHECKING:
    from actrec_ros.pose.tracker import PoseTracker

__all__ = [
    "ActionClassifier",
    "ErrorCode",
    "Event",
    "Incident",
    "IncidentState",
    "IncidentTracker",
    "InputError",
    "Label",
    "Model",
    "Motion",
    "PersonState",
    "Posture",
    "Ray",
    "ReadOptions",
    "Side",
    "SkeletonFrame",
    "Zone",
    "evaluate_clips",
    "evaluate_stream",
    "extend",
    "forget",
    "open_model",
    "perform",
    "pose_tracker",
    "read_clips",
    "read_labels",
    "read_zones",
    "recognize",
    "skeleton_recognizer",
    "train",
]


def recognize(
    recording: Motion | Path | str,
    model: Model | Path | str = DEFAULT_MODEL,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> list[Event]:
    """Return the events that a node would publish for a motion, a file, a directory or a bag.

    Raises:
        InputError: If the recording or the model cannot be used, or they do not suit each other.
    """
    opened = _open_recording(recording, options)
    playback = play_recording(opened, _resolve_model(model, opened, options), options)
    return [event for _, events, _ in playback for event in events]


def pose_tracker(networks: Path | str | None = None) -> "PoseTracker":
    """Return a tracker of 2D skeletons in one camera's images. It needs the extra `pose`."""
    from actrec_ros.pose.networks import PoseNetworks
    from actrec_ros.pose.tracker import PoseTracker

    return PoseTracker(PoseNetworks(Path(networks) if networks else None, download=True))


def read_clips(
    labels: Sequence[Label], options: ReadOptions = DEFAULT_OPTIONS
) -> tuple[list[Motion], list[str], list[str]]:
    """Return the labelled skeleton clips as `X`, `y` and `groups` for scikit-learn.

    Raises:
        InputError: If a recording has no skeletons, or a label does not identify one person.
    """
    clip_labels = [label for label in labels if label.action not in (IDLE, IGNORE)]
    motions = {}
    for path in dict.fromkeys(label.recording for label in clip_labels):
        skeletons, _ = SKELETONS.adapt_recording(open_recording(path, options), options, 0)
        motions[path] = collect_motions(skeletons)
    return (
        [_extract_clip(label, motions[label.recording]) for label in clip_labels],
        [label.action for label in clip_labels],
        [label.subject or str(label.recording) for label in clip_labels],
    )


def _open_recording(recording: object, options: ReadOptions) -> Recording:
    if isinstance(recording, Motion):
        return MotionRecording(recording, options=options)
    if isinstance(recording, str | PathLike):
        return open_recording(Path(recording), options)
    raise InputError(
        f"recording: expected a path or a Motion(times, joints, points), not "
        f"{type(recording).__name__}.",
        ErrorCode.INVALID_ARGUMENT,
    )


def _resolve_model(model: Model | Path | str, recording: Recording, options: ReadOptions) -> Model:
    if isinstance(model, Model):
        return model
    return open_model_for_recording(model, recording, options)


def _extract_clip(label: Label, motions: Mapping[str, Motion]) -> Motion:
    candidates = [motion for person, motion in motions.items() if label.person in (None, person)]
    if len(candidates) != 1:
        people = ", ".join(motions) or "nobody"
        raise InputError(
            f"{label.source_location}: name the person; {label.recording} has {people}.",
            ErrorCode.UNKNOWN_PERSON,
        )
    (motion,) = candidates
    times = motion.times
    label.check_within(times[0], times[-1])
    start = times[0] if label.start is None else label.start
    end = times[-1] if label.end is None else label.end
    is_inside = (start <= times) & (times <= end)
    return Motion(times[is_inside], motion.joints, motion.points[is_inside])
