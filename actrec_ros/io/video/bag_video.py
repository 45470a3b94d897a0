"""One camera's topic in a bag, read as a video."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from actrec_ros.core.errors import InputError
from actrec_ros.core.support.arrays import ImageArray
from actrec_ros.io.bags.camera_context import (
    add_transforms,
    load_camera,
    read_image_size,
    read_with_depth_first,
)
from actrec_ros.io.bags.recovery import BagMessage
from actrec_ros.io.bags.storage import Bag
from actrec_ros.io.messages.camera_views import CameraViewReader
from actrec_ros.io.messages.images import decode_photograph
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.messages.serialization import RosMessage, deserialize_message, read_header
from actrec_ros.io.messages.stamps import StampClock
from actrec_ros.io.messages.transforms import TF_TYPE, TransformBuffer
from actrec_ros.io.video.image_recording import ImageRecording
from actrec_ros.io.video.lazy_image import LazyImage
from actrec_ros.skeleton.frames import SkeletonFrame


class VideoBag(ImageRecording):
    """The images on one topic. Time counts from its first message."""

    def __init__(self, bag: Bag, topic: str, options: ReadOptions) -> None:
        super().__init__(bag.path, options, topic)
        self._bag = bag

    def read_lazy_images(self) -> Iterator[LazyImage]:
        """Yield the images as a node would get them."""
        clock = StampClock()
        for message in self._bag.read_messages([self.topic]):
            if image := self._make_lazy_image(message, clock):
                yield image

    def _list_files(self) -> list[Path]:
        if self.path.is_file():
            return [self.path]
        return sorted([*self.path.glob("*.mcap*"), *self.path.glob("*.db3*")])  # also compressed

    def _attach_views(self, frames: Iterator[SkeletonFrame]) -> Iterator[SkeletonFrame]:
        """Read `CameraInfo`, TF and depth up to each frame's image, which is not decoded again."""
        first_image = next(self.read_lazy_images(), None)
        size = read_image_size(self._bag, self.topic)
        calibration = None
        if self._options.camera_info:
            from actrec_ros.io.calibration.importing import make_camera_view

            calibration = make_camera_view(self._options, size)
        transforms = TransformBuffer()
        cameras = CameraViewReader(self._options, transforms, calibration)
        cameras.image_topic = self.topic
        cameras.image_size = size
        depth_topic = load_camera(self._bag, cameras, first_image.frame_id if first_image else "")
        if not cameras.has_camera:
            yield from frames
            return
        topics = [self.topic, *self._bag.find_topics([TF_TYPE])]
        messages = chain(
            self._bag.read_messages(self._bag.find_tf_topics(static=True)),
            read_with_depth_first(self._bag, topics, depth_topic),
        )
        clock = StampClock()
        for frame in frames:
            for message in messages:
                if message.topic != self.topic:
                    self._store_context(message, transforms, cameras)
                elif (image := self._make_lazy_image(message, clock)) and image.time == frame.time:
                    break
            yield replace(frame, view=cameras.get_view(frame.frame_id, frame.stamp_ns))

    def _store_context(
        self, message: BagMessage, transforms: TransformBuffer, cameras: CameraViewReader
    ) -> None:
        try:
            if message.message_type == TF_TYPE:
                add_transforms(transforms, message)
            else:
                cameras.read(message.topic, message.message_type, message.data)
        except InputError as error:
            self._skip_message(message.topic, error)

    def _make_lazy_image(self, message: BagMessage, clock: StampClock) -> LazyImage | None:
        try:
            image = deserialize_message(memoryview(message.data), message.message_type)
        except InputError as error:
            self._skip_message(self.topic, error)
            return None
        stamp_ns, frame_id = read_header(image)
        time, stamp_ns = clock.assign_time(stamp_ns, message.arrival_ns)
        return LazyImage(time, partial(self._decode, image), stamp_ns, frame_id)

    def _decode(self, image: RosMessage) -> ImageArray | None:
        try:
            return decode_photograph(image)
        except InputError as error:
            self._skip_message(self.topic, error)
            return None

    def _skip_message(self, topic: str, error: InputError) -> None:
        self._warn(InputError(f"{topic}: {error} Such messages are left out.", error.code))
