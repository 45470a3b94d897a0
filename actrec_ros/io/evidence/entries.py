"""The format of an evidence directory, and reading it.

Each entry is a subdirectory with `event.json`, `labels.csv`, a recording (`skeletons.csv`, or the
camera directory `masks`) and optionally `images.mp4`. Times count from the recording's start.
"""

import json
import logging
import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import Event

logger = logging.getLogger(__name__)

EvidenceKind = Literal["event", "incident"]

EVENT_FILE = "event.json"
LABELS_FILE = "labels.csv"
SKELETONS_FILE = "skeletons.csv"
MASKS_DIRECTORY = "masks"
VIDEO_FILE = "images.mp4"
VERDICTS_FILE = "verdicts.csv"
"""The labels file that a review writes, beside the entries."""

ENTRY_NAME = re.compile(r"[0-9]{8}T[0-9]{6}_[0-9]{6}Z_[0-9a-f]{6}")

_FORMAT_VERSION = 1
_KINDS: dict[str, EvidenceKind] = {"event": "event", "incident": "incident"}


@dataclass(frozen=True)
class EvidenceEntry:
    """One saved event or incident.

    Attributes:
        name: The entry's directory name, which is unique across restarts of a node.
        recording: The skeletons or masks, for `open_recording`.
        video: The camera's images on the recording's time axis, if they were saved.
        event_id: The id that the node published.
        action: The event's action, or the incident's state.
        person: The person's id in `recording`, or "" if they are not found in it.
        time: When the event was decided. Like `start` and `end`, in seconds of `recording`.
        wall_time: The same moment on the computer's clock.
    """

    name: str
    directory: Path
    recording: Path
    video: Path | None
    kind: EvidenceKind
    event_id: int
    action: str
    person: str
    confidence: float
    start: float
    end: float
    time: float
    wall_time: datetime
    source: str


def list_evidence(directory: Path) -> list[EvidenceEntry]:
    """Return a directory's entries, oldest first. A damaged one is skipped with a warning.

    Raises `InputError` if `directory` cannot be listed.
    """
    try:
        entry_directories = list_entry_directories(directory)
    except OSError as error:
        raise InputError(f"{directory}: {error.strerror}.", ErrorCode.UNREADABLE_FILE) from None
    entries = []
    for entry_directory in entry_directories:
        try:
            entries.append(_read_entry(entry_directory))
        except (OSError, ValueError, KeyError, TypeError, OverflowError) as error:
            if entry_directory.exists():  # or else a running node has just deleted it
                message = "%s is damaged or unreadable (%r), and is left out."
                log_warning(logger, ErrorCode.CORRUPT_DATA, message, entry_directory, error)
    return entries


def list_entry_directories(directory: Path) -> list[Path]:
    """Return the subdirectories that are named as entries, oldest first."""
    return sorted(
        path
        for path in directory.iterdir()
        if ENTRY_NAME.fullmatch(path.name) and path.is_dir() and not path.is_symlink()
    )


def make_entry_name(wall_time: datetime) -> str:
    """Return a unique name that sorts by `wall_time`."""
    return f"{wall_time.astimezone(timezone.utc):%Y%m%dT%H%M%S_%f}Z_{secrets.token_hex(3)}"


def write_event_file(
    directory: Path, event: Event, kind: EvidenceKind, wall_time: datetime, stamp_ns: int
) -> None:
    """Write an entry's `event.json`. `stamp_ns` is the stamp of the recording's first frame."""
    content = {
        "format": _FORMAT_VERSION,
        "kind": kind,
        "event_id": int(event.event_id),
        "action": event.action,
        "person": event.person,
        "confidence": float(event.confidence),
        "start": round(float(event.start), 6),
        "end": round(float(event.end), 6),
        "time": round(float(event.time), 6),
        "wall_time": wall_time.isoformat(),
        "first_stamp_ns": int(stamp_ns),
        "source": event.source,
    }
    (directory / EVENT_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def _read_entry(directory: Path) -> EvidenceEntry:
    content = json.loads((directory / EVENT_FILE).read_bytes())
    recordings = [directory / name for name in (SKELETONS_FILE, MASKS_DIRECTORY)]
    recording = next((path for path in recordings if path.exists()), None)
    if recording is None:
        raise ValueError("there is no recording")
    start, end, time, confidence = (
        float(content[key]) for key in ("start", "end", "time", "confidence")
    )
    if not (0 <= start <= end < 1e9 and 0 <= time < 1e9 and 0 <= confidence < 2):
        raise ValueError("a time or the confidence is out of range")
    video = directory / VIDEO_FILE
    return EvidenceEntry(
        name=directory.name,
        directory=directory,
        recording=recording,
        video=video if video.is_file() else None,
        kind=_KINDS[content["kind"]],
        event_id=int(content["event_id"]),
        action=str(content["action"]),
        person=str(content["person"]),
        confidence=confidence,
        start=start,
        end=end,
        time=time,
        wall_time=datetime.fromisoformat(content["wall_time"]).astimezone(timezone.utc),
        source=str(content["source"]),
    )
