"""A cache of the skeletons in a recording's images, so that the networks see each only once."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import actrec_ros
from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import atomic_write, get_cache_directory
from actrec_ros.skeleton.frames import SkeletonFrame

_MAX_CACHE_BYTES = 500_000_000
_READ_BLOCK_BYTES = 2**20
# The code and the libraries between a file's bytes and its skeletons.
_SOURCE_PATTERNS = ("pose/**/*", "io/video/*", "io/bags/*", "io/messages/*", "core/association.py")
_LIBRARIES = ("av", "ai-edge-litert")
_PER_PERSON_FIELDS = ("points", "confidences", "hand_shapes")


class CacheEntry(NamedTuple):
    """All frames of a recording, and the warnings that reading it gave."""

    frames: Sequence[SkeletonFrame]
    warnings: Sequence[InputError]


class SkeletonCache:
    """The cache entry for the content of `files`, read with `settings` by this software version.

    A cache that cannot be read or written only costs time.
    """

    def __init__(self, files: Sequence[Path], *settings: object) -> None:
        self._files = files
        self._file_states = self._get_file_states()
        identity = repr((_hash_files(files), settings, _get_software_version()))
        key = hashlib.sha256(identity.encode()).hexdigest()
        self._path = get_cache_directory() / "skeletons" / f"{key}.npz"

    def read(self) -> CacheEntry | None:
        """Return the entry, or None if it is absent or damaged."""
        try:
            with np.load(self._path) as archive:
                index = json.loads(archive["index"].tobytes())
                arrays = {
                    name: archive[f"arr_{number}"] for number, name in enumerate(index["arrays"])
                }
            frames = []
            start = 0
            for time, people, up, frame_id, stamp_ns in index["frames"]:
                end = start + len(people)
                frames.append(
                    SkeletonFrame(
                        time,
                        tuple(people),
                        tuple(index["joints"]),
                        up=up and tuple(up),
                        frame_id=frame_id,
                        stamp_ns=stamp_ns,
                        **{name: array[start:end] for name, array in arrays.items()},
                    )
                )
                start = end
            warnings = [InputError(text, ErrorCode(code)) for text, code in index["warnings"]]
        except Exception:  # damage surfaces as any error of zipfile, NumPy or json
            return None
        is_consistent = frames and all(len(array) == start for array in arrays.values())
        return CacheEntry(frames, warnings) if is_consistent else None

    def write(self, entry: CacheEntry) -> None:
        """Store an entry of at least one frame, and evict the oldest entries of a full cache."""
        if self._get_file_states() != self._file_states:  # still being recorded, or replaced
            return
        # A frame without people need not have the optional arrays.
        peopled = [frame for frame in entry.frames if frame.people] or entry.frames[:1]
        arrays = {
            name: np.concatenate([getattr(frame, name) for frame in peopled])
            for name in _PER_PERSON_FIELDS
            if all(getattr(frame, name) is not None for frame in peopled)
        }
        index = {
            "joints": entry.frames[0].joints,
            "arrays": list(arrays),
            "frames": [
                (frame.time, frame.people, frame.up, frame.frame_id, frame.stamp_ns)
                for frame in entry.frames
            ],
            "warnings": [(str(warning), warning.code.value) for warning in entry.warnings],
        }
        index_bytes = np.frombuffer(json.dumps(index).encode(), np.uint8)
        with suppress(InputError, OSError):
            with atomic_write(self._path) as temporary_path:
                np.savez(temporary_path, *arrays.values(), index=index_bytes)
            self._evict_oldest()

    def _get_file_states(self) -> list[tuple[int, int]]:
        states = [file.stat() for file in self._files if file.exists()]
        return [(state.st_size, state.st_mtime_ns) for state in states]

    def _evict_oldest(self) -> None:
        entries = [(file.stat(), file) for file in self._path.parent.glob("*.npz")]
        total_bytes = 0
        for state, file in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total_bytes += state.st_size
            if total_bytes > _MAX_CACHE_BYTES:
                file.unlink(missing_ok=True)


def _hash_files(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with suppress(OSError), file.open("rb") as stream:  # the reader reports an unreadable file
            while block := stream.read(_READ_BLOCK_BYTES):
                digest.update(block)
            digest.update(b"\0%d\0" % stream.tell())
    return digest.hexdigest()


@cache
def _get_software_version() -> tuple[str, ...]:
    root = Path(actrec_ros.__file__).parent
    files = sorted(file for pattern in _SOURCE_PATTERNS for file in root.glob(pattern))
    source_hash = _hash_files(file for file in files if "__pycache__" not in file.parts)
    versions = [source_hash, cv2.__version__]
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions.append(version(library))
    return tuple(versions)
