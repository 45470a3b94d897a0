"""From a skeleton table's times or frame numbers to seconds."""

import logging
import math
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.support.arrays import FloatArray, IntArray
from actrec_ros.core.support.limits import MAX_PEOPLE
from actrec_ros.io.tables.columns.bodies import BLOCK_ROW_COUNT, BodyTable
from actrec_ros.io.tables.columns.headers import SECONDS_PER_UNIT
from actrec_ros.io.validation import describe_invalid_frame_rate
from actrec_ros.skeleton.identities import compute_separations

logger = logging.getLogger(__name__)

MAX_DUPLICATE_SEPARATION = 0.15  # in body sizes, between two rows of one person
# The minimum and maximum frame interval in each unit.
_INTERVAL_RANGES = {
    "s": (0, 1),
    "ms": (4, 1e3),
    "us": (4e3, 2.5e5),
    "ticks": (2.5e5, 4e6),
    "ns": (4e6, 1e9),
}
# Dates of this century in .NET's and Windows' ticks. From 40 Hz up, their intervals fit µs too.
_MIN_DATE_TICKS = 1e16
_MAX_DATE_TICKS = 7e17
_MAX_REORDERING_S = 1.0
_MAX_SHARED_TIME_FRACTION = 0.1
_COARSENESS_SAMPLE_SIZE = 300


class _FrameBoundary(NamedTuple):
    """Whether a body starts another frame with the same time, and whether it has moved."""

    starts_frame: bool
    has_moved: bool


def compute_seconds(bodies: BodyTable, fps: float) -> FloatArray:
    """Return `(bodies,)` times in seconds. `fps` is used only if the file has no usable times.

    Raises:
        InputError: If the times are missing, implausible or run backwards.
    """
    has_frame_numbers = not np.isnan(bodies.frame_numbers).any()
    if bodies.stamps.time_column is None:
        if not fps:
            content = "frame numbers but no time" if has_frame_numbers else "no column named 'time'"
            raise InputError(
                f"{bodies.table.path}: it has {content}. Give the frame rate with --fps.",
                ErrorCode.INVALID_TIMESTAMPS,
            )
        numbers = (
            bodies.frame_numbers if has_frame_numbers else _infer_frame_numbers(bodies.id_indices)
        )
        seconds = numbers / fps
    elif _has_coarse_times(bodies):
        seconds = _interpolate_duplicate_timestamps(bodies, fps)
    else:
        seconds = _convert_to_seconds(bodies, fps)
    _check_no_restart(bodies, seconds)
    interval_s = _compute_median_interval(seconds, bodies.id_indices)
    if cause := describe_invalid_frame_rate(np.unique(seconds), interval_s):
        raise _make_error(bodies, f"{cause}. Check the unit in the header, such as time_ms.")
    return seconds


def _make_error(bodies: BodyTable, cause: str) -> InputError:
    column = bodies.stamps.time_column
    return bodies.table.make_error(cause, column=column, code=ErrorCode.INVALID_TIMESTAMPS)


def _get_raw_times(bodies: BodyTable) -> FloatArray:
    """Return the times in the file's unit. Dates and times of day count from the first frame."""
    if not bodies.stamps.is_clock:
        return bodies.times
    times = np.unwrap(bodies.times, period=86_400)
    origin = times.min() if bodies.stamps.is_absolute or times.min() >= 3600 else 0.0
    return np.round(times - origin, 6)


def _convert_to_seconds(bodies: BodyTable, fps: float) -> FloatArray:
    times = _get_raw_times(bodies)
    interval = _compute_median_interval(times, bodies.id_indices)
    if (seconds_per_unit := _infer_seconds_per_unit(bodies, interval)) is not None:
        return _scale_times(times, seconds_per_unit)
    if fps and interval < _INTERVAL_RANGES["ms"][0]:
        return times / fps
    raise _make_error(
        bodies,
        f"the median frame interval is {interval:g}, which fits no unit of time. For frame "
        "numbers, give --fps. Else name the column time_ms, time_us, time_ticks or time_ns.",
    )


