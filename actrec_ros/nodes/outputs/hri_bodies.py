"""ROS4HRI's body tracker topics (REP-155), from the skeletons of one camera."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from actrec_ros.core.errors import InputError
from actrec_ros.core.states import PersonState, Posture
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.camera_view import CameraView
from actrec_ros.io.messages.transforms import TF_TYPE
from actrec_ros.nodes.inputs.tf_listener import import_message_class
from actrec_ros.nodes.outputs.hri_output import BodyPublishers, get_body_id
from actrec_ros.nodes.outputs.label_messages import make_header, set_coordinates
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.skeleton.layouts import LAYOUTS

_TRACKED_TOPIC = "/humans/bodies/tracked"
_JOINTS = LAYOUTS["ros4hri"]
_NECK = _JOINTS.index("neck")
_SHOULDERS = [_JOINTS.index("left_shoulder"), _JOINTS.index("right_shoulder")]
_HIPS = [_JOINTS.index("left_hip"), _JOINTS.index("right_hip")]
_ROI_MARGIN = 0.1  # of the keypoints' larger extent, for the top of the head, hands and feet


class HriBodyOutput:
    """Publishes `tracked`, each body's `roi` and `skeleton2d`, and the `body_<id>` frames.

    With `yields_to_others`, it publishes nothing while another node publishes `tracked`. Raises
    `ImportError` without hri_msgs.
    """

    def __init__(self, node: Node, yields_to_others: bool) -> None:
        from hri_msgs.msg import IdsList, NormalizedRegionOfInterest2D, Skeleton2D

        self._node = node
        self._yields_to_others = yields_to_others
        self._list_type = IdsList
        message_types = {"roi": NormalizedRegionOfInterest2D, "skeleton2d": Skeleton2D}
        self._bodies = BodyPublishers(node, message_types, yields_to_others=False)
        self._list_publisher: Publisher | None = None
        self._tf_publisher: Publisher | None = None

    def update_bodies(self, people: Collection[str], is_enabled: bool) -> None:
        """Create and destroy publishers, so that they are those of `people` while enabled."""
        other_count = self._node.count_publishers(_TRACKED_TOPIC) - bool(self._list_publisher)
        if not is_enabled or (self._yields_to_others and other_count > 0):
            self.close()
            return
        if not self._list_publisher:
            self._list_publisher = self._node.create_publisher(self._list_type, _TRACKED_TOPIC, 10)
            with suppress(InputError):  # Without tf2_msgs, nothing here can read TF either.
                tf_type = import_message_class(TF_TYPE, "Publishing TF")
                self._tf_publisher = self._node.create_publisher(tf_type, "/tf", 100)
        previous_people = set(self._bodies.people)
        self._bodies.update(people)
        if previous_people - set(people):  # No further frame may come to report that they left.
            self._publish_list(Header(stamp=self._node.get_clock().now().to_msg()))

    def publish_frame(
        self, frame: SkeletonFrame, image_size: tuple[int, int], states: Iterable[PersonState]
    ) -> None:
        """Publish a frame of 2D skeletons from an image of `image_size`: width and height."""
        if not self._list_publisher:
            return
        header = make_header(frame.stamp_ns, frame.frame_id)
        self._publish_list(header)
        states_by_id = {state.person: state for state in states}
        transforms = []
        for person, points in zip(frame.people, frame.points, strict=True):
            pixels = _select_joints(frame.joints, points)
            if person not in self._bodies.people or np.isnan(pixels).all():
                continue
            self._publish_skeleton(person, header, pixels / image_size)
            self._publish_roi(person, header, pixels, image_size)
            state = states_by_id.get(person)
            if frame.view and state and state.position:
                transforms.append(_make_body_transform(header, frame.view, state, pixels))
        if transforms and self._tf_publisher:
            self._tf_publisher.publish(self._tf_publisher.msg_type(transforms=transforms))

    def close(self) -> None:
        """Publish an empty list, and destroy the publishers."""
        self._bodies.update(())
        self._publish_list(Header(stamp=self._node.get_clock().now().to_msg()))
        for publisher in filter(None, (self._list_publisher, self._tf_publisher)):
            self._node.destroy_publisher(publisher)
        self._list_publisher = None
        self._tf_publisher = None

    def _publish_list(self, header: Header) -> None:
        if self._list_publisher:
            ids = sorted(map(get_body_id, self._bodies.people))
            self._list_publisher.publish(self._list_type(header=header, ids=ids))

    def _publish_skeleton(self, person: str, header: Header, fractions: FloatArray) -> None:
        if publisher := self._bodies.find_subscribed(person, "skeleton2d"):
            message = publisher.msg_type(header=header)
            for point, (x, y) in zip(message.skeleton, fractions.tolist(), strict=True):
                if 0 <= x <= 1 and 0 <= y <= 1:  # Any other joint keeps the confidence 0.
                    point.x = x
                    point.y = y
                    point.c = 1.0
            publisher.publish(message)

    def _publish_roi(
        self, person: str, header: Header, pixels: FloatArray, image_size: tuple[int, int]
    ) -> None:
        if publisher := self._bodies.find_subscribed(person, "roi"):
            low = np.nanmin(pixels, axis=0)
            high = np.nanmax(pixels, axis=0)
            margin = _ROI_MARGIN * (high - low).max()
            corners = np.clip(np.array([low - margin, high + margin]) / image_size, 0, 1)
            x_min, y_min, x_max, y_max = corners.ravel().tolist()
            publisher.publish(
                publisher.msg_type(
                    header=header, xmin=x_min, ymin=y_min, xmax=x_max, ymax=y_max, c=1.0
                )
            )


def _select_joints(joints: tuple[str, ...], points: FloatArray) -> FloatArray:
    """Return `(joints, 2)` pixels in ROS4HRI's order; its neck is midway between the shoulders."""
    pixels = np.array(
        [points[joints.index(name)] if name in joints else (np.nan, np.nan) for name in _JOINTS]
    )
    pixels[_NECK] = pixels[_SHOULDERS].mean(axis=0)
    return pixels


def _make_body_transform(
    header: Header, view: CameraView, state: PersonState, pixels: FloatArray
) -> TransformStamped:
    """Return the frame at the hips, with x out of the chest and z towards the head.

    Its parent is the camera's optical frame, as REP-155 requires.
    """
    to_optical = view.camera.rotation.T
    position = to_optical @ np.subtract(state.position or (0, 0, 0), view.camera.position)
    up = to_optical @ view.up
    trunk = pixels[_NECK] - pixels[_HIPS].mean(axis=0)
    if state.posture == Posture.LYING and np.linalg.norm(trunk) > 0:
        up = np.append(trunk, 0)
    has_facing = state.facing is not None and len(state.facing) == 3
    front = to_optical @ np.asarray(state.facing) if has_facing else -position
    rotation, _ = Rotation.align_vectors([up, front], [(0, 0, 1), (1, 0, 0)], weights=[np.inf, 1])
    message = TransformStamped(header=header, child_frame_id=f"body_{get_body_id(state.person)}")
    set_coordinates(message.transform.translation, position.tolist())
    quaternion = message.transform.rotation
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = rotation.as_quat().tolist()
    return message
