"""The verdicts on an evidence directory's events, stored in it as a labels file."""

import threading
from pathlib import Path

from actrec_ros.io.evidence.entries import VERDICTS_FILE, EvidenceEntry
from actrec_ros.io.tables.labels import Label, resolve_path, write_labels
from actrec_ros.io.tables.labels_file import LabelsFile
from actrec_ros.teaching.corrections import make_correction


class VerdictFile:
    """Has one row for each reviewed event. Its action is the right one, or `idle`.

    The file is read again for every change, so that the verdicts of another tab are kept.
    """

    def __init__(self, directory: Path) -> None:
        self.path = directory / VERDICTS_FILE
        self._lock = threading.Lock()

    def load(self) -> dict[Path, str]:
        """Return each verdict by the resolved path of its recording."""
        return {label.recording: label.action for label in LabelsFile(self.path).labels}

    def save(self, entry: EvidenceEntry, action: str) -> str:
        """Record that the event of `entry` was `action`; an empty one deletes the verdict.

        Return the action as it is stored. Raises `InputError` if it is not a usable name.
        """
        recording = resolve_path(entry.recording)
        event_label = Label(
            recording,
            entry.action,
            entry.start,
            max(entry.end, entry.time),
            entry.person or None,
            extra=(("event_id", str(entry.event_id)),),
        )
        added = [make_correction(event_label, action)] if action else []
        with self._lock:
            labels = LabelsFile(self.path).labels
            self._write([label for label in labels if label.recording != recording] + added)
        return added[0].action if added else ""

    def prune(self) -> None:
        """Delete the rows whose evidence is gone, which would make the whole file unusable."""
        with self._lock:
            labels = LabelsFile(self.path).labels
            if not all(label.recording.exists() for label in labels):
                self._write(labels)

    def _write(self, labels: list[Label]) -> None:
        self.path.touch(0o600)  # Like the evidence, it is private. Replacing it keeps its mode.
        write_labels([label for label in labels if label.recording.exists()], self.path)
