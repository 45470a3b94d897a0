"""The start and end columns of a labels file: their headings, units and formatting."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.tables.cells import Row, is_structured, parse_clock_seconds
from actrec_ros.io.tables.columns.headers import SECONDS_PER_UNIT, Heading
from actrec_ros.io.tables.table import Table

FrameTimesGetter = Callable[[], tuple[FloatArray, FloatArray]]
"""Returns a recording's frame numbers, and the time of each in seconds."""

_FILLER = "(?:timestamp|time|stamp|ts|t|frame|f|index|idx|number|num|no|id|at|action|event){0,3}"
_ROLE_PATTERNS = {
    "start": "start(?:s|ed|ing)?|begin(?:s|ning)?|onset|from|first|in|t0|tmin",
    "end": "end(?:s|ed|ing)?|stop|finish|offset|to|until|last|out|t1|tmax",
    "duration": "duration|dur|length",
}
_TIME_HEADING = re.compile(r"time|(?:^|_)(?:t|ts|frame|start|begin|onset|end|stop|interval)(?:_|$)")
_SPAN_TEXT = re.compile(r"segment|span|range|interval|start|begin|onset", re.IGNORECASE)
_WHOLE_RECORDING_HEADING = re.compile(r"rate|count|total|date|width|height")
_FRAME_HEADING = re.compile(r"frame|index|idx|(?:^|_)f(?:_|$)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_DECIMAL = re.compile(r"[+-]?\d+([.,])\d+")


class _TimeColumn(NamedTuple):
    column: int
    role: str
    is_in_frames: bool


class IntervalColumns:
    """Parses and formats a row's start and end, which may be given as a start and a duration.

    `columns` are the two that it uses; there are none if every row is a whole recording.
    """

    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        self._table = table
        self._rows = rows
        self._time_columns = _find_time_columns(table)
        self.columns = [table.require_unique(column) for column, _, _ in self._time_columns]
        # Seconds often have three decimals, but frame numbers and milliseconds rarely do.
        integer_columns = [
            column
            for column, _, is_in_frames in self._time_columns
            if is_in_frames or self._get_seconds_per_unit(column) < 1
        ]
        table.check_no_thousands_separator(rows, integer_columns)

    @cached_property
    def decimal_mark(self) -> str:
        """The mark for new cells: the times', else another column's, else the delimiter's."""
        if self._table.decimal_mark:
            return self._table.decimal_mark
        if self._table.delimiter == ",":
            return "."
        cells = (cell.strip() for row in self._rows for cell in row.cells)
        marks = (match[1] for cell in cells if (match := _DECIMAL.fullmatch(cell)))
        # Spreadsheets write semicolons in the locales that have a decimal comma.
        return next(marks, "," if self._table.delimiter == ";" else ".")

    def parse_interval(
        self, row: Row, get_frame_times: FrameTimesGetter
    ) -> tuple[float, float] | tuple[None, None]:
        """Return a row's start and end in seconds, or None twice for a whole recording."""
        values = [self._parse_value(row, time_column) for time_column in self._time_columns]
        if all(map(math.isnan, values)):
            return None, None
        if any(map(math.isnan, values)):
            raise self._make_error("give both the start and the end, or neither.", row.line)
        start, end = values
        if self._time_columns[1].role == "duration":
            end = round(start + end, 9)
        if end < start:
            raise self._make_error(f"the end, {end}, is before the start, {start}.", row.line)
        if self._time_columns[0].is_in_frames:
            start, end = _interpolate((start, end), *get_frame_times())
        return start, end

    def format_interval(
        self, start: float | None, end: float | None, get_frame_times: FrameTimesGetter
    ) -> list[str]:
        """Return the cells for `columns`, in the units and style of the other rows."""
        if start is None or end is None:
            return [""] * len(self.columns)
        start_column, end_column = self._time_columns
        if start_column.is_in_frames:
            frame_numbers, times = get_frame_times()
            start, end = map(round, _interpolate((start, end), times, frame_numbers))
        end_value = end - start if end_column.role == "duration" else end
        return [self._format_value(start, start_column), self._format_value(end_value, end_column)]

    def check_no_unread_times(self, other_columns: Sequence[int]) -> None:
        """Raise if there are no time columns, but some of `other_columns` seem to hold times."""
        if self.columns or not self._rows:
            return
        suspects = [column for column in other_columns if self._has_time_like_content(column)]
        for left, right in pairwise(other_columns):
            if not suspects and right == left + 1 and self._is_increasing_pair(left, right):
                suspects = [left, right]
        if suspects:
            headings = " and ".join(repr(self._table.headings[column]) for column in suspects)
            raise self._make_error(
                f"there seem to be times under {headings}. Give them as two columns, 'start' and "
                "'end'. If each row is a whole recording, add those two columns and leave them "
                "empty."
            )

    def _has_time_like_content(self, column: int) -> bool:
        """Return whether a column with digits is headed as a time, or holds serialised spans."""
        name = self._table.columns[column].name
        texts = [text for row in self._rows if re.search(r"\d", text := row.get_text(column))]
        if any(is_structured(text) and _SPAN_TEXT.search(name + text) for text in texts):
            return True
        return bool(
            texts and _TIME_HEADING.search(name) and not _WHOLE_RECORDING_HEADING.search(name)
        )

    def _is_increasing_pair(self, left: int, right: int) -> bool:
        differences = [
            _parse_number_or_nan(row.get_text(right)) - _parse_number_or_nan(row.get_text(left))
            for row in self._rows
        ]
        differences = [difference for difference in differences if not math.isnan(difference)]
        return bool(differences) and min(differences) > 0

    def _make_error(
        self, cause: str, line: int | None = None, column: int | None = None
    ) -> InputError:
        return self._table.make_error(cause, line, column, ErrorCode.INVALID_LABEL)

    def _parse_value(self, row: Row, time_column: _TimeColumn) -> float:
        column = time_column.column
        if time_column.is_in_frames:
            value = self._table.parse_number(row, column)
        elif (clock_seconds := parse_clock_seconds(row.get_text(column))) is not None:
            value = clock_seconds
        else:
            value = round(
                self._table.parse_number(row, column) * self._get_seconds_per_unit(column), 9
            )
        if math.isinf(value):
            raise self._make_error("the time is infinite.", row.line, column)
        return value

    def _get_seconds_per_unit(self, column: int) -> float:
        return self._table.get_unit_scale(column, SECONDS_PER_UNIT) or 1.0

    def _format_value(self, value: float, time_column: _TimeColumn) -> str:
        if time_column.is_in_frames:
            return str(value)
        texts = [text for row in self._rows if (text := row.get_text(time_column.column))]
        clock_template = next((text for text in texts if ":" in text), "")
        seconds_per_unit = 1.0 if clock_template else self._get_seconds_per_unit(time_column.column)
        min_decimals = min((len(re.sub(r"^[^.,]*.?", "", text)) for text in texts), default=0)
        max_decimals = max(0, round(6 + math.log10(seconds_per_unit)))  # to the microsecond
        whole, _, fraction = f"{value / seconds_per_unit:.{max_decimals}f}".partition(".")
        fraction = fraction.rstrip("0").ljust(min_decimals, "0")
        mark = next((mark for mark in ",." if mark in clock_template), self.decimal_mark)
        if clock_template and value >= 0:
            minutes, seconds = divmod(int(whole), 60)
            leading_parts = divmod(minutes, 60) if clock_template.count(":") > 1 else (minutes,)
            whole = ":".join(f"{part:02}" for part in (*leading_parts, seconds))
            whole = whole.removeprefix("0") if clock_template[1] == ":" else whole
        return f"{whole}{mark}{fraction}" if fraction else whole


def _find_time_columns(table: Table) -> list[_TimeColumn]:
    """Return the start and its end or duration, preferring times, ends and exact headings."""
    candidates = [
        _TimeColumn(column, role, bool(_FRAME_HEADING.search(heading.name)))
        for column, heading in enumerate(table.columns)
        if (role := _find_role(heading))
    ]
    candidates.sort(
        key=lambda candidate: (
            candidate.is_in_frames,
            candidate.role == "duration",
            table.columns[candidate.column].name != candidate.role,
        )
    )
    for start in (candidate for candidate in candidates if candidate.role == "start"):
        for other in candidates:
            if other.role != "start" and other.is_in_frames == start.is_in_frames:
                return [start, other]
    if any(table.columns[candidate.column].name in ("start", "end") for candidate in candidates):
        raise table.make_error(
            "give both 'start' and 'end' columns, or neither.", code=ErrorCode.INVALID_LABEL
        )
    return []


def _find_role(heading: Heading) -> str:
    for role, pattern in _ROLE_PATTERNS.items():
        if re.fullmatch(f"{_FILLER}(?:{pattern}){_FILLER}s?", heading.key):
            return role
    return ""


def _parse_number_or_nan(text: str) -> float:
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    return math.nan if (seconds := parse_clock_seconds(text)) is None else seconds


def _interpolate(values: Sequence[float], inputs: FloatArray, outputs: FloatArray) -> list[float]:
    """Interpolate linearly, and extrapolate past either end with the mean slope."""
    slope = np.ptp(outputs) / (np.ptp(inputs) or 1)
    excess = np.subtract(values, np.clip(values, inputs[0], inputs[-1]))
    return [
        float(value) for value in (np.interp(values, inputs, outputs) + slope * excess).round(9)
    ]
