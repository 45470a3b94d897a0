"""Stores every frame of a recording, and renders any of them on request."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, cast

from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.tracks import Frame
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.recording import Recording, SkeletonRecording
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.visualization import drawing
from actrec_ros.visualization.camera_scene import CameraScene, Tile, convert_for_display
from actrec_ros.visualization.image_scene import ImageScene, pair_with_images
from actrec_ros.visualization.skeleton_scene import SkeletonScene
from actrec_ros.visualization.web.server import Query
from actrec_ros.visualization.web.spool import Spool
from actrec_ros.volume.frames import Body, CameraFrames

_MOSAIC_WIDTH_PX = 1440
_MAX_STORED_SIZE = (960, 960)
_STORED_QUALITY = 70
_MIN_RENDERED_SIDE_PX = 64
_MAX_RENDERED_SIDE_PX = 1920


class TrackedFrame(NamedTuple):
    """A recording's frame, with the hulls that were found in it if it is a rig's.

    `other_people` holds the ids of those whom a rig sees only as skeletons.
    """

    frame: Frame
    bodies: Sequence[Body] = ()
    other_people: Sequence[str] = ()


class StoredFrame(NamedTuple):
    """The time of a frame that a renderer has stored, and the people in view."""

    time: float
    people: Sequence[str]


class ViewSettings(NamedTuple):
    """How to render a frame: its maximum size, a 3D scene's rotation, and one camera or all."""

    size: drawing.Size
    yaw_rad: float = 0.0
    camera: str = ""

    @classmethod
    def from_query(cls, query: Query) -> "ViewSettings":
        """Parse the parameters of a request, and limit the size."""
        sides = [max(1, int(query[name])) for name in ("width", "height")]
        scale = min(1, _MAX_RENDERED_SIDE_PX / max(sides))
        width, height = (max(_MIN_RENDERED_SIDE_PX, round(side * scale)) for side in sides)
        yaw_rad = math.remainder(float(query["yaw"]), math.tau)
        return cls((width, height), yaw_rad, query.get("camera", ""))


class FrameRenderer(Protocol):
    """Renders one kind of recording. `tiles` is empty unless the images are mosaics."""

    can_rotate: bool
    tiles: Sequence[Tile]

    def store_frames(self, frames: Iterable[TrackedFrame]) -> Iterator[StoredFrame]:
        """Store the recording, and yield each frame as soon as it can be rendered."""

    def render(self, index: int, settings: ViewSettings) -> ImageArray:
        """Return the stored frame at `index` as a BGR image."""


def create_renderer(recording: Recording) -> FrameRenderer:
    """Return the renderer that shows the most of `recording`."""
    if recording.rig:
        return _MosaicRenderer(recording.rig)
    if recording.has_images:
        return ImageRenderer(recording.read_images())
    return _SkeletonRenderer(cast(SkeletonRecording, recording).frames())


class ImageRenderer:
    """Renders one camera's `(time, image)` pairs, with the skeletons that were found in them."""

    can_rotate = False
    tiles: Sequence[Tile] = ()

    def __init__(self, images: Iterable[tuple[float, ImageArray]]) -> None:
        self._images = images
        self._scene = ImageScene()
        self._spool = Spool[tuple[bytes, SkeletonFrame | None]]()

    def store_frames(self, frames: Iterable[TrackedFrame]) -> Iterator[StoredFrame]:
        """Store each image with the latest skeletons."""
        timed_frames = ((frame.time, frame) for frame, *_ in frames)
        for time, image, frame in pair_with_images(self._images, timed_frames):
            small_image = _limit_size(image)
            skeletons = _copy_keypoints(frame, len(small_image) / len(image)) if frame else None
            self._spool.append((drawing.encode_jpeg(small_image, _STORED_QUALITY), skeletons))
            yield StoredFrame(time, skeletons.people if skeletons else ())

    def render(self, index: int, settings: ViewSettings) -> ImageArray:
        """Return the stored frame at `index` as a BGR image."""
        jpeg, skeletons = self._spool[index]
        image = drawing.decode_jpeg(jpeg)
        return self._scene.draw(image, skeletons, size=drawing.fit_size(image, settings.size))


class _SkeletonRenderer:
    tiles: Sequence[Tile] = ()

    def __init__(self, sample_frames: Iterable[SkeletonFrame]) -> None:
        self._scene = SkeletonScene(sample_frames)
        self._spool = Spool[SkeletonFrame]()
        self.can_rotate = self._scene.is_3d

    def store_frames(self, frames: Iterable[TrackedFrame]) -> Iterator[StoredFrame]:
        for frame, *_ in frames:
            skeletons = _copy_keypoints(frame)
            self._spool.append(skeletons)
            yield StoredFrame(skeletons.time, skeletons.people)

    def render(self, index: int, settings: ViewSettings) -> ImageArray:
        return self._scene.draw(self._spool[index], settings.size, {}, settings.yaw_rad)


class _MosaicRenderer:
    can_rotate = False

    def __init__(self, rig: Rig) -> None:
        self._scene = CameraScene(rig, _MOSAIC_WIDTH_PX)
        self._spool = Spool[tuple[dict[str, bytes], Sequence[Body]]]()
        self.tiles: Sequence[Tile] = self._scene.tiles

    def store_frames(self, frames: Iterable[TrackedFrame]) -> Iterator[StoredFrame]:
        for frame, bodies, other_people in frames:
            jpegs = {
                name: drawing.encode_jpeg(_limit_size(convert_for_display(image)), _STORED_QUALITY)
                for name, image in cast(CameraFrames, frame).images.items()
            }
            self._spool.append((jpegs, bodies))
            yield StoredFrame(frame.time, [*(body.person for body in bodies), *other_people])

    def render(self, index: int, settings: ViewSettings) -> ImageArray:
        jpegs, bodies = self._spool[index]
        frame = CameraFrames(0.0, {name: drawing.decode_jpeg(jpeg) for name, jpeg in jpegs.items()})
        if settings.camera:
            return self._scene.draw_single_view(settings.camera, frame, bodies, settings.size)
        return self._scene.draw(frame, bodies, {}, {})


def _copy_keypoints(frame: Frame, scale: float = 1.0) -> SkeletonFrame:
    """Return only the part of a skeleton frame that is drawn; its depth image would be large."""
    skeletons = cast(SkeletonFrame, frame)
    return SkeletonFrame(frame.time, skeletons.people, skeletons.joints, skeletons.points * scale)


def _limit_size(image: ImageArray) -> ImageArray:
    size = drawing.fit_size(image, _MAX_STORED_SIZE)
    return drawing.resize_image(image, size) if size[1] < len(image) else image
