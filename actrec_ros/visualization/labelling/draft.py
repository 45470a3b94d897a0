"""Stores what the user has done on the page and the labels file does not hold."""

import hashlib
import json
import os
from pathlib import Path

from filelock import FileLock
from platformdirs import user_state_path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import atomic_write
from actrec_ros.visualization.web.server import JsonObject


class Draft:
    """A JSON object for each pair of a recording and a labels file, in the user's state directory.

    The page defines its entries. Each tab updates only the entries that it has changed.
    """

    def __init__(self, labels: Path, recording: Path) -> None:
        key = b"\0".join(os.fsencode(path.resolve()) for path in (labels, recording))
        self._directory = user_state_path("actrec_ros") / "drafts"
        self._path = self._directory / f"{hashlib.sha256(key).hexdigest()[:24]}.entries.json"

    def load(self) -> JsonObject:
        """Return the entries; none if the file is missing or damaged."""
        try:
            return dict(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def update(self, patch: JsonObject) -> None:
        """Store the entries of `patch`, and delete those whose value is None."""
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            with FileLock(self._directory / ".lock"):
                merged = self.load() | patch
                if entries := {key: value for key, value in merged.items() if value is not None}:
                    with atomic_write(self._path) as temporary_path:
                        temporary_path.write_text(json.dumps(entries))
                else:
                    self._path.unlink(missing_ok=True)
        except (OSError, InputError) as error:
            message = f"No draft can be kept, so save often: {error}"
            raise InputError(message, ErrorCode.WRITE_FAILED) from None
