"""The time columns of a skeleton table: times, dates and frame numbers."""

import re
from collections.abc import Sequence
from functools import lru_cache

import dateutil.parser
import numpy as np

from actrec_ros.core.errors import InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.tables.cells import Row, parse_clock_seconds
from actrec_ros.io.tables.columns.headers import SECONDS_PER_UNIT, parse_unit
from actrec_ros.io.tables.table import Table

_TIME_HEADING = re.compile(r"time|stamp|elapsed|epoch|clock|^(?:t|ts|date|pts)$")
_NON_STAMP_HEADING = re.compile(
    r"delta|diff|latency|infer|process|duration|exposure|zone|^start|^end"
)
_FRAME_HEADING = re.compile(r"frames?(?:n|no|nr|num|number|id|idx|index|count|counter)?")
_FRAME_NUMBER = re.compile(r"\d{1,15}(?:[.,]0+)?")
_TIMEDELTA_PREFIX = "0 days "  # as pandas writes it
_SECOND_FRACTION = re.compile(r"(?<=[:_-]\d\d[:_-]\d\d)(?:[.,]|:(?=\d{3}))(\d+)(?![\d:])")
# The time in a file name's style, such as 2025-03-01_12-59-58, which dateutil does not read.
_FILE_NAME_TIME = re.compile(r"[ T_-]+(\d\d)[:_-](\d\d)[:_-](\d\d)$")


