"""Diagnosing a recording or a rig file. Local imports load only the checks that it needs."""

from contextlib import suppress
from itertools import dropwhile, islice, takewhile
from pathlib import Path

from actrec_ros.core.errors import InputError
from actrec_ros.diagnostics.findings import DiagnosticReport, capture_warnings
from actrec_ros.diagnostics.models import check_camera_model
from actrec_ros.diagnostics.skeletons import check_skeletons
from actrec_ros.diagnostics.timing import Arrivals, check_clocks, estimate_rate_hz
from actrec_ros.diagnostics.videos import check_video
from actrec_ros.io.messages.options import ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.recording import CameraRecording
from actrec_ros.io.recording_types import is_bag
from actrec_ros.models.model import Model

_MAX_FRAME_COUNT = 3000
_MAX_RIG_DURATION_S = 60.0
_MAX_MESSAGE_COUNT = 300


def diagnose_recording(
    path: Path, options: ReadOptions, model: Model | None = None
) -> DiagnosticReport:
    """Return what is wrong with the set-up that a recording, or a rig file, comes from.

    Raises `InputError` if `path` cannot be read for a reason that is no problem of the set-up.
    """
    report = DiagnosticReport()
    with capture_warnings(report):
        if path.suffix.lower() in (".yaml", ".yml") and not is_bag(path):
            _check_rig_file(report, path)
            return report
        recording = open_recording(path, options)
        if isinstance(recording, CameraRecording):
            report.add(*check_camera_model(model))
            _check_camera_recording(report, recording)
        elif recording.has_images:
            check_video(report, recording, model)
        else:
            frames = dropwhile(lambda frame: not frame.people, recording.frames())
            check_skeletons(report, str(path), list(islice(frames, _MAX_FRAME_COUNT)), model)
    return report


def _check_rig_file(report: DiagnosticReport, path: Path) -> None:
    from actrec_ros.diagnostics.images import check_rig_images
    from actrec_ros.geometry.rig_file import read_rig

    check_rig_images(report, read_rig(path), [])
    report.notes = [f"{path}: a rig alone; a recording would also show if its cameras agree."]


def _check_camera_recording(report: DiagnosticReport, recording: CameraRecording) -> None:
    from actrec_ros.diagnostics.images import check_cv_bridge, check_rate, check_rig_images

    if recording.topics:
        check_cv_bridge(report)
        if report.has("cv_bridge"):
            return
        arrivals = _read_arrivals(recording.path, list(recording.topics.values()))
        report.add(*check_clocks(arrivals, use_local_clock=False))
        for topic, pairs in arrivals.items():
            check_rate(report, topic, estimate_rate_hz([stamp_ns / 1e9 for stamp_ns, _ in pairs]))
    else:
        check_rate(report, str(recording.path), recording.frame_rate)
    frames = takewhile(lambda frame: frame.time < _MAX_RIG_DURATION_S, recording.frames())
    check_rig_images(report, recording.rig, frames, recording.backgrounds)


def _read_arrivals(path: Path, topics: list[str]) -> Arrivals:
    from actrec_ros.io.bags.storage import Bag
    from actrec_ros.io.messages.serialization import deserialize_message, read_header

    arrivals: dict[str, list[tuple[int, int]]] = {topic: [] for topic in topics}
    messages = islice(Bag(path).read_messages(topics), _MAX_MESSAGE_COUNT)
    for topic, message_type, data, arrival_ns in messages:
        with suppress(InputError):  # the recording reports a damaged message
            stamp_ns, _ = read_header(deserialize_message(memoryview(data), message_type))
            arrivals[topic].append((stamp_ns or arrival_ns, arrival_ns))
    return arrivals
