"""A rig's colour footage as skeletons in the room's frame."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.recording import CameraRecording, SkeletonRecording
from actrec_ros.pose.networks import load_shared_networks
from actrec_ros.pose.rig.tracker import RigTracker
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import Body, CameraFrames
from actrec_ros.volume.people.finder import PeopleFinder

_PROBE_FRAME_COUNT = 25


def create_rig_tracker(footage: CameraRecording, options: ReadOptions) -> RigTracker:
    """Return a tracker for `footage`; raise `InputError` unless two cameras give colour images."""
    color_counts = (
        sum(image.ndim == 3 for image in frames.images.values())
        for frames in islice(footage.frames(), _PROBE_FRAME_COUNT)
    )
    if not any(color_count >= 2 for color_count in color_counts):
        raise InputError(
            f"{footage.path}: skeletons need colour images from two cameras, and these are masks.",
            ErrorCode.UNSUPPORTED_ENCODING,
        )
    return RigTracker(footage.rig, load_shared_networks(options.networks))


def get_body_centers(bodies: Iterable[Body]) -> list[tuple[float, float, float]]:
    """Return the centre of each hull, in metres."""
    return [(body.x, body.y, body.height / 2) for body in bodies]


class TriangulatedRecording(SkeletonRecording):
    """The skeletons of a camera recording, at the rate at which a live rig measures them."""

    dimensions = 3
    frame_count = None

    def __init__(self, footage: CameraRecording, options: ReadOptions) -> None:
        self.path = footage.path
        self._footage = footage
        self._options = options

    def frames(self) -> Iterator[SkeletonFrame]:
        """Yield the skeletons that were measured."""
        return (skeletons for _, skeletons in self._track_frames() if skeletons)

    def interpolate_frames(self) -> Iterator[SkeletonFrame]:
        """Yield skeletons for each frame of the footage, interpolated between those measured."""
        previous: SkeletonFrame | None = None
        skipped: list[CameraFrames] = []
        for frames, skeletons in self._track_frames():
            if not skeletons:
                skipped.append(replace(frames, images={}))
                continue
            if previous:
                yield from (_interpolate(previous, skeletons, target) for target in skipped)
            yield skeletons
            previous = skeletons
            skipped = []
        if previous:
            yield from (_interpolate(previous, previous, target) for target in skipped)

    def _track_frames(self) -> Iterator[tuple[CameraFrames, SkeletonFrame | None]]:
        footage = self._footage
        tracker = create_rig_tracker(footage, self._options)
        finder = PeopleFinder(footage.rig, backgrounds=footage.backgrounds)
        for frames in footage.frames():
            yield frames, tracker.update(frames, get_body_centers(finder.update(frames)))


def _interpolate(
    before: SkeletonFrame, after: SkeletonFrame, target: CameraFrames
) -> SkeletonFrame:
    fraction = (target.time - before.time) / ((after.time - before.time) or float("inf"))
    later_points = dict(zip(after.people, after.points, strict=True))
    points = before.points.copy()
    for body, person in zip(points, before.people, strict=True):
        body += fraction * (later_points.get(person, body) - body)
    return replace(before, time=target.time, stamp_ns=target.stamp_ns, points=points)