class StampColumns:
    """Parses each row's time and frame number; a table may have either, both or neither.

    Attributes:
        seconds_per_unit: None where the file does not state the unit.
        is_clock: Whether times are written like `10:00:01.5`.
        is_absolute: Whether they also have a date, AM or PM, or a time zone.
    """

    def __init__(self, table: Table, first_rows: Sequence[Row]) -> None:
        self._table = table
        self.frame_column = self._find_frame_column(first_rows)
        self.time_column = self._find_time_column(first_rows)
        sample_text = _get_sample_text(first_rows, self.time_column).removeprefix(_TIMEDELTA_PREFIX)
        self.is_clock = _parse_time_of_day(sample_text) is not None
        self.is_absolute = self.is_clock and parse_clock_seconds(sample_text) is None
        self.seconds_per_unit: float | None = None
        self._nanosecond_column = None
        if self.time_column is not None:
            stem, unit = self._split_unit(table.require_unique(self.time_column))
            table.get_unit_scale(self.time_column, SECONDS_PER_UNIT)  # rejects a unit of length
            self.seconds_per_unit = 1.0 if self.is_clock else SECONDS_PER_UNIT.get(unit)
            headings = [self._split_unit(column) for column in range(len(table.columns))]
            if unit == "s" and sample_text.isdecimal() and (stem, "ns") in headings:  # a ROS stamp
                self._nanosecond_column = headings.index((stem, "ns"))

    def parse(self, rows: Sequence[Row]) -> FloatArray:
        """Return `(rows, 2)` times as written and frame numbers, NaN where there is none."""
        stamps = np.full((len(rows), 2), np.nan)
        if self.frame_column is not None:
            stamps[:, 1] = self._table.parse_numbers(rows, [self.frame_column])[:, 0]
        if self.time_column is not None:
            stamps[:, 0] = self._parse_times(rows, self.time_column)
            self._table.check_no_thousands_separator(rows, [self.time_column])
        if self._nanosecond_column is not None:
            nanoseconds = self._table.parse_numbers(rows, [self._nanosecond_column])[:, 0]
            stamps[:, 0] += nanoseconds % 1e9 / 1e9
        return stamps

    def _split_unit(self, column: int) -> tuple[str, str]:
        """Return a heading's stem and unit. The stem is empty in a heading such as `sec`."""
        name, unit = self._table.columns[column]
        return ("", parse_unit(name)) if parse_unit(name) in SECONDS_PER_UNIT else (name, unit)

    def _find_frame_column(self, rows: Sequence[Row]) -> int | None:
        """Return the column that counts frames, as opposed to one that names a TF frame."""
        for column, heading in enumerate(self._table.columns):
            if _FRAME_HEADING.fullmatch(heading.key):
                self._table.check_no_thousands_separator(rows, [column])
                texts = {row.get_text(column) for row in rows}
                is_constant_id = len(texts) == 1 and heading.key == "frameid"
                if all(map(_FRAME_NUMBER.fullmatch, texts)) and not is_constant_id:
                    return column
        return None

    def _find_time_column(self, rows: Sequence[Row]) -> int | None:
        """Return the column called time or timestamp, unless another has far more resolution."""
        headings = self._table.columns
        stems = {
            column: self._split_unit(column)
            for column, heading in enumerate(headings)
            if (_TIME_HEADING.search(heading.key) and not _NON_STAMP_HEADING.search(heading.key))
            or (heading.name and not self._split_unit(column)[0])
        }
        candidates = [
            column
            for column, (stem, unit) in stems.items()
            if unit != "ns" or (stem, "s") not in stems.values()
        ]
        preferred = [
            column for column in candidates if headings[column].key in ("time", "timestamp")
        ]
        if len(candidates) == 1 == len(preferred):
            return preferred[0]
        counts = {
            column: self._count_distinct_times(rows, column)
            for column in dict.fromkeys(preferred + candidates)
        }
        max_count = max(counts.values(), default=0)
        fine_columns = (column for column, count in counts.items() if count > max_count / 1.5)
        return next(fine_columns, preferred[0] if preferred else None)

    def _count_distinct_times(self, rows: Sequence[Row], column: int) -> int:
        """Return the number of distinct times in a column, or 0 if it does not mostly increase."""
        try:
            times = self._parse_times(rows, column)
        except InputError:
            return 0
        times = times[np.isfinite(times)]
        steps = np.diff(times)
        is_increasing = 2 * len(times) > len(rows) and 4 * (steps < 0).sum() <= (steps > 0).sum()
        return len(np.unique(times)) if is_increasing else 0

    def _parse_times(self, rows: Sequence[Row], column: int) -> FloatArray:
        if _parse_time_of_day(_get_sample_text(rows, column)) is None:
            return self._table.parse_numbers(rows, [column])[:, 0]
        texts = [row.get_text(column) for row in rows]
        seconds = {text: _parse_time_of_day(text) for text in set(texts)}
        return np.array([seconds[text] for text in texts], float)


def _get_sample_text(rows: Sequence[Row], column: int | None) -> str:
    """Return a cell from the middle row, as the first row is sometimes all zeros."""
    return rows[len(rows) // 2].get_text(column)


def _parse_time_of_day(text: str) -> float | None:
    """Return the seconds in a stopwatch reading, or since midnight in a date and time.

    The date is discarded, so the order of day and month does not matter.
    """
    text = text.removeprefix(_TIMEDELTA_PREFIX)
    if (seconds := parse_clock_seconds(text)) is not None:
        return seconds
    # dateutil is slow, so it parses each whole second once.
    fraction = _SECOND_FRACTION.search(text)
    whole_text = text[: fraction.start()] + text[fraction.end() :] if fraction else text
    if (whole_seconds := _parse_whole_seconds(whole_text)) is None:
        return None
    return whole_seconds + (float(f"0.{fraction[1]}") if fraction else 0.0)


@lru_cache(maxsize=256)
def _parse_whole_seconds(text: str) -> float | None:
    text = _FILE_NAME_TIME.sub(r" \1:\2:\3", text).replace("_", "-")
    if ":" not in text:
        return None
    try:
        moment = dateutil.parser.parse(text, ignoretz=True)
    except (ValueError, ArithmeticError):
        return None
    return 3600 * moment.hour + 60 * moment.minute + moment.second + moment.microsecond / 1e6
