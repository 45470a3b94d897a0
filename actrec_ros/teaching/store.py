"""What has been taught to one kind of model, as ordinary recordings and labels files."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from actrec_ros.core.errors import ErrorCode, InputError, log_warning
from actrec_ros.core.events import IDLE, IGNORE, get_action_key, normalize_action_name
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.support.files import atomic_write
from actrec_ros.evaluation.dataset import (
    get_predicted_action,
    group_by_recording,
    read_labelled_tracks,
)
from actrec_ros.io.tables.labels import Label, normalize_action_names, write_labels
from actrec_ros.io.tables.labels_file import LabelsFile
from actrec_ros.models.model import Model
from actrec_ros.runtime.registry import get_input_kind
from actrec_ros.teaching.corrections import delete_recording

_CACHE_VERSION = 3  # increment it when the same files would give another model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoreContents:
    """A snapshot of a store's files."""

    labels: tuple[Label, ...] = ()
    forgotten: tuple[str, ...] = ()
    either_hand: tuple[str, ...] = ()
    corrections: tuple[Label, ...] = ()

    @property
    def all_labels(self) -> tuple[Label, ...]:
        """The labels of the takes and of the corrections."""
        return (*self.labels, *self.corrections)

    def with_take(self, labels: Sequence[Label], either_hand: bool) -> "StoreContents":
        """Return the contents with a take's labels added."""
        mirrored = {label.action for label in labels if either_hand and label.action != IDLE}
        return replace(
            self,
            labels=(*self.labels, *labels),
            either_hand=tuple(sorted({*self.either_hand, *mirrored})),
        )

    def with_corrections(self, labels: Sequence[Label]) -> "StoreContents":
        """Return the contents with `labels` in place of earlier ones of the same recordings."""
        recordings = {label.recording for label in labels}
        others = [label for label in self.corrections if label.recording not in recordings]
        return replace(self, corrections=(*others, *labels))


