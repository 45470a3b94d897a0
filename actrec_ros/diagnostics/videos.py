"""Checks of one camera's images, and of the skeletons that are found in them."""

from itertools import takewhile

from actrec_ros.diagnostics.findings import DiagnosticReport, Finding
from actrec_ros.diagnostics.skeletons import check_skeletons, collect_bodies, compute_median_size
from actrec_ros.io.recording import SkeletonRecording
from actrec_ros.models.model import Model

_MAX_DURATION_S = 60.0
_MIN_BODY_SIZE_PX = 45


def check_video(
    report: DiagnosticReport, recording: SkeletonRecording, model: Model | None
) -> None:
    """Add what is wrong with the first minute of a video, or of a bag's one camera."""
    source = str(recording.path)
    frames = list(takewhile(lambda frame: frame.time < _MAX_DURATION_S, recording.frames()))
    check_skeletons(report, source, frames, model, from_images=True)
    if not (occupied := [frame for frame in frames if frame.people]):
        duration_s = frames[-1].time if frames else _MAX_DURATION_S
        cause = f"Nobody was found in the first {duration_s:.0f} s of {source}."
        fix = "Light the room, and aim the camera so that people's heads and shoulders show."
        report.add(Finding("nobody found", cause, fix))
    elif (size_px := compute_median_size(collect_bodies(occupied))) < _MIN_BODY_SIZE_PX:
        cause = (
            f"The people in {source} are {size_px:.0f} pixels tall, too few to show their hands."
        )
        fix = "Move the camera closer, or raise its resolution."
        report.add(Finding("small people", cause, fix))
