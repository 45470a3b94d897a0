"""The messages that accompany a bag's skeletons or images: TF, `CameraInfo` and depth."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress

from actrec_ros.core.errors import InputError
from actrec_ros.io.bags.image_topics import list_image_topics, select_camera_topics
from actrec_ros.io.bags.recovery import BagMessage
from actrec_ros.io.bags.storage import Bag
from actrec_ros.io.messages.camera_info import CAMERA_INFO_TYPE, get_camera_info_topic
from actrec_ros.io.messages.camera_views import CameraViewReader
from actrec_ros.io.messages.depth import is_aligned_depth
from actrec_ros.io.messages.images import ImageContent, decode_photograph
from actrec_ros.io.messages.serialization import deserialize_message, read_header
from actrec_ros.io.messages.transforms import TransformBuffer, read_transforms

_DEPTH_DELAY_NS = 100_000_000  # by which depth may be recorded after its colour image


def load_camera(bag: Bag, cameras: CameraViewReader, frame_id: str) -> str | None:
    """Give `cameras` the bag's `CameraInfo` for `frame_id`, and return the aligned depth topic.

    A `CameraInfo` with another frame is passed on only if the bag has no other candidate, and
    the image topic is unknown.
    """
    infos = {}
    for topic in bag.find_topics([CAMERA_INFO_TYPE]):
        with suppress(InputError):
            if message := bag.read_first_message(topic):
                infos[message] = read_header(deserialize_message(message.data, CAMERA_INFO_TYPE))[1]
    adjacent_topic = get_camera_info_topic(cameras.image_topic) if cameras.image_topic else ""
    selected = (
        [message for message in infos if message.topic == adjacent_topic]
        or [message for message in infos if frame_id and infos[message] == frame_id]
        or ([] if cameras.image_topic else list(infos))
    )
    for message in selected:
        cameras.read(message.topic, message.message_type, message.data)
    if not cameras.has_camera:
        return None
    image_topics = list_image_topics(bag)
    if not (selected or cameras.image_size):
        for image_topic in select_camera_topics(image_topics):
            if image_topic.frame_id == frame_id:
                cameras.image_size = read_image_size(bag, image_topic.name)
    camera_frame = infos[selected[0]] if len(selected) == 1 else frame_id
    depth_topics = [
        topic
        for topic in image_topics
        if topic.content is ImageContent.DEPTH
        and is_aligned_depth(topic.name, topic.frame_id, camera_frame)
    ]
    best = max(depth_topics, key=lambda topic: topic.frame_id == camera_frame, default=None)
    return best.name if best else None


def read_image_size(bag: Bag, topic: str) -> tuple[int, int] | None:
    """Return the width and height of a topic's first decodable image, or None if it has none."""
    for message in bag.read_messages([topic]):
        with suppress(InputError):
            image = decode_photograph(deserialize_message(message.data, message.message_type))
            return image.shape[1], image.shape[0]
    return None


def add_transforms(transforms: TransformBuffer, message: BagMessage) -> None:
    """Store a message of a TF topic. Raises `InputError` if it is damaged."""
    transforms.add(read_transforms(message.data), static=message.topic.endswith("tf_static"))


def read_with_depth_first(
    bag: Bag, topics: Collection[str], depth_topic: str | None
) -> Iterator[BagMessage]:
    """Yield the messages of `topics` and `depth_topic`, with each depth image moved earlier."""
    if depth_topic is None:
        yield from bag.read_messages(topics)
        return
    delayed: deque[BagMessage] = deque()
    for message in bag.read_messages({*topics, depth_topic}):
        while delayed and abs(message.arrival_ns - delayed[0].arrival_ns) > _DEPTH_DELAY_NS:
            yield delayed.popleft()
        if message.topic == depth_topic:
            yield message
        else:
            delayed.append(message)
    yield from delayed
