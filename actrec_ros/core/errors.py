"""Coded errors and warnings. Programs read the code; the message is for the user."""

import logging
from enum import Enum


class ErrorCode(Enum):
    """The cause of an error or a warning."""

    # Files and arguments
    INVALID_ARGUMENT = "invalid_argument"
    UNREADABLE_FILE = "unreadable_file"
    WRITE_FAILED = "write_failed"
    OUTPUT_EXISTS = "output_exists"
    UNSUPPORTED_FORMAT = "unsupported_format"
    CORRUPT_DATA = "corrupt_data"
    EMPTY_INPUT = "empty_input"
    AMBIGUOUS_INPUT = "ambiguous_input"
    LIMIT_EXCEEDED = "limit_exceeded"
    EDIT_CONFLICT = "edit_conflict"
    INVALID_TABLE = "invalid_table"
    INVALID_LABEL = "invalid_label"
    INVALID_ZONES = "invalid_zones"

    # Installation
    MISSING_PACKAGE = "missing_package"
    MISSING_CV_BRIDGE = "missing_cv_bridge"
    MISSING_NETWORK = "missing_network"

    # Topics and time
    MISSING_TOPIC = "missing_topic"
    INVALID_MESSAGE = "invalid_message"
    INVALID_TIMESTAMPS = "invalid_timestamps"
    CLOCK_OFFSET = "clock_offset"
    MISSING_TRANSFORM = "missing_transform"
    INPUT_TIMEOUT = "input_timeout"
    LOST_FRAMES = "lost_frames"
    OVERLOADED = "overloaded"
    NODE_UNAVAILABLE = "node_unavailable"

    # Skeletons
    INVALID_LAYOUT = "invalid_layout"
    MISSING_JOINTS = "missing_joints"
    WRONG_UNITS = "wrong_units"
    NO_PERSON = "no_person"
    UNKNOWN_PERSON = "unknown_person"
    TOO_MANY_PEOPLE = "too_many_people"

    # Cameras
    INVALID_CALIBRATION = "invalid_calibration"
    UNCALIBRATED_CAMERA = "uncalibrated_camera"
    WRONG_IMAGE_SIZE = "wrong_image_size"
    UNSUPPORTED_ENCODING = "unsupported_encoding"
    NO_OVERLAP = "no_overlap"
    BLANK_CAMERA = "blank_camera"
    DARK_CAMERA = "dark_camera"
    FROZEN_CAMERA = "frozen_camera"
    ROTATED_CAMERA = "rotated_camera"
    MISALIGNED_CAMERA = "misaligned_camera"
    PERSON_IN_BACKGROUND = "person_in_background"
    CAMERA_RECOVERED = "camera_recovered"

    # Models and teaching
    INVALID_MODEL = "invalid_model"
    MODEL_MISMATCH = "model_mismatch"
    UNKNOWN_ACTION = "unknown_action"
    UNKNOWN_EVENT = "unknown_event"
    INSUFFICIENT_EXAMPLES = "insufficient_examples"
    ACTION_COLLISION = "action_collision"
    INVALID_STATE = "invalid_state"


class InputError(ValueError):
    """Invalid input. `message` names the file or topic, the location and the cause."""

    def __init__(self, message: str, code: ErrorCode = ErrorCode.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.code = code

    def with_prefix(self, prefix: object) -> "InputError":
        """Return an error with the same code, whose message starts with `prefix`."""
        return InputError(f"{prefix}: {self}", self.code)


def log_warning(logger: logging.Logger, code: ErrorCode, message: str, *arguments: object) -> None:
    """Log `message % arguments` as a warning whose record carries `code`."""
    logger.warning(message, *arguments, extra={"code": code}, stacklevel=2)


def get_warning_code(record: logging.LogRecord) -> ErrorCode | None:
    """Return the code that `log_warning` attached to `record`, or None for any other record."""
    return getattr(record, "code", None)
