"""A rig that is assembled from the cameras' `CameraInfo` and TF."""

from collections.abc import Mapping
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.geometry.rig import Camera, Rig
from actrec_ros.io.messages.camera_info import create_camera, get_camera_info_topic, is_rectified
from actrec_ros.io.messages.transforms import TransformBuffer
from actrec_ros.nodes.inputs.tf_listener import TfListener
from actrec_ros.nodes.inputs.topics import MatchingSubscription


class LiveRig:
    """Subscribes until it is closed. `poll` must be called a few times a second.

    `image_topics` are resolved. `fixed_frame` may be empty for the root of the TF tree, and
    `rectified` is `raw`, `rectified` or `auto`.
    """

    def __init__(
        self, node: Node, image_topics: Mapping[str, str], fixed_frame: str, rectified: str
    ) -> None:
        self._tf_listener = TfListener(node, TransformBuffer())
        self._image_topics = image_topics
        self._fixed_frame = fixed_frame
        self._rectified = rectified
        self._infos: dict[str, CameraInfo] = {}
        self._subscriptions = {
            name: MatchingSubscription(
                node,
                CameraInfo,
                get_camera_info_topic(image_topic),
                partial(self._infos.__setitem__, name),
                depth=1,
                accepts_latched=True,
            )
            for name, image_topic in image_topics.items()
        }

    def poll(self) -> None:
        """Follow the publishers of TF and `CameraInfo` as they come and go."""
        self._tf_listener.poll()
        for subscription in self._subscriptions.values():
            subscription.poll()

    def close(self) -> None:
        """Stop receiving."""
        self._tf_listener.close()
        for subscription in self._subscriptions.values():
            subscription.close()

    def assemble(self) -> tuple[Rig | None, dict[str, InputError]]:
        """Return the rig of the calibrated cameras, if there are two, and each other's error."""
        frame_ids = [self._infos[name].header.frame_id.lstrip("/") for name in sorted(self._infos)]
        roots = [self._tf_listener.buffer.get_ancestors(frame_id)[-1] for frame_id in frame_ids]
        fixed_frame = self._fixed_frame or max(roots, key=roots.count, default="")
        cameras = []
        errors = {}
        for name in self._image_topics:
            try:
                cameras.append(self._create_camera(name, fixed_frame))
            except InputError as error:
                errors[name] = error
        return (Rig(tuple(cameras), fixed_frame) if len(cameras) > 1 else None), errors

    def _create_camera(self, name: str, fixed_frame: str) -> Camera:
        if name not in self._infos:
            message = f"no CameraInfo has arrived on {self._subscriptions[name].topic}."
            raise InputError(message, ErrorCode.UNCALIBRATED_CAMERA)
        info = self._infos[name]
        if info.header.frame_id.lstrip("/") == fixed_frame:
            message = f"TF has no transform from its frame {fixed_frame!r} to a fixed frame."
            raise InputError(message, ErrorCode.MISSING_TRANSFORM)
        has_rectified_images = self._rectified == "rectified" or (
            self._rectified == "auto" and is_rectified(self._image_topics[name])
        )
        pose = self._tf_listener.buffer.lookup(fixed_frame, info.header.frame_id)
        return create_camera(name, info, pose, has_rectified_images)
