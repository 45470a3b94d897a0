"""The image topics of a bag, as a camera recording."""

import logging
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.geometry.rig import Rig
from actrec_ros.io.bags.camera_context import add_transforms
from actrec_ros.io.bags.storage import Bag
from actrec_ros.io.messages.camera_info import (
    CAMERA_INFO_TYPE,
    create_camera,
    get_camera_info_topic,
    is_rectified,
)
from actrec_ros.io.messages.images import decode_image
from actrec_ros.io.messages.serialization import RosMessage, deserialize_message, read_header
from actrec_ros.io.messages.stamps import ZeroStampDetector
from actrec_ros.io.messages.transforms import TransformBuffer
from actrec_ros.io.recording import CameraRecording
from actrec_ros.volume.frames import CameraFrames
from actrec_ros.volume.sync import FrameGrouper

logger = logging.getLogger(__name__)

_PendingGroup = tuple[int, dict[str, Future[ImageArray]]]


class CameraBag(CameraRecording):
    """The cameras on `topics`, by name. Without a `rig`, the bag's `CameraInfo` and TF give one.

    Raises `InputError` if they do not.
    """

    def __init__(self, bag: Bag, topics: dict[str, str], rig: Rig | None, fixed_frame: str) -> None:
        self.path = bag.path
        self.topics = topics
        self.frame_count: int | None = None
        self._bag = bag
        self._errors: dict[str, InputError] = {}  # the first on each topic
        try:
            self.rig = rig or self._read_rig(fixed_frame)
        except InputError as error:
            message = f"{self.path}: {error} A rig file can be given with --rig."
            raise InputError(message, error.code) from None

    def frames(self) -> Iterator[CameraFrames]:
        """Yield the images grouped by stamp, as a node would; time counts from the first."""
        first_ns = None
        cameras = {camera.name: camera for camera in self.rig.cameras}
        for stamp_ns, futures in self._decode_ahead():
            images = {}
            for name, future in futures.items():
                try:
                    image = future.result()
                    height, width = image.shape[:2]
                    if mismatch := cameras[name].describe_size_mismatch(width, height):
                        raise InputError(f"{mismatch}.", ErrorCode.WRONG_IMAGE_SIZE)
                    images[name] = image
                except InputError as error:
                    self._record_error(self.topics[name], error)
            if images:
                first_ns = stamp_ns if first_ns is None else first_ns
                yield CameraFrames((stamp_ns - first_ns) / 1e9, images, stamp_ns)
        if first_ns is None:
            no_images = InputError("there are no images.", ErrorCode.EMPTY_INPUT)
            raise next(iter(self._errors.values()), no_images).with_prefix(self.path)

    def _decode_ahead(self) -> Iterator[_PendingGroup]:
        """Decode the next group on other cores while the current one is being recognised."""
        with ThreadPoolExecutor(min(len(self.topics), os.cpu_count() or 1)) as pool:
            queue: deque[_PendingGroup] = deque()
            for stamp_ns, group in self._read_groups():
                futures = {name: pool.submit(decode_image, image) for name, image in group.items()}
                queue.append((stamp_ns, futures))
                if len(queue) > 1:
                    yield queue.popleft()
            yield from queue

    def _read_groups(self) -> Iterator[tuple[int, dict[str, RosMessage]]]:
        names = {topic: name for name, topic in self.topics.items()}
        grouper: FrameGrouper[RosMessage] = FrameGrouper(self.rig.names)
        unstamped_topics = set(filter(self._is_unstamped, names))
        for topic, image, arrival_ns in self._read_images(list(names)):
            stamp_ns = arrival_ns if topic in unstamped_topics else read_header(image)[0]
            yield from grouper.add(names[topic], stamp_ns, image)
        yield from grouper.flush()

    def _read_images(self, topics: list[str]) -> Iterator[tuple[str, RosMessage, int]]:
        """Yield the topic, content and time of arrival of each intact message."""
        for topic, message_type, data, arrival_ns in self._bag.read_messages(topics):
            try:
                yield topic, deserialize_message(memoryview(data), message_type), arrival_ns
            except InputError as error:
                self._record_error(topic, error)

    def _is_unstamped(self, topic: str) -> bool:
        detector = ZeroStampDetector()
        first_images = islice(self._read_images([topic]), 2)
        return any(detector.is_unstamped(read_header(image)[0]) for _, image, _ in first_images)

    def _record_error(self, topic: str, error: InputError) -> None:
        if topic not in self._errors:
            self._errors[topic] = error.with_prefix(topic)
            message = "%s: %s Such images are left out."
            log_warning(logger, error.code, message, self.path, self._errors[topic])

    def _read_rig(self, fixed_frame: str) -> Rig:
        infos = {}
        for name, topic in self.topics.items():
            info_topic = get_camera_info_topic(topic)
            message = self._bag.read_first_message(info_topic)
            if not message or message.message_type != CAMERA_INFO_TYPE:
                raise InputError(
                    f"there is no {info_topic} for {topic}.", ErrorCode.UNCALIBRATED_CAMERA
                )
            infos[name] = deserialize_message(message.data, CAMERA_INFO_TYPE)
        frames = [read_header(info)[1] for info in infos.values()]
        transforms = self._read_transforms([*frames, *filter(None, [fixed_frame])])
        room = fixed_frame or transforms.get_ancestors(frames[0])[-1]
        if room in frames:
            raise InputError(
                f"TF does not give the pose of {room!r} in the room.", ErrorCode.MISSING_TRANSFORM
            )
        cameras = (
            create_camera(
                name, info, transforms.lookup(room, frame), is_rectified(self.topics[name])
            )
            for (name, info), frame in zip(infos.items(), frames, strict=True)
        )
        return Rig(tuple(cameras), room)

    def _read_transforms(self, frames: list[str]) -> TransformBuffer:
        """Read the static transforms, and the others until `frames` are connected."""
        transforms = TransformBuffer()
        for message in self._bag.read_messages(self._bag.find_tf_topics(static=True)):
            add_transforms(transforms, message)
        for message in self._bag.read_messages(self._bag.find_tf_topics(static=False)):
            add_transforms(transforms, message)
            if len({transforms.get_ancestors(frame)[-1] for frame in frames}) == 1:
                break
        return transforms
