"""Subscriptions that record a live input as a node would receive it, and then check it."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from rclpy.node import Node

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.diagnostics.findings import DiagnosticReport, Finding, make_finding
from actrec_ros.diagnostics.images import check_cv_bridge, check_rate, check_rig_images
from actrec_ros.diagnostics.models import check_camera_model
from actrec_ros.diagnostics.skeletons import check_skeletons
from actrec_ros.diagnostics.timing import check_clocks, estimate_rate_hz
from actrec_ros.io.messages.camera_info import get_camera_info_topic
from actrec_ros.io.messages.images import IMAGE_MESSAGE_TYPES, decode_image
from actrec_ros.io.messages.serialization import RosMessage
from actrec_ros.io.messages.trackers.tracker import TRACKER_TYPES
from actrec_ros.models.model import Model
from actrec_ros.nodes.inputs.image_topic import ImageTopic
from actrec_ros.nodes.inputs.live_rig import LiveRig
from actrec_ros.nodes.inputs.topics import diagnose_missing_input, get_published_types
from actrec_ros.nodes.inputs.tracker_input import TrackerInput
from actrec_ros.nodes.tools.doctor_setups import CameraSetup, TrackerSetup
from actrec_ros.runtime.model_loading import DEFAULT_MODEL, open_model
from actrec_ros.skeleton.frames import SkeletonFrame
from actrec_ros.volume.frames import CameraFrames

_SAMPLE_INTERVAL_NS = 400_000_000
_MAX_SAMPLE_COUNT = 25


class TrackerProbe:
    """Records a tracker's frames."""

    def __init__(self, node: Node, setup: TrackerSetup, report: DiagnosticReport) -> None:
        self._node = node
        self._report = report
        self._model = _open_custom_model(setup.model, report)
        self._frames: list[SkeletonFrame] = []
        self._arrivals: list[tuple[int, int]] = []
        self._input = TrackerInput(
            node, setup.options, self._on_frame, setup.camera_info_topic, setup.depth_topic
        )
        self.topics = list(filter(None, [self._input.topic, setup.depth_topic]))

    def poll(self) -> None:
        """Follow the publishers."""
        self._input.poll()

    def check(self, use_local_clock: bool, has_errors: bool) -> None:
        """Add findings to the report. `has_errors` says that some messages were refused."""
        topic = self._input.topic
        if error := self._input.reader.cameras.source_error:
            self._report.add(make_finding(error.code, str(error)))
        if self._frames:
            check_skeletons(self._report, topic, self._frames, self._model)
            self._report.add(*check_clocks({topic: self._arrivals}, use_local_clock))
        elif self._input.is_ros4hri and get_published_types(self._node, topic):
            self._report.notes.append(f"{topic}: nobody was in view, so skeletons are unchecked.")
        elif not has_errors:
            self._report.add(_diagnose_silence(self._node, topic, TRACKER_TYPES))

    def _on_frame(self, frame: SkeletonFrame) -> None:
        self._frames.append(frame)
        if frame.people:  # an empty message may have no stamp
            self._arrivals.append((frame.stamp_ns, time.time_ns()))


class CameraProbe:
    """Records the stamps of a rig's images, and a sample of the images."""

    def __init__(self, node: Node, setup: CameraSetup, report: DiagnosticReport) -> None:
        check_cv_bridge(report)
        report.add(*check_camera_model(_open_custom_model(setup.model, report)))
        self._node = node
        self._report = report
        self._rig = setup.rig
        self._arrivals: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._samples: dict[str, dict[int, RosMessage]] = defaultdict(dict)  # by interval index
        self._cameras = {
            name: ImageTopic(node, topic, partial(self._on_image, name))
            for name, topic in setup.topics.items()
        }
        resolved = {name: camera.topic for name, camera in self._cameras.items()}
        self.topics = [*resolved.values(), *map(get_camera_info_topic, resolved.values())]
        self._live_rig = None
        if not setup.rig:
            self._live_rig = LiveRig(node, resolved, setup.fixed_frame, setup.rectified)

    def poll(self) -> None:
        """Follow the publishers."""
        for camera in self._cameras.values():
            camera.poll()
        if self._live_rig:
            self._live_rig.poll()

    def check(self, use_local_clock: bool, has_errors: bool) -> None:
        """Add findings to the report."""
        report = self._report
        for camera in self._cameras.values():
            if times := [stamp_ns / 1e9 for stamp_ns, _ in self._arrivals[camera.topic]]:
                report.notes.append(f"{camera.topic}: {len(times)} images.")
                check_rate(report, camera.topic, estimate_rate_hz(times))
            else:
                report.add(_diagnose_silence(self._node, camera.topic, IMAGE_MESSAGE_TYPES))
        report.add(*check_clocks(self._arrivals, use_local_clock))
        rig = self._rig
        if self._live_rig:
            rig, errors = self._live_rig.assemble()
            for name, error in errors.items():
                report.add(make_finding(error.code, f"Camera {name}: {error}"))
        if rig:
            check_rig_images(report, rig, self._decode_samples(), live=True)

    def _on_image(self, name: str, stamp_ns: int, message: RosMessage) -> None:
        self._arrivals[self._cameras[name].topic].append((stamp_ns, time.time_ns()))
        if len(self._samples[name]) < _MAX_SAMPLE_COUNT:
            self._samples[name].setdefault(stamp_ns // _SAMPLE_INTERVAL_NS, message)

    def _decode_samples(self) -> Iterator[CameraFrames]:
        # The first interval is partial, so its images need not be of the same time.
        for index in sorted({index for samples in self._samples.values() for index in samples})[1:]:
            images = {}
            for name, samples in self._samples.items():
                try:
                    if index in samples:
                        images[name] = decode_image(samples[index])
                except InputError as error:
                    if not self._report.has("cv_bridge"):
                        self._report.add(make_finding(error.code, f"Camera {name}: {error}"))
            yield CameraFrames(index * _SAMPLE_INTERVAL_NS / 1e9, images)


def _open_custom_model(name: str, report: DiagnosticReport) -> Model | None:
    try:
        return None if name == DEFAULT_MODEL else open_model(name)
    except InputError as error:
        report.notes.append(f"The model is unchecked: {error}")
        return None


def _diagnose_silence(node: Node, topic: str, readable_types: Collection[str]) -> Finding:
    if camera_topic := next(_find_absent_cameras(node, topic), None):
        error = diagnose_missing_input(node, camera_topic, IMAGE_MESSAGE_TYPES)
        fix = "Start the camera's driver, or set the pose node's or tracker's topic to its own."
        return Finding("no publisher", str(error), fix)
    error = diagnose_missing_input(node, topic, readable_types)
    if error.code is ErrorCode.INPUT_TIMEOUT:
        fix = "Switch on the driver's output (body tracking is often off), and check the firewall."
        return Finding("silent publisher", str(error), fix)
    fix = "Start the driver, or set the node's topic to one that exists."
    return Finding("no publisher", str(error), fix)


def _find_absent_cameras(node: Node, topic: str) -> Iterator[str]:
    """Yield the image topics that the publishers of `topic` wait for, and that nobody publishes."""
    for publisher in node.get_publishers_info_by_topic(topic):
        name = (publisher.node_name, publisher.node_namespace)
        if name in node.get_node_names_and_namespaces():
            for source, types in node.get_subscriber_names_and_types_by_node(*name):
                if set(IMAGE_MESSAGE_TYPES) & set(types) and not node.count_publishers(source):
                    yield source
