"""An evidence directory of bounded size, to which entries are added atomically."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.evidence.entries import ENTRY_NAME, VERDICTS_FILE, list_entry_directories

_LOCK_FILE = ".evidence.lock"
_LOCK_TIMEOUT_S = 60.0
_INCOMPLETE_PREFIX = ".incomplete-evidence-"
_DIRECTORY_MODE = 0o700
_FILE_MODE = 0o600


class EvidenceStore:
    """Keeps the entries of `directory` within `max_bytes`. Several processes may share it."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.directory = directory
        self._max_bytes = max_bytes
        self._entry_sizes: dict[Path, int] = {}

    def prepare(self) -> None:
        """Create the directory, and delete what a killed process left. Raises `InputError`."""
        with self._lock():
            pass

    @contextmanager
    def add_entry(self, name: str) -> Iterator[Path]:
        """Yield a private directory to fill, which becomes the entry `name` afterwards.

        Older entries are deleted only once it is complete. Raises `InputError` if it cannot be
        written, or exceeds `max_bytes` by itself.
        """
        with self._lock():
            temporary = Path(tempfile.mkdtemp(prefix=_INCOMPLETE_PREFIX, dir=self.directory))
            try:
                yield temporary
                for path in temporary.rglob("*"):
                    path.chmod(_DIRECTORY_MODE if path.is_dir() else _FILE_MODE)
                self._make_room(_measure_size(temporary))
                temporary.rename(self.directory / name)
            finally:
                shutil.rmtree(temporary, ignore_errors=True)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        try:
            self.directory.mkdir(_DIRECTORY_MODE, parents=True, exist_ok=True)
            with FileLock(self.directory / _LOCK_FILE, _LOCK_TIMEOUT_S, _FILE_MODE):
                for leftover in self.directory.glob(f"{_INCOMPLETE_PREFIX}*"):
                    shutil.rmtree(leftover, ignore_errors=True)
                yield
        except OSError as error:
            message = f"{self.directory}: cannot write: {error.strerror or error}."
            raise InputError(message, ErrorCode.WRITE_FAILED) from error

    def _make_room(self, new_bytes: int) -> None:
        """Delete the oldest entries until `new_bytes` fit; those with a verdict go last."""
        if new_bytes > self._max_bytes:
            raise InputError(
                f"an entry takes {new_bytes / 1e6:.2f} MB, and evidence_max_mb is "
                f"{self._max_bytes / 1e6:g}.",
                ErrorCode.LIMIT_EXCEEDED,
            )
        self._entry_sizes = {
            entry: self._entry_sizes.get(entry) or _measure_size(entry)
            for entry in list_entry_directories(self.directory)
        }
        excess_bytes = sum(self._entry_sizes.values()) + new_bytes - self._max_bytes
        if excess_bytes <= 0:
            return
        reviewed_names = set()
        with suppress(FileNotFoundError):
            verdicts = (self.directory / VERDICTS_FILE).read_text("utf-8", errors="replace")
            reviewed_names = set(ENTRY_NAME.findall(verdicts))
        for entry in sorted(self._entry_sizes, key=lambda entry: entry.name in reviewed_names):
            if excess_bytes <= 0:
                break
            excess_bytes -= self._entry_sizes.pop(entry)
            # Renamed first, so that a kill leaves no partial entry.
            shutil.rmtree(entry.rename(entry.with_name(_INCOMPLETE_PREFIX + entry.name)))


def _measure_size(directory: Path) -> int:
    """Return the bytes that the files take on disk, which is a whole block for a small mask."""
    states = [path.lstat() for path in directory.rglob("*") if path.is_file()]
    return sum(max(state.st_size, 512 * getattr(state, "st_blocks", 0)) for state in states)
