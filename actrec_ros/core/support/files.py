"""Atomic file writing, protection of input files, and the cache directory."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from actrec_ros.core.errors import ErrorCode, InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` when the block ends without error.

    A replaced file keeps its mode, and its group if the user may set that.

    Raises:
        InputError: `WRITE_FAILED`, naming `path`, if the operating system reports an error such as
            a full disk.
    """
    target = path.resolve()
    temporary_root = target.parent / ".writing-"
    is_in_block = False
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=temporary_root.name, dir=target.parent
        ) as directory:
            temporary_path = Path(directory, target.name)
            is_in_block = True
            yield temporary_path
            is_in_block = False
            _commit_file(temporary_path, target)
    except OSError as error:
        is_about_other_file = error.filename and str(temporary_root) not in str(error.filename)
        if is_in_block and (is_about_other_file or isinstance(error, BrokenPipeError)):
            raise
        message = f"{path}: cannot write: {error.strerror or error}."
        raise InputError(message, ErrorCode.WRITE_FAILED) from error


def _commit_file(temporary_path: Path, target: Path) -> None:
    if temporary_path.is_file():
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        if target.is_file():
            with suppress(PermissionError, AttributeError):  # Windows has no `os.chown`.
                os.chown(temporary_path, -1, target.stat().st_gid)
            shutil.copymode(target, temporary_path)
    temporary_path.replace(target)


def check_output_path(output: Path, inputs: Iterable[Path]) -> None:
    """Raise `InputError` if writing `output` would replace an input, or a file inside one."""
    if not output.exists():
        return
    target = output.resolve()
    for input_path in inputs:
        source = input_path.resolve()
        if source.is_relative_to(target) or target.is_relative_to(source):
            raise InputError(
                f"{output}: this would overwrite the input {input_path}; name another output.",
                ErrorCode.OUTPUT_EXISTS,
            )


def get_cache_directory() -> Path:
    """Return the user's cache directory for this package, which may not exist yet."""
    return user_cache_path("actrec_ros", appauthor=False)
