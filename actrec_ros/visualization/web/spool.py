"""An append-only list in a temporary file, so that a long recording costs no memory."""

import pickle
import tempfile
import threading
import weakref
from typing import Generic, TypeVar

from actrec_ros.core.errors import ErrorCode, InputError

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Threads may share it. The file is deleted with the object."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (It lasts as long as this object.)
        weakref.finalize(self, self._file.close)
        self._offsets = [0]
        self._lock = threading.Lock()

    def append(self, item: Item) -> None:
        """Add `item` at the end; raise `InputError` if the temporary directory is full."""
        content = pickle.dumps(item)
        with self._lock:
            try:
                self._file.seek(self._offsets[-1])
                self._file.write(content)
            except OSError as error:
                raise InputError(
                    f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a directory with "
                    "room for the recording's frames.",
                    ErrorCode.WRITE_FAILED,
                ) from None
            self._offsets.append(self._offsets[-1] + len(content))

    def __getitem__(self, index: int) -> Item:
        with self._lock:
            size = self._offsets[index + 1] - self._file.seek(self._offsets[index])
            item: Item = pickle.loads(self._file.read(size))
        return item
