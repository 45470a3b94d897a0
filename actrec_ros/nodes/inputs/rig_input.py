"""A rig as a node's input: its cameras' images, calibration and errors."""

import logging
import time
from collections.abc import Callable, Mapping

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.geometry.rig import Rig
from actrec_ros.nodes.base.settings import RigSettings
from actrec_ros.nodes.inputs.camera_input import CameraInput, make_exclusion_error
from actrec_ros.nodes.inputs.health import INPUT_TIMEOUT_S
from actrec_ros.nodes.inputs.live_rig import LiveRig
from actrec_ros.nodes.outputs.diagnostics import make_diagnostic_status
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.sync import FEED_FAULTS

logger = logging.getLogger(__name__)


class RigInput:
    """Calls `on_frames` once the rig is calibrated. `poll` must be called a few times a second.

    `rig` is the calibration in use, if any. With no rig file, `CameraInfo` and TF provide one,
    which is passed to `on_rig` whenever it changes. `is_due` is as for `CameraInput`.
    """

    def __init__(
        self,
        node: Node,
        settings: RigSettings,
        rig: Rig | None,
        on_rig: Callable[[Rig], None],
        on_frames: Callable[[CameraFrames], None],
        is_due: Callable[[float], bool] | None = None,
    ) -> None:
        self._node = node
        self._settings = settings
        self._rig = rig
        self._on_rig = on_rig
        self._on_calibrated_frames = on_frames
        self._image_sizes: dict[str, tuple[int, ...]] = {}
        self._calibration_errors: dict[str, InputError] = {}
        self._calibration_start_s = 0.0
        self._live_rig: LiveRig | None = None
        topics = settings.get_image_topics(rig if settings.rig else None)
        self.cameras = CameraInput(node, topics, self._on_frames, is_due)

    def start_calibration(self) -> None:
        """Subscribe to `CameraInfo` and TF, unless a rig file gives the calibration."""
        settings = self._settings
        if not settings.rig:
            self._stop_calibration()
            topics = {name: topic.topic for name, topic in self.cameras.topics.items()}
            self._live_rig = LiveRig(self._node, topics, settings.fixed_frame, settings.rectified)
            self._calibration_start_s = time.monotonic()

    def poll(self) -> None:
        """Follow the cameras' publishers and calibration."""
        self.cameras.poll()
        if self._live_rig:
            self._live_rig.poll()
            self._update_calibration(self._live_rig)

    def close(self) -> None:
        """Stop receiving."""
        self._stop_calibration()
        self.cameras.close()

    def diagnose_missing_input(self) -> InputError:
        """Return the error of the first camera that has one, or else that of the grouping."""
        for name in self.cameras.topics:
            if error := self._diagnose_camera(name, {}):
                return error
        message = "The cameras' stamps are too far apart to group their images."
        return InputError(message, ErrorCode.CLOCK_OFFSET)

    def make_statuses(self, image_errors: Mapping[str, InputError]) -> list[DiagnosticStatus]:
        """Return each camera's status, given the errors that the node finds in its images."""
        statuses = []
        for name, camera in self.cameras.grouper.cameras.items():
            topic = self.cameras.topics[name]
            values: dict[str, float | str] = {
                "topic": topic.topic,
                "received": camera.received_count,
                "dropped": camera.dropped_count,
                "lost": topic.lost_count,
            }
            error = self._diagnose_camera(name, image_errors)
            statuses.append(make_diagnostic_status(f"camera {name}", error, values))
        return statuses

    def _diagnose_camera(
        self, name: str, image_errors: Mapping[str, InputError]
    ) -> InputError | None:
        topic = self.cameras.topics[name]
        if topic.idle_s > INPUT_TIMEOUT_S:
            return topic.diagnose_missing_input()
        error = (
            self._calibration_errors.get(name)
            or self.cameras.decoding_errors.get(name)
            or self._diagnose_image_size(name)
            or self._diagnose_synchronization(name)
            or image_errors.get(name)
        )
        return make_exclusion_error(name, error) if error else None

    def _diagnose_image_size(self, name: str) -> InputError | None:
        for camera in self._rig.cameras if self._rig and name in self._image_sizes else ():
            if camera.name == name and (
                message := camera.describe_size_mismatch(*self._image_sizes[name])
            ):
                return InputError(message, ErrorCode.WRONG_IMAGE_SIZE)
        return None

    def _diagnose_synchronization(self, name: str) -> InputError | None:
        fault = FEED_FAULTS.get(self.cameras.grouper.cameras[name].state)
        return InputError(f"it {fault.description}.", fault.code) if fault else None

    def _on_frames(self, frames: CameraFrames) -> None:
        for name, image in frames.images.items():
            size = image.shape[1::-1]
            has_changed = size != self._image_sizes.get(name, size)
            self._image_sizes[name] = size
            if has_changed:  # It may be a new crop, which CameraInfo describes.
                self.start_calibration()
        if self._live_rig and not self._rig:
            self._update_calibration(self._live_rig)
        if self._rig:
            self._on_calibrated_frames(frames)

    def _stop_calibration(self) -> None:
        if self._live_rig:
            self._live_rig.close()
            self._live_rig = None

    def _update_calibration(self, live_rig: LiveRig) -> None:
        """Wait up to `INPUT_TIMEOUT_S` for all cameras, then start with the calibrated ones."""
        rig, self._calibration_errors = live_rig.assemble()
        if not self._image_sizes:
            self._calibration_start_s = time.monotonic()
        if not self._calibration_errors:
            self._stop_calibration()
        elif time.monotonic() - self._calibration_start_s < INPUT_TIMEOUT_S:
            return
        for name, error in self._calibration_errors.items():
            log_warning(logger, error.code, "%s", make_exclusion_error(name, error))
        if rig and not (self._rig and is_same_rig(rig, self._rig)):
            self._on_rig(rig)
            self._rig = rig


def is_same_rig(first: Rig, second: Rig) -> bool:
    """Return whether two rigs differ by no more than the rounding of a chain of transforms."""
    return (first.names, first.frame_id) == (second.names, second.frame_id) and all(
        (camera.width, camera.height, camera.lens) == (other.width, other.height, other.lens)
        and np.allclose(camera.position, other.position, rtol=0, atol=1e-3)
        and np.allclose(camera.rotation, other.rotation, rtol=0, atol=2e-4)
        for camera, other in zip(first.cameras, second.cameras, strict=True)
    )