def _scale_times(times: FloatArray, seconds_per_unit: float) -> FloatArray:
    if seconds_per_unit == SECONDS_PER_UNIT["ticks"]:
        times = times - times.min()
    # Dividing by an integer is exact where multiplying by its reciprocal is not.
    return times * seconds_per_unit if seconds_per_unit > 1 else times / round(1 / seconds_per_unit)


def _compute_median_interval(times: FloatArray, id_indices: IntArray) -> float:
    """Return the median time from one frame of a person to their next."""
    order = np.lexsort((times, id_indices))
    intervals = np.diff(times[order])[np.diff(id_indices[order]) == 0]
    intervals = intervals if intervals.any() else np.diff(np.sort(times))
    return float(np.median(intervals[intervals > 0])) if intervals.any() else 0.0


def _infer_seconds_per_unit(bodies: BodyTable, interval: float) -> float | None:
    if bodies.stamps.seconds_per_unit:
        return bodies.stamps.seconds_per_unit
    units = (unit for unit, (low, high) in _INTERVAL_RANGES.items() if low <= interval < high)
    unit = next(units, "")
    if unit == "us" and _MIN_DATE_TICKS < bodies.times[0] < _MAX_DATE_TICKS:
        unit = "ticks"
    if unit not in ("", "s"):
        log_warning(
            logger,
            ErrorCode.WRONG_UNITS,
            "%s: frames are %g apart, so time is read as %s.",
            bodies.table.path,
            interval,
            "ticks of 100 ns" if unit == "ticks" else unit,
        )
    return SECONDS_PER_UNIT.get(unit)


def _infer_frame_numbers(id_indices: IntArray) -> IntArray:
    """Number the frames of rows that have neither a time nor a frame number."""
    if np.count_nonzero(np.diff(id_indices)) < len(np.unique(id_indices)):  # sorted by person
        starts = np.flatnonzero(np.diff(id_indices, prepend=-1))
        return np.arange(len(id_indices)) - starts.repeat(np.diff(starts, append=len(id_indices)))
    frame_numbers = []
    frame_number = 0
    present: set[int] = set()
    for id_index in id_indices.tolist():
        if id_index in present:
            frame_number += 1
            present = set()
        present.add(id_index)
        frame_numbers.append(frame_number)
    return np.array(frame_numbers)


def _detect_frame_boundaries(bodies: BodyTable, order: IntArray) -> Iterator[_FrameBoundary]:
    """Yield a boundary for each body in `order`. A frame ends when one of its people recurs."""
    current_frame: list[tuple[int, FloatArray]] = []
    previous_time = math.nan
    previous_number = math.nan
    for start in range(0, len(order), BLOCK_ROW_COUNT):
        indices = order[start : start + BLOCK_ROW_COUNT]
        for index, body in zip(indices, bodies.read_points(indices), strict=True):
            id_index = bodies.id_indices[index]
            number = bodies.frame_numbers[index]
            is_visible = not np.isnan(body).all()
            current_frame = (
                current_frame[-MAX_PEOPLE:] if bodies.times[index] == previous_time else []
            )
            matches = [other for other_index, other in current_frame if other_index == id_index]
            if matches and not id_index and is_visible:
                separations = compute_separations(body[None], np.array(matches))[0]
                matches = list(compress(matches, separations < MAX_DUPLICATE_SEPARATION))
            if current_frame and not np.isnan(number):
                starts_frame = bool(number != previous_number)
                has_moved = starts_frame
            else:
                starts_frame = bool(matches)
                has_moved = starts_frame and not np.array_equal(body, matches[-1], equal_nan=True)
            yield _FrameBoundary(starts_frame, has_moved and is_visible)
            current_frame = (
                [(id_index, body)] if starts_frame else [*current_frame, (id_index, body)]
            )
            previous_time = bodies.times[index]
            previous_number = number


