"""Labels: who did what, when, in which recording."""

import logging
import os
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import get_action_key, normalize_action_name
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.opening import open_recording
from actrec_ros.io.recording_types import is_recording
from actrec_ros.io.tables.cells import (
    Row,
    escape_cell,
    escape_extra_cell,
    is_structured,
    normalize_id,
)
from actrec_ros.io.tables.columns.headers import Heading
from actrec_ros.io.tables.columns.intervals import IntervalColumns
from actrec_ros.io.tables.skeleton_csv import SkeletonCsv
from actrec_ros.io.tables.table import Table, write_table
from actrec_ros.io.unsupported_formats import TABLE_SUFFIXES, check_not_url, check_supported_format

logger = logging.getLogger(__name__)

COLUMNS = ("recording", "action", "start", "end", "person", "subject")
_REQUIRED_COLUMNS = ("recording", "action")
# Each column's accepted headings, without separators, in order of preference.
_HEADINGS = {
    "recording": "recording mediafile mediafilepath mediafilename filepath path filename file "
    "videopath videofile videoname video clip bag",
    "action": "action behavior behaviour actionname actionlabel label gesture activity annotation "
    "class event",
    "person": "person personid",
    "subject": "subject",
}
_NO_SUBJECT = "No focal subject"  # as BORIS writes it
_MAX_OVERHANG_S = 1.0


@dataclass(frozen=True)
class Label:
    """An action in a recording. `start` and `end` are seconds, or None for the whole recording.

    `extra` holds the row's other cells as (heading, text), and `source_location` its file and line.
    """

    recording: Path
    action: str
    start: float | None = None
    end: float | None = None
    person: str | None = None
    subject: str | None = None
    extra: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    source_location: str = field(default="", compare=False, repr=False)

    def check_within(self, first_s: float, last_s: float) -> None:
        """Raise `InputError` unless the label fits a recording with these first and last times."""
        start = first_s if self.start is None else self.start
        end = last_s if self.end is None else self.end
        is_start_inside = first_s - _MAX_OVERHANG_S <= start <= last_s
        if not (is_start_inside and first_s <= end <= last_s + _MAX_OVERHANG_S):
            raise InputError(
                f"{self.source_location or self.action}: {start:.3f} to {end:.3f} s is outside "
                f"{self.recording}, which runs from {first_s:.3f} to {last_s:.3f} s. "
                "Give seconds on the recording's own axis, or name the columns start_ms and "
                "end_ms.",
                ErrorCode.INVALID_LABEL,
            )


