"""`skeleton_node`: recognises actions from a skeleton tracker."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from visualization_msgs.msg import Marker

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.io.messages.images import decode_photograph
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.io.messages.trackers.markers import MARKERS_TOPIC
from actrec_ros.io.messages.trackers.tracker import TRACKER_TYPES
from actrec_ros.nodes.base.process import run_node
from actrec_ros.nodes.base.recognition_node import RecognitionNode
from actrec_ros.nodes.base.settings import SkeletonSettings
from actrec_ros.nodes.inputs.health import DEGRADED_INPUT_CODES
from actrec_ros.nodes.inputs.image_topic import ImageTopic
from actrec_ros.nodes.inputs.topics import (
    diagnose_missing_input,
    get_published_types,
    resolve_topic,
)
from actrec_ros.nodes.inputs.tracker_input import TrackerInput
from actrec_ros.nodes.outputs.hri_bodies import HriBodyOutput
from actrec_ros.nodes.outputs.markers import DisplayedPerson, make_skeleton_markers
from actrec_ros.runtime.input_kinds import SKELETONS
from actrec_ros.runtime.registry import check_input, skeleton_recognizer
from actrec_ros.runtime.warmup import warm_up
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.teaching.take import SkeletonTake

_STREAM_END_TIMEOUT_S = 1.0

logger = logging.getLogger(__name__)


class SkeletonNode(RecognitionNode[SkeletonSettings, SkeletonFrame]):
    """Reads a tracker's topic and recognises what each of its people does."""

    input_kind = SKELETONS
    settings_type = SkeletonSettings

    def __init__(self) -> None:
        super().__init__("skeleton_node")

    @property
    def has_attention(self) -> bool:
        """False if `pose_node` triangulates the skeletons from a rig."""
        return not (self._input.has_source and self._input.reader.cameras.is_rig)

    def configure(self) -> None:
        """Validate the tracker's options, and create the recogniser."""
        settings = self.settings
        self._options = settings.get_tracker_options()
        topics = (settings.topic or MARKERS_TOPIC, settings.camera_info_topic, settings.depth_topic)
        for topic in filter(None, topics):
            resolve_topic(self, topic)
        super().configure()
        self._body_output: HriBodyOutput | None = None
        if self.hri_output:
            with suppress(ImportError):  # An old hri_msgs has no normalised region of interest.
                self._body_output = HriBodyOutput(self, settings.ros4hri == "auto")
        warm_up(self.model)
        self.set_recognizer(skeleton_recognizer(self.model))

    def activate(self) -> None:
        """Subscribe to the tracker."""
        super().activate()
        settings = self.settings
        self._input = TrackerInput(
            self, self._options, self._on_frame, settings.camera_info_topic, settings.depth_topic
        )
        self.deactivation_stack.callback(self._input.close)
        self._evidence_images: ImageTopic | None = None
        self._has_warned_about_images = False
        self.deactivation_stack.callback(self._close_evidence_images)
        if self._body_output:
            self.deactivation_stack.callback(self._body_output.close)

    def poll(self) -> None:
        """Follow the tracker's publishers."""
        super().poll()
        self._input.poll()
        if self.saves_images:
            self._poll_evidence_images()
        if self._body_output:
            has_own_camera = self._input.has_source and bool(self._input.reader.cameras.image_topic)
            self._body_output.update_bodies(self.get_published_people(), has_own_camera)
        # The next tracker or bag is a new stream, however near its stamps are to the last one's.
        is_idle = self.meter.idle_s > _STREAM_END_TIMEOUT_S
        if is_idle and not get_published_types(self, self._input.topic):
            self.reset_recognizer()

    def diagnose_missing_input(self) -> InputError | None:
        """Return why no skeletons arrive. ROS4HRI sends none while nobody is in view."""
        topic = self._input.topic
        is_empty_scene = self._input.is_ros4hri and not self._input.reader.ros4hri.tracked_ids
        if is_empty_scene and get_published_types(self, topic):
            return None
        return diagnose_missing_input(self, topic, TRACKER_TYPES)

    def diagnose_frame(self, frame: SkeletonFrame) -> InputError | None:
        """Add skeletons that have too few joints. A frame with nobody in it is never an error."""
        if not frame.people:
            return None
        error = super().diagnose_frame(frame)
        if not error and self.recognizer and not self.recognizer.observations:
            return InputError(
                f"no skeleton on {self._input.topic} has a shoulder or neck and one whole "
                f"bone. Check the sensor's aim, and `layout`: it gives {', '.join(frame.joints)}.",
                ErrorCode.MISSING_JOINTS,
            )
        return error

    def get_input_error(self) -> InputError | None:
        """Add the error that `pose_node` reports, if it makes the skeletons unusable."""
        error = self._get_source_error()
        is_unusable = error and error.code not in DEGRADED_INPUT_CODES
        return error if is_unusable else super().get_input_error()

    def get_secondary_error(self) -> InputError | None:
        """Add any other error that `pose_node` reports, and a camera topic that is missing."""
        return (
            self._get_source_error()
            or self._input.diagnose_camera_topics()
            or super().get_secondary_error()
        )

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Add the number of messages that could not be used."""
        return {**super().get_diagnostic_values(), "dropped": self._input.dropped_count}

    def make_markers(self, frame: SkeletonFrame, people: Sequence[DisplayedPerson]) -> list[Marker]:
        """Return the bones and labels."""
        return make_skeleton_markers(frame, people)

    def on_recognized(self, frame: SkeletonFrame) -> None:
        """Buffer the frame as evidence."""
        self.evidence.add_skeletons(frame)

    def create_take(self, path: Path) -> SkeletonTake:
        """Return a recorder of the skeletons."""
        return SkeletonTake(path)

    def _poll_evidence_images(self) -> None:
        """Subscribe to the image topic that `pose_node` names."""
        topic = self._input.reader.cameras.image_topic
        if self._evidence_images and self._evidence_images.topic == topic:
            self._evidence_images.poll()
        elif topic:
            self._close_evidence_images()
            self._evidence_images = ImageTopic(self, topic, self._on_evidence_image, depth=1)
        elif self.get_published_people() and not self._has_warned_about_images:
            self._has_warned_about_images = True
            text = "parameter 'evidence_images' needs pose_node with one camera; saving no images."
            log_warning(logger, ErrorCode.MISSING_TOPIC, text)

    def _on_evidence_image(self, stamp_ns: int, message: RosMessage) -> None:
        self.evidence.add_image(stamp_ns, partial(decode_photograph, message))

    def _close_evidence_images(self) -> None:
        if self._evidence_images:
            self._evidence_images.close()
            self._evidence_images = None

    def _get_source_error(self) -> InputError | None:
        return self._input.reader.cameras.source_error if self._input.has_source else None

    def _on_frame(self, frame: SkeletonFrame) -> None:
        if frame.people:
            dimensions = frame.points.shape[2]
            self.teacher.set_dimensions(dimensions)
            check_input(self.model, self.input_kind, dimensions, self.settings.model)
        if frame.view:
            self.process_frame(frame, frame.view.frame_id, frame.view.camera.position.tolist())
        else:
            self.process_frame(frame, frame.frame_id, frame.sensor_position or (0, 0, 0))
        if self._body_output and (image_size := self._input.reader.cameras.image_size):
            self._body_output.publish_frame(frame, image_size, self.get_states())


def main() -> None:
    """Run the node."""
    run_node(SkeletonNode)


if __name__ == "__main__":
    main()
