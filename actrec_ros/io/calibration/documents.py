"""YAML, JSON, XML and TOML calibration files as one tree, with errors that name the location."""

import importlib
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.core.support.installation import format_install_command

MAX_FILE_BYTES = 8 * 2**20
_MAX_ROW_LENGTH = 16
_TOML_MODULE = "tomllib" if sys.version_info >= (3, 11) else "tomli"


def make_calibration_error(location: object, cause: str) -> InputError:
    """Return the error for invalid content at a path or a `Section.location`."""
    return InputError(f"{location}: {cause}", ErrorCode.INVALID_CALIBRATION)


class Section:
    """A mapping in a file. Keys match regardless of letter case and underscores.

    Every getter raises `InputError` if its key is missing or its value has the wrong type.
    """

    def __init__(self, mapping: object, location: str) -> None:
        if not isinstance(mapping, dict):
            raise make_calibration_error(
                location, "expected named values, as a calibration file has"
            )
        self.location = location
        self.values: dict[str, object] = {str(key): value for key, value in mapping.items()}
        self._spellings = {_normalize_key(key): key for key in self.values}

    def has(self, *keys: str) -> bool:
        """Return whether any of `keys` is present."""
        return any(_normalize_key(key) in self._spellings for key in keys)

    def get_sections(self) -> dict[str, "Section"]:
        """Return the mappings inside this one, by key."""
        return {
            key: Section(value, f"{self.location}, {key}")
            for key, value in self.values.items()
            if isinstance(value, dict)
        }

    def get_entries(self, key: str) -> dict[str, "Section"]:
        """Return the mappings under `key` by name, or by index if they are a list."""
        key, value = self._find_first(key)
        mapping = dict(enumerate(value)) if isinstance(value, list) else value
        return Section(mapping, f"{self.location}, {key}").get_sections()

    def get_text(self, key: str, default: str = "") -> str:
        """Return a scalar as text, or `default` if `key` is missing."""
        if not self.has(key):
            return default
        key, value = self._find_first(key)
        if isinstance(value, dict | list):
            raise make_calibration_error(self.location, f"{key} must be a single value")
        return str(value).strip()

    def get_numbers(self, *keys: str, counts: tuple[int, ...]) -> FloatArray:
        """Return the first of `keys` that is present as a 1D array, of a length in `counts`."""
        key, value = self._find_first(*keys)
        value = value.get("data") if isinstance(value, dict) else value
        rows = _as_list(value.split() if isinstance(value, str) else value)[: _MAX_ROW_LENGTH + 1]
        cells = [cell for row in rows for cell in _as_list(row)[: _MAX_ROW_LENGTH + 1]]
        if not all(isinstance(cell, str | int | float) for cell in cells):
            raise make_calibration_error(self.location, f"{key} holds a value that is not a number")
        try:
            numbers = np.array(cells, float)
        except (ValueError, OverflowError):
            cause = f"{key} holds a value that is not a number"
            raise make_calibration_error(self.location, cause) from None
        if not (np.abs(numbers) < 1e12).all():
            raise make_calibration_error(self.location, f"{key} holds NaN or a number above 1e12")
        if len(numbers) not in counts:
            expected = " or ".join(map(str, counts))
            cause = f"{key} has {len(numbers)} numbers, not {expected}"
            raise make_calibration_error(self.location, cause)
        return numbers

    def _find_first(self, *keys: str) -> tuple[str, object]:
        for key in keys:
            if spelling := self._spellings.get(_normalize_key(key)):
                return spelling, self.values[spelling]
        raise make_calibration_error(self.location, f"{keys[0]} is missing")


def read_document(path: Path) -> Section:
    """Parse a file by its suffix: XML, TOML, JSON, or else YAML. Raises `InputError`.

    In a text file that holds only numbers, each group of twelve is a projection matrix.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"a calibration file holds at most {MAX_FILE_BYTES >> 20} MiB")
        tree = _parse_text(path.read_text(encoding="utf-8-sig"), path.suffix.lower())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", ErrorCode.UNREADABLE_FILE) from None
    except ImportError:
        raise InputError(
            f"{path}: on Python 3.10, TOML needs tomli. Run: {format_install_command('tomli')}",
            ErrorCode.MISSING_PACKAGE,
        ) from None
    except (ValueError, RecursionError, ElementTree.ParseError, yaml.YAMLError) as error:
        cause = f"cannot be read: {' '.join(str(error).split())}"
        raise make_calibration_error(path, cause) from None
    return Section({"cameras": tree} if isinstance(tree, list) else tree, str(path))


def _parse_text(text: str, suffix: str) -> object:
    if suffix == ".xml":
        return _convert_xml(ElementTree.fromstring(text.lstrip()))
    if suffix == ".toml":
        return importlib.import_module(_TOML_MODULE).loads(text)
    if suffix == ".json":
        return json.loads(text)
    if matrices := _split_projection_matrices(text):
        cameras = {f"cam{index}": {"P": matrix} for index, matrix in enumerate(matrices)}
        return {"cameras": cameras} if len(cameras) > 1 else cameras["cam0"]
    # OpenCV's first line is not YAML. BaseLoader builds only strings, lists and mappings.
    # `ros2 topic echo` writes a document for each message, of which the first is used.
    return next(yaml.load_all(re.sub(r"\A\s*%YAML:.*", "", text), yaml.BaseLoader), None)


def _split_projection_matrices(text: str) -> list[list[str]]:
    body = re.sub(r"#.*|CONTOUR", "", text)  # PMVS writes that word first
    numbers = re.findall(r"[^\s,;\[\]]+", body)
    if len(numbers) % 12 or not all(re.fullmatch(r"[-+.\deE]+", number) for number in numbers):
        return []
    return [numbers[start : start + 12] for start in range(0, len(numbers), 12)]


def _convert_xml(element: ElementTree.Element) -> object:
    children = {child.tag: _convert_xml(child) for child in element}
    return children or (element.text or "").strip('"\n ')


def _normalize_key(key: str) -> str:
    return key.replace("_", "").lower()


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
