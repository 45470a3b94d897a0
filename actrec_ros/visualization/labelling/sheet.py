"""One recording's rows of a labels file, as the page reads and saves them."""

import hashlib
import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import normalize_action_name
from actrec_ros.io.messages.options import DEFAULT_OPTIONS, ReadOptions
from actrec_ros.io.tables.labels import Label
from actrec_ros.io.tables.labels_file import LabelsFile


class SheetRow(TypedDict):
    """A `Label` as JSON. `index` counts the recording's rows, and is None for a new row."""

    index: int | None
    action: str
    start: float | None
    end: float | None
    person: str | None
    subject: str
    extra: Sequence[tuple[str, str]]


class SheetSnapshot(TypedDict):
    """The recording's `rows`, the whole file's `actions` by frequency, and a `version` to save."""

    path: str
    recording: str
    version: str
    actions: list[str]
    rows: list[SheetRow]


class LabelSheet:
    """Reads the file again for every request, so that rows which others have written are kept."""

    def __init__(self, path: Path, recording: Path, options: ReadOptions = DEFAULT_OPTIONS) -> None:
        if path.is_dir():
            message = f"{path}: this is a directory; name a labels file, such as labels.csv."
            raise InputError(message, ErrorCode.INVALID_ARGUMENT)
        self.path = path
        self.recording = recording.resolve()
        self._options = options
        self._lock = threading.Lock()
        self.load()

    def load(self) -> SheetSnapshot:
        """Read the file; raise `InputError` if it exists and is no labels file."""
        all_labels = LabelsFile(self.path, self._options).labels
        labels = list(self._select_labels(all_labels).values())
        action_counts = Counter(label.action for label in all_labels)
        return SheetSnapshot(
            path=str(self.path),
            recording=str(self.recording),
            version=_compute_version(labels),
            actions=[action for action, _ in action_counts.most_common()],
            rows=[_convert_to_row(index, label) for index, label in enumerate(labels)],
        )

    def save(self, version: str, rows: Sequence[SheetRow]) -> SheetSnapshot:
        """Replace the recording's rows with `rows`, and read the file again.

        Raises:
            InputError: If a row is invalid, or the file's rows are not those of `version`.
        """
        with self._lock:
            file = LabelsFile(self.path, self._options)
            labels = self._select_labels(file.labels)
            if _compute_version(list(labels.values())) != version:
                message = f"{self.path} has just been changed elsewhere. Save again."
                raise InputError(message, ErrorCode.EDIT_CONFLICT)
            file_indices = list(labels)
            kept = {}
            added = []
            for row in rows:
                if row["index"] is None:
                    extra = tuple((heading, text) for heading, text in row["extra"])
                    added.append(_apply_row(Label(self.recording, "", extra=extra), row))
                else:
                    file_index = file_indices[row["index"]]
                    kept[file_index] = _apply_row(labels[file_index], row)
            changed = {
                index: kept.get(index) for index in labels if kept.get(index) != labels[index]
            }
            if changed or added:
                file.save(changed, added)
            return self.load()

    def _select_labels(self, labels: list[Label]) -> dict[int, Label]:
        """Return the recording's labels by their index in the file."""
        return {
            index: label for index, label in enumerate(labels) if label.recording == self.recording
        }


def _convert_to_row(index: int, label: Label) -> SheetRow:
    return SheetRow(
        index=index,
        action=label.action,
        start=label.start,
        end=label.end,
        person=label.person,
        subject=label.subject or "",
        extra=label.extra,
    )


def _apply_row(label: Label, row: SheetRow) -> Label:
    action = normalize_action_name(row["action"])
    start = _round_time(row["start"], label.start)
    end = _round_time(row["end"], label.end)
    if not action or (start is not None and end is not None and end < start):
        message = f"{action!r} from {start} to {end} s needs a name and a later end."
        raise InputError(message, ErrorCode.INVALID_LABEL)
    subject = row["subject"].strip() or None
    return replace(
        label, action=action, start=start, end=end, person=row["person"], subject=subject
    )


def _round_time(time: float | None, previous_time: float | None) -> float | None:
    """Round an edited time to milliseconds, and leave an unchanged one exact."""
    if time is None or time == previous_time:
        return time
    if not math.isfinite(time):
        raise InputError(f"{time} is not a time.", ErrorCode.INVALID_LABEL)
    return round(time, 3)


def _compute_version(labels: list[Label]) -> str:
    return hashlib.sha256(repr(labels).encode()).hexdigest()
