"""Forwarding of Python's log records to the ROS log, without repeats."""

import logging
import re
import time
import traceback

from rclpy.impl.rcutils_logger import RcutilsLogger

from actrec_ros.core.errors import ErrorCode, InputError, get_warning_code
from actrec_ros.core.support.installation import describe_missing_package
from actrec_ros.core.support.text import escape_control_characters

_ERROR_LIFETIME_S = 2.5
_REPEAT_TIMEOUT_S = 60.0
_MAX_MESSAGE_COUNT = 200
_NUMBER = re.compile(r"-?\b\d[\d.e+-]*")


class RosLogHandler(logging.Handler):
    """Writes to a ROS logger, with control characters escaped.

    Warnings and errors that differ only in their numbers are logged once, and again after they
    have been absent for `_REPEAT_TIMEOUT_S`.
    """

    def __init__(self, ros_logger: RcutilsLogger) -> None:
        super().__init__()
        self._ros_logger = ros_logger
        self._last_seen_s: dict[str, float] = {}
        self._latest_error: InputError | None = None
        self._latest_error_s = 0.0

    def get_recent_error(self) -> InputError | None:
        """Return the latest warning or error, for `_ERROR_LIFETIME_S` after it was recorded."""
        is_recent = time.monotonic() - self._latest_error_s < _ERROR_LIFETIME_S
        return self._latest_error if is_recent else None

    def log_info(self, text: str) -> None:
        """Log one line of information."""
        self._ros_logger.info(escape_control_characters(text))

    def log_warning(self, error: InputError) -> None:
        """Log `error` unless it is a repeat, and leave `get_recent_error` unchanged."""
        if self._register_message(str(error), time.monotonic()):
            self._ros_logger.warning(escape_control_characters(str(error)))

    def log_error(self, error: BaseException) -> None:
        """Log `error` even if it is a repeat, and leave `get_recent_error` unchanged."""
        self._ros_logger.error(_format_message(str(to_input_error(error)), error))

    def emit(self, record: logging.LogRecord) -> None:
        """Log `record`, unless it repeats a recent warning or error."""
        message = record.getMessage()
        if record.levelno < logging.WARNING:
            self.log_info(message)
            return
        now_s = time.monotonic()
        code = get_warning_code(record) or ErrorCode.INVALID_STATE
        self._latest_error = InputError(message, code)
        self._latest_error_s = now_s
        if not self._register_message(message, now_s):
            return
        text = _format_message(message, record.exc_info[1] if record.exc_info else None)
        if record.levelno >= logging.ERROR:
            self._ros_logger.error(text)
        else:
            self._ros_logger.warning(text)

    def _register_message(self, message: str, now_s: float) -> bool:
        """Record an occurrence of `message`, and return whether to log it."""
        key = _NUMBER.sub("", message)
        self._last_seen_s = {
            other_key: seen_s
            for other_key, seen_s in self._last_seen_s.items()
            if now_s - seen_s < _REPEAT_TIMEOUT_S
        }
        is_new = key not in self._last_seen_s
        if is_new and len(self._last_seen_s) >= _MAX_MESSAGE_COUNT:
            return False
        self._last_seen_s[key] = now_s
        return is_new


def to_input_error(error: BaseException) -> InputError:
    """Return any exception as an error with a code and a message for the user."""
    if isinstance(error, InputError):
        return error
    if isinstance(error, ModuleNotFoundError):
        return InputError(describe_missing_package(error), ErrorCode.MISSING_PACKAGE)
    if isinstance(error, OSError):
        return InputError(str(error), ErrorCode.UNREADABLE_FILE)
    return InputError(f"{type(error).__name__}: {error}", ErrorCode.INVALID_STATE)


def log_exception(logger: logging.Logger, error: Exception, prefix: str = "") -> None:
    """Log `error` with its code, so that it also shows in the diagnostic status."""
    coded_error = to_input_error(error)
    logger.error("%s%s", prefix, coded_error, exc_info=error, extra={"code": coded_error.code})


def _format_message(message: str, error: BaseException | None) -> str:
    """Return `message`, followed by the traceback if `error` is a bug rather than bad input."""
    lines = [message]
    if error and not isinstance(error, InputError | ModuleNotFoundError | OSError):
        lines += "".join(traceback.format_exception(error)).splitlines()
    return "\n".join(map(escape_control_characters, lines))
