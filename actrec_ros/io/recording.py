"""The two kinds of recording: skeletons, and the images of a rig's cameras."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.validation import validate_frames
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames


class _RecordingBase:
    """What every recording has, so that callers need not test its type.

    Attributes:
        source: The kind of input in the registry: `skeleton` or `volume`.
        dimensions: 2 or 3.
        frame_count: None where it is unknown.
        frame_rate: Frames per second of a video or a directory; 0 where it is unknown.
        has_images: Whether `read_images` yields the images of one camera.
        rig: The cameras, if the frames hold a rig's images.
        topics: Each rig camera's topic, in a bag.
    """

    source: str
    path: Path
    dimensions: int
    frame_count: int | None
    frame_rate: float = 0.0
    has_images = False
    rig: Rig | None = None
    topics: Mapping[str, str] = {}

    @property
    def backgrounds(self) -> Mapping[str, Sequence[ImageArray]] | None:
        """Images of the empty room by rig camera, if the recording has any."""
        return None

    def read_images(self) -> Iterator[tuple[float, ImageArray]]:
        """Yield the time and the `(height, width, 3)` BGR image of every frame of one camera."""
        return iter(())


class SkeletonRecording(_RecordingBase, ABC):
    """Skeletons over time.

    `requires_person` is true for tables and arrays, where no person at all means a failed export.
    In images and bags it means an empty room.
    """

    source = "skeleton"
    requires_person = False

    @abstractmethod
    def frames(self) -> Iterator[SkeletonFrame]:
        """Yield the frames from the start, with time on the recording's own axis."""

    def read_validated_frames(self) -> Iterator[SkeletonFrame]:
        """Yield `frames`, and raise `InputError` after the last if none had a usable body."""
        return validate_frames(self.frames(), self.path, self.requires_person)

    def require_skeletons(self) -> "SkeletonRecording":
        """Return this recording, for a caller that needs skeletons."""
        return self


class CameraRecording(_RecordingBase, ABC):
    """The images of a rig's cameras over time."""

    source = "volume"
    dimensions = 3
    rig: Rig

    @abstractmethod
    def frames(self) -> Iterator[CameraFrames]:
        """Yield the frames from the start, with time on the recording's own axis."""

    def read_validated_frames(self) -> Iterator[CameraFrames]:
        """Yield `frames`. The people finder checks the cameras as it processes them."""
        return self.frames()

    def require_skeletons(self) -> SkeletonRecording:
        """Raise `InputError`, for a caller that needs skeletons."""
        raise InputError(
            f"{self.path}: this is a camera recording, and skeletons are needed.",
            ErrorCode.UNSUPPORTED_FORMAT,
        )


Recording = SkeletonRecording | CameraRecording
