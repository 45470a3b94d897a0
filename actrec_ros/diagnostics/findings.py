"""The doctor's report, and the findings that correspond to coded errors and warnings."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from actrec_ros.core.errors import ErrorCode, InputError, get_warning_code
from actrec_ros.core.support.installation import format_actrec_command, format_install_command


@dataclass(frozen=True)
class Finding:
    """One problem. `kind` is a fixed name for scripts, and a row of the troubleshooting page."""

    kind: str
    cause: str
    fix: str


@dataclass
class DiagnosticReport:
    """The problems found, and notes on what was and was not checked."""

    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, *findings: Finding) -> None:
        """Add the findings that are not yet in the report."""
        self.findings = list(dict.fromkeys([*self.findings, *findings]))

    def has(self, *kinds: str) -> bool:
        """Return whether the report has a finding of any of `kinds`."""
        return any(finding.kind in kinds for finding in self.findings)


# The kind and the fix for each code that denotes a problem of the set-up.
_SETUP_PROBLEMS = {
    ErrorCode.MISSING_CV_BRIDGE: (
        "cv_bridge",
        "Install ros-$ROS_DISTRO-cv-bridge, and remove any NumPy 2 or OpenCV that pip has put in "
        "front of the system's. Without ROS's packages: {install_cv_bridge}",
    ),
    ErrorCode.MISSING_PACKAGE: (
        "missing package",
        "Install it with apt or build it in the workspace, on this computer too.",
    ),
    ErrorCode.CLOCK_OFFSET: (
        "clock offset",
        "Synchronise the computers with chrony or PTP, have each driver stamp with ROS time, and "
        "give all nodes the same use_sim_time.",
    ),
    ErrorCode.MISSING_TRANSFORM: (
        "missing transform",
        "Publish the link, with static_transform_publisher if it is fixed, or set fixed_frame to "
        "a frame of the same tree. A bag must hold /tf_static.",
    ),
    ErrorCode.UNCALIBRATED_CAMERA: (
        "uncalibrated camera",
        "Calibrate it with camera_calibration and give its driver the file (camera_info_url), or "
        "use a rig file from `{rig_command}`.",
    ),
    ErrorCode.WRONG_IMAGE_SIZE: (
        "wrong image size",
        "Run the camera at the size it was calibrated at, or calibrate it again at this one. A "
        "resized image is fine; a cropped one is not.",
    ),
    ErrorCode.WRONG_UNITS: (
        "wrong units",
        "The values are converted, but the unit is inferred; have the source send metres and "
        "seconds.",
    ),
    ErrorCode.NO_OVERLAP: (
        "no overlap",
        "Look at the floor plan of `{rig_command}`, and aim the cameras at a common area.",
    ),
    ErrorCode.LOST_FRAMES: (
        "lost frames",
        "Apply the transport settings for large images, or lower the cameras' rate or size.",
    ),
    ErrorCode.BLANK_CAMERA: (
        "blank camera",
        "Look at its image, at where it is aimed, and at any node that makes its masks.",
    ),
    ErrorCode.FROZEN_CAMERA: (
        "frozen camera",
        "Restart its driver, and check its cable or network.",
    ),
    ErrorCode.DARK_CAMERA: ("covered camera", "Uncover it, and check the lights and its exposure."),
    ErrorCode.ROTATED_CAMERA: ("rotated camera", "Mount the camera upright, or rotate its images."),
}


def make_finding(code: ErrorCode, cause: str) -> Finding:
    """Return the finding for an error or a warning with any code."""
    kind, fix = _SETUP_PROBLEMS.get(
        code, ("unreadable input", "Correct the publisher, or the node's parameters, as this says.")
    )
    commands = {
        "install_cv_bridge": format_install_command("cv-bridge"),
        "rig_command": format_actrec_command("rig"),
    }
    return Finding(kind, cause, fix.format_map(commands))


class _ReportHandler(logging.Handler):
    def __init__(self, report: DiagnosticReport) -> None:
        super().__init__(logging.WARNING)
        self._report = report

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        code = get_warning_code(record)
        if code in _SETUP_PROBLEMS:
            self._report.add(make_finding(code, message))
        elif message not in self._report.notes:
            self._report.notes.append(message)


@contextmanager
def capture_warnings(report: DiagnosticReport) -> Iterator[None]:
    """Turn errors and warnings about the set-up into findings, and other warnings into notes."""
    logger = logging.getLogger("actrec_ros")
    handler = _ReportHandler(report)
    was_propagating = logger.propagate
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    except InputError as error:
        if error.code not in _SETUP_PROBLEMS:
            raise
        finding = make_finding(error.code, str(error))
        if not report.has(finding.kind):
            report.add(finding)
    finally:
        logger.removeHandler(handler)
        logger.propagate = was_propagating
