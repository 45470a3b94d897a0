"""Writes a recording with the recogniser's output as a video."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.observations import Observation
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.core.tracks import Frame
from actrec_ros.io.recording import Recording, SkeletonRecording
from actrec_ros.io.video.encoding import write_video
from actrec_ros.runtime.playback import FrameSource, Playback
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.visualization import drawing
from actrec_ros.visualization.camera_scene import CameraScene, rename_bodies
from actrec_ros.visualization.captions import Caption, CaptionTracker
from actrec_ros.visualization.gif import write_gif
from actrec_ros.visualization.image_scene import ImageScene, pair_with_images
from actrec_ros.visualization.skeleton_scene import SkeletonScene
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.motion_volumes import LiveHistories
from actrec_ros.volume.people.finder import PeopleFinder

_MAX_PAUSE_S = 2.0
_MIN_LEGIBLE_SIDE_PX = 640


class _VideoFormat(NamedTuple):
    write: Callable[[Path, Iterable[ImageArray], float], object]
    frame_rate: int
    skeleton_size: drawing.Size
    mosaic_width_px: int


class _LazyFrame(NamedTuple):
    """A frame that is drawn only if it is shown."""

    time: float
    draw: Callable[[], ImageArray]


class _CaptionedFrame(NamedTuple):
    frame: Frame
    captions: dict[str, Caption]
    observations: Sequence[Observation]


_FORMATS = {
    ".mp4": _VideoFormat(write_video, 30, (1280, 720), 1440),
    ".gif": _VideoFormat(write_gif, 10, (576, 324), 960),
}


def write_annotated_video(path: Path, source: FrameSource, playback: Playback) -> None:
    """Write `playback`, which comes from `source.play`, as an .mp4 or a .gif in real time.

    Raises:
        InputError: If `path` has another suffix or cannot be written, or there are no frames.
    """
    if not (video_format := _FORMATS.get(path.suffix.lower())):
        message = f"{path}: a video's name must end in {' or '.join(_FORMATS)}."
        raise InputError(message, ErrorCode.UNSUPPORTED_FORMAT)
    recording = source.recording
    steps = _add_captions(playback)
    if source.finder:
        frames = _draw_mosaics(source.finder, steps, video_format)
    elif recording.has_images:
        frames = _draw_on_images(recording, steps, video_format)
    else:
        frames = _draw_skeletons(cast(SkeletonRecording, recording), steps, video_format)
    images = _resample_frames(frames, video_format.frame_rate, recording.path)
    video_format.write(path, images, video_format.frame_rate)


def _add_captions(playback: Playback) -> Iterator[_CaptionedFrame]:
    tracker = CaptionTracker()
    for frame, events, recognizer in playback:
        captions = tracker.update(frame.time, events, recognizer)
        yield _CaptionedFrame(frame, captions, recognizer.observations)


def _draw_skeletons(
    recording: SkeletonRecording, steps: Iterable[_CaptionedFrame], video_format: _VideoFormat
) -> Iterator[_LazyFrame]:
    scene = SkeletonScene(recording.frames())
    for frame, captions, _ in steps:
        draw = partial(scene.draw, cast(SkeletonFrame, frame), video_format.skeleton_size, captions)
        yield _LazyFrame(frame.time, draw)


def _draw_on_images(
    recording: Recording, steps: Iterable[_CaptionedFrame], video_format: _VideoFormat
) -> Iterator[_LazyFrame]:
    scene = ImageScene()
    size = None
    timed_steps = ((step.frame.time, step) for step in steps)
    for time, image, step in pair_with_images(recording.read_images(), timed_steps):
        if size is None:
            side = min(max(*image.shape, _MIN_LEGIBLE_SIDE_PX), max(video_format.skeleton_size))
            size = drawing.fit_size(image, (side, side))
        frame = cast(SkeletonFrame, step.frame) if step else None
        yield _LazyFrame(
            time, partial(scene.draw, image, frame, step.captions if step else {}, size)
        )


def _draw_mosaics(
    finder: PeopleFinder, steps: Iterable[_CaptionedFrame], video_format: _VideoFormat
) -> Iterator[_LazyFrame]:
    scene = CameraScene(finder.rig, video_format.mosaic_width_px)
    live_histories = LiveHistories()
    for frame, captions, observations in steps:
        bodies = rename_bodies(finder.bodies, observations)
        histories = live_histories.update(frame.time, bodies)
        draw = partial(scene.draw, cast(CameraFrames, frame), bodies, histories, captions)
        yield _LazyFrame(frame.time, draw)


def _resample_frames(
    frames: Iterable[_LazyFrame], frame_rate: int, recording_path: Path
) -> Iterator[ImageArray]:
    """Yield `frame_rate` images for each second of `frames`, with long pauses shortened."""
    image = None
    previous_time = 0.0
    next_image_in_s = 0.0
    for time, draw in frames:
        if image is not None:
            next_image_in_s -= min(max(time - previous_time, 0), _MAX_PAUSE_S)
            while next_image_in_s < -0.5 / frame_rate:
                yield image
                next_image_in_s += 1 / frame_rate
        previous_time = time
        if next_image_in_s < 0.1 / frame_rate:
            image = draw()
            height, width = image.shape[:2]
            drawing.draw_text(image, f"{time:.1f} s", (width, height), width / 60)
            yield image
            next_image_in_s += 1 / frame_rate
    if image is None:
        message = f"{recording_path}: the recording has no frames to show."
        raise InputError(message, ErrorCode.EMPTY_INPUT)
