"""Numbered image files as the frames of one camera."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.recording_types import IMAGE_SUFFIXES

_MAX_EXPANSION = 1.5  # with more gaps than this allows, the numbers are not frame numbers


def list_image_files(directory: Path) -> list[Path]:
    """Return a directory's visible image files, so that `2.png` comes before `10.png`.

    Raises `InputError` if they are several sequences, such as `rgb_1.png` and `depth_1.png`.
    """
    files = [
        file
        for file in directory.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    ]
    files_by_numbers: dict[tuple[int, ...], Path] = {}
    for file in sorted(files):
        numbers = _parse_numbers(file)
        if numbers and (other := files_by_numbers.setdefault(numbers, file)) != file:
            raise InputError(
                f"{directory}: {other.name} and {file.name} have the same frame number; keep one "
                "sequence of images in a directory.",
                ErrorCode.AMBIGUOUS_INPUT,
            )
    return sorted(files, key=_get_natural_sort_key)


def insert_dropped_frames(sequences: Sequence[Sequence[Path]]) -> list[list[Path | None]]:
    """Return the sequences with None for each missing file, if they share one frame numbering."""
    numbered = [
        {numbers[-1]: file for file in files if (numbers := _parse_numbers(file))}
        for files in sequences
    ]
    if all(
        0 < len(files) == len(by_number)
        for files, by_number in zip(sequences, numbered, strict=True)
    ):
        used_numbers = {number for by_number in numbered for number in by_number}
        first = min(used_numbers)
        last = max(used_numbers)
        step = math.gcd(*(number - first for number in used_numbers)) or 1
        is_ascending = all(list(by_number) == sorted(by_number) for by_number in numbered)
        if is_ascending and (last - first) // step < _MAX_EXPANSION * max(map(len, sequences)):
            frame_numbers = range(first, last + 1, step)
            return [list(map(by_number.get, frame_numbers)) for by_number in numbered]
    return [list(files) for files in sequences]


def read_file(path: Path) -> bytes:
    """Return a file's content, or raise `InputError`."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}.", ErrorCode.UNREADABLE_FILE) from None


def _parse_numbers(file: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", file.stem)))


def _get_natural_sort_key(file: Path) -> list[int | str]:
    parts = re.split(r"([0-9]+)", file.stem)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
