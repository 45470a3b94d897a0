"""`volume_node`: recognises actions from calibrated cameras."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from visualization_msgs.msg import Marker

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.video.camera_directory import CameraDirectory
from actrec_ros.nodes.base.process import run_node
from actrec_ros.nodes.base.recognition_node import RecognitionNode
from actrec_ros.nodes.base.settings import VolumeSettings
from actrec_ros.nodes.inputs.rig_input import RigInput
from actrec_ros.nodes.outputs.markers import DisplayedPerson, make_volume_markers
from actrec_ros.runtime.input_kinds import CAMERAS
from actrec_ros.runtime.registry import create_volume_recognizer
from actrec_ros.runtime.warmup import warm_up
from actrec_ros.simulation.rooms import get_default_rig
from actrec_ros.teaching.take import CameraTake
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.health import FAULT_DESCRIPTIONS
from actrec_ros.volume.motion_volumes import HistoryPoints, LiveHistories
from actrec_ros.volume.people.finder import PeopleFinder

_BACKGROUND_IMAGE_COUNT = 15


class VolumeNode(RecognitionNode[VolumeSettings, CameraFrames]):
    """Groups the cameras' images, carves people's hulls from them and recognises their actions."""

    input_kind = CAMERAS
    settings_type = VolumeSettings

    def __init__(self) -> None:
        super().__init__("volume_node")

    @property
    def has_attention(self) -> bool:
        """False, because a rig has no single sensor."""
        return False

    def configure(self) -> None:
        """Read the rig file, if there is one, and load the kernels."""
        settings = self.settings
        if len(settings.bounds) not in (0, 4):
            raise InputError(
                f"parameter 'bounds' has {len(settings.bounds)} values; "
                "expected x_min, y_min, x_max and y_max.",
                ErrorCode.INVALID_ARGUMENT,
            )
        rig = settings.load_rig()
        super().configure()
        self._finder: PeopleFinder | None = None
        self._live_histories = LiveHistories()
        self._histories: dict[str, HistoryPoints] = {}
        self.serve_trigger("~/relearn_background", self._relearn_background)
        if rig:
            self._set_rig(rig)
        else:  # Any rig loads the kernels, for which the first frames would otherwise wait.
            warm_up(self.model, PeopleFinder(get_default_rig(), bounds=(-1, -1, 1, 1)))

    def activate(self) -> None:
        """Subscribe to the cameras."""
        super().activate()
        rig = self._finder.rig if self._finder else None
        self._input = RigInput(self, self.settings, rig, self._set_rig, self._on_frames)
        self.deactivation_stack.callback(self._input.close)
        self._input.start_calibration()

    def poll(self) -> None:
        """Follow the cameras' publishers and calibration."""
        super().poll()
        self._input.poll()

    def diagnose_missing_input(self) -> InputError:
        """Return why no group of images arrives."""
        return self._input.diagnose_missing_input()

    def diagnose_frame(self, frame: CameraFrames) -> InputError | None:
        """Add the case of fewer than two usable cameras, from which no hull can be carved."""
        faults = self._get_finder().health.faults
        if len(frame.images.keys() - faults.keys()) < 2:
            code = next(iter(faults.values()), ErrorCode.INPUT_TIMEOUT)
            return InputError("fewer than two cameras send usable images.", code)
        return super().diagnose_frame(frame)

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Add the number of dropped groups of images."""
        return {**super().get_diagnostic_values(), "dropped": self._input.cameras.dropped_count}

    def make_input_statuses(self) -> list[DiagnosticStatus]:
        """Return each camera's status."""
        faults = self._finder.health.faults if self._finder else {}
        errors = {name: InputError(FAULT_DESCRIPTIONS[code], code) for name, code in faults.items()}
        return self._input.make_statuses(errors)

    def make_markers(self, frame: CameraFrames, people: Sequence[DisplayedPerson]) -> list[Marker]:
        """Return the hulls and labels."""
        return make_volume_markers(self._get_finder().bodies, self._histories, people)

    def on_recognized(self, frame: CameraFrames) -> None:
        """Buffer the evidence, and update the motion history volumes for any marker subscriber."""
        finder = self._get_finder()
        self.evidence.add_masks(CameraFrames(frame.time, finder.masks, frame.stamp_ns), finder.rig)
        first_image = frame.images.get(finder.rig.names[0])
        if self.saves_images and first_image is not None and first_image.ndim == 3:
            self.evidence.add_image(frame.stamp_ns, lambda: first_image)
        bodies = finder.bodies if self.marker_publisher.get_subscription_count() else ()
        self._histories = self._live_histories.update(frame.time, bodies)

    def create_take(self, path: Path) -> CameraTake:
        """Return a recorder of the masks."""
        return CameraTake(path, self._get_finder)

    def _get_finder(self) -> PeopleFinder:
        assert self._finder, "no frame is processed before the cameras are calibrated"
        return self._finder

    def _on_frames(self, frames: CameraFrames) -> None:
        self.process_frame(frames, self._get_finder().rig.frame_id)

    def _set_rig(self, rig: Rig) -> None:
        settings = self.settings
        backgrounds = _read_backgrounds(settings.background, rig) if settings.background else None
        self._finder = PeopleFinder(rig, settings.voxel_size, settings.bounds or None, backgrounds)
        warm_up(self.model, self._finder)
        self.set_recognizer(create_volume_recognizer(self.model, self._finder))
        self.log.log_info(f"Watching {rig.frame_id} with {', '.join(rig.names)}.")

    def _relearn_background(self) -> str:
        if not self._finder:
            message = "There is no background yet, because the cameras are not calibrated."
            raise InputError(message, ErrorCode.UNCALIBRATED_CAMERA)
        self._finder.relearn_background()
        return "Each camera's next image is taken as the empty room."


def _read_backgrounds(directory: str, rig: Rig) -> dict[str, list[ImageArray]]:
    """Return each camera's first images in `directory`, by camera name."""
    videos = CameraDirectory(Path(directory).expanduser(), dataclasses.replace(rig, frame_rate=1.0))
    frames = list(itertools.islice(videos.frames(), _BACKGROUND_IMAGE_COUNT))
    return {
        name: [frame.images[name] for frame in frames if name in frame.images] for name in rig.names
    }


def main() -> None:
    """Run the node."""
    run_node(VolumeNode)


if __name__ == "__main__":
    main()
