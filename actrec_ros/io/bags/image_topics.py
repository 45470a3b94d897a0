"""Classifying image topics by their encoding, and finding the cameras among them."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from actrec_ros.core.errors import InputError
from actrec_ros.io.bags.storage import Bag
from actrec_ros.io.messages.camera_info import get_base_topic, get_camera_namespace
from actrec_ros.io.messages.images import IMAGE_MESSAGE_TYPES, ImageContent, classify_image
from actrec_ros.io.messages.serialization import deserialize_message, read_header

_MAX_PROBED_MESSAGE_COUNT = 5  # the first ones may be damaged
# An encoding does not distinguish these from a grey or colour camera.
_NOT_A_PHOTOGRAPH = re.compile(r"infra|mask|disparity|(^|/)ir([/_]|$)")
_DEPTH_NAME = re.compile(r"(^|/|_)depth(/|$|_to_|_regist|_image|_raw)|depth$")
_STEREO_NAME = re.compile(r"(^|/)(left|right)([/_]|$)")


class BagImageTopic(NamedTuple):
    """An image topic, with the content and frame of its first readable message."""

    name: str
    content: ImageContent
    frame_id: str


def list_image_topics(bag: Bag) -> list[BagImageTopic]:
    """Return a bag's readable image topics, sorted, with one transport for each."""
    topics: dict[str, BagImageTopic] = {}
    for name in bag.find_topics(IMAGE_MESSAGE_TYPES):
        if get_base_topic(name) not in topics and (topic := _probe_topic(bag, name)):
            topics[get_base_topic(name)] = topic
    return list(topics.values())


def select_camera_topics(topics: Sequence[BagImageTopic]) -> list[BagImageTopic]:
    """Return the topics that hold photographs or masks, and not depth or a rendering of it."""
    images = [topic for topic in topics if topic.content is not ImageContent.DEPTH]
    return [
        topic
        for topic in images
        if not has_depth_name(topic.name)
        or (topic.content is ImageContent.COLOUR and len(images) == 1)
    ]


def has_depth_name(topic: str) -> bool:
    """Return whether a topic's name says that it holds depth, or a rendering of depth."""
    return bool(_DEPTH_NAME.search(topic.lower()))


def find_single_camera(topics: Sequence[BagImageTopic]) -> str | None:
    """Return the best of camera `topics` if they all come from one device; otherwise None."""
    photographs = [topic for topic in topics if not _NOT_A_PHOTOGRAPH.search(topic.name.lower())]
    if colour := [topic for topic in photographs if topic.content is ImageContent.COLOUR]:
        # A depth camera also sends the grey images of its stereo pair.
        grey = [topic for topic in photographs if topic.content is ImageContent.GREY]
        photographs = colour + [topic for topic in grey if not _STEREO_NAME.search(topic.name)]
    # Other topics of one namespace than image_proc's may be different cameras.
    cameras = {
        get_camera_namespace(topic.name)
        if re.search(r"/image(_raw|_rect|_color|_mono|$)", get_base_topic(topic.name))
        else topic.name
        for topic in photographs
    }
    return photographs[0].name if len(cameras) == 1 else None


def _probe_topic(bag: Bag, name: str) -> BagImageTopic | None:
    for message in islice(bag.read_messages([name]), _MAX_PROBED_MESSAGE_COUNT):
        try:
            image = deserialize_message(memoryview(message.data), message.message_type)
        except InputError:
            continue
        content = classify_image(image)
        if getattr(image, "encoding", "") == "mono16" and "depth" in name.lower():
            content = ImageContent.DEPTH  # some drivers use this encoding for millimetres
        if content is not ImageContent.UNSUPPORTED:
            return BagImageTopic(name, content, read_header(image)[1])
    return None
