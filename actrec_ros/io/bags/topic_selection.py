"""Finding the tracker, the camera or the rig among a bag's topics."""

import logging
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import read_rig
from actrec_ros.io.bags.cameras import CameraBag
from actrec_ros.io.bags.image_topics import (
    find_single_camera,
    list_image_topics,
    select_camera_topics,
)
from actrec_ros.io.bags.skeletons import SkeletonBag, find_dedicated_tracker_topics
from actrec_ros.io.bags.storage import Bag
from actrec_ros.io.messages.camera_info import get_camera_namespace
from actrec_ros.io.messages.images import IMAGE_MESSAGE_TYPES
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.messages.trackers.ros4hri import IDS_TYPE, SKELETON_2D_TYPE
from actrec_ros.io.messages.trackers.tracker import TRACKER_TYPES
from actrec_ros.io.messages.transforms import TF_TYPE
from actrec_ros.io.recording import Recording
from actrec_ros.io.recording_types import RIG_FILE

logger = logging.getLogger(__name__)

_MAX_TRACKER_IMAGE_TOPIC_COUNT = 2  # a tracker's camera, perhaps stereo, is no rig
_MAX_LISTED_TOPIC_COUNT = 40


def open_bag(path: Path, options: ReadOptions) -> Recording:
    """Open the topics that `options` name, or else the bag's only tracker, camera or rig.

    Raises `InputError` if there is none, or several.
    """
    bag = Bag(path)
    if options.topic:
        return _open_named_topics(bag, options)
    camera_topics = select_camera_topics(list_image_topics(bag))
    image_topics = [topic.name for topic in camera_topics]
    if options.rig and len(image_topics) > 1:
        return _open_rig(bag, image_topics, options)
    trackers, tracker_error = _open_trackers(bag, options)
    has_rig_file = len(image_topics) > 1 and (bag.path / RIG_FILE).is_file()
    single_camera = None if has_rig_file else find_single_camera(camera_topics)
    if trackers:
        choices = [tracker.topic for tracker in trackers]
        if not single_camera and len(image_topics) > _MAX_TRACKER_IMAGE_TOPIC_COUNT:
            choices.append(",".join(image_topics))
        if len(choices) > 1:
            raise InputError(
                f"{path}: there is more than one thing to read. Add one of:"
                + "".join(f"\n  --topic {choice}" for choice in choices),
                ErrorCode.AMBIGUOUS_INPUT,
            )
        return trackers[0]
    if single_camera:
        if tracker_error:
            message = "%s The images of %s are read instead."
            log_warning(logger, tracker_error.code, message, tracker_error, single_camera)
        return _open_video(bag, single_camera, options)
    if len(image_topics) > 1:
        return _open_rig(bag, image_topics, options)
    if empty_topics := find_dedicated_tracker_topics(bag):
        return SkeletonBag(bag, empty_topics[0], options, may_be_empty=True)
    raise tracker_error or InputError(
        f"{path}: there is no tracker, and no camera with a supported encoding. "
        f"{_describe_topics(bag)}",
        ErrorCode.MISSING_TOPIC,
    )


def _open_named_topics(bag: Bag, options: ReadOptions) -> Recording:
    topics = [f"/{topic.strip().lstrip('/')}" for topic in options.topic.split(",")]
    topics = [topic if topic in bag.topic_types else topic[1:] for topic in topics]
    if set(topics) <= set(bag.find_topics(IMAGE_MESSAGE_TYPES)):
        if len(topics) == 1 and not options.rig:
            return _open_video(bag, topics[0], options)
        return _open_rig(bag, topics, options)
    if len(topics) == 1 and bag.topic_types.get(topics[0]) in TRACKER_TYPES:
        return SkeletonBag(bag, topics[0], options, may_be_empty=True)
    raise InputError(
        f"{bag.path}: {options.topic} is no tracker or camera topic. {_describe_topics(bag)}",
        ErrorCode.MISSING_TOPIC,
    )


def _open_trackers(bag: Bag, options: ReadOptions) -> tuple[list[SkeletonBag], InputError | None]:
    """Return the topics that show people, and the error of the first candidate that does not."""
    # A list of bodies represents the bodies' topics, and most of TF is not people.
    lists = [topic for topic in bag.find_topics([IDS_TYPE]) if topic.endswith("bodies/tracked")]
    excluded_types = {IDS_TYPE, TF_TYPE, SKELETON_2D_TYPE} if lists else {IDS_TYPE, TF_TYPE}
    tf_topics = bag.find_tf_topics(static=False)
    trackers = []
    first_error = None
    for candidates in (lists + bag.find_topics(set(TRACKER_TYPES) - excluded_types), tf_topics):
        for topic in candidates:
            try:
                trackers.append(SkeletonBag(bag, topic, options))
            except InputError as error:
                if first_error is None and topic not in tf_topics:
                    first_error = error
        if trackers:
            break
    return trackers, first_error


def _open_video(bag: Bag, topic: str, options: ReadOptions) -> Recording:
    from actrec_ros.io.video.bag_video import VideoBag  # loads the pose tracker

    return VideoBag(bag, topic, options)


def _open_rig(bag: Bag, topics: list[str], options: ReadOptions) -> CameraBag:
    rig_path = options.rig or bag.path / RIG_FILE
    rig = read_rig(rig_path) if options.rig or rig_path.is_file() else None
    camera_topics = {}
    for name, candidates in _match_topics(topics, rig, is_ordered=bool(options.topic)).items():
        if len(candidates) != 1:
            raise InputError(
                f"{bag.path}: camera {name} has {' and '.join(candidates) or 'no image topic'}. "
                f"Name one for each camera with --topic A,B,C. {_describe_topics(bag)}",
                ErrorCode.AMBIGUOUS_INPUT if candidates else ErrorCode.MISSING_TOPIC,
            )
        camera_topics[name] = candidates[0]
    return CameraBag(bag, camera_topics, rig, options.fixed_frame)


def _match_topics(topics: list[str], rig: Rig | None, is_ordered: bool) -> dict[str, list[str]]:
    """Return each camera's candidate topics. Without a rig, the namespaces name the cameras."""
    candidates: dict[str, list[str]] = {}
    if rig is None:
        for topic in topics:
            candidates.setdefault(get_camera_namespace(topic).lstrip("/") or topic, []).append(
                topic
            )
        return candidates
    for name in rig.names:
        candidates[name] = [topic for topic in topics if f"/{name}/" in f"/{topic}/"]
    if is_ordered and not any(candidates.values()) and len(topics) == len(rig.names):
        return {name: [topic] for name, topic in zip(rig.names, topics, strict=True)}
    return candidates


def _describe_topics(bag: Bag) -> str:
    topics = bag.find_topics((*TRACKER_TYPES, *IMAGE_MESSAGE_TYPES)) or sorted(bag.topic_types)
    return "The bag has:" + "".join(
        f"\n  {topic} ({bag.topic_types[topic]})" for topic in topics[:_MAX_LISTED_TOPIC_COUNT]
    )
