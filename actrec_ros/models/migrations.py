"""Converts the contents of model files of formats 1 to 3 to the current format."""

from dataclasses import fields

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray

from actrec_ros.core.hull_rows import HULL_DTYPE
from actrec_ros.core.observations import make_rows
from actrec_ros.core.support.arrays import FloatArray, RecordArray
from actrec_ros.models.classifiers.landmarks import Landmarks

# Arrays by directory in the archive, and then by name.
ArrayTree = dict[str, dict[str, NDArray[np.generic]]]

_STATISTICAL_TYPES = {
    "trisarea-bayes": "mixture_naive_bayes",
    "trisarea-centroid": "nearest_centroid",
    "mhv-bayes": "gaussian_bayes",
}


def migrate_untyped_classifier(method: str, directory: str, arrays: ArrayTree) -> dict[str, str]:
    """Nest the arrays of a format 1 or 2 classifier in place, and return its types by directory.

    Those formats kept a classifier's arrays in one directory, and did not name its type.
    """
    if method not in ("trisarea", "mhv"):
        return {directory: _STATISTICAL_TYPES[method]}
    network = arrays.pop(directory)
    landmarks = {field.name: network.pop(field.name) for field in fields(Landmarks)}
    ridge = {"weights": network.pop("weights")}
    types = {}
    if not network:
        parts = {directory: ("kernel_ridge", ridge)}
    elif not ridge["weights"].any():
        parts = {directory: ("network", network)}
    else:
        types[directory] = "taught"
        parts = {
            f"{directory}/base": ("network", network),
            f"{directory}/correction": ("kernel_ridge", ridge),
        }
    for part, (type_name, part_arrays) in parts.items():
        types |= {part: type_name, f"{part}/landmarks": "landmarks"}
        arrays |= {part: part_arrays, f"{part}/landmarks": landmarks}
    return types


def migrate_rows(rows: FloatArray) -> RecordArray:
    """Return a format 3 track's plain `(frames, ...)` rows as records."""
    if rows.ndim == 2:
        records: RecordArray = unstructured_to_structured(rows, HULL_DTYPE)
        return records
    # A skeleton's row was its 15 joints, then the up vector, then the chest's normal.
    return make_rows(rows[:, :15], rows[:, 15], rows[:, 16])
