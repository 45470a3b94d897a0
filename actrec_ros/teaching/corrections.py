"""Corrections: labelled recordings that are copied into a store, and can be listed and undone."""

import hashlib
import shutil
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import IGNORE, normalize_action_name
from actrec_ros.core.support.files import atomic_write
from actrec_ros.evaluation.dataset import PREDICTED_COLUMN, get_predicted_action, group_by_recording
from actrec_ros.io.tables.labels import Label

_ID_LENGTH = 10
_MAX_NAME_LENGTH = 64
_BLOCK_BYTES = 2**20


class Correction(NamedTuple):
    """One stored recording: the event's action, if it is a verdict, and the labelled actions."""

    correction_id: str
    predicted: str
    action: str


def check_action_name(name: str, known: Sequence[str] = ()) -> str:
    """Return `name` normalised, in its `known` spelling; raise InputError if it is unusable."""
    action = normalize_action_name(name, known)
    has_controls = any(unicodedata.category(character) in ("Cc", "Cs") for character in action)
    if has_controls or not 0 < len(action) <= _MAX_NAME_LENGTH:
        raise InputError(
            f"an action's name has 1 to {_MAX_NAME_LENGTH} printable characters.",
            ErrorCode.INVALID_LABEL,
        )
    if action == IGNORE:
        raise InputError(f"{IGNORE!r} is a reserved name; pick another.", ErrorCode.INVALID_LABEL)
    return action


def make_correction(event_label: Label, action: str) -> Label:
    """Return the verdict that the event in `event_label` was `action`; `idle` if it was false.

    Raises:
        InputError: `action` is not a usable name.
    """
    extra = {**dict(event_label.extra), PREDICTED_COLUMN: event_label.action}
    return replace(event_label, action=check_action_name(action), extra=tuple(extra.items()))


def get_correction_id(label: Label) -> str:
    """Return the id of the stored correction that `label` belongs to."""
    return label.recording.name[:_ID_LENGTH]


def list_corrections(labels: Sequence[Label]) -> list[Correction]:
    """Return one `Correction` for each recording of a store's correction labels."""
    return [
        Correction(
            get_correction_id(group[0]),
            ", ".join(dict.fromkeys(filter(None, map(get_predicted_action, group)))),
            ", ".join(dict.fromkeys(label.action for label in group)),
        )
        for group in group_by_recording(labels)
    ]


def copy_recordings(labels: Sequence[Label], directory: Path) -> list[Label]:
    """Copy the labels' recordings into `directory`, and return the labels of the copies.

    A copy is named by a hash of its content, so a recording that is corrected twice has one id.

    Raises:
        InputError: A recording cannot be read, or its copy cannot be written.
    """
    copies = []
    for group in group_by_recording(labels):
        source = group[0].recording
        suffix = source.suffix if source.is_file() else ""
        target = directory / f"{_hash_recording(source)[:_ID_LENGTH]}{suffix}"
        if not target.exists():
            with atomic_write(target) as temporary:
                (shutil.copytree if source.is_dir() else shutil.copy)(source, temporary)
        copies += [replace(label, recording=target) for label in group]
    return copies


def delete_recording(path: Path) -> None:
    """Delete a recording's file or directory, if it exists."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _hash_recording(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            with file.open("rb") as stream:
                while block := stream.read(_BLOCK_BYTES):
                    digest.update(block)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", ErrorCode.UNREADABLE_FILE) from None
    return digest.hexdigest()
