"""A model's file: a zip archive of one JSON header and plain arrays."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.labelled_tracks import LabelledTrack
from actrec_ros.core.scoring import LabelInterval
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.core.support.files import atomic_write
from actrec_ros.core.support.limits import MAX_ACTIONS, MAX_MODEL_BYTES
from actrec_ros.core.tracks import Track

# Importing these registers their stored types.
from actrec_ros.models.classifiers import event_verifier, few_shot, perceptron, statistical  # noqa: F401
from actrec_ros.models.classifiers.base import Classifier
from actrec_ros.models.classifiers.stored_types import STORED_TYPES
from actrec_ros.models.migrations import ArrayTree, migrate_rows, migrate_untyped_classifier
from actrec_ros.models.stream_network import StreamNetwork
from actrec_ros.models.training_summary import format_training_summary

FieldValues = Mapping[str, Any]  # A JSON object, or a dataclass's fields by name.

FORMAT_VERSION = 4
_HEADER_NAME = "model.json"
_OPTIONAL_PARTS = ("network", "verifier")
_PLAIN_DTYPE_KINDS = "biufU"
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, TokenError, EOFError, MemoryError, OverflowError),
    *(KeyError, IndexError, ValueError, TypeError, AttributeError, RuntimeError, SyntaxError),
)


def write_model(path: Path, model: FieldValues) -> None:
    """Write a `Model`'s fields. Each dataclass is a directory, whose type the header names."""
    parts = [(str(index), classifier) for index, classifier in enumerate(model["classifiers"])]
    parts += [(name, model[name]) for name in _OPTIONAL_PARTS]
    parts += [(f"selection/{name}", array) for name, array in model["selection"].items()]
    for index, labelled in enumerate(model["taught"]):
        parts += [(f"taught/{index}/{name}", array) for name, array in vars(labelled.track).items()]
    type_names = {stored_type: name for name, stored_type in STORED_TYPES.items()}
    types = {}
    arrays = {}
    for name, part in parts:  # The list grows by each dataclass's fields.
        if is_dataclass(part):
            types[name] = type_names[type(part)]
            parts += [(f"{name}/{field.name}", getattr(part, field.name)) for field in fields(part)]
        elif part is not None:
            arrays[name] = part
    header = {
        **{name: model[name] for name in model if name not in ("selection", *_OPTIONAL_PARTS)},
        "classifiers": len(model["classifiers"]),
        "taught": [labelled.intervals for labelled in model["taught"]],
        "format_version": FORMAT_VERSION,
        "types": types,
    }
    with (
        atomic_write(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(zipfile.ZipInfo(_HEADER_NAME), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_model(path: Path | str) -> FieldValues:
    """Return a `Model`'s validated fields; raise `InputError` if the file cannot be used."""
    try:
        with zipfile.ZipFile(path) as archive:
            header = _read_header(archive)
            model = _assemble_model(header, _read_arrays(archive))
        _validate_model(model)
    except InputError as error:
        raise error.with_prefix(path) from None
    except OSError as error:
        message = f"{path}: cannot read the model: {error.strerror}"
        raise InputError(message, ErrorCode.UNREADABLE_FILE) from None
    except _CORRUPTION_ERRORS as error:
        message = f"{path}: not an actrec model, or a damaged one ({error})"
        raise InputError(message, ErrorCode.INVALID_MODEL) from None
    return model


def _read_header(archive: zipfile.ZipFile) -> FieldValues:
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        message = f"the model is larger than the limit of {MAX_MODEL_BYTES >> 20} MiB"
        raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
    header: FieldValues = json.loads(archive.read(_HEADER_NAME))
    if header["format_version"] > FORMAT_VERSION:
        message = f"model format {header['format_version']} needs a newer actrec_ros"
        raise InputError(message, ErrorCode.UNSUPPORTED_FORMAT)
    if len(header["classes"]) > MAX_ACTIONS + 1:
        message = f"the model has more actions than the limit of {MAX_ACTIONS}"
        raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
    return header


def _read_arrays(archive: zipfile.ZipFile) -> ArrayTree:
    arrays: ArrayTree = {}
    for name in set(archive.namelist()) - {_HEADER_NAME}:
        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
        is_track = name.startswith("taught/") and name.endswith("/rows.npy")  # NaN is a lost joint.
        if not (is_track or _is_plain_and_finite(array)):
            raise ValueError(f"{name} is not all numbers")
        directory, field_name = name.removesuffix(".npy").rsplit("/", 1)
        arrays.setdefault(directory, {})[field_name] = array
    return arrays


def _is_plain_and_finite(array: NDArray[np.generic]) -> bool:
    kind = array.dtype.kind
    return kind in _PLAIN_DTYPE_KINDS and (kind != "f" or bool(np.isfinite(array).all()))


def _assemble_model(header: FieldValues, arrays: ArrayTree) -> FieldValues:
    version = int(header["format_version"])
    types = dict(header["types"]) if version >= 3 else {}
    classifiers = []
    for directory in map(str, range(header["classifiers"])):
        if version < 3:
            types |= migrate_untyped_classifier(header["method"], directory, arrays)
        classifiers.append(_assemble_part(directory, types, arrays))
    slope, offset = map(float, header["calibration"])
    return {
        "method": str(header["method"]),
        "dimensions": {2: 2, 3: 3}[header["dimensions"]],
        "joints": tuple(map(str, header["joints"])),
        "classes": tuple(map(str, header["classes"])),
        "classifiers": tuple(classifiers),
        "threshold": float(header["threshold"]),
        "calibration": (slope, offset),
        "selection": arrays.get("selection", {}),
        "trained_on": header["trained_on"],
        "detectors": tuple(map(str, header.get("detectors", ()))),
        "taught": tuple(
            LabelledTrack(
                _assemble_track(header, arrays[f"taught/{index}"]),
                tuple(LabelInterval(*interval) for interval in intervals),
            )
            for index, intervals in enumerate(header.get("taught", ()))
        ),
        "calibrations": {
            action: (float(values[0]), float(values[1]), *map(float, values[2:3]))
            for action, values in header.get("calibrations", {}).items()
        },
        **{name: _assemble_part(name, types, arrays) for name in _OPTIONAL_PARTS if name in types},
        "format_version": version,
    }


def _assemble_part(directory: str, types: Mapping[str, str], arrays: ArrayTree) -> object:
    """Return the stored dataclass in `directory`, with those in its subdirectories as fields."""
    if types[directory] not in STORED_TYPES:
        message = f"its part '{types[directory]}' is not a type that this program has"
        raise InputError(message, ErrorCode.INVALID_MODEL)
    children = {
        name: _assemble_part(f"{directory}/{name}", types, arrays)
        for parent, _, name in (path.rpartition("/") for path in types)
        if parent == directory
    }
    return STORED_TYPES[types[directory]](**arrays.get(directory, {}), **children)


def _assemble_track(header: FieldValues, arrays: Mapping[str, NDArray[np.generic]]) -> Track:
    times = arrays["times"].astype(np.float64)
    if times.shape != arrays["rows"].shape[:1]:
        raise ValueError("a taught track has not one row for each time")
    if header["format_version"] < 4:
        return Track(times, migrate_rows(cast(FloatArray, arrays["rows"])))
    return Track(times, cast(RecordArray, arrays["rows"]))


def _validate_model(model: FieldValues) -> None:
    classifiers: tuple[Classifier, ...] = model["classifiers"]
    has_outputs = classifiers or ("network" in model and not model["classes"])
    if not (has_outputs and model["threshold"] > 0 and np.isfinite(model["calibration"]).all()):
        raise ValueError("its header is out of range")
    for classifier in classifiers:
        with np.errstate(all="ignore"):
            scores = classifier.decision_function(np.zeros((1, classifier.size), np.float32))
        if scores.shape != (1, len(model["classes"])):
            raise ValueError("its arrays do not match its actions")
        if not np.isfinite(scores).all():
            raise ValueError("its arrays are out of range")
    if "network" in model:
        _validate_network(model["network"])
    format_training_summary(model["trained_on"])  # Raises if the record has another shape.


def _validate_network(network: StreamNetwork) -> None:
    features = np.zeros((1, 1, network.feature_count), np.float32)
    with np.errstate(all="ignore"):
        logits = network.run(features, network.create_history(1)).action_logits
    shape = (2, len(network.actions))
    if network.thresholds.shape != shape or network.calibration.shape[:2] != shape:
        raise ValueError("its network's arrays do not match its actions")
    if not np.isfinite(logits).all():
        raise ValueError("its network's arrays are out of range")