class ExampleStore:
    """A directory of labels files, their recordings, two lists of actions and a cached model.

    A model is built from the base model and the files alone, never from an earlier model. So the
    order of teaching does not matter, and edits by a user or by another node are not lost.

    No path is made from an action's name. Each file is replaced atomically, and a recording is
    written before the rows that name it, so a crash at any moment leaves a valid store.
    """

    def __init__(self, data_directory: Path, base: Model) -> None:
        directory_name = get_input_kind(base).get_taught_directory_name(base.dimensions)
        self.base = base
        self.directory = data_directory.resolve() / directory_name
        self.corrections_directory = self.directory / "corrections"
        self._labels_path = self.directory / "labels.csv"
        self._corrections_path = self.directory / "corrections.csv"
        self._forgotten_path = self.directory / "forgotten.txt"
        self._either_hand_path = self.directory / "either_hand.txt"
        self._tracks: dict[str, Sequence[LabelledTrack]] = {}
        self._last_key = ""
        self._last_model = base

    def read_contents(self) -> StoreContents:
        """Read the files; raise InputError if a labels file is invalid."""
        takes = list(dict.fromkeys(LabelsFile(self._labels_path).labels))
        corrections = LabelsFile(self._corrections_path).labels
        labels = normalize_action_names([*takes, *corrections], self.base.actions)
        return StoreContents(
            tuple(labels[: len(takes)]),
            _read_names(self._forgotten_path, self.base.actions),
            _read_names(self._either_hand_path, {label.action for label in labels}),
            tuple(labels[len(takes) :]),
        )

    def make_recording_path(self) -> Path:
        """Return a path for the next take, to which the take may add a suffix."""
        return self.directory / "recordings" / f"{datetime.now():%Y-%m-%d_%H%M%S_%f}"

    def add_take(self, labels: Sequence[Label], either_hand: bool = False) -> None:
        """Store the labels of a take."""
        with self._lock():
            if either_hand:
                actions = self.read_contents().with_take(labels, either_hand).either_hand
                _write_names(self._either_hand_path, actions)
            LabelsFile(self._labels_path).save(added=labels)

    def add_corrections(self, labels: Sequence[Label]) -> None:
        """Store labels whose recordings are in `corrections_directory`."""
        with self._lock():
            corrections = self.read_contents().with_corrections(labels).corrections
            write_labels(corrections, self._corrections_path)

    def remove_corrections(self, recordings: Collection[Path]) -> None:
        """Delete the correction labels of `recordings`, and the store's copies of those."""
        with self._lock():
            file = LabelsFile(self._corrections_path)
            rows = enumerate(file.labels)
            if deleted := {index: None for index, row in rows if row.recording in recordings}:
                file.save(deleted)
            self._delete_copies(recordings)

    def forget(self, action: str) -> None:
        """Remove an action's labels, and list it if the base model has it. Takes' files stay."""
        with self._lock():
            contents = self.read_contents()
            if action in self.base.actions:
                _write_names(self._forgotten_path, {*contents.forgotten, action})
            _remove_action(LabelsFile(self._labels_path), action)
            # A correction to `idle` is removed by undoing it.
            if action != IDLE:
                _remove_action(LabelsFile(self._corrections_path), action)
                remaining = {row.recording for row in LabelsFile(self._corrections_path).labels}
                self._delete_copies({row.recording for row in contents.corrections} - remaining)
            if action in contents.either_hand:
                _write_names(self._either_hand_path, set(contents.either_hand) - {action})

    def find_cached_model(self, contents: StoreContents) -> Model | None:
        """Return the model of `contents` if that needs no training, else None."""
        if not (contents.all_labels or contents.forgotten):
            return self.base
        key = self._compute_key(contents)
        if key == self._last_key:
            return self._last_model
        with suppress(InputError):
            return Model.load(self._get_cache_path(key))
        return None

    def build_model(self, contents: StoreContents) -> Model:
        """Return the model of `contents`. An unreadable recording is skipped, with a warning."""
        from actrec_ros.teaching.extending import extend_with_tracks, forget

        if model := self.find_cached_model(contents):
            return model
        key = self._compute_key(contents)
        model = self.base
        for action in sorted(set(contents.forgotten) & set(model.actions)):
            model = forget(model, action)
        tracks: list[LabelledTrack] = []
        for labels in group_by_recording(contents.all_labels):
            try:
                tracks += self.read_tracks(labels)
            except (InputError, OSError) as error:
                message = "The examples in %s are left out: %s"
                log_warning(_log, ErrorCode.UNREADABLE_FILE, message, labels[0].recording, error)
                key = ""  # so that each start tries again, and warns again
        self._last_model = extend_with_tracks(model, tracks, contents.either_hand)
        self._last_key = key
        return self._last_model

    def read_tracks(self, labels: Sequence[Label]) -> Sequence[LabelledTrack]:
        """Return the tracks of one recording's labels, which are read only once."""
        signature = self._compute_signature(labels)
        if signature not in self._tracks:
            base = self.base
            self._tracks[signature] = read_labelled_tracks(labels, base.method, base.dimensions)
        return self._tracks[signature]

    def write_cache(self, contents: StoreContents) -> None:
        """Save the model of `contents`, if it was the last one built, to spare the next start."""
        if not self._last_key or self._last_key != self._compute_key(contents):
            return
        path = self._get_cache_path(self._last_key)
        try:
            self._last_model.save(path)
            for stale_path in set(path.parent.glob("*.model")) - {path}:
                stale_path.unlink(missing_ok=True)
        except (InputError, OSError) as error:
            log_warning(_log, ErrorCode.WRITE_FAILED, "The next start will train again: %s", error)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Keep other nodes from writing between a read and the write that depends on it."""
        self.directory.mkdir(parents=True, exist_ok=True)
        with FileLock(self.directory / ".lock"):
            yield

    def _delete_copies(self, recordings: Iterable[Path]) -> None:
        for recording in recordings:
            if recording.parent == self.corrections_directory:
                delete_recording(recording)

    def _get_cache_path(self, key: str) -> Path:
        return self.directory / "cache" / f"{key}.model"

    def _compute_key(self, contents: StoreContents) -> str:
        signatures = sorted(map(self._compute_signature, group_by_recording(contents.all_labels)))
        inputs = (_CACHE_VERSION, self._base_hash, contents.forgotten, contents.either_hand)
        return hashlib.sha256(repr((inputs, signatures)).encode()).hexdigest()[:32]

    @cached_property
    def _base_hash(self) -> str:
        import joblib

        return str(joblib.hash(asdict(self.base)))

    def _compute_signature(self, labels: Sequence[Label]) -> str:
        """Return a text that changes with a recording or its labels, but not if the store moves."""
        path = labels[0].recording
        state = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
        cells = [
            (label.action, label.start, label.end, label.person, get_predicted_action(label))
            for label in labels
        ]
        return repr((os.path.relpath(path, self.directory), state, cells))


def _remove_action(file: LabelsFile, action: str) -> None:
    """Remove an action's rows, and leave the rows of other actions as they are.

    Unlabelled time is learnt as `idle`. So in a recording that has other actions the rows become
    `ignore`, and a recording that has none loses its `ignore` rows too.
    """
    key = get_action_key(action)
    affected = {label.recording for label in file.labels if get_action_key(label.action) == key}
    shared = {
        label.recording
        for label in file.labels
        if get_action_key(label.action) not in (key, IGNORE)
    }
    changes: dict[int, Label | None] = {}
    for index, label in enumerate(file.labels):
        if label.recording in affected - shared:
            changes[index] = None
        elif get_action_key(label.action) == key:
            changes[index] = None if action == IDLE else replace(label, action=IGNORE)
    if changes:
        file.save(changes)


def _read_names(path: Path, known: Collection[str]) -> tuple[str, ...]:
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    return tuple(sorted({normalize_action_name(line, known) for line in lines if line.strip()}))


def _write_names(path: Path, names: Iterable[str]) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")
