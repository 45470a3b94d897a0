"""`pose_node`: converts the images of one camera, or of a rig, to skeletons."""

from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from actrec_ros.core.errors import InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.msg import SkeletonArray, SkeletonSource
from actrec_ros.nodes.base.lifecycle_node import ManagedNode
from actrec_ros.nodes.base.process import run_node
from actrec_ros.nodes.base.settings import PoseSettings
from actrec_ros.nodes.inputs.health import DEGRADED_INPUT_CODES
from actrec_ros.nodes.inputs.poses import CameraPoses, RigPoses
from actrec_ros.nodes.inputs.topics import LATCHED_QOS, resolve_topic
from actrec_ros.nodes.outputs.image_messages import make_image_message
from actrec_ros.nodes.outputs.label_messages import make_header
from actrec_ros.nodes.outputs.skeleton_messages import make_skeleton_array
from actrec_ros.pose.networks import PoseNetworks
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.visualization.image_scene import ImageScene


class PoseNode(ManagedNode[PoseSettings]):
    """Publishes `skeletons` with their images' stamp: in pixels, or in metres from a rig.

    `skeletons/source` tells their subscribers about the camera and its errors.
    """

    settings_type = PoseSettings

    def __init__(self) -> None:
        super().__init__("pose_node")

    def configure(self) -> None:
        """Load the networks, and create the publishers."""
        settings = self.settings
        resolve_topic(self, settings.topic)
        self._reads_rig = bool(settings.rig or settings.cameras)
        if self._reads_rig:
            settings.load_rig()
        directory = Path(settings.networks).expanduser() if settings.networks else None
        self._networks = PoseNetworks(directory, settings.download)
        self._networks.warm_up()
        self._scene = ImageScene()
        self._skeleton_publisher = self.advertise(SkeletonArray, "skeletons", 25)
        source_topic = f"{self._skeleton_publisher.topic_name}/source"
        self._source_publisher = self.advertise(SkeletonSource, source_topic, LATCHED_QOS)
        self._image_publisher = self.advertise(Image, "~/image", 1)

    def activate(self) -> None:
        """Subscribe to the cameras, for their newest images only."""
        self._person_count = 0
        self._poses: CameraPoses | RigPoses
        if self._reads_rig:
            self._poses = RigPoses(self, self._networks, self._on_skeletons)
        else:
            self._poses = CameraPoses(self, self._networks, self._on_skeletons)
        self._source = SkeletonSource(image_topic=self._poses.image_topic)
        self._publish_source()

    def poll(self) -> None:
        """Follow the cameras' publishers, and publish a change in their errors."""
        self._poses.input.poll()
        error = self.get_input_error()
        if self._source.error_code != (error.code.value if error else ""):
            self._publish_source()

    def diagnose_missing_input(self) -> InputError:
        """Return why no image arrives."""
        return self._poses.input.diagnose_missing_input()

    def get_input_error(self) -> InputError | None:
        """Return the camera's most serious error."""
        errors = self._poses.get_errors()
        return min(errors, key=lambda error: error.code in DEGRADED_INPUT_CODES, default=None)

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Return the number of people in view, and the camera's values."""
        return {"people": self._person_count, **self._poses.get_diagnostic_values()}

    def make_input_statuses(self) -> list[DiagnosticStatus]:
        """Return the status of each camera of a rig."""
        return self._poses.make_statuses()

    def _on_skeletons(
        self, frame: SkeletonFrame, image: ImageArray, frame_in_pixels: SkeletonFrame
    ) -> None:
        header = make_header(frame.stamp_ns, frame.frame_id)
        self._source.header = header
        height, width = image.shape[:2]
        if not self._reads_rig and (width, height) != (self._source.width, self._source.height):
            self._source.width = width
            self._source.height = height
            self._publish_source()
        self._skeleton_publisher.publish(make_skeleton_array(frame, header))
        self._person_count = len(frame.people)
        if self._image_publisher.get_subscription_count():
            annotated = self._scene.draw(image, frame_in_pixels)
            self._image_publisher.publish(make_image_message(annotated, header))

    def _publish_source(self) -> None:
        error = self.get_input_error()
        self._source.error_code = error.code.value if error else ""
        self._source.error_message = str(error or "")
        self._source_publisher.publish(self._source)


def main() -> None:
    """Run the node."""
    run_node(PoseNode)


if __name__ == "__main__":
    main()
