"""Lays out labels against events, with a line for each person and minute."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from actrec_ros.core.events import IDLE, IGNORE, Event
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.evaluation.streams import StreamResult, StreamScores

_MAX_LINE_S = 60.0
_COLUMN_COUNT = 100  # of a line's grid, as in report.css
_COLUMNS_PER_CHARACTER = 0.8
_MAX_NAME_COLUMNS = 35


class GridCell(NamedTuple):
    """The CSS grid lines, counted from 1, around an item, and the alignment of its name."""

    start: int
    stop: int
    alignment: str


@dataclass
class TimelineLine:
    """Part of a recording. Intervals are found, missed or other; events are hit, false or other."""

    start: float
    end: float
    person: str
    intervals: list[tuple[LabelInterval, str]] = field(default_factory=list)
    events: list[tuple[Event, str]] = field(default_factory=list)

    def to_percent(self, time: float) -> float:
        """Return the position of `time` along the line, from 0 to 100."""
        return round(100 * min(max((time - self.start) / (self.end - self.start), 0), 1), 2)

    def compute_cell(self, name: str, start: float, end: float) -> GridCell:
        """Return the columns that hold a bar from `start` to `end` seconds, and its `name`.

        The browser moves a cell that would overlap another to the next row.
        """
        length = sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in name)
        width = min(math.ceil(length * _COLUMNS_PER_CHARACTER) + 1, _MAX_NAME_COLUMNS)
        first = min(int(self.to_percent(start) * _COLUMN_COUNT / 100), _COLUMN_COUNT - 1)
        stop = max(math.ceil(self.to_percent(end) * _COLUMN_COUNT / 100), first + 1)
        if first + width <= _COLUMN_COUNT:
            return GridCell(first + 1, max(stop, first + width) + 1, "left")
        return GridCell(min(first, stop - width) + 1, stop + 1, "right")


class Timeline(NamedTuple):
    """One recording's lines, without the empty ones."""

    recording: Path
    missed_count: int
    false_count: int
    lines: list[TimelineLine]


def make_timelines(scores: StreamScores) -> list[Timeline]:
    """Return every recording's timeline, those with the most errors first."""
    timelines = [_make_timeline(stream, scores.is_evaluated) for stream in scores.streams]
    return sorted(timelines, key=lambda timeline: -timeline.missed_count - timeline.false_count)


def _make_timeline(stream: StreamResult, is_evaluated: Callable[[str], bool]) -> Timeline:
    duration_s = max(stream.last_s - stream.first_s, 1e-3)
    line_count = math.ceil(duration_s / _MAX_LINE_S)
    line_s = duration_s / line_count
    has_people = any(interval.person for interval in stream.intervals)
    lines: dict[tuple[int, str], TimelineLine] = {}

    def find_line_index(time: float) -> int:
        return min(max(int((time - stream.first_s) / line_s), 0), line_count - 1)

    def get_line(index: int, person: str | None) -> TimelineLine:
        person = person if has_people and person else ""
        start = stream.first_s + index * line_s
        return lines.setdefault((index, person), TimelineLine(start, start + line_s, person))

    hit_counts = Counter(stream.matches)
    missed_count = 0
    for interval in stream.intervals:
        outcome = "found" if hit_counts[interval] > 0 else "missed"
        outcome = outcome if is_evaluated(interval.action) else "other"
        hit_counts[interval] -= 1
        missed_count += outcome == "missed"
        if interval.action != IDLE:
            for index in range(find_line_index(interval.start), find_line_index(interval.end) + 1):
                get_line(index, interval.person).intervals.append((interval, outcome))
    false_count = 0
    for event, match in zip(stream.events, stream.matches, strict=True):
        is_ignored = not is_evaluated(event.action) or (match and match.action == IGNORE)
        outcome = "other" if is_ignored else "hit" if match else "false"
        false_count += outcome == "false"
        get_line(find_line_index(event.time), event.person).events.append((event, outcome))
    sorted_lines = [lines[key] for key in sorted(lines)]
    return Timeline(stream.recording, missed_count, false_count, sorted_lines)
