"""Statuses and frame statistics for `/diagnostics`."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from actrec_ros.core.errors import InputError
from actrec_ros.core.support.text import escape_control_characters


def make_diagnostic_status(
    name: str, error: InputError | None, values: Mapping[str, float | str] | None = None
) -> DiagnosticStatus:
    """Return a status. With an `error` it is a warning, whose values include the error's `code`."""
    values = {**(values or {}), **({"code": error.code.value} if error else {})}
    return DiagnosticStatus(
        name=name,
        level=DiagnosticStatus.WARN if error else DiagnosticStatus.OK,
        message=escape_control_characters(str(error)) if error else "OK",
        values=[
            KeyValue(key=key, value=f"{value:.2f}" if isinstance(value, float) else str(value))
            for key, value in values.items()
        ],
    )


class FrameMeter:
    """Counts the frames that a node processes, and measures their processing time."""

    def __init__(self) -> None:
        self._frame_count = 0
        self._durations_s: list[float] = []
        self._last_collection_s = time.monotonic()
        self._last_frame_s = self._last_collection_s

    @property
    def idle_s(self) -> float:
        """The time since the last frame was processed."""
        return time.monotonic() - self._last_frame_s

    @contextmanager
    def measure_frame(self) -> Iterator[None]:
        """Time the processing of one frame."""
        start_s = time.monotonic()
        try:
            yield
        finally:
            self._last_frame_s = time.monotonic()
            self._durations_s.append(self._last_frame_s - start_s)
            self._frame_count += 1

    def collect_statistics(self) -> dict[str, float]:
        """Return the rate and durations since the last call, and the total frame count."""
        now_s = time.monotonic()
        durations_s = self._durations_s
        rate_hz = len(durations_s) / (now_s - self._last_collection_s)
        self._last_collection_s = now_s
        self._durations_s = []
        return {
            "input_rate_hz": rate_hz,
            "frames": self._frame_count,
            "processing_mean_ms": 1000.0 * sum(durations_s) / max(len(durations_s), 1),
            "processing_max_ms": 1000.0 * max(durations_s, default=0),
        }