class LabelsTable:
    """A parsed labels file.

    Attributes:
        labels: One for each of `rows`, duplicates included.
        columns: The index of each of recording, action, person and subject that the file has.
        extra_columns: The index of each of the user's other columns, by a unique heading.
        get_frame_times: Returns a recording's frame numbers and their times in seconds.
    """

    def __init__(self, path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        check_supported_format(path, is_labels_file=True)
        self.table = Table(path, _describe_missing_columns)
        self.rows = list(self.table.read_rows())
        self.intervals = IntervalColumns(self.table, self.rows)
        self.get_frame_times = cache(partial(_read_frame_times, path, options))
        self.columns = {
            name: column
            for name, headings in _HEADINGS.items()
            if (column := self.table.find_column(headings.split())) is not None
        }
        self.extra_columns = self._find_extra_columns()
        self.intervals.check_no_unread_times(list(self.extra_columns.values()))
        self._recording_paths: dict[str, Path] = {}
        self.labels = normalize_action_names(map(self._parse_label, self.rows))

    def _find_extra_columns(self) -> dict[str, int]:
        used_columns = {*self.columns.values(), *self.intervals.columns}
        extra_columns: dict[str, int] = {}
        for column, heading in enumerate(self.table.headings):
            if column not in used_columns:
                is_unique = heading and heading not in extra_columns
                extra_columns[heading if is_unique else f"{heading} {column + 1}".strip()] = column
        return extra_columns

    def _parse_label(self, row: Row) -> Label:
        texts = {name: row.get_text(self.columns.get(name)) for name in _HEADINGS}
        for name in _REQUIRED_COLUMNS:
            if not texts[name]:
                raise self._make_error("the cell is empty.", row, name)
            if is_structured(texts[name]):
                raise self._make_error(
                    f"the cell holds JSON or a list, {texts[name][:40]!r}, where one {name} is "
                    "expected. Export one row for each interval, with the columns recording, "
                    "action, start and end.",
                    row,
                    name,
                )
        extra = [
            (name, text)
            for name, column in self.extra_columns.items()
            if (text := row.get_text(column)) or self.table.headings[column]
        ]
        recording = self._resolve_recording(texts["recording"], row)
        start, end = self.intervals.parse_interval(row, partial(self.get_frame_times, recording))
        subject = unicodedata.normalize("NFC", texts["subject"])
        return Label(
            recording,
            texts["action"],
            start,
            end,
            normalize_id(texts["person"]) or None,
            None if subject in ("", _NO_SUBJECT) else subject,
            tuple(extra),
            self.table.format_location(row.line),
        )

    def _resolve_recording(self, text: str, row: Row) -> Path:
        if text not in self._recording_paths:
            try:
                check_not_url(text)
                path = resolve_path(self.table.path.parent / text.replace("\\", "/"))
            except InputError as error:
                raise error.with_prefix(self.table.format_location(row.line)) from None
            except UnicodeEncodeError:
                cause = f"this locale cannot encode the path {text!r}. Set LC_ALL=C.UTF-8."
                raise self._make_error(cause, row, "recording") from None
            self._recording_paths[text] = path
        return self._recording_paths[text]

    def _make_error(self, cause: str, row: Row, name: str) -> InputError:
        return self.table.make_error(cause, row.line, self.columns[name], ErrorCode.INVALID_LABEL)


def read_labels(
    path: Path | str, options: ReadOptions = DEFAULT_OPTIONS, *, must_exist: bool = True
) -> list[Label]:
    """Read a labels file, or a directory with a subdirectory of recordings for each action.

    The labels' paths are absolute, and a duplicate row counts once. `options` are for labels in
    frame numbers.

    Raises:
        InputError: If the file is invalid or, with `must_exist`, a recording is missing.
    """
    path = Path(path)
    if (path / "labels.csv").is_file():
        path /= "labels.csv"
    elif path.is_dir():
        return _read_directory_labels(path)
    elif not path.exists():
        check_not_url(path)
    all_labels = LabelsTable(path, options).labels
    labels = list(dict.fromkeys(all_labels))
    if duplicate_count := len(all_labels) - len(labels):
        message = "%s: rows that repeat an earlier one are left out: %d."
        log_warning(logger, ErrorCode.INVALID_LABEL, message, path, duplicate_count)
    for label in labels:
        if must_exist and not os.path.exists(label.recording):  # noqa: PTH110 (it never raises)
            raise InputError(
                f"{label.source_location}: the recording {label.recording} does not exist.",
                ErrorCode.UNREADABLE_FILE,
            )
    return labels


def normalize_action_names(labels: Iterable[Label], actions: Collection[str] = ()) -> list[Label]:
    """Give each action one spelling: that in `actions`, such as a model's, or else its first."""
    spellings = {get_action_key(action): action for action in actions}
    normalized_labels = []
    for label in labels:
        if (action := normalize_action_name(label.action)) not in actions:
            action = spellings.setdefault(get_action_key(action), action)
        normalized_labels.append(label if action == label.action else replace(label, action=action))
    return normalized_labels


def write_labels(labels: Iterable[Label], path: Path) -> None:
    """Write a new labels file atomically, with paths relative to it and any extra columns kept.

    To change a file that a user may have written, use `LabelsFile`.
    """
    path = Path(path)
    labels = list(labels)
    extra_headings = list(dict.fromkeys(heading for label in labels for heading, _ in label.extra))
    rows = (
        [
            escape_cell(format_relative_path(label.recording, path)),
            escape_cell(label.action),
            format_seconds(label.start),
            format_seconds(label.end),
            escape_cell(label.person or ""),
            escape_cell(label.subject or ""),
            *(escape_extra_cell(dict(label.extra).get(heading, "")) for heading in extra_headings),
        ]
        for label in labels
    )
    write_table(path, [*COLUMNS, *extra_headings], rows)


def format_seconds(time: float | None) -> str:
    """Return a label's start or end as a cell, rounded to the microsecond."""
    return "" if time is None else str(round(time, 6))


def resolve_path(path: Path) -> Path:
    """Return the canonical path of a recording, by which labels are compared."""
    return Path(os.path.realpath(path))


def format_relative_path(recording: Path, labels_path: Path) -> str:
    """Return a recording's path relative to a labels file, with forward slashes."""
    directory = resolve_path(labels_path.parent)
    return Path(os.path.relpath(resolve_path(recording), directory)).as_posix()


def _describe_missing_columns(headings: list[Heading]) -> list[str]:
    keys = {heading.key for heading in headings}
    missing_names = [name for name in _REQUIRED_COLUMNS if keys.isdisjoint(_HEADINGS[name].split())]
    return [f"no column named {name!r}" for name in missing_names]


def _read_frame_times(
    labels_path: Path, options: ReadOptions, recording: Path
) -> tuple[FloatArray, FloatArray]:
    """Return frame numbers and their times: all of a CSV's, or else two that give the rate."""
    if recording.suffix.lower() in TABLE_SUFFIXES and recording.exists():
        return SkeletonCsv(recording, options).get_frame_times()
    frame_rate = options.fps
    if not frame_rate and recording.exists():
        frame_rate = open_recording(recording, options).frame_rate
    if not frame_rate:
        raise InputError(
            f"{labels_path}: the labels are frame numbers. Give the rate of {recording} with "
            "--fps.",
            ErrorCode.INVALID_LABEL,
        )
    return np.array([0.0, frame_rate]), np.array([0.0, 1.0])


def _read_directory_labels(directory: Path) -> list[Label]:
    labels = normalize_action_names(
        Label(resolve_path(path), path.parent.name, source_location=str(path))
        for path in sorted(directory.glob("[!.]*/[!.]*"))
        if is_recording(path)
    )
    if not labels:
        raise InputError(
            f"{directory}: no labels.csv here, and no subdirectory with recordings, such as "
            "wave/1.csv.",
            ErrorCode.EMPTY_INPUT,
        )
    return labels
