"""Finding a live system's inputs: from this package's running nodes, or from the graph."""

import dataclasses
import time
from collections.abc import Iterator
from typing import NamedTuple

from rcl_interfaces.srv import GetParameters
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from actrec_ros.geometry.rig import Rig
from actrec_ros.geometry.rig_file import read_rig
from actrec_ros.io.bags.image_topics import has_depth_name
from actrec_ros.io.messages.camera_info import get_camera_namespace
from actrec_ros.io.messages.images import IMAGE_MESSAGE_TYPES
from actrec_ros.io.messages.options import ReadOptions, TrackerOptions
from actrec_ros.io.messages.trackers.generic import POSES_TYPE
from actrec_ros.io.messages.trackers.markers import MARKERS_TOPIC, MARKERS_TYPE
from actrec_ros.io.messages.trackers.ros4hri import IDS_TYPE, SKELETON_2D_TYPE
from actrec_ros.io.messages.trackers.tracker import TRACKER_TYPES
from actrec_ros.io.messages.transforms import TF_TYPE
from actrec_ros.nodes.base.parameters import SettingsT, apply_parameter_values, get_parameter_specs
from actrec_ros.nodes.base.settings import SkeletonSettings, VolumeSettings

_SERVICE_TIMEOUT_S = 5.0
# Most topics of these types hold no people.
_GENERAL_TYPES = {MARKERS_TYPE, POSES_TYPE, TF_TYPE, IDS_TYPE, SKELETON_2D_TYPE}


class TrackerSetup(NamedTuple):
    """A tracker, the name of the model that reads it, and the topics of its camera, if named."""

    options: TrackerOptions
    model: str = "default"
    camera_info_topic: str = ""
    depth_topic: str = ""


class CameraSetup(NamedTuple):
    """Each camera's image topic by name. Without a `rig`, `CameraInfo` and TF calibrate them."""

    topics: dict[str, str]
    rig: Rig | None
    fixed_frame: str
    rectified: str = "auto"
    model: str = "default"


Setup = TrackerSetup | CameraSetup


def find_setups(node: Node, options: ReadOptions, notes: list[str]) -> list[Setup]:
    """Return what `options` name, else what the running nodes read, else what is published."""
    if options.topic or options.rig:
        return [_make_named_setup(options)]
    if setups := list(_query_running_nodes(node, notes)):
        return setups
    notes.append("No skeleton_node or volume_node is running; looking at the sensors alone.")
    published = {
        topic: set(types)
        for topic, types in sorted(node.get_topic_names_and_types())
        if node.count_publishers(topic)
    }
    setups = [
        TrackerSetup(dataclasses.replace(options, topic=topic))
        for topic, types in published.items()
        if types & set(TRACKER_TYPES) - _GENERAL_TYPES
        or topic.endswith((f"/{MARKERS_TOPIC}", "/bodies/tracked"))
    ]
    image_topics = [
        topic
        for topic, types in published.items()
        if types & set(IMAGE_MESSAGE_TYPES) and not has_depth_name(topic)
    ]
    cameras = {get_camera_namespace(topic).lstrip("/"): topic for topic in reversed(image_topics)}
    if len(cameras) > (2 if setups else 1):  # a tracker's camera is no rig
        setups.append(CameraSetup(dict(sorted(cameras.items())), None, options.fixed_frame))
    return setups or [TrackerSetup(options)]


def _make_named_setup(options: ReadOptions) -> Setup:
    topics = [topic.strip() for topic in options.topic.split(",") if topic.strip()]
    if not options.rig and len(topics) < 2:
        return TrackerSetup(options)
    rig = read_rig(options.rig) if options.rig else None
    camera_topics = {get_camera_namespace(topic).lstrip("/"): topic for topic in topics}
    if rig and not topics:
        camera_topics = {name: f"{name}/image_raw" for name in rig.names}
    elif rig and set(camera_topics) != set(rig.names):
        camera_topics = dict(zip(rig.names, topics, strict=False))
    return CameraSetup(camera_topics, rig, options.fixed_frame)


def _query_running_nodes(node: Node, notes: list[str]) -> Iterator[Setup]:
    services = {name for name, _ in node.get_service_names_and_types()}
    for name, namespace in sorted(set(node.get_node_names_and_namespaces())):
        full_name = f"{namespace.rstrip('/')}/{name}"
        if f"{full_name}/reload_model" not in services:
            continue
        is_volume_node = f"{full_name}/relearn_background" in services
        query_setup = _query_volume_node if is_volume_node else _query_skeleton_node
        if setup := query_setup(node, name, namespace):
            notes.append(f"Checking the input of {full_name}.")
            yield setup
        else:
            notes.append(f"{full_name} does not return its parameters, and is left out.")


def _query_skeleton_node(node: Node, name: str, namespace: str) -> Setup | None:
    if not (settings := _query_settings(node, name, namespace, SkeletonSettings)):
        return None
    main_types = set(TRACKER_TYPES) - {TF_TYPE, SKELETON_2D_TYPE}
    subscribed = _list_subscribed_topics(node, name, namespace, main_types)
    topic, camera_info_topic, depth_topic = (
        topic and expand_topic_name(topic, name, namespace)
        for topic in (settings.topic, settings.camera_info_topic, settings.depth_topic)
    )
    options = dataclasses.replace(settings.get_tracker_options(), topic=[*subscribed, topic][0])
    return TrackerSetup(options, settings.model, camera_info_topic, depth_topic)


def _query_volume_node(node: Node, name: str, namespace: str) -> Setup | None:
    if not (settings := _query_settings(node, name, namespace, VolumeSettings)):
        return None
    subscribed = _list_subscribed_topics(node, name, namespace, set(IMAGE_MESSAGE_TYPES))
    rig = settings.load_rig()
    topics = {}
    for camera, relative_topic in settings.get_image_topics(rig).items():
        topic = expand_topic_name(relative_topic, name, namespace)
        remapped = (candidate for candidate in subscribed if f"/{camera}/" in candidate)
        topics[camera] = topic if topic in subscribed else next(remapped, topic)
    return CameraSetup(topics, rig, settings.fixed_frame, settings.rectified, settings.model)


def _list_subscribed_topics(node: Node, name: str, namespace: str, types: set[str]) -> list[str]:
    """Return another node's topics of `types`. A remapping shows only there."""
    subscriptions = node.get_subscriber_names_and_types_by_node(name, namespace)
    return [topic for topic, topic_types in subscriptions if types & set(topic_types)]


def _query_settings(
    node: Node, name: str, namespace: str, settings_type: type[SettingsT]
) -> SettingsT | None:
    """Return a running node's settings, or None if it does not respond."""
    names = [field for field, spec in get_parameter_specs(settings_type).items() if not spec.prefix]
    client = node.create_client(GetParameters, f"{namespace.rstrip('/')}/{name}/get_parameters")
    if not client.wait_for_service(_SERVICE_TIMEOUT_S):
        return None
    future = client.call_async(GetParameters.Request(names=names))
    deadline_s = time.monotonic() + _SERVICE_TIMEOUT_S
    while not future.done() and time.monotonic() < deadline_s:
        node.executor.spin_once(0.1)
    if not (future.done() and future.result().values):
        return None
    values = map(parameter_value_to_python, future.result().values)
    return apply_parameter_values(settings_type(), dict(zip(names, values, strict=True)))
