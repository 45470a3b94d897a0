"""A tracker's topic in a bag, as a skeleton recording."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.io.bags.camera_context import add_transforms, load_camera, read_with_depth_first
from actrec_ros.io.bags.storage import Bag
from actrec_ros.io.messages.camera_views import SKELETON_SOURCE_TYPE
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.messages.trackers.generic import SKELETONS_TYPE
from actrec_ros.io.messages.trackers.markers import MARKERS_TOPIC, MARKERS_TYPE
from actrec_ros.io.messages.trackers.ros4hri import GESTURE_TYPE, IDS_TYPE, SKELETON_2D_TYPE
from actrec_ros.io.messages.trackers.tracker import TrackerReader
from actrec_ros.io.messages.trackers.zed import ZED_TYPES
from actrec_ros.io.messages.transforms import TF_TYPE, TransformBuffer
from actrec_ros.io.recording import SkeletonRecording
from actrec_ros.skeleton.frames import SkeletonFrame

logger = logging.getLogger(__name__)

_MAX_LOGGED_ERROR_COUNT = 5
_ROS4HRI_TYPES = (IDS_TYPE, SKELETON_2D_TYPE)  # their points are normalised


class SkeletonBag(SkeletonRecording):
    """The skeletons on one topic. Time counts from its first message.

    Raises `InputError` if the topic shows nobody, unless it `may_be_empty` and is certainly a
    tracker's.
    """

    def __init__(
        self, bag: Bag, topic: str, options: ReadOptions, may_be_empty: bool = False
    ) -> None:
        self.path = bag.path
        self.topic = topic
        self.frame_count: int | None = None
        self.dimensions = 3
        self._bag = bag
        self._options = options
        self._frame_id = ""
        self._logged_errors: set[str] = set()
        last_error = None
        for result in self._read_results(is_probe=True):
            if isinstance(result, InputError):
                last_error = result
                continue
            self.dimensions = result.points.shape[2]
            if result.people:
                self._frame_id = result.frame_id
                return
        if last_error:
            raise last_error.with_prefix(self.path)
        if not (may_be_empty and topic in find_dedicated_tracker_topics(bag)):
            raise InputError(f"{self.path}: {topic} holds no skeleton.", ErrorCode.NO_PERSON)
        log_warning(logger, ErrorCode.NO_PERSON, "%s: nobody is in view on %s.", self.path, topic)

    def frames(self) -> Iterator[SkeletonFrame]:
        """Yield the frames as a node would get them. Bad messages are logged and skipped."""
        for result in self._read_results(is_probe=False):
            if isinstance(result, SkeletonFrame):
                yield result
            else:
                self._warn(result.code, f"{result} Such messages are left out.")

    def _read_results(self, is_probe: bool) -> Iterator[SkeletonFrame | InputError]:
        """Yield frames and errors. A probe reads only what is needed to find the first person."""
        message_type = self._bag.topic_types[self.topic]
        topics = {self.topic, *self._find_body_topics()}
        depth_topic = None
        if is_probe:
            # Any aspect ratio will do, and none of the camera's problems is logged twice.
            is_ros4hri = message_type in _ROS4HRI_TYPES
            options = replace(self._options, horizontal_fov=0.0)
            options = replace(options, aspect_ratio=1.0) if is_ros4hri else options
            tracker = TrackerReader(options, TransformBuffer())
        elif self.dimensions == 2:
            tracker, depth_topic = self._create_2d_tracker()
        else:
            tracker = TrackerReader(self._options, TransformBuffer())
            self._read_source(tracker)

        static_topics = []
        is_located = not is_probe and (self.dimensions == 3 or tracker.cameras.has_camera)
        if is_located or message_type == TF_TYPE or self._options.fixed_frame:
            static_topics = self._bag.find_tf_topics(static=True)
            topics.update(self._bag.find_topics([TF_TYPE]))
        # Static transforms come first, as a recorder may receive them late.
        for message in chain(
            self._bag.read_messages(static_topics),
            read_with_depth_first(self._bag, topics, depth_topic),
        ):
            try:
                if message.message_type == TF_TYPE and message.topic != self.topic:
                    add_transforms(tracker.transforms, message)
                else:
                    yield from tracker.read(*message)
            except InputError as error:
                yield error

    def _find_body_topics(self) -> list[str]:
        """Return the ROS4HRI topics that belong to the list of bodies, or to the one body."""
        message_type = self._bag.topic_types[self.topic]
        body_types = {IDS_TYPE: [SKELETON_2D_TYPE, GESTURE_TYPE], SKELETON_2D_TYPE: [GESTURE_TYPE]}
        namespace = f"{self.topic.rpartition('/')[0]}/"
        topics = self._bag.find_topics(body_types.get(message_type, ()))
        return [topic for topic in topics if topic.startswith(namespace)]

    def _create_2d_tracker(self) -> tuple[TrackerReader, str | None]:
        """Return a reader that knows the skeletons' camera, and the topic of its aligned depth."""
        calibration = None
        if self._options.camera_info:
            from actrec_ros.io.calibration.importing import make_camera_view

            calibration = make_camera_view(self._options, None)
        tracker = TrackerReader(self._options, TransformBuffer(), calibration)
        self._read_source(tracker)
        depth_topic = load_camera(self._bag, tracker.cameras, self._frame_id)
        if self._options.horizontal_fov and not (
            self._options.aspect_ratio
            or self._bag.topic_types[self.topic] in _ROS4HRI_TYPES
            or tracker.cameras.get_aspect_ratio(self._frame_id)
        ):
            raise InputError(
                f"{self.path}: --horizontal-fov needs the image size, which no CameraInfo or image "
                "in this bag states. Give the camera's calibration file with --camera-info.",
                ErrorCode.UNCALIBRATED_CAMERA,
            )
        return tracker, depth_topic

    def _read_source(self, tracker: TrackerReader) -> None:
        """Pass on `pose_node`'s description of its camera, and log the problems it reported."""
        source_topic = f"{self.topic}/source"
        if self._bag.topic_types.get(source_topic) != SKELETON_SOURCE_TYPE:
            return
        for message in self._bag.read_messages([source_topic]):
            with suppress(InputError):
                tracker.read(*message)
            if error := tracker.cameras.source_error:
                self._warn(error.code, str(error))

    def _warn(self, code: ErrorCode, text: str) -> None:
        if text not in self._logged_errors and len(self._logged_errors) < _MAX_LOGGED_ERROR_COUNT:
            self._logged_errors.add(text)
            log_warning(logger, code, "%s: %s", self.path, text)


def find_dedicated_tracker_topics(bag: Bag) -> list[str]:
    """Return the topics on which an empty message means an empty room, not a wrong set-up."""
    markers = [topic for topic in bag.find_topics([MARKERS_TYPE]) if topic.endswith(MARKERS_TOPIC)]
    zed_bodies = [topic for topic in bag.find_topics(ZED_TYPES) if "skeleton" in topic]
    return markers + bag.find_topics([SKELETONS_TYPE]) + zed_bodies
