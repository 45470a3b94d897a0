"""Diagnosing a live system by subscribing to its inputs for a few seconds, as the nodes would."""

import time
from collections.abc import Iterator, Sequence

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible
from rclpy.topic_endpoint_info import TopicEndpointInfo

from actrec_ros.core.errors import InputError
from actrec_ros.diagnostics.findings import (
    DiagnosticReport,
    Finding,
    capture_warnings,
    make_finding,
)
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.nodes.tools.doctor_probes import CameraProbe, TrackerProbe
from actrec_ros.nodes.tools.doctor_setups import TrackerSetup, find_setups

_GRAPH_STABLE_S = 1.5
_DISCOVERY_TIMEOUT_S = 8.0
_POLL_INTERVAL_S = 0.25
_TRANSIENT_FRACTION = 0.6  # of the listening time; at first, transforms have simply not arrived
_MAX_ERROR_COUNT = 5
_MAX_CALLBACK_S = 0.3
_MAX_TOTAL_STALL_S = 60.0

_Probe = TrackerProbe | CameraProbe


def diagnose_live_system(
    node: Node, options: ReadOptions, model: str, seconds: float
) -> DiagnosticReport:
    """Return what is wrong with the running system. An empty `model` means each node's model."""
    _wait_for_discovery(node)
    peers = _list_peers(node)
    report = _diagnose(node, options, model, seconds)
    # A busy node can take seconds to be discovered, and must not be taken for an absent one.
    return report if _list_peers(node) <= peers else _diagnose(node, options, model, seconds)


def _list_peers(node: Node) -> set[object]:
    services = (name for name, _ in node.get_service_names_and_types())
    return {*node.get_node_names_and_namespaces(), *services}


def _diagnose(node: Node, options: ReadOptions, model: str, seconds: float) -> DiagnosticReport:
    report = DiagnosticReport()
    with capture_warnings(report):
        probes: list[_Probe] = []
        for node_setup in find_setups(node, options, report.notes):
            setup = node_setup._replace(model=model or node_setup.model)
            with capture_warnings(report):  # one input's error must not hide the others
                if isinstance(setup, TrackerSetup):
                    probes.append(TrackerProbe(node, setup, report))
                else:
                    probes.append(CameraProbe(node, setup, report))
        errors = _listen(node, probes, seconds)
        report.add(*(make_finding(error.code, str(error)) for error in errors))
        input_topics = [topic for probe in probes for topic in probe.topics]
        output_topics = [
            topic for topic, types in node.get_topic_names_and_types() if "ActionLabel" in types[0]
        ]
        for topic in dict.fromkeys([*input_topics, "/tf_static", *output_topics]):
            report.add(*_check_qos(node, topic))
        for probe in probes:
            probe.check(
                use_local_clock=not node.count_publishers("/clock"), has_errors=bool(errors)
            )
    return report


def _wait_for_discovery(node: Node) -> None:
    """Wait until the graph stops growing, and twice as long while no other node is in it."""
    start_s = time.monotonic()
    changed_s = start_s
    previous_counts = (0, 0, 0)
    while (now_s := time.monotonic()) < start_s + _DISCOVERY_TIMEOUT_S:
        node_count = len(node.get_node_names())
        topic_count = len(node.get_topic_names_and_types())
        counts = (node_count, topic_count, len(node.get_service_names_and_types()))
        if counts != previous_counts:
            previous_counts = counts
            changed_s = now_s
        elif now_s - changed_s > _GRAPH_STABLE_S * (2 if node_count < 2 else 1):
            return
        time.sleep(0.1)


def _listen(node: Node, probes: Sequence[_Probe], seconds: float) -> list[InputError]:
    """Spin for `seconds`, and return the errors that were not transient."""
    errors: dict[str, InputError] = {}  # by message, to report each once
    start_s = time.monotonic()
    latest_start_s = start_s + _MAX_TOTAL_STALL_S
    polled_s = start_s
    while (now_s := time.monotonic()) < start_s + seconds:
        try:
            if now_s - polled_s > _POLL_INTERVAL_S:
                polled_s = now_s
                for probe in probes:
                    probe.poll()
            node.executor.spin_once(0.05)
        except InputError as error:
            if now_s > start_s + seconds * _TRANSIENT_FRACTION:
                errors[str(error)] = error
        # Compiling kernels for the first frame can take seconds, in which nothing is received.
        if (stall_s := time.monotonic() - now_s) > _MAX_CALLBACK_S:
            start_s = min(start_s + stall_s, latest_start_s)
    return list(errors.values())[:_MAX_ERROR_COUNT]


def _check_qos(node: Node, topic: str) -> Iterator[Finding]:
    for publisher in node.get_publishers_info_by_topic(topic):
        for subscriber in node.get_subscriptions_info_by_topic(topic):
            verdict, reason = qos_check_compatible(publisher.qos_profile, subscriber.qos_profile)
            if verdict == QoSCompatibility.ERROR:
                reason = reason.replace("ERROR: ", "").split("WARNING")[0].strip("; ")
                cause = (
                    f"{_format_node_name(subscriber)} gets nothing of {topic} from "
                    f"{_format_node_name(publisher)}: {reason}."
                )
                fix = "Have the subscriber ask for no more than the publisher offers."
                yield Finding("mismatched QoS", cause, fix)


def _format_node_name(endpoint: TopicEndpointInfo) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
