"""Conversion of images to messages."""

import array

from sensor_msgs.msg import Image
from std_msgs.msg import Header

from actrec_ros.core.support.arrays import ImageArray


def make_image_message(image: ImageArray, header: Header) -> Image:
    """Return the message for a `(height, width, 3)` BGR or `(height, width)` grey `image`."""
    height, width = image.shape[:2]
    message = Image(header=header, height=height, width=width, step=image[0].size)
    message.encoding = "mono8" if image.ndim == 2 else "bgr8"
    message.data = array.array("B", image.tobytes())
    return message
