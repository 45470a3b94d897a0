"""The registry of input kinds: all that depends on the sensor and not on the method.

Imports are local, so that neither kind loads the other's code.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.observations import Observation
from actrec_ros.core.tracks import Frame, Track
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.recording import CameraRecording, Recording, SkeletonRecording
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

if TYPE_CHECKING:
    from actrec_ros.volume.people.finder import PeopleFinder

    Finder = PeopleFinder | None

_MIN_UP_Z = 0.9  # Gravity that is estimated from bodies is a few degrees off.


class InputKind(Protocol):
    """One kind of sensor.

    Attributes:
        source: Its name in messages and topics.
        default_method: The method that training uses unless the user names another.
        model_file_name: The file of its shipped model.
        dimension_counts: The dimensions that its input can have, all of which that model reads.
        is_cpu_bound: Whether its recordings are worth one process for each core, at any size.
    """

    source: str
    default_method: str
    model_file_name: str
    dimension_counts: tuple[int, ...]
    is_cpu_bound: bool

    def get_display_name(self, dimensions: int) -> str:
        """Return its name in text for users."""

    def get_taught_directory_name(self, dimensions: int) -> str:
        """Return the name of its directory of taught examples."""

    def check_frame(self, frame: Frame, dimensions: int) -> None:
        """Raise `InputError` unless a model of `dimensions` can read `frame`."""

    def adapt_recording(
        self, recording: Recording, options: ReadOptions, seed: int
    ) -> tuple[Recording, "Finder"]:
        """Return `recording` as this kind of input, and its people finder if it needs one."""

    def has_floor_position(self, observation: Observation) -> bool:
        """Return whether `observation.position` is in a frame with +Z up."""

    def list_observed_joints(self, tracks: Sequence[Track]) -> tuple[str, ...]:
        """Return the names of the joints that are seen in any of `tracks`."""

    def mirror_track(self, track: Track) -> Track:
        """Return the same motion on the other side of the body."""


class Skeletons:
    """The `InputKind` of 2D or 3D keypoints."""

    source = "skeleton"
    default_method = "trisarea"
    model_file_name = "skeleton.actrec"
    dimension_counts: tuple[int, ...] = (2, 3)
    is_cpu_bound = False

    def get_display_name(self, dimensions: int) -> str:
        return f"{dimensions}D skeletons"

    def get_taught_directory_name(self, dimensions: int) -> str:
        return f"skeleton_{dimensions}d"

    def check_frame(self, frame: Frame, dimensions: int) -> None:
        if not isinstance(frame, SkeletonFrame):
            message = f"the model reads a SkeletonFrame, not {type(frame).__name__}."
            raise InputError(message, ErrorCode.MODEL_MISMATCH)
        if not len(frame.people):
            return
        shape = np.shape(frame.points)
        expected = (len(frame.people), len(frame.joints))
        if shape not in ((*expected, 2), (*expected, 3)):
            raise InputError(
                f"the frame's points have shape {shape}; expected {(*expected, dimensions)}, "
                "which is (people, joints, axes).",
                ErrorCode.INVALID_ARGUMENT,
            )
        if shape[2] != dimensions:
            raise InputError(
                f"the model reads {dimensions}D skeletons, but the frame is {shape[2]}D. Use "
                f"open_model('default', dimensions={shape[2]}), or a model trained on such input.",
                ErrorCode.MODEL_MISMATCH,
            )

    def adapt_recording(
        self, recording: Recording, options: ReadOptions, seed: int
    ) -> tuple[SkeletonRecording, None]:
        if isinstance(recording, SkeletonRecording):
            return recording, None
        if not options.pose:
            raise InputError(
                f"{recording.path}: this is a camera recording, and the method reads skeletons. "
                "Add --pose to find them in it, or use a model of the method mhv or mhv-bayes.",
                ErrorCode.MODEL_MISMATCH,
            )
        from actrec_ros.runtime.fusion.triangulated import TriangulatedRecording

        return TriangulatedRecording(recording, options), None

    def has_floor_position(self, observation: Observation) -> bool:
        return observation.position is not None and bool(observation.row["up_3d"][2] > _MIN_UP_Z)

    def list_observed_joints(self, tracks: Sequence[Track]) -> tuple[str, ...]:
        from actrec_ros.skeleton.body import BODY_JOINTS
        from actrec_ros.skeleton.rows import get_seen_joints

        seen = {joint for track in tracks for joint in get_seen_joints(track.rows)}
        return tuple(joint for joint in BODY_JOINTS if joint in seen)

    def mirror_track(self, track: Track) -> Track:
        from actrec_ros.skeleton.rows import mirror_rows

        return Track(track.times, mirror_rows(track.rows))


class Cameras:
    """The `InputKind` of a rig's images. Skeleton recordings are rendered into masks."""

    source = "volume"
    default_method = "mhv"
    model_file_name = "cameras.actrec"
    dimension_counts: tuple[int, ...] = (3,)
    is_cpu_bound = True

    def get_display_name(self, dimensions: int) -> str:
        return "cameras"

    def get_taught_directory_name(self, dimensions: int) -> str:
        return "volume"

    def check_frame(self, frame: Frame, dimensions: int) -> None:
        if not isinstance(frame, CameraFrames):
            message = f"the model reads CameraFrames, not {type(frame).__name__}."
            raise InputError(message, ErrorCode.MODEL_MISMATCH)

    def adapt_recording(
        self, recording: Recording, options: ReadOptions, seed: int
    ) -> tuple[CameraRecording, "PeopleFinder"]:
        from actrec_ros.geometry.rig_file import read_rig
        from actrec_ros.io.rendered import render_recording
        from actrec_ros.volume.people.finder import PeopleFinder

        if isinstance(recording, CameraRecording):
            return recording, PeopleFinder(recording.rig, backgrounds=recording.backgrounds)
        masks = render_recording(recording, read_rig(options.rig) if options.rig else None, seed)
        return masks, masks.create_finder()

    def has_floor_position(self, observation: Observation) -> bool:
        return True

    def list_observed_joints(self, tracks: Sequence[Track]) -> tuple[str, ...]:
        return ()

    def mirror_track(self, track: Track) -> Track:
        return track  # A hull's features do not distinguish left from right.


SKELETONS = Skeletons()
CAMERAS = Cameras()
INPUTS: dict[str, InputKind] = {SKELETONS.source: SKELETONS, CAMERAS.source: CAMERAS}
