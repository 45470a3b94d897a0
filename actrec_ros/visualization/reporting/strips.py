"""Draws clips as rows of images: stick figures, a video's frames, or hulls."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple, cast

import numpy as np

from actrec_ros.core.support.arrays import FloatArray, ImageArray
from actrec_ros.evaluation.clips import TEST_SEED, ClipResult
from actrec_ros.evaluation.dataset import map_recordings
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.recording import CameraRecording, SkeletonRecording
from actrec_ros.io.tables.labels import Label
from actrec_ros.models.model import Model
from actrec_ros.runtime.playback import FrameSource
from actrec_ros.skeleton.body import BODY_JOINTS
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.visualization import drawing
from actrec_ros.visualization.image_scene import TIME_TOLERANCE_S, ImageScene, pair_with_images
from actrec_ros.visualization.reporting import hulls
from actrec_ros.visualization.reporting.charts import encode_data_url
from actrec_ros.visualization.skeleton_scene import SkeletonScene
from actrec_ros.visualization.stick_figure import StickFigure, is_tracked
from actrec_ros.volume.frames import Body

_POSE_COUNT = 7
_POSE_SIZE_PX = (220, 280)
_VOLUME_SIZE_PX = (257, 280)
_CROP_MARGIN = 1.35
_HULL_STEP_S = 0.1  # Hulls that are closer in time differ mostly by noise.
_JPEG_QUALITY = 85


class Strip(NamedTuple):
    """A clip's images as `data:` URLs. Only a clip of hulls has motion `volumes`."""

    poses: str
    volumes: str = ""


def draw_strips(
    model: Model, clips: Sequence[ClipResult], indices: Iterable[int], options: ReadOptions
) -> dict[int, Strip]:
    """Draw the clips at `indices` of an evaluation. Each must have a track."""
    selected = {index: clips[index] for index in indices}
    if model.joints:
        return {
            index: _draw_skeleton_strip(clip, model.dimensions, options)
            for index, clip in selected.items()
        }
    # All labels are passed, because a rendered recording's position depends on their order.
    labels = [clip.label for clip in clips if clip.label]
    draw = partial(_draw_hull_strips, selected)
    results = map_recordings(draw, labels, model.method, model.dimensions, options, TEST_SEED)
    return {index: strip for strips in results for index, strip in strips.items()}


def _draw_skeleton_strip(clip: ClipResult, dimensions: int, options: ReadOptions) -> Strip:
    recording = open_recording(clip.label.recording, options) if clip.label else None
    if recording and recording.has_images:
        return _draw_video_strip(cast(SkeletonRecording, recording), clip)
    track = clip.track
    up = track.rows["up"][-1]
    known_up = tuple(up) if dimensions == 3 and np.isfinite(up).all() else None
    frames = [
        SkeletonFrame(time, ("",), BODY_JOINTS, body[None, :, :dimensions], known_up)
        for time, body in zip(track.times, track.rows["body"], strict=True)
    ]
    scene = SkeletonScene(frames)
    indices = _sample_indices(track.times)
    poses = [scene.draw(frames[index], _POSE_SIZE_PX, {}) for index in indices]
    return Strip(_encode_row(poses, track.times[indices]))


def _draw_video_strip(recording: SkeletonRecording, clip: ClipResult) -> Strip:
    """Return the clip's images, cropped to its person, with the skeletons that were found."""
    times = clip.track.times[_sample_indices(clip.track.times)]
    frames = takewhile(lambda frame: frame.time <= times[-1], recording.frames())
    timed_frames = ((frame.time, frame) for frame in frames)
    samples: list[tuple[ImageArray, SkeletonFrame]] = []
    for time, image, frame in pair_with_images(recording.read_images(), timed_frames):
        if frame:
            due_count = int((times <= time + TIME_TOLERANCE_S).sum())
            samples += [(image, frame)] * (due_count - len(samples))
        if len(samples) == len(times):
            break
    point_sets = [_select_person_points(frame, clip.people) for _, frame in samples]
    extent = np.max([np.ptp(points, axis=0) for points in point_sets if len(points)], axis=0)
    scale = min(_POSE_SIZE_PX / np.maximum(_CROP_MARGIN * extent, 1))
    scene = ImageScene()
    poses = []
    for (image, frame), points in zip(samples, point_sets, strict=True):
        points = points if len(points) else np.vstack(point_sets)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        poses.append(scene.draw_crop(image, frame, centre, scale, _POSE_SIZE_PX))
    return Strip(_encode_row(poses, times))


def _select_person_points(frame: SkeletonFrame, people: Iterable[str]) -> FloatArray:
    """Return the `(n, 2)` tracked pixels of `people`."""
    bodies = frame.points[np.isin(frame.people, [*people]), :, :2]
    points = StickFigure.from_joints(frame.joints, bodies).points
    return points[is_tracked(points)]


def _draw_hull_strips(
    selected: dict[int, ClipResult], source: FrameSource, labels: list[Label]
) -> dict[int, Strip]:
    """Play a recording again up to its last selected clip, because tracks keep no voxels."""
    clips = {index: clip for index, clip in selected.items() if clip.label in labels}
    if not (clips and source.finder):
        return {}
    bodies_by_time: dict[int, dict[float, Body]] = {index: {} for index in clips}
    end = max(clip.track.times[-1] for clip in clips.values())
    frames = cast(CameraRecording, source.recording).frames()
    for frame in takewhile(lambda frame: frame.time <= end, frames):
        for body in source.finder.update(frame):
            for index, clip in clips.items():
                times = clip.track.times
                if body.person in clip.people and times[0] <= frame.time <= times[-1]:
                    bodies_by_time[index][frame.time] = body
    return {index: _draw_hull_strip(bodies) for index, bodies in bodies_by_time.items() if bodies}


def _draw_hull_strip(bodies_by_time: dict[float, Body]) -> Strip:
    times = np.array([*bodies_by_time])
    bodies = [*bodies_by_time.values()]
    pose_indices = _sample_indices(times)
    poses = hulls.draw_poses(bodies, pose_indices, _POSE_SIZE_PX)
    indices = _sample_indices(times, round(np.ptp(times) / _HULL_STEP_S) + 1)
    volumes = hulls.draw_volumes(
        times[indices], [bodies[index] for index in indices], _VOLUME_SIZE_PX
    )
    return Strip(_encode_row(poses, times[pose_indices]), _encode_row(volumes))


def _sample_indices(times: FloatArray, count: int = _POSE_COUNT) -> list[int]:
    """Return the indices of `count` frames at uniform steps of time."""
    return [int(index) for index in np.searchsorted(times, np.linspace(times[0], times[-1], count))]


def _encode_row(images: list[ImageArray], times: Iterable[float] = ()) -> str:
    for image, time in zip(images, times, strict=False):
        drawing.draw_text(image, f"{time:.1f} s", (0, 0), 14)
    return encode_data_url("image/jpeg", drawing.encode_jpeg(np.hstack(images), _JPEG_QUALITY))
