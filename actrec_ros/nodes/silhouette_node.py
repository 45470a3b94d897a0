"""`silhouette_node`: converts one camera's images to compact masks, on that camera's computer."""

import array

import numpy as np
from sensor_msgs.msg import CompressedImage

from actrec_ros.core.errors import InputError
from actrec_ros.io.messages.images import decode_image
from actrec_ros.io.messages.mask_png import MASK_FORMAT, encode_mask
from actrec_ros.io.messages.serialization import RosMessage, read_header
from actrec_ros.nodes.base.lifecycle_node import ManagedNode
from actrec_ros.nodes.base.process import run_node
from actrec_ros.nodes.base.settings import SilhouetteSettings
from actrec_ros.nodes.inputs.image_topic import ImageTopic
from actrec_ros.nodes.outputs.label_messages import make_header
from actrec_ros.volume.foreground import BackgroundSubtractor


class SilhouetteNode(ManagedNode[SilhouetteSettings]):
    """Publishes `mask`, a one-bit PNG with the header of its image."""

    settings_type = SilhouetteSettings

    def __init__(self) -> None:
        super().__init__("silhouette_node")

    def configure(self) -> None:
        """Load the kernels, and create the publisher and the service."""
        BackgroundSubtractor().apply(np.zeros((48, 64, 3), np.uint8), 0.0)
        self._subtractor = BackgroundSubtractor()
        self._mask_publisher = self.advertise(CompressedImage, "mask", 25)
        self.serve_trigger("~/relearn_background", self._relearn_background)

    def activate(self) -> None:
        """Subscribe to the camera."""
        self._camera = ImageTopic(self, self.settings.image_topic, self._on_image)
        self.deactivation_stack.callback(self._camera.close)

    def poll(self) -> None:
        """Follow the camera's publisher."""
        self._camera.poll()

    def diagnose_missing_input(self) -> InputError:
        """Return why no image arrives."""
        return self._camera.diagnose_missing_input()

    def get_diagnostic_values(self) -> dict[str, float | str]:
        """Return the number of images that never arrived."""
        return {"lost": self._camera.lost_count}

    def _on_image(self, stamp_ns: int, message: RosMessage) -> None:
        with self.meter.measure_frame():
            try:
                image = decode_image(message)
            except InputError as error:
                raise error.with_prefix(self._camera.topic) from None
            mask = self._subtractor.apply(image, stamp_ns / 1e9) if image.ndim == 3 else image
            header = make_header(*read_header(message))
            data = array.array("B", encode_mask(mask))
            self._mask_publisher.publish(
                CompressedImage(header=header, format=MASK_FORMAT, data=data)
            )

    def _relearn_background(self) -> str:
        self._subtractor.reset()
        return "The next image is taken as the empty room."


def main() -> None:
    """Run the node."""
    run_node(SilhouetteNode)


if __name__ == "__main__":
    main()