def _has_coarse_times(bodies: BodyTable) -> bool:
    """Return whether many frames have the same time as another."""
    order = np.argsort(bodies.times, kind="stable")
    tie_indices = np.flatnonzero(np.diff(bodies.times[order]) == 0)
    if len(tie_indices) <= _MAX_SHARED_TIME_FRACTION * len(order):
        return False
    start = max(0, tie_indices[len(tie_indices) // 2] - _COARSENESS_SAMPLE_SIZE // 2)
    sample = order[start : start + _COARSENESS_SAMPLE_SIZE]
    tied_count = sum(boundary.has_moved for boundary in _detect_frame_boundaries(bodies, sample))
    frame_count = len(np.unique(bodies.times[sample])) + tied_count
    return tied_count > _MAX_SHARED_TIME_FRACTION * frame_count


def _interpolate_duplicate_timestamps(bodies: BodyTable, fps: float) -> FloatArray:
    """Spread the frames that share a time evenly up to the next time, or else use `fps`."""
    times = _get_raw_times(bodies)
    order = np.argsort(times, kind="stable")
    ticks, first_indices, tick_indices = np.unique(
        times[order], return_index=True, return_inverse=True
    )
    boundaries = _detect_frame_boundaries(bodies, order)
    frame_indices = np.cumsum([boundary.starts_frame for boundary in boundaries]) + tick_indices
    tick_first_frames = frame_indices[first_indices]
    frame_counts = np.diff(tick_first_frames, append=frame_indices[-1] + 1)
    seconds = np.empty(len(order))
    if len(ticks) > 2:
        resolution = np.median(np.diff(ticks))
        median_count = np.median(frame_counts[1:-1])
        seconds_per_unit = _infer_seconds_per_unit(bodies, resolution / median_count)
        if seconds_per_unit and resolution * seconds_per_unit < 1.001:
            durations = np.minimum(np.diff(ticks, append=np.inf), 1.5 * resolution)
            intervals = np.minimum(
                durations / frame_counts, resolution / np.minimum(median_count, frame_counts + 1)
            )
            intervals[[0, -1]] = np.minimum(intervals[[0, -1]], resolution / median_count)
            starts = ticks.copy()
            starts[0] += durations[0] - frame_counts[0] * intervals[0]  # It began within this tick.
            offsets = (frame_indices - tick_first_frames[tick_indices]) * intervals[tick_indices]
            seconds[order] = _scale_times(starts[tick_indices] + offsets, seconds_per_unit)
            log_warning(
                logger,
                ErrorCode.INVALID_TIMESTAMPS,
                "%s: about %g frames share each time, so they are spread evenly between the times.",
                bodies.table.format_location(column=bodies.stamps.time_column),
                median_count,
            )
            return seconds
    if not fps:
        cause = "every row has the same time" if len(ticks) == 1 else "many frames share each time"
        raise _make_error(
            bodies,
            f"{cause}, as happens when a spreadsheet rounds them. Export the file again with finer "
            "times, or give the frame rate with --fps.",
        )
    seconds[order] = frame_indices / fps
    return seconds if np.isnan(bodies.frame_numbers).any() else bodies.frame_numbers / fps


def _check_no_restart(bodies: BodyTable, seconds: FloatArray) -> None:
    """Allow a file that is sorted by person or has late rows, but not one whose time restarts."""
    if (np.diff(seconds) >= 0).all():
        return
    latest_times: dict[int, float] = {}
    rows = zip(bodies.lines.tolist(), bodies.id_indices.tolist(), seconds.tolist(), strict=True)
    for line, id_index, time in rows:
        latest_time = latest_times.get(id_index, time)
        if time < latest_time - _MAX_REORDERING_S:
            raise bodies.table.make_error(
                f"time goes back from {latest_time} to {time} s. Sort the rows by time, or keep "
                "each recording in a file of its own.",
                line,
                code=ErrorCode.INVALID_TIMESTAMPS,
            )
        latest_times[id_index] = max(time, latest_time)
