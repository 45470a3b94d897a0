"""The two inputs of `pose_node`: one camera, or a rig."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticStatus

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.messages.images import decode_photograph
from actrec_ros.io.messages.serialization import RosMessage, read_header
from actrec_ros.msg import PersonStateArray
from actrec_ros.nodes.base.lifecycle_node import ManagedNode
from actrec_ros.nodes.base.settings import PoseSettings
from actrec_ros.nodes.inputs.health import MAX_FRAME_INTERVAL_S, StampMonitor
from actrec_ros.nodes.inputs.image_topic import ImageTopic
from actrec_ros.nodes.inputs.rig_input import RigInput
from actrec_ros.nodes.inputs.topics import resolve_topic
from actrec_ros.nodes.outputs.label_messages import get_coordinates
from actrec_ros.pose.networks import PoseNetworks
from actrec_ros.pose.rig.tracker import RigTracker
from actrec_ros.pose.tracker import PoseTracker
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

SkeletonCallback = Callable[[SkeletonFrame, ImageArray, SkeletonFrame], None]
"""Takes the skeletons, one image of them, and the same skeletons in that image's pixels."""

_IDLE_SLEEP_S = 0.2
_MAX_IDLE_INTERVAL_S = 1.0  # The sleep spans more stream time when a bag is played fast.

logger = logging.getLogger(__name__)


class CameraPoses:
    """Skeletons in pixels, from one camera's newest image."""

    def __init__(
        self,
        node: ManagedNode[PoseSettings],
        networks: PoseNetworks,
        on_skeletons: SkeletonCallback,
    ) -> None:
        self._meter = node.meter
        self._tracker = PoseTracker(networks)
        self._on_skeletons = on_skeletons
        self._stamp_monitor = StampMonitor()
        self._last_stamp_ns = -1
        self.input = ImageTopic(node, node.settings.topic, self._on_image, depth=1)
        self.image_topic = self.input.topic
        node.deactivation_stack.callback(self.input.close)

    def get_errors(self) -> list[InputError]:
        """Return what is wrong with the camera's stamps, rate and images."""
        max_interval_s = _MAX_IDLE_INTERVAL_S if self._tracker.is_idle else MAX_FRAME_INTERVAL_S
        errors = [self._stamp_monitor.diagnose(max_interval_s), *self._tracker.get_problems()]
        return [error.with_prefix(self.image_topic) for error in errors if error]

    def get_diagnostic_values(self) -> dict[str, float]:
        """Return the number of images that never arrived."""
        return {"lost": self.input.lost_count}

    def make_statuses(self) -> list[DiagnosticStatus]:
        """Return no status, because the node's main status is the camera's."""
        return []

    def _on_image(self, stamp_ns: int, message: RosMessage) -> None:
        if stamp_ns == self._last_stamp_ns:
            text = "%s repeats a stamp; such images are left out."
            log_warning(logger, ErrorCode.INVALID_TIMESTAMPS, text, self.image_topic)
        self._last_stamp_ns = stamp_ns
        self._stamp_monitor.add_frame(stamp_ns / 1e9)
        with self._meter.measure_frame():
            if self._tracker.is_due(stamp_ns / 1e9):
                self._track_image(stamp_ns, message)
        if self._tracker.is_idle:
            time.sleep(_IDLE_SLEEP_S)  # Receiving every image would cost more than all the rest.

    def _track_image(self, stamp_ns: int, message: RosMessage) -> None:
        try:
            image = decode_photograph(message)
        except InputError as error:
            raise error.with_prefix(self.image_topic) from None
        _, frame_id = read_header(message)
        frame = self._tracker.track(image, stamp_ns / 1e9)
        frame = replace(frame, stamp_ns=stamp_ns, frame_id=frame_id)
        self._on_skeletons(frame, image, frame)


class RigPoses:
    """Skeletons in the rig's frame, from its newest group of images."""

    image_topic = ""

    def __init__(
        self,
        node: ManagedNode[PoseSettings],
        networks: PoseNetworks,
        on_skeletons: SkeletonCallback,
    ) -> None:
        settings = node.settings
        rig = settings.load_rig()
        self._meter = node.meter
        self._networks = networks
        self._on_skeletons = on_skeletons
        self._tracker = RigTracker(rig, networks) if rig else None
        self._stamp_monitor = StampMonitor()
        self._hull_positions: list[tuple[float, float, float]] = []
        self._image_errors: dict[str, InputError] = {}
        self.input = RigInput(node, settings, rig, self._on_rig, self._on_frames, self._is_due)
        node.deactivation_stack.callback(self.input.close)
        self.input.start_calibration()
        if settings.hulls:
            topic = resolve_topic(node, settings.hulls)
            subscription = node.create_subscription(PersonStateArray, topic, self._on_hulls, 1)
            node.deactivation_stack.callback(node.destroy_subscription, subscription)

    def get_errors(self) -> list[InputError]:
        """Return what is wrong with the rig's stamps and rate."""
        error = self._stamp_monitor.diagnose()
        return [error.with_prefix("The rig")] if error else []

    def get_diagnostic_values(self) -> dict[str, float]:
        """Return no values, because each camera has a status."""
        return {}

    def make_statuses(self) -> list[DiagnosticStatus]:
        """Return each camera's status."""
        return self.input.make_statuses(self._image_errors)

    def _on_rig(self, rig: Rig) -> None:
        self._tracker = RigTracker(rig, self._networks)

    def _is_due(self, time_s: float) -> bool:
        self._stamp_monitor.add_frame(time_s)
        return not self._tracker or self._tracker.is_due(time_s)

    def _on_hulls(self, message: PersonStateArray) -> None:
        self._hull_positions = [
            get_coordinates(person.position) for person in message.people if person.has_position
        ]

    def _on_frames(self, frames: CameraFrames) -> None:
        assert self._tracker
        self._image_errors = {
            name: InputError("it sends masks or blank images.", ErrorCode.BLANK_CAMERA)
            for name, image in frames.images.items()
            if image.ndim == 2
        }
        usable_names = frames.images.keys() - self._image_errors.keys()
        cameras = [camera for camera in self._tracker.rig.cameras if camera.name in usable_names]
        if len(cameras) < 2:
            message = "Skeletons need colour images from two cameras of the rig."
            raise InputError(message, ErrorCode.BLANK_CAMERA)
        with self._meter.measure_frame():
            if frame := self._tracker.update(frames, self._hull_positions):
                image = frames.images[cameras[0].name]
                pixels, _ = cameras[0].resize(*image.shape[1::-1]).project(frame.points)
                self._on_skeletons(frame, image, replace(frame, points=pixels))
